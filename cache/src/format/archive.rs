//! The format of archives and patches. Opening reads only the start, however large the file.
//!
//! ```text
//! archive = header("BAKEARCH") id[32] size:u64 body[size] check[8]*    one check for each page of body
//! body    = count:u32 (tag[4] offset:u64 length:u64)* section*         a lower-case tag may be skipped
//! "ENTR"  = count:u32 end:u32* postcard(Record)*                       sorted by name, then entry
//! "ROWS"  = width:u8[4] (variant code bundle line)*                    each as wide as its width says
//! "DATA"  = (postcard(BlobHeader) byte*)*
//! "DICT"  = postcard(Vec<(kind, address)>)                             not in a patch
//! "BASE"  = id[32]                                                     only in a patch
//! ```

use serde::{Deserialize, Serialize};

use super::Hash;
use super::index::Axis;

/// How an archive or a patch starts.
pub const MAGIC: &[u8; 8] = b"BAKEARCH";
pub const PAGE_SIZE: usize = 4096;
pub const CHECK_SIZE: usize = 8;
pub const DIRECTORY_ITEM_SIZE: u64 = 20;

pub const MAX_SECTIONS: u64 = 64;
pub const MAX_RECORD_SIZE: u64 = 1 << 20;
pub const MAX_BUNDLE_SIZE: u32 = 8 << 20;
pub const MAX_DICTIONARIES: usize = 16;
pub const MAX_DICTIONARY_SIZE: u32 = 1 << 20;

/// The first blob's address; 0 and 1 mark skipped and removed rows. A patch's follow its base's.
pub const FIRST_ADDRESS: u64 = 2;

/// A page's checksum. It is keyed with the archive's id, so a page of another version fails it.
pub fn page_check(id: &Hash, number: usize, page: &[u8]) -> [u8; CHECK_SIZE] {
    let mut check = [0; CHECK_SIZE];
    let mut hasher = blake3::Hasher::new_keyed(id);
    hasher.update(page).update(&(number as u64).to_le_bytes()).finalize_xof().fill(&mut check);
    check
}

/// One entry point. In a patch, a record with no targets removes the base's entry point.
#[derive(Debug, Serialize, Deserialize)]
pub struct Record<'a> {
    pub name: &'a str,
    pub entry: &'a str,
    #[serde(borrow)]
    pub axes: Vec<Axis<&'a str>>,
    /// Whether a variant that has no row here is looked up in the patch's base.
    pub inherits: bool,
    pub first_row: u64,
    /// Each target's name, and how many rows it has. A target's rows are sorted by variant.
    pub targets: Vec<(&'a str, u32)>,
}

/// Where a reflection is stored. One alone compresses badly, so several share a blob, called a
/// bundle, with one on each line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BundleLine {
    pub bundle: u64,
    pub number: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Row<C = u64, R = BundleLine> {
    Skipped,
    /// Hides the base's row.
    Removed,
    Baked {
        code: C,
        reflection: R,
    },
}

impl Row {
    pub fn from_columns([code, bundle, number]: [u64; 3]) -> Self {
        match code {
            0 => Self::Skipped,
            1 => Self::Removed,
            _ => Self::Baked { code, reflection: BundleLine { bundle, number } },
        }
    }

    #[cfg(feature = "write")]
    pub fn columns(self) -> [u64; 3] {
        match self {
            Self::Skipped => [0, 0, 0],
            Self::Removed => [1, 0, 0],
            Self::Baked { code, reflection } => [code, reflection.bundle, reflection.number],
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct BlobHeader {
    pub codec: Codec,
    pub size: u32,
    pub stored_size: u32,
}

impl BlobHeader {
    pub const MAX_SIZE: u64 = 12;
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Codec {
    Plain,
    Zstd,
    /// Compressed with the dictionary of this index. Patches use the whole archive's dictionaries.
    ZstdWith(u8),
}
