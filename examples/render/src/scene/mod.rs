//! What is drawn: tendrils and spheres on a polished floor, at sunset. No file is read.

mod mesh;
mod textures;

use glam::camera::rh::proj::vulkan::{orthographic, perspective};
use glam::camera::rh::view::look_at_mat4;
use glam::{Mat4, Quat, Vec2, Vec3, vec2, vec3};

pub use mesh::{Mesh, Vertex};
pub use textures::{Maps, Texture};

pub struct Scene {
    pub objects: Vec<Object>,
    pub to_sun: Vec3,
    pub sunlight: Vec3,
}

pub struct Object {
    pub mesh: Mesh,
    pub material: Material,
    pub transform: Mat4,
    /// Each joint's move from its rest, if the mesh is skinned.
    pub pose: Vec<Mat4>,
    pub is_floor: bool,
}

pub struct Material {
    pub maps: Maps,
    pub tint: Vec3,
    pub roughness: f32,
    pub tiling: Vec2,
}

#[derive(Clone, Copy)]
pub struct Camera {
    pub view: Mat4,
    pub projection: Mat4,
}

impl Camera {
    pub fn world_to_clip(&self) -> Mat4 {
        self.projection * self.view
    }

    pub fn eye(&self) -> Vec3 {
        self.view.inverse().transform_point3(Vec3::ZERO)
    }

    /// The camera that sees, at each pixel, what the floor mirrors there.
    pub fn under_floor(&self) -> Self {
        Self { view: self.view * Mat4::from_scale(vec3(1.0, -1.0, 1.0)), ..*self }
    }
}

impl Scene {
    pub fn new() -> Self {
        let (jade, coral) = (vec3(0.02, 0.42, 0.4), vec3(0.85, 0.12, 0.06));
        let (gold, silver) = (vec3(1.0, 0.72, 0.3), vec3(0.92, 0.92, 0.95));
        let copper = vec3(0.95, 0.5, 0.36);
        // The floor's textures take as long to paint as all the others.
        let floor = std::thread::spawn(floor);
        let objects = vec![
            tendril(vec2(0.9, -0.3), 1.55, 0.25, 10.5, jade),
            tendril(vec2(1.65, -0.1), 1.05, 3.3, 11.5, coral),
            tendril(vec2(0.3, 0.5), 0.8, -0.2, 12.0, vec3(0.9, 0.82, 0.7)),
            sphere(vec2(-1.35, 0.3), 0.62, textures::hammered_metal(), gold, 0.12),
            sphere(vec2(3.3, -0.6), 0.7, textures::plain(1.0), silver, 0.06),
            sphere(vec2(2.1, 1.6), 0.34, textures::marble(), Vec3::ONE, 0.12),
            sphere(vec2(-0.45, 1.9), 0.2, textures::plain(0.0), coral, 0.1),
            sphere(vec2(-3.1, -1.2), 0.36, textures::plain(1.0), copper, 0.3),
            floor.join().expect("painting cannot fail"),
        ];
        let to_sun = vec3(-0.42, 0.13, -0.9).normalize();
        Self { objects, to_sun, sunlight: vec3(4.0, 2.3, 1.1) }
    }

    pub fn camera(&self, aspect: f32) -> Camera {
        Camera {
            view: look_at_mat4(vec3(0.0, 1.25, 7.0), vec3(0.2, 1.0, 0.0), Vec3::Y),
            projection: perspective(0.56, aspect, 0.5, 4000.0),
        }
    }

    pub fn sun_camera(&self) -> Camera {
        Camera {
            view: look_at_mat4(10.0 * self.to_sun, Vec3::ZERO, Vec3::Y),
            projection: orthographic(-5.0, 5.0, -2.0, 5.0, 0.0, 20.0),
        }
    }
}

fn floor() -> Object {
    let side = 4000.0;
    let tiling = Vec2::splat(side / 3.0);
    Object {
        mesh: Mesh::floor(side),
        material: Material { maps: textures::tiles(), tint: Vec3::ONE, roughness: 0.3, tiling },
        transform: Mat4::from_rotation_y(0.6),
        pose: Vec::new(),
        is_floor: true,
    }
}

fn sphere(place: Vec2, radius: f32, maps: Maps, tint: Vec3, roughness: f32) -> Object {
    Object {
        mesh: Mesh::sphere(),
        material: Material { maps, tint, roughness, tiling: vec2(2.0, 1.0) },
        transform: Mat4::from_scale_rotation_translation(
            Vec3::splat(radius),
            Quat::IDENTITY,
            vec3(place.x, radius, place.y),
        ),
        pose: Vec::new(),
        is_floor: false,
    }
}

/// A straight horn that its joints roll up like a young fern, by `curl` radians in all.
fn tendril(place: Vec2, scale: f32, heading: f32, curl: f32, glaze: Vec3) -> Object {
    let mut pose = Vec::new();
    let mut position = Vec3::ZERO;
    for joint in 0..mesh::JOINTS {
        let along = joint as f32 / (mesh::JOINTS - 1) as f32;
        let lean = 0.4 * (along * 7.0).min(std::f32::consts::PI).sin();
        let turn = Quat::from_rotation_z(curl * along.powf(3.2) - lean);
        let to_joint = Mat4::from_translation(-along * mesh::TENDRIL_LENGTH * Vec3::Y);
        pose.push(Mat4::from_rotation_translation(turn, position) * to_joint);
        position += turn * Vec3::Y * mesh::TENDRIL_LENGTH / (mesh::JOINTS - 1) as f32;
    }
    let maps = textures::banded_glaze(glaze);
    Object {
        mesh: Mesh::tendril(),
        material: Material { maps, tint: Vec3::ONE, roughness: 0.3, tiling: vec2(1.0, 14.0) },
        transform: Mat4::from_scale_rotation_translation(
            Vec3::splat(scale),
            Quat::from_rotation_y(heading),
            vec3(place.x, 0.0, place.y),
        ),
        pose,
        is_floor: false,
    }
}
