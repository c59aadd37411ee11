//! Places on Metal, which has few slots: each class ranks the declared resources by set and binding.

use std::collections::HashMap;

use bake_interface::{Count, HeapKind, MetalClass, Place, ResourceKind};

use super::{Bound, Placed, Places};
use crate::Diagnostic;
use crate::diagnostic::Result;
use crate::reflect::DeclaredResource;

pub const PUSH_CONSTANTS: u32 = 30;
pub const BUFFER_SIZES: u32 = 29;
/// The first of the indices that are kept free for them.
pub const VERTEX_BUFFERS: u32 = 19;
const RESOURCE_HEAP: u32 = 28;
const SAMPLER_HEAP: u32 = 27;

pub fn heap_index(kind: HeapKind) -> u32 {
    if kind == HeapKind::Samplers { SAMPLER_HEAP } else { RESOURCE_HEAP }
}

pub fn buffer(index: u32) -> Place {
    Place::Argument { class: MetalClass::Buffer, index }
}

/// How many slots there are to rank. The buffers above these are for vertices and for bake.
fn slots(class: MetalClass) -> u32 {
    match class {
        MetalClass::Texture => 128,
        MetalClass::Sampler => 16,
        _ => VERTEX_BUFFERS,
    }
}

fn classes(declared: &DeclaredResource) -> &'static [MetalClass] {
    match declared.resource.kind {
        ResourceKind::Sampler => &[MetalClass::Sampler],
        ResourceKind::CombinedSampler => &[MetalClass::Texture, MetalClass::Sampler],
        ResourceKind::AccelerationStructure => &[MetalClass::Buffer],
        _ if declared.is_buffer() => &[MetalClass::Buffer],
        _ => &[MetalClass::Texture],
    }
}

/// Resources that share their slots: aliases that are all buffers, or all unsized arrays.
struct Group<'a> {
    members: Vec<Bound<'a>>,
    classes: &'static [MetalClass],
    /// `None` once it has an argument buffer for each class.
    count: Option<u32>,
}

#[derive(Default)]
struct Ranks(HashMap<MetalClass, u32>);

impl Ranks {
    /// The first of `count` slots, if they all exist.
    fn take(&mut self, class: MetalClass, count: u32) -> Option<u32> {
        let next = self.0.entry(class).or_default();
        let first = std::mem::replace(next, next.saturating_add(count));
        (*next <= slots(class)).then_some(first)
    }
}

/// Also gives the buffer index after the last that is ranked, if there is one.
pub fn place(bound: &[Bound], table_sets: &[u32]) -> Result<(Places, Option<u32>)> {
    let mut groups = group(bound);
    for class in [MetalClass::Sampler, MetalClass::Texture, MetalClass::Buffer] {
        spill(&mut groups, class, table_sets.len());
    }
    let mut places = Places { push_constants: buffer(PUSH_CONSTANTS), ..Places::default() };
    let mut ranks = Ranks::default();
    for &set in table_sets {
        let index = ranks.take(MetalClass::Buffer, 1);
        let index =
            index.ok_or_else(|| no_slot(&format!("the table of set {set}"), MetalClass::Buffer))?;
        places.tables.insert(set, buffer(index));
    }
    for group in &groups {
        let take = |&class: &MetalClass| match group.count {
            Some(count) => {
                ranks.take(class, count).map(|index| Place::Argument { class, index }).ok_or(class)
            }
            None => {
                let index = ranks.take(MetalClass::Buffer, 1);
                index.map(|index| Place::ArgumentBuffer { index }).ok_or(MetalClass::Buffer)
            }
        };
        let taken: Vec<_> = group.classes.iter().map(take).collect();
        for &Bound { declared, used, .. } in &group.members {
            let count = declared.resource.count.fixed().unwrap_or(1);
            let counter = declared.counter.map(|_| {
                ranks.take(MetalClass::Buffer, count).map(buffer).ok_or(MetalClass::Buffer)
            });
            if used {
                let refuse = |class| no_slot(&format!("`{}`", declared.resource.name), class);
                let placed = Placed {
                    place: taken[0].map_err(refuse)?,
                    sampler: taken.get(1).copied().transpose().map_err(refuse)?,
                    counter: counter.transpose().map_err(refuse)?,
                    view: None,
                };
                places.resources.insert(declared.variable, placed);
            }
        }
    }
    Ok((places, ranks.take(MetalClass::Buffer, 1)))
}

fn group<'a>(bound: &[Bound<'a>]) -> Vec<Group<'a>> {
    let mut groups = Vec::<Group>::new();
    for &member in bound {
        let declared = member.declared;
        let (classes, count) = (classes(declared), declared.resource.count.fixed());
        let same_binding = |group: &&mut Group| {
            let first = &group.members[0].declared.resource;
            (first.set, first.binding) == (declared.resource.set, declared.resource.binding)
        };
        let shared = groups.iter_mut().rev().take_while(same_binding).find(|group| {
            let first = group.members[0].declared;
            let both = |test: fn(&DeclaredResource) -> bool| test(first) && test(declared);
            first.is_alias_of(declared)
                && group.classes == classes
                && (both(DeclaredResource::is_buffer) || both(|r| r.resource.count != Count::One))
        });
        match shared {
            Some(group) => {
                // Arrays can only be aliased in an argument buffer.
                let is_array = declared.resource.count != Count::One;
                group.count = group.count.filter(|_| !is_array && !group.is_array());
                group.members.push(member);
            }
            None => groups.push(Group { members: vec![member], classes, count }),
        }
    }
    groups
}

impl Group<'_> {
    fn is_array(&self) -> bool {
        self.members[0].declared.resource.count != Count::One
    }

    fn slots_taken(&self, class: MetalClass) -> u64 {
        match self.count {
            Some(count) if self.classes.contains(&class) => count.into(),
            None if class == MetalClass::Buffer => self.classes.len() as u64,
            _ => 0,
        }
    }
}

/// Moves the largest arrays of a class into argument buffers until the rest fit.
fn spill(groups: &mut [Group], class: MetalClass, tables: usize) {
    let tables = if class == MetalClass::Buffer { tables as u64 } else { 0 };
    let mut taken = tables + groups.iter().map(|group| group.slots_taken(class)).sum::<u64>();
    let mut arrays: Vec<_> = groups
        .iter_mut()
        .filter(|group| group.count.is_some() && group.slots_taken(class) > 1)
        .collect();
    arrays.sort_by_key(|group| group.count);
    while taken > slots(class).into()
        && let Some(largest) = arrays.pop()
    {
        taken -= largest.slots_taken(class);
        largest.count = None;
        taken += largest.slots_taken(class);
    }
}

fn no_slot(what: &str, class: MetalClass) -> Diagnostic {
    let (count, class) = (slots(class), format!("{class:?}").to_lowercase());
    Diagnostic::unsupported(format!("Metal's {count} {class} slots run out before {what}"))
        .with_help(
            "every declared resource takes one, used or not; declare fewer, or make a set bindless",
        )
}
