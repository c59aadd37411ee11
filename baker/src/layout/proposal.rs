//! Decides which entries a layout's tables need. `slots` then numbers them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use bake_interface::Stage;
use bake_translator::{Declaration, Layout};
use indexmap::IndexMap;

use super::document::{Document, Key};
use super::slots;
use super::survey::Surveyed;
use crate::session::tables::resources::{declaration, kinds_agree};

/// One declaration in one shader.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    /// Its shader's index.
    pub owner: usize,
    pub shader: &'a Surveyed,
    pub declared: &'a Declaration,
}

/// What each entry picks.
pub type Entries<'a> = IndexMap<Key<'a>, Vec<Member<'a>>>;

impl<'a> Member<'a> {
    pub fn all(shaders: &'a [Surveyed]) -> Vec<Self> {
        let of_shader = |(owner, shader): (usize, &'a Surveyed)| {
            shader.declarations.iter().map(move |declared| Self { owner, shader, declared })
        };
        let mut all: Vec<_> = shaders.iter().enumerate().flat_map(of_shader).collect();
        all.sort_by_key(|member| (member.declared.resource.set, member.declared.resource.binding));
        all
    }

    /// The set whose rules pick it, and its name.
    pub fn name(&self) -> (u32, &'a str) {
        let Declaration { rule, resource, .. } = self.declared;
        (rule.map_or(resource.set, |(set, _)| set), &resource.name)
    }

    pub fn key(&self, stage: Option<Stage>) -> Key<'a> {
        let (set, name) = self.name();
        Key::Name { set, name, stage }
    }

    fn describe(&self) -> String {
        declaration(&self.declared.resource, &self.shader.label)
    }
}

/// Writes an entry for everything in a table. Gives what no table can cure.
pub fn propose(document: &mut Document, layout: &Layout, members: &[Member]) -> Vec<String> {
    let mut by_set = BTreeMap::<u32, Vec<Member>>::new();
    members.iter().for_each(|member| by_set.entry(member.name().0).or_default().push(*member));
    let (mut entries, mut problems) = (Entries::new(), Vec::new());
    for members in by_set.values() {
        let kept = group(layout, members, true);
        let own = if kept.1.is_empty() { kept } else { group(layout, members, false) };
        entries.extend(own.0);
        problems.extend(own.1);
    }
    // A resource that no shader uses, and that has no slot today, needs no entry.
    entries.retain(|_, members| {
        members.iter().any(|it| it.declared.is_used || it.declared.slot.is_some())
    });
    slots::number(document, &entries);
    problems
}

/// The entries of one set, and what is wrong with them. Without `keep_rules`, all pick by name.
fn group<'a>(
    layout: &Layout,
    members: &[Member<'a>],
    keep_rules: bool,
) -> (Entries<'a>, Vec<String>) {
    let (mut entries, mut by_name) = (Entries::new(), IndexMap::<_, Vec<Member>>::new());
    // The resources that keep their rules or stay out of the table. No new entry may pick them.
    let mut others = HashMap::<_, HashMap<Stage, Member>>::new();
    // A rule that also keeps something out of the table cannot be replaced.
    let outside = members.iter().filter(|member| !member.declared.in_table);
    let needed: HashSet<_> = outside.filter_map(|member| member.declared.rule).collect();
    for &member in members {
        let Declaration { rule, in_table, .. } = *member.declared;
        if in_table && !rule.is_some_and(|rule| keep_rules || needed.contains(&rule)) {
            by_name.entry(member.name()).or_default().push(member);
            continue;
        }
        others.entry(member.name()).or_default().insert(member.shader.stage, member);
        if let Some(rule) = rule.filter(|_| in_table) {
            entries.entry(Key::Rule(rule)).or_default().push(member);
        }
    }

    let mut problems = Vec::new();
    let cannot = |[one, two]: [Member; 2]| {
        format!("no entry can tell {} from {}", one.describe(), two.describe())
    };
    for (name, members) in by_name {
        let others = others.get(&name);
        let has_stage = |member: &Member| {
            let rule = member.declared.rule.map(|(set, at)| &layout.sets[&set].bindings[at]);
            rule.is_some_and(|rule| rule.stage.is_some())
        };
        let by_stage = others.is_some()
            || members.iter().any(has_stage)
            || stages_differ(&members)
            || misfits(&members).is_some();
        let mut clashes =
            members.iter().filter_map(|it| Some([*it, *others?.get(&it.shader.stage)?]));
        problems.extend(clashes.next().map(cannot));
        for member in members {
            let key = member.key(by_stage.then_some(member.shader.stage));
            entries.entry(key).or_default().push(member);
        }
    }
    problems.extend(entries.values().filter_map(|members| misfits(members)).map(cannot));
    (entries, problems)
}

/// Whether stages declare a name in different places, and so may mean two resources by it.
fn stages_differ(members: &[Member]) -> bool {
    let mut origins = HashMap::<Stage, BTreeSet<_>>::new();
    for member in members {
        origins.entry(member.shader.stage).or_default().insert(member.declared.origin);
    }
    let distinct: HashSet<_> = origins.values().collect();
    distinct.len() > 1 || origins.len() > 1 && distinct.iter().any(|each| each.len() > 1)
}

/// Two of an entry's resources that cannot have one slot.
fn misfits<'a>(members: &[Member<'a>]) -> Option<[Member<'a>; 2]> {
    let mut by_shader = HashMap::new();
    let mut firsts = Vec::new();
    for &member in members {
        let first: Member = *by_shader.entry(member.owner).or_insert_with(|| {
            firsts.extend(member.declared.is_used.then_some(member));
            member
        });
        let [one, two] = [first, member].map(|it| it.declared);
        let are_halves = one.resource.kind != two.resource.kind
            && kinds_agree(one.resource.kind, two.resource.kind);
        if one.origin != two.origin && !are_halves {
            return Some([first, member]);
        }
    }
    let first = *firsts.first()?;
    firsts.into_iter().find(|other| !agree(first.declared, other.declared)).map(|it| [first, it])
}

/// Whether one heap index can serve both.
pub fn agree(one: &Declaration, two: &Declaration) -> bool {
    kinds_agree(one.resource.kind, two.resource.kind)
        && one.unordered_access == two.unordered_access
}
