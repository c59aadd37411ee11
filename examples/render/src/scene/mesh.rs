//! Meshes made from formulas.

use std::f32::consts::{PI, TAU};

use ash::vk::Format;
use glam::{Vec2, Vec3, vec2, vec3};

pub const JOINTS: u32 = 48;
pub const TENDRIL_LENGTH: f32 = 3.2;

pub struct Vertex {
    position: Vec3,
    normal: Vec3,
    tangent: Vec3,
    uv: Vec2,
    weights: [f32; 4],
    joints: [u32; 4],
}

impl Vertex {
    pub const SIZE: u32 = 76;

    /// The format and offset of what a shader asks for by this semantic.
    pub fn attribute(semantic: &str) -> Option<(Format, u32)> {
        Some(match semantic {
            "POSITION0" => (Format::R32G32B32_SFLOAT, 0),
            "NORMAL0" => (Format::R32G32B32_SFLOAT, 12),
            "TANGENT0" => (Format::R32G32B32_SFLOAT, 24),
            "TEXCOORD0" => (Format::R32G32_SFLOAT, 36),
            "BLENDWEIGHT0" => (Format::R32G32B32A32_SFLOAT, 44),
            "BLENDINDICES0" => (Format::R32G32B32A32_UINT, 60),
            _ => return None,
        })
    }

    fn words(&self) -> impl Iterator<Item = u32> {
        let vectors = [self.position, self.normal, self.tangent].map(|vector| vector.to_array());
        let floats = vectors.into_iter().flatten().chain(self.uv.to_array()).chain(self.weights);
        floats.map(f32::to_bits).chain(self.joints)
    }
}

pub struct Mesh {
    vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
}

impl Mesh {
    pub fn floor(side: f32) -> Self {
        Self::surface([64, 64], |uv| side * vec3(uv.x - 0.5, 0.0, 0.5 - uv.y))
    }

    pub fn sphere() -> Self {
        Self::surface([96, 48], |uv| ring(uv.x, (PI * uv.y).sin(), -(PI * uv.y).cos()))
    }

    /// A horn that stands straight, with joints spread evenly up it.
    pub fn tendril() -> Self {
        let mut mesh = Self::surface([32, 240], |Vec2 { x: around, y: along }| {
            let taper = 0.13 * (1.0 - along).powf(1.2) + 0.015 + 0.1 * (-40.0 * along).exp();
            let tip = (1.0 - along.powi(200)).max(0.0).sqrt();
            ring(around, taper * tip, along * TENDRIL_LENGTH)
        });
        for vertex in &mut mesh.vertices {
            // A cubic B-spline's weights bend it smoothly.
            let along = vertex.uv.y * (JOINTS - 1) as f32;
            let (joint, t) = (along as u32, along.fract());
            let outer = |t: f32| t.powi(3) / 6.0;
            let inner = |t: f32| 2.0 / 3.0 - t * t + t.powi(3) / 2.0;
            vertex.weights = [outer(1.0 - t), inner(t), inner(1.0 - t), outer(t)];
            vertex.joints = [0, 1, 2, 3].map(|step| (joint + step).clamp(1, JOINTS) - 1);
        }
        mesh
    }

    pub fn vertex_bytes(&self) -> Vec<u8> {
        self.vertices.iter().flat_map(Vertex::words).flat_map(u32::to_le_bytes).collect()
    }

    pub fn index_bytes(&self) -> Vec<u8> {
        self.indices.iter().copied().flat_map(u32::to_le_bytes).collect()
    }

    /// A grid over the unit square, bent by `point`.
    fn surface([columns, rows]: [u32; 2], point: impl Fn(Vec2) -> Vec3) -> Self {
        let mut mesh = Self { vertices: Vec::new(), indices: Vec::new() };
        for (row, column) in (0..=rows).flat_map(|row| (0..=columns).map(move |x| (row, x))) {
            let uv = vec2(column as f32 / columns as f32, row as f32 / rows as f32);
            // Slopes are taken a little away from the poles, which have none.
            let near = vec2(uv.x, uv.y.clamp(0.002, 0.998));
            let slope = |step: Vec2| (point(near + step) - point(near - step)).normalize();
            let (tangent, bitangent) = (slope(1e-3 * Vec2::X), slope(1e-3 * Vec2::Y));
            let normal = tangent.cross(bitangent).normalize();
            let (weights, joints) = Default::default();
            mesh.vertices.push(Vertex {
                position: point(uv),
                normal,
                tangent,
                uv,
                weights,
                joints,
            });

            if row < rows && column < columns {
                let here = row * (columns + 1) + column;
                let above = here + columns + 1;
                mesh.indices.extend([here, here + 1, above, above, here + 1, above + 1]);
            }
        }
        mesh
    }
}

fn ring(turns: f32, radius: f32, height: f32) -> Vec3 {
    vec3(radius * (TAU * turns).sin(), height, radius * (TAU * turns).cos())
}
