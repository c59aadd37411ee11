//! The passes of a frame: environment, shadows, mirror image, scene, bloom and tone mapping.

use std::time::Duration;

use anyhow::Result;
use ash::vk::{Format, ImageUsageFlags as Usage};
use bake_cache::{Library, Shader, Target};
use glam::{Mat3, Mat4};

use crate::pipeline::{Input, Inputs, Pipeline};
use crate::scene::{Camera, Material, Object, Scene, Texture};
use crate::values::{Fields, Value};
use crate::vulkan::{Arena, Draw, Geometry, Image, ImageShape, Pass, Raster, Sampling};

const HDR: Format = Format::R16G16B16A16_SFLOAT;
const DEPTH: Format = Format::D32_SFLOAT;
const DISPLAY: Format = Format::R8G8B8A8_SRGB;
/// As in `shaders/include/environment.h`.
const ENVIRONMENT_LAYERS: u32 = 6;
const SHADOW_SIZE: u32 = 2048;
/// Its longer side is fixed, so that the glow looks the same at any size.
const BLOOM_SIZE: u32 = 224;
const LONGEST_LOAD: Duration = Duration::from_secs(30);

/// All that draws one picture. It holds no shader, so after a reload it is simply prepared anew.
pub struct Frame {
    pub passes: Vec<Pass>,
    pub output: Image,
}

/// Why the objects are being drawn.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Shadows,
    MirrorImage,
    Picture,
}

struct Renderer<'a> {
    arena: &'a Arena<'a>,
    library: &'a Library,
    scene: &'a Scene,
    /// The mesh and inputs of each of the scene's objects.
    objects: Vec<(Geometry, Inputs)>,
    lighting: Inputs,
}

pub fn prepare(arena: &Arena, library: &Library, scene: &Scene, size: [u32; 2]) -> Result<Frame> {
    let image = |format, size, usage| arena.image(ImageShape::flat(format, size), usage);
    let large = size.map(|side| 2 * side);
    let shape = ImageShape { layers: ENVIRONMENT_LAYERS, ..ImageShape::flat(HDR, [384, 192]) };
    let environment = arena.image(shape, Usage::STORAGE)?;
    let shadow_map = image(DEPTH, [SHADOW_SIZE; 2], Usage::DEPTH_STENCIL_ATTACHMENT)?;
    let depth = image(DEPTH, large, Usage::DEPTH_STENCIL_ATTACHMENT)?;
    let mirror_image = image(HDR, large, Usage::COLOR_ATTACHMENT)?;
    let lit = image(HDR, large, Usage::COLOR_ATTACHMENT)?;
    let bloom_size = size.map(|side| (side * BLOOM_SIZE).div_ceil(size[0].max(size[1])));
    let bloom = image(HDR, bloom_size, Usage::STORAGE)?;
    let output = image(DISPLAY, size, Usage::COLOR_ATTACHMENT)?;
    let clamped = arena.sampler(Sampling::Clamped)?;

    let objects = scene.objects.iter().map(|object| upload(arena, object));
    let lighting = vec![
        ("environment", Input::Image(environment)),
        ("environment_sampler", Input::Sampler(arena.sampler(Sampling::Panorama)?)),
        ("shadow_map", Input::Image(shadow_map)),
        ("shadow_sampler", Input::Sampler(arena.sampler(Sampling::Shadow)?)),
        ("mirror_image", Input::Image(mirror_image)),
    ];
    let objects = objects.collect::<Result<_>>()?;
    let renderer = Renderer { arena, library, scene, objects, lighting };

    let camera = scene.camera(size[0] as f32 / size[1] as f32);
    let view = |camera: Camera, purpose, colour| {
        let mut draws = renderer.objects(&camera, purpose)?;
        draws.push(renderer.sky(&camera)?);
        anyhow::Ok(Pass::Draw { colour: Some(colour), depth: Some(depth), draws })
    };
    let light = values(vec![("to_sun", scene.to_sun.into())]);
    let grade = vec![("exposure", 1.0.into()), ("glow", 0.7.into()), ("vignette", 0.7.into())];
    let tone_mapping = vec![
        ("scene", Input::Combined(lit, clamped)),
        ("bloom", Input::Combined(bloom, clamped)),
        ("grade", values(grade)),
    ];
    let display = Raster { colour: Some(DISPLAY), depth: None };

    let passes = vec![
        renderer.fill(
            "shaders/environment.comp",
            ("environment", environment),
            ("light", light),
        )?,
        Pass::Draw {
            colour: None,
            depth: Some(shadow_map),
            draws: renderer.objects(&scene.sun_camera(), Purpose::Shadows)?,
        },
        view(camera.under_floor(), Purpose::MirrorImage, mirror_image)?,
        view(camera, Purpose::Picture, lit)?,
        renderer.fill("shaders/bloom.comp", ("bloom", bloom), tone_mapping[0].clone())?,
        Pass::Draw {
            colour: Some(output),
            depth: None,
            draws: vec![renderer.cover("shaders/tonemap.frag", display, &tone_mapping)?],
        },
    ];
    Ok(Frame { passes, output })
}

