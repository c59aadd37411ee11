//! A lowered shader: its code, and all that Direct3D 12 is told about it.

mod dependencies;
mod features;
mod limits;
mod metadata;
mod precision;
mod resource;
mod rules;
mod signature;
mod stage;

use bake_interface::WaveSize;
use rustc_hash::FxHashMap;

pub use dependencies::Dependencies;
pub use features::Features;
pub use resource::{Resource, ResourceKind, View};
pub use signature::{ComponentType, Element, Field, Interpolation, Signature, SystemValue};
pub use stage::{Domain, Geometry, Mesh, Ray, RayKind, Stage, Tessellation};

use crate::llvm::{Function, Instruction, Intrinsic, Module, Operation, Value};

/// What a handle in the code stands for.
#[derive(Clone, Copy, Debug)]
pub struct Handle {
    pub view: View,
    /// An index into the shader's resources, or none for a descriptor heap.
    pub resource: Option<usize>,
}

pub struct SourceFile {
    pub name: String,
    pub text: String,
}

pub struct Program {
    pub stage: Stage,
    /// The shader model is `6.minor`.
    pub minor: u32,
    pub wave_size: Option<WaveSize>,
    pub module: Module,
    /// The entry point, and then a hull shader's patch constant function.
    pub functions: Vec<Function>,
    pub inputs: Signature,
    pub outputs: Signature,
    /// The patch constants, or a mesh shader's outputs for each primitive.
    pub patch: Signature,
    /// Whether a payload has 16-bit members, whose size depends on the native-widths flag.
    pub has_narrow_payload: bool,
    /// Whether halves stand for a minimum precision, and are not 16 bits wide.
    pub has_minimum_precision: bool,
    /// The files that the instructions' lines count in, if debug information is wanted.
    pub sources: Vec<SourceFile>,
    /// A resource's id is its index among the resources of its register class in this list.
    pub resources: Vec<Resource>,
    pub handles: FxHashMap<Value, Handle>,
}

impl Program {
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
