//! What each step is asked to do.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use bake_interface::{Language, Stage, Target};
use serde::{Deserialize, Serialize};

use crate::keys::Kind::{Versions, Word};
use crate::keys::Values;
use crate::layout::Layout;

crate::keys! {
    _SHARED:
    /// The Vulkan version; a preset may change the default
    VULKAN = "spirv.vulkan", Versions(&["1.0", "1.1", "1.2", "1.3", "1.4"]), "'1.2'";
    /// With vulkan, HLSL's SV_VertexID and SV_InstanceID include the draw's bases, as from dxc -spirv
    VERTEX_IDS = "spirv.vertex_ids", Word(|| vec!["d3d", "vulkan"]), "'d3d'";
    /// Also HLSL's profile for every target; a preset may change the default
    SHADER_MODEL = "dxil.shader_model",
        Versions(&["6.0", "6.1", "6.2", "6.3", "6.4", "6.5", "6.6", "6.7", "6.8"]), "'6.6'";
}

/// A Vulkan version, shader model or MSL version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Version(pub u32, pub u32);

impl FromStr for Version {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (major, minor) = text.split_once('.').unwrap_or((text, "0"));
        Ok(Self(major.parse()?, minor.parse()?))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// A source file and what it is preprocessed with. Paths use `/`, and only the caller's
/// [`Files`](crate::Files) knows what they are relative to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source {
    pub path: String,
    pub language: Language,
    /// Folders to search, in order, after the including file's own.
    pub include: Vec<String>,
    /// Whether every file counts as if it began with `#pragma once`.
    pub include_once: bool,
    pub defines: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub stage: Stage,
}

/// The options of steps 1 and 2.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FrontOptions {
    /// The values of the front end's keys of `bake.toml`.
    pub values: Values,
    /// The DXC library, or `None` for the built-in compiler. Its path must not enter a cache key.
    pub dxc: Option<PathBuf>,
    /// Whether to embed the source and its lines.
    pub debug: bool,
    pub route: Route,
    pub direct: DirectOptions,
}

/// What step 2 makes of HLSL. Other languages have only [`Spirv`](Self::Spirv).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Route {
    /// A SPIR-V module alone, so bake writes any DXIL.
    #[default]
    Spirv,
    /// DXC's DXIL container alone.
    Dxc,
    /// Both. Step 4 hands out the container, unless only bake's writer can do what is asked.
    Auto,
}

/// How the profile has DXC compile its container.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DirectOptions {
    pub optimize: bool,
    /// Whether to embed a PDB.
    pub debug: bool,
    /// Whether names will be taken out, so that a module need not keep its buffers' members.
    pub strip: bool,
}

impl Default for DirectOptions {
    fn default() -> Self {
        Self { optimize: true, debug: false, strip: false }
    }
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
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct EmitOptions {
    pub target: Target,
    /// The values of the back end's keys of `bake.toml`.
    pub values: Values,
    pub layout: Layout,
    /// Whether to take names and source out of the code. The reflection keeps its names.
    pub strip: bool,
    pub debug: DebugInfo,
    /// Whether the last stage before rasterising negates Y.
    pub flip_y: bool,
    pub preset: Option<Preset>,
    /// Whether the preset's host is given a Metal library, and so does not compile the text itself.
    pub preset_gets_library: bool,
}

/// Where the sources and lines that step 2 embedded are to go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum DebugInfo {
    /// Step 2 embedded none.
    #[default]
    None,
    Embedded,
    /// Into a PDB. Only DXIL has one.
    Apart,
}

/// A host library that has its own rule for where resources go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Preset {
    Sdl3,
}
