//! Matches a layout's rules with a shader's resources.

use std::collections::BTreeSet;

use bake_interface::{Count, ResourceKind, Stage};

use super::{Home, PlannedResource, TableId};
use crate::diagnostic::Result;
use crate::reflect::DeclaredResource;
use crate::{BindingOptions, BindingRule, Diagnostic, Layout, Pick, Pins, Setting};

/// Gives the resources in order, and the rules that picked nothing.
pub(super) fn apply(
    layout: &Layout,
    stage: Stage,
    resources: &[DeclaredResource],
) -> Result<(Vec<PlannedResource>, Vec<Setting>)> {
    let mut matcher = Matcher { layout, stage, matched: BTreeSet::new() };
    let mut all = Vec::new();
    for neighbours in resources.chunk_by(|one, two| one.binding() == two.binding()) {
        for declared in neighbours {
            // Aliases are one descriptor, so a layout entry that picks one applies to all.
            let aliases = neighbours
                .iter()
                .filter(|it| it.shares_descriptor(declared) && !it.is_descriptor_heap());
            let planned = matcher.plan(declared, &Vec::from_iter(aliases))?;
            check(&planned)?;
            all.push(planned);
        }
    }
    all.sort_by_key(PlannedResource::order);
    let rules = layout.sets.iter().flat_map(|(&set, each)| {
        (0..each.bindings.len()).map(move |index| Setting::Binding { set, index })
    });
    Ok((all, rules.filter(|rule| !matcher.matched.contains(rule)).collect()))
}

struct Matcher<'a> {
    layout: &'a Layout,
    stage: Stage,
    matched: BTreeSet<Setting>,
}

impl<'a> Matcher<'a> {
    fn plan(
        &mut self,
        declared: &DeclaredResource,
        aliases: &[&DeclaredResource],
    ) -> Result<PlannedResource> {
        let mut found = self.rule(declared.resource.set, declared, aliases, false)?;
        let set = found.as_ref().and_then(|(_, rule)| rule.to_set).unwrap_or(declared.resource.set);
        let only_moves =
            found.as_ref().is_some_and(|(_, rule)| rule.options == BindingOptions::default());
        if set != declared.resource.set && only_moves {
            found = self.rule(set, declared, aliases, true)?.or(found);
        }
        let options = found.as_ref().map(|(_, rule)| rule.options).unwrap_or_default();
        let set_layout = self.layout.sets.get(&set);
        let kind = declared.resource.kind;
        let stays = options.bound
            || kind == ResourceKind::InputAttachment
            || kind == ResourceKind::Sampler && options.sampler.is_some();
        let home = if options.heap || declared.is_descriptor_heap() {
            Home::Heap
        } else if stays || !set_layout.is_some_and(|set| set.bindless) {
            Home::Bound
        } else {
            let default = declared.states_binding().then_some(declared.resource.binding);
            let table = if options.dynamic { TableId::Dynamic } else { TableId::Set(set) };
            Home::Table { table, slot: options.slot.or(default) }
        };
        let setting = found.map(|(setting, _)| setting).or(set_layout.map(|_| Setting::Set(set)));
        let (declared, used, needs_size) = (declared.clone(), true, false);
        Ok(PlannedResource {
            declared,
            set,
            home,
            options,
            setting,
            used,
            needs_size,
            is_measured: false,
        })
    }

    /// The rule of `set` that picks `declared`, or else an alias of it.
    fn rule(
        &mut self,
        set: u32,
        declared: &DeclaredResource,
        aliases: &[&DeclaredResource],
        has_moved: bool,
    ) -> Result<Option<(Setting, &'a BindingRule)>> {
        let rules = self.layout.sets.get(&set).map_or(&[][..], |set| &set.bindings);
        for candidate in [declared].into_iter().chain(aliases.iter().copied()) {
            let picks = |rule: &BindingRule| {
                let resource = &candidate.resource;
                rule.stage.is_none_or(|stage| stage == self.stage)
                    && !candidate.is_descriptor_heap()
                    && match &rule.pick {
                        Pick::Name(name) => resource.name == *name,
                        Pick::Binding(binding) => resource.binding == *binding && !has_moved,
                        Pick::Register(register) => resource.register == Some(*register),
                    }
            };
            let found = rules.iter().enumerate().filter(|(_, rule)| picks(rule));
            let mut found = found.map(|(index, rule)| (Setting::Binding { set, index }, rule));
            let Some(first) = found.next() else { continue };
            if let Some((second, _)) = found.next() {
                let message = format!("an earlier entry picks `{}` too", candidate.resource.name);
                let error = Diagnostic::error(message).with_help("list each resource once");
                return Err(error.about(second).into());
            }
            self.matched.insert(first.0.clone());
            return Ok(Some(first));
        }
        Ok(None)
    }
}

/// Refuses a key that this kind of resource cannot take, so that none is passed over in silence.
fn check(planned: &PlannedResource) -> Result<()> {
    use ResourceKind::{CombinedSampler, InputAttachment, Sampler};
    let PlannedResource { declared, options, home, .. } = planned;
    let (kind, count) = (declared.resource.kind, declared.resource.count);
    let is_in_table = matches!(home, Home::Table { .. });
    let is_bound = *home == Home::Bound;
    let is_set = |pins: Pins| pins != Pins::default();
    let needs_table =
        options.slot.is_some() || options.count.is_some() || options.sized || options.dynamic;
    let has_bound_sampler = kind == CombinedSampler && (is_bound || options.sampler.is_some());
    let (problem, help) = if needs_table && !is_in_table {
        ("is in no table", "remove `slot`, `count`, `sized` and `dynamic`")
    } else if is_set(options.place) && !is_bound {
        ("is not bound, so it has no place to move", "add `bound = true`, or give it a `slot`")
    } else if (options.sized || options.dynamic) && !declared.is_buffer() {
        ("is no buffer", "remove `sized` and `dynamic`")
    } else if options.heap && (count == Count::One || kind == InputAttachment) {
        ("is no array that a heap can stand for", "remove `heap`")
    } else if options.sampler.is_some() && !matches!(kind, Sampler | CombinedSampler) {
        ("has no sampler", "remove `sampler`, or pick the sampler by its name")
    } else if options.sampler.is_some() && count != Count::One && (kind == Sampler || is_bound) {
        ("is an array of samplers, which cannot be static", "remove `sampler`")
    } else if is_set(options.sampler_place) && !has_bound_sampler {
        ("has no bound sampler beside its texture", "remove `sampler_place`")
    } else if is_set(options.counter_place) && (kind != ResourceKind::StorageBuffer || !is_bound) {
        ("has no bound counter", "remove `counter_place`")
    } else if let Some((kept, needed)) = options.count.zip(count.fixed())
        && needed > kept
    {
        let message = format!("`{}` needs {needed} slots, but `count` is {kept}", planned.name());
        return planned.fail(message, "raise or remove `count`");
    } else {
        return Ok(());
    };
    planned.fail(format!("`{}` {problem}", planned.name()), help)
}
