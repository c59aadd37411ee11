//! Merges what several shaders bind at each register, and finds conflicts between them.

use std::collections::BTreeMap;

use bake_interface::{
    BufferView, Count, HeapKind, HelperKind, Place, Reflection, Register, RegisterClass, Resource,
    ResourceKind, Stage, StaticSampler,
};

use super::Visibility;
use crate::host::{HostError, larger_count, sampler_count};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    PushConstants,
    DrawParameters,
    /// The bindless table of a set, or for `None` the table of `dynamic` buffers.
    Table(Option<u32>),
    /// An unbounded range that stands for a descriptor heap.
    Heap(HeapKind),
    StaticSampler(StaticSampler),
    View(ResourceKind, Option<BufferView>),
}

#[derive(Clone, Copy)]
pub struct RegisterUse<'a> {
    pub name: &'a str,
    pub register: Register,
    pub role: Role,
    pub count: Count,
    /// The size of root constants, or 0 for any other role.
    pub dwords: u32,
    /// The set that a resource is declared in.
    pub set: u32,
    pub visibility: Visibility,
}

/// Each register's use, by space, class and index.
#[derive(Default)]
pub struct RegisterMap<'a>(BTreeMap<(u32, RegisterClass, u32), RegisterUse<'a>>);

impl<'a> RegisterMap<'a> {
    pub fn add_shader(&mut self, shader: &'a Reflection) -> Result<(), HostError> {
        let visibility = Visibility::of(shader.stage);
        let mut add = |place, name, role, count, dwords, set| match place {
            Place::Register(register) => {
                self.add(RegisterUse { name, register, role, count, dwords, set, visibility })
            }
            _ => Ok(()),
        };
        if let Some(constants) = &shader.push_constants {
            let dwords = constants.block.size.div_ceil(4).max(1);
            add(constants.place, &*constants.name, Role::PushConstants, Count::One, dwords, 0)?;
        }
        for helper in shader.helpers.iter().filter(|each| each.kind == HelperKind::DrawParameters) {
            let dwords = if shader.stage == Stage::Vertex { 3 } else { 7 };
            add(helper.place, "the draw parameters", Role::DrawParameters, Count::One, dwords, 0)?;
        }
        for table in &shader.tables {
            let role = Role::Table((!table.dynamic).then_some(table.set));
            add(table.place, "a bindless table", role, Count::One, 0, 0)?;
        }
        for heap in &shader.heaps {
            add(heap.place, "a descriptor heap", Role::Heap(heap.kind), Count::Unsized, 0, 0)?;
        }
        for resource in &shader.resources {
            let Resource { name, set, .. } = resource;
            add(resource.place, name, role_of(resource), resource.count, 0, *set)?;
            if let Some(place) = resource.sampler_place {
                add(place, name, sampler_role(resource), sampler_count(resource), 0, *set)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, new: RegisterUse<'a>) -> Result<(), HostError> {
        let Register { class, index, space } = new.register;
        let old = self.0.entry((space, class, index)).or_insert(new);
        if old.role != new.role {
            return Err(conflict(old, &new));
        }
        old.count = larger_count(old.count, new.count);
        old.dwords = old.dwords.max(new.dwords);
        old.set = old.set.min(new.set);
        old.visibility = old.visibility.union(new.visibility);
        Ok(())
    }

    /// The uses in register order, or a conflict if an array overlaps the next register in use.
    pub fn finish(self) -> Result<Vec<RegisterUse<'a>>, HostError> {
        let uses: Vec<_> = self.0.into_values().collect();
        for [one, next] in uses.array_windows() {
            let (first, second) = (one.register, next.register);
            if (first.space, first.class) == (second.space, second.class)
                && one.count.fixed().is_none_or(|count| count > second.index - first.index)
            {
                return Err(conflict(one, next));
            }
        }
        Ok(uses)
    }
}

fn conflict(first: &RegisterUse, second: &RegisterUse) -> HostError {
    let names = [first.name.into(), second.name.into()];
    HostError::Conflict { place: Place::Register(second.register), names }
}

fn role_of(resource: &Resource) -> Role {
    match resource.kind {
        ResourceKind::Sampler => sampler_role(resource),
        ResourceKind::CombinedSampler | ResourceKind::InputAttachment => {
            Role::View(ResourceKind::Texture, None)
        }
        kind => Role::View(kind, resource.view),
    }
}

fn sampler_role(resource: &Resource) -> Role {
    resource.static_sampler.map_or(Role::View(ResourceKind::Sampler, None), Role::StaticSampler)
}
