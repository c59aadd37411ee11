//! From a reflection to a job, and from the job's buffers back to named values.

mod blocks;
mod formats;
mod images;
mod places;
mod resources;
mod seeded;
mod stages;
mod varyings;

use std::collections::{BTreeMap, BTreeSet};

use bake_interface::Reflection;

use crate::error::{Error, Result};
use crate::job::{BufferId, ImageId, Job, Pass};
use crate::number::Cell;
use crate::shader::Program;
use crate::{Data, Number, Outcome, Output};

/// The most bytes that one resource may have.
const LARGEST_RESOURCE: usize = 64 << 20;

pub struct Plan {
    pub job: Job,
    watches: Vec<Watch>,
    undefined: BTreeSet<String>,
}

/// Numbers that the shader may write.
struct Watch {
    name: String,
    buffer: BufferId,
    cells: Vec<Cell>,
    /// Whether these are bytes that it must leave alone, of which only the changes are counted.
    padding: bool,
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
}

impl Plan {
    pub fn new(reflection: &Reflection, program: &Program, data: &Data) -> Result<Self> {
        let mut planner = Planner {
            reflection,
            program,
            data,
            job: Job::default(),
            watches: Vec::new(),
            undefined: BTreeSet::new(),
            places: places::Places::new(data.seed),
            input_attachments: BTreeMap::new(),
            afterwards: Vec::new(),
        };
        planner.fill_resources()?;
        let push_constants = planner.fill_push_constants()?;
        planner.fill_helpers()?;
        let bindings = planner.finish_bindings()?;
        let (stages, work) = planner.stages()?;

        let Planner { mut job, watches, undefined, afterwards, .. } = planner;
        job.passes.push(Pass { stages, bindings, push_constants, work });
        job.passes.extend(afterwards);
        Ok(Self { job, watches, undefined })
    }

    /// Reads the results from the job's buffers, as the device left them.
    pub fn outcome(&self, buffers: &[Vec<u8>]) -> Outcome {
        let read = |watch: &Watch| {
            let (before, after) =
                (&self.job.buffers[watch.buffer.0].bytes, &buffers[watch.buffer.0]);
            let value = |cell: &Cell| cell.encoding.read(&after[cell.offset..]);
            let changed = watch.cells.iter().filter(|c| before[c.range()] != after[c.range()]);
            let count = changed.filter(|cell| !value(cell).as_f64().is_nan()).count();
            let values = match watch.padding {
                true if count == 0 => return None,
                true => vec![Number::Integer(count as i128)],
                false => watch.cells.iter().map(value).collect(),
            };
            let step = watch.cells.first().map_or(0.0, |cell| cell.encoding.step());
            Some((watch.name.clone(), Output { values, written: count > 0, step }))
        };
        Outcome {
            outputs: self.watches.iter().filter_map(read).collect(),
            undefined: self.undefined.clone(),
        }
    }
}

impl Planner<'_> {
    fn watch(&mut self, name: String, buffer: BufferId, cells: Vec<Cell>) {
        self.watches.push(Watch { name, buffer, cells, padding: false });
    }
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
