//! Makes small HLSL programs from a seed, and holds bake's SPIR-V to two outside answers.
//!
//! One comes from DXC's own DXIL, as dxil-spirv reads it. The other comes from the CPU: each part
//! of a program is made as text, and as a closure that does the same to a group of threads.

mod calls;
mod control;
mod expression;
mod group;
mod maker;
mod matrix;
mod operations;
mod place;
mod program;
mod source;
mod statement;
mod trial;
mod types;
mod variable;
mod verdict;
mod wave;

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use bake_runner::{Data, Error, Outcome, Subject};
use program::Program;
use trial::Way;
pub use verdict::Verdict;

/// One seed in this many is also baked without the optimiser, which takes half as long again.
const PLAIN_SHARE: u64 = 4;

/// Runs `bake` in a folder with these arguments, and gives the error of each shader that failed.
pub type Bake<'a> = &'a dyn Fn(&Path, &[&str]) -> Result<BTreeMap<String, String>>;

/// Runs shaders, and gives their results in order.
pub type Run<'a> = &'a mut dyn FnMut(&[(Subject, Data)]) -> Vec<Result<Outcome, Error>>;

/// What bakes the programs, and what runs them.
pub struct Tools<'a> {
    /// It is called once for each way to bake.
    pub bake: Bake<'a>,
    /// It is given all the shaders of one bake.
    pub run: Run<'a>,
    /// The lanes of a wave on the device.
    pub wave_width: u32,
}

/// Each program's verdict and its reason, by seed.
pub type Report = BTreeMap<u64, (Verdict, String)>;

pub(crate) fn programs(seeds: Range<u64>, wave_width: u32) -> Vec<Program> {
    seeds.map(|seed| Program::new(seed, wave_width as usize)).collect()
}

/// Checks these programs. Each is a shader of its own, since lavapipe takes longer over one large
/// shader than over its parts.
pub fn check(seeds: Range<u64>, project: &Path, tools: &mut Tools) -> Result<Report> {
    let programs = programs(seeds, tools.wave_width);
    fs::create_dir_all(project)?;
    for program in &programs {
        fs::write(project.join(program.name()), &program.text)?;
    }
    let all = Vec::from_iter(&programs);
    let own = trial::run(Way::OPTIMISED, &all, project, tools)?;
    let dxc = trial::run(Way::OPTIMISED.by_dxc(), &all, project, tools)?;

    let mut few = Vec::from_iter(programs.iter().filter(|it| it.seed.is_multiple_of(PLAIN_SHARE)));
    let plain = trial::run(Way::PLAIN, &few, project, tools)?;
    few.retain(|it| !plain[&it.seed].is(&it.answer));
    let plain_dxc = trial::run(Way::PLAIN.by_dxc(), &few, project, tools)?;

    let judge = |Program { seed, answer, .. }: &Program| {
        let first = verdict::judge(Way::OPTIMISED, answer, &own[seed], &[&dxc[seed]]);
        let second = plain_dxc.get(seed).map(|plain_dxc| {
            verdict::judge(Way::PLAIN, answer, &plain[seed], &[plain_dxc, &dxc[seed]])
        });
        (*seed, second.filter(|second| second.0 > first.0).unwrap_or(first))
    };
    Ok(programs.iter().map(judge).collect())
}
