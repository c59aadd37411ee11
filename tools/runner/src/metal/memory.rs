//! The job's buffers, at addresses that a shader can follow.

use std::cell::Cell;

use crate::job::{BufferId, Job};

/// The zeros around each buffer. A stray read finds them, as with Vulkan's robust buffer access.
const MARGIN: usize = 1 << 20;
const ALIGNMENT: usize = 256;

/// The shader writes through pointers while this is borrowed, so the bytes are cells.
pub struct Memory<'a>(Vec<&'a [Cell<u8>]>);

pub fn read(cells: &[Cell<u8>]) -> Vec<u8> {
    cells.iter().map(Cell::get).collect()
}

pub fn write(cells: &[Cell<u8>], bytes: &[u8]) {
    cells.iter().zip(bytes).for_each(|(cell, &byte)| cell.set(byte));
}

impl<'a> Memory<'a> {
    pub fn new(job: &Job, arena: &'a mut Vec<u8>) -> Self {
        let room = |length: usize| length.next_multiple_of(ALIGNMENT) + MARGIN;
        let total: usize = job.buffers.iter().map(|buffer| room(buffer.bytes.len())).sum();
        *arena = vec![0; MARGIN + ALIGNMENT + total];
        let mut start = MARGIN + arena.as_ptr().align_offset(ALIGNMENT);
        let all = Cell::from_mut(&mut arena[..]).as_slice_of_cells();
        let mut memory = Self(Vec::new());
        for buffer in &job.buffers {
            memory.0.push(&all[start..][..buffer.bytes.len()]);
            write(&all[start..], &buffer.bytes);
            start += room(buffer.bytes.len());
        }
        for (buffer, cells) in job.buffers.iter().zip(&memory.0) {
            for &(offset, target) in &buffer.addresses {
                write(&cells[offset..], &memory.address(target).to_le_bytes());
            }
        }
        memory
    }

    pub fn buffer(&self, id: BufferId) -> &'a [Cell<u8>] {
        self.0[id.0]
    }

    pub fn address(&self, id: BufferId) -> u64 {
        self.0[id.0].as_ptr().expose_provenance() as u64
    }

    pub fn contents(&self) -> Vec<Vec<u8>> {
        self.0.iter().map(|cells| read(cells)).collect()
    }

    pub fn restore(&self, contents: &[Vec<u8>]) {
        self.0.iter().zip(contents).for_each(|(cells, bytes)| write(cells, bytes));
    }
}
