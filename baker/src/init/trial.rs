//! Bakes some blocks on trial, and says how each fared. The work stays in the project's cache.

use bake_cache::write::State;
use bake_translator::Severity;

use super::Refusal;
use super::draft::{Block, Draft};
use crate::plan::{Cause, PlannedShader, Unit, namesakes};
use crate::report::{Level, Message, Reporter, Status};
use crate::session::{Ran, Session, state};

/// How one block fared.
#[derive(Clone, Default)]
pub struct Verdict {
    pub failed: usize,
    pub skipped: usize,
    pub entry_points: usize,
    pub first_error: Option<Message>,
    /// Listed entry points that the source turned out not to have.
    pub absent: Vec<String>,
    /// The HLSL stages that its name pairs it with, if it is the first. Each follows its block's index.
    pub partners: Vec<(usize, String)>,
}

impl Verdict {
    pub fn loss(&self) -> (usize, usize) {
        (self.failed, self.skipped)
    }

    /// The first error's text, if the block failed.
    pub fn complaint(&self) -> &str {
        self.first_error.as_ref().filter(|_| self.failed > 0).map_or("", |error| &error.message)
    }
}

pub struct Trial<'a> {
    pub session: &'a mut Session,
    pub reporter: Reporter,
}

impl Trial<'_> {
    /// One verdict for each of `blocks`.
    pub fn try_out(&mut self, draft: &Draft, blocks: &[Block]) -> Result<Vec<Verdict>, Refusal> {
        let mut verdicts = vec![Verdict::default(); blocks.len()];
        if blocks.is_empty() {
            return Ok(verdicts);
        }
        self.session.draft = Some(draft.text(blocks));
        let judge = |trial: &Ran| {
            judge(trial, &mut verdicts);
            Ok(Status::Success)
        };
        match self.session.try_out(&self.reporter, |_| Ok(()), judge) {
            Ok(round) if round.status == Status::Success => Ok(verdicts),
            _ => Err(self.reporter.last_error().unwrap_or_default().into()),
        }
    }
}

fn judge(Ran { plan, finished, .. }: &Ran, verdicts: &mut [Verdict]) {
    let index = |shader: &PlannedShader| {
        let start = shader.block.path_span.start;
        shader.config.blocks.partition_point(|block| block.path_span.start < start)
    };
    for failed in &plan.unplanned {
        let first_error = match &failed.cause {
            Cause::Block(mistake) => Some(Message::error(mistake.message.clone())),
            Cause::Source(said) => said.last().map(|error| Message::of(Level::Error, error)),
        };
        verdicts[index(failed.shader)] =
            Verdict { failed: usize::MAX, first_error, ..Verdict::default() };
    }
    plan.units.iter().for_each(|unit| verdicts[index(unit.shader)].entry_points += 1);
    for units in namesakes(plan) {
        let stage = |&unit: &usize| {
            let Unit { shader, .. } = &plan.units[unit];
            let beside = [unit.wrapping_sub(1), unit + 1].map(|at| plan.units.get(at));
            let is_alone = beside.iter().flatten().all(|other| other.shader.name != shader.name);
            (index(shader), if is_alone { shader.name.clone() } else { plan.units[unit].label() })
        };
        verdicts[stage(&units[0]).0].partners = units.iter().map(stage).collect();
    }
    for job in finished {
        let unit = &plan.units[job.unit];
        let verdict = &mut verdicts[index(unit.shader)];
        for output in &job.result.outputs {
            match state(unit, &job.result, output) {
                State::Skipped => verdict.skipped += 1,
                State::Failed => verdict.failed += 1,
                _ => continue,
            }
            let mut said = job.result.diagnostics.iter().chain(&output.diagnostics);
            if let Some(error) = said.find(|said| said.severity == Severity::Error) {
                verdict.first_error.get_or_insert_with(|| Message::of(Level::Error, error));
                if error.message.contains("has no entry point") {
                    verdict.absent.push(unit.entry.name.clone());
                }
            }
        }
    }
}
