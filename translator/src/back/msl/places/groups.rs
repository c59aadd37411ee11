//! What each bound resource needs of Metal's slots.

use std::collections::BTreeMap;

use bake_interface::{Count, MetalClass, ResourceKind};

use super::{BUFFERS, Need, Savings, Space, slots};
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

/// A pinned resource stays where it is, and in an argument buffer a buffer has no length.
fn can_move(PlannedResource { options, is_measured, .. }: &PlannedResource) -> bool {
    let pins = [options.place, options.sampler_place, options.counter_place];
    pins.iter().all(|pins| pins.msl.is_none()) && !is_measured
}

/// The set, of those that can still become argument buffers, that takes the most of these slots.
pub(super) fn hungriest_set(plan: &Plan, savings: &Savings, space: Space) -> Option<u32> {
    let mut taken = BTreeMap::<u32, u64>::new();
    for group in of(plan, savings, usize::MAX).iter().filter(|it| can_move(it.members[0])) {
        *taken.entry(group.members[0].set).or_default() += group.slots_taken(savings, space);
    }
    taken.retain(|set, count| *count > 0 && !savings.moved_sets.contains(set));
    taken.into_iter().max_by_key(|&(_, count)| count).map(|(set, _)| set)
}

/// `free_buffers` is the number of buffer indices that the resources may take.
pub(super) fn of<'a>(plan: &'a Plan, savings: &Savings, free_buffers: usize) -> Vec<Group<'a>> {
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
                group.is_member &= !savings.moved_sets.contains(&planned.set) || can_move(planned);
                group.members.push(planned);
            }
            None => groups.push(Group {
                members: vec![planned],
                is_spilled: planned.declared.resource.count == Count::Unsized,
                is_member: set.is_some_and(|set| set.argument_buffer)
                    || savings.moved_sets.contains(&planned.set) && can_move(planned),
            }),
        }
    }
    for class in [MetalClass::Sampler, MetalClass::Texture] {
        spill(&mut groups, savings, Space::Class(class), slots::size(Space::Class(class)).into());
    }
    spill(&mut groups, savings, BUFFERS, free_buffers as u64);
    groups
}

impl<'a> Group<'a> {
    pub fn has_static_sampler_beside(&self) -> bool {
        is_combined(self.members[0]) && self.members[0].options.sampler.is_some()
    }

    /// The slots that the resource, its sampler and its counter need, in that order.
    pub fn needs(&self, savings: &Savings) -> [Option<Need<'a>>; 3] {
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
            let is_left_out = user.is_none() && savings.ranked_by_use.contains(&space);
            let count = if is_left_out { 0 } else { count };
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

    fn slots_taken(&self, savings: &Savings, space: Space) -> u64 {
        let needs = self.needs(savings).into_iter().flatten().filter(|need| need.space == space);
        needs.map(|need| u64::from(need.count)).sum()
    }
}

/// Moves the largest arrays of a class into argument buffers until the rest fit.
fn spill(groups: &mut [Group], savings: &Savings, space: Space, room: u64) {
    let mut taken: u64 = groups.iter().map(|group| group.slots_taken(savings, space)).sum();
    let is_candidate = |group: &&mut Group| {
        !group.is_spilled && is_array(group.members[0]) && group.slots_taken(savings, space) > 1
    };
    let mut arrays: Vec<_> = groups.iter_mut().filter(is_candidate).collect();
    arrays.sort_by_cached_key(|group| group.slots_taken(savings, space));
    while taken > room
        && let Some(largest) = arrays.pop()
    {
        taken -= largest.slots_taken(savings, space);
        largest.is_spilled = true;
        taken += largest.slots_taken(savings, space);
    }
}
