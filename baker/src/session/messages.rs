//! Folds the jobs' diagnostics, so that one shared by many outputs is one message.

use std::collections::{BTreeMap, BTreeSet};

use bake_cache::write::{VariantNumber, named_choices};
use bake_interface::Target;
use bake_translator::{Diagnostic, Location, Setting, Severity};
use indexmap::IndexMap;

use super::execute::Finished;
use crate::config::Span;
use crate::plan::{Cause, Plan, PlannedShader, Unit, Unplanned};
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

/// What has a diagnostic, by its index in the plan.
#[derive(Default)]
struct Reach {
    units: BTreeMap<usize, (BTreeSet<VariantNumber>, BTreeSet<Target>)>,
    unplanned: BTreeSet<usize>,
}

pub fn collect(plan: &Plan, finished: &[Finished], text: &ConfigText) -> Vec<Message> {
    let mut folded: IndexMap<Identity, (&Diagnostic, Reach)> = IndexMap::new();
    let mut mistakes: IndexMap<_, Message> = IndexMap::new();
    for (at, failed) in plan.unplanned.iter().enumerate() {
        let Unplanned { shader, cause, .. } = failed;
        if shader.targets.is_empty() {
            continue;
        }
        match cause {
            Cause::Block(mistake) => {
                let message = mistakes.entry((&mistake.message, &mistake.span));
                let message = message.or_insert_with(|| text.message(mistake.clone()));
                message.affected.extend(all_outputs(failed));
            }
            Cause::Source(diagnostics) => diagnostics.iter().for_each(|diagnostic| {
                let identity = Identity { skip_unsupported: false, ..identity(shader, diagnostic) };
                let (_, reach) = folded.entry(identity).or_insert((diagnostic, Reach::default()));
                reach.unplanned.insert(at);
            }),
        }
    }
    let mut messages: Vec<_> = mistakes.into_values().collect();

    for job in finished {
        for (target, output) in job.outputs() {
            for diagnostic in job.result.diagnostics.iter().chain(&output.diagnostics) {
                let identity = identity(plan.units[job.unit].shader, diagnostic);
                let (_, reach) = folded.entry(identity).or_insert((diagnostic, Reach::default()));
                let (variants, targets) = reach.units.entry(job.unit).or_default();
                variants.insert(job.variant);
                targets.insert(target);
            }
        }
    }
    for (identity, (first, reach)) in folded {
        messages.push(message(identity, first, reach, plan, text));
    }
    // Errors come last, where the eye lands.
    messages.sort_by_key(|message| message.level == Level::Error);
    messages
}

fn identity<'a>(shader: &'a PlannedShader, diagnostic: &'a Diagnostic) -> Identity<'a> {
    Identity {
        said: (diagnostic.severity, &diagnostic.message, &diagnostic.location, &diagnostic.help),
        setting: diagnostic.setting.as_ref().and_then(|setting| setting_span(shader, setting)),
        file: diagnostic.location.is_none().then_some(&shader.path),
        skip_unsupported: shader.config.skip_unsupported,
    }
}

pub fn setting_span(shader: &PlannedShader, setting: &Setting) -> Option<Span> {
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
    let of_unit = |(unit, (variants, targets))| {
        let Unit { shader, entry, variants: all, .. } = &plan.units[unit];
        affected(shader, Some(&entry.name), (Vec::from_iter(variants), all.len()), targets)
    };
    let unplanned = reach.unplanned.iter().flat_map(|&at| all_outputs(&plan.unplanned[at]));
    let mut message = Message::of(level, diagnostic);
    message.note = note.map(String::from);
    message.file = file.map(String::from).or(message.file);
    message.setting = setting.map(|span| text.locate(&span));
    message.affected = unplanned.chain(reach.units.into_iter().map(of_unit)).collect();
    message
}

/// Every output of a shader that failed before it had jobs.
fn all_outputs(Unplanned { shader, variants, .. }: &Unplanned) -> Vec<Affected> {
    let of = |entry| {
        affected(
            shader,
            entry,
            (variants.clone(), variants.len()),
            shader.targets.iter().copied().collect(),
        )
    };
    match &shader.block.entries[..] {
        [] => vec![of(None)],
        listed => listed.iter().map(|entry| of(Some(&entry.name))).collect(),
    }
}

fn affected(
    shader: &PlannedShader,
    entry: Option<&str>,
    (variants, of_variants): (Vec<VariantNumber>, usize),
    targets: BTreeSet<Target>,
) -> Affected {
    let all = &shader.block.variants;
    let mut named = variants.iter().map(|&variant| named_choices(&all.space.axes, variant));
    let first = named.next().unwrap_or_default();
    let mut common = first.clone();
    named.for_each(|variant| common.retain(|pair| variant.contains(pair)));
    let owned = |pairs: Vec<(&str, &str)>| {
        pairs.into_iter().map(|(axis, value)| (axis.into(), value.into())).collect()
    };
    Affected {
        name: shader.name.clone(),
        entry: entry.map(String::from),
        is_every_target: targets.len() == shader.targets.len(),
        targets: targets.into_iter().collect(),
        variants: variants.len(),
        of_variants,
        first: owned(first),
        common: owned(common),
        numbers: variants,
    }
}
