//! Plans a run of MSL on the CPU. The data and the outputs' names are those of a Vulkan run.

use std::collections::BTreeMap;

use bake_interface::{MetalClass, Place, Reflection, Stage, Type, Varying};
use rspirv::spirv::BuiltIn;

use super::{Plan, Planner};
use crate::error::{Error, Result, unsupported};
use crate::job::metal::{Handle, Pass, Work};
use crate::job::{Buffer, BufferId, Descriptor, Draw, Job};
use crate::metal::{Entry, Port, Role};
use crate::number::Encoding;
use crate::shader::Program;
use crate::spirv::{Captured, Interface, Slot};
use crate::{Data, Shader};

/// What a host has bound to one function.
#[derive(Default)]
pub struct Arguments {
    buffers: BTreeMap<u32, BufferId>,
    handles: BTreeMap<(MetalClass, u32), Handle>,
    /// By buffer index, then by id.
    argument_buffers: BTreeMap<u32, BTreeMap<u32, Descriptor>>,
}

fn misplaced(what: Descriptor, place: impl std::fmt::Debug) -> Error {
    Error::Metal(format!("the reflection puts {what:?} at {place:?}, where it cannot go"))
}

impl Arguments {
    pub fn put(&mut self, place: Place, element: u32, what: Descriptor) -> Result<()> {
        let mut member = |index, id: u32| {
            *self.argument_buffers.entry(index).or_default().entry(id).or_insert(what) == what
        };
        let fits = match (place, what, Handle::of(what)) {
            (_, Descriptor::Scene(_), _) => return unsupported("a ray query on the CPU"),
            // A static sampler is part of the code.
            (Place::Native, Descriptor::Sampler(_), _) => true,
            (Place::ArgumentBuffer { index }, ..) => member(index, element),
            (Place::ArgumentBufferMember { index, id }, ..) => member(index, id + element),
            (Place::Argument { class, index }, _, Some(handle)) => {
                *self.handles.entry((class, index + element)).or_insert(handle) == handle
            }
            (
                Place::Argument { class: MetalClass::Buffer, index },
                Descriptor::Uniform(buffer) | Descriptor::Storage(buffer),
                _,
            ) => *self.buffers.entry(index + element).or_insert(buffer) == buffer,
            _ => false,
        };
        if fits { Ok(()) } else { Err(misplaced(what, place)) }
    }

    /// Word `n` is the size of the buffer at index `n`.
    pub fn buffer_sizes(&self, job: &Job) -> Vec<u32> {
        let size = |id: &BufferId| job.buffers[id.0].bytes.len() as u32;
        (0..31).map(|index| self.buffers.get(&index).map_or(0, size)).collect()
    }

    /// Writes the argument buffers, 8 bytes an id, and binds them.
    pub fn into_pass(
        mut self,
        reflection: &Reflection,
        job: &mut Job,
        entry: Entry,
        work: Work,
    ) -> Result<Pass> {
        for (index, members) in std::mem::take(&mut self.argument_buffers) {
            let length = members.keys().last().map_or(0, |&last| last as usize + 1);
            let mut buffer = Buffer::from(vec![0; 8 * length]);
            for (id, what) in members {
                let offset = 8 * id as usize;
                match (what, Handle::of(what)) {
                    (_, Some(handle)) => {
                        buffer.bytes[offset..][..8].copy_from_slice(&handle.bits().to_le_bytes());
                    }
                    (Descriptor::Uniform(held) | Descriptor::Storage(held), _) => {
                        buffer.addresses.push((offset, held));
                    }
                    _ => return Err(misplaced(what, Place::ArgumentBufferMember { index, id })),
                }
            }
            let place = Place::Argument { class: MetalClass::Buffer, index };
            self.put(place, 0, Descriptor::Storage(job.add_buffer(buffer)))?;
        }
        let blocks =
            reflection.resources.iter().filter_map(|it| Some((it.place, it.block.as_ref()?)));
        let mut block_sizes = BTreeMap::new();
        for (place, block) in
            blocks.chain(reflection.push_constants.iter().map(|it| (it.place, &it.block)))
        {
            if let Place::Argument { index, .. } = place {
                let size: &mut u32 = block_sizes.entry(index).or_default();
                *size = block.size.max(*size);
            }
        }
        Ok(Pass { entry, block_sizes, buffers: self.buffers, handles: self.handles, work })
    }
}

