//! Plans one draw through real vertex, control and evaluation stages, on Vulkan and on Metal.
//! Metal's plan follows the steps of docs/metal.md, and knows only the reflection.

use ash::vk::ShaderStageFlags as Flags;
use bake_interface::{Place, Reflection, StageBuffer, Tessellation};
use rspirv::binary::Assemble;
use rspirv::spirv::{ExecutionMode, StorageClass};

use super::metal::slot;
use super::primitives::MOST_VERTICES;
use super::{Plan, Planner, Reading, Watch, check_known, check_size};
use crate::error::{Error, Result};
use crate::job::metal::{Pass, Tessellating, Work};
use crate::job::{BufferId, Descriptor, Draw, Indices, Source};
use crate::metal::Entry;
use crate::number::{Cell, Encoding};
use crate::shader::Program;
use crate::spirv::{self, Slot};
use crate::{Data, Shader};

/// What a buffer between two stages holds at first. As floats and as indices, these are huge.
const UNWRITTEN: u8 = 0x7e;
/// The bytes after such a buffer, which no thread may change.
const GUARD: usize = 1024;
const LABELS: [&str; 2] = ["vertex", "hull"];

/// The size of a draw.
#[derive(Clone, Copy)]
pub struct Patches {
    vertices_each: u32,
    /// The vertices or indices of one instance.
    count: u32,
    pub in_instance: u32,
    pub in_all: u32,
}

impl Patches {
    fn of(data: &Data, control_points: u32) -> Result<Self> {
        let vertices_each = data.patch_vertices.unwrap_or(control_points);
        let count = match data.indices.len() {
            0 => vertices_each.saturating_mul(data.primitives),
            count => count as u32,
        };
        let in_instance = count.checked_div(vertices_each).unwrap_or(0);
        match in_instance.saturating_mul(data.instances) {
            in_all @ 1..=256 => Ok(Self { vertices_each, count, in_instance, in_all }),
            _ => Err(Error::Input("a draw must have 1 to 256 patches".into())),
        }
    }

    /// The most vertices that a run can capture.
    pub fn room(self) -> usize {
        2 * MOST_VERTICES * self.in_all as usize
    }
}

/// What the data gives to each stage.
fn split(stages: [&Reflection; 3], data: &Data, patches: Patches) -> Result<[Data; 3]> {
    let names = stages.iter().flat_map(|it| &it.resources).map(|it| it.name.clone());
    check_known("resource", data.resources.keys(), &Vec::from_iter(names))?;
    let [mut vertex, mut control, evaluation] = stages.map(|it| data.part_for(it));
    let highest = data.indices.iter().max();
    let rows = highest.map_or(patches.count, |it| it.saturating_add(1));
    vertex.vertices = rows.min(u32::MAX - 2).next_multiple_of(3);
    control.inputs.clear();
    Ok([vertex, control, evaluation])
}

impl Planner<'_> {
    fn draw_patches(&mut self, attributes: Vec<Slot>, patches: Patches) -> Result<Draw> {
        self.check_inputs_known()?;
        let mut draw = self.draw_vertices(attributes)?;
        draw.source = Source::Patches(patches.vertices_each);
        draw.vertices.end = draw.vertices.start.saturating_add(patches.count);
        let (values, size) =
            (self.data.indices.clone(), if self.data.short_indices { 2 } else { 4 });
        if !values.is_empty() {
            let bytes = values.iter().flat_map(|it| it.to_le_bytes().into_iter().take(size));
            let buffer = self.job.add_buffer(Vec::from_iter(bytes).into());
            draw.indices = Some(Indices { buffer, size: size as u32, values });
        }
        Ok(draw)
    }

    /// Takes over the job that an earlier planner began.
    fn continue_from(&mut self, other: &mut Planner) {
        self.job = std::mem::take(&mut other.job);
        self.afterwards = std::mem::take(&mut other.afterwards);
    }

    fn adopt_watches(&mut self, other: &mut Planner, label: &str) {
        let named = |it: Watch| Watch { name: format!("{label} {}", it.name), ..it };
        self.watches.extend(other.watches.drain(..).map(named));
    }

    fn add_stage_buffer(&mut self, name: &str, stride: u32, count: u32) -> Result<BufferId> {
        let size = check_size(name, stride as usize * count as usize)?;
        let buffer = self.job.add_buffer(vec![UNWRITTEN; size + GUARD].into());
        let cell = |offset| Some(Cell { offset, encoding: Encoding::U32 });
        let cells = (size..size + GUARD).step_by(4).map(cell).collect();
        let name = format!("past the end of {name}");
        self.watches.push(Watch { name, buffer, cells, reading: Reading::Padding });
        Ok(buffer)
    }

    fn bind_all<const N: usize>(&mut self, buffers: [(Place, BufferId); N]) -> Result<()> {
        buffers.into_iter().try_for_each(|(at, id)| self.bind(at, 0, Descriptor::Storage(id)))
    }

    fn metal_pass(&mut self, entry: Entry, work: Tessellating) -> Result<Pass> {
        let arguments = std::mem::take(&mut self.places.metal);
        arguments.into_pass(self.reflection, &mut self.job, entry, Work::Tessellating(work))
    }
}

