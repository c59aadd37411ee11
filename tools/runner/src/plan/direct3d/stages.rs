//! What each stage needs around it to run on Direct3D 12.

use std::collections::BTreeMap;

use bake_d3d12::container::{Element, Interface as Container};
use bake_interface::Stage;
use rspirv::spirv::BuiltIn;

use super::{partner, signature};
use crate::error::{Error, Result, unsupported};
use crate::job::direct3d::{Captured, Semantic};
use crate::job::{Draw, Source, Work};
use crate::outcome::DEPTH;
use crate::plan::Planner;
use crate::plan::primitives::{MOST_VERTICES, PRIMITIVES};
use crate::spirv::{self, Slot};
use crate::{Number, Shader};

/// A geometry shader writes at most 1,024 numbers in each of its 32 invocations.
const MOST_GEOMETRY_NUMBERS: usize = 1024 * 32;

pub struct Staged {
    pub work: Work,
    pub partner: Option<String>,
    pub attributes: Vec<Semantic>,
    pub captured: Vec<Captured>,
}

/// A draw, and the HLSL of its vertex shader.
type Fed = (Draw, String);

fn container(shader: &Shader) -> Result<Container> {
    let read = Container::read(&shader.code, shader.reflection.stage);
    read.ok_or_else(|| Error::Input("the code is not a DXIL container".into()))
}

impl Planner<'_> {
    /// `patches` is what feeds the hull shader before this domain shader.
    pub(super) fn stage(&mut self, shader: &Shader, patches: Option<Fed>) -> Result<Staged> {
        let container = container(shader)?;
        let plain = |work| Staged { work, partner: None, attributes: vec![], captured: vec![] };
        let primitives = self.data.primitives as usize;
        let ((mut draw, partner), most) = match (self.reflection.stage, patches) {
            (Stage::Compute, _) => return Ok(plain(Work::Dispatch(self.groups()))),
            (Stage::Vertex, _) => {
                let (slots, semantics) = signature::attributes(self.reflection);
                let mut draw = self.draw_vertices(slots)?;
                let count = draw.vertices.len() * draw.instances.len();
                let captured = self.stream_out(&mut draw, &container.outputs, count)?;
                let attributes = semantics.iter().map(|it| signature::semantic(it));
                let attributes = attributes.collect::<Result<_>>()?;
                return Ok(Staged { attributes, captured, ..plain(Work::Draw(draw)) });
            }
            (Stage::Fragment, _) => {
                let (draw, partner) = self.picture(&container)?;
                return Ok(Staged { partner: Some(partner), ..plain(Work::Draw(draw)) });
            }
            (Stage::Geometry, _) => {
                let input = PRIMITIVES.iter().find(|it| it.2 == container.vertices);
                let Some(&(_, topology, corners)) = input else {
                    return unsupported("a geometry shader that takes patches");
                };
                let numbers = container.outputs.iter().map(|it| it.mask.count_ones() as usize);
                // Strips are captured as lists, which are up to three times as long.
                let most = 3 * MOST_GEOMETRY_NUMBERS / numbers.sum::<usize>().max(1);
                (self.feed(&container, Source::Primitives(topology), corners)?, most * primitives)
            }
            (Stage::TessEval, Some(patches)) => (patches, MOST_VERTICES * primitives),
            (stage, _) => return unsupported(format!("a {stage} shader alone on Direct3D 12")),
        };
        let captured = self.stream_out(&mut draw, &container.outputs, most)?;
        Ok(Staged { partner: Some(partner), captured, ..plain(Work::Draw(draw)) })
    }

    pub(super) fn feed_patches(&self, hull: &Shader) -> Result<Fed> {
        let container = container(hull)?;
        self.feed(&container, Source::Patches(container.input_points), container.input_points)
    }

    fn feed(&self, container: &Container, source: Source, corners: u32) -> Result<Fed> {
        let draw = self.draw_primitives(source, corners)?;
        let inputs = signature::interface(&container.inputs)?;
        Ok((draw, partner::vertex_shader(self.feeds(inputs, self.data.primitives, corners)?)))
    }

    fn stream_out(
        &mut self,
        draw: &mut Draw,
        outputs: &[Element],
        vertices: usize,
    ) -> Result<Vec<Captured>> {
        let outputs = signature::interface(outputs)?;
        if outputs.has_distances() {
            return unsupported("a shader whose clip or cull distances vkd3d does not stream out");
        }
        let (mut streams, mut captured) = (BTreeMap::<u32, spirv::Captured>::new(), Vec::new());
        for slot in outputs.builtins.into_iter().chain(outputs.slots) {
            let (Slot { stream, width, .. }, semantic) = (&slot, signature::semantic(&slot.name)?);
            captured.push(Captured { stream: *stream, semantic, width: *width });
            streams.entry(*stream).or_default().push(slot);
        }
        draw.capture = self.watch_streams(streams, vertices)?;
        Ok(captured)
    }

    fn picture(&mut self, container: &Container) -> Result<Fed> {
        let inputs = signature::interface(&container.inputs)?;
        let position = inputs.builtins.iter().find(|it| it.builtin == Some(BuiltIn::Position));
        let free_row = container.inputs.iter().map(|it| it.register.saturating_add(1)).max();
        let location = position.map_or(free_row.unwrap_or(0), |slot| slot.location);
        let mut feeds = self.triangle(inputs)?;
        // Y points up in Direct3D's clip space, and the triangle must cover the same pixels.
        let (slot, corners) = &mut feeds[0];
        (slot.name, slot.location) = ("SV_Position".into(), location);
        corners.iter_mut().for_each(|it| it[1] = Number::Float(-it[1].as_f64()));

        let mut outputs = signature::interface(&container.outputs)?;
        if self.reflection.outputs.iter().any(|output| output.blend_index > 0) {
            outputs.slots.iter_mut().for_each(|slot| slot.blend_index = slot.location);
        }
        // A container does not say whether its code discards.
        if outputs.slots.is_empty() && !outputs.uses(BuiltIn::FragDepth) {
            self.undefined.insert(DEPTH.into());
        }
        Ok((self.draw_picture(&outputs, true)?, partner::vertex_shader(feeds)))
    }
}
