//! Bakes a draft on trial, and keeps each version or option that makes more of it bake.

use bake_cache::write::State;
use bake_translator::{Front, INSTALL_DXC, Severity};

use super::Refusal;
use super::draft::{Block, Draft, Key};
use crate::plan::{Cause, PlannedShader, Unit, namesakes};
use crate::report::{Level, Message, Reporter, Status};
use crate::session::{Ran, Session, state};

/// A version that more shaders than this need is set for the whole project.
const MOST_OVERRIDES: usize = 8;

/// How one block fared.
#[derive(Clone, Default)]
struct Verdict {
    failed: usize,
    skipped: usize,
    first_error: Option<Message>,
    /// Listed entry points that the source turned out not to have.
    absent: Vec<String>,
    /// The HLSL stages that its name pairs it with, if it is the first. Each follows its block's index.
    partners: Vec<(usize, String)>,
}

impl Verdict {
    fn loss(&self) -> (usize, usize) {
        (self.failed, self.skipped)
    }
}

struct Tuner<'a> {
    session: &'a mut Session,
    reporter: Reporter,
}

/// Gives the first error of each shader that still fails.
pub fn run(
    draft: &mut Draft,
    session: &mut Session,
    reporter: &Reporter,
) -> Result<Vec<Message>, Refusal> {
    let cache = tempfile::tempdir()
        .map_err(|error| Message::error(format!("cannot make a folder for a trial: {error}")))?;
    session.cache = cache.path().into();
    let tuner = &mut Tuner { session, reporter: reporter.quiet() };
    let failing = tuner.tune(draft);
    // Windows cannot remove the folder while its files are open.
    tuner.session.store = None;
    failing
}

fn remedies(is_converted: bool) -> Vec<Key> {
    const SIXTEEN: &str = "-enable-16bit-types";
    let arguments = [
        (&["-HV", "2018"][..], "this is HLSL from before 2021"),
        (&[SIXTEEN], "for types such as float16_t; `half` then has 16 bits too"),
        (&["-HV", "2018", SIXTEEN], "this is HLSL from before 2021, with 16-bit types"),
    ];
    let versions = [("spirv.vulkan", &["1.3"][..]), ("dxil.shader_model", &["6.6", "6.7", "6.8"])];
    let arguments = arguments.into_iter().filter(|_| !is_converted);
    let arguments = arguments.map(|(words, why)| Key::new("hlsl.args", words.to_vec(), why));
    let why = "an older version lacks something that is used";
    let versions = versions.into_iter().flat_map(|(name, versions)| {
        versions.iter().map(move |version| Key::new(name, version, why))
    });
    arguments.chain(versions).collect()
}

