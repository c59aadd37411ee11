//! Rewrites code so that it compresses better, and restores it to the byte.
//!
//! Code names its values by number, so one more instruction changes the bytes of all that follow.
//! Each transform names a value by how far back it was made, or by a slot that is chosen from its
//! meaning. Like code then has like bytes.
//!
//! Only `apply` knows a language's grammar, and a wrong guess there costs only size. `restore`
//! follows the tokens that it is given, so the format does not change when a language grows.

mod dxil;
mod ids;
mod json;
#[cfg(feature = "write")]
mod slots;
mod spirv;
#[cfg(test)]
mod tests;
mod text;
mod varint;

use serde::{Deserialize, Serialize};

/// Larger code is stored as it is. These two limits bound the memory that restoring takes.
const MAX_CODE_SIZE: usize = 8 << 20;
pub const MAX_FORM_SIZE: u32 = 16 << 20;

/// How code is rewritten. Archives store each variant's number, so new ones go last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Transform {
    /// The form is the code.
    None,
    /// A SPIR-V module.
    Spirv,
    /// A DXIL container.
    Dxil,
    /// MSL.
    Text,
    /// A reflection.
    Json,
}

impl Transform {
    /// The transform that suits `code`, and what it gives. The result is known to restore.
    #[cfg(feature = "write")]
    pub fn apply(code: &[u8]) -> Option<(Self, Vec<u8>)> {
        let (transform, form) = match code.first_chunk().filter(|_| code.len() <= MAX_CODE_SIZE)? {
            &spirv::MAGIC => (Self::Spirv, spirv::apply(code)?),
            b"DXBC" => (Self::Dxil, dxil::apply(code)?),
            [b'{', ..] => (Self::Json, json::apply(code)?),
            _ => (Self::Text, text::apply(code)?),
        };
        (transform.restore(&form, code.len())? == code).then_some((transform, form))
    }

    /// The code that `form` stands for, if that has `size` bytes. Time and memory are in proportion
    /// to `form` and `size`, whatever they hold.
    pub fn restore(self, form: &[u8], size: usize) -> Option<Vec<u8>> {
        let code = match self {
            Self::None => form.to_vec(),
            Self::Json => json::restore(form, size)?,
            Self::Spirv => spirv::restore(form, size)?,
            Self::Dxil => dxil::restore(form, size)?,
            Self::Text => text::restore(form, size)?,
        };
        (code.len() == size).then_some(code)
    }
}

/// Zeros to restore `size` bytes into. Tokens are written padded, so there is room for one more.
fn room(form: &[u8], size: usize) -> Option<Vec<u8>> {
    const LONGEST_TOKEN: usize = 32;
    let is_possible = size <= MAX_CODE_SIZE.min(form.len().saturating_mul(LONGEST_TOKEN));
    (is_possible && form.len() <= MAX_FORM_SIZE as usize).then(|| vec![0; size + LONGEST_TOKEN])
}