/// A run on Vulkan, whose evaluation stage has three more outputs from `first_added` on.
pub struct OnVulkan {
    pub plan: Plan,
    pub patches: Patches,
    pub first_added: u32,
    pub is_quad: bool,
}

impl OnVulkan {
    pub fn new(stages: [&Shader; 3], data: &Data) -> Result<Self> {
        let [vertex, control, evaluation] = stages.map(|it| spirv::parse(&it.code));
        let (mut earlier, (evaluation, first_added)) =
            ([vertex?, control?], spirv::expose_domain_point(evaluation?)?);
        let mode = |mode| spirv::mode(&earlier[1], mode).or(spirv::mode(&evaluation, mode));
        let is_quad = mode(ExecutionMode::Quads).is_some();
        let patches = Patches::of(data, mode(ExecutionMode::OutputVertices).unwrap_or(0))?;
        let mut data = split(stages.map(|it| &it.reflection), data, patches)?;
        data[2].primitives = (patches.room() / MOST_VERTICES) as u32;
        let mut programs = stages.map(|it| Program {
            entry_point: it.reflection.entry_point.clone(),
            ..Program::default()
        });
        programs[2].spirv = evaluation.assemble().into_iter().flat_map(u32::to_le_bytes).collect();
        let [vertex, control, mut last] =
            [0, 1, 2].map(|at| Planner::new(&stages[at].reflection, &programs[at], &data[at]));

        // Each stage has resources of its own, at bindings past those of the stages before.
        let mut push_constants = Vec::from_iter(last.fill()?);
        let (mut modules, mut draw) = (Vec::new(), Draw::default());
        let kinds = [Flags::VERTEX, Flags::TESSELLATION_CONTROL];
        for (at, mut planner) in [vertex, control].into_iter().enumerate() {
            planner.continue_from(&mut last);
            push_constants.extend(planner.fill()?);
            if at == 0 {
                let attributes = spirv::interface(&earlier[0], StorageClass::Input)?.slots;
                draw = planner.draw_patches(attributes, patches)?;
            }
            let distance = last.places.end();
            spirv::shift_bindings(&mut earlier[at], distance);
            modules.push(planner.own_stage(kinds[at], earlier[at].assemble())?);
            last.continue_from(&mut planner);
            last.adopt_watches(&mut planner, LABELS[at]);
            let shift = |((set, binding), all): ((u32, u32), _)| ((set, binding + distance), all);
            last.places.bindings.extend(planner.places.bindings.into_iter().map(shift));
        }
        last.earlier = Some((modules, draw));
        let longest =
            push_constants.into_iter().max_by_key(|id| last.job.buffers[id.0].bytes.len());
        Ok(Self { plan: last.finish(longest)?, patches, first_added, is_quad })
    }
}

pub struct OnMetal {
    pub plan: Plan,
    pub passes: [Pass; 3],
    pub patches: Patches,
    pub factors: BufferId,
}

