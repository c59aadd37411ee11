//! What the generated code declares, in users' own words.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::Hash;

use bake_cache::write::{Axis, EntryPoint, Store, named_choices};
use bake_interface::{Block, Type};
use indexmap::IndexMap;

use super::blocks::{Data, Field, Structure, Tail};
use super::names::camel;
use crate::job::reflection;
use crate::session::{Round, Slot};

/// All that belongs to one shader, one layout, or one of each with the same name.
#[derive(Default)]
pub struct Module<'a> {
    pub keys: Vec<&'a EntryPoint<bake_cache::write::Hash>>,
    pub slots: Definitions<Slot>,
    /// Each comes after those that it holds.
    pub structures: Definitions<Structure>,
    pub tails: Definitions<Tail>,
}

/// Things by name. A name may stand for several, as when a variant adds a member to a block.
pub struct Definitions<T> {
    /// Each definition, with its first use and the number of earlier ones that have that same use.
    users: IndexMap<(String, T), (User, usize)>,
    counts: HashMap<String, usize>,
    /// By name and output.
    namesakes: HashMap<(String, String), Vec<User>>,
}

/// Where something is used. Names come from this and never from an order, which would hand them to
/// other layouts when a shader gains a buffer.
#[derive(Clone, Debug, PartialEq)]
struct User {
    /// The entry point, and the axes that are off their defaults.
    output: String,
    target: String,
    /// The resource and the members that lead to it, or a slot's table.
    path: String,
}

impl User {
    fn within(&self, part: &str) -> Self {
        Self { path: format!("{} {part}", self.path), ..self.clone() }
    }
}

pub struct Definition<'a, T> {
    /// Its name, and where that is not enough, its first user's.
    pub label: String,
    /// Unique among its kind.
    pub identity: String,
    pub value: &'a T,
}

impl<T> Default for Definitions<T> {
    fn default() -> Self {
        Self { users: IndexMap::new(), counts: HashMap::new(), namesakes: HashMap::new() }
    }
}

impl<T: Clone + Eq + Hash> Definitions<T> {
    fn add(&mut self, name: &str, value: &T, user: &User) {
        self.users.entry((name.into(), value.clone())).or_insert_with(|| {
            *self.counts.entry(name.into()).or_default() += 1;
            let namesakes = self.namesakes.entry((name.into(), user.output.clone())).or_default();
            let twins = namesakes.iter().filter(|&other| other == user).count();
            namesakes.push(user.clone());
            (user.clone(), twins)
        });
    }

    fn at(&self, index: usize) -> Definition<'_, T> {
        let ((name, value), (user, twins)) = self.users.get_index(index).expect("it was added");
        if self.counts[name] == 1 {
            return Definition { label: name.clone(), identity: format!("{name:?}"), value };
        }
        let User { output, target, path } = user;
        let namesakes = &self.namesakes[&(name.clone(), output.clone())];
        let mut label = format!("{name} {output}");
        if namesakes.iter().any(|other| other.path != *path) {
            label += path;
        }
        if namesakes.iter().any(|other| other.target != *target) {
            label += &format!(" {target}");
        }
        let identity = format!("{name:?} {output:?} {target} {path:?} {twins}");
        Definition { label, identity, value }
    }

    pub fn all(&self) -> impl Iterator<Item = Definition<'_, T>> {
        (0..self.users.len()).map(|index| self.at(index))
    }
}

impl Definitions<Slot> {
    fn add_slot(&mut self, name: &str, slot: Slot, user: &User) {
        let table = slot.set.map_or("dynamic".into(), |set| format!("set {set}"));
        self.add(name, &slot, &user.within(&table));
    }
}

impl Definitions<Structure> {
    pub fn of(&self, structure: &Structure) -> Definition<'_, Structure> {
        let index = self.users.get_index_of(&(structure.name.clone(), structure.clone()));
        self.at(index.expect("what a structure holds is added before it"))
    }

    fn add_nested(&mut self, structure: &Structure, user: &User) {
        for field in &structure.fields {
            if let Some((name, inner)) = field.name.as_ref().zip(field.data.structure()) {
                self.add_nested(inner, &user.within(name));
            }
        }
        self.add(&structure.name, structure, user);
    }
}

/// Whether the axis is off or on, and if so, its default.
pub fn as_flag(axis: &Axis) -> Option<bool> {
    (axis.values == ["0", "1"] || axis.values == ["1", "0"]).then(|| axis.values[0] == "1")
}

