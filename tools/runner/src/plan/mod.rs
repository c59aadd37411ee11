//! From a reflection to a job, and from the job's buffers back to named values.

pub mod bare;
mod blocks;
mod direct3d;
mod exact;
mod heaps;
mod images;
mod meshes;
mod metal;
mod outputs;
mod places;
mod primitives;
mod rays;
mod resources;
mod seeded;
mod sets;
mod stages;
pub mod tessellation;
mod varyings;

use std::collections::{BTreeMap, BTreeSet};

use bake_interface::{Reflection, Target};

use crate::error::{Error, Result};
use crate::job::{BufferId, Draw, ImageId, Job, Pass, Stage};
use crate::number::Cell;
use crate::shader::Program;
use crate::{Data, Number, Outcome, Output};

/// The most bytes that one resource may have.
const LARGEST_RESOURCE: usize = 64 << 20;

pub struct Plan {
    pub job: Job,
    watches: Vec<Watch>,
    undefined: BTreeSet<String>,
    /// DXIL must write all of its outputs, but need not write a task's payload.
    may_leave_undefined: bool,
}

/// Numbers that the shader may write.
struct Watch {
    name: String,
    buffer: BufferId,
    /// `None` stands for a component that no varying covers.
    cells: Vec<Option<Cell>>,
    reading: Reading,
}

impl Watch {
    fn of_hull(self) -> Self {
        Self { name: format!("hull {}", self.name), ..self }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Reading {
    All,
    /// Bytes that the shader must leave alone, of which only the changes are counted.
    Padding,
    /// Vertices of `stride` bytes and `width` numbers, as far as the last one that was written.
    Vertices {
        stride: usize,
        width: usize,
    },
    /// Numbers that are undefined until the shader stores to them.
    Stored,
}

struct Planner<'a> {
    reflection: &'a Reflection,
    program: &'a Program,
    data: &'a Data,
    job: Job,
    watches: Vec<Watch>,
    undefined: BTreeSet<String>,
    places: places::Places,
    input_attachments: BTreeMap<u32, ImageId>,
    /// Passes that follow the shader's own.
    afterwards: Vec<Pass>,
    /// The real stages that come before a domain shader, and the draw that feeds them.
    earlier: Option<(Vec<Stage>, Draw)>,
}

impl Plan {
    pub fn new(reflection: &Reflection, program: &Program, data: &Data) -> Result<Self> {
        let mut planner = Planner::new(reflection, program, data);
        let push_constants = planner.fill()?;
        planner.finish(push_constants)
    }

    /// A hull shader and its domain shader, whose outputs are the result.
    pub fn pair(shaders: [(&Reflection, &Program); 2], data: &Data) -> Result<Self> {
        let [hull_data, domain_data] = split_data(shaders.map(|(reflection, _)| reflection), data)?;
        let mut domain = Planner::new(shaders[1].0, shaders[1].1, &domain_data);
        let own_push_constants = domain.fill()?;

        // Each stage has resources of its own, and the hull shader's come after the others.
        let mut hull = Planner::new(shaders[0].0, shaders[0].1, &hull_data);
        (hull.job, hull.afterwards) = (domain.job, domain.afterwards);
        let push_constants = hull.fill()?.into_iter().chain(own_push_constants);
        let distance = domain.places.end();
        domain.earlier = Some(hull.before_domain(distance)?);
        let shift = |((set, binding), all): ((u32, u32), _)| ((set, binding + distance), all);
        domain.places.bindings.extend(hull.places.bindings.into_iter().map(shift));
        domain.watches.extend(hull.watches.into_iter().map(Watch::of_hull));
        (domain.job, domain.afterwards) = (hull.job, hull.afterwards);
        let longest = push_constants.max_by_key(|id| domain.job.buffers[id.0].bytes.len());
        domain.finish(longest)
    }

    /// Reads the results from the job's buffers, as the device left them.
    pub fn outcome(&self, buffers: &[Vec<u8>]) -> Outcome {
        let read = |watch: &Watch| Some((watch.name.clone(), self.read(watch, buffers)?));
        Outcome {
            outputs: self.watches.iter().filter_map(read).collect(),
            undefined: self.undefined.clone(),
            points: Vec::new(),
        }
    }

