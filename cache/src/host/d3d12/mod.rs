//! Direct3D 12's root signature, from reflections.
//!
//! ```no_run
//! use bake_cache::{Library, Target, d3d12::RootSignature};
//!
//! let library = Library::open(".bake")?;
//! let vertex = library.find("pbr", "vs_main", &[], Target::Dxil)?;
//! let pixel = library.find("pbr", "ps_main", &[], Target::Dxil)?;
//! let signature = RootSignature::new([vertex.reflection(), pixel.reflection()])?;
//! println!("{} parameters:\n{}", signature.parameters.len(), signature.to_hlsl());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod hlsl;
mod registers;
mod serialise;

use std::collections::BTreeMap;

use bake_interface::{
    Count, HeapKind, Reflection, Register, RegisterClass, Stage, StaticSampler, Target,
};

use self::registers::{RegisterMap, Role};
use super::{HostError, expect_target};

const INPUT_LAYOUT: u32 = 0x1;
const RESOURCE_HEAP: u32 = 0x400;
const SAMPLER_HEAP: u32 = 0x800;
const MAX_DWORDS: u64 = 64;
const MAX_STATIC_SAMPLERS: usize = 2032;

/// A root signature of version 1.1.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RootSignature {
    /// `D3D12_ROOT_SIGNATURE_FLAGS`: the input layout, and the directly indexed heaps.
    pub flags: u32,
    /// By root index: push constants, draw parameters, the dynamic table, the sets' tables, the
    /// descriptor tables by set, and then those for the resource heap and the sampler heap.
    pub parameters: Vec<Parameter>,
    /// By register.
    pub static_samplers: Vec<Sampler>,
}

/// A `D3D12_ROOT_PARAMETER1`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// What it holds.
    pub kind: ParameterKind,
    /// The stages that see it.
    pub visibility: Visibility,
}

/// What a root [`Parameter`] holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParameterKind {
    /// Root constants that hold the push constants.
    #[non_exhaustive]
    PushConstants {
        /// Their register.
        register: Register,
        /// How many 32-bit values there are.
        dwords: u32,
    },
    /// Root constants that hold [the draw parameters](crate::HelperKind::DrawParameters).
    #[non_exhaustive]
    DrawParameters {
        /// Their register.
        register: Register,
        /// 3 for draws, and 7 where there are group counts.
        dwords: u32,
    },
    /// A root SRV that points at a bindless table.
    #[non_exhaustive]
    Table {
        /// Its register.
        register: Register,
        /// Its set, or `None` for the table of `dynamic` buffers.
        set: Option<u32>,
    },
    /// A descriptor table of bound resources. A set has one for its views, one for its samplers,
    /// and one for each unsized array.
    #[non_exhaustive]
    Descriptors {
        /// The set, or register space, that the source declares them in.
        set: u32,
        /// In the order in which their descriptors lie.
        ranges: Vec<Range>,
    },
    /// Below shader model 6.6: a descriptor table to point at the start of a heap.
    #[non_exhaustive]
    Heap {
        /// [`HeapKind::Resources`] or [`HeapKind::Samplers`].
        kind: HeapKind,
        /// One for each type of view. All are unbounded and start at offset 0. Their descriptors
        /// are volatile, and so is the data of those that are not samplers.
        ranges: Vec<Range>,
    },
}

/// A `D3D12_DESCRIPTOR_RANGE1`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Range {
    /// The name of the first resource seen there.
    pub name: String,
    /// Its first register, whose letter gives the range's type.
    pub register: Register,
    /// How many descriptors it has. An unsized range is unbounded, and `DESCRIPTORS_VOLATILE` so
    /// that it may be partly filled.
    pub count: Count,
    /// The number of descriptors before it in the table.
    pub offset: u32,
}

/// A `D3D12_STATIC_SAMPLER_DESC`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sampler {
    /// Its register.
    pub register: Register,
    /// Its state.
    pub state: StaticSampler,
    /// The stages that see it.
    pub visibility: Visibility,
}

/// A `D3D12_SHADER_VISIBILITY`, whose number `as i32` gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(i32)]
#[non_exhaustive]
pub enum Visibility {
    /// Every stage, and the only choice for compute and ray tracing.
    All = 0,
    /// The vertex stage.
    Vertex = 1,
    /// The tessellation control stage.
    Hull = 2,
    /// The tessellation evaluation stage.
    Domain = 3,
    /// The geometry stage.
    Geometry = 4,
    /// The fragment stage.
    Pixel = 5,
    /// The task stage.
    Amplification = 6,
    /// The mesh stage.
    Mesh = 7,
}

impl Visibility {
    fn of(stage: Stage) -> Self {
        match stage {
            Stage::Vertex => Self::Vertex,
            Stage::TessControl => Self::Hull,
            Stage::TessEval => Self::Domain,
            Stage::Geometry => Self::Geometry,
            Stage::Fragment => Self::Pixel,
            Stage::Task => Self::Amplification,
            Stage::Mesh => Self::Mesh,
            _ => Self::All,
        }
    }

