//! Calls the three functions of a pipeline that tessellates. There is no tessellator here: the
//! last function runs at the points that it is given.

use super::group::{Machine, Thread};
use super::stages::{attribute, capture, common_input, one};
use super::{Port, Role};
use crate::error::Result;
use crate::job::Draw;
use crate::job::metal::Tessellating;

pub fn run(machine: &Machine, work: &Tessellating) -> Result<()> {
    match work {
        Tessellating::Vertices { draw } => vertices(machine, draw),
        &Tessellating::Control { threads, group } => control(machine, threads, group),
        Tessellating::Points { draw, stride, offsets, points } => {
            let width = machine.simd_width as usize;
            for (points, first) in points.chunks(width).zip((0..).step_by(width)) {
                let inputs = |thread: usize, port: &Port, _| {
                    let [u, v, w] = points[thread].coordinates.map(f32::to_bits);
                    match port.builtin() {
                        "position_in_patch" => Ok([u, v, w, 0]),
                        "patch_id" => Ok(one(points[thread].patch)),
                        _ => common_input(machine, thread, port),
                    }
                };
                let mut threads = vec![Thread::default(); points.len()];
                machine.run_group(&mut threads, &inputs)?;
                for (thread, index) in threads.iter().zip(first..) {
                    capture(machine, draw, thread, index * stride, offsets);
                }
            }
            Ok(())
        }
    }
}

/// Whole threadgroups over the draw's stage-in region, so that some threads lie outside it.
fn vertices(machine: &Machine, draw: &Draw) -> Result<()> {
    let (width, height) = (draw.count(), draw.instances.len() as u32);
    let group = machine.simd_width;
    for (y, first) in
        (0..height).flat_map(|y| (0..width.div_ceil(group)).map(move |it| (y, it * group)))
    {
        let inputs = |thread: usize, port: &Port, _| {
            let x = first + thread as u32;
            match (&port.role, port.builtin()) {
                (Role::Varying { .. }, _) if x >= width => Ok([0; 4]),
                (&Role::Varying { location, .. }, _) => {
                    let index = draw.indices.as_ref().map_or(x, |it| it.values[x as usize]);
                    attribute(machine, draw, draw.vertices.start + index, location)
                }
                (_, "thread_position_in_grid") => Ok([x, y, 0, 0]),
                (_, "grid_origin") => Ok([draw.vertices.start, draw.instances.start, 0, 0]),
                (_, "grid_size") => Ok([width, height, 1, 0]),
                _ => common_input(machine, thread, port),
            }
        };
        machine.run_group(&mut vec![Thread::default(); group as usize], &inputs)?;
    }
    Ok(())
}

/// As `dispatchThreads:` does, this leaves the last threadgroup short.
fn control(machine: &Machine, threads: u32, group: u32) -> Result<()> {
    for first in (0..threads).step_by(group as usize) {
        let inputs = |thread: usize, port: &Port, _| match port.builtin() {
            "thread_position_in_grid" => Ok(one(first + thread as u32)),
            _ => common_input(machine, thread, port),
        };
        let count = group.min(threads - first);
        machine.run_group(&mut vec![Thread::default(); count as usize], &inputs)?;
    }
    Ok(())
}
