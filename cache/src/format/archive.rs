//! The format of archives and patches. Opening reads only the start, however large the file.
//!
//! ```text
//! archive = header("BAKEARCH") id[32] size:u64 body[size] check[8]*    one check for each page of body
//! body    = count:u32 (tag[4] offset:u64 length:u64)* section*         a lower-case tag may be skipped
//! "ENTR"  = count:u32 end:u32* record*                                 sorted by name, then entry
//! "ROWS"  = width:u8[4] (variant code bundle line)*                    each as wide as its width says
//! "DATA"  = (BlobHeader byte*)*
//! "DICT"  = postcard(Vec<(kind, address)>)                             not in a patch
//! "BASE"  = id[32]                                                     only in a patch
//! record  = postcard(Head) postcard(Shape)?                            in format 1, postcard(Record)
//! ```

use serde::{Deserialize, Serialize};

use super::Hash;
use super::index::Axis;
use crate::transform::Transform;

/// How an archive or a patch starts.
pub const MAGIC: &[u8; 8] = b"BAKEARCH";
pub const PAGE_SIZE: usize = 4096;
pub const CHECK_SIZE: usize = 8;
pub const DIRECTORY_ITEM_SIZE: u64 = 20;

pub const MAX_SECTIONS: u64 = 64;
pub const MAX_RECORD_SIZE: u64 = 1 << 20;
/// Any number of records may share a shape, so only a small one is cheap enough to read for each.
pub const MAX_SHARED_SHAPE_SIZE: u16 = 4096;
pub const MAX_BUNDLE_SIZE: u32 = 8 << 20;
pub const MAX_DICTIONARIES: usize = 16;
pub const MAX_DICTIONARY_SIZE: u32 = 1 << 20;
/// How many other blobs may have to be unpacked for one.
pub const MAX_SIBLINGS: u8 = 3;

/// A patch has the format of its base, since a game that has the base may read no later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    One = 1,
    Two = 2,
}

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

/// The start of a record in format 2.
#[derive(Serialize, Deserialize)]
pub struct Head<'a> {
    pub name: &'a str,
    pub entry: &'a str,
    pub inherits: bool,
    pub first_row: u64,
    /// How many rows each of the shape's targets has.
    pub rows: Vec<u32>,
    /// Where among the records another one has the same shape, and its size. Otherwise it follows.
    pub shape: Option<(u32, u16)>,
}

/// What entry points often have in common.
#[derive(Serialize, Deserialize)]
pub struct Shape<'a> {
    #[serde(borrow)]
    pub axes: Vec<Axis<&'a str>>,
    pub targets: Vec<&'a str>,
}

/// Where a reflection is stored. In format 1 several share a blob, called a bundle, with one on each
/// line. bake now writes bundles of one.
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

/// A blob's code becomes a form by `transform`, and the form becomes the stored bytes by `codec`.
#[derive(Clone, Copy, Debug)]
pub struct BlobHeader {
    pub codec: Codec,
    pub form_size: u32,
    pub stored_size: u32,
    pub transform: Transform,
    pub size: u32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Codec {
    Plain,
    Zstd,
    /// Compressed with the dictionary of this index. Patches use the whole archive's dictionaries.
    ZstdWith(u8),
    /// The form lies in this dictionary, at this offset, and nothing is stored.
    Within(u8, u32),
    /// Compressed against the form of a sibling, whose blob starts this many bytes earlier.
    ZstdAfter(u32),
}

impl BlobHeader {
    pub const MAX_SIZE: u64 = 24;

    /// The header that `bytes` start with, and the rest of them.
    pub fn read(bytes: &[u8], format: Format) -> Option<(Self, &[u8])> {
        let ((codec, form_size), mut rest) = postcard::take_from_bytes(bytes).ok()?;
        let (mut stored_size, mut transform, mut size) = (0, Transform::None, form_size);
        if !matches!(codec, Codec::Within(..)) {
            (stored_size, rest) = postcard::take_from_bytes(rest).ok()?;
        }
        match (format, codec) {
            (Format::One, Codec::Within(..) | Codec::ZstdAfter(_)) => return None,
            (Format::One, _) => {}
            (Format::Two, _) => (transform, rest) = postcard::take_from_bytes(rest).ok()?,
        }
        if transform != Transform::None {
            (size, rest) = postcard::take_from_bytes(rest).ok()?;
        }
        Some((Self { codec, form_size, stored_size, transform, size }, rest))
    }

    #[cfg(feature = "write")]
    pub fn bytes(&self, format: Format) -> Vec<u8> {
        let mut bytes = serialised(&(self.codec, self.form_size));
        if !matches!(self.codec, Codec::Within(..)) {
            bytes.extend(serialised(&self.stored_size));
        }
        if format != Format::One {
            bytes.extend(serialised(&self.transform));
        }
        if self.transform != Transform::None {
            bytes.extend(serialised(&self.size));
        }
        bytes
    }
}

#[cfg(feature = "write")]
pub fn serialised(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("plain data serialises")
}
