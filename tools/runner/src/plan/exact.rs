//! Resources whose bytes the data gives, so that no reflected offset or type comes between.

use bake_interface::{Access, Count, Place, Resource, ResourceKind, Scalar};

use super::blocks::{Filling, PADDING};
use super::seeded::Given;
use super::{Planner, Reading, Watch, check_size};
use crate::Contents;
use crate::error::{Error, Result};
use crate::job::BufferId;
use crate::number::Cell;

/// The bytes that the data gives one element of a resource, if it gives any element's.
pub(super) fn bytes_of<'a>(
    name: &str,
    contents: &'a Contents,
    element: u32,
) -> Result<Option<&'a [u8]>> {
    match contents.bytes.get(element as usize) {
        None if !contents.bytes.is_empty() => {
            Err(Error::Input(format!("the data gives no bytes for `{name}`")))
        }
        bytes => Ok(bytes.map(Vec::as_slice)),
    }
}

fn byte_cells(offsets: std::ops::Range<usize>) -> Vec<Cell> {
    offsets.map(|offset| Cell { offset, encoding: Scalar::U8.into() }).collect()
}

impl Planner<'_> {
    /// Constants are read in whole rows, so zeros follow them to the end of the block's last row.
    pub(super) fn copy_block(
        &mut self,
        &Filling { name, block, start, .. }: &Filling,
        bytes: &[u8],
        holds_constants: bool,
    ) -> Result<BufferId> {
        let size = match holds_constants {
            true => bytes.len().max(block.size as usize).next_multiple_of(16),
            false => bytes.len(),
        };
        let mut whole = [&vec![PADDING; start], bytes].concat();
        whole.resize(start + check_size(name, size)?, 0);
        let buffer = self.job.add_buffer(whole.into());
        self.watch(name.into(), buffer, byte_cells(start..start + bytes.len()));
        let cells = byte_cells(0..start).into_iter().map(Some).collect();
        let name = format!("{name} padding");
        self.watches.push(Watch { name, buffer, cells, reading: Reading::Padding });
        Ok(buffer)
    }

    pub(super) fn copy_texels(&mut self, name: &str, bytes: &[u8]) -> Result<BufferId> {
        let size = check_size(name, bytes.len())?;
        let buffer = self.job.add_buffer(bytes.to_vec().into());
        self.watch(name.into(), buffer, byte_cells(0..size));
        Ok(buffer)
    }

    /// Puts the data's own views in the descriptor heaps, at the indices that it gives.
    pub(super) fn fill_heaps(&mut self) -> Result<()> {
        use ResourceKind::{StorageImage, StorageTexelBuffer};
        for view in &self.data.heap {
            let mut resource = Resource::default();
            (resource.name, resource.kind) = (view.name.clone(), view.kind);
            (resource.count, resource.place) = (Count::One, Place::Heap);
            (resource.image, resource.block) = (Some(Default::default()), Some(Default::default()));
            resource.comparison = view.contents.compare.is_some();
            if view.writable || matches!(view.kind, StorageImage | StorageTexelBuffer) {
                (resource.access, resource.unordered_access) = (Access::ReadWrite, true);
            }
            let (mut seeded, contents) = (self.seeded(&view.name), &view.contents);
            let given = &mut Given::new(&contents.values);
            let made = self.make(&[&resource], 0, contents, &mut seeded, given)?;
            self.place_view(made.descriptor, resource.unordered_access, view.index)?;
        }
        Ok(())
    }
}
