//! The slots that a baked shader reads, and whether two such uses can both hold.

use bake_interface::{Place, Reflection, Resource, ResourceKind, Stage, Target};
use bake_translator::{BindingRule, Layout, Pick};

use super::resources::{RuleId, declaration, kinds_agree};

pub struct SlotUse {
    pub resource: Resource,
    /// The first shader that was seen to use these slots so.
    pub shader: String,
    pub slots: Slots,
}

/// All that tells one use from another, but for the resource's name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Slots {
    /// `None` is the dynamic table.
    pub table: Option<u32>,
    start: u64,
    end: u64,
    kind: ResourceKind,
    sized: bool,
    /// Whether it is a UAV, which only DXIL's reflection says.
    unordered_access: Option<bool>,
    declared_at: (u32, u32),
    /// The entry that gives it its slot.
    pub rule: Option<RuleId>,
}

/// The rule that governs a resource, following `to_set` to that set's own rules.
fn rule_of<'a>(
    layout: &'a Layout,
    stage: Stage,
    resource: &Resource,
) -> Option<(RuleId, &'a BindingRule)> {
    let in_set = |set: u32| {
        let picks = |rule: &BindingRule| match &rule.pick {
            _ if rule.stage.is_some_and(|only| only != stage) => false,
            Pick::Name(name) => *name == resource.name,
            Pick::Binding(binding) => (set, *binding) == (resource.set, resource.binding),
            Pick::Register(register) => resource.register == Some(*register),
        };
        let rules = &layout.sets.get(&set)?.bindings;
        rules.iter().position(picks).map(|index| ((set, index), &rules[index]))
    };
    let (id, rule) = in_set(resource.set)?;
    let moved = rule.to_set.filter(|_| rule.options == Default::default()).and_then(in_set);
    moved.or(Some((id, rule)))
}

impl Slots {
    /// `None` for a resource that is in no table.
    pub fn of(layout: &Layout, shader: &Reflection, resource: &Resource) -> Option<Self> {
        let (table, slot) = match resource.place {
            Place::Table { set, slot } => (Some(set), slot),
            Place::DynamicTable { slot } => (None, slot),
            _ => return None,
        };
        let rule = rule_of(layout, shader.stage, resource);
        let options = rule.map(|(_, rule)| rule.options).unwrap_or_default();
        let stride = 1 + u64::from(options.sized);
        let (start, count) = (u64::from(slot), options.count.or(resource.count.fixed()));
        Some(Self {
            table,
            start,
            end: count.map_or(u64::MAX, |count| start + stride * u64::from(count)),
            kind: resource.kind,
            sized: options.sized,
            unordered_access: (shader.target == Target::Dxil).then_some(resource.unordered_access),
            declared_at: (resource.set, resource.binding),
            rule: rule.filter(|_| options.slot.is_some()).map(|(id, _)| id),
        })
    }
}

/// What is wrong, and the cure, if both are read from one table. `together` is whether one draw
/// reads both; otherwise they may be two shaders' names for one thing.
pub fn clash(one: &SlotUse, two: &SlotUse, together: bool) -> Option<(String, &'static str)> {
    use ResourceKind::{Sampler, Texture};
    let (a, b) = (one.slots, two.slots);
    let use_other_words = matches!((a.kind, b.kind), (Texture, Sampler) | (Sampler, Texture));
    if a.table != b.table || a.end <= b.start || b.end <= a.start || use_other_words {
        return None;
    }
    let are_named_alike = a.rule == b.rule && one.resource.name == two.resource.name;
    let are_one = a.declared_at == b.declared_at || are_named_alike && !together;
    let (problem, cure) = if a.start != b.start || a.sized != b.sized {
        (
            "is taken twice",
            "give each its own slots; an array takes one for each element, and a `sized` buffer two",
        )
    } else if !kinds_agree(a.kind, b.kind) {
        (
            "is seen as two kinds of resource",
            "list each by its `name` with a slot of its own, or give their shaders different layouts",
        )
    } else if a.unordered_access.zip(b.unordered_access).is_some_and(|(a, b)| a != b) {
        (
            "is seen as both an SRV and a UAV on Direct3D 12",
            "give each its own slot, or `access = \"read\"` if neither is written",
        )
    } else if are_one || a.rule.is_some() && a.rule == b.rule {
        return None;
    } else if a.rule.is_none() || b.rule.is_none() {
        (
            "is taken twice",
            "an unlisted resource takes its binding as its slot; list it with a free one",
        )
    } else if together {
        (
            "is taken twice in one pipeline",
            "give each its own slot, or declare them on one binding if they are one resource",
        )
    } else {
        return None;
    };
    let table = a.table.map_or("the dynamic table".into(), |set| format!("the table of set {set}"));
    let [first, second] = [one, two].map(|used| declaration(&used.resource, &used.shader));
    Some((
        format!("slot {} of {table} {problem}: {first}, and {second}", a.start.max(b.start)),
        cure,
    ))
}