impl Plan {
    pub fn metal(shader: &Shader, data: &Data) -> Result<(Self, Pass)> {
        let program = Program::default();
        let mut planner = Planner::new(&shader.reflection, &program, data);
        let stage = shader.reflection.stage;
        if !matches!(stage, Stage::Compute | Stage::Vertex | Stage::Fragment) {
            return unsupported(format!("a {stage} shader on the CPU"));
        }
        planner.check_inputs_known()?;
        planner.fill()?;
        let entry = Entry::read(shader, &planner.constants()?)?;
        let work = match stage {
            Stage::Vertex => {
                let (draw, stride, offsets) = planner.metal_vertices(&entry)?;
                Work::Vertices { draw, stride, offsets }
            }
            Stage::Fragment => planner.metal_fragments(&entry)?,
            _ => {
                let missing = || Error::Input("the reflection gives no workgroup size".into());
                let size = shader.reflection.workgroup_size.ok_or_else(missing)?;
                Work::Dispatch { groups: planner.groups(), size }
            }
        };
        let arguments = std::mem::take(&mut planner.places.metal);
        let pass = arguments.into_pass(&shader.reflection, &mut planner.job, entry, work)?;
        Ok((planner.into_plan(), pass))
    }
}

impl Planner<'_> {
    /// The draw, the stride and the offsets of [`Work::Vertices`].
    pub(super) fn metal_vertices(
        &mut self,
        entry: &Entry,
    ) -> Result<(Draw, usize, BTreeMap<usize, usize>)> {
        let inputs = entry.inputs.iter().filter_map(slot).filter(|it| it.builtin.is_none());
        let mut draw = self.draw_vertices(inputs.collect())?;
        // Metal needs a position, and a layer for each view, where the source may have neither.
        let is_reflected = |slot: &Slot| {
            let name = slot.builtin.map(|builtin| format!("{builtin:?}"));
            name.is_none() || self.reflection.outputs.iter().any(|it| it.builtin == name)
        };
        let (mut captured, mut offsets) = (Captured::default(), BTreeMap::new());
        for (index, port) in entry.outputs.iter().enumerate() {
            let Some(slot) = slot(port).filter(is_reflected) else { continue };
            offsets.insert(index, captured.stride);
            captured.push(Slot { encoding: Encoding { size: 4, ..slot.encoding }, ..slot });
        }
        let (stride, count) = (captured.stride, draw.vertices.len() * draw.instances.len());
        if stride > 0 {
            draw.capture = self.watch_streams([(0, captured)].into(), count)?;
        }
        Ok((draw, stride, offsets))
    }

    fn metal_fragments(&mut self, entry: &Entry) -> Result<Work> {
        let interface = |ports: &[Port]| {
            let slots = ports.iter().filter_map(slot);
            let (builtins, slots) = slots.partition(|slot: &Slot| slot.builtin.is_some());
            Interface { builtins, slots }
        };
        let corners = self.triangle(interface(&entry.inputs))?;
        // The source's components are compared, though a colour in the MSL may have more.
        let mut outputs = interface(&entry.outputs);
        let declared = |wide: &Slot| {
            let parts = self.reflection.outputs.iter().filter_map(|it| components(it, wide));
            Vec::from_iter(parts.map(|(component, width)| Slot {
                component,
                width,
                ..wide.clone()
            }))
        };
        outputs.slots = outputs.slots.iter().flat_map(declared).collect();
        Ok(Work::Fragments {
            draw: self.draw_picture(&outputs, entry.discards)?,
            corners,
            is_reversed: self.data.nudge % 2 == 1,
        })
    }
}

/// The first component, and the number of them, that an output has in this slot.
fn components(output: &Varying, slot: &Slot) -> Option<(u32, u32)> {
    let (rows, row) = match &output.ty {
        Type::Array { element, length, .. } => ((*length)?, &**element),
        row => (1, row),
    };
    let width = if let &Type::Vector { length, .. } = row { length } else { 1 };
    let is_here = slot.location.checked_sub(output.location?)? < rows;
    (is_here && output.blend_index == slot.blend_index).then_some((output.component, width))
}

/// A port as Vulkan names it, if it is one that a run feeds or compares.
pub(super) fn slot(port: &Port) -> Option<Slot> {
    let plain =
        Slot { builtin: None, width: port.width, encoding: port.encoding, ..Slot::position() };
    let builtin = match &port.role {
        &Role::Varying { location, component } => {
            return Some(Slot { location, component, ..plain });
        }
        &Role::Colour { location, blend_index } => {
            return Some(Slot { location, blend_index, ..plain });
        }
        Role::BuiltIn(name) => match name.as_str() {
            "position" => BuiltIn::Position,
            "point_size" => BuiltIn::PointSize,
            "clip_distance" => BuiltIn::ClipDistance,
            "render_target_array_index" => BuiltIn::Layer,
            "viewport_array_index" => BuiltIn::ViewportIndex,
            "depth" => BuiltIn::FragDepth,
            "stencil" => BuiltIn::FragStencilRefEXT,
            _ => return None,
        },
    };
    Some(Slot { builtin: Some(builtin), row: port.element, ..plain })
}
