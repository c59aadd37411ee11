//! ShaderMake's blobs, which hold every variant of one entry point.
//!
//! ```text
//! blob        = "NVSP" permutation*
//! permutation = key_size:u32 code_size:u32 key code
//! key         = NAME "=" VALUE, sorted by name, with a space between two
//! ```
//!
//! A shader with no macros of its own is its bare code.

pub const MAGIC: &[u8] = b"NVSP";

/// Each macro of a permutation, and its value.
pub type Macros = Vec<(String, String)>;

/// The macros and the code of each permutation, or `None` if the blob is damaged.
pub fn permutations(blob: &[u8]) -> Option<Vec<(Macros, &[u8])>> {
    let (mut rest, mut found) = (blob.strip_prefix(MAGIC)?, Vec::new());
    while !rest.is_empty() {
        let mut size = || Some(u32::from_le_bytes(*rest.split_off(..4)?.first_chunk()?) as usize);
        let (key_size, code_size) = (size()?, size()?);
        let key = str::from_utf8(rest.split_off(..key_size)?).ok()?;
        let macros = key.split_whitespace().map(|it| it.split_once('=').unwrap_or((it, "1")));
        let macros = macros.map(|(name, value)| (name.into(), value.into())).collect();
        found.push((macros, rest.split_off(..code_size)?));
    }
    Some(found)
}

/// The blob of these keys and codes.
pub fn join(permutations: &[(&str, Vec<u8>)]) -> Vec<u8> {
    if let [("", code)] = permutations {
        return code.clone();
    }
    let mut blob = MAGIC.to_vec();
    for (key, code) in permutations {
        blob.extend([key.len(), code.len()].into_iter().flat_map(|it| (it as u32).to_le_bytes()));
        blob.extend([key.as_bytes(), code].concat());
    }
    blob
}
