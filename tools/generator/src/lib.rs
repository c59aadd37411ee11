//! Makes small GLSL programs from a seed, and checks that every bake computes what they mean.
//!
//! Each part of a program is made twice at once: as text, and as a closure that does the same on
//! the CPU. So SPIR-V and DXIL are held to the answer, and not only to each other.

#![deny(missing_docs)]

mod expression;
mod state;
mod statement;

use std::fmt::{self, Write};
use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use bake_runner::{Data, Number, Runner, Shader};
use expression::Maker;
use state::{PARAMETERS, PRELUDE, State};

/// Each runs a program on other inputs, so that they take different paths.
const THREADS: usize = 16;

/// The ways in which each program is baked: a folder of the project, and an extension.
const BAKES: [(&str, &str); 4] =
    [("optimised", "spv"), ("optimised", "dxil"), ("plain", "spv"), ("plain", "dxil")];

/// The profiles of [`write_project`]. Each is to be exported to a folder of its own name.
pub const PROFILES: [(&str, &str); 2] = [("release", "optimised"), ("dev", "plain")];

/// One compute shader that holds a program for each of some seeds.
pub struct Batch {
    name: String,
    text: String,
    /// Each program's seed, and its checksum in each thread.
    expected: Vec<(u64, [u32; THREADS])>,
}

/// A bake in which a program did not give its answer.
#[derive(Debug)]
pub struct Mismatch {
    /// The program's seed.
    pub seed: u64,
    what: String,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "program {}: {}", self.seed, self.what)
    }
}

fn inputs() -> [[u32; 4]; THREADS] {
    let mut random = fastrand::Rng::with_seed(0);
    let mut all = [[0; 4]; THREADS].map(|words| words.map(|_| random.u32(..)));
    all[..4].copy_from_slice(&[[0; 4], [!0; 4], [1, 2, 3, 1 << 31], [1 << 31, 5, 1 << 27, 1]]);
    all
}

impl Batch {
    /// A program depends only on its seed, and not on its batch.
    pub fn new(seeds: Range<u64>) -> Self {
        let mut text = format!(
            "#version 450\nlayout(local_size_x = {THREADS}) in;\n\
             layout(binding = 0) readonly buffer Given {{ uvec4 words[]; }} given;\n\
             layout(binding = 1) writeonly buffer Results {{ uint sums[]; }} results;\n{PRELUDE}"
        );
        let (name, mut calls, mut expected) = (format!("{}.comp", seeds.start), String::new(), Vec::new());
        for (index, seed) in seeds.enumerate() {
            let mut maker = Maker { random: fastrand::Rng::with_seed(seed), loops: 0 };
            let program = [(); 3].map(|()| maker.statement(3, false));
            let body: String = program.iter().map(|it| &*it.text).collect();
            let _ = writeln!(text, "void program{seed}({PARAMETERS}) {{\n{body}}}");
            let _ = writeln!(calls, "RUN(program{seed}, results.sums[{} + id])", index * THREADS);
            let answer = |words| {
                let mut state = State::new(words);
                program.iter().any(|it| (it.run)(&mut state) == statement::Flow::Return);
                state.checksum()
            };
            expected.push((seed, inputs().map(answer)));
        }
        text += "void main() {\nuint id = gl_LocalInvocationIndex;\nuvec4 w = given.words[id];\n";
        Self { name, text: text + &calls + "}\n", expected }
    }

    /// Runs its four bakes, which `project` must hold.
    pub fn check(&self, runner: &mut Runner, project: &Path) -> Result<Vec<Mismatch>> {
        let data: Data = format!(
            "groups = [1, 1, 1]\n[resources]\n\
             given = {{ length = {THREADS}, values = {:?} }}\nresults.length = {}",
            inputs().as_flattened(),
            self.expected.len() * THREADS,
        )
        .parse()?;
        let mut mismatches = Vec::new();
        for (folder, extension) in BAKES {
            let file = format!("{folder}/{}.main.{extension}", self.name);
            let outcome = Shader::load(&project.join(&file)).and_then(|it| runner.run(&it, &data));
            for (index, &(seed, sums)) in self.expected.iter().enumerate() {
                let fault = match &outcome {
                    Err(error) => Some(error.to_string()),
                    Ok(outcome) => (0..THREADS).find_map(|thread| {
                        let results = outcome.outputs.get("results");
                        let found = results.and_then(|it| it.values.get(index * THREADS + thread));
                        let wanted = Number::Integer(sums[thread].into());
                        (found != Some(&wanted))
                            .then(|| format!("thread {thread} gives {found:?}, not {wanted}"))
                    }),
                };
                mismatches.extend(fault.map(|it| Mismatch { seed, what: format!("{file}: {it}") }));
            }
        }
        Ok(mismatches)
    }
}

/// Writes the batches and a `bake.toml` with the [`PROFILES`].
pub fn write_project(project: &Path, batches: &[Batch]) -> Result<()> {
    let mut config = String::from("targets = ['spirv', 'dxil']\n[profile.dev]\noptimize = false\n");
    for batch in batches {
        fs::write(project.join(&batch.name), &batch.text)?;
        writeln!(config, "[[shader]]\npath = '{}'", batch.name)?;
    }
    Ok(fs::write(project.join("bake.toml"), config)?)
}
