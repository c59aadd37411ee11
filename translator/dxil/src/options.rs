//! What the caller has decided.

use std::collections::{BTreeMap, BTreeSet};

use bake_interface::{BufferView, Register, RegisterClass, Varying, WaveSize};
use bake_spirv::{Id, Normalisation};
use serde::{Deserialize, Serialize};

use crate::shader::Field;

#[derive(Clone, Debug)]
pub struct Options {
    /// The shader model is `6.shader_model_minor`.
    pub shader_model_minor: u32,
    pub conventions: Conventions,
    /// By variable: every resource that the code uses, the push constants and the shader record.
    pub bindings: BTreeMap<Id, Binding>,
    /// By variable: an HLSL input's or output's semantic as written, such as `NORMAL0` or
    /// `SV_Target1`. Any other location L is `TEXCOORD<L>`, or `SV_Target<L>` for a colour.
    pub semantics: BTreeMap<Id, String>,
    /// The signature through which the stage before passes its varyings, which are then found by
    /// their semantics. Without it, location L is row L + 1.
    pub packed_inputs: Option<Vec<Field>>,
    /// The same, towards the next stage.
    pub packed_outputs: Option<Vec<Field>>,
    /// The variables in those signatures whose HLSL matrices take a row for each column.
    pub column_major: BTreeSet<Id>,
    pub wave_size: Option<WaveSize>,
    pub supplied: Supplied,
    /// The built-in outputs that the next stage may count on, even if their stores are dead code.
    pub promised_outputs: BTreeSet<String>,
    /// The size to state for a task payload, where the shader's own would not fit its partner's.
    pub payload_size: Option<u32>,
    /// For a domain shader in a pipeline: all that the hull shader writes, built-ins too, which
    /// it must declare alike. Both then have the tessellation modes of both.
    pub hull_outputs: Option<Vec<Varying>>,
    /// A hull shader's own outputs, or a domain shader's own inputs, in the same form.
    pub own_patch: Vec<Varying>,
    /// For a hull shader: the number of control points that it is given.
    pub patch_vertices: Option<u32>,
    /// The constant buffer whose words 0, 1 and 2 are the base vertex, base instance and draw
    /// index, and whose words 4 to 6 are the group counts.
    pub draw_parameters: Register,
    /// Whether Vulkan's vertex and instance indices add those bases, or take them to be 0.
    pub has_bases: bool,
    /// Whether resources keep their names.
    pub names: bool,
    /// Whether to embed the module's sources and lines.
    pub debug: bool,
}

impl Options {
    /// Enough to read the types of a module that is in no pipeline.
    pub(crate) fn alone(conventions: Conventions) -> Self {
        Self {
            shader_model_minor: 0,
            conventions,
            bindings: BTreeMap::new(),
            semantics: BTreeMap::new(),
            packed_inputs: None,
            packed_outputs: None,
            column_major: BTreeSet::new(),
            wave_size: None,
            promised_outputs: BTreeSet::new(),
            supplied: Supplied::default(),
            payload_size: None,
            hull_outputs: None,
            own_patch: Vec::new(),
            patch_vertices: None,
            draw_parameters: Register { class: RegisterClass::B, index: 0, space: 0 },
            has_bases: false,
            names: false,
            debug: false,
        }
    }
}

/// How the previous stage's outputs differ from this one's inputs. Direct3D 12 refuses an input
/// that the previous stage lacks, or has in another shape.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Supplied {
    /// The names of the built-in inputs that it does not write. They read as 0.
    pub unwritten: BTreeSet<String>,
    /// How many clip and cull distances it writes. Those past them read as 0.
    pub distances: Option<[u32; 2]>,
    /// By location, how many columns a mesh shader writes where this stage declares fewer.
    pub columns: BTreeMap<u32, u32>,
}

/// Whose rules the module's built-ins and signatures follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conventions {
    /// `FragCoord.w` is 1/w, the vertex and instance indices include their base, and inputs that
    /// are never read leave no trace.
    Vulkan,
    /// The module came from HLSL: those built-ins are Direct3D's own values, and every input in
    /// the entry point's interface is in the signature, as with DXC.
    Direct3D,
}

/// The register or heap where a variable's descriptor is, and which view it has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    pub name: String,
    pub slot: Slot,
    /// The sampler's register, for a combined sampler. One in a heap is split by the caller.
    pub sampler: Option<Register>,
    /// For a buffer or the push constants.
    pub view: Option<BufferView>,
    /// The variable that stands for this buffer's counter. It has no binding of its own.
    pub counter: Option<Id>,
    /// For an HLSL image declared `unorm` or `snorm`. Otherwise the image's format decides.
    pub normalisation: Option<Normalisation>,
    /// How many channels an HLSL image's texel type has. Otherwise the image's format decides.
    pub channels: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// Its first register, whose class says which view it is. Variables with one register are
    /// aliases, and share one resource.
    Register(Register),
    /// The variable is an unsized array that stands for the resource or sampler descriptor heap.
    Heap { unordered_access: bool },
}
