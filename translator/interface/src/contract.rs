//! What finished code asks of its host, as the code alone says it. It is for `bake compare`, and may
//! change in any release.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::{Block, Count, Image, Register, ResourceKind, Scalar, Stage, Target};

/// One SPIR-V module or DXIL container.
#[derive(Default)]
pub struct Contract {
    pub target: Target,
    /// SPIR-V's version, or the shader model.
    pub version: (u32, u32),
    /// SPIR-V's capabilities, or DXIL's feature flags.
    pub features: BTreeSet<String>,
    pub extensions: BTreeSet<String>,
    /// Whether a driver may compute something in fewer bits than its type has.
    pub has_relaxed_precision: bool,
    pub has_16_bit_types: bool,
    /// Whether it is SPIR-V that bake made from DXIL. That declares each matrix as it lies in memory,
    /// which does not say whether those vectors are the source's rows or columns.
    pub is_read_back: bool,
    /// Each part of an embedded root signature, by a name such as `parameter 2`.
    pub root_signature: Option<BTreeMap<String, String>>,
    /// Whether it is a DXIL library, in which the host finds each function by its name.
    pub is_library: bool,
    /// A library's functions, its entry points among them.
    pub exports: Vec<String>,
    /// The names of a library's hit groups, root signatures and configs.
    pub subobjects: Vec<String>,
    pub entries: Vec<EntryPoint>,
    /// In all its functions, without labels and debug information.
    pub instructions: usize,
}

#[derive(Clone, Default)]
pub struct EntryPoint {
    pub name: String,
    pub stage: Stage,
    pub bindings: Vec<Binding>,
    pub constants: Vec<Constant>,
    pub inputs: Vec<Varying>,
    pub outputs: Vec<Varying>,
    pub modes: BTreeMap<Mode, String>,
}

/// A property of a stage that the host, or the next stage, must agree with.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    WorkgroupSize,
    /// The id of the specialisation constant that sets the workgroup's size along an axis.
    WorkgroupConstant(usize),
    WaveSize,
    InputPrimitive,
    OutputPrimitive,
    InputPatchSize,
    OutputPatchSize,
    Domain,
    Spacing,
    Winding,
    /// Only SPIR-V has this. In DXIL, points are a winding.
    PointMode,
    TaskPayloadSize,
    RayPayloadSize,
    AttributeSize,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Site {
    Descriptor {
        set: u32,
        binding: u32,
    },
    Register(Register),
    #[default]
    PushConstants,
    ShaderRecord,
    /// Any memory that a buffer address leads to.
    Address,
}

/// A resource. A combined sampler is two: a texture and a sampler at one site.
#[derive(Clone, Default)]
pub struct Binding {
    /// It is empty if the code has no names.
    pub name: String,
    pub site: Site,
    pub kind: ResourceKind,
    pub count: Count,
    pub image: Option<Image>,
    /// `None` if the code does not say what a buffer holds.
    pub block: Option<Block>,
    /// The size that DXIL states for a constant buffer.
    pub size: Option<u32>,
    /// The stride that DXIL states for a structured buffer.
    pub stride: Option<u32>,
    /// The bytes of a buffer that the code may reach, if that is known.
    pub reached: Option<Vec<Range<u32>>>,
    pub is_used: bool,
    /// Only SPIR-V says this. In DXIL the register's letter does.
    pub is_written: bool,
    pub has_counter: bool,
    pub compares: bool,
}

/// A specialisation constant.
#[derive(Clone)]
pub struct Constant {
    pub name: String,
    pub id: u32,
    pub scalar: Scalar,
    pub bits: u64,
    pub is_used: bool,
}

/// One location of SPIR-V, one row of a DXIL signature's element, or a built-in.
#[derive(Clone, Default)]
pub struct Varying {
    /// In DXIL, the semantic with its index.
    pub name: String,
    /// A built-in has none, unless it takes a row in DXIL.
    pub location: Option<u32>,
    pub component: u32,
    /// The geometry stream, or the blend source.
    pub index: u32,
    pub is_patch: bool,
    pub is_builtin: bool,
    pub scalar: Scalar,
    pub components: u32,
    /// Such as `flat` or `noperspective centroid`. It is empty for the default.
    pub interpolation: String,
    pub is_used: bool,
    pub capture: Capture,
}

/// Where transform feedback writes an output. It does so only if there is an offset.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Capture {
    pub buffer: u32,
    pub offset: Option<u32>,
    pub stride: u32,
}
