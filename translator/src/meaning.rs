//! What a front end says of its source, beside the module. No later step asks for the language.

use std::collections::BTreeMap;

use bake_interface::{Register, Resource, WaveSize};
use serde::{Deserialize, Serialize};

use crate::spirv::{Id, Normalisation, TypeId};

/// The rules of the source's language, where SPIR-V leaves them open or has others.
///
/// Packing and `discard` need no field. The module has each member's offset, and either kills or
/// demotes, as the language says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meaning {
    /// The source calls a matrix's rows what SPIR-V calls its columns.
    pub(crate) transposes_matrices: bool,
    /// `min`, `max` and `clamp` give the operand that is not a NaN.
    pub(crate) drops_nans: bool,
    /// Vertex and instance indices start at 0, and the fragment position's `w` is not inverted.
    pub(crate) has_direct3d_builtins: bool,
    /// Stages match varyings by their semantics, and not by their locations.
    pub matches_by_semantic: bool,
    /// Resources may be copied and chosen at run time, so the module needs legalising.
    pub(crate) copies_resources: bool,
    /// The module may still have arrays of arrays of resources.
    pub(crate) nests_resource_arrays: bool,
    /// The module is the user's own file, and not what a compiler of bake's made from it.
    pub is_binary: bool,
}

impl Meaning {
    /// The module means just what Vulkan says.
    pub(crate) const VULKAN: Self = Self {
        transposes_matrices: false,
        drops_nans: false,
        has_direct3d_builtins: false,
        matches_by_semantic: false,
        copies_resources: false,
        nests_resource_arrays: false,
        is_binary: false,
    };
}

/// What a source in Direct3D's terms says of its variables, and SPIR-V cannot.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Annotations {
    /// Every resource but counters, and the push constants if they have a register.
    pub resources: BTreeMap<Id, Direct3dResource>,
    /// Each input's and output's semantic, as written.
    pub semantics: BTreeMap<Id, String>,
    /// The inputs and outputs that have a `vk::location`.
    pub located: Vec<Id>,
    /// The members of buffers that are booleans, which SPIR-V holds as integers.
    pub booleans: Vec<(TypeId, u32)>,
    pub wave_size: Option<WaveSize>,
    /// The resources whose reflection does not follow from their variables. One that is not used may
    /// have no variable, and a buffer may have several.
    pub described: Vec<(Id, Described)>,
    /// The matrices among the varyings that Direct3D passes by columns, if that is known.
    pub column_major: Option<Vec<Id>>,
    /// Whether helper lanes take part in wave operations.
    pub counts_helper_lanes: bool,
    /// Whether the module was made from DXIL. DXC has then optimised it as far as the profile asks,
    /// and it is relaxed just where the source computes in `min16float`.
    pub is_read_back: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Described {
    /// Without its register and places.
    pub resource: Resource,
    pub counter_binding: u32,
    /// False for push constants and a shader record.
    pub is_bound: bool,
    /// Whether the source's code names it, even where that never runs.
    pub is_named: bool,
    pub is_coherent: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Direct3dResource {
    /// The register written, else the one that DXC would assign; `None` if it has none written
    /// and the entry point does not use it.
    pub register: Option<Register>,
    /// Whether the source states its Vulkan binding, with `vk::binding`.
    pub states_binding: bool,
    /// Whether it is one of the structured buffers, as opposed to any other resource.
    pub structured: bool,
    /// The variable that holds its counter.
    pub counter: Option<Id>,
    pub normalisation: Option<Normalisation>,
    /// How many channels an image's texel type has, where the source says so plainly.
    pub channels: Option<u32>,
}

impl From<Meaning> for bake_dxil::Conventions {
    fn from(meaning: Meaning) -> Self {
        if meaning.has_direct3d_builtins { Self::Direct3D } else { Self::Vulkan }
    }
}
