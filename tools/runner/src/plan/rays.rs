//! What ray tracing shaders and ray queries need around them.
//!
//! Rays that the shader traces meet one scene, whose records all hold responders. A shader that is
//! not a ray generation shader is reached by a launcher, through a second scene with the same
//! shape, so it never calls itself.

use ash::vk::ShaderStageFlags as Flags;
use bake_interface::{Stage as Kind, Target};
use rspirv::dr::Module;
use rspirv::spirv::{ExecutionModel as Model, Op, StorageClass};

use super::seeded::Given;
use super::{Planner, check_size};
use crate::Number;
use crate::error::{Result, unsupported};
use crate::job::{BufferId, Descriptor, Record, Scene, SceneId, Stage, Trace, Work};
use crate::number::{self, Cell, Encoding};
use crate::spirv::rays::{self, Launch, Log, OWN_RECORD};
use crate::spirv::{self, Shape, Types};

/// Covers every offset and stride that a ray can ask for, with two geometries.
const OWN_HIT_RECORD: u32 = 32;

/// Two geometries, each a unit square in z = 0 of two triangles, or of two boxes.
fn scene(boxes: bool, record: u32) -> Scene {
    let square = |x: f32| match boxes {
        false => [[0., 0.], [1., 0.], [0., 1.], [1., 1.], [0., 1.], [1., 0.]]
            .map(|[u, v]| [x + u, v, 0.])
            .to_vec(),
        true => vec![[x, 0., -1.], [x + 1., 0.5, 1.], [x, 0.5, -1.], [x + 1., 1., 1.]],
    };
    let instances = vec![
        ([4., 0., 0., 0., 0., 4., 0., -1., 0., 0., 1., 2.], 2),
        ([2., 0., 0., 0., 0., 4., 0., -3., 0., 0., 1., 4.], 3),
        // A wall behind, and a ceiling, for rays that go elsewhere.
        ([4., 0., 0., 0., 0., 4., 0., -2., 0., 0., 1., -4.], 1),
        ([4., 0., 0., 0., 0., 0., -1., 5., 0., 4., 0., -2.], 0),
    ];
    Scene { boxes, geometries: vec![square(0.), square(-1.)], instances, record }
}

