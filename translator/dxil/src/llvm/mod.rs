//! The part of LLVM 3.7 that DXIL uses: a scalar SSA form, its clean-up passes and its bitcode.
//!
//! Nothing here knows of SPIR-V. The passes do not recurse, so no shader can overflow the stack.

mod bitcode;
mod bitstream;
mod body;
mod builder;
pub mod constant_codes;
mod constants;
mod debug;
mod dominators;
mod flow;
mod fold;
mod forward;
mod idle;
mod intrinsic;
mod ir;
mod marks;
mod metadata;
mod narrow;
mod numbering;
mod optimise;
mod promote;
mod types;

pub use bitcode::write_bitcode;
pub use builder::Builder;
pub use dominators::{Dominators, reverse_postorder};
pub use flow::every_block_can_return;
pub use fold::gcd;
pub use idle::decide_idle_branches;
pub use intrinsic::Intrinsic;
pub use ir::{
    Atomic, Binary, BlockId, BranchHint, Cast, Constant, Effect, Exit, Function, Global,
    Instruction, Line, LoopHint, Module, Operation, Predicate, Value, Values,
};
pub use metadata::Metadata;
pub use narrow::narrow_relaxed;
pub use optimise::optimise;
pub use types::{GROUP_SHARED, Type, TypeKind, Types};
