//! `bake show`: what a project or an archive holds.

mod overview;
mod patch;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bake_cache::Library;
use bake_cache::write::archive::Summary;
use bake_cache::write::{Hash, VariantNumber, named_choices};
use bake_interface::{Language, Reflection, Target, WrittenBy};
use bake_translator::Outcome;
use serde_json::json;

use crate::config::Mistake;
use crate::job::step::{RunStep, Step};
use crate::job::{crashed, decoded, reflection};
use crate::plan::PlannedShader;
use crate::report::{Level, Message, Reporter, Status};
use crate::session::{Ran, Session};

#[derive(clap::Args)]
#[group(skip)]
pub struct Show {
    /// A shader's name or path, NAME:ENTRY, or an archive or patch and then perhaps a name [default: all]
    #[arg(value_name = "NAME | ARCHIVE", num_args = 0..=2)]
    subjects: Vec<String>,
    /// The archive that a patch is for, and then each earlier patch [default: those beside it]
    #[arg(long, value_name = "OLD", requires = "subjects")]
    base: Vec<PathBuf>,
    /// Choose this value of an axis; repeatable
    #[arg(long, value_name = "AXIS=VALUE", value_parser = choice)]
    pub variant: Vec<(String, String)>,
    /// Print the shader's reflection, as JSON
    #[arg(long, group = "part", requires = "subjects")]
    reflection: bool,
    /// Print the text that the compiler is given
    #[arg(long, group = "part", requires = "subjects")]
    preprocessed: bool,
    /// Print the shader's code as text
    #[arg(long, group = "part", requires = "subjects")]
    code: bool,
}

/// An output that has code.
struct Output<'a> {
    name: &'a str,
    entry: &'a str,
    variant: Vec<(&'a str, &'a str)>,
    target: Target,
    /// Of its code and its reflection.
    hashes: [Hash; 2],
    size: usize,
    /// Only for DXIL from HLSL, since no other output has two possible writers.
    written_by: Option<WrittenBy>,
    /// What its job took, for all of that job's targets. An archive does not say.
    time: Option<Duration>,
}

type Refusal = Box<Message>;

fn choice(text: &str) -> Result<(String, String), &'static str> {
    let (axis, value) = text.split_once('=').ok_or("write AXIS=VALUE")?;
    Ok((axis.into(), value.into()))
}

impl Show {
    pub fn run(&self, session: &mut Session, reporter: &Reporter) -> Status {
        let printer = |name| Printer { show: self, name, reporter };
        match &self.subjects[..] {
            [archive, name @ ..]
                if !name.is_empty() || !self.base.is_empty() || is_archive(archive.as_ref()) =>
            {
                concluded(printer(name.first()).of_archive(archive, session), reporter)
            }
            names => printer(names.first()).of_project(session),
        }
    }
}

struct Printer<'a> {
    show: &'a Show,
    /// The shader or entry point that was asked for, if any.
    name: Option<&'a String>,
    reporter: &'a Reporter,
}