fn given<T>(field: Option<T>) -> Result<T> {
    field.ok_or_else(|| Error::Input("a stage's reflection lacks a part of `tessellation`".into()))
}

/// The two stages around a buffer must agree on its stride.
fn shared(writer: Option<StageBuffer>, reader: Option<StageBuffer>) -> Result<([Place; 2], u32)> {
    let (writer, reader) = (given(writer)?, given(reader)?);
    match writer.stride == reader.stride {
        true => Ok(([writer.place, reader.place], writer.stride)),
        false => Err(Error::Metal("two stages give one buffer different strides".into())),
    }
}

impl OnMetal {
    pub fn new(stages: [&Shader; 3], data: &Data) -> Result<Self> {
        let [first, second, third] = stages.map(|it| given(it.reflection.tessellation.as_ref()));
        let needs: [&Tessellation; 3] = [first?, second?, third?];
        let control_points = given(needs[1].control_points)?;
        let patches = Patches::of(data, control_points)?;
        let mut parts = split(stages.map(|it| &it.reflection), data, patches)?;
        parts[2].vertices = (data.points.len() as u32).max(1).next_multiple_of(3);
        parts[2].instances = 1;
        let program = Program::default();
        let [mut vertex, mut control, mut last] =
            [0, 1, 2].map(|at| Planner::new(&stages[at].reflection, &program, &parts[at]));
        let (of_vertices, vertex_stride) = shared(needs[0].vertices, needs[1].vertices)?;
        let (of_patches, patch_stride) = shared(needs[1].patches, needs[2].patches)?;

        vertex.fill()?;
        let entry = Entry::read(stages[0], &vertex.constants()?)?;
        let attributes = entry.inputs.iter().filter_map(slot).filter(|it| it.builtin.is_none());
        let draw = vertex.draw_patches(attributes.collect(), patches)?;
        let index_size = draw.indices.as_ref().map_or(0, |it| it.size);
        let words = [patches.count, data.instances, patches.vertices_each, index_size];
        let words = vertex.job.add_buffer(words.map(u32::to_le_bytes).concat().into());
        let count = patches.count.saturating_mul(data.instances);
        let vertices = vertex.add_stage_buffer("vertices", vertex_stride, count)?;
        vertex.bind_all([
            (given(needs[0].draw)?, words),
            (given(needs[0].indices)?, draw.indices.as_ref().map_or(vertices, |it| it.buffer)),
            (of_vertices[0], vertices),
        ])?;
        let first = vertex.metal_pass(entry, Tessellating::Vertices { draw })?;

        control.continue_from(&mut vertex);
        control.fill()?;
        let of_factors = given(needs[1].factors)?;
        let written = control.add_stage_buffer("patches", patch_stride, patches.in_all)?;
        let factors = control.add_stage_buffer("factors", of_factors.stride, patches.in_all)?;
        control.bind_all([
            (given(needs[1].draw)?, words),
            (of_vertices[1], vertices),
            (of_patches[0], written),
            (of_factors.place, factors),
        ])?;
        let [group, ..] = given(stages[1].reflection.workgroup_size)?;
        let threads = patches.in_all * control_points;
        let threads = if data.whole_groups { threads.next_multiple_of(group) } else { threads };
        let entry = Entry::read(stages[1], &control.constants()?)?;
        let second = control.metal_pass(entry, Tessellating::Control { threads, group })?;

        last.continue_from(&mut control);
        last.fill()?;
        last.bind_all([(of_patches[1], written)])?;
        let entry = Entry::read(stages[2], &last.constants()?)?;
        let (draw, stride, offsets) = last.metal_vertices(&entry)?;
        let points = data.points.clone();
        let third =
            last.metal_pass(entry, Tessellating::Points { draw, stride, offsets, points })?;
        last.adopt_watches(&mut vertex, LABELS[0]);
        last.adopt_watches(&mut control, LABELS[1]);
        Ok(Self { plan: last.into_plan(), passes: [first, second, third], patches, factors })
    }
}
