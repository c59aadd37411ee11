//! Places on Metal, which has few slots: each class ranks the declared resources by set and binding.

mod groups;
mod slots;

use std::collections::BTreeSet;

use bake_interface::{HeapKind, MetalClass, Place, Stage};
use hashbrown::{HashMap, HashSet};

use self::slots::Slots;
use crate::diagnostic::Result;
use crate::place::{Occupant, Placed, Places, Plan};
use crate::{Diagnostic, Layout, Reserved, Setting};

const VERTEX_BUFFER_COUNT: u32 = 8;

/// Each buffer that bake reserves an index for, the default index, and its key under `places`.
const RESERVED: [(Reserved, u32, &str); 5] = [
    (Reserved::PushConstants, 30, "push_constants"),
    (Reserved::BufferSizes, 29, "buffer_sizes"),
    (Reserved::ResourceHeap, 28, "resource_heap"),
    (Reserved::SamplerHeap, 27, "sampler_heap"),
    (Reserved::VertexBuffers, 19, "vertex_buffers"),
];

/// The buffer index of one of [`RESERVED`].
pub fn reserved_index(layout: &Layout, reserved: Reserved) -> u32 {
    let default = RESERVED.iter().find(|each| each.0 == reserved).map_or(0, |each| each.1);
    layout.pins(reserved).msl.unwrap_or(default)
}

/// The buffer indices that are left free for vertex buffers.
pub fn vertex_buffers(layout: &Layout) -> std::ops::Range<u32> {
    let first = reserved_index(layout, Reserved::VertexBuffers);
    first..first.saturating_add(layout.vertex_buffer_count.unwrap_or(VERTEX_BUFFER_COUNT))
}

pub fn heap_index(layout: &Layout, kind: HeapKind) -> u32 {
    match kind {
        HeapKind::Samplers => reserved_index(layout, Reserved::SamplerHeap),
        _ => reserved_index(layout, Reserved::ResourceHeap),
    }
}

pub fn buffer(index: u32) -> Place {
    Place::Argument { class: MetalClass::Buffer, index }
}

/// A run of slots: those of a class, or the ids in a set's argument buffer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Space {
    Class(MetalClass),
    Arguments(u32),
}

const BUFFERS: Space = Space::Class(MetalClass::Buffer);

/// One run of slots that something needs.
struct Need<'a> {
    occupant: Occupant<'a>,
    space: Space,
    count: u32,
    pin: Option<u32>,
    /// Whether the code uses the resource. If not, running out of slots is no error.
    is_used: bool,
}

/// What is done about the slots that have run out.
#[derive(Default)]
struct Savings {
    /// The classes in which only the resources that the code uses take slots.
    ranked_by_use: HashSet<Space>,
    /// The sets that become argument buffers, though the layout does not ask for it.
    moved_sets: BTreeSet<u32>,
}

/// Saves slots only as far as it must, so that most places follow from the declarations alone.
pub fn place(plan: &Plan) -> Result<Places> {
    let mut savings = Savings::default();
    loop {
        let mut slots = Slots::default();
        let result = place_with(plan, &savings, &mut slots);
        let Some(full) = slots.full else { return result };
        if !savings.ranked_by_use.insert(full) {
            let Some(set) = groups::hungriest_set(plan, &savings, full) else { return result };
            savings.moved_sets.insert(set);
        }
    }
}

fn place_with<'a>(plan: &'a Plan, savings: &Savings, slots: &mut Slots<'a>) -> Result<Places> {
    let layout = plan.layout;
    let occupant = |it, key| Occupant::reserved(format!("bake's `{key}`"), Setting::Reserved(it));
    for (reserved, _, key) in RESERVED {
        let count = match reserved {
            Reserved::VertexBuffers => layout.vertex_buffer_count.unwrap_or(VERTEX_BUFFER_COUNT),
            _ => 1,
        };
        let is_used = reserved != Reserved::VertexBuffers || plan.stage == Stage::Vertex;
        let pin = Some(reserved_index(layout, reserved));
        slots.pin(&Need {
            occupant: occupant(reserved, key),
            space: BUFFERS,
            count,
            pin,
            is_used,
        })?;
    }
    let one_buffer =
        |occupant, pin| Need { occupant, space: BUFFERS, count: 1, pin, is_used: true };
    let optional =
        [(Reserved::ViewRange, "view_range"), (Reserved::DrawParameters, "draw_parameters")];
    for (reserved, key) in optional {
        slots.pin(&one_buffer(occupant(reserved, key), layout.pins(reserved).msl))?;
    }

    let tables = plan.tables().map(|(table, pins, it)| (table, one_buffer(it, pins.msl)));
    let tables = Vec::from_iter(tables);
    let argument_sets = layout.sets.iter().filter(|(_, set)| set.argument_buffer);
    let asked =
        argument_sets.map(|(&number, set)| (number, set.place.msl.filter(|_| !set.bindless)));
    let moved = savings.moved_sets.iter().map(|&number| (number, None));
    let argument_buffers = Vec::from_iter(asked.chain(moved).map(|(number, pin)| {
        let what = format!("the argument buffer of set {number}");
        let occupant = Occupant::reserved(what, Setting::Set(number));
        (number, one_buffer(occupant, pin))
    }));
    let first_needs =
        || tables.iter().map(|each| &each.1).chain(argument_buffers.iter().map(|each| &each.1));
    let groups = groups::of(
        plan,
        savings,
        slots.free(BUFFERS).count().saturating_sub(first_needs().count()),
    );
    let needs: Vec<_> = groups.iter().map(|group| group.needs(savings)).collect();
    for need in first_needs().chain(needs.iter().flatten().flatten()) {
        slots.pin(need)?;
    }

    let push_constants = buffer(reserved_index(layout, Reserved::PushConstants));
    let mut places = Places { push_constants, ..Places::default() };
    for (table, need) in &tables {
        places.tables.insert(*table, buffer(slots.take(need)?));
    }
    let mut buffer_of_set = HashMap::new();
    for (set, need) in &argument_buffers {
        buffer_of_set.insert(*set, slots.take(need)?);
    }
    for (group, needs) in groups.iter().zip(&needs) {
        let mut place = |need: &Option<Need>| {
            let Some(need) = need else { return Ok(None) };
            let first = slots.take(need)?;
            Ok::<_, Box<Diagnostic>>(Some(match need.space {
                Space::Arguments(set) => {
                    Place::ArgumentBufferMember { index: buffer_of_set[&set], id: first }
                }
                _ if group.is_spilled => Place::ArgumentBuffer { index: first },
                Space::Class(class) => Place::Argument { class, index: first },
            }))
        };
        let [main, sampler, counter] = needs;
        let (main, sampler, counter) = (place(main)?, place(sampler)?, place(counter)?);
        // A static sampler is part of the code.
        let sampler = sampler.or(group.has_static_sampler_beside().then_some(Place::Native));
        let placed = Placed { place: main.unwrap_or(Place::Native), sampler, counter, view: None };
        let used = group.members.iter().filter(|each| each.used);
        places.resources.extend(used.map(|each| (each.variable(), placed)));
    }
    Ok(Places { spare_buffers: slots.free(BUFFERS).collect(), ..places })
}
