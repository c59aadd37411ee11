//! Gives each resource of a bindless set its slot, the same on every target.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use bake_interface::{ResourceKind, Stage};
use rspirv::spirv::Word;
use toml_writer::ToTomlValue;

use crate::diagnostic::Result;
use crate::reflect::DeclaredResource;
use crate::{BindingRule, Diagnostic, Layout, Pick, SetLayout, Setting};

#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub set: u32,
    pub slot: u32,
    /// The rule's `access = "read"`.
    pub read_only: bool,
    /// The number of slots that it takes, or `None` for all that follow.
    extent: Option<u32>,
    rule: Option<usize>,
}

impl Slot {
    /// The part of the layout that put it there.
    pub fn setting(&self) -> Setting {
        self.rule.map_or(Setting::Set(self.set), |index| Setting::Binding { set: self.set, index })
    }
}

#[derive(Default)]
pub struct Tables {
    /// The bindless sets.
    pub sets: Vec<u32>,
    pub heap_set: u32,
    /// By variable, for the resources that the code uses.
    pub slots: HashMap<Word, Slot>,
    /// The rules that picked nothing.
    pub unmatched: Vec<Setting>,
}

/// Whether a table holds this resource, under this layout.
pub fn holds(layout: &Layout, declared: &DeclaredResource) -> bool {
    layout.sets.get(&declared.resource.set).is_some_and(|set| set.bindless)
        && declared.resource.kind != ResourceKind::InputAttachment
}

pub fn plan(
    layout: &Layout,
    stage: Stage,
    resources: &[DeclaredResource],
    used: &HashSet<Word>,
) -> Result<Tables> {
    let past_last = layout.sets.keys().next_back().map_or(0, |last| last.saturating_add(1));
    let mut tables = Tables { heap_set: layout.heap_set.unwrap_or(past_last), ..Tables::default() };
    for (&number, set) in layout.sets.iter().filter(|(_, set)| set.bindless) {
        let members =
            resources.iter().filter(|each| each.resource.set == number && holds(layout, each));
        let table = Table { number, set, stage, members: members.collect(), used };
        tables.sets.push(number);
        tables.unmatched.extend(table.unmatched());
        tables.slots.extend(table.slots()?);
    }
    if !tables.sets.is_empty() {
        check_heap_set(&tables, resources, used)?;
    }
    Ok(tables)
}

fn check_heap_set(
    tables: &Tables,
    resources: &[DeclaredResource],
    used: &HashSet<Word>,
) -> Result<()> {
    let set = tables.heap_set;
    let tenant =
        resources.iter().find(|each| each.resource.set == set && used.contains(&each.variable));
    let what = match tenant {
        Some(tenant) => format!("`{}`", tenant.resource.name),
        None if tables.sets.contains(&set) => "a bindless table".into(),
        None => return Ok(()),
    };
    let error = Diagnostic::error(format!("set {set} is for the heaps, but {what} is in it too"));
    Err(error
        .with_help("set `heap_set` to a set that no shader uses")
        .about(Setting::HeapSet)
        .into())
}

struct Table<'a> {
    number: u32,
    set: &'a SetLayout,
    stage: Stage,
    /// By binding.
    members: Vec<&'a DeclaredResource>,
    used: &'a HashSet<Word>,
}

