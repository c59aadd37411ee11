//! bake's model of a SPIR-V module: typed ids, an index that is always current, and types as
//! values to match on. It is an inner part of bake, and its items may change in any release.

mod binary;
mod code;
mod constants;
mod decode;
mod edit;
mod flow;
mod id;
mod index;
mod instruction;
mod shape;
pub mod words;

pub use binary::Unreadable;
pub use code::Code;
pub use flow::{Flow, reachable};
pub use id::{Id, Lookup, Maybe, Missing, TypeId};
pub use index::{About, Spirv};
pub use instruction::{
    HasId, Inst, callees, definition, effect, ids, is_entry_point, label, literal, stage_of,
};
pub use shape::{ImageType, Normalisation, Shape};

type Result<T, E = Missing> = std::result::Result<T, E>;
