//! A group of threads on the CPU. They go through a program together, under a mask.
//!
//! Lanes part at a branch and meet again where the source's statement ends, which is the
//! convergence that HLSL describes.

pub const THREADS: usize = 32;

/// The values of one thread's variables, by cell.
pub type Lane = [i128];

/// A bit for each thread.
pub type Mask = u32;

pub struct Group {
    pub lanes: Vec<Vec<i128>>,
    pub wave_width: usize,
    /// The `groupshared` number that all threads add to.
    pub total: u32,
}

pub fn threads(mask: Mask) -> impl Iterator<Item = usize> {
    (0..THREADS).filter(move |thread| mask >> thread & 1 == 1)
}

impl Group {
    /// The active lanes for which the test holds.
    pub fn filter(&self, mask: Mask, test: impl Fn(&Lane) -> bool) -> Mask {
        threads(mask).filter(|&thread| test(&self.lanes[thread])).map(|thread| 1 << thread).sum()
    }

    pub fn each(&mut self, mask: Mask, change: impl Fn(&mut Lane)) {
        threads(mask).for_each(|thread| change(&mut self.lanes[thread]));
    }
}
