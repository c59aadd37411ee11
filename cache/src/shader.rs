//! One output of a bake: its name, and its code and reflection in memory.

use std::fmt;
use std::sync::{Arc, OnceLock};

use bake_interface::{Reflection, Target};

/// The name of one output, as [`Library::find`](crate::Library::find) takes it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output<'a> {
    /// The shader's name.
    pub name: &'a str,
    /// The entry point's name in the source.
    pub entry: &'a str,
    /// Every axis and its value, in the order of `bake.toml`.
    pub variant: Vec<(&'a str, &'a str)>,
    /// The target.
    pub target: Target,
}

/// The code and reflection of one entry point, variant and target. It owns its data, so it stays
/// valid whatever becomes of the [`Library`](crate::Library) or the cache.
#[derive(Clone)]
pub struct Shader {
    /// The code is stored as words, because Vulkan needs it aligned to four bytes.
    storage: Vec<u32>,
    size: usize,
    /// Computed on first use for a shader from an archive, which stores no hashes.
    hash: OnceLock<[u8; 32]>,
    reflection: Arc<Reflection>,
}

impl Shader {
    pub(crate) fn new(code: &[u8], hash: Option<[u8; 32]>, reflection: Arc<Reflection>) -> Self {
        let mut storage = vec![0u32; code.len().div_ceil(4)];
        bytemuck::cast_slice_mut(&mut storage)[..code.len()].copy_from_slice(code);
        Self {
            storage,
            size: code.len(),
            hash: hash.map_or_else(OnceLock::new, OnceLock::from),
            reflection,
        }
    }

    /// A SPIR-V module, a DXIL container, MSL text or, if [`Reflection::metallib`] is set, a Metal
    /// library. It is aligned to four bytes.
    pub fn code(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.storage)[..self.size]
    }

    /// A SPIR-V module, as `vkCreateShaderModule` takes it. Empty for the other targets.
    pub fn words(&self) -> &[u32] {
        if self.reflection.target == Target::Spirv { &self.storage } else { &[] }
    }

    /// The entry point's name in the code, to give to the graphics API.
    pub fn entry_point(&self) -> &str {
        &self.reflection.entry_point
    }

    /// The BLAKE3 hash of [`code`](Self::code), which suits a pipeline cache as a key.
    pub fn hash(&self) -> [u8; 32] {
        *self.hash.get_or_init(|| blake3::hash(self.code()).into())
    }

    /// The shader's interface, and where the host puts each part of it.
    pub fn reflection(&self) -> &Reflection {
        &self.reflection
    }
}

impl fmt::Debug for Shader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shader")
            .field("target", &self.reflection.target)
            .field("entry_point", &self.entry_point())
            .field("size", &self.size)
            .finish_non_exhaustive()
    }
}
