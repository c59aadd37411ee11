//! Filtering, by the formulas of Vulkan's specification, which Metal's GPUs share.

use ash::vk::ImageViewType as View;

use super::group::Machine;
use super::message::{Call, Detail, Message, Words};
use super::sampler::Sampler;
use super::texture::Texture;
use crate::error::{Error, Result};

/// For each face of a cube: the axis and the sign of its s, its t and its normal.
const FACES: [[(usize, f32); 3]; 6] = [
    [(2, -1.0), (1, -1.0), (0, 1.0)],
    [(2, 1.0), (1, -1.0), (0, -1.0)],
    [(0, 1.0), (2, 1.0), (1, 1.0)],
    [(0, 1.0), (2, -1.0), (1, -1.0)],
    [(0, 1.0), (1, -1.0), (2, 1.0)],
    [(0, -1.0), (1, -1.0), (2, -1.0)],
];

fn face_of(direction: [f32; 3]) -> usize {
    let [x, y, z] = direction.map(f32::abs);
    let axis = if z >= x.max(y) { 2 } else { usize::from(y >= x) };
    2 * axis + usize::from(direction[axis] < 0.0)
}

fn on_face(face: usize, vector: [f32; 3]) -> [f32; 3] {
    FACES[face].map(|(axis, sign)| sign * vector[axis])
}

/// The face that a direction meets, and where, from 0 to 1.
fn project(direction: [f32; 3]) -> (usize, [f32; 3]) {
    let face = face_of(direction);
    let [s, t, major] = on_face(face, direction);
    (face, [0.5 * s / major + 0.5, 0.5 * t / major + 0.5, 0.0])
}

/// A logarithm that is exact at the powers of 2 and straight between them. Vulkan allows that for
/// a level of detail, and lavapipe does it.
fn rough_log2(value: f32) -> f32 {
    let bits = value.to_bits();
    (bits >> 23 & 255) as f32 - 128.0 + f32::from_bits(bits & 0x7f_ffff | 1f32.to_bits())
}

struct Lookup<'a> {
    texture: Texture<'a>,
    sampler: Sampler,
    message: &'a Message,
    /// How many axes the texture, or a cube's face, has.
    axes: usize,
    position: [f32; 3],
    face: usize,
    /// The layer, or the first of a cube's.
    layer: u32,
}

pub fn run(machine: &Machine, message: &Message) -> Result<Words> {
    let (texture, sampler) =
        (Texture::of(machine, message)?, Sampler::of(machine.job, message.sampler)?);
    let axes = match texture.image.view {
        View::TYPE_1D | View::TYPE_1D_ARRAY => 1,
        View::TYPE_3D => 3,
        _ => 2,
    };
    let (faces, (face, position)) = match texture.is_cube() {
        true => (6, project(message.coordinate)),
        false => (1, (0, message.coordinate)),
    };
    // The layer is unsigned, so a negative one is the last.
    let layer = faces * message.layer.min(texture.image.layers / faces - 1);
    let lookup = Lookup { texture, sampler, message, axes, position, face, layer };
    if message.call == Call::Gather {
        return Ok(lookup.gather());
    }
    let job_state = lookup.sampler.state;
    let last_level = (lookup.texture.image.levels - 1) as f32;
    let has_choice = last_level > 0.0 || job_state.linear[0] != job_state.linear[1];
    if message.detail == Detail::Unknown && (has_choice || message.call == Call::Lod) {
        return Err(Error::PartedQuad);
    }
    let wanted = lookup.lod_of_gradients() + message.lod + job_state.lod_bias;
    let lod = wanted.max(job_state.lod[0]).max(message.least_lod).min(job_state.lod[1]);
    let level = lod.clamp(0.0, last_level);
    let level = if job_state.linear[2] { level } else { (level + 0.5).ceil() - 1.0 };
    if message.call == Call::Lod {
        return Ok([level, wanted, 0.0, 0.0].map(f32::to_bits));
    }
    let is_linear = job_state.linear[usize::from(lod > 0.0)];
    let finer = lookup.filter(level as u32, is_linear);
    Ok(match level.fract() {
        0.0 => finer,
        share => blend(finer, lookup.filter(level as u32 + 1, is_linear), share),
    })
}

fn blend(from: Words, to: Words, share: f32) -> Words {
    let [from, to] = [from, to].map(|words| words.map(f32::from_bits));
    [0, 1, 2, 3].map(|lane| (from[lane] + (to[lane] - from[lane]) * share).to_bits())
}