    fn union(self, other: Self) -> Self {
        if self == other { self } else { Self::All }
    }
}

impl RootSignature {
    /// The root signature that serves all of these DXIL outputs. A reflection lists only what its
    /// code uses, so pass every shader and variant that is to share it. Ray tracing shaders get
    /// their global root signature; shader records belong in a local one.
    ///
    /// A register is one descriptor for all stages. Shaders that need two kinds of view there, or
    /// whose arrays overlap, are a [`HostError::Conflict`].
    pub fn new<'a>(shaders: impl IntoIterator<Item = &'a Reflection>) -> Result<Self, HostError> {
        let (mut signature, mut registers) = (Self::default(), RegisterMap::default());
        for shader in shaders {
            expect_target(shader, Target::Dxil)?;
            signature.flags |= flags(shader);
            registers.add_shader(shader)?;
        }

        // The key sorts the parameters, and views with equal keys share a descriptor table. It is
        // (rank of the kind, set, holds samplers, register if the parameter is not shared).
        let mut parameters = BTreeMap::new();
        for used in registers.finish()? {
            let (register, count, visibility) = (used.register, used.count, used.visibility);
            let alone = |rank, set| (rank, set, false, Some(register));
            let (order, kind) = match used.role {
                Role::PushConstants => {
                    (alone(0, 0), ParameterKind::PushConstants { register, dwords: used.dwords })
                }
                Role::DrawParameters => {
                    (alone(1, 0), ParameterKind::DrawParameters { register, dwords: used.dwords })
                }
                Role::Table(set @ None) => (alone(2, 0), ParameterKind::Table { register, set }),
                Role::Table(set @ Some(n)) => (alone(3, n), ParameterKind::Table { register, set }),
                Role::Heap(kind) => {
                    let order = (5, 0, kind == HeapKind::Samplers, None);
                    (order, ParameterKind::Heap { kind, ranges: Vec::new() })
                }
                Role::StaticSampler(state) => {
                    let first = Sampler { register, state, visibility };
                    signature.add_samplers(first, count, used.name)?;
                    continue;
                }
                Role::View(..) => {
                    let unbounded = (count == Count::Unsized).then_some(register);
                    let order = (4, used.set, register.class == RegisterClass::S, unbounded);
                    (order, ParameterKind::Descriptors { set: used.set, ranges: Vec::new() })
                }
            };
            let parameter = parameters.entry(order).or_insert(Parameter { kind, visibility });
            parameter.visibility = parameter.visibility.union(visibility);
            if let ParameterKind::Descriptors { ranges, .. } | ParameterKind::Heap { ranges, .. } =
                &mut parameter.kind
            {
                let end =
                    |last: &Range| last.offset.saturating_add(last.count.fixed().unwrap_or(0));
                let offset = ranges.last().map_or(0, end);
                ranges.push(Range { name: used.name.into(), register, count, offset });
            }
        }
        signature.parameters = parameters.into_values().collect();
        match signature.parameters.iter().map(Parameter::dwords).sum() {
            dwords if dwords > MAX_DWORDS => Err(HostError::RootSignatureTooLarge { dwords }),
            _ => Ok(signature),
        }
    }

    fn add_samplers(&mut self, first: Sampler, count: Count, name: &str) -> Result<(), HostError> {
        let room = MAX_STATIC_SAMPLERS - self.static_samplers.len();
        let count = count.fixed().filter(|&count| count as usize <= room);
        let count = count.ok_or_else(|| HostError::TooManyStaticSamplers { name: name.into() })?;
        self.static_samplers.extend((0..count).map(|element| {
            let index = first.register.index.saturating_add(element);
            Sampler { register: Register { index, ..first.register }, ..first.clone() }
        }));
        Ok(())
    }
}

impl Parameter {
    fn dwords(&self) -> u64 {
        match self.kind {
            ParameterKind::PushConstants { dwords, .. }
            | ParameterKind::DrawParameters { dwords, .. } => dwords.into(),
            ParameterKind::Table { .. } => 2,
            ParameterKind::Descriptors { .. } | ParameterKind::Heap { .. } => 1,
        }
    }
}

fn flags(shader: &Reflection) -> u32 {
    let has = |feature| shader.host.features.iter().any(|each| each == feature);
    let has_attributes =
        shader.stage == Stage::Vertex && shader.inputs.iter().any(|input| input.builtin.is_none());
    let flag = |is_set, flag| if is_set { flag } else { 0 };
    flag(has_attributes, INPUT_LAYOUT)
        | flag(has("ResourceDescriptorHeapIndexing"), RESOURCE_HEAP)
        | flag(has("SamplerDescriptorHeapIndexing"), SAMPLER_HEAP)
}
