//! Draws one triangle, a quad at a time, with one sample at the centre of each pixel.

use super::entry::Interpolation;
use super::group::{Machine, Thread};
use super::message::Words;
use super::stages::{common_input, one};
use super::{Port, Role, failed, memory};
use crate::error::Result;
use crate::job::{Draw, ImageId};
use crate::number::Encoding;
use crate::spirv::partners::Feed;

const CENTRE: [f32; 2] = [0.5; 2];

struct Triangle<'a> {
    /// Each corner's x and y in pixels, its depth, and 1 / w.
    corners: [[f64; 4]; 3],
    varyings: &'a [Feed],
}

/// Twice the area of a triangle, which is positive if it goes clockwise down the picture.
fn area(a: &[f64], b: &[f64], c: &[f64]) -> f64 {
    (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
}

fn floats(values: [f64; 4]) -> Words {
    values.map(|value| (value as f32).to_bits())
}

impl<'a> Triangle<'a> {
    fn new(draw: &Draw, feeds: &'a [Feed]) -> Self {
        let [left, top, width, height] = draw.viewport().map(f64::from);
        let corner = |index: usize| {
            let [x, y, z, w] = [0, 1, 2, 3].map(|lane| feeds[0].1[index][lane].as_f64());
            [left + (x / w + 1.0) * width / 2.0, top + (y / w + 1.0) * height / 2.0, z / w, 1.0 / w]
        };
        Self { corners: [0, 1, 2].map(corner), varyings: &feeds[1..] }
    }

    /// How much each corner counts at a point of a pixel, with no perspective.
    fn weights(&self, pixel: [u32; 2], within: [f32; 2]) -> [f64; 3] {
        let point = &[0, 1].map(|axis| f64::from(pixel[axis]) + f64::from(within[axis]));
        let [a, b, c] = &self.corners;
        [area(point, b, c), area(a, point, c), area(a, b, point)].map(|part| part / area(a, b, c))
    }

    /// The depth, with `lane` 2, or 1 / w.
    fn across(&self, weights: [f64; 3], lane: usize) -> f64 {
        self.corners.iter().zip(weights).map(|(corner, weight)| corner[lane] * weight).sum()
    }

    fn input(&self, pixel: [u32; 2], port: &Port, within: [f32; 2]) -> Option<Words> {
        let linear = self.weights(pixel, within);
        let weights = match port.interpolation {
            Interpolation::Flat => [1.0, 0.0, 0.0],
            Interpolation::Linear => linear,
            Interpolation::Perspective => {
                [0, 1, 2].map(|it| linear[it] * self.corners[it][3] / self.across(linear, 3))
            }
        };
        if let Role::Varying { location, component } = port.role {
            let mut varyings = self.varyings.iter();
            let (_, values) =
                varyings.find(|it| (it.0.location, it.0.component) == (location, component))?;
            let word = |lane: usize| {
                let corner = |index: usize| values[index].get(lane).copied();
                if port.encoding.is_integer() {
                    return Some(Encoding::U32.bits(corner(0)?) as u32);
                }
                let part = |index| Some(corner(index)?.as_f64() * weights[index]);
                Some(((part(0)? + part(1)? + part(2)?) as f32).to_bits())
            };
            return Some([0, 1, 2, 3].map(|lane| word(lane).unwrap_or(0)));
        }
        let ([x, y], [a, b, c]) = (pixel.map(|it| f64::from(it) + 0.5), &self.corners);
        Some(match port.builtin() {
            "position" => floats([x, y, self.across(linear, 2), self.across(linear, 3)]),
            "barycentric_coord" => floats([weights[0], weights[1], weights[2], 0.0]),
            "point_coord" => floats([0.5; 4]),
            "front_facing" => one((area(a, b, c) > 0.0).into()),
            "sample_mask" => one(1),
            "sample_id" | "primitive_id" | "render_target_array_index" | "viewport_array_index" => {
                one(0)
            }
            _ => return None,
        })
    }
}

pub fn draw(machine: &Machine, draw: &Draw, feeds: &[Feed], is_reversed: bool) -> Result<()> {
    let triangle = Triangle::new(draw, feeds);
    let [width, height] = draw.size.ok_or_else(|| failed("the picture has no size"))?;
    // A SIMD group is a row of quads.
    let lanes = machine.simd_width.max(4);
    let rows = (0..height).step_by(2);
    let mut groups = Vec::from_iter(
        rows.flat_map(|y| (0..width).step_by(lanes as usize / 2).map(move |x| [x, y])),
    );
    if is_reversed {
        groups.reverse();
    }
    for [left, top] in groups {
        let pixels = (0..lanes).map(|lane| [left + lane / 4 * 2 + lane % 2, top + lane / 2 % 2]);
        let pixels = Vec::from_iter(pixels.filter(|&[x, _]| x & !1 < width));
        let thread = |&pixel: &[u32; 2]| {
            let is_inside = triangle.weights(pixel, CENTRE).iter().all(|&weight| weight >= 0.0);
            let is_outside = !is_inside || pixel[0] >= width || pixel[1] >= height;
            Thread { is_outside, ..Thread::default() }
        };
        let mut threads = Vec::from_iter(pixels.iter().map(thread));
        let inputs = |thread: usize, port: &Port, within| {
            let found = triangle.input(pixels[thread], port, within);
            found.map_or_else(|| common_input(machine, thread, port), Ok)
        };
        machine.run_group(&mut threads, &inputs)?;
        for (thread, &pixel) in threads.iter().zip(&pixels) {
            let depth = triangle.across(triangle.weights(pixel, CENTRE), 2) as f32;
            merge(machine, draw, thread, (pixel[1] * width + pixel[0]) as usize, depth);
        }
    }
    Ok(())
}

/// Writes a fragment to the targets, at the pixel with this index.
fn merge(machine: &Machine, draw: &Draw, thread: &Thread, pixel: usize, depth: f32) {
    let outputs = || machine.pass.entry.outputs.iter().zip(&thread.outputs);
    let builtin = |name| outputs().find(|it| it.0.builtin() == name).map(|it| it.1[0]);
    let colour = |location, blend_index| {
        outputs().find(|it| it.0.role == Role::Colour { location, blend_index }).map(|it| *it.1)
    };
    if thread.is_outside
        || thread.is_discarded
        || builtin("sample_mask").is_some_and(|it| it & 1 == 0)
    {
        return;
    }
    let texel = |image: ImageId| {
        let image = &machine.job.images[image.0];
        &machine.memory.buffer(image.texels)[pixel * image.texel_size..][..image.texel_size]
    };
    for (&location, &image) in &draw.colours {
        let Some(mut words) = colour(location, 0) else { continue };
        let old = memory::read(texel(image));
        for ((word, second), &old) in
            words.iter_mut().zip(colour(location, 1).into_iter().flatten()).zip(old.as_chunks().0)
        {
            *word = (f32::from_bits(*word) + f32::from_le_bytes(old) * f32::from_bits(second))
                .to_bits();
        }
        memory::write(texel(image), words.map(u32::to_le_bytes).as_flattened());
    }
    if let Some(image) = draw.depth {
        let depth = builtin("depth").map_or(depth, f32::from_bits);
        memory::write(texel(image), &depth.clamp(0.0, 1.0).to_le_bytes());
    }
}