pub fn modules<'a>(
    round: &'a Round,
    store: &Store,
) -> Result<BTreeMap<&'a str, Module<'a>>, String> {
    let mut modules = BTreeMap::<_, Module>::new();
    let mut seen = HashSet::new();
    for (entry, layout) in round.entries.iter().zip(&round.layouts) {
        modules.entry(&*entry.name).or_default().keys.push(entry);
        let outputs = entry.targets.iter().flat_map(|list| {
            let baked = list.variants.iter();
            baked.filter_map(|&(variant, state)| Some((&list.target, variant, state.blobs()?)))
        });
        for (target, variant, [_, hash]) in outputs {
            if !seen.insert((&entry.name, layout, hash)) {
                continue;
            }
            let reflection = reflection(store, &hash).ok_or("the cache is damaged; bake again")?;
            let chosen = named_choices(&entry.axes, variant).into_iter().zip(&entry.axes);
            let unusual = chosen.filter(|((_, value), axis)| *value != axis.values[0]);
            let output = unusual.fold(entry.entry.clone(), |output, ((axis, value), _)| {
                format!("{output} {axis} {value}")
            });
            let user = User { output, target: target.clone(), path: String::new() };

            let module = modules.entry(&*entry.name).or_default();
            let resources =
                reflection.resources.iter().filter_map(|it| Some((&it.name, it.block.as_ref()?)));
            let constants = reflection.push_constants.iter().chain(&reflection.shader_record);
            for (name, block) in resources.chain(constants.map(|it| (&it.name, &it.block))) {
                let shader = &entry.name;
                module.add_block(name, block, &user.within(name)).ok_or_else(|| {
format!("the members of `{name}` in {shader} overlap, so no structure can stand for it")
})?;
            }
            let Some(layout) = layout else { continue };
            let user = User { output: format!("{} {}", entry.name, user.output), ..user };
            for table in &reflection.tables {
                let slots = &mut modules.entry(&**layout).or_default().slots;
                let set = (!table.dynamic).then_some(table.set);
                for it in &table.entries {
                    slots.add_slot(&it.name, Slot { set, slot: it.slot }, &user);
                }
            }
        }
    }
    // Every slot that a layout lists is declared, so a game still builds when no shader uses one.
    let user = User { output: "as written".into(), target: String::new(), path: String::new() };
    for (layout, name, slot) in &round.written_slots {
        modules.entry(&**layout).or_default().slots.add_slot(name, *slot, &user);
    }
    Ok(modules)
}

/// A block's name without what one compiler or route adds, so that a game builds with any.
fn source_name(block: &str) -> &str {
    match block {
        "$Global" => "$Globals",
        // DXC writes `ConstantBuffer.Light` and `PushConstant.Light` in SPIR-V alone.
        _ => block.split_once('.').map_or(block, |(_, name)| name),
    }
}

impl Module<'_> {
    fn add_block(&mut self, resource: &str, block: &Block, user: &User) -> Option<()> {
        let mut structure = Structure::of(block)?;
        structure.name = source_name(&structure.name).into();
        // `cbuffer ubo { UBO ubo; }` is one layout, and as two they would clash.
        if let [Field { data: Data::Structure(inner), .. }] = &structure.fields[..]
            && camel(&inner.name) == camel(&structure.name)
        {
            structure = (**inner).clone();
        }
        if structure.size > 0 {
            self.structures.add_nested(&structure, user);
        }
        let is_unsized = |ty: &Type| matches!(ty, Type::Array { length: None, .. });
        for member in block.members.iter().filter(|it| is_unsized(&it.ty)) {
            let tail = Tail::of(member)?;
            if let Some(inner) = tail.item.structure() {
                self.structures.add_nested(inner, user);
            }
            self.tails.add(resource, &tail, user);
        }
        Some(())
    }

    /// The label and identity of the type of one of `entry`'s axes, and whether no earlier entry
    /// point has that type.
    pub fn axis(&self, entry: &str, axis: &Axis) -> (String, String, bool) {
        let first =
            self.keys.iter().find(|key| key.axes.contains(axis)).map_or(entry, |key| &key.entry);
        let mut all = self.keys.iter().flat_map(|key| &key.axes);
        let label = match all.any(|other| other.name == axis.name && other != axis) {
            true => format!("{} {first}", axis.name),
            false => axis.name.clone(),
        };
        (label.clone(), format!("axis {label}"), first == entry)
    }
}
