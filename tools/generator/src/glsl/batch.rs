//! Several programs in one shader, which saves most of the time of baking and running them.

use std::fmt::Write;
use std::ops::Range;

use bake_interface::Reflection;
use bake_runner::{Data, Error, Number, Outcome};

use super::expression::Maker;
use super::state::{PARAMETERS, PRELUDE, State};
use super::statement::Flow;
use crate::metal::Known;

/// Each runs a program on other inputs, so that they take different paths.
const THREADS: usize = 16;

/// One compute shader that holds a program for each of some seeds.
pub struct Batch {
    pub name: String,
    pub text: String,
    /// Each program's seed, and its checksum in each thread.
    expected: Vec<(u64, [u32; THREADS])>,
}

pub fn inputs() -> [[u32; 4]; THREADS] {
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
        let (name, mut calls, mut expected) =
            (format!("{}.comp", seeds.start), String::new(), Vec::new());
        for (index, seed) in seeds.enumerate() {
            let mut maker = Maker {
                random: fastrand::Rng::with_seed(seed),
                loops: 0,
                seed,
                helpers: Vec::new(),
            };
            let program = [(); 3].map(|()| maker.statement(3, false));
            let body: String = program.iter().map(|it| &*it.text).collect();
            text.extend(maker.helpers);
            let _ = writeln!(text, "void program{seed}({PARAMETERS}) {{\n{body}}}");
            let _ = writeln!(calls, "RUN(program{seed}, results.sums[{} + id])", index * THREADS);
            let answer = |words| {
                let mut state = State::new(words);
                program.iter().any(|it| (it.run)(&mut state) == Flow::Return);
                state.checksum()
            };
            expected.push((seed, inputs().map(answer)));
        }
        text += "void main() {\nuint id = gl_LocalInvocationIndex;\nuvec4 w = given.words[id];\n";
        Self { name, text: text + &calls + "}\n", expected }
    }

    pub fn seeds(&self) -> impl Iterator<Item = u64> {
        self.expected.iter().map(|&(seed, _)| seed)
    }

    pub fn result_count(&self) -> usize {
        self.expected.len() * THREADS
    }

    pub fn data(&self) -> Result<Data, Error> {
        format!(
            "groups = [1, 1, 1]\n[resources]\n\
             given = {{ length = {THREADS}, values = {:?} }}\nresults.length = {}",
            inputs().as_flattened(),
            self.result_count(),
        )
        .parse()
    }

    /// The first checksum that is not the CPU's.
    pub fn fault(&self, found: &[Number]) -> Option<String> {
        let wanted = self.expected.iter().flat_map(|(_, sums)| sums);
        wanted.enumerate().find_map(|(index, &sum)| {
            let (thread, found) = (index % THREADS, found.get(index));
            (found != Some(&Number::Integer(sum.into()))).then(|| {
                let found = found.map_or("nothing".into(), Number::to_string);
                format!("thread {thread} gives {found}, not {sum}")
            })
        })
    }
}

impl Known for Batch {
    fn config() -> String {
        "layout.tables.set.0.bindless = true\n".into()
    }

    fn file(&self) -> String {
        self.name.clone()
    }

    fn text(&self) -> &str {
        &self.text
    }

    fn programs(&self) -> Vec<u64> {
        self.seeds().collect()
    }

    fn data_for(&self, _: &Reflection) -> anyhow::Result<Data> {
        Ok(self.data()?)
    }

    fn fault_in(&self, outcome: &Outcome) -> Option<String> {
        self.fault(outcome.outputs.get("results").map_or(&[][..], |it| &it.values))
    }
}