impl Renderer<'_> {
    fn shader(&self, name: &str, entry: &str, variant: &[(&str, &str)]) -> Result<Shader> {
        Ok(self.library.find(name, entry, variant, Target::Spirv)?)
    }

    fn objects(&self, camera: &Camera, purpose: Purpose) -> Result<Vec<Draw>> {
        let frame = values(vec![
            ("world_to_clip", camera.world_to_clip().into()),
            ("world_to_shadow", self.scene.sun_camera().world_to_clip().into()),
            ("eye", camera.eye().into()),
            ("to_sun", self.scene.to_sun.into()),
            ("sunlight", self.scene.sunlight.into()),
        ]);
        let pass_inputs = [&self.lighting[..], &[("frame", frame)]].concat();

        // Objects of one variant are next to each other, and share a pipeline.
        let objects: Vec<_> = self.scene.objects.iter().zip(&self.objects).collect();
        let mut draws = Vec::new();
        for group in objects.chunk_by(|(a, _), (b, _)| variant(a) == variant(b)) {
            let (first, _) = group[0];
            if first.is_floor && purpose != Purpose::Picture {
                continue;
            }
            let mut pipeline = self.pbr(first, purpose)?;
            for (_, (geometry, inputs)) in group {
                let bound = pipeline.bind(&[&pass_inputs[..], inputs].concat())?;
                draws.push(Draw { bound, geometry: *geometry });
            }
        }
        Ok(draws)
    }

    fn pbr(&self, object: &Object, purpose: Purpose) -> Result<Pipeline<'_>> {
        let variant = pbr_variant(object, purpose);
        let mut shaders = vec![self.shader("pbr", "vs_main", &variant)?];
        let mut raster = Raster { colour: None, depth: Some(DEPTH) };
        if purpose != Purpose::Shadows {
            shaders.push(self.shader("pbr", "ps_main", &variant)?);
            raster.colour = Some(HDR);
        }
        Pipeline::graphics(self.arena, &shaders, raster)
    }

    fn sky(&self, camera: &Camera) -> Result<Draw> {
        let rotation = Mat4::from_mat3(Mat3::from_mat4(camera.view));
        let view = values(vec![
            ("clip_to_direction", (camera.projection * rotation).inverse().into()),
            ("to_sun", self.scene.to_sun.into()),
        ]);
        let raster = Raster { colour: Some(HDR), depth: Some(DEPTH) };
        self.cover("shaders/sky.frag", raster, &vec![("view", view)])
    }

    /// Runs a fragment shader over the whole screen.
    fn cover(&self, name: &str, raster: Raster, inputs: &Inputs) -> Result<Draw> {
        let vertex = self.shader("shaders/fullscreen.vert", "main", &[])?;
        let shaders = [vertex, self.shader(name, "main", &[])?];
        let bound = Pipeline::graphics(self.arena, &shaders, raster)?.bind(inputs)?;
        Ok(Draw { bound, geometry: Geometry::Triangle })
    }

    /// Runs a compute shader once for each texel of an image.
    fn fill(
        &self,
        name: &str,
        (target, image): (&'static str, Image),
        input: (&'static str, Input),
    ) -> Result<Pass> {
        let shader = self.shader(name, "main", &[])?;
        let [x, y, z] = shader.reflection().workgroup_size.unwrap_or([1; 3]);
        let ImageShape { size: [width, height], layers, .. } = image.shape;
        let inputs = vec![(target, Input::Image(image)), input];
        Ok(Pass::Dispatch {
            bound: Pipeline::compute(self.arena, &shader)?.bind(&inputs)?,
            groups: [width.div_ceil(x), height.div_ceil(y), layers.div_ceil(z)],
        })
    }
}

fn variant(object: &Object) -> [(&'static str, &'static str); 2] {
    let flag = |on| if on { "1" } else { "0" };
    [("SKINNED", flag(!object.pose.is_empty())), ("MIRROR", flag(object.is_floor))]
}

fn pbr_variant(object: &Object, purpose: Purpose) -> Vec<(&'static str, &'static str)> {
    let shadows = ("SHADOWS", if purpose == Purpose::Picture { "SOFT" } else { "HARD" });
    [&variant(object)[..], &[shadows]].concat()
}

/// A loading screen. With `bake watch --on-demand`, the scene's variants may not be baked yet.
pub fn load(library: &mut Library, scene: &Scene) -> Result<()> {
    let purposes = |object: &Object| match object.is_floor {
        true => &[Purpose::Picture][..],
        false => &[Purpose::Picture, Purpose::MirrorImage],
    };
    let variants = scene.objects.iter().flat_map(|object| {
        purposes(object).iter().map(move |&purpose| pbr_variant(object, purpose))
    });
    let wanted = Vec::from_iter(variants.flat_map(|it| [("vs_main", it.clone()), ("ps_main", it)]));
    // All are requested before the first wait, so that they are baked at once.
    for (entry, variant) in &wanted {
        library.request("pbr", entry, variant, Target::Spirv)?;
    }
    for (entry, variant) in &wanted {
        library.wait("pbr", entry, variant, Target::Spirv, LONGEST_LOAD)?;
    }
    Ok(())
}

fn values(fields: Fields) -> Input {
    Input::Values(Value::Struct(fields))
}

fn upload(arena: &Arena, object: &Object) -> Result<(Geometry, Inputs)> {
    let geometry = Geometry::Mesh {
        vertices: arena.buffer(&object.mesh.vertex_bytes())?,
        indices: arena.buffer(&object.mesh.index_bytes())?,
        count: object.mesh.indices.len() as u32,
    };
    let texture = |format, texture: &Texture| {
        let levels = texture.levels.len() as u32;
        let shape = ImageShape { levels, ..ImageShape::flat(format, [texture.side; 2]) };
        arena.texture(shape, &texture.levels).map(Input::Image)
    };
    let joint = |matrix: &Mat4| Value::Struct(vec![("rest_to_pose", (*matrix).into())]);

    let Material { maps, tint, roughness, tiling } = &object.material;
    let material = vec![
        ("tint", (*tint).into()),
        ("roughness", (*roughness).into()),
        ("tiling", (*tiling).into()),
    ];
    let inputs = vec![
        ("material", values(material)),
        ("albedo_map", texture(Format::R8G8B8A8_SRGB, &maps.albedo)?),
        ("normal_map", texture(Format::R8G8B8A8_UNORM, &maps.normal)?),
        ("surface_map", texture(Format::R8G8B8A8_UNORM, &maps.surface)?),
        ("material_sampler", Input::Sampler(arena.sampler(Sampling::Tiled)?)),
        ("instance", values(vec![("model_to_world", object.transform.into())])),
        ("skeleton", Input::Values(Value::List(object.pose.iter().map(joint).collect()))),
    ];
    Ok((geometry, inputs))
}
