//! Which outputs depend on which inputs, and on the view index.
//!
//! Drivers use this to share work between views. The answer errs towards "depends": whatever
//! decides any branch counts for every phi and store.

use super::signature::Side;
use super::{Program, Stage};
use crate::llvm::{Effect, Intrinsic, Operation};

/// Past this many passes, every output is said to depend on everything that is read.
const MOST_PASSES: usize = 16;
/// The patch constants or primitive outputs come after the four streams.
const PATCH: usize = 4;

/// The inputs that a value depends on. Each mask has a bit for each scalar, four to a row.
#[derive(Clone, Copy, Default, PartialEq)]
struct Sources {
    inputs: u128,
    patch_inputs: u128,
    view: bool,
}

impl Sources {
    fn with(self, other: Self) -> Self {
        Self {
            inputs: self.inputs | other.inputs,
            patch_inputs: self.patch_inputs | other.patch_inputs,
            view: self.view | other.view,
        }
    }

    /// Says whether `other` added anything.
    fn add(&mut self, other: Self) -> bool {
        std::mem::replace(self, self.with(other)) != *self
    }
}

pub struct Dependencies {
    /// What each written output depends on, by stream and then by scalar.
    outputs: Vec<[Option<Sources>; 128]>,
    control: Sources,
}

/// How the scalars of one signature reach those of another.
pub struct Table {
    /// The count that comes before this table in the metadata.
    pub stated_scalars: u32,
    pub input_scalars: u32,
    /// For each output scalar, the inputs that it depends on.
    inputs: Vec<u128>,
    /// Whether each output scalar depends on the view index, unless an earlier table holds that.
    view: Vec<bool>,
}

fn words(bits: &[bool]) -> impl Iterator<Item = u32> {
    bits.chunks(32).map(|word| word.iter().rfold(0, |rest, &bit| rest << 1 | u32::from(bit)))
}

impl Table {
    pub fn on_view(&self) -> impl Iterator<Item = u32> {
        words(&self.view)
    }

    /// For each of the first `count` input scalars, the outputs that depend on it.
    pub fn on_inputs(&self, count: u32) -> impl Iterator<Item = u32> {
        (0..count).flat_map(|input| {
            let reached: Vec<_> = self.inputs.iter().map(|set| set >> input & 1 == 1).collect();
            words(&reached).collect::<Vec<_>>()
        })
    }
}

impl Dependencies {
    pub fn of(program: &Program) -> Self {
        let mut found = Self { outputs: vec![[None; 128]; PATCH + 1], control: Sources::default() };
        if program.outputs.elements.is_empty() && program.patch.elements.is_empty() {
            return found;
        }
        let mut sources = vec![Sources::default(); program.module.value_count()];
        let is_straight = program.functions.iter().all(|function| function.blocks.len() == 1);
        if !(0..MOST_PASSES).any(|_| !found.spread(program, &mut sources) || is_straight) {
            found.control = sources.into_iter().fold(found.control, Sources::with);
        }
        found
    }

    /// The tables, in the order that both the metadata and the container have them.
    pub fn tables(&self, program: &Program) -> Vec<Table> {
        let sources = |stream: usize, count: u32| {
            let outputs = self.outputs[stream][..count as usize].iter();
            outputs.map(|it| it.map_or_else(Sources::default, |it| it.with(self.control)))
        };
        let from_inputs = |stream, count| Table {
            stated_scalars: count,
            input_scalars: program.inputs.scalar_count(0),
            inputs: sources(stream, count).map(|it| it.inputs).collect(),
            view: sources(stream, count).map(|it| it.view).collect(),
        };
        let stream = |at: u32| from_inputs(at as usize, program.outputs.scalar_count(at));
        let patch = program.patch.scalar_count(0);
        match program.stage {
            Stage::Geometry(_) => (0..4).map(stream).collect(),
            Stage::Hull(_) | Stage::Mesh(_) => vec![stream(0), from_inputs(PATCH, patch)],
            Stage::Domain(_) => {
                let outputs = sources(0, program.outputs.scalar_count(0));
                let (inputs, view) = (outputs.map(|it| it.patch_inputs).collect(), Vec::new());
                vec![stream(0), Table { stated_scalars: patch, input_scalars: patch, inputs, view }]
            }
            _ => vec![stream(0)],
        }
    }

    /// Passes dependencies from operands to results, once. Says whether any set grew.
    fn spread(&mut self, program: &Program, sources: &mut [Sources]) -> bool {
        let module = &program.module;
        let mut grew = false;
        for (value, instruction) in program.instructions() {
            let operands = &instruction.operands;
            let mut found =
                operands.iter().map(|v| sources[v.index()]).fold(Sources::default(), Sources::with);
            let mut target = value;
            match instruction.operation {
                Operation::Call(Intrinsic::ViewId, _) => found.view = true,
                Operation::Call(intrinsic, _) => {
                    let side = Side::of(intrinsic);
                    let scalar = side.and_then(|side| match side {
                        Side::Inputs => program.inputs.scalar(module, operands),
                        Side::Outputs => program.outputs.scalar(module, operands),
                        Side::Patch => Some((PATCH, program.patch.scalar(module, operands)?.1)),
                    });
                    match side.zip(scalar) {
                        Some((_, (stream, at))) if instruction.effect == Effect::Writes => {
                            grew |= self.outputs[stream][at].get_or_insert_default().add(found);
                        }
                        Some((Side::Inputs, (_, at))) => found.inputs |= 1 << at,
                        Some((Side::Patch, (_, at))) => found.patch_inputs |= 1 << at,
                        Some((_, (stream, at))) => {
                            found = found.with(self.outputs[stream][at].unwrap_or_default());
                        }
                        None => {}
                    }
                }
                Operation::Store => target = module.array_of(operands[0]),
                Operation::Load => _ = found.add(sources[module.array_of(operands[0]).index()]),
                _ => {}
            }
            grew |= sources[target.index()].add(found);
        }
        let blocks = program.functions.iter().flat_map(|function| &function.blocks);
        for condition in blocks.filter_map(|block| block.exit.condition()) {
            self.control.add(sources[condition.index()]);
        }
        grew
    }
}
