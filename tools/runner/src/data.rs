//! The data file: what to give a shader in place of seeded values.

use std::collections::BTreeMap;
use std::str::FromStr;

use bake_interface::{Compare, Reflection, ResourceKind, Stage};
use serde::{Deserialize, Serialize};

use crate::{DomainPoint, Error, Number};

/// What to run a shader on. Whatever it leaves out is seeded.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Data {
    /// Chooses the seeded values. Even seeds give positive numbers, odd ones any sign and zero.
    pub seed: u64,
    /// The group counts of a dispatch.
    pub groups: Option<[u32; 3]>,
    /// The width and height of a fragment shader's picture, or of a launch of rays.
    pub size: [u32; 2],
    /// The number of vertices that a vertex shader draws, a multiple of 3.
    pub vertices: u32,
    /// The number of instances that it draws.
    pub instances: u32,
    /// The index of its first vertex.
    pub first_vertex: u32,
    /// The index of its first instance.
    pub first_instance: u32,
    /// The number of primitives or patches that a geometry or tessellation shader is given.
    pub primitives: u32,
    /// The number of control points in a patch.
    pub patch_vertices: Option<u32>,
    /// The indices that a whole tessellation pipeline draws. `first_vertex` is added to each.
    pub indices: Vec<u32>,
    /// Whether they have 16 bits.
    pub short_indices: bool,
    /// Where Metal's evaluation stage runs.
    pub points: Vec<DomainPoint>,
    /// Whether Metal's control stage gets whole threadgroups, and so threads past its last patch.
    pub whole_groups: bool,
    /// The payload that a mesh or ray tracing shader is given. The list repeats.
    pub payload: Vec<Number>,
    /// A ray tracing shader's record.
    pub record: Contents,
    /// If not 0, chooses a way to move each seeded float by 1 to 4 units in its last place.
    pub nudge: u64,
    /// The levels of each sampled texture that has no size or levels of its own.
    pub levels: u32,
    /// Makes each 64-bit unsigned integer an address, even if the reflection shows none in use.
    pub addresses: bool,
    /// Specialisation constants, by name or id.
    pub constants: BTreeMap<String, Number>,
    /// By location or name: each vertex's components. `Position` moves the triangle.
    pub inputs: BTreeMap<String, Vec<Vec<Number>>>,
    /// The push constants.
    pub push_constants: Contents,
    /// Resources, by name.
    pub resources: BTreeMap<String, Contents>,
    /// Views in the descriptor heaps. They replace the reflection's arrays that index the heaps.
    pub heap: Vec<HeapView>,
}

impl Default for Data {
    fn default() -> Self {
        Self {
            seed: 0,
            groups: None,
            size: [16, 16],
            vertices: 3,
            instances: 2,
            first_vertex: 0,
            first_instance: 1,
            primitives: 2,
            patch_vertices: None,
            indices: Vec::new(),
            short_indices: false,
            points: Vec::new(),
            whole_groups: false,
            payload: Vec::new(),
            record: Contents::default(),
            nudge: 0,
            levels: 3,
            addresses: false,
            constants: BTreeMap::new(),
            inputs: BTreeMap::new(),
            push_constants: Contents::default(),
            resources: BTreeMap::new(),
            heap: Vec::new(),
        }
    }
}

impl Data {
    /// Without the resources, constants and inputs that belong to the other stage of a pair.
    pub(crate) fn part_for(&self, reflection: &Reflection) -> Self {
        let mut part = self.clone();
        part.resources.retain(|name, _| reflection.resource(name).is_some());
        part.constants.retain(|key, _| {
            reflection.constants.iter().any(|it| it.name == *key || it.id.to_string() == *key)
        });
        if reflection.stage == Stage::TessEval {
            part.inputs.clear();
        }
        part
    }
}

impl FromStr for Data {
    type Err = Error;

    /// Reads a data file's TOML.
    fn from_str(text: &str) -> Result<Self, Error> {
        toml::from_str(text).map_err(|error| Error::Input(error.to_string()))
    }
}

/// A view that a shader finds by its index in a descriptor heap. An image has two dimensions.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HeapView {
    /// The name of its output.
    pub name: String,
    /// Its index in the heap of resources, or of samplers.
    pub index: u32,
    /// Its kind.
    pub kind: ResourceKind,
    /// Whether a storage buffer is a UAV.
    pub writable: bool,
    /// What it holds.
    pub contents: Contents,
}

/// What one resource holds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Contents {
    /// Its numbers in the order declared, matrices row by row. The list repeats until the resource
    /// is full, and runs on through an array of resources.
    pub values: Vec<Number>,
    /// The numbers of single members of a block, which win over `values`.
    pub members: BTreeMap<String, Vec<Number>>,
    /// The bytes of each element, in place of any numbers. The outputs are then bytes too.
    pub bytes: Vec<Vec<u8>>,
    /// The first value of a buffer's counter.
    pub counter: Option<u32>,
    /// The length of a block's unsized array, or of a texel buffer.
    pub length: Option<u32>,
    /// The length of an unsized array of resources.
    pub count: Option<u32>,
    /// An image's width, height and depth or layers. A cube has six layers.
    pub size: Option<[u32; 3]>,
    /// A texture's mip levels.
    pub levels: Option<u32>,
    /// An image's format, as SPIR-V names it but in lower case.
    pub format: Option<String>,
    /// A sampler's filter.
    pub filter: Option<Filter>,
    /// Its filter where the texture is minified, if that is another.
    pub min_filter: Option<Filter>,
    /// Its filter between levels, if that is another.
    pub mip_filter: Option<Filter>,
    /// What a sampler does outside 0 to 1.
    pub address: Option<Address>,
    /// What it does along the second axis, if that is something else.
    pub address_v: Option<Address>,
    /// A comparison sampler's test.
    pub compare: Option<Compare>,
    /// The least and greatest level of detail that a sampler takes.
    pub lod: Option<[f32; 2]>,
    /// What a sampler adds to the level of detail.
    pub lod_bias: f32,
}

/// A sampler's filter, within and between levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Filter {
    Nearest,
    Linear,
}

/// What a sampler does outside 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Address {
    Repeat,
    Mirror,
    Clamp,
    Border,
    MirrorOnce,
}
