//! What the generated code declares, in users' own words.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::Hash;

use bake_cache::write::{Axis, EntryPoint, Store, named_choices};
use bake_interface::{Block, Member, Target, Type};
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
    let mut buffers = BTreeMap::<&str, Vec<Buffer>>::new();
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

            let resources =
                reflection.resources.iter().filter_map(|it| Some((&it.name, it.block.as_ref()?)));
            let constants = reflection.push_constants.iter().chain(&reflection.shader_record);
            for (name, block) in resources.chain(constants.map(|it| (&it.name, &it.block))) {
                let shader = &entry.name;
                let buffer = Buffer::of(name, block, reflection.target, user.within(name)).ok_or_else(|| {
                    format!(
                        "the members of `{name}` in {shader} overlap, so no structure can stand for it"
                    )
                })?;
                buffers.entry(shader).or_default().push(buffer);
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
    for (shader, buffers) in &buffers {
        modules.entry(shader).or_default().add_buffers(buffers);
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

/// One output's use of a block.
struct Buffer {
    resource: String,
    user: User,
    /// It ends with its last member.
    structure: Structure,
    tails: Vec<Tail>,
    /// The bytes that this output's target wants bound.
    size: u32,
}

impl Buffer {
    fn of(resource: &str, block: &Block, target: Target, user: User) -> Option<Self> {
        let mut structure = Structure::of(block)?;
        structure.name = source_name(&structure.name).into();
        // `cbuffer ubo { UBO ubo; }` is one layout, and as two they would clash.
        if let [Field { data: Data::Structure(inner), .. }] = &structure.fields[..]
            && camel(&inner.name) == camel(&structure.name)
        {
            structure = (**inner).clone();
        }
        let is_unsized = |it: &&Member| matches!(it.ty, Type::Array { length: None, .. });
        let tails = block.members.iter().filter(is_unsized).map(Tail::of);
        let tails = tails.collect::<Option<Vec<_>>>()?;
        // Metal wants the padding too, but that would cover the first element of an unsized array.
        let size =
            if target == Target::Msl && tails.is_empty() { block.size } else { structure.size };
        Some(Self { resource: resource.into(), user, structure, tails, size })
    }

    /// Whether `structure` is a member or an element here.
    fn holds(&self, structure: &Structure) -> bool {
        let mut items = self.tails.iter().filter_map(|tail| tail.item.structure());
        self.structure.holds(structure) || items.any(|it| it == structure || it.holds(structure))
    }
}

impl Module<'_> {
    /// One structure serves every target, so it has the most bytes that any of them wants.
    fn add_buffers(&mut self, buffers: &[Buffer]) {
        let mut sizes = HashMap::<&Structure, u32>::new();
        for buffer in buffers {
            let size = sizes.entry(&buffer.structure).or_default();
            *size = buffer.size.max(*size);
        }
        let padded = |(&structure, &size): (&&Structure, &u32)| {
            // Where it is also a member or an element, it must keep its own size.
            let is_held = size > structure.size && buffers.iter().any(|it| it.holds(structure));
            let whole = Data::Structure(Box::new(structure.clone()));
            let wrapper = is_held.then(|| whole.padded(size)?.structure().cloned()).flatten();
            (structure.clone(), wrapper.unwrap_or_else(|| structure.clone().grown(size)))
        };
        let padded: HashMap<_, _> = sizes.iter().map(padded).collect();
        for Buffer { resource, user, structure, tails, .. } in buffers {
            if structure.size > 0 {
                self.structures.add_nested(&padded[structure], user);
            }
            for tail in tails {
                if let Some(inner) = tail.item.structure() {
                    self.structures.add_nested(inner, user);
                }
                self.tails.add(resource, tail, user);
            }
        }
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
