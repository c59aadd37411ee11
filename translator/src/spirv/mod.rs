//! Reading, changing and checking SPIR-V modules. Nothing here knows of layouts or targets.

mod binary;
mod code;
mod constants;
mod edit;
mod flow;
mod index;
mod instruction;
mod shape;
mod tools;

pub use binary::{load, sets_of, store, strings_of, text_of};
pub use code::Code;
pub use flow::Flow;
pub use index::{About, Spirv};
pub use instruction::{Inst, ids, literal};
pub use shape::{ImageType, Shape};
pub use tools::{Invalid, Validity, disassemble, is_legal_hlsl, run_passes, validate};
