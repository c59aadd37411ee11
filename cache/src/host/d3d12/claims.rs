//! What the shaders need at each register.

use std::collections::BTreeMap;

use bake_interface::{
    BufferView, Count, HelperKind, Place, Reflection, Register, RegisterClass, Resource,
    ResourceKind, Stage, StaticSampler,
};

use super::Visibility;
use crate::host::{HostError, longer, sampler_count};

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    PushConstants,
    DrawParameters,
    /// `None` is the dynamic table.
    Table(Option<u32>),
    StaticSampler(StaticSampler),
    View(ResourceKind, Option<BufferView>),
}

#[derive(Clone, Copy)]
pub struct Claim<'a> {
    pub name: &'a str,
    pub register: Register,
    pub used_as: Use,
    pub count: Count,
    /// Of root constants.
    pub dwords: u32,
    /// The set that a resource is declared in.
    pub set: u32,
    pub visibility: Visibility,
}

/// By space, letter and number.
#[derive(Default)]
pub struct Claims<'a>(BTreeMap<(u32, RegisterClass, u32), Claim<'a>>);

impl<'a> Claims<'a> {
    pub fn add_shader(&mut self, shader: &'a Reflection) -> Result<(), HostError> {
        let visibility = Visibility::of(shader.stage);
        let mut add = |place, name, used_as, count, dwords, set| match place {
            Place::Register(register) => {
                self.add(Claim { name, register, used_as, count, dwords, set, visibility })
            }
            _ => Ok(()),
        };
        if let Some(constants) = &shader.push_constants {
            let dwords = constants.block.size.div_ceil(4).max(1);
            add(constants.place, &*constants.name, Use::PushConstants, Count::One, dwords, 0)?;
        }
        for helper in shader.helpers.iter().filter(|each| each.kind == HelperKind::DrawParameters) {
            let dwords = if shader.stage == Stage::Vertex { 3 } else { 7 };
            add(helper.place, "the draw parameters", Use::DrawParameters, Count::One, dwords, 0)?;
        }
        for table in &shader.tables {
            let used_as = Use::Table((!table.dynamic).then_some(table.set));
            add(table.place, "a bindless table", used_as, Count::One, 0, 0)?;
        }
        for resource in &shader.resources {
            let Resource { name, set, .. } = resource;
            add(resource.place, name, use_of(resource), resource.count, 0, *set)?;
            if let Some(place) = resource.sampler_place {
                add(place, name, sampler_of(resource), sampler_count(resource), 0, *set)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, new: Claim<'a>) -> Result<(), HostError> {
        let Register { class, index, space } = new.register;
        let old = self.0.entry((space, class, index)).or_insert(new);
        if old.used_as != new.used_as {
            return Err(conflict(old, &new));
        }
        old.count = longer(old.count, new.count);
        old.dwords = old.dwords.max(new.dwords);
        old.set = old.set.min(new.set);
        old.visibility = old.visibility.and(new.visibility);
        Ok(())
    }

    /// The claims in order, if no array reaches the next one.
    pub fn finish(self) -> Result<Vec<Claim<'a>>, HostError> {
        let claims: Vec<_> = self.0.into_values().collect();
        for [one, next] in claims.array_windows() {
            let (first, second) = (one.register, next.register);
            if (first.space, first.class) == (second.space, second.class)
                && one.count.fixed().is_none_or(|count| count > second.index - first.index)
            {
                return Err(conflict(one, next));
            }
        }
        Ok(claims)
    }
}

fn conflict(first: &Claim, second: &Claim) -> HostError {
    let names = [first.name.into(), second.name.into()];
    HostError::Conflict { place: Place::Register(second.register), names }
}

fn use_of(resource: &Resource) -> Use {
    match resource.kind {
        ResourceKind::Sampler => sampler_of(resource),
        ResourceKind::CombinedSampler | ResourceKind::InputAttachment => {
            Use::View(ResourceKind::Texture, None)
        }
        kind => Use::View(kind, resource.view),
    }
}

fn sampler_of(resource: &Resource) -> Use {
    resource.static_sampler.map_or(Use::View(ResourceKind::Sampler, None), Use::StaticSampler)
}
