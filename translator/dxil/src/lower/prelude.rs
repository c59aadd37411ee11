//! The names from SPIR-V and LLVM that most files of the lowering use. Nothing of the lowering's
//! own folders is here, so each file's imports still show which of those it depends on.

pub use bake_interface::Scalar;
pub use bake_spirv::{HasId, Id, Inst, Maybe, Missing, Shape, Spirv, TypeId};
pub use rspirv::dr::{Instruction, Operand};
pub use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, Op, StorageClass};
pub use rustc_hash::{FxHashMap, FxHashSet};
pub use smallvec::{SmallVec, smallvec};

pub use crate::error::{Result, internal, unsupported};
pub use crate::llvm::{Binary, Builder, Cast, Exit, Intrinsic, Predicate, Type, Value, Values};

pub fn refuse<T>(inst: &Instruction) -> Result<T> {
    unsupported(format!("the instruction Op{}", inst.class.opname))
}
