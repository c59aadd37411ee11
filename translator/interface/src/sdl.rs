//! What SDL3's GPU API asks about a shader.

use serde::{Deserialize, Serialize};

/// The counts and slots of a shader baked with `preset = "sdl3"`, the same on every target.
///
/// The counts go to `SDL_GPUShaderCreateInfo` or `SDL_GPUComputePipelineCreateInfo`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct SdlBindings {
    /// Pairs of a texture and a sampler.
    pub num_samplers: u32,
    /// Textures read without a sampler: `num_readonly_storage_textures` of a compute pipeline.
    pub num_storage_textures: u32,
    /// Read-only storage buffers: `num_readonly_storage_buffers` of a compute pipeline.
    pub num_storage_buffers: u32,
    /// The textures that a compute pass is begun with.
    pub num_readwrite_storage_textures: u32,
    /// The buffers that a compute pass is begun with.
    pub num_readwrite_storage_buffers: u32,
    /// Blocks of uniform data.
    pub num_uniform_buffers: u32,
    /// Every slot, by kind and index. Buffers declared on one binding each list their shared slot.
    pub slots: Vec<SdlSlot>,
}

impl SdlBindings {
    /// The first slot of the resource with this name.
    pub fn slot(&self, name: &str) -> Option<&SdlSlot> {
        self.slots.iter().find(|slot| slot.name == name || slot.sampler.as_deref() == Some(name))
    }
}

/// Something that the host binds through SDL3.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SdlSlot {
    /// Which of SDL's functions binds it.
    pub kind: SdlSlotKind,
    /// The slot to give that function.
    pub index: u32,
    /// The texture's or buffer's name in the source.
    pub name: String,
    /// The sampler to bind with the texture, if the source declares that apart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sampler: Option<String>,
}

/// SDL3 numbers the slots of each of these from 0, in each stage.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SdlSlotKind {
    /// For `SDL_BindGPU*Samplers`.
    #[default]
    Sampler,
    /// For `SDL_BindGPU*StorageTextures`.
    StorageTexture,
    /// For `SDL_BindGPU*StorageBuffers`.
    StorageBuffer,
    /// For the textures of `SDL_BeginGPUComputePass`.
    ReadwriteStorageTexture,
    /// For the buffers of `SDL_BeginGPUComputePass`.
    ReadwriteStorageBuffer,
    /// For `SDL_PushGPU*UniformData`.
    UniformBuffer,
}
