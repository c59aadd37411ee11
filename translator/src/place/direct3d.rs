//! Places on Direct3D 12: HLSL keeps its registers, and other sources get them from their bindings.

use bake_interface::{
    Access, BufferView, Count, Place, Register, RegisterClass, ResourceKind, Type,
};

use super::{Bound, Placed, Places, clash};
use crate::diagnostic::Result;
use crate::reflect::DeclaredResource;
use crate::{Diagnostic, Setting};

/// The space of all that bake adds.
const OWN_SPACE: u32 = 1000;
/// `t31` is kept for the table of dynamic buffers.
const LAST_TABLE: u32 = 30;
const ARRAY_SPACES_PER_SET: u32 = 100_000;
const SPACES_PER_ALIAS: u32 = 10_000_000;

const PUSH_CONSTANTS: Register = Register { class: RegisterClass::B, index: 0, space: OWN_SPACE };
pub const DRAW_PARAMETERS: Register = Register { index: 1, ..PUSH_CONSTANTS };
const SHADER_RECORD: Register = Register { index: 2, ..PUSH_CONSTANTS };

/// Registers that something takes.
struct Range<'a> {
    name: &'a str,
    first: Register,
    count: Count,
    declared: Option<&'a DeclaredResource>,
}

/// The push constants and the shader record each have a name and an HLSL register, if they are read.
pub fn place(
    bound: &[Bound],
    table_sets: &[u32],
    [push_constants, shader_record]: [Option<(&str, Option<Register>)>; 2],
) -> Result<Places> {
    let single = |name, first| Range { name, first, count: Count::One, declared: None };
    let mut places = Places::default();
    let mut ranges = vec![single("bake's draw parameters", DRAW_PARAMETERS)];
    if let Some((name, register)) = push_constants {
        let register = register.unwrap_or(PUSH_CONSTANTS);
        places.push_constants = Place::Register(register);
        ranges.push(single(name, register));
    }
    if let Some((name, register)) = shader_record {
        let register = register.unwrap_or(SHADER_RECORD);
        places.shader_record = Place::Register(register);
        ranges.push(single(name, register));
    }
    for &set in table_sets {
        if set > LAST_TABLE {
            let message = format!("on Direct3D 12 only sets 0 to {LAST_TABLE} can be bindless");
            return Err(Diagnostic::error(message).about(Setting::Set(set)).into());
        }
        let register = Register { class: RegisterClass::T, index: set, space: OWN_SPACE };
        places.tables.insert(set, Place::Register(register));
        ranges.push(single("a bindless table", register));
    }
    for aliases in bound.chunk_by(|one, two| binding_of(one) == binding_of(two)) {
        for (at, &Bound { declared, .. }) in aliases.iter().enumerate().filter(|(_, b)| b.used) {
            let resource = &declared.resource;
            let first = match (resource.register, &declared.hlsl) {
                (Some(register), _) => register,
                (None, Some(_)) => return Err(no_register(declared).into()),
                (None, None) => from_binding(aliases, at)?,
            };
            let is_combined = resource.kind == ResourceKind::CombinedSampler;
            let sampler = is_combined.then_some(Register { class: RegisterClass::S, ..first });
            let (name, count) = (resource.name.as_str(), resource.count);
            let own = [first].into_iter().chain(sampler);
            ranges.extend(own.map(|first| Range { name, first, count, declared: Some(declared) }));
            let place = Place::Register(first);
            let (sampler, counter) =
                (sampler.map(Place::Register), declared.counter.map(|_| place));
            let placed = Placed { place, sampler, counter, view: view(declared)? };
            places.resources.insert(declared.variable, placed);
        }
    }
    check_overlaps(ranges)?;
    Ok(places)
}

fn binding_of(bound: &Bound) -> (u32, u32) {
    (bound.declared.resource.set, bound.declared.resource.binding)
}

fn no_register(declared: &DeclaredResource) -> Diagnostic {
    Diagnostic::error(format!("`{}` has no register", declared.resource.name))
        .with_help("give it one with `register(…)`")
}

/// The register of `aliases[at]`, among all that are declared on its binding.
fn from_binding(aliases: &[Bound], at: usize) -> Result<Register> {
    let is_storage_buffer = |r: &DeclaredResource| r.resource.kind == ResourceKind::StorageBuffer;
    let all = || aliases.iter().map(|bound| bound.declared);
    let is_written = all().any(|r| is_storage_buffer(r) && r.resource.access != Access::Read);
    let class_of = |declared: &DeclaredResource| match declared.resource.kind {
        ResourceKind::Sampler => RegisterClass::S,
        ResourceKind::UniformBuffer => RegisterClass::B,
        ResourceKind::StorageBuffer if !is_written => RegisterClass::T,
        _ if declared.is_storage() => RegisterClass::U,
        _ => RegisterClass::T,
    };
    let declared = aliases[at].declared;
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
        false => (resource.binding, Some(resource.set)),
        true => {
            let first = resource.set.saturating_add(1).checked_mul(ARRAY_SPACES_PER_SET);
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

fn view(declared: &DeclaredResource) -> Result<Option<BufferView>> {
    let resource = &declared.resource;
    let last = resource.block.as_ref().and_then(|block| block.members.last());
    Ok(match (resource.kind, &declared.hlsl, last.map(|member| &member.ty)) {
        (ResourceKind::UniformBuffer, ..) => Some(BufferView::Constant),
        (ResourceKind::StorageBuffer, None, _) => Some(BufferView::Raw),
        (
            ResourceKind::StorageBuffer,
            Some(hlsl),
            Some(&Type::Array { length: None, stride, .. }),
        ) => {
            Some(if hlsl.structured { BufferView::Structured { stride } } else { BufferView::Raw })
        }
        (ResourceKind::StorageBuffer, ..) => {
            let message =
                format!("the DXIL back end does not support the tbuffer `{}`", resource.name);
            return Err(Diagnostic::unsupported(message)
                .with_help("use a StructuredBuffer")
                .into());
        }
        _ => None,
    })
}

fn check_overlaps(mut ranges: Vec<Range>) -> Result<()> {
    ranges.sort_by_key(|range| (range.first.class, range.first.space, range.first.index));
    let end = |range: &Range| {
        range
            .count
            .fixed()
            .map_or(u64::MAX, |count| u64::from(range.first.index) + u64::from(count))
    };
    let are_aliases = |one: &Range, two: &Range| match (one.declared, two.declared) {
        (Some(a), Some(b)) => {
            let shareable = one.first.class == RegisterClass::S || a.is_buffer() && b.is_buffer();
            one.first == two.first && shareable && a.hlsl.is_none() && a.is_alias_of(b)
        }
        _ => false,
    };
    for space in
        ranges.chunk_by(|a, b| (a.first.class, a.first.space) == (b.first.class, b.first.space))
    {
        let mut longest = &space[0];
        for range in &space[1..] {
            if u64::from(range.first.index) < end(longest) && !are_aliases(longest, range) {
                let error = clash(longest.name, range.name, &range.first.to_string());
                return Err(error
                    .with_help("move one of them; an array takes a register for each element")
                    .into());
            }
            longest = if end(range) > end(longest) { range } else { longest };
        }
    }
    Ok(())
}
