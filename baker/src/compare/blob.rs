//! Takes one of ShaderMake's blobs apart. `export/shadermake.rs` has the format.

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