impl Lookup<'_> {
    fn lod_of_gradients(&self) -> f32 {
        if self.message.detail != Detail::Gradients {
            return 0.0;
        }
        let squared_length = |mut gradient: [f32; 3]| {
            if self.texture.is_cube() {
                let ([s, t, major], [ds, dt, dmajor]) =
                    (on_face(self.face, self.message.coordinate), on_face(self.face, gradient));
                let along = |at: f32, change: f32| 0.5 * (change - at * dmajor / major) / major;
                gradient = [along(s, ds), along(t, dt), 0.0];
            }
            let in_texels = gradient.iter().zip(self.texture.image.extent).take(self.axes);
            in_texels.map(|(change, length)| (change * length as f32).powi(2)).sum::<f32>()
        };
        let [along_x, along_y] = self.message.gradients.map(squared_length);
        0.5 * rough_log2(along_x.max(along_y))
    }

    /// The first of the texels around the position, and how far past their first it lies.
    fn footprint(&self, level: u32, is_linear: bool) -> ([i64; 3], [f32; 3]) {
        let (extent, mut first, mut shares) =
            (self.texture.image.level_extent(level), [0; 3], [0.0; 3]);
        for axis in 0..self.axes {
            let along =
                self.position[axis] * extent[axis] as f32 - if is_linear { 0.5 } else { 0.0 };
            first[axis] = i64::from(along.floor() as i32) + i64::from(self.message.offset[axis]);
            shares[axis] = along - along.floor();
        }
        (first, shares)
    }

    fn filter(&self, level: u32, is_linear: bool) -> Words {
        let (mut first, shares) = self.footprint(level, is_linear);
        if is_linear {
            return self.blend_along(self.axes, level, first, shares);
        }
        if self.texture.is_cube() {
            first = first.map(|it| it.clamp(0, i64::from(self.texture.size(level)[0]) - 1));
        }
        self.texel(level, first)
    }

    fn blend_along(&self, axes: usize, level: u32, first: [i64; 3], shares: [f32; 3]) -> Words {
        let Some(axis) = axes.checked_sub(1) else { return self.texel(level, first) };
        let mut next = first;
        next[axis] += 1;
        let [from, to] = [first, next].map(|at| self.blend_along(axis, level, at, shares));
        blend(from, to, shares[axis])
    }

    fn gather(&self) -> Words {
        let ([x, y, _], _) = self.footprint(0, true);
        let corners = [[x, y + 1, 0], [x + 1, y + 1, 0], [x + 1, y, 0], [x, y, 0]];
        corners.map(|at| self.texel(0, at)[self.message.index as usize % 4])
    }

    /// A texel, or the result of comparing with it.
    fn texel(&self, level: u32, at: [i64; 3]) -> Words {
        let extent = self.texture.image.level_extent(level);
        let words = if self.texture.is_cube() {
            let last = i64::from(extent[0]) - 1;
            let [x, y, _] = at.map(|it| it.clamp(0, last));
            // Only three faces meet at a corner, and their mean stands for the fourth texel.
            if x != at[0] && y != at[1] {
                let [a, b, c] =
                    [[x, y, 0], [x, at[1], 0], [at[0], y, 0]].map(|it| self.texel(level, it));
                return blend(blend(a, b, 0.5), c, 1.0 / 3.0);
            }
            self.texel_of_cube(level, at, extent[0] as f32)
        } else {
            let wrap = |axis| {
                if axis < self.axes {
                    self.sampler.wrap(axis, at[axis], extent[axis])
                } else {
                    Some(0)
                }
            };
            match [0, 1, 2].map(wrap) {
                [Some(x), Some(y), Some(z)] => self.texture.texel([x, y, z], self.layer, level),
                _ => self.sampler.border.map(f32::to_bits),
            }
        };
        match self.message.compares {
            0 => words,
            _ => {
                [f32::from(self.sampler.passes(self.message.reference, f32::from_bits(words[0])))
                    .to_bits(); 4]
            }
        }
    }

    /// A texel past the edge of the face is the nearest of the next face.
    fn texel_of_cube(&self, level: u32, [x, y, _]: [i64; 3], side: f32) -> Words {
        let [s, t] = [x, y].map(|index| (2.0 * index as f32 + 1.0) / side - 1.0);
        let mut direction = [0.0; 3];
        for ((axis, sign), along) in FACES[self.face].into_iter().zip([s, t, 1.0]) {
            direction[axis] = sign * along;
        }
        let (face, position) = project(direction);
        self.texture.texel(position.map(|it| (it * side) as u32), self.layer + face as u32, level)
    }
}
