//! What each step is asked to do.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use bake_interface::{Language, Stage, Target};
use serde::{Deserialize, Serialize};

use crate::Layout;

/// A Vulkan version, shader model or MSL version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Version(pub u32, pub u32);

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// A source file and what it is preprocessed with. Paths use `/`, and only the caller's
/// [`Files`](crate::Files) knows what they are relative to.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source {
    pub path: String,
    pub language: Language,
    /// Folders to search, in order, after the including file's own.
    pub include: Vec<String>,
    pub defines: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub stage: Stage,
}

/// The options of steps 1 and 2.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FrontOptions {
    /// 1.0 to 1.4.
    pub vulkan: Version,
    /// The profile that HLSL is compiled with, whatever the target: 6.0 to 6.8.
    pub shader_model: Version,
    pub hlsl: HlslOptions,
    /// Whether to embed the source and its lines.
    pub debug: bool,
    pub route: Route,
}

/// How HLSL becomes DXIL.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Route {
    /// By steps 2 to 4, as every other target.
    #[default]
    Spirv,
    /// By [`Front::compile_direct`](crate::Front::compile_direct), after step 1.
    Dxc,
}

/// What the DXC route takes from the options of steps 3 and 4.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DirectOptions {
    pub optimize: bool,
    pub strip: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HlslOptions {
    pub compiler: HlslCompiler,
    /// Passed to DXC.
    pub args: Vec<String>,
    pub shifts: Shifts,
    pub packing: Packing,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum HlslCompiler {
    /// glslang's HLSL front end.
    #[default]
    Builtin,
    /// The DXC library at this path, which must not enter a cache key.
    Dxc(PathBuf),
}

/// What is added to an HLSL register's number to give its Vulkan binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shifts {
    pub t: u32,
    pub s: u32,
    pub b: u32,
    pub u: u32,
}

impl Default for Shifts {
    fn default() -> Self {
        Self { t: 0, s: 128, b: 256, u: 384 }
    }
}

/// How HLSL's buffers are laid out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Packing {
    #[default]
    D3d,
    Vulkan,
}

/// The options of step 3.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OptimiseOptions {
    pub optimize: bool,
    /// The specialisation constants to freeze.
    pub constants: Vec<(ConstantKey, ConstantValue)>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ConstantKey {
    Name(String),
    Id(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ConstantValue {
    Bool(bool),
    Int(i64),
    Float(f64),
}

/// The options of step 4.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EmitOptions {
    pub target: Target,
    /// The target's Vulkan version (that of step 2), shader model, or MSL version (2.0 to 3.2).
    pub version: Version,
    pub layout: Layout,
    /// Whether to take names and source out of the code. The reflection keeps its names.
    pub strip: bool,
    /// Whether the last stage before rasterising negates Y.
    pub flip_y: bool,
    /// DXIL: the size of the patches that a hull shader is drawn with, which only HLSL states.
    pub patch_vertices: Option<u32>,
    /// It places every resource, and implies the two below.
    pub preset: Option<Preset>,
    /// DXIL: whether HLSL's structured buffers are read through raw views.
    pub raw_buffers: bool,
    /// DXIL: whether HLSL's vertex inputs are renamed `TEXCOORD<location>`.
    pub semantics_by_location: bool,
}

/// A host library that has its own rule for where resources go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Preset {
    Sdl3,
}