impl Printer<'_> {
    fn of_archive(&self, path: &str, session: &Session) -> Result<(), Refusal> {
        let (run_step, asked) = (&|step: &_| session.run_step(step), &session.options.targets);
        let library = match Library::open(path) {
            Ok(library) if self.show.base.is_empty() => Some(library),
            Ok(_) | Err(bake_cache::Error::WrongBase { .. }) => {
                self.of_patch(path.as_ref(), asked)?
            }
            Err(error) => return Err(refusal(error)),
        };
        let Some(library) = library else { return Ok(()) };
        library.verify().map_err(refusal)?;
        let mut outputs = Vec::new();
        for bake_cache::Output { name, entry, variant, target, .. } in library.outputs() {
            if self.is_wanted(&[name], entry) && (asked.is_empty() || asked.contains(&target)) {
                let shader = library.find(name, entry, &variant, target).map_err(refusal)?;
                let reflection = serde_json::to_vec(shader.reflection()).unwrap_or_default();
                let hashes = [shader.hash(), blake3::hash(&reflection).into()];
                let size = shader.code().len();
                let written_by = written_by(shader.reflection());
                outputs.push(Output {
                    name,
                    entry,
                    variant,
                    target,
                    hashes,
                    size,
                    written_by,
                    time: None,
                });
            }
        }
        // An archive does not say whether `exclude` or a use log left a variant out.
        let summary = Summary::open(path.as_ref()).ok();
        let is_whole = |name: &str, entry: &str, variants| {
            summary.as_ref().and_then(|it| it.combinations(name, entry))
                == Some(variants as VariantNumber)
        };
        let Some(one) = self.overview_or_one(&mut outputs, &is_whole)? else { return Ok(()) };
        if self.show.preprocessed {
            return Err(Message::error("an archive holds no source").into());
        }
        let shader =
            library.find(one.name, one.entry, &one.variant, one.target).map_err(refusal)?;
        self.print_part(one, shader.code(), json!(shader.reflection()), run_step)
    }

    fn of_project(&self, session: &mut Session) -> Status {
        let Self { name, reporter, .. } = *self;
        let choose =
            |shaders: &mut [PlannedShader]| name.map_or(Ok(()), |name| keep_named(shaders, name));
        let round = session.try_out(reporter, choose, |trial| {
            if self.show.preprocessed {
                return Ok(concluded(self.print_text(trial), reporter));
            }
            let errors = trial.messages().into_iter().filter(|it| it.level == Level::Error);
            let failed = errors.map(|message| reporter.message(&message)).count() > 0;
            let status = concluded(self.of_trial(trial, failed), reporter);
            Ok(if failed { Status::Failed } else { status })
        });
        round.map_or_else(|status| status, |round| round.status)
    }

    /// Outputs come by variant and then by target, so the first is the default one.
    fn of_trial(&self, trial: &Ran, has_failed: bool) -> Result<(), Refusal> {
        let blob = |hash| trial.project.store.blob(hash).unwrap_or_default();
        let mut outputs = Vec::new();
        for job in &trial.finished {
            let unit = &trial.plan.units[job.unit];
            let (shader, entry) = (unit.shader, &*unit.entry.name);
            if !self.is_wanted(&[&shader.name, &shader.path], entry) {
                continue;
            }
            for (target, output) in job.outputs() {
                outputs.extend(output.stored.as_ref().map(|stored| {
                    Output {
                        name: &shader.name,
                        entry,
                        variant: named_choices(&shader.block.variants.space.axes, job.variant),
                        target,
                        hashes: [stored.code, stored.reflection],
                        size: blob(&stored.code).len(),
                        written_by: (target == Target::Dxil)
                            .then(|| {
                                written_by(&reflection(trial.project.store, &stored.reflection)?)
                            })
                            .flatten(),
                        time: Some(job.result.time),
                    }
                }));
            }
        }
        let partial = trial.plan.units.iter().filter(|unit| unit.is_partial);
        let partial =
            HashSet::<_>::from_iter(partial.map(|it| (&*it.shader.name, &*it.entry.name)));
        let is_whole =
            |name: &str, entry: &str, _| !has_failed && !partial.contains(&(name, entry));
        let Some(one) = self.overview_or_one(&mut outputs, &is_whole)? else { return Ok(()) };
        let reflection = serde_json::from_slice(&blob(&one.hashes[1])).unwrap_or_default();
        self.print_part(one, &blob(&one.hashes[0]), reflection, trial.chain.run_step)
    }

    fn is_wanted(&self, names: &[&str], entry: &str) -> bool {
        self.name.is_none_or(|wanted| is_named(wanted, names, entry))
    }

    fn has_values(&self, variant: &[(&str, &str)]) -> bool {
        self.show.variant.iter().all(|(axis, value)| {
            let number =
                value.parse::<bool>().map_or(&**value, |flag| if flag { "1" } else { "0" });
            variant.iter().any(|&(name, own)| name == axis && (own == value || own == number))
        })
    }

    /// Prints the overview, unless a part of one output is wanted.
    fn overview_or_one<'o, 'a>(
        &self,
        outputs: &'o mut Vec<Output<'a>>,
        is_whole: overview::IsWhole,
    ) -> Result<Option<&'o Output<'a>>, Refusal> {
        outputs.retain(|output| self.has_values(&output.variant));
        let first = only_entry(outputs.iter().map(|output| (output.name, output.entry)));
        let Show { reflection, code, preprocessed, variant, .. } = self.show;
        if !(*reflection || *code || *preprocessed || outputs.is_empty()) {
            let is_whole = if variant.is_empty() { is_whole } else { &|_: &str, _: &str, _| false };
            overview::print(outputs, is_whole, self.reporter);
            return Ok(None);
        }
        first.map(|()| outputs.first())
    }

    fn print_part(
        &self,
        output: &Output,
        code: &[u8],
        reflection: serde_json::Value,
        run_step: &RunStep,
    ) -> Result<(), Refusal> {
        let reporter = self.reporter;
        if self.show.reflection {
            let text = format!("{reflection:#}\n");
            reporter.result(&text, json!({ "type": "reflection", "reflection": reflection }));
            return Ok(());
        }
        let step = Step::Disassemble { target: output.target, code: code.to_vec().into() };
        let outcome = run_step(&step).map(|reply| decoded::<String>(reply.outcome));
        let text =
            value(outcome.unwrap_or_else(|it| Outcome::failed(crashed(it, &step, output.name))))?;
        reporter.result(&text, json!({ "type": "code", "target": output.target, "text": text }));
        Ok(())
    }

    /// The text is wanted most when it does not compile.
    fn print_text(&self, trial: &Ran) -> Result<(), Refusal> {
        let jobs = trial.finished.iter().map(|job| (job, &trial.plan.units[job.unit]));
        let mut jobs = jobs.filter(|(job, unit)| {
            let PlannedShader { name, path, block, .. } = unit.shader;
            self.name.is_some_and(|wanted| is_named(wanted, &[name, path], &unit.entry.name))
                && self.has_values(&named_choices(&block.variants.space.axes, job.variant))
        });
        only_entry(jobs.clone().map(|(_, unit)| (&*unit.shader.name, &*unit.entry.name)))?;
        let (job, unit) = jobs.next().expect("there is one entry point");
        if unit.shader.language_info().meaning.is_binary {
            return Err(Message::error(format!("{} is a binary", unit.shader.path)).into());
        }
        let outcome = trial.chain.preprocessed(&unit.job(job.variant, &job.targets));
        let texts = value(outcome.map_err(|error| Message::error(error.to_string()))?)?;
        let code = if job.targets[0] == Target::Dxil { texts.direct3d_code() } else { &texts.code };
        let text = String::from_utf8_lossy(code);
        self.reporter.result(&text, json!({ "type": "preprocessed", "text": text }));
        Ok(())
    }
}

