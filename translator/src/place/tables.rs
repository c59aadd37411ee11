//! The bindless tables, whose slots are the same on every target.

use std::fmt::{self, Write};

use toml_writer::ToTomlValue;

use super::{Home, Occupant, Plan, PlannedResource};
use crate::diagnostic::Result;
use crate::{Pins, Reserved, Setting};

/// The `count` that [`offer`] suggests for an unsized array, if the table has several.
const OFFERED_COUNT: u32 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TableId {
    Set(u32),
    /// The one table of every set's `dynamic` buffers.
    Dynamic,
}

impl fmt::Display for TableId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Set(set) => write!(f, "the table of set {set}"),
            Self::Dynamic => f.write_str("the table of dynamic buffers"),
        }
    }
}

impl Plan<'_> {
    /// The layout's tables, whether or not this shader reads them.
    pub fn tables(&self) -> impl Iterator<Item = (TableId, Pins, Occupant<'_>)> {
        let sets = &self.layout.sets;
        let table =
            |id: TableId, pins, about| (id, pins, Occupant::reserved(id.to_string(), about));
        let is_dynamic = sets.values().flat_map(|set| &set.bindings).any(|it| it.options.dynamic);
        let dynamic = is_dynamic.then_some(Reserved::DynamicTable);
        let dynamic =
            dynamic.map(|it| table(TableId::Dynamic, self.layout.pins(it), Setting::Reserved(it)));
        let bindless = sets.iter().filter(|(_, set)| set.bindless);
        bindless
            .map(move |(&n, set)| table(TableId::Set(n), set.place, Setting::Set(n)))
            .chain(dynamic)
    }

    /// The Vulkan set that a table is in by default.
    pub fn set_of(&self, table: TableId) -> u32 {
        match table {
            TableId::Set(set) => set,
            TableId::Dynamic => {
                self.layout.sets.keys().copied().find(|&set| self.is_bindless(set)).unwrap_or(0)
            }
        }
    }

    /// The offset in the push constants of the `uint` that is added to a table's slots.
    pub fn start_of(&self, table: TableId) -> Option<u32> {
        match table {
            TableId::Set(set) => self.layout.sets.get(&set)?.start,
            TableId::Dynamic => None,
        }
    }

    pub fn members(&self, id: TableId) -> impl Iterator<Item = (&PlannedResource, Option<u32>)> {
        self.all.iter().filter_map(move |planned| match planned.home {
            Home::Table { table, slot } if table == id => Some((planned, slot)),
            _ => None,
        })
    }
}

impl PlannedResource {
    /// The number of entries that each element takes.
    pub fn stride(&self) -> u32 {
        1 + u32::from(self.options.sized)
    }

    /// The number of slots that it takes, or `None` for all that follow.
    fn extent(&self) -> Option<u64> {
        let count = self.options.count.or(self.declared.resource.count.fixed())?;
        Some(u64::from(count) * u64::from(self.stride()))
    }
}

pub(super) fn check(plan: &Plan) -> Result<()> {
    for (table, ..) in plan.tables() {
        let refuse = |culprit: &PlannedResource, message| culprit.fail(message, offer(plan, table));
        let mut slots = Vec::new();
        for (planned, slot) in plan.members(table) {
            let name = planned.name();
            if planned.needs_size && !planned.options.sized {
                let what = planned.declared.counter.map_or("length", |_| "length or counter");
                let message =
                    format!("the shader uses the {what} of `{name}`, which is not `sized`");
                return refuse(planned, message);
            }
            if slot.is_none() && planned.used {
                return refuse(planned, format!("`{name}` has no slot in {table}"));
            }
            slots.extend(slot.map(|slot| (u64::from(slot), planned)));
        }
        slots.sort_by_key(|&(slot, _)| slot);
        for (at, &(start, first)) in slots.iter().enumerate() {
            let end = first.extent().map_or(u64::MAX, |extent| start + extent);
            let name = first.name();
            if first.used && first.extent().map_or(start, |_| end) > MAX_SLOTS {
                let message =
                    format!("`{name}` lies past the {MAX_SLOTS} slots that a table may have");
                return refuse(first, message);
            }
            for &(slot, second) in slots[at + 1..].iter().take_while(|&&(slot, _)| slot < end) {
                let (one, two) = (&first.declared, &second.declared);
                let shared =
                    slot == start && first.stride() == second.stride() && one.is_alias_of(two)
                        || one.combines_with(two);
                if !shared && (first.used || second.used) {
                    let other = second.name();
                    let message =
                        format!("`{name}` and `{other}` both take slot {slot} of {table}");
                    let is_listed = matches!(second.setting, Some(Setting::Binding { .. }));
                    return refuse(if is_listed { second } else { first }, message);
                }
            }
        }
    }
    Ok(())
}

/// The most slots in a table, so that an entry's byte offset fits in 31 bits.
const MAX_SLOTS: u64 = 1 << 28;

/// A help text with layout entries to paste, which give each resource of the table its own slots.
fn offer(plan: &Plan, table: TableId) -> String {
    let mut members = Vec::from_iter(plan.members(table).map(|(planned, _)| planned.clone()));
    for aliases in members.chunk_by_mut(|a, b| a.declared.is_alias_of(&b.declared)) {
        let needs_size = aliases.iter().any(|each| each.needs_size);
        aliases.iter_mut().for_each(|each| each.options.sized |= needs_size);
    }
    let mut groups =
        Vec::from_iter(members.chunk_by(|a, b| a.declared.shares_descriptor(&b.declared)));
    let extent = |aliases: &[PlannedResource]| {
        aliases.iter().try_fold(1, |most, each| Some(each.extent()?.max(most)))
    };
    groups.sort_by_key(|aliases| extent(aliases).is_none());
    let unsized_arrays = groups.iter().filter(|aliases| extent(aliases).is_none()).count();
    let mut help = format!(
        "these entries fit in {table}, and `bake layout --toml` fits all of a layout's shaders:\nbindings = [\n"
    );
    let mut slot = 0;
    for aliases in groups {
        let (planned, options) = (&aliases[0], aliases[0].options);
        // Only one array can run to the table's end.
        let offered = (extent(aliases).is_none() && unsized_arrays > 1).then_some(OFFERED_COUNT);
        let keys = [
            options.count.or(offered).map(|count| format!(", count = {count}")),
            options.sized.then(|| ", sized = true".into()),
            options.dynamic.then(|| ", dynamic = true".into()),
            options.read_only.then(|| ", access = \"read\"".into()),
        ];
        let (name, keys) =
            (planned.name().to_toml_value(), String::from_iter(keys.into_iter().flatten()));
        let _ = writeln!(help, "  {{ name = {name}, slot = {slot}{keys} }},");
        slot += extent(aliases).unwrap_or(u64::from(OFFERED_COUNT * planned.stride()));
    }
    help + "]"
}
