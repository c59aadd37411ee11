//! What a shader declares, from the metadata of its DXIL and of its high-level module.
//!
//! The high-level module is what `dxc -fcgl` gives. It still has the resources that the code does
//! not use, the registers as written, and each varying's type.

mod annotations;
mod blocks;
mod declaration;
mod entry;
mod indexed;
mod records;
mod resources;
mod signature;

pub use annotations::{
    Annotations, Field, Matrix, asks_for_precision, scalar, source_name, widened,
};
pub use blocks::{Blocks, Packing, block, reflected, rows};
pub use declaration::Declaration;
pub use entry::{Entry, Property};
pub use records::{Kind, Record, View, records};
pub use resources::Resources;
pub use signature::{Element, Signature, Signatures, SystemValue};

/// The source's name in one that DXC mangled, such as `\x01?albedo@materials@@3V…`.
pub fn plain_name(name: &str) -> &str {
    name.strip_prefix("\x01?").and_then(|rest| rest.split('@').next()).unwrap_or(name)
}
