//! What each bound resource needs of Metal's slots.

use bake_interface::{Count, MetalClass, ResourceKind};

use super::{BUFFERS, Need, Space, slots};
use crate::place::{Occupant, Plan, PlannedResource};

/// Resources that share their slots: aliases that are all buffers, or all arrays.
pub(super) struct Group<'a> {
    pub members: Vec<&'a PlannedResource>,
    /// Whether it is an array in an argument buffer of its own.
    pub is_spilled: bool,
    /// Whether its set is an argument buffer.
    is_member: bool,
}

fn class_of(planned: &PlannedResource) -> MetalClass {
    match planned.declared.resource.kind {
        ResourceKind::Sampler => MetalClass::Sampler,
        ResourceKind::AccelerationStructure => MetalClass::Buffer,
        _ if planned.declared.is_buffer() => MetalClass::Buffer,
        _ => MetalClass::Texture,
    }
}

fn is_array(planned: &PlannedResource) -> bool {
    planned.declared.resource.count != Count::One
}

fn is_combined(planned: &PlannedResource) -> bool {
    planned.declared.resource.kind == ResourceKind::CombinedSampler
}

/// `free_buffers` is the number of buffer indices that the resources may take.
pub(super) fn of<'a>(plan: &'a Plan, free_buffers: usize) -> Vec<Group<'a>> {
    let mut groups = Vec::<Group>::new();
    for planned in plan.bound() {
        let neighbours =
            groups.iter_mut().rev().take_while(|group| group.members[0].order() == planned.order());
        let mut aliases =
            neighbours.filter(|group| group.members[0].declared.is_alias_of(&planned.declared));
        let shared = aliases.find(|group| {
            let both = |test: fn(&PlannedResource) -> bool| test(group.members[0]) && test(planned);
            both(|each| each.declared.is_buffer())
                || both(is_array)
                    && both(|each| !is_combined(each))
                    && class_of(group.members[0]) == class_of(planned)
        });
        let set = plan.layout.sets.get(&planned.set);
        match shared {
            Some(group) => {
                // Arrays can only be aliased in an argument buffer.
                group.is_spilled |= is_array(planned) || is_array(group.members[0]);
                group.members.push(planned);
            }
            None => groups.push(Group {
                members: vec![planned],
                is_spilled: planned.declared.resource.count == Count::Unsized,
                is_member: set.is_some_and(|set| set.argument_buffer),
            }),
        }
    }
    for class in [MetalClass::Sampler, MetalClass::Texture] {
        spill(&mut groups, Space::Class(class), slots::size(Space::Class(class)).into());
    }
    spill(&mut groups, BUFFERS, free_buffers as u64);
    groups
}

impl<'a> Group<'a> {
    pub fn has_static_sampler_beside(&self) -> bool {
        is_combined(self.members[0]) && self.members[0].options.sampler.is_some()
    }

    /// The slots that the resource, its sampler and its counter need, in that order.
    pub fn needs(&self) -> [Option<Need<'a>>; 3] {
        let first = self.members[0];
        let (class, options) = (class_of(first), first.options);
        let need = |class, pin| {
            let count = first.declared.resource.count.fixed().unwrap_or(1);
            let (space, count) = match (self.is_spilled, self.is_member) {
                (true, _) => (BUFFERS, 1),
                (_, true) => (Space::Arguments(first.set), count),
                _ => (Space::Class(class), count),
            };
            let user = self.members.iter().find(|each| each.used);
            let occupant = Occupant::of(user.unwrap_or(&first));
            Need { occupant, space, count, pin, is_used: user.is_some() }
        };
        let is_static = options.sampler.is_some();
        // Outside argument buffers, a sampler takes its texture's pinned index by default.
        let twin = options.place.msl.filter(|_| !self.is_spilled && !self.is_member);
        [
            (class != MetalClass::Sampler || !is_static).then(|| need(class, options.place.msl)),
            (is_combined(first) && !is_static)
                .then(|| need(MetalClass::Sampler, options.sampler_place.msl.or(twin))),
            first.declared.counter.map(|_| need(MetalClass::Buffer, options.counter_place.msl)),
        ]
    }

    fn slots_taken(&self, space: Space) -> u64 {
        let needs = self.needs().into_iter().flatten().filter(|need| need.space == space);
        needs.map(|need| u64::from(need.count)).sum()
    }
}

/// Moves the largest arrays of a class into argument buffers until the rest fit.
fn spill(groups: &mut [Group], space: Space, room: u64) {
    let mut taken: u64 = groups.iter().map(|group| group.slots_taken(space)).sum();
    let is_candidate = |group: &&mut Group| {
        !group.is_spilled && is_array(group.members[0]) && group.slots_taken(space) > 1
    };
    let mut arrays: Vec<_> = groups.iter_mut().filter(is_candidate).collect();
    arrays.sort_by_cached_key(|group| group.slots_taken(space));
    while taken > room
        && let Some(largest) = arrays.pop()
    {
        taken -= largest.slots_taken(space);
        largest.is_spilled = true;
        taken += largest.slots_taken(space);
    }
}
