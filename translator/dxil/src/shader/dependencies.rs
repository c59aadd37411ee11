//! Which outputs depend on which inputs, and on the view index.
//!
//! Drivers use this to share work between views. The answer errs towards "depends": whatever
//! decides any branch counts for every phi and store.

use super::Shader;
use super::signature::reads_input;
use crate::llvm::{Intrinsic, Operation};

/// Sets of output scalars, four to a row.
pub struct Dependencies {
    pub on_view: u128,
    /// By input scalar.
    pub on_input: [u128; 128],
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Sources {
    inputs: u128,
    view: bool,
}

impl Sources {
    fn with(self, other: Self) -> Self {
        Self { inputs: self.inputs | other.inputs, view: self.view | other.view }
    }
}

/// Past this many passes, every output is said to depend on everything that is read.
const MOST_PASSES: usize = 16;

impl Dependencies {
    pub fn of(shader: &Shader) -> Self {
        let mut dependencies = Self { on_view: 0, on_input: [0; 128] };
        if shader.outputs.elements.is_empty() {
            return dependencies;
        }
        let mut sources = vec![Sources::default(); shader.module.value_count()];
        let mut control = Sources::default();
        let is_straight = shader.functions.iter().all(|function| function.blocks.len() == 1);
        let settled =
            (0..MOST_PASSES).any(|_| !spread(shader, &mut sources, &mut control) || is_straight);
        if !settled {
            control = sources.iter().copied().fold(control, Sources::with);
        }
        for (call, intrinsic, arguments) in shader.calls() {
            if intrinsic != Intrinsic::StoreOutput {
                continue;
            }
            let Some(output) = shader.outputs.scalar(&shader.module, arguments) else { continue };
            let Sources { mut inputs, view } = sources[call.index()].with(control);
            dependencies.on_view |= u128::from(view) << output;
            while inputs != 0 {
                dependencies.on_input[inputs.trailing_zeros() as usize] |= 1 << output;
                inputs &= inputs - 1;
            }
        }
        dependencies
    }

    /// A set of outputs as the words that hold `scalars` bits.
    pub fn words(set: u128, scalars: u32) -> impl Iterator<Item = u32> {
        (0..scalars.div_ceil(32)).map(move |word| (set >> (32 * word)) as u32)
    }
}

/// Says whether anything grew.
fn spread(shader: &Shader, sources: &mut [Sources], control: &mut Sources) -> bool {
    let module = &shader.module;
    let mut grew = false;
    for (value, instruction) in shader.instructions() {
        let operands = &instruction.operands;
        let mut found =
            operands.iter().map(|v| sources[v.index()]).fold(Sources::default(), Sources::with);
        let mut target = value;
        match instruction.operation {
            Operation::Call(Intrinsic::ViewId, _) => found.view = true,
            Operation::Call(intrinsic, _) if reads_input(intrinsic) => {
                found.inputs |= shader.inputs.scalar(module, operands).map_or(0, |at| 1 << at);
            }
            Operation::Store => target = module.array_of(operands[0]),
            Operation::Load => found = found.with(sources[module.array_of(operands[0]).index()]),
            _ => {}
        }
        let known = &mut sources[target.index()];
        grew |= found.with(*known) != *known;
        *known = found.with(*known);
    }
    let blocks = shader.functions.iter().flat_map(|function| &function.blocks);
    for condition in blocks.filter_map(|block| block.exit.condition()) {
        *control = control.with(sources[condition.index()]);
    }
    grew
}