fn refusal(error: bake_cache::Error) -> Refusal {
    Message::error(error.to_string()).into()
}

fn written_by(reflection: &Reflection) -> Option<WrittenBy> {
    reflection.written_by.clone().filter(|_| reflection.language == Language::Hlsl)
}

fn is_archive(path: &Path) -> bool {
    use bake_cache::Error::{NoCache, NotAnArchive};
    !matches!(Library::open(path), Err(NoCache { .. } | NotAnArchive { .. }))
}

fn is_named(wanted: &str, names: &[&str], entry: &str) -> bool {
    names.contains(&wanted)
        || wanted.rsplit_once(':').is_some_and(|(name, own)| names.contains(&name) && own == entry)
}

/// Takes the targets from the other shaders, so that they are not baked.
fn keep_named(shaders: &mut [PlannedShader], wanted: &str) -> Result<(), Mistake> {
    let entry = wanted.rsplit(':').next().unwrap_or_default();
    let is_kept = |shader: &PlannedShader| is_named(wanted, &[&shader.name, &shader.path], entry);
    if !shaders.iter().any(is_kept) {
        let names: Vec<_> = shaders.iter().map(|shader| &*shader.name).collect();
        let message = format!("there is no shader or archive `{wanted}`");
        return Err(Mistake::new(&(0..0), message).suggesting(wanted, &names));
    }
    // With pipelines, every shader is baked, because linked stages decide some of each other's code.
    if shaders[0].config.pipelines.is_empty() {
        let kept =
            Vec::from_iter(shaders.iter().filter(|it| is_kept(it)).map(|it| it.name.clone()));
        shaders.iter_mut().filter(|it| !kept.contains(&it.name)).for_each(|it| it.targets.clear());
    }
    Ok(())
}

fn only_entry<'a>(entries: impl Iterator<Item = (&'a str, &'a str)>) -> Result<(), Refusal> {
    let entries = indexmap::IndexSet::<_>::from_iter(entries);
    if entries.len() == 1 {
        return Ok(());
    }
    let labels = entries.iter().take(8).map(|(name, entry)| format!("{name}:{entry}"));
    let (message, help) = match Vec::from_iter(labels).join(", ") {
        labels if !entries.is_empty() => {
            ("several entry points match", format!("name one: {labels}"))
        }
        _ => ("no output matches", "`bake show` lists the entry points and their axes".into()),
    };
    Err(Message::error(message).with_help(help).into())
}

fn value<T>(outcome: Outcome<T>) -> Result<T, Refusal> {
    let error = outcome.diagnostics.last().map(|error| Message::of(Level::Error, error));
    outcome.value.ok_or_else(|| error.unwrap_or_default().into())
}

fn concluded(shown: Result<(), Refusal>, reporter: &Reporter) -> Status {
    shown.map_or_else(|refusal| reporter.stop(Status::Failed, &refusal), |()| Status::Success)
}
