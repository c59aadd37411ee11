//! Materials painted by formulas. Each tiles seamlessly.

use std::f32::consts::TAU;

use glam::{FloatExt, IVec2, Vec2, Vec3, ivec2, vec2, vec3};

/// A square RGBA texture with all its mip levels.
pub struct Texture {
    pub side: u32,
    pub levels: Vec<Vec<u8>>,
}

pub struct Maps {
    pub albedo: Texture,
    pub normal: Texture,
    /// Roughness, metalness and occlusion.
    pub surface: Texture,
}

/// A material at one point. `height` is a share of the texture's width.
#[derive(Clone, Copy)]
struct Paint {
    albedo: Vec3,
    height: f32,
    roughness: f32,
    metalness: f32,
    occlusion: f32,
}

const WHITE: Paint =
    Paint { albedo: Vec3::ONE, height: 0.0, roughness: 1.0, metalness: 0.0, occlusion: 1.0 };
const BRASS: Paint = Paint { albedo: vec3(1.0, 0.7, 0.28), metalness: 1.0, ..WHITE };

pub fn plain(metalness: f32) -> Maps {
    Maps::paint(1, |_| Paint { metalness, ..WHITE })
}

pub fn hammered_metal() -> Maps {
    const DENTS: i32 = 12;
    Maps::paint(256, |uv| {
        let point = uv * DENTS as f32;
        let cells = (0..9).map(|index| point.as_ivec2() + ivec2(index % 3 - 1, index / 3 - 1));
        let dents = cells.map(|cell| {
            cell.as_vec2() + vec2(random(cell, DENTS), random(ivec2(cell.y + 5, cell.x), DENTS))
        });
        let nearest = dents.map(|dent| dent.distance_squared(point)).fold(f32::MAX, f32::min);
        Paint { height: 0.008 * nearest, metalness: 1.0, ..WHITE }
    })
}

pub fn marble() -> Maps {
    Maps::paint(256, |uv| {
        let albedo = vec3(0.9, 0.87, 0.82).lerp(vec3(0.1, 0.12, 0.2), veins(uv));
        Paint { albedo, ..WHITE }
    })
}

pub fn tiles() -> Maps {
    Maps::paint(512, |uv| {
        let to_edge = (0.5 - ((2.0 * uv).fract() - 0.5).abs()).min_element();
        if to_edge < 0.006 {
            return Paint { albedo: 0.6 * BRASS.albedo, ..BRASS };
        }
        let is_pale = (uv.x < 0.5) == (uv.y < 0.5);
        let stone = if is_pale { vec3(0.2, 0.18, 0.18) } else { vec3(0.03, 0.035, 0.05) };
        Paint {
            albedo: stone.lerp(Vec3::splat(0.4), 0.25 * veins(uv)),
            roughness: 0.3 + 0.4 * noise(uv),
            ..WHITE
        }
    })
}

/// Fluted pottery with a brass ring.
pub fn banded_glaze(glaze: Vec3) -> Maps {
    Maps::paint(256, |uv| {
        let from_ring = (uv.y - 0.5).abs() / 0.09;
        if from_ring < 1.0 {
            return Paint { height: 0.03 * (1.0 - from_ring * from_ring), ..BRASS };
        }
        let flute = (TAU * (10.0 * uv.x + uv.y)).sin();
        Paint {
            albedo: glaze * (0.9 + 0.1 * flute),
            height: 0.003 * flute,
            roughness: 0.5,
            occlusion: (from_ring - 0.6).min(1.0),
            ..WHITE
        }
    })
}

impl Maps {
    fn paint(side: u32, paint: impl Fn(Vec2) -> Paint) -> Self {
        let places = (0..side * side).map(|index| (index % side, index / side));
        let uv = |(x, y)| (vec2(x as f32, y as f32) + 0.5) / side as f32;
        let texels: Vec<_> = places.clone().map(uv).map(paint).collect();

        let height = |x: u32, y: u32| texels[(y % side * side + x % side) as usize].height;
        let normal = |(x, y)| {
            let fall = vec2(height(x, y) - height(x + 1, y), height(x, y) - height(x, y + 1));
            0.5 + 0.5 * (fall * side as f32).extend(1.0).normalize()
        };
        let surface = |paint: &Paint| vec3(paint.roughness, paint.metalness, paint.occlusion);
        Self {
            albedo: Texture::new(side, texels.iter().map(|paint| paint.albedo).collect(), 2.2),
            normal: Texture::new(side, places.map(normal).collect(), 1.0),
            surface: Texture::new(side, texels.iter().map(surface).collect(), 1.0),
        }
    }
}

impl Texture {
    fn new(side: u32, mut texels: Vec<Vec3>, gamma: f32) -> Self {
        let encode = |texel: &Vec3| {
            let curved = if gamma == 1.0 { *texel } else { texel.powf(1.0 / gamma) };
            let channels = curved.extend(1.0).to_array();
            channels.map(|channel| (255.0 * channel).round() as u8)
        };
        let mut levels = Vec::new();
        for level in 0..=side.ilog2() {
            levels.push(texels.iter().flat_map(encode).collect());
            let (width, half) = ((side >> level) as usize, (side >> level) as usize / 2);
            let average = |index| {
                let corner = 2 * (index / half * width + index % half);
                [0, 1, width, width + 1].map(|step| texels[corner + step]).iter().sum::<Vec3>()
                    / 4.0
            };
            texels = (0..half * half).map(average).collect();
        }
        Self { side, levels }
    }
}

/// From 0 to 1, repeating every `period` cells.
fn random(cell: IVec2, period: i32) -> f32 {
    let cell = cell.rem_euclid(IVec2::splat(period)).as_uvec2();
    let bits = (cell.x + 1).wrapping_mul(0x9E37_79B1) ^ (cell.y + 1).wrapping_mul(0x85EB_CA77);
    ((bits ^ bits >> 15).wrapping_mul(0x2C1B_3C6D) >> 16) as f32 / 65535.0
}

fn noise(uv: Vec2) -> f32 {
    let octave = |period: i32| {
        let point = uv * period as f32;
        let blend = point.fract() * point.fract() * (3.0 - 2.0 * point.fract());
        let at = |x, y| random(point.as_ivec2() + ivec2(x, y), period);
        let row = |y| FloatExt::lerp(at(0, y), at(1, y), blend.x);
        FloatExt::lerp(row(0), row(1), blend.y) * 2.0 / period as f32
    };
    [4, 8, 16, 32, 64].map(octave).iter().sum()
}

fn veins(uv: Vec2) -> f32 {
    (1.0 - (TAU * (uv.x + uv.y + 1.6 * noise(uv))).sin().abs()).powi(5)
}
