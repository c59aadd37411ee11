//! Brings a stage's varyings out to a buffer, and names them as the source does.

use std::collections::BTreeMap;

use bake_interface::{Stage, Target};
use rspirv::dr::Module;
use rspirv::spirv::StorageClass;

use super::{Planner, Reading, Watch, check_size};
use crate::error::Result;
use crate::job::{BufferId, Descriptor};
use crate::number::{Cell, Encoding};
use crate::spirv::{self, COUNTS, Captured, Slot};

/// What colour targets and captured varyings hold until the shader writes them: the float -77.
pub const CLEAR: [u8; 4] = (-77f32).to_le_bytes();

/// By component: its cell for each vertex or pixel.
type Lanes = BTreeMap<u32, Vec<Cell>>;

impl Planner<'_> {
    fn cleared(&mut self, size: usize) -> Result<BufferId> {
        Ok(self.job.add_buffer(CLEAR.repeat(check_size("the outputs", size)? / 4).into()))
    }

    /// Makes the last stage before rasterising write at most this many vertices to each stream.
    pub(super) fn capture_outputs(
        &mut self,
        module: &mut Module,
        vertices: usize,
    ) -> Result<BTreeMap<u32, BufferId>> {
        if self.reflection.target == Target::Spirv {
            let outputs = spirv::interface(module, StorageClass::Output)?.slots;
            let unused = outputs.iter().filter(|slot| !slot.used);
            self.undefined.extend(unused.map(|slot| format!("location {}", slot.location)));
        }
        self.watch_streams(spirv::capture(module)?, vertices)
    }

    /// Makes a buffer for each stream, with room for this many vertices.
    pub(super) fn watch_streams(
        &mut self,
        streams: BTreeMap<u32, Captured>,
        vertices: usize,
    ) -> Result<BTreeMap<u32, BufferId>> {
        let mut buffers = BTreeMap::new();
        for (stream, captured) in streams {
            let stride = captured.stride;
            let size = stride.saturating_mul(vertices);
            let buffer = self.cleared(size)?;
            buffers.insert(stream, buffer);
            let starts = |(slot, offset): (Slot, usize)| (slot, (offset..size).step_by(stride));
            for (name, lanes) in self.lanes(captured.slots.into_iter().map(starts)) {
                let width = lanes.keys().last().map_or(0, |&last| last as usize + 1);
                let name = if stream == 0 { name } else { format!("stream {stream} {name}") };
                self.watch_lanes(name, buffer, &lanes, Reading::Vertices { stride, width });
            }
        }
        Ok(buffers)
    }

    /// Makes a hull, task or mesh shader copy its outputs, for each of its patches or groups.
    pub(super) fn tap_outputs(
        &mut self,
        module: Module,
        groups: Option<[u32; 3]>,
    ) -> Result<Module> {
        let outputs = spirv::interface(&module, StorageClass::Output)?;
        let buffer = self.cleared(4)?;
        let tapped = spirv::tap(module, self.bind_own(Descriptor::Storage(buffer))?, groups)?;
        let parts = groups.unwrap_or([self.data.primitives, 1, 1]);
        let stride = 4 * tapped.stride as usize;
        let size = parts.iter().fold(stride, |size, &count| size.saturating_mul(count as usize));
        self.job.buffers[buffer.0].bytes = CLEAR.repeat(check_size("the outputs", size)? / 4);

        let starts = |slot: Slot| {
            let (first, shape) = tapped.variables.get(&slot.owner.0)?;
            let count = slot.vertices.unwrap_or(1);
            let (first, step) = (first + slot.word, shape.words() / count.max(1));
            let in_part =
                move |part| (0..count).map(move |at| part + 4 * (first + at * step) as usize);
            Some((slot, (0..size).step_by(stride).flat_map(in_part)))
        };
        let slots = outputs.builtins.into_iter().chain(outputs.slots).filter_map(starts);
        for (name, lanes) in self.lanes(slots) {
            self.watch_lanes(name, buffer, &lanes, Reading::Stored);
        }
        let stage = self.reflection.stage;
        let mut watch_words = |name: &str, first: u32, encodings: Vec<Encoding>| {
            let lane = |(index, encoding): (u32, Encoding)| {
                let offsets = (4 * (first + index) as usize..size).step_by(stride);
                (index, offsets.map(|offset| Cell { offset, encoding }).collect())
            };
            let lanes = (0..).zip(encodings).map(lane).collect();
            self.watch_lanes(name.into(), buffer, &lanes, Reading::Stored);
        };
        match stage {
            Stage::Mesh => watch_words("counts", 0, vec![Encoding::U32; 2]),
            Stage::Task => {
                watch_words("groups", 0, vec![Encoding::U32; COUNTS as usize]);
                if let Some((first, shape)) = tapped.variables.values().next() {
                    watch_words("payload", *first, shape.encodings());
                } else if self.reflection.target == Target::Spirv {
                    self.undefined.insert("payload".into());
                }
            }
            _ => {}
        }
        Ok(tapped.module)
    }

    /// Sorts slots by the output that they belong to. Each has the offset of every vertex.
    fn lanes(
        &self,
        slots: impl Iterator<Item = (Slot, impl Iterator<Item = usize> + Clone)>,
    ) -> BTreeMap<String, Lanes> {
        let mut outputs = BTreeMap::<String, Lanes>::new();
        for (slot, starts) in slots {
            let (name, first) = self.output_name(&slot);
            // The sign of a built-in differs between compilers.
            let is_index = slot.builtin.is_some() && slot.encoding.is_integer();
            let encoding = if is_index { Encoding::U32 } else { slot.encoding };
            for lane in 0..slot.width {
                let cell = |start| Cell { offset: start + 4 * lane as usize, encoding };
                let cells = starts.clone().map(cell).collect();
                outputs.entry(name.clone()).or_default().insert(first + lane, cells);
            }
        }
        outputs
    }

    /// A component that no lane has keeps its place, and reads as 0.
    pub(super) fn watch_lanes(
        &mut self,
        name: String,
        buffer: BufferId,
        lanes: &Lanes,
        reading: Reading,
    ) {
        let length = lanes.values().map(Vec::len).min().unwrap_or(0);
        let width = lanes.keys().last().map_or(0, |last| last + 1);
        let row = |index: usize| (0..width).map(move |lane| Some(lanes.get(&lane)?[index]));
        let cells = (0..length).flat_map(row).collect();
        self.watches.push(Watch { name, buffer, cells, reading });
    }
}
