//! `bake layout`.

use bake_cache::d3d12::RootSignature;
use bake_interface::Target;
use bake_translator::{Layout, Route, Setting};
use indexmap::IndexMap;
use serde_json::json;
use toml_writer::ToTomlValue;

use super::document::Document;
use super::listing::Listing;
use super::pins;
use super::proposal::{self, Member};
use super::survey::{self, Surveyed};
use crate::config::{Mistake, NamedLayout};
use crate::job::Chain;
use crate::plan::{Plan, PlannedShader};
use crate::report::{ConfigText, Level, Message, Reporter, Status};
use crate::session::{Finished, Project, Ran, Round, Session, tables};

#[derive(clap::Args)]
pub struct ShowLayout {
    /// A layout, or else a shader [default: all]
    name: Option<String>,
    /// Print a table for bake.toml that pins those places, and gives slots to what lacks them
    #[arg(long)]
    toml: bool,
    /// Print the Direct3D 12 root signature as HLSL
    #[arg(long, conflicts_with = "toml", requires = "name")]
    root_signature: bool,
}

impl ShowLayout {
    /// Bakes the shaders that `name` covers, leaving the index as it is, and prints their places.
    pub fn run(&self, session: &mut Session, reporter: &Reporter) -> Result<Round, Status> {
        let (name, whole_layout) = (self.name.as_deref(), self.toml || self.root_signature);
        let choose =
            |all: &mut [PlannedShader]| name.map_or(Ok(()), |it| choose(all, it, whole_layout));
        session.try_out(reporter, choose, |trial| {
            let Ran { project: Project { store, text, .. }, plan, finished, chain, .. } = trial;
            let printer = Printer { plan, chain, text, reporter };
            let mut status = Status::Success;
            // What is wrong with today's table is reported only if the proposal does not cure it.
            let is_cured = |it: &Message| self.toml && it.setting.is_some();
            let errors = trial.messages().into_iter().filter(|it| it.level == Level::Error);
            for message in errors.filter(|it| !is_cured(it)) {
                status = reporter.stop(Status::Failed, &message);
            }
            if !self.toml {
                for mistake in tables::check(plan, finished, store)? {
                    status = reporter.stop(Status::BadConfig, &text.message(mistake));
                }
            }
            for subject in subjects(plan, finished) {
                let shaders = survey::outputs(plan, &subject.jobs, store);
                status = status.max(match self {
                    Self { toml: true, .. } => printer.toml(&subject, shaders)?,
                    Self { root_signature: true, .. } => printer.root_signature(&subject, &shaders),
                    _ => printer.places(&subject, &shaders),
                });
            }
            Ok(status)
        })
    }
}

/// Takes the targets from the shaders that are not asked for. A layout's name comes before a
/// shader's. With `whole_layout`, a shader stands for all the shaders of its layout.
fn choose(shaders: &mut [PlannedShader], name: &str, whole_layout: bool) -> Result<(), Mistake> {
    let Some(config) = shaders.first().map(|shader| shader.config) else { return Ok(()) };
    let layout = config.layouts.iter().position(|layout| layout.name == name);
    let is_named =
        |shader: &PlannedShader| layout.is_none() && (shader.name == name || shader.path == name);
    let mut layouts = Vec::from_iter(layout);
    if whole_layout {
        layouts.extend(shaders.iter().filter(|it| is_named(it)).filter_map(|it| it.block.layout));
    }
    let is_chosen = |it: &PlannedShader| {
        is_named(it) || it.block.layout.is_some_and(|own| layouts.contains(&own))
    };
    if layout.is_some() && !shaders.iter().any(is_chosen) {
        return Err(Mistake::new(&(0..0), format!("no shader has the layout `{name}`"))
            .with_help(format!("give one `layout = {}`", name.to_toml_value())));
    }
    if !shaders.iter().any(is_chosen) {
        let layouts = config.layouts.iter().map(|it| &*it.name);
        let names = Vec::from_iter(layouts.chain(shaders.iter().map(|it| &*it.name)));
        let message = format!("the project has no layout or shader `{name}`");
        return Err(Mistake::new(&(0..0), message).suggesting(name, &names));
    }
    shaders.iter_mut().filter(|shader| !is_chosen(shader)).for_each(|it| it.targets.clear());
    Ok(())
}

/// A layout, or a shader that has none.
struct Subject<'a> {
    name: &'a str,
    layout: Option<&'a NamedLayout>,
    jobs: Vec<&'a Finished>,
}

impl Subject<'_> {
    fn kind(&self) -> &'static str {
        if self.layout.is_some() { "layout" } else { "shader" }
    }

    fn has_failures(&self) -> bool {
        self.jobs.iter().any(|job| {
            let of_outputs = job.result.outputs.iter().flat_map(|output| &output.diagnostics);
            let mut said = job.result.diagnostics.iter().chain(of_outputs);
            said.any(|it| it.severity == bake_translator::Severity::Error)
        })
    }
}

fn subjects<'a>(plan: &'a Plan, finished: &'a [Finished]) -> Vec<Subject<'a>> {
    let mut all = IndexMap::new();
    for job in finished {
        let shader = plan.units[job.unit].shader;
        let layout = shader.block.layout.map(|index| &shader.config.layouts[index]);
        let name = layout.map_or(&shader.name, |layout| &layout.name);
        let new = || Subject { name, layout, jobs: Vec::new() };
        all.entry((layout.is_some(), name)).or_insert_with(new).jobs.push(job);
    }
    all.into_values().collect()
}

