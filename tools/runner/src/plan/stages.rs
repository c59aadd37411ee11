//! What each stage needs around it to run: a dispatch, a draw, partner stages, targets.

use std::collections::BTreeMap;

use ash::vk;
use bake_interface::Stage as Kind;
use rspirv::binary::Assemble;
use rspirv::dr::Module;
use rspirv::spirv::{BuiltIn, Capability, StorageClass};

use super::outputs::CLEAR;
use super::{Planner, Reading, check_known, check_size};
use crate::Number;
use crate::error::{Error, Result, unsupported};
use crate::format::Format;
use crate::job::{Draw, Image, ImageId, OVERSCAN, Stage, Work};
use crate::number::{Cell, Encoding};
use crate::outcome::DEPTH;
use crate::spirv::partners::{self, Feed};
use crate::spirv::{self, Interface, Slot};

const CLEAR_DEPTH: [u8; 4] = 0.987_654_3f32.to_le_bytes();

/// A triangle that covers the picture, with unequal depths and `w`s so that both matter.
const TRIANGLE: [[f64; 4]; 3] =
    [[-1.0, -1.0, 0.25, 1.0], [3.75, -1.25, 0.625, 1.25], [-1.5, 4.5, 1.125, 1.5]];

impl Planner<'_> {
    /// By default, two groups along x, and along y if a group is more than a row.
    pub(super) fn groups(&self) -> [u32; 3] {
        let is_flat = self.reflection.workgroup_size.is_none_or(|size| size[1] == 1);
        self.data.groups.unwrap_or([2, if is_flat { 1 } else { 2 }, 1])
    }

    pub(super) fn stages(&mut self) -> Result<(Vec<Stage>, Work)> {
        use vk::ShaderStageFlags as Flags;
        self.check_inputs_known()?;
        let mut module = spirv::parse(&self.program.spirv)?;
        if spirv::declares(&module, Capability::SparseResidency) {
            // lavapipe crashes if the image is not a sparse one.
            return unsupported("a shader that asks which texels are resident");
        }
        match self.reflection.stage {
            Kind::Compute => {
                let stage = self.own_stage(Flags::COMPUTE, spirv::words(&self.program.spirv)?)?;
                Ok((vec![stage], Work::Dispatch(self.groups())))
            }
            Kind::Vertex => {
                let mut draw =
                    self.draw_vertices(spirv::interface(&module, StorageClass::Input)?.slots)?;
                let count = draw.vertices.len() * draw.instances.len();
                draw.capture = self.capture_outputs(&mut module, count)?;
                Ok((vec![self.own_stage(Flags::VERTEX, module.assemble())?], Work::Draw(draw)))
            }
            Kind::Fragment => {
                let partner = Stage::generated(Flags::VERTEX, self.feed_fragments(&mut module)?);
                let stage = self.own_stage(Flags::FRAGMENT, module.assemble())?;
                let outputs = spirv::interface(&module, StorageClass::Output)?;
                let draw = self.draw_picture(&outputs, spirv::discards(&module))?;
                Ok((vec![partner, stage], Work::Draw(draw)))
            }
            Kind::Geometry => self.geometry(module),
            Kind::TessControl => self.hull(module),
            Kind::TessEval => self.domain(module),
            Kind::Task | Kind::Mesh => self.meshes(module),
            Kind::RayGen
            | Kind::ClosestHit
            | Kind::AnyHit
            | Kind::Miss
            | Kind::Intersection
            | Kind::Callable => self.rays(&module),
            stage => unsupported(format!("a {stage} shader")),
        }
    }

    pub(super) fn own_stage(&self, kind: vk::ShaderStageFlags, words: Vec<u32>) -> Result<Stage> {
        let (entry_point, constants) = (self.program.entry_point.clone(), self.constants()?);
        Ok(Stage { kind, words, entry_point, constants })
    }

    /// The specialisation constants that the data sets: each one's id and bytes.
    pub(super) fn constants(&self) -> Result<Vec<(u32, Vec<u8>)>> {
        let keys =
            |constant: &bake_interface::Constant| [constant.name.clone(), constant.id.to_string()];
        let known: Vec<String> = self.reflection.constants.iter().flat_map(keys).collect();
        check_known("constant", self.data.constants.keys(), &known)?;
        let mut constants = Vec::new();
        for constant in &self.reflection.constants {
            let given = keys(constant).iter().find_map(|key| self.data.constants.get(key));
            let Some(&value) = given else { continue };
            let encoding = Encoding::from(constant.scalar);
            let bits = encoding.bits(value);
            if !constant.frozen {
                constants.push((constant.id, bits.to_le_bytes()[..encoding.size].to_vec()));
            } else if bits != constant.bits {
                let (name, frozen) = (&constant.name, encoding.read(&constant.bits.to_le_bytes()));
                return Err(Error::Input(format!(
                    "`{name}` is frozen at {frozen}; set it to {value} in bake.toml's `constants`"
                )));
            }
        }
        Ok(constants)
    }

    pub(super) fn draw_vertices(&mut self, inputs: Vec<Slot>) -> Result<Draw> {
        let &crate::Data { vertices, instances, first_vertex, first_instance, .. } = self.data;
        if vertices == 0 || vertices % 3 != 0 {
            return Err(Error::Input("`vertices` must be a positive multiple of 3".into()));
        }
        let mut draw = Draw {
            vertices: first_vertex..first_vertex.saturating_add(vertices),
            instances: first_instance..first_instance.saturating_add(instances),
            ..Draw::default()
        };
        let mut by_location: BTreeMap<u32, Vec<Slot>> = BTreeMap::new();
        for slot in inputs {
            by_location.entry(slot.location).or_default().push(slot);
        }
        if by_location.is_empty() {
            return Ok(draw);
        }
        let stride = 16 * by_location.len();
        let mut bytes = vec![0; check_size("vertices", stride * draw.vertices.end as usize)?];
        for (column, (&location, slots)) in by_location.iter().enumerate() {
            let format = Format::widest(slots[0].encoding.kind);
            draw.attributes.push((location, format.vulkan));
            for (slot, vertex) in slots.iter().flat_map(|s| (0..vertices).map(move |v| (s, v))) {
                let row = (first_vertex + vertex) as usize;
                let lanes = bytes[row * stride + 16 * column..][..16].chunks_mut(4);
                let lanes = lanes.skip(slot.component as usize);
                for (lane, value) in lanes.zip(self.slot_values(slot, vertex)) {
                    format.encoding.write(value, lane);
                }
            }
        }
        draw.vertex_buffer = Some(self.job.add_buffer(bytes.into()));
        Ok(draw)
    }

    /// A vertex shader that draws one triangle with the inputs that this module reads.
    fn feed_fragments(&self, module: &mut Module) -> Result<Vec<u32>> {
        let inputs = spirv::interface(module, StorageClass::Input)?;
        let location = inputs.slots.iter().map(|slot| slot.location + 1).max().unwrap_or(0);
        let reads_point = inputs.uses(BuiltIn::PointCoord);
        let mut outputs = self.triangle(inputs)?;
        if reads_point {
            // A triangle has none, so it gets the centre, as a point of one pixel does.
            spirv::move_builtin(module, BuiltIn::PointCoord, location);
            let slot = Slot { builtin: None, location, width: 2, ..Slot::position() };
            outputs.push((slot, vec![vec![Number::Float(0.5); 2]; 3]));
        }
        partners::vertex(&outputs)
    }

    /// The corners of that triangle: their positions first, and then these inputs.
    pub(super) fn triangle(&self, inputs: Interface) -> Result<Vec<Feed>> {
        if inputs.has_distances() {
            return unsupported("a fragment shader that reads clip or cull distances");
        }
        let mut positions = match self.data.inputs.get("Position").map(Vec::as_slice) {
            None => TRIANGLE.map(|corner| corner.map(Number::Float).to_vec()),
            Some([a, b, c]) if [a, b, c].iter().all(|corner| corner.len() == 4) => {
                [a.clone(), b.clone(), c.clone()]
            }
            Some(_) => return Err(Error::Input("`Position` needs 3 lists of 4 numbers".into())),
        };
        for along in positions.iter_mut().flat_map(|corner| &mut corner[..2]) {
            *along = Number::Float(along.as_f64() / f64::from(OVERSCAN));
        }
        let mut outputs = vec![(Slot::position(), positions.to_vec())];
        for slot in inputs.slots {
            let values = (0..3).map(|vertex| self.slot_values(&slot, vertex)).collect();
            outputs.push((slot, values));
        }
        Ok(outputs)
    }

    pub(super) fn draw_picture(&mut self, outputs: &Interface, may_discard: bool) -> Result<Draw> {
        if outputs.uses(BuiltIn::FragStencilRefEXT) {
            return unsupported("a fragment shader that writes the stencil reference");
        }
        let mut draw = Draw {
            vertices: 0..3,
            instances: 0..1,
            size: Some(self.data.size),
            inputs: self.input_attachments.clone(),
            dual_source: outputs.slots.iter().any(|slot| slot.blend_index > 0),
            ..Draw::default()
        };
        let mut by_location: BTreeMap<u32, Vec<&Slot>> = BTreeMap::new();
        for slot in outputs.slots.iter().filter(|slot| slot.used && slot.blend_index == 0) {
            by_location.entry(slot.location).or_default().push(slot);
        }
        for (location, slots) in by_location {
            let format = Format::widest(slots[0].encoding.kind);
            // Channels that the shader does not declare are left undefined.
            let channels =
                slots.iter().flat_map(|slot| slot.component..slot.component + slot.width);
            let name = format!("location {location}");
            draw.colours.insert(location, self.make_target(name, format, channels.collect())?);
        }
        // With no colour, the depth is all that shows which pixels were discarded.
        if outputs.uses(BuiltIn::FragDepth) || (draw.colours.is_empty() && may_discard) {
            draw.depth = Some(self.make_target(DEPTH.into(), Format::DEPTH, vec![0])?);
        }
        Ok(draw)
    }

    fn make_target(&mut self, name: String, format: Format, channels: Vec<u32>) -> Result<ImageId> {
        let (clear, usage) = match format.vulkan == Format::DEPTH.vulkan {
            true => (CLEAR_DEPTH, vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT),
            false => (CLEAR, vk::ImageUsageFlags::COLOR_ATTACHMENT),
        };
        let ([width, height], texel_size) = (self.data.size, format.texel_size());
        let size = (width as usize * height as usize).saturating_mul(texel_size);
        let texels = self.job.add_buffer(clear.repeat(check_size(&name, size)? / 4).into());
        let lane = |channel: u32| {
            let offsets = (4 * channel as usize..size).step_by(texel_size);
            (channel, offsets.map(|offset| Cell { offset, encoding: format.encoding }).collect())
        };
        self.watch_lanes(name, texels, &channels.into_iter().map(lane).collect(), Reading::All);
        Ok(self.job.add_image(Image {
            format: format.vulkan,
            view: vk::ImageViewType::TYPE_2D,
            extent: [width, height, 1],
            layers: 1,
            levels: 1,
            samples: 1,
            usage,
            texel_size,
            texels,
        }))
    }
}
