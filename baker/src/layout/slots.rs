//! Numbers the entries of a layout's tables. Each keeps today's slot where that suits every shader.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bake_interface::ResourceKind;
use bake_translator::Declaration;

use super::document::{Document, Key};
use super::proposal::{Entries, Member, agree};

/// The elements kept for an unsized array that is not its table's last.
const OFFERED_COUNT: u32 = 1024;

/// Entries that go to one slot, since some shader declares them as aliases.
#[derive(Default)]
struct Class<'a> {
    keys: Vec<Key<'a>>,
    members: Vec<Member<'a>>,
    /// Today's slots.
    slots: BTreeSet<Option<u32>>,
    /// `None` for an unsized array.
    count: Option<u32>,
    sized: bool,
    start: u64,
}

pub fn number(document: &mut Document, entries: &Entries) {
    let mut tables = BTreeMap::<Option<u32>, Vec<Class>>::new();
    for class in classes(entries) {
        let first = class.members[0].declared;
        tables.entry((!first.options.dynamic).then_some(first.set)).or_default().push(class);
    }
    for class in tables.into_values().flat_map(arrange) {
        class.keys.iter().for_each(|key| class.write(document, *key, &entries[key]));
    }
}

fn classes<'a>(entries: &Entries<'a>) -> Vec<Class<'a>> {
    let mut parents: Vec<usize> = (0..entries.len()).collect();
    let root = |parents: &[usize], at| {
        let path =
            std::iter::successors(Some(at), |&at: &usize| Some(parents[at]).filter(|&up| up != at));
        path.last().unwrap_or(at)
    };
    let mut aliases = HashMap::new();
    for (index, members) in entries.values().enumerate() {
        for Member { owner, declared, .. } in members {
            let is_sampler = declared.resource.kind == ResourceKind::Sampler;
            let other = *aliases.entry((owner, declared.origin, is_sampler)).or_insert(index);
            let [one, two] = [index, other].map(|at| root(&parents, at));
            parents[one.max(two)] = one.min(two);
        }
    }
    let mut classes = BTreeMap::<usize, Class>::new();
    for (index, (key, members)) in entries.iter().enumerate() {
        let class = classes.entry(root(&parents, index)).or_default();
        class.keys.push(*key);
        class.members.extend(members);
    }
    for class in classes.values_mut() {
        let all = || class.members.iter().map(|member| member.declared);
        let count = |it: &Declaration| it.options.count.max(it.resource.count.fixed());
        class.slots = all().map(|it| it.slot).collect();
        class.count = all().try_fold(1, |most, it| Some(count(it)?.max(most)));
        class.sized = all().any(|it| it.options.sized || it.needs_size);
    }
    classes.into_values().collect()
}

fn arrange(mut waiting: Vec<Class>) -> Vec<Class> {
    // Entries that the user listed choose their slots first.
    waiting.sort_by_key(|class| !class.members.iter().any(|it| it.declared.options.slot.is_some()));
    let (mut placed, mut displaced) = (Vec::<Class>::new(), Vec::new());
    let (fixed, mut open): (Vec<_>, Vec<_>) =
        waiting.into_iter().partition(|it| it.count.is_some());
    for mut class in fixed {
        match class.keeps_its_slot(&placed) {
            true => placed.push(class),
            false => displaced.push(class),
        }
    }
    displaced.sort_by_key(|class| class.slots.contains(&None));
    for mut class in displaced {
        placed.sort_by_key(|other| other.start);
        class.start = 0;
        for other in &placed {
            if other.start < class.end() {
                class.start = class.start.max(other.end());
            }
        }
        placed.push(class);
    }

    // Only the entry that starts last can be an unsized array that runs to the table's end.
    open.sort_by_key(Class::todays_slot);
    for mut class in open {
        if !class.keeps_its_slot(&placed) {
            for other in &mut placed {
                other.count.get_or_insert(OFFERED_COUNT);
            }
            class.start = placed.iter().map(Class::end).max().unwrap_or(0);
        }
        placed.push(class);
    }
    placed
}

impl Class<'_> {
    fn end(&self) -> u64 {
        let stride = 1 + u64::from(self.sized);
        self.count.map_or(u64::MAX, |count| self.start + stride * u64::from(count))
    }

    /// The entry's slot, if that is the same in every shader.
    fn todays_slot(&self) -> Option<u32> {
        self.slots.first().copied().flatten().filter(|_| self.slots.len() == 1)
    }

    fn keeps_its_slot(&mut self, placed: &[Self]) -> bool {
        let Some(slot) = self.todays_slot() else { return false };
        self.start = slot.into();
        placed.iter().all(|other| {
            other.end() <= self.start || self.end() <= other.start || self.shares_with(other)
        })
    }

    /// Whether both may stay on the slots that they share today.
    fn shares_with(&self, other: &Self) -> bool {
        let is_all =
            |class: &Self, kind| class.members.iter().all(|it| it.declared.resource.kind == kind);
        let are_halves =
            |one, two| is_all(one, ResourceKind::Texture) && is_all(two, ResourceKind::Sampler);
        if are_halves(self, other) || are_halves(other, self) {
            return true;
        }
        let mut origins = HashMap::<usize, BTreeSet<_>>::new();
        for member in &self.members {
            for &group in &member.shader.linked_with {
                origins.entry(group).or_default().insert(member.declared.origin);
            }
        }
        let is_rival = |member: &Member| {
            let mut met =
                member.shader.linked_with.iter().filter_map(|it| origins.get(it)).flatten();
            met.any(|origin| *origin != member.declared.origin)
        };
        (self.start, self.sized) == (other.start, other.sized)
            && self.todays_slot() == other.todays_slot()
            && agree(self.members[0].declared, other.members[0].declared)
            && !other.members.iter().any(is_rival)
    }

    fn write(&self, document: &mut Document, key: Key, members: &[Member]) {
        let replaced: BTreeSet<_> = members.iter().filter_map(|it| it.declared.rule).collect();
        let entry = document.entry(key, &Vec::from_iter(replaced));
        entry.values.insert("slot".into(), (self.start as i64).into());
        if self.sized {
            entry.values.insert("sized".into(), true.into());
        }
        let is_open = |it: &Member| it.declared.resource.count.fixed().is_none();
        let had_count = entry.values.contains_key("count");
        if let Some(count) = self.count.filter(|_| had_count || members.iter().any(is_open)) {
            entry.values.insert("count".into(), count.into());
            if !had_count {
                entry.remarks.push("unsized: choose its count, or use `heap = true`".into());
            }
        }
        let before: BTreeSet<_> = members.iter().filter_map(|it| it.declared.slot).collect();
        if before.iter().any(|&slot| u64::from(slot) != self.start) {
            let before = Vec::from_iter(before.iter().map(u32::to_string));
            entry.remarks.push(format!("was at {}", before.join(" or ")));
        }
    }
}
