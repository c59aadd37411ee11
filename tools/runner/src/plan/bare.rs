//! A pipeline of shaders that are not changed in any way, to be created and not run.

use std::collections::BTreeMap;

use ash::vk::{self, PrimitiveTopology as Topology, ShaderStageFlags as Flags};
use bake_interface::Stage as Kind;
use rspirv::spirv::{ExecutionModel as Model, StorageClass};

use super::primitives::{PRIMITIVES, missing_modes};
use crate::Shader;
use crate::error::{Result, unsupported};
use crate::format::Format;
use crate::job::{Draw, Source, Stage};
use crate::spirv::idle::{CORNERS, idle};
use crate::spirv::{self, Slot, Types, partners};

#[derive(Default)]
pub struct BarePipeline {
    pub stages: Vec<Stage>,
    /// Only its attributes, its primitives, its blending and whether it has a size count.
    pub draw: Draw,
    /// By location.
    pub colours: BTreeMap<u32, vk::Format>,
    /// By input attachment index.
    pub inputs: BTreeMap<u32, vk::Format>,
    /// What only a stage that the runner has added needs.
    pub partners_feature: Option<&'static str>,
}

fn flag(kind: Kind) -> Result<Flags> {
    Ok(match kind {
        Kind::Vertex => Flags::VERTEX,
        Kind::TessControl => Flags::TESSELLATION_CONTROL,
        Kind::TessEval => Flags::TESSELLATION_EVALUATION,
        Kind::Geometry => Flags::GEOMETRY,
        Kind::Fragment => Flags::FRAGMENT,
        Kind::Compute => Flags::COMPUTE,
        Kind::Task => Flags::TASK_EXT,
        Kind::Mesh => Flags::MESH_EXT,
        Kind::RayGen => Flags::RAYGEN_KHR,
        Kind::ClosestHit => Flags::CLOSEST_HIT_KHR,
        Kind::AnyHit => Flags::ANY_HIT_KHR,
        Kind::Miss => Flags::MISS_KHR,
        Kind::Intersection => Flags::INTERSECTION_KHR,
        Kind::Callable => Flags::CALLABLE_KHR,
        kind => return unsupported(format!("a {kind} shader")),
    })
}

fn slots(shader: &Shader, class: StorageClass) -> Result<Vec<Slot>> {
    Ok(spirv::interface(&spirv::parse(&shader.code)?, class)?.slots)
}

fn formats(slots: &[Slot]) -> BTreeMap<u32, vk::Format> {
    slots.iter().map(|slot| (slot.location, Format::widest(slot.encoding.kind).vulkan)).collect()
}

impl BarePipeline {
    /// Stages that a pipeline must have, and that `shaders` lack, are filled with idle ones.
    pub fn new(shaders: &[Shader]) -> Result<Self> {
        let mut pipeline = Self::default();
        for Shader { code, reflection } in shaders {
            let stage = Stage::generated(flag(reflection.stage)?, spirv::words(code)?);
            pipeline.stages.push(Stage { entry_point: reflection.entry_point.clone(), ..stage });
        }
        let find = |kind| shaders.iter().find(|shader| shader.reflection.stage == kind);
        let first = |kinds: &[Kind]| kinds.iter().find_map(|&kind| find(kind));
        if let Some(vertex) = find(Kind::Vertex) {
            pipeline.draw.attributes.extend(formats(&slots(vertex, StorageClass::Input)?));
        }
        if let Some(geometry) = find(Kind::Geometry) {
            let module = spirv::parse(&geometry.code)?;
            let taken = PRIMITIVES.iter().find(|(mode, ..)| spirv::mode(&module, *mode).is_some());
            pipeline.draw.source =
                Source::Primitives(taken.map_or(Topology::POINT_LIST, |it| it.1));
        }
        if let Some(fragment) = find(Kind::Fragment) {
            pipeline.add_attachments(fragment)?;
        }

        let mut add = |kind, model, reader: Option<&Shader>, modes: &[_]| -> Result<()> {
            let outputs = reader.map(|it| slots(it, StorageClass::Input)).transpose()?;
            let words = idle(model, &outputs.unwrap_or_default(), modes)?;
            pipeline.stages.push(Stage::generated(kind, words));
            Ok(())
        };
        let reader = first(&[Kind::TessControl, Kind::TessEval, Kind::Geometry, Kind::Fragment]);
        if reader.is_some() && first(&[Kind::Vertex, Kind::Task, Kind::Mesh]).is_none() {
            let reader = reader.filter(|it| it.reflection.stage != Kind::TessEval);
            add(Flags::VERTEX, Model::Vertex, reader, &[])?;
        }
        match (find(Kind::TessControl), find(Kind::TessEval)) {
            (Some(hull), None) => {
                let modes = missing_modes(&spirv::parse(&hull.code)?);
                add(Flags::TESSELLATION_EVALUATION, Model::TessellationEvaluation, None, &modes)?;
            }
            (None, Some(domain)) => {
                let modes = missing_modes(&spirv::parse(&domain.code)?);
                add(Flags::TESSELLATION_CONTROL, Model::TessellationControl, Some(domain), &modes)?;
            }
            _ => {}
        }
        if find(Kind::Task).is_some() && find(Kind::Mesh).is_none() {
            add(Flags::MESH_EXT, Model::MeshEXT, None, &[])?;
        }
        let called =
            [Kind::ClosestHit, Kind::AnyHit, Kind::Miss, Kind::Intersection, Kind::Callable];
        if first(&called).is_some() && find(Kind::RayGen).is_none() {
            add(Flags::RAYGEN_KHR, Model::RayGenerationKHR, None, &[])?;
        }
        if let Some(mesh) = find(Kind::Mesh).filter(|_| find(Kind::Task).is_none())
            && let Some(shape) = Types::new(&spirv::parse(&mesh.code)?)
                .first(StorageClass::TaskPayloadWorkgroupEXT)?
        {
            let words = partners::task([1; 3], &shape, &vec![0; shape.words() as usize])?;
            pipeline.stages.push(Stage::generated(Flags::TASK_EXT, words));
            pipeline.partners_feature = Some("taskShader");
        }
        if first(&[Kind::TessControl, Kind::TessEval]).is_some() {
            pipeline.draw.source = Source::Patches(CORNERS);
        }
        Ok(pipeline)
    }

    fn add_attachments(&mut self, fragment: &Shader) -> Result<()> {
        let outputs = slots(fragment, StorageClass::Output)?;
        self.draw.size = Some([1, 1]);
        self.draw.dual_source = outputs.iter().any(|slot| slot.blend_index > 0);
        self.colours = formats(&outputs);
        for resource in &fragment.reflection.resources {
            let Some(image) = &resource.image else { continue };
            let format = Format::widest(crate::number::Encoding::from(image.scalar).kind).vulkan;
            let count = resource.count.fixed().unwrap_or(1);
            let indices = image.attachment.into_iter().flat_map(|first| first..first + count);
            self.inputs.extend(indices.map(|index| (index, format)));
        }
        Ok(())
    }
}
