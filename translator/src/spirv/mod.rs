//! bake's model of SPIR-V, with SPIRV-Tools and the translator's diagnostics.

mod recent;
mod tools;

pub use bake_spirv::*;
pub use recent::{is_plainly_valid, run_passes};
use rspirv::dr::Instruction;
pub use tools::{Invalid, disassemble, judge};

use crate::Diagnostic;
use crate::diagnostic::Result;

/// [`Spirv::try_rewrite`] with a diagnostic as its error, so that `replace` can use `?`.
pub fn rewrite(
    spirv: &mut Spirv,
    replace: impl FnMut(&mut Code, Instruction) -> Result<Option<Instruction>>,
) -> Result<()> {
    spirv.try_rewrite(replace)
}

impl From<Missing> for Box<Diagnostic> {
    fn from(missing: Missing) -> Self {
        Diagnostic::internal(missing.to_string()).into()
    }
}

impl From<Unreadable> for Box<Diagnostic> {
    fn from(Unreadable(reason): Unreadable) -> Self {
        Diagnostic::unsupported(format!("bake cannot read this SPIR-V module: {reason}")).into()
    }
}
