//! What SDL3's GPU API asks about a shader.

use std::ffi::c_char;

use bake_cache::{SdlBindings, SdlSlot, SdlSlotKind};

use crate::text::Arena;

/// SDL3 numbers the slots of each of these from 0, in each stage.
pub type BakeSdlSlotKind = u32;
/// For `SDL_BindGPU*Samplers`.
pub const BAKE_SDL_SAMPLER: BakeSdlSlotKind = 0;
/// For `SDL_BindGPU*StorageTextures`.
pub const BAKE_SDL_STORAGE_TEXTURE: BakeSdlSlotKind = 1;
/// For `SDL_BindGPU*StorageBuffers`.
pub const BAKE_SDL_STORAGE_BUFFER: BakeSdlSlotKind = 2;
/// These two are for `SDL_BeginGPUComputePass`.
pub const BAKE_SDL_READWRITE_STORAGE_TEXTURE: BakeSdlSlotKind = 3;
pub const BAKE_SDL_READWRITE_STORAGE_BUFFER: BakeSdlSlotKind = 4;
/// For `SDL_PushGPU*UniformData`.
pub const BAKE_SDL_UNIFORM_BUFFER: BakeSdlSlotKind = 5;
pub const BAKE_SDL_OTHER_SLOT: BakeSdlSlotKind = 6;

#[repr(C)]
pub struct BakeSdlSlot {
    pub kind: BakeSdlSlotKind,
    pub index: u32,
    /// The texture's or buffer's name in the source.
    pub name: *const c_char,
    /// The sampler to bind with the texture, if the source declares that apart, or else empty.
    pub sampler: *const c_char,
}

/// The counts for `SDL_GPUShaderCreateInfo` or `SDL_GPUComputePipelineCreateInfo`, and every slot.
#[repr(C)]
pub struct BakeSdlBindings {
    pub num_samplers: u32,
    /// These two are a compute pipeline's read-only ones.
    pub num_storage_textures: u32,
    pub num_storage_buffers: u32,
    pub num_readwrite_storage_textures: u32,
    pub num_readwrite_storage_buffers: u32,
    pub num_uniform_buffers: u32,
    pub slots: *const BakeSdlSlot,
    pub slot_count: usize,
}

impl BakeSdlBindings {
    pub(crate) fn new(arena: &mut Arena, from: &SdlBindings) -> Self {
        let slots = from.slots.iter().map(|it| slot(arena, it)).collect();
        let (slots, slot_count) = arena.list(slots);
        Self {
            num_samplers: from.num_samplers,
            num_storage_textures: from.num_storage_textures,
            num_storage_buffers: from.num_storage_buffers,
            num_readwrite_storage_textures: from.num_readwrite_storage_textures,
            num_readwrite_storage_buffers: from.num_readwrite_storage_buffers,
            num_uniform_buffers: from.num_uniform_buffers,
            slots,
            slot_count,
        }
    }
}

fn slot(arena: &mut Arena, from: &SdlSlot) -> BakeSdlSlot {
    BakeSdlSlot {
        kind: match from.kind {
            SdlSlotKind::Sampler => BAKE_SDL_SAMPLER,
            SdlSlotKind::StorageTexture => BAKE_SDL_STORAGE_TEXTURE,
            SdlSlotKind::StorageBuffer => BAKE_SDL_STORAGE_BUFFER,
            SdlSlotKind::ReadwriteStorageTexture => BAKE_SDL_READWRITE_STORAGE_TEXTURE,
            SdlSlotKind::ReadwriteStorageBuffer => BAKE_SDL_READWRITE_STORAGE_BUFFER,
            SdlSlotKind::UniformBuffer => BAKE_SDL_UNIFORM_BUFFER,
            _ => BAKE_SDL_OTHER_SLOT,
        },
        index: from.index,
        name: arena.text(&from.name),
        sampler: arena.text(from.sampler.as_deref().unwrap_or_default()),
    }
}
