//! Places on Direct3D 12: HLSL keeps its registers, and other sources get them from their bindings.

use bake_interface::{
    Access, BufferView, Count, Place, Register, RegisterClass, ResourceKind, Type,
};

use crate::diagnostic::{Result, fail, refuse};
use crate::place::{Occupant, Placed, Places, Plan, PlannedResource, TableId};
use crate::reflect::DeclaredResource;
use crate::{Diagnostic, Layout, Reserved, Setting};

/// The register space of the buffers that bake adds.
const RESERVED_SPACE: u32 = 1000;
const DYNAMIC_TABLE: u32 = 31;
const ARRAY_SPACES_PER_SET: u32 = 100_000;
const SPACES_PER_ALIAS: u32 = 10_000_000;

/// The register of a constant buffer that bake adds.
pub fn reserved_register(layout: &Layout, reserved: Reserved) -> Register {
    let index = match reserved {
        Reserved::PushConstants => 0,
        Reserved::DrawParameters => 1,
        _ => 2,
    };
    let default = Register { class: RegisterClass::B, index, space: RESERVED_SPACE };
    layout.pins(reserved).dxil.unwrap_or(default)
}

/// The consecutive registers that one resource or buffer takes.
struct Range<'a> {
    occupant: Occupant<'a>,
    first: Register,
    count: Count,
}

/// `unbound` has the name and HLSL register of the push constants and the shader record, if read.
pub fn place(plan: &Plan, unbound: [Option<(&str, Option<Register>)>; 2]) -> Result<Places> {
    let layout = plan.layout;
    let single = |occupant, first| Range { occupant, first, count: Count::One };
    let mut places = Places::default();
    let draw_parameters =
        Occupant::reserved("bake's draw parameters", Setting::Reserved(Reserved::DrawParameters));
    let mut ranges =
        vec![single(draw_parameters, reserved_register(layout, Reserved::DrawParameters))];
    let blocks = [
        (Reserved::PushConstants, &mut places.push_constants),
        (Reserved::ShaderRecord, &mut places.shader_record),
    ];
    for (block, (reserved, place)) in unbound.into_iter().zip(blocks) {
        let Some((name, declared)) = block else { continue };
        let stated = layout.pins(reserved).dxil.or(declared);
        let register = stated.unwrap_or(reserved_register(layout, reserved));
        *place = Place::Register(register);
        let occupant = Occupant::reserved(format!("`{name}`"), Setting::Reserved(reserved));
        ranges.push(single(occupant, register));
    }
    for (table, pins, occupant) in plan.tables() {
        let index = match table {
            TableId::Set(set) => set,
            TableId::Dynamic => DYNAMIC_TABLE,
        };
        let register =
            pins.dxil.unwrap_or(Register { class: RegisterClass::T, index, space: RESERVED_SPACE });
        places.tables.insert(table, Place::Register(register));
        ranges.push(single(occupant, register));
    }
    let bound: Vec<_> = plan.bound().collect();
    for aliases in bound.chunk_by(|one, two| one.order() == two.order()) {
        for (at, &planned) in aliases.iter().enumerate().filter(|(_, each)| each.used) {
            let (declared, count) = (&planned.declared, planned.declared.resource.count);
            let first = register(aliases, at)?;
            let pinned = planned.options.sampler_place.dxil;
            let sampler = (declared.resource.kind == ResourceKind::CombinedSampler)
                .then(|| pinned.unwrap_or(Register { class: RegisterClass::S, ..first }));
            if sampler.is_some_and(|register| register.class != RegisterClass::S) {
                let message = format!("the sampler of `{}` needs an `s` register", planned.name());
                return Err(planned.error(message).into());
            }
            let firsts = [first].into_iter().chain(sampler);
            ranges.extend(firsts.map(|first| Range {
                occupant: Occupant::of(planned),
                first,
                count,
            }));
            let place = Place::Register(first);
            let (sampler, counter) =
                (sampler.map(Place::Register), declared.counter.map(|_| place));
            let placed = Placed { place, sampler, counter, view: None };
            places.resources.insert(declared.variable, placed);
        }
    }
    check_overlaps(ranges)?;
    Ok(places)
}

/// The register of `aliases[at]`, where `aliases` are the resources on one binding.
fn register(aliases: &[&PlannedResource], at: usize) -> Result<Register> {
    let planned = aliases[at];
    let (declared, options) = (&planned.declared, planned.options);
    let mut default = match (declared.resource.register, &declared.direct3d) {
        (Some(register), _) if planned.set == declared.resource.set => register,
        (Some(register), _) => Register { space: planned.set, ..register },
        (None, Some(_))
            if options.place.dxil.is_none() && declared.resource.count != Count::Unsized =>
        {
            let message = format!("`{}` has no register", planned.name());
            return fail(message, "give it one with `register(…)`");
        }
        (None, _) => from_binding(aliases, at)?,
    };
    if options.read_only && default.class == RegisterClass::U {
        default.class = RegisterClass::T;
    }
    let register = options.place.dxil.unwrap_or(default);
    let fits = match register.class {
        class if class == default.class => true,
        RegisterClass::U => declared.is_storage() && !options.read_only,
        RegisterClass::T => declared.is_storage() && declared.qualifiers.non_writable,
        _ => false,
    };
    if !fits {
        let letter = format!("{:?}", default.class).to_lowercase();
        let message = format!("`{}` cannot be at {register}", planned.name());
        return planned.fail(message, format!("give it a `{letter}` register"));
    }
    Ok(register)
}

