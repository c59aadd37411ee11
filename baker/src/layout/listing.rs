//! Where each resource lives on each target, as rows.

use std::collections::{BTreeMap, BTreeSet};

use bake_interface::{Count, Place, Reflection, Target};
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::survey::Surveyed;
use crate::report::{aligned, first_few};
use crate::session::tables::resources::{declarator, word};

/// The most shaders that a row names. Its JSON has them all.
const NAMED: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
struct Places {
    place: Place,
    #[serde(skip_serializing_if = "Option::is_none")]
    sampler_place: Option<Place>,
    #[serde(skip_serializing_if = "Option::is_none")]
    counter_place: Option<Place>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
struct Thing {
    /// Resources by set and binding, and then what bake adds.
    #[serde(skip)]
    order: (u8, u32, u32),
    #[serde(skip)]
    shown: String,
    name: String,
    kind: String,
    count: Count,
}

/// Each thing at each set of places, with the shaders that have it there.
pub struct Listing<'a>(IndexMap<(Thing, BTreeMap<Target, Places>), BTreeSet<&'a str>>);

impl<'a> Listing<'a> {
    pub fn new(shaders: &'a [Surveyed]) -> Self {
        let mut rows = IndexMap::<_, BTreeSet<_>>::new();
        for shader in shaders {
            let mut own = IndexMap::<Thing, BTreeMap<Target, Places>>::new();
            for reflection in &shader.reflections {
                for (thing, places) in things(reflection) {
                    own.entry(thing).or_default().insert(reflection.target, places);
                }
            }
            for row in own {
                rows.entry(row).or_default().insert(shader.label.as_str());
            }
        }
        rows.sort_by(|(a, _), _, (b, _), _| (a.order, &a.name).cmp(&(b.order, &b.name)));
        Self(rows)
    }

    pub fn json(&self) -> Vec<Value> {
        let rows = self.0.iter().map(|((Thing { name, kind, count, .. }, places), shaders)| {
            json!({ "name": name, "kind": kind, "count": count, "places": places, "shaders": shaders })
        });
        rows.collect()
    }

    pub fn text(&self) -> String {
        if self.0.is_empty() {
            return "  no resources\n".into();
        }
        let targets: BTreeSet<_> = self.0.keys().flat_map(|(_, places)| places.keys()).collect();
        let heading = ["name", "kind"].into_iter().chain(targets.iter().map(|it| it.name()));
        let mut lines = vec![Vec::from_iter(heading.chain(["in"]).map(String::from))];
        for ((thing, places), shaders) in &self.0 {
            let mut line = vec![thing.shown.clone(), thing.kind.replace('_', " ")];
            line.extend(targets.iter().map(|it| places.get(it).map_or("-".into(), Places::text)));
            line.push(first_few(&Vec::from_iter(shaders.iter().copied()), NAMED));
            lines.push(line);
        }
        aligned(&lines)
    }
}

fn things(shader: &Reflection) -> Vec<(Thing, Places)> {
    let added = |rank, name: String, kind: &str, place| {
        let (shown, kind) = (name.clone(), kind.into());
        let thing = Thing { order: (rank, 0, 0), shown, name, kind, count: Count::One };
        (thing, Places { place, sampler_place: None, counter_place: None })
    };
    let resources = shader.resources.iter().map(|it| {
        let (order, name) = ((0, it.set, it.binding), it.name.clone());
        let thing =
            Thing { order, shown: declarator(it), name, kind: word(it.kind), count: it.count };
        let (sampler_place, counter_place) = (it.sampler_place, it.counter_place);
        (thing, Places { place: it.place, sampler_place, counter_place })
    });
    let constants = shader.push_constants.iter();
    let constants = constants.map(|it| added(1, it.name.clone(), "push_constants", it.place));
    let tables = shader.tables.iter().map(|it| {
        let name = if it.dynamic { "dynamic".into() } else { format!("set {}", it.set) };
        added(2, name, "table", it.place)
    });
    // Below shader model 6.6, Direct3D reaches one heap through several ranges.
    let heaps = shader.heaps.iter().map(|it| match it.place {
        Place::Register(first) => {
            added(3, format!("{} in space{}", word(it.kind), first.space), "heap", it.place)
        }
        place => added(3, word(it.kind), "heap", place),
    });
    let helpers = shader.helpers.iter().map(|it| added(4, word(it.kind), "helper", it.place));
    resources.chain(constants).chain(tables).chain(heaps).chain(helpers).collect()
}

impl Places {
    fn text(&self) -> String {
        let sampler = self.sampler_place.map(|place| format!(" + {}", place_text(place)));
        let counter = self.counter_place.filter(|&place| place != self.place);
        let counter = counter.map(|place| format!(" + counter at {}", place_text(place)));
        [Some(place_text(self.place)), sampler, counter].into_iter().flatten().collect()
    }
}

fn place_text(place: Place) -> String {
    match place {
        Place::Descriptor { set, binding } => format!("set {set}, binding {binding}"),
        Place::Register(register) => register.to_string(),
        Place::Argument { class, index } => format!("{} {index}", word(class)),
        Place::ArgumentBuffer { index } => format!("argument buffer {index}"),
        Place::ArgumentBufferMember { index, id } => format!("buffer {index}, id {id}"),
        Place::Table { set, slot } => format!("table {set}, slot {slot}"),
        Place::DynamicTable { slot } => format!("dynamic table, slot {slot}"),
        Place::Heap => "heap".into(),
        _ => "native".into(),
    }
}
