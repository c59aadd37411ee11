//! The bytes of a bindless table.

use bake_interface::TABLE_ENTRY_SIZE;

use super::HostError;

/// One slot of a bindless table. Its bytes are the same on Vulkan, Direct3D 12 and Metal, and the
/// default is all zeros.
///
/// ```
/// use bake_cache::Entry;
///
/// let table = [Entry::combined(7, 1), Entry::buffer(9, 256)?];
/// let bytes: Vec<u8> = table.iter().flat_map(|entry| entry.to_bytes()).collect();
/// assert_eq!(bytes, [7, 0, 0, 0, 1, 0, 0, 0, 9, 0, 0, 0, 0, 1, 0, 0]);
/// # Ok::<(), bake_cache::HostError>(())
/// ```
///
/// It has the layout of those 8 bytes, so a slice of entries can be copied to the GPU as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Entry([u8; TABLE_ENTRY_SIZE as usize]);

impl Entry {
    const fn words(first: u32, second: u32) -> Self {
        Self((first as u64 | (second as u64) << 32).to_le_bytes())
    }

    /// A texture, storage image, texel buffer or acceleration structure, by its index in the
    /// resource heap. It also serves a combined sampler whose sampler is static.
    pub const fn texture(index: u32) -> Self {
        Self::words(index, 0)
    }

    /// A sampler, by its index in the sampler heap.
    pub const fn sampler(index: u32) -> Self {
        Self::words(0, index)
    }

    /// A combined sampler, or a texture and a sampler that share a slot.
    pub const fn combined(texture: u32, sampler: u32) -> Self {
        Self::words(texture, sampler)
    }

    /// A uniform or storage buffer that starts `offset` bytes into the view at `index` of the
    /// resource heap. The offset must be a multiple of 16.
    pub const fn buffer(index: u32, offset: u32) -> Result<Self, HostError> {
        if !offset.is_multiple_of(16) {
            return Err(HostError::MisalignedOffset { offset });
        }
        Ok(Self::words(index, offset))
    }

    /// The entry that follows a `sized` buffer's: its size in bytes from its offset, and the heap
    /// index of the buffer whose first word is its counter, if it has one.
    pub const fn size(bytes: u32, counter: Option<u32>) -> Self {
        match counter {
            Some(index) => Self::words(bytes, index),
            None => Self::words(bytes, 0),
        }
    }

    /// Its two words, little-endian.
    pub const fn to_bytes(self) -> [u8; TABLE_ENTRY_SIZE as usize] {
        self.0
    }
}

/// What DXIL takes for a buffer address: the byte at `offset` in the raw UAV at `index` of the
/// resource heap. Index 0 is kept for null. Vulkan and Metal take their own addresses.
pub const fn dxil_address(index: u32, offset: u32) -> Result<u64, HostError> {
    if index == 0 || index >= 1 << 24 {
        return Err(HostError::AddressIndex { index });
    }
    Ok((index as u64) << 32 | offset as u64)
}
