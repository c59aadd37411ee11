//! A lowered shader: its code, and all that Direct3D 12 is told about it.

mod dependencies;
mod features;
mod metadata;
mod resource;
mod signature;

use rustc_hash::FxHashMap;

pub use dependencies::Dependencies;
pub use features::Features;
pub use resource::{Resource, ResourceKind, View};
pub use signature::{ComponentType, Element, Interpolation, Signature, SystemValue};

use crate::llvm::{Function, Instruction, Intrinsic, Module, Operation, Value};

/// The stage, with the settings that only it has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stage {
    Pixel { early_depth_stencil: bool },
    Vertex,
    Compute { threads: [u32; 3] },
}

impl Stage {
    /// Its number in the container, and its name in the metadata.
    pub fn kind(&self) -> (u32, &'static str) {
        match self {
            Self::Pixel { .. } => (0, "ps"),
            Self::Vertex => (1, "vs"),
            Self::Compute { .. } => (5, "cs"),
        }
    }

    pub fn is_pixel(&self) -> bool {
        matches!(self, Self::Pixel { .. })
    }

    /// The size of a thread group, for a stage that has them.
    pub fn threads(&self) -> Option<[u32; 3]> {
        match *self {
            Self::Compute { threads } => Some(threads),
            _ => None,
        }
    }
}

/// What a handle in the code stands for.
#[derive(Clone, Copy, Debug)]
pub struct Handle {
    pub view: View,
    /// An index into the shader's resources, or none for a descriptor heap.
    pub resource: Option<usize>,
}

pub struct Shader {
    pub stage: Stage,
    /// The shader model is `6.minor`.
    pub minor: u32,
    pub module: Module,
    /// The entry point is the first.
    pub functions: Vec<Function>,
    pub inputs: Signature,
    pub outputs: Signature,
    /// A resource's id is its rank among those of its class here.
    pub resources: Vec<Resource>,
    pub handles: FxHashMap<Value, Handle>,
}

impl Shader {
    pub fn instructions(&self) -> impl Iterator<Item = (Value, &Instruction)> {
        let values = self.functions.iter().flat_map(Function::instructions);
        values.filter_map(|value| Some((value, self.module.instruction(value)?)))
    }

    /// Each call, with its arguments.
    pub fn calls(&self) -> impl Iterator<Item = (Value, Intrinsic, &[Value])> {
        self.instructions().filter_map(|(value, instruction)| match instruction.operation {
            Operation::Call(intrinsic, _) => Some((value, intrinsic, &instruction.operands[..])),
            _ => None,
        })
    }
}