impl Planner<'_> {
    pub(super) fn make_scene(&mut self) -> SceneId {
        self.add_scene(scene(false, 0))
    }

    fn add_scene(&mut self, scene: Scene) -> SceneId {
        self.job.scenes.push(scene);
        SceneId(self.job.scenes.len() - 1)
    }

    pub(super) fn rays(&mut self, module: &Module) -> Result<(Vec<Stage>, Work)> {
        let (kind, types) = (self.reflection.stage, Types::new(module));
        let (flag, incoming) = match kind {
            Kind::RayGen => (Flags::RAYGEN_KHR, StorageClass::IncomingRayPayloadKHR),
            Kind::ClosestHit => (Flags::CLOSEST_HIT_KHR, StorageClass::IncomingRayPayloadKHR),
            Kind::AnyHit => (Flags::ANY_HIT_KHR, StorageClass::IncomingRayPayloadKHR),
            Kind::Miss => (Flags::MISS_KHR, StorageClass::IncomingRayPayloadKHR),
            Kind::Intersection => (Flags::INTERSECTION_KHR, StorageClass::IncomingRayPayloadKHR),
            _ => (Flags::CALLABLE_KHR, StorageClass::IncomingCallableDataKHR),
        };
        let payload = types.first(incoming)?;
        let attributes = match kind {
            Kind::Intersection => types.first(StorageClass::HitAttributeKHR)?,
            _ => None,
        };
        let own = Record { stages: vec![0], data: self.record()? };
        let log = self.make_log(payload.as_ref(), attributes.as_ref())?;

        let mut stages = vec![self.own_stage(flag, spirv::words(&self.program.spirv)?)?];
        let mut add = |flag, words| {
            stages.push(Stage::generated(flag, words));
            stages.len() - 1
        };
        let mut responder = |model, payload: Option<&Shape>, attributes| -> Result<usize> {
            let flag = match model {
                Model::MissKHR => Flags::MISS_KHR,
                Model::ClosestHitKHR => Flags::CLOSEST_HIT_KHR,
                _ => Flags::CALLABLE_KHR,
            };
            Ok(add(flag, rays::responder(log, model, payload, attributes)?))
        };
        let numbered = |stages: &[usize], number: u32| Record {
            stages: stages.to_vec(),
            data: (number as f32).to_le_bytes().to_vec(),
        };
        let mut table = |model, opcode, length: u32| -> Result<Vec<Record>> {
            let shape = rays::outgoing(module, &types, opcode)?;
            let stage = responder(model, shape.as_ref(), None)?;
            Ok((0..length).map(|number| numbered(&[stage], number)).collect())
        };
        let mut misses = table(Model::MissKHR, Op::TraceRayKHR, OWN_RECORD)?;
        let mut hits = table(Model::ClosestHitKHR, Op::TraceRayKHR, OWN_HIT_RECORD)?;
        let mut callables = table(Model::CallableKHR, Op::ExecuteCallableKHR, OWN_RECORD)?;

        let mut first = own.clone();
        match kind {
            Kind::RayGen => {}
            Kind::Callable => callables.push(own),
            Kind::Miss => misses.push(own),
            _ => {
                misses.push(numbered(&[responder(Model::MissKHR, None, None)?], 0));
                let mut group = own;
                if kind != Kind::ClosestHit {
                    group.stages.push(responder(Model::ClosestHitKHR, None, attributes.as_ref())?);
                }
                hits.push(group);
            }
        }
        if kind != Kind::RayGen {
            let payload = payload.unwrap_or(Shape::Scalar(number::Kind::Unsigned));
            let launcher = rays::launcher(log, &self.launch()?, &payload)?;
            first = numbered(&[add(Flags::RAYGEN_KHR, launcher)], 0);
        }
        let tables = [vec![first], misses, hits, callables];
        Ok((stages, Work::Trace(Trace { size: log.size, tables })))
    }

    fn launch(&mut self) -> Result<Launch> {
        let kind = self.reflection.stage;
        if kind == Kind::Callable {
            return Ok(Launch::Call);
        }
        let scene = self.add_scene(scene(kind == Kind::Intersection, OWN_HIT_RECORD));
        let binding = self.bind_own(Descriptor::Scene(scene))?;
        Ok(Launch::Trace { binding, mask: if kind == Kind::Miss { 0 } else { 0xff } })
    }

    /// DXIL reads it as a constant buffer, as a local root signature would give it.
    fn record(&mut self) -> Result<Vec<u8>> {
        let record = self.reflection.shader_record.as_ref();
        match self.fill_inline(record, &self.data.record, "record")? {
            Some(id) if self.job.buffers[id.0].addresses.is_empty() => {
                Ok(self.job.buffers[id.0].bytes.clone())
            }
            Some(_) => unsupported("a shader record that holds an address"),
            None => Ok(Vec::new()),
        }
    }

    fn make_log(&mut self, payload: Option<&Shape>, attributes: Option<&Shape>) -> Result<Log> {
        if attributes.is_some_and(|shape| shape.words() > rays::PAYLOAD - rays::ATTRIBUTES) {
            return unsupported("hit attributes of more than 32 bytes");
        }
        let (size, stride) = (self.data.size, rays::PAYLOAD + payload.map_or(1, Shape::words));
        let count = size[0].saturating_mul(size[1]);
        check_size("the rays", (4 * stride as usize).saturating_mul(count as usize))?;
        let mut given = Given::new(&self.data.payload);
        let mut words = Vec::new();
        for index in 0..count {
            words.extend(self.ray(index));
            words.resize(words.len() + (rays::PAYLOAD - rays::MISSES) as usize, 0);
            words.extend(payload.map_or(vec![0], |shape| self.payload(shape, index, &mut given)));
        }
        let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
        let buffer = self.job.add_buffer(bytes.into());

        let floats = |count| vec![Encoding::F32; count];
        for (name, first, encodings) in [
            ("misses", rays::MISSES, Some(floats(2))),
            ("hits", rays::HITS, Some(floats(2))),
            ("calls", rays::CALLS, Some(floats(2))),
            ("rays", rays::RAYS, Some(floats(9))),
            ("HitKind", rays::HIT_KIND, Some(floats(1))),
            ("attributes", rays::ATTRIBUTES, attributes.map(Shape::encodings)),
            ("payload", rays::PAYLOAD, payload.map(Shape::encodings)),
        ] {
            if let Some(encodings) = encodings {
                self.watch_parts(
                    name,
                    buffer,
                    (0..count).map(|at| at * stride + first),
                    &encodings,
                );
            } else if self.reflection.target == Target::Spirv {
                self.undefined.insert(name.into());
            }
        }
        Ok(Log { binding: self.bind_own(Descriptor::Storage(buffer))?, size, stride })
    }

    /// The bits of a launched ray's origin and direction. It starts in z = -1 and runs along z.
    fn ray(&self, index: u32) -> impl Iterator<Item = u32> {
        let mut seeded = self.seeded(("ray", index));
        let mut spread = |size: f64| size * (seeded.number(Encoding::F32).as_f64().abs() - 0.5);
        let usual = [spread(4.), spread(4.), -1., spread(0.25), spread(0.25), 1.];
        (0..6).zip(usual).map(move |(at, usual)| {
            let given = self.given_input(["origin", "direction"][at as usize / 3], index, at % 3);
            (given.map_or(usual, Number::as_f64) as f32).to_bits()
        })
    }

    fn watch_parts(
        &mut self,
        name: &str,
        buffer: BufferId,
        starts: impl Iterator<Item = u32>,
        encodings: &[Encoding],
    ) {
        let cell = |(word, &encoding): (u32, _)| Cell { offset: 4 * word as usize, encoding };
        let cells = starts.flat_map(|start| (start..).zip(encodings).map(cell));
        self.watch(name.into(), buffer, cells.collect());
    }
}