impl Tuner<'_> {
    fn tune(&mut self, draft: &mut Draft) -> Result<Vec<Message>, Refusal> {
        // Without a trial, the draft would lack HLSL's options and pipelines, and lose some shaders.
        if draft.shaders.iter().any(Block::is_hlsl)
            && Front::find_dxc().map_err(|error| Message::of(Level::Error, &error))?.is_none()
        {
            let message = "trying out this folder's HLSL needs DXC, which was not found";
            return Err(Message::error(message).with_help(INSTALL_DXC).into());
        }
        draft.set(Key::new("unsupported", "skip", "some target lacks something that is used"));
        let mut verdicts = self.try_out(draft, &draft.shaders)?;
        for remedy in remedies(draft.is_converted) {
            self.try_remedy(draft, &mut verdicts, remedy)?;
        }
        if !draft.is_converted && drop_absent_entries(draft, &verdicts) {
            verdicts = self.try_out(draft, &draft.shaders)?;
        }
        let blocks = std::mem::take(&mut draft.shaders).into_iter();
        for (block, verdict) in blocks.zip(std::mem::take(&mut verdicts)) {
            if block.may_be_header && verdict.failed > 0 {
                let message =
                    "this is taken for a header, since it is included and does not compile alone";
                draft.leave_out(&block.path, message, "if it is a shader too, list it");
            } else {
                draft.shaders.push(Block { may_be_header: false, ..block });
                verdicts.push(verdict);
            }
        }
        if verdicts.iter().any(|verdict| !verdict.partners.is_empty()) {
            self.add_pipelines(draft)?;
        }
        if verdicts.iter().all(|verdict| verdict.skipped == 0) {
            draft.keys.retain(|key| key.name != "unsupported");
        }
        let failing = draft.shaders.iter().zip(verdicts).filter(|(_, verdict)| verdict.failed > 0);
        let told = failing.map(|(Block { path, .. }, verdict)| {
            let error = verdict.first_error.unwrap_or_default();
            let message = format!("{path} does not bake yet: {}", error.message);
            Message { message, file: Some(path.clone()), ..error }
        });
        Ok(told.collect())
    }

    /// Baked apart, HLSL stages may give one semantic two locations. Those that do not link stay apart.
    fn add_pipelines(&mut self, draft: &mut Draft) -> Result<(), Refusal> {
        let apart = self.try_out(draft, &draft.shaders)?;
        let mut pipelines = Vec::from_iter(apart.iter().map(|it| &it.partners));
        pipelines.retain(|stages| !stages.is_empty());
        let names = |stages: &&Vec<(usize, String)>| stages.iter().map(|it| it.1.clone()).collect();
        draft.pipelines = pipelines.iter().map(names).collect();
        let linked = self.try_out(draft, &draft.shaders).unwrap_or_default();
        let is_no_worse = |&(at, _): &(usize, String)| {
            linked.get(at).is_some_and(|it| it.loss() <= apart[at].loss())
        };
        pipelines.retain(|stages| stages.iter().all(is_no_worse));
        draft.pipelines = pipelines.iter().map(names).collect();
        Ok(())
    }

    fn try_remedy(
        &mut self,
        draft: &mut Draft,
        verdicts: &mut Vec<Verdict>,
        remedy: Key,
    ) -> Result<(), Refusal> {
        let is_candidate = |&at: &usize| {
            let (block, verdict) = (&draft.shaders[at], &verdicts[at]);
            let present = block.keys.iter().chain(&draft.keys).find(|key| key.name == remedy.name);
            match remedy.name {
                "hlsl.args" => verdict.failed > 0 && block.is_hlsl(),
                _ => verdict.loss() > (0, 0) && present.is_none_or(|key| key.value < remedy.value),
            }
        };
        let candidates = Vec::from_iter((0..verdicts.len()).filter(is_candidate));
        let mut blocks = Vec::from_iter(candidates.iter().map(|&at| draft.shaders[at].clone()));
        blocks.iter_mut().for_each(|block| block.set(remedy.clone()));
        let tried = candidates.into_iter().zip(self.try_out(draft, &blocks)?);
        let mended =
            Vec::from_iter(tried.filter(|(at, verdict)| verdict.loss() < verdicts[*at].loss()));
        // HLSL's options would change the meaning of the shaders that bake already.
        if mended.len() > MOST_OVERRIDES && remedy.name != "hlsl.args" {
            let mut wide = draft.clone();
            wide.set(remedy.clone());
            let all = self.try_out(&wide, &wide.shaders)?;
            if all.iter().zip(&*verdicts).all(|(new, old)| new.loss() <= old.loss()) {
                (*draft, *verdicts) = (wide, all);
            }
        }
        for (at, verdict) in mended {
            if verdict.loss() < verdicts[at].loss() {
                draft.shaders[at].set(remedy.clone());
                verdicts[at] = verdict;
            }
        }
        Ok(())
    }

    /// One verdict for each of `blocks`.
    fn try_out(&mut self, draft: &Draft, blocks: &[Block]) -> Result<Vec<Verdict>, Refusal> {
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

/// A function behind an `#if` looked like an entry point. Says whether there was any.
fn drop_absent_entries(draft: &mut Draft, verdicts: &[Verdict]) -> bool {
    let mut dropped = Vec::new();
    for (block, Verdict { absent, .. }) in draft.shaders.iter_mut().zip(verdicts) {
        if block.entries.iter().any(|entry| !absent.contains(&entry.name)) {
            let gone = block.entries.extract_if(.., |entry| absent.contains(&entry.name));
            dropped.extend(gone.map(|entry| (block.path.clone(), entry.name)));
        }
    }
    for (path, name) in &dropped {
        let message = format!("`{name}` is an entry point only under some macro");
        draft.leave_out(path, &message, "give it a block of its own, with `entries` and `defines`");
    }
    !dropped.is_empty()
}
