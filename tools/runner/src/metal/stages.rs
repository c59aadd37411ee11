//! Calls a function once for each thread, vertex or pixel, with the built-ins that it asks for.

use std::collections::BTreeMap;

use super::group::{Machine, Thread};
use super::message::Words;
use super::{Port, Role, failed, memory, raster, tessellation};
use crate::error::{Error, Result};
use crate::job::Draw;
use crate::job::metal::Work;

pub fn run(machine: &Machine) -> Result<()> {
    match &machine.pass.work {
        &Work::Dispatch { groups, size } => dispatch(machine, groups, size),
        Work::Vertices { draw, stride, offsets } => vertices(machine, draw, *stride, offsets),
        Work::Fragments { draw, corners, is_reversed } => {
            raster::draw(machine, draw, corners, *is_reversed)
        }
        Work::Tessellating(work) => tessellation::run(machine, work),
    }
}

pub fn one(value: u32) -> Words {
    [value, 0, 0, 0]
}

/// The built-ins of SIMD groups, which every stage has.
pub fn common_input(machine: &Machine, thread: usize, port: &Port) -> Result<Words> {
    let (thread, width) = (thread as u32, machine.simd_width);
    Ok(one(match port.builtin() {
        "thread_index_in_simdgroup" => thread % width,
        "thread_index_in_quadgroup" => thread % 4,
        "threads_per_simdgroup" | "thread_execution_width" => width,
        _ => return Err(Error::Unsupported(format!("a function with the input {:?}", port.role))),
    }))
}

/// The position of the `index`th cell of a grid, along x first.
fn position(index: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    [index % width, index / width % height, index / width / height]
}

fn dispatch(machine: &Machine, groups: [u32; 3], size: [u32; 3]) -> Result<()> {
    let (count, width) = (size.iter().product::<u32>(), machine.simd_width);
    for group in (0..groups.iter().product()).map(|index| position(index, groups)) {
        let inputs = |thread: usize, port: &Port, _| {
            let local = position(thread as u32, size);
            let [x, y, z] = match port.builtin() {
                "thread_position_in_grid" => [0, 1, 2].map(|it| group[it] * size[it] + local[it]),
                "thread_position_in_threadgroup" => local,
                "threadgroup_position_in_grid" => group,
                "threadgroups_per_grid" => groups,
                "threads_per_threadgroup" => size,
                "thread_index_in_threadgroup" => [thread as u32, 0, 0],
                "simdgroup_index_in_threadgroup" => [thread as u32 / width, 0, 0],
                "simdgroups_per_threadgroup" => [count.div_ceil(width), 0, 0],
                _ => return common_input(machine, thread, port),
            };
            Ok([x, y, z, 0])
        };
        machine.run_group(&mut vec![Thread::default(); count as usize], &inputs)?;
    }
    Ok(())
}

/// One vertex's attribute, whose format has four channels of 32 bits.
pub fn attribute(machine: &Machine, draw: &Draw, vertex: u32, location: u32) -> Result<Words> {
    let column = draw.attributes.iter().position(|it| it.0 == location);
    let (column, buffer) =
        column.zip(draw.vertex_buffer).ok_or_else(|| failed("an attribute has no buffer"))?;
    let row = vertex as usize * draw.attributes.len();
    let bytes = &machine.job.buffers[buffer.0].bytes[16 * (row + column)..];
    Ok([0, 1, 2, 3].map(|channel| u32::from_le_bytes(bytes.as_chunks().0[channel])))
}

fn vertices(
    machine: &Machine,
    draw: &Draw,
    stride: usize,
    offsets: &BTreeMap<usize, usize>,
) -> Result<()> {
    let mut captured = 0;
    for instance in draw.instances.clone() {
        let inputs = |thread: usize, port: &Port, _| {
            let vertex = draw.vertices.start + thread as u32;
            if let Role::Varying { location, .. } = port.role {
                return attribute(machine, draw, vertex, location);
            }
            Ok(one(match port.builtin() {
                "vertex_id" => vertex,
                "instance_id" => instance,
                "base_vertex" => draw.vertices.start,
                "base_instance" => draw.instances.start,
                _ => return common_input(machine, thread, port),
            }))
        };
        let mut threads = vec![Thread::default(); draw.vertices.len()];
        machine.run_group(&mut threads, &inputs)?;
        for thread in &threads {
            capture(machine, draw, thread, captured, offsets);
            captured += stride;
        }
    }
    Ok(())
}

/// Writes a vertex's outputs at `start` in the draw's buffer for them.
pub fn capture(
    machine: &Machine,
    draw: &Draw,
    thread: &Thread,
    start: usize,
    offsets: &BTreeMap<usize, usize>,
) {
    for (&output, offset) in offsets {
        let words = &thread.outputs[output][..machine.pass.entry.outputs[output].width as usize];
        let bytes = Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
        memory::write(&machine.memory.buffer(draw.capture[&0])[start + offset..], &bytes);
    }
}