    fn read(&self, watch: &Watch, buffers: &[Vec<u8>]) -> Option<Output> {
        let (before, after) = (&self.job.buffers[watch.buffer.0].bytes, &buffers[watch.buffer.0]);
        let mut cells = &watch.cells[..];
        if let Reading::Vertices { stride, width } = watch.reading {
            let last = before.iter().zip(after).rposition(|(old, new)| old != new);
            cells = &cells[..last.map_or(0, |byte| byte / stride + 1) * width];
        }
        let value = |cell: &Cell| cell.encoding.read(&after[cell.offset..]);
        let is_changed = |cell: &Cell| before[cell.range()] != after[cell.range()];
        let changed = cells.iter().flatten().filter(|cell| is_changed(cell));
        let count = changed.filter(|cell| !value(cell).as_f64().is_nan()).count();
        let values = match watch.reading {
            Reading::Padding if count == 0 => return None,
            Reading::Padding => vec![Number::Integer(count as i128)],
            _ => cells.iter().map(|cell| cell.as_ref().map_or(Number::Integer(0), value)).collect(),
        };
        let is_undefined = |&index: &usize| {
            self.may_leave_undefined
                && cells[index]
                    .is_none_or(|it| watch.reading == Reading::Stored && !is_changed(&it))
        };
        let step = cells.iter().flatten().next().map_or(0.0, |cell| cell.encoding.step());
        let undefined = (0..cells.len()).filter(is_undefined).collect();
        Some(Output { values, written: count > 0, step, undefined })
    }
}

impl<'a> Planner<'a> {
    fn new(reflection: &'a Reflection, program: &'a Program, data: &'a Data) -> Self {
        Self {
            reflection,
            program,
            data,
            job: Job::default(),
            watches: Vec::new(),
            undefined: BTreeSet::new(),
            places: places::Places::new(data.seed),
            input_attachments: BTreeMap::new(),
            afterwards: Vec::new(),
            earlier: None,
        }
    }

    /// Makes and binds all that the reflection lists, and returns Vulkan's push constants.
    fn fill(&mut self) -> Result<Option<BufferId>> {
        self.fill_heaps()?;
        self.fill_resources()?;
        self.places.spread_samplers();
        let push_constants = self.fill_push_constants()?;
        self.fill_helpers()?;
        self.write_tables()?;
        Ok(push_constants)
    }

    fn finish(mut self, push_constants: Option<BufferId>) -> Result<Plan> {
        let (stages, work) = self.stages()?;
        let bindings = std::mem::take(&mut self.places.bindings);
        let mut pass = Pass { stages, bindings, push_constants, work };
        sets::close_gaps(&mut pass);
        self.job.passes.push(pass);
        self.job.passes.append(&mut self.afterwards);
        Ok(self.into_plan())
    }

    fn into_plan(self) -> Plan {
        let Self { job, watches, undefined, reflection, .. } = self;
        let may_leave_undefined =
            reflection.target == Target::Spirv || reflection.stage == bake_interface::Stage::Task;
        Plan { job, watches, undefined, may_leave_undefined }
    }

    fn watch(&mut self, name: String, buffer: BufferId, cells: Vec<Cell>) {
        let cells = cells.into_iter().map(Some).collect();
        self.watches.push(Watch { name, buffer, cells, reading: Reading::All });
    }
}

/// What the data gives to each shader of a pair.
fn split_data(pair: [&Reflection; 2], data: &Data) -> Result<[Data; 2]> {
    let resources = pair.iter().flat_map(|reflection| &reflection.resources);
    let names: Vec<String> = resources.map(|resource| resource.name.clone()).collect();
    check_known("resource", data.resources.keys(), &names)?;
    Ok(pair.map(|reflection| data.part_for(reflection)))
}

fn check_size(name: &str, size: usize) -> Result<usize> {
    match size {
        1..=LARGEST_RESOURCE => Ok(size),
        _ => Err(Error::Input(format!(
            "`{name}` would take {size} bytes, and must take from 1 to {LARGEST_RESOURCE}"
        ))),
    }
}

/// Refuses a key of the data file that matches nothing, since it is most likely misspelt.
fn check_known<'a>(
    what: &str,
    given: impl IntoIterator<Item = &'a String>,
    known: &[String],
) -> Result<()> {
    match given.into_iter().find(|name| !known.contains(name)) {
        Some(name) => Err(Error::Input(format!(
            "the data names the {what} `{name}`, but the shader has only: {}",
            known.join(", ")
        ))),
        None => Ok(()),
    }
}