struct Printer<'a> {
    plan: &'a Plan<'a>,
    chain: &'a Chain<'a>,
    text: &'a ConfigText,
    reporter: &'a Reporter,
}

impl Printer<'_> {
    fn places(&self, subject: &Subject, shaders: &[Surveyed]) -> Status {
        let (listing, kind, name) = (Listing::new(shaders), subject.kind(), subject.name);
        let text = format!("{kind} {}\n{}\n", name.replace(char::is_control, " "), listing.text());
        let line = json!({ "type": "places", kind: name, "rows": listing.json() });
        self.reporter.result(&text, line);
        Status::Success
    }

    fn toml(
        &self,
        subject: &Subject,
        mut shaders: Vec<Surveyed>,
    ) -> Result<Status, bake_cache::Error> {
        let Subject { name, layout: named, jobs } = subject;
        let settings = &self.plan.units[jobs[0].unit].shader.block.settings;
        if settings.route() == Route::Dxc && settings.targets.contains(&Target::Dxil) {
            self.reporter
                .note(format!("`{name}` goes by `route = \"dxc\"`, which takes no layout"));
            return Ok(Status::Success);
        }
        let default = Layout::default();
        let layout = named.map_or(&default, |named| &named.layout);
        let mut status = Status::Success;
        let mut refused = survey::declare(&mut shaders, (self.plan, jobs), layout, self.chain)?;
        refused.dedup_by(|one, two| one.1 == two.1);
        for (index, diagnostic) in refused {
            let span = named.and_then(|named| named.spans.get(diagnostic.setting.as_ref()?));
            let mut message = Message::of(Level::Error, &diagnostic);
            message.message += &format!(", in {}", shaders[index].label);
            message.setting = span.map(|span| self.text.locate(span));
            status = self.reporter.stop(Status::BadConfig, &message);
        }

        // The layout may be in an imported file, and every layout has this span.
        let file = named.map(|named| self.text.holder(&named.spans[&Setting::HeapSet]).0);
        let mut document = Document::new(name, file.map_or("", |file| &file.text));
        if named.is_none() {
            let remark = format!("Give its [[shader]] `layout = {}`.", name.to_toml_value());
            document.remarks.push(remark);
        }
        let members = Member::all(&shaders);
        for problem in proposal::propose(&mut document, layout, &members) {
            let help = "rename one, or give their shaders different layouts";
            status =
                self.reporter.stop(Status::BadConfig, &Message::error(problem).with_help(help));
        }
        if !subject.has_failures() {
            pins::pin(&mut document, layout, &shaders, &members);
        } else if members.iter().any(|member| member.declared.is_bound) {
            let remark = "Bound resources are not pinned, since not every shader bakes yet.";
            document.remarks.push(remark.into());
        }
        if let Some(set) = heap_set(layout, &members) {
            document.values.insert("heap_set".into(), set.into());
        }
        let text = document.text();
        if status == Status::Success {
            for message in survey::remaining_errors(self.plan, jobs, &text, self.chain)? {
                status = self.reporter.stop(Status::Failed, &message);
            }
        }
        if status == Status::Success && subject.has_failures() {
            let note = "does not bake as it is, which the summary counts; paste this table";
            self.reporter.note(format!("`{name}` {note}"));
        }
        let line = json!({ "type": "toml", subject.kind(): name, "text": text });
        self.reporter.result(&format!("{text}\n"), line);
        Ok(status)
    }

    fn root_signature(&self, subject: &Subject, shaders: &[Surveyed]) -> Status {
        let reflections = shaders.iter().flat_map(|shader| &shader.reflections).map(|it| &**it);
        let dxil = Vec::from_iter(reflections.filter(|it| it.target == Target::Dxil));
        let (kind, name, reporter) = (subject.kind(), subject.name, self.reporter);
        let signature = match RootSignature::new(dxil.iter().copied()) {
            _ if subject.has_failures() => Err("not every shader bakes".into()),
            _ if dxil.is_empty() => Err("it has no DXIL output; try `--target dxil`".into()),
            made => made.map_err(|error| error.to_string()),
        };
        let text = match signature {
            Ok(signature) => signature.to_hlsl(),
            Err(why) => {
                return reporter.fail(format!("the {kind} `{name}` has no root signature: {why}"));
            }
        };
        let lines = Vec::from_iter(text.lines().map(|line| format!("    \"{line}\"")));
        let define = format!("#define ROOT_SIGNATURE \\\n{}\n", lines.join(" \\\n"));
        reporter.result(&define, json!({ "type": "root_signature", kind: name, "text": text }));
        Status::Success
    }
}

/// Today's set of heaps if it is free, since naming more sets would move the default.
fn heap_set(layout: &Layout, members: &[Member]) -> Option<u32> {
    let rules = || layout.sets.values().flat_map(|set| &set.bindings);
    let has_heaps = layout.sets.values().any(|set| set.bindless)
        || members.iter().any(|it| !it.declared.is_bound);
    let bound = members.iter().filter(|it| it.declared.is_bound && it.declared.is_used);
    let mut taken: Vec<u32> = bound.map(|it| it.declared.set).collect();
    taken.extend(layout.sets.keys().copied().chain(rules().filter_map(|it| it.options.place.set)));
    let today = members.iter().map(|it| it.declared.heap_set).max().filter(|_| has_heaps)?;
    if taken.contains(&today) {
        taken.iter().max().map(|it| it.saturating_add(1))
    } else {
        Some(today)
    }
}
