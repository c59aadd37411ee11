//! Writes today's places of bound resources into a layout.

use std::collections::{BTreeMap, HashSet};

use bake_interface::{HelperKind, Place, Resource, Target};
use bake_translator::Layout;
use indexmap::IndexMap;
use toml::{Table, Value, toml};

use super::document::{Document, Key};
use super::proposal::{Entries, Member};
use super::survey::Surveyed;

/// A resource's own place, its sampler's and its counter's.
type Places = [Option<Place>; 3];

pub fn pin(document: &mut Document, layout: &Layout, shaders: &[Surveyed], members: &[Member]) {
    let (entries, is_whole) = entries(members);
    let entries: Vec<_> = entries.iter().map(|(key, members)| (*key, places(members))).collect();
    let metal = shaders.iter().flat_map(|it| &it.reflections).filter(|it| it.target == Target::Msl);
    // These helper buffers take the Metal indices that the ranked resources leave free.
    let helpers =
        [(HelperKind::ViewRange, "view_range"), (HelperKind::DrawParameters, "draw_parameters")];
    let helpers = helpers.map(|(kind, key)| {
        let all = metal.clone().flat_map(|it| &it.helpers).filter(|it| it.kind == kind);
        (key, HashSet::<_>::from_iter(all.map(|it| it.place)))
    });

    // Metal ranks what is not pinned around what is, so pinning some would move the others.
    let pins_metal = is_whole
        && !members.iter().any(|member| has_overflowed(layout, member))
        && helpers.iter().all(|(_, places)| places.len() <= 1)
        && entries.iter().all(|(_, places)| places.get(&Target::Msl) != Some(&None));
    if metal.clone().next().is_some() && !pins_metal {
        let remark =
            "Metal's indices are left ranked, since no one list gives each shader those of today.";
        document.remarks.push(remark.into());
    }
    for (key, places) in helpers.into_iter().filter(|_| pins_metal) {
        if let Some(index) = places.into_iter().find_map(value) {
            let places = table_at(&mut document.values, "places");
            table_at(places, key).insert("msl".into(), index);
        }
    }

    for (key, places) in entries.into_iter().filter(|(_, places)| !places.is_empty()) {
        let (mut tables, mut remarks) = ([Table::new(), Table::new(), Table::new()], Vec::new());
        for (target, places) in places.into_iter().filter(|it| it.0 != Target::Msl || pins_metal) {
            let Some(places) = places else {
                remarks.push(format!("its {target} place differs from shader to shader"));
                continue;
            };
            for (table, place) in tables.iter_mut().zip(places) {
                table.extend(place.and_then(value).map(|value| (target.name().into(), value)));
            }
        }
        let [mut values, sampler, counter] = tables;
        let others = [("sampler_place", sampler), ("counter_place", counter)].into_iter();
        values
            .extend(others.filter(|it| !it.1.is_empty()).map(|(key, it)| (key.into(), it.into())));
        if values.is_empty() {
            let name = if let Key::Name { name, .. } = key { name } else { continue };
            let left_out = remarks.iter().map(|it| format!("`{name}` is left out: {it}."));
            document.remarks.extend(left_out);
            continue;
        }
        let entry = document.entry(key, &[]);
        entry.remarks.extend(remarks);
        for (key, value) in values {
            // A target that was not baked keeps what the user wrote.
            match (entry.values.get_mut(&key), value) {
                (Some(Value::Table(old)), Value::Table(new)) => old.extend(new),
                (_, value) => drop(entry.values.insert(key, value)),
            }
        }
    }
}

/// Whether it is in an argument buffer only because Metal's slots ran out. A pin would take it out.
fn has_overflowed(layout: &Layout, member: &Member) -> bool {
    let place = places(&[*member]).remove(&Target::Msl).flatten().and_then(|it| it[0]);
    matches!(place, Some(Place::ArgumentBufferMember { .. }))
        && !layout.sets.get(&member.declared.set).is_some_and(|set| set.argument_buffer)
}

/// An entry for each bound resource that one can pick alone, and whether that is all of them.
fn entries<'a>(members: &[Member<'a>]) -> (Entries<'a>, bool) {
    let (mut entries, mut by_name) = (Entries::new(), IndexMap::<_, Vec<Member>>::new());
    for &member in members {
        by_name.entry(member.name()).or_default().push(member);
        if let Some(rule) = member.declared.rule.filter(|_| member.declared.is_bound) {
            entries.entry(Key::Rule(rule)).or_default().push(member);
        }
    }
    let is_free = |it: &Member| it.declared.is_bound && it.declared.rule.is_none();
    let kind = |it: &Member| it.declared.resource.kind;
    let are_alike = |all: &[Member]| all.iter().all(|it| is_free(it) && kind(it) == kind(&all[0]));
    let mut is_whole = true;
    for members in by_name.into_values().filter(|members| members.iter().any(is_free)) {
        if are_alike(&members) && places(&members).values().all(Option::is_some) {
            entries.insert(members[0].key(None), members);
            continue;
        }
        let mut by_stage = Entries::new();
        for member in members {
            by_stage.entry(member.key(Some(member.shader.stage))).or_default().push(member);
        }
        by_stage.retain(|_, members| members.iter().any(is_free));
        is_whole &= by_stage.values().all(|members| are_alike(members));
        entries.extend(by_stage.into_iter().filter(|(_, members)| are_alike(members)));
    }
    (entries, is_whole)
}

/// For each target on which the code uses them: their places, if all have the same.
fn places(members: &[Member]) -> BTreeMap<Target, Option<Places>> {
    let mut all = BTreeMap::new();
    for member in members {
        let declared = &member.declared.resource;
        let is_it = |it: &&Resource| {
            (&it.name, it.set, it.binding) == (&declared.name, declared.set, declared.binding)
        };
        for reflection in &member.shader.reflections {
            let Some(it) = reflection.resources.iter().find(is_it) else { continue };
            // This array was too long for Metal's argument slots, and a pinned index would ask for them.
            let is_spilled =
                matches!(it.place, Place::ArgumentBuffer { .. }) && it.count.fixed().is_some();
            let counter = it.counter_place.filter(|&place| place != it.place);
            let own = (!is_spilled).then_some([Some(it.place), it.sampler_place, counter]);
            let known = all.entry(reflection.target).or_insert(own);
            *known = known.filter(|_| *known == own);
        }
    }
    all
}

fn table_at<'a>(table: &'a mut Table, key: &str) -> &'a mut Table {
    let value = table.entry(key).or_insert_with(|| Table::new().into());
    value.as_table_mut().expect("the layout has been checked")
}

fn value(place: Place) -> Option<Value> {
    Some(match place {
        Place::Descriptor { set, binding } => toml! { set = set binding = binding }.into(),
        Place::Register(register) => register.to_string().into(),
        Place::Argument { index, .. }
        | Place::ArgumentBuffer { index }
        | Place::ArgumentBufferMember { id: index, .. } => index.into(),
        _ => return None,
    })
}
