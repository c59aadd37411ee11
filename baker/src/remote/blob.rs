//! Bytes that are known by their SHA-256 and size, as the Remote Execution API has it.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

/// Nothing larger is downloaded or unpacked.
pub const MOST_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest {
    pub hash: [u8; 32],
    pub size: u64,
}

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self { hash: Sha256::digest(bytes).into(), size: bytes.len() as u64 }
    }

    pub fn parse(hash: &str, size: u64) -> Option<Self> {
        Some(Self { hash: hex::FromHex::from_hex(hash).ok()?, size })
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", hex::encode(self.hash), self.size)
    }
}

#[derive(Clone)]
pub struct Blob {
    pub digest: Digest,
    pub bytes: Arc<[u8]>,
}

impl From<Vec<u8>> for Blob {
    fn from(bytes: Vec<u8>) -> Self {
        Self { digest: Digest::of(&bytes), bytes: bytes.into() }
    }
}

/// `zstd(postcard(value))`.
pub fn pack(value: &impl Serialize) -> Blob {
    zstd::bulk::compress(&crate::job::encode(value), 3).expect("zstd takes any bytes").into()
}

pub fn unpack<T: serde::de::DeserializeOwned>(packed: &[u8]) -> Option<T> {
    let size =
        zstd::zstd_safe::get_frame_content_size(packed).ok()?.filter(|&size| size <= MOST_BYTES)?;
    postcard::from_bytes(&zstd::bulk::decompress(packed, size as usize).ok()?).ok()
}
