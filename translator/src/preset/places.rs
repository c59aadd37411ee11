//! Places for SDL3's GPU API. SDL numbers each kind of slot from 0 in each stage, and works out
//! every target's places from the counts alone.

use bake_interface::{
    MetalClass, Place, Register, RegisterClass, ResourceKind, SdlBindings, SdlSlotKind as Kind,
    Stage, Target,
};
use hashbrown::HashMap;

use crate::place::{Placed, Places, Plan};
use crate::spirv::Id;

pub struct Slots {
    pub bindings: SdlBindings,
    /// Each variable's kind of slot, and its index.
    pub by_variable: HashMap<Id, (Kind, u32)>,
}

/// Vulkan's set, which is also Direct3D's register space.
pub fn set_of(stage: Stage, kind: Kind) -> u32 {
    match (stage, kind) {
        (Stage::Compute, Kind::UniformBuffer) => 2,
        (Stage::Fragment, Kind::UniformBuffer) => 3,
        (Stage::Fragment, _) => 2,
        (_, Kind::Sampler | Kind::StorageTexture | Kind::StorageBuffer) => 0,
        _ => 1,
    }
}

impl Slots {
    pub fn kind_of(&self, variable: Id) -> Option<Kind> {
        self.by_variable.get(&variable).map(|slot| slot.0)
    }

    /// `None` for a target that SDL does not take.
    pub fn places(&self, plan: &Plan, target: Target) -> Option<Places> {
        matches!(target, Target::Spirv | Target::Dxil | Target::Msl).then_some(())?;
        let mut places = Places::default();
        for planned in plan.bound() {
            let Some(&(kind, index)) = self.by_variable.get(&planned.variable()) else { continue };
            let (set, binding) = (set_of(plan.stage, kind), self.first_binding(kind) + index);
            let register = |class, index| Place::Register(Register { class, index, space: set });
            let (own, sampler) = match target {
                Target::Dxil => (
                    register(register_class(kind), binding),
                    Some(register(RegisterClass::S, index)),
                ),
                Target::Msl => {
                    let (class, first) = self.first_argument(kind);
                    let sampler = Place::Argument { class: MetalClass::Sampler, index };
                    (Place::Argument { class, index: first + index }, Some(sampler))
                }
                // A texture and a sampler may each read their half of a combined descriptor.
                Target::Spirv => (Place::Descriptor { set, binding }, None),
                _ => return None,
            };
            let placed = match planned.declared.resource.kind {
                ResourceKind::Sampler => sampler.unwrap_or(own).into(),
                ResourceKind::CombinedSampler => Placed { sampler, ..own.into() },
                _ => Placed::from(own),
            };
            places.resources.insert(planned.variable(), placed);
        }
        Some(places)
    }

    /// The binding of slot 0, which is also its register.
    fn first_binding(&self, kind: Kind) -> u32 {
        let counts = &self.bindings;
        match kind {
            Kind::StorageTexture => counts.num_samplers,
            Kind::StorageBuffer => counts.num_samplers + counts.num_storage_textures,
            Kind::ReadwriteStorageBuffer => counts.num_readwrite_storage_textures,
            _ => 0,
        }
    }

    /// Metal's index of slot 0. The limits keep a vertex shader's buffers below 14, where SDL's
    /// vertex buffers start.
    fn first_argument(&self, kind: Kind) -> (MetalClass, u32) {
        use MetalClass::{Buffer, Texture};
        let counts = &self.bindings;
        match kind {
            Kind::Sampler => (Texture, 0),
            Kind::StorageTexture => (Texture, counts.num_samplers),
            Kind::ReadwriteStorageTexture => {
                (Texture, counts.num_samplers + counts.num_storage_textures)
            }
            Kind::StorageBuffer => (Buffer, counts.num_uniform_buffers),
            Kind::ReadwriteStorageBuffer => {
                (Buffer, counts.num_uniform_buffers + counts.num_storage_buffers)
            }
            _ => (Buffer, 0),
        }
    }
}

fn register_class(kind: Kind) -> RegisterClass {
    match kind {
        Kind::UniformBuffer => RegisterClass::B,
        Kind::ReadwriteStorageTexture | Kind::ReadwriteStorageBuffer => RegisterClass::U,
        _ => RegisterClass::T,
    }
}
