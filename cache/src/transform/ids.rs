//! A module's ids, in the order in which it defines them. They are kept apart from the code, which
//! is then the same however a compiler numbered it.
//!
//! Compilers interleave a few rising runs of ids, so each id is a step along one of four lanes.
//!
//! ```text
//! ids = varint(step << 2 | lane)*
//! ```

use super::varint;

const LANES: usize = 4;

#[cfg(feature = "write")]
pub fn write(ids: &[u32]) -> Vec<u8> {
    /// A longer step starts a new run, in the lane that has been idle longest.
    const NEAR: u32 = 64;
    let (mut bytes, mut lasts, mut used) = (Vec::new(), [0; LANES], [0; LANES]);
    for (&id, time) in ids.iter().zip(1_usize..) {
        let step = |lane: usize| varint::step(lasts[lane], id);
        let near = (0..LANES).filter(|&lane| step(lane) < NEAR).min_by_key(|&lane| step(lane));
        let lane = near.or((0..LANES).min_by_key(|&lane| used[lane])).unwrap_or_default();
        varint::put(&mut bytes, step(lane) << 2 | lane as u32);
        (lasts[lane], used[lane]) = (id, time);
    }
    bytes
}

/// The most ids that `bytes` can hold, or `None` if that is too many for `size` bytes of code.
pub fn most(bytes: &[u8], size: usize) -> Option<usize> {
    Some(bytes.len()).filter(|&count| count <= size / 2)
}

/// Gives each id to `each`.
#[inline]
pub fn read(mut bytes: &[u8], mut each: impl FnMut(u32)) -> Option<()> {
    let mut lasts = [0; LANES];
    while !bytes.is_empty() {
        let number = varint::take(&mut bytes)?;
        let last = &mut lasts[number as usize % LANES];
        *last = varint::after_step(*last, number >> 2);
        each(*last);
    }
    Some(())
}