fn from_binding(aliases: &[&PlannedResource], at: usize) -> Result<Register> {
    let is_storage_buffer = |r: &DeclaredResource| r.resource.kind == ResourceKind::StorageBuffer;
    let all = || aliases.iter().map(|planned| &planned.declared);
    let is_written = all().any(|r| is_storage_buffer(r) && r.resource.access != Access::Read);
    let class_of = |declared: &DeclaredResource| match declared.resource.kind {
        ResourceKind::Sampler => RegisterClass::S,
        ResourceKind::UniformBuffer => RegisterClass::B,
        ResourceKind::StorageBuffer if !is_written => RegisterClass::T,
        _ if declared.is_storage() => RegisterClass::U,
        _ => RegisterClass::T,
    };
    let (declared, set) = (&aliases[at].declared, aliases[at].set);
    let (class, resource) = (class_of(declared), &declared.resource);
    // Buffers share a register, and so do samplers. Each image needs its own.
    let shares = |other: &DeclaredResource| {
        class == RegisterClass::S || other.is_buffer() && declared.is_buffer()
    };
    let rivals = || all().filter(|other| class_of(other) == class);
    let earlier =
        rivals().take_while(|other| other.variable != declared.variable && !shares(other));
    let (buffers, images): (Vec<_>, Vec<_>) = earlier.partition(|other| other.is_buffer());
    let alias = u32::try_from(images.len() + buffers.len().min(1)).ok();

    let is_array = rivals().any(|other| {
        other.resource.count != Count::One && (other.variable == declared.variable || shares(other))
    });
    let (index, space) = match is_array {
        false => (resource.binding, Some(set)),
        true => {
            let first = set.saturating_add(1).checked_mul(ARRAY_SPACES_PER_SET);
            (0, first.and_then(|first| first.checked_add(resource.binding)))
        }
    };
    let space =
        space.zip(alias).and_then(|(space, n)| space.checked_add(n.checked_mul(SPACES_PER_ALIAS)?));
    let too_high = || {
        let message =
            format!("the set or binding of `{}` is too high for a register space", resource.name);
        Diagnostic::unsupported(message)
    };
    Ok(Register { class, index, space: space.ok_or_else(too_high)? })
}

/// The view that the source's declaration of a bound resource asks for.
pub fn view(declared: &DeclaredResource) -> Result<Option<BufferView>> {
    let resource = &declared.resource;
    let last = resource.block.as_ref().and_then(|block| block.members.last());
    Ok(match (resource.kind, &declared.direct3d, last.map(|member| &member.ty)) {
        (ResourceKind::UniformBuffer, ..) => Some(BufferView::Constant),
        (ResourceKind::StorageBuffer, None, _) => Some(BufferView::Raw),
        (
            ResourceKind::StorageBuffer,
            Some(source),
            Some(&Type::Array { length: None, stride, .. }),
        ) => Some(if source.structured {
            BufferView::Structured { stride }
        } else {
            BufferView::Raw
        }),
        (ResourceKind::StorageBuffer, ..) => {
            let message =
                format!("the DXIL back end does not support the tbuffer `{}`", resource.name);
            return refuse(message, "use a StructuredBuffer");
        }
        _ => None,
    })
}

fn check_overlaps(mut ranges: Vec<Range>) -> Result<()> {
    ranges.sort_by_key(|range| (range.first.class, range.first.space, range.first.index));
    let end = |Range { first, count, .. }: &Range| {
        count.fixed().map_or(u64::MAX, |count| u64::from(first.index) + u64::from(count))
    };
    let are_aliases = |one: &Range, two: &Range| {
        let Some((a, b)) = one.occupant.planned.zip(two.occupant.planned) else { return false };
        let (a, b) = (&a.declared, &b.declared);
        let shareable = one.first.class == RegisterClass::S || a.is_buffer() && b.is_buffer();
        one.first == two.first
            && shareable
            && (a.direct3d.is_none() && a.is_alias_of(b) || a.is_form_of(b))
    };
    let space_of = |range: &Range| (range.first.class, range.first.space);
    for space in ranges.chunk_by(|a, b| space_of(a) == space_of(b)) {
        let mut longest = &space[0];
        for range in &space[1..] {
            if u64::from(range.first.index) < end(longest) && !are_aliases(longest, range) {
                let help = "move one, in the source or with `dxil` in the layout; an array takes a register for each element";
                return Err(longest.occupant.clash(
                    &range.occupant,
                    &range.first.to_string(),
                    help,
                ));
            }
            longest = if end(range) > end(longest) { range } else { longest };
        }
    }
    Ok(())
}
