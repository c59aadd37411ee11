//! Folds the jobs' diagnostics, so that one shared by many outputs is one message.

use std::collections::{BTreeMap, BTreeSet};

use bake_cache::write::named_choices;
use bake_interface::Target;
use bake_translator::{Diagnostic, Location, Setting, Severity};
use indexmap::IndexMap;

use super::execute::Finished;
use crate::config::Span;
use crate::plan::{Cause, Plan, Shader, Unit};
use crate::report::{Affected, ConfigText, Level, Message};

/// Two diagnostics are one message if these are equal. The include chain is not among them, so a
/// header's error prints once, with the chain of the first shader that has it.
#[derive(PartialEq, Eq, Hash)]
struct Identity<'a> {
    said: (Severity, &'a str, &'a Option<Location>, &'a Option<String>),
    setting: Option<Span>,
    /// The shader's source, if the diagnostic names no file itself.
    file: Option<&'a str>,
    skip_unsupported: bool,
}

/// The variants and targets that have a diagnostic, by unit.
type Reach = BTreeMap<usize, (BTreeSet<u32>, BTreeSet<Target>)>;

pub fn collect(plan: &Plan, finished: &[Finished], text: &ConfigText) -> Vec<Message> {
    let mut folded: IndexMap<Identity, (&Diagnostic, Reach)> = IndexMap::new();
    let mut messages = Vec::new();
    for unplanned in plan.unplanned.iter().filter(|failed| !failed.shader.targets.is_empty()) {
        match &unplanned.cause {
            Cause::Block(mistake) => messages.push(text.message(mistake.clone())),
            Cause::Source(diagnostics) => diagnostics.iter().for_each(|diagnostic| {
                let identity = identity(unplanned.shader, diagnostic);
                folded
                    .entry(Identity { skip_unsupported: false, ..identity })
                    .or_insert((diagnostic, Reach::new()));
            }),
        }
    }
    messages.dedup_by(|a, b| a.message == b.message && a.location == b.location);

    for job in finished {
        for (target, output) in job.outputs() {
            for diagnostic in job.result.diagnostics.iter().chain(&output.diagnostics) {
                let identity = identity(plan.units[job.unit].shader, diagnostic);
                let (_, reach) = folded.entry(identity).or_insert((diagnostic, Reach::new()));
                let (variants, targets) = reach.entry(job.unit).or_default();
                variants.insert(job.variant);
                targets.insert(target);
            }
        }
    }
    messages.extend(
        folded
            .into_iter()
            .map(|(identity, (first, reach))| message(identity, first, reach, plan, text)),
    );
    // Errors come last, where the eye lands.
    messages.sort_by_key(|message| message.level == Level::Error);
    messages
}

fn identity<'a>(shader: &'a Shader, diagnostic: &'a Diagnostic) -> Identity<'a> {
    Identity {
        said: (diagnostic.severity, &diagnostic.message, &diagnostic.location, &diagnostic.help),
        setting: diagnostic.setting.as_ref().and_then(|setting| setting_span(shader, setting)),
        file: diagnostic.location.is_none().then_some(&shader.path),
        skip_unsupported: shader.config.skip_unsupported,
    }
}

pub fn setting_span(shader: &Shader, setting: &Setting) -> Option<Span> {
    if let Setting::Constant(key) = setting {
        let constant = shader.block.variants.constants.iter().find(|constant| constant.key == *key);
        return constant.map(|constant| constant.span.clone());
    }
    shader.config.layouts[shader.block.layout?].spans.get(setting).cloned()
}

fn message(
    identity: Identity,
    diagnostic: &Diagnostic,
    reach: Reach,
    plan: &Plan,
    text: &ConfigText,
) -> Message {
    let Identity { setting, file, skip_unsupported, .. } = identity;
    let (level, note) = match diagnostic.severity {
        Severity::Error => (Level::Error, None),
        Severity::Warning => (Level::Warning, None),
        Severity::Unsupported if skip_unsupported => {
            (Level::Warning, Some("skipped, since `unsupported = \"skip\"`"))
        }
        Severity::Unsupported => (
            Level::Error,
            Some("to go without, narrow the shader's `targets` or set `unsupported = \"skip\"`"),
        ),
    };
    let affected = |(unit, (variants, targets))| affected(&plan.units[unit], &variants, targets);
    let mut message = Message::of(level, diagnostic);
    message.note = note;
    message.file = file.map(String::from).or(message.file);
    message.setting = setting.map(|span| text.locate(&span));
    message.affected = reach.into_iter().map(affected).collect();
    message
}

fn affected(unit: &Unit, variants: &BTreeSet<u32>, targets: BTreeSet<Target>) -> Affected {
    let all = &unit.shader.block.variants;
    let mut named = variants.iter().map(|&variant| named_choices(&all.axes, variant));
    let first = named.next().unwrap_or_default();
    let mut common = first.clone();
    named.for_each(|variant| common.retain(|pair| variant.contains(pair)));
    let owned = |pairs: Vec<(&str, &str)>| {
        pairs.into_iter().map(|(axis, value)| (axis.into(), value.into())).collect()
    };
    Affected {
        name: unit.shader.name.clone(),
        entry: unit.entry.name.clone(),
        is_every_target: targets.len() == unit.shader.targets.len(),
        targets: targets.into_iter().collect(),
        variants: variants.len(),
        of_variants: all.numbers.len(),
        first: owned(first),
        common: owned(common),
    }
}