impl Table<'_> {
    fn picks(&self, rule: &BindingRule, declared: &DeclaredResource) -> bool {
        let resource = &declared.resource;
        rule.stage.is_none_or(|stage| stage == self.stage)
            && match &rule.pick {
                Pick::Name(name) => resource.name == *name,
                Pick::Binding(binding) => resource.binding == *binding,
                Pick::Register(register) => resource.register == Some(*register),
            }
    }

    fn unmatched(&self) -> impl Iterator<Item = Setting> {
        let rules = self.set.bindings.iter().enumerate();
        let idle =
            rules.filter(|(_, rule)| !self.members.iter().any(|each| self.picks(rule, each)));
        idle.map(|(index, _)| Setting::Binding { set: self.number, index })
    }

    fn slots(&self) -> Result<Vec<(Word, Slot)>> {
        let mut slots = Vec::new();
        for aliases in self.members.chunk_by(|a, b| a.resource.binding == b.resource.binding) {
            for &declared in aliases {
                slots.extend(self.slot(declared, aliases)?.map(|slot| (declared, slot)));
            }
        }
        slots.sort_by_key(|(_, slot)| slot.slot);
        self.check_overlaps(&slots)?;
        let used = slots.into_iter().filter(|(declared, _)| self.is_used(declared));
        Ok(used.map(|(declared, slot)| (declared.variable, slot)).collect())
    }

    fn is_used(&self, declared: &DeclaredResource) -> bool {
        self.used.contains(&declared.variable)
    }

    /// The rule that picks `declared`, and its index.
    fn rule(&self, declared: &DeclaredResource) -> Result<Option<(usize, &BindingRule)>> {
        let mut rules =
            self.set.bindings.iter().enumerate().filter(|(_, rule)| self.picks(rule, declared));
        match (rules.next(), rules.next()) {
            (_, Some((index, _))) => {
                let message = format!("an earlier entry picks `{}` too", declared.resource.name);
                let error = Diagnostic::error(message).with_help("list each resource once");
                Err(error.about(Setting::Binding { set: self.number, index }).into())
            }
            (rule, None) => Ok(rule),
        }
    }

    fn slot(
        &self,
        declared: &DeclaredResource,
        neighbours: &[&DeclaredResource],
    ) -> Result<Option<Slot>> {
        let (set, resource) = (self.number, &declared.resource);
        let mut rule = self.rule(declared)?;
        // An alias is the same descriptor, so it goes along.
        for alias in neighbours.iter().filter(|other| other.is_alias_of(declared)) {
            rule = rule.or(self.rule(alias)?);
        }
        let extent = resource.count.fixed();
        let Some((index, rule)) = rule else {
            let slot = Slot { set, slot: resource.binding, read_only: false, extent, rule: None };
            return match declared.states_binding() {
                true => Ok(Some(slot)),
                false if !self.is_used(declared) => Ok(None),
                false => Err(self
                    .refuse(
                        format!("`{}` has no slot in the table of set {set}", resource.name),
                        &slot,
                    )
                    .into()),
            };
        };
        let kept = rule.count.or(extent);
        let slot = Slot {
            set,
            slot: rule.slot,
            read_only: rule.read_only,
            extent: kept,
            rule: Some(index),
        };
        match extent.zip(kept) {
            Some((needed, kept)) if needed > kept => {
                let message =
                    format!("`{}` needs {needed} slots, but `count` is {kept}", resource.name);
                Err(Diagnostic::error(message)
                    .with_help("raise or remove `count`")
                    .about(slot.setting())
                    .into())
            }
            _ => Ok(Some(slot)),
        }
    }

    /// `slots` is in order.
    fn check_overlaps(&self, slots: &[(&DeclaredResource, Slot)]) -> Result<()> {
        for (at, (first, start)) in slots.iter().enumerate() {
            let end = start.extent.map_or(u64::MAX, |n| u64::from(start.slot) + u64::from(n));
            for (second, slot) in
                slots[at + 1..].iter().take_while(|(_, s)| u64::from(s.slot) < end)
            {
                let shared = slot.slot == start.slot
                    && (first.is_alias_of(second) || first.combines_with(second));
                if !shared && (self.is_used(first) || self.is_used(second)) {
                    let (first, second) = (&first.resource.name, &second.resource.name);
                    let message = format!(
                        "`{first}` and `{second}` both take slot {} of the table of set {}",
                        slot.slot, self.number
                    );
                    return Err(self
                        .refuse(message, if slot.rule.is_some() { slot } else { start })
                        .into());
                }
            }
        }
        Ok(())
    }

    /// An error that offers a table with room for everything.
    fn refuse(&self, message: String, culprit: &Slot) -> Diagnostic {
        let mut groups: Vec<_> = self.members.chunk_by(|a, b| a.is_alias_of(b)).collect();
        let extent = |aliases: &[&DeclaredResource]| {
            aliases.iter().try_fold(1, |most, each| Some(each.resource.count.fixed()?.max(most)))
        };
        groups.sort_by_key(|aliases| extent(aliases).is_none());
        let unsized_arrays = groups.iter().filter(|aliases| extent(aliases).is_none()).count();
        let mut help = format!("give set {} this table:\nbindings = [\n", self.number);
        let mut slot = 0_u32;
        for aliases in groups {
            // Only one array can run to the table's end.
            let count = extent(aliases).or((unsized_arrays > 1).then_some(1024));
            let name = aliases[0].resource.name.to_toml_value();
            let kept =
                count.filter(|_| extent(aliases).is_none()).map(|n| format!(", count = {n}"));
            let _ =
                writeln!(help, "  {{ name = {name}, slot = {slot}{} }},", kept.unwrap_or_default());
            slot = slot.saturating_add(count.unwrap_or(0));
        }
        Diagnostic::error(message).with_help(help + "]").about(culprit.setting())
    }
}
