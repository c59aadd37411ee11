//! Places on Vulkan: each resource keeps its set and binding.

use bake_interface::Place;
use hashbrown::HashMap;

use crate::diagnostic::Result;
use crate::place::{Occupant, Placed, Places, Plan, TableId};
use crate::{Diagnostic, Pins, Setting};

/// In a bindless set, bindings 0 and 1 are kept for tables.
const BESIDE_TABLE: u32 = 2;

struct Bindings<'a> {
    occupants: HashMap<(u32, u32), Vec<Occupant<'a>>>,
    /// If the layout or the shader has heaps.
    heap_set: Option<u32>,
}

impl<'a> Bindings<'a> {
    fn take(&mut self, occupant: Occupant<'a>, pins: Pins, default: (u32, u32)) -> Result<Place> {
        let (set, binding) = (pins.set.unwrap_or(default.0), pins.binding.unwrap_or(default.1));
        if self.heap_set == Some(set) {
            let message = format!("set {set} is for the heaps, but {} is in it too", occupant.what);
            let help = "set the layout's `heap_set` to a set that no shader uses";
            return Err(Diagnostic::error(message).with_help(help).about(Setting::HeapSet).into());
        }
        let others = self.occupants.entry((set, binding)).or_default();
        let shares = |other: &Occupant| {
            let Some((one, two)) = occupant.planned.zip(other.planned) else { return false };
            one.declared.is_alias_of(&two.declared) || one.declared.combines_with(&two.declared)
        };
        if let Some(other) = others.iter().find(|other| !shares(other)) {
            let help = "move one with `spirv = { set = …, binding = … }` in the layout, or give HLSL's registers different `[hlsl] shifts`";
            return Err(other.clash(&occupant, &format!("set {set}, binding {binding}"), help));
        }
        others.push(occupant);
        Ok(Place::Descriptor { set, binding })
    }
}

pub fn place(plan: &Plan) -> Result<Places> {
    let has_heaps = plan.tables().next().is_some() || plan.lowered().next().is_some();
    let mut bindings =
        Bindings { occupants: HashMap::new(), heap_set: has_heaps.then(|| plan.heap_set()) };
    let mut places = Places::default();
    for (table, pins, occupant) in plan.tables() {
        let default = (plan.set_of(table), u32::from(table == TableId::Dynamic));
        places.tables.insert(table, bindings.take(occupant, pins, default)?);
    }
    for planned in plan.bound().filter(|planned| planned.used) {
        let (set, options) = (planned.set, planned.options);
        let shifted = |set, binding: u32| {
            (set, binding.saturating_add(if plan.is_bindless(set) { BESIDE_TABLE } else { 0 }))
        };
        let default = shifted(set, planned.declared.resource.binding);
        let place = bindings.take(Occupant::of(planned), options.place, default)?;
        let counter = planned.declared.counter.map(|counter| {
            let what = format!("the counter of `{}`", planned.name());
            let occupant = Occupant { what, setting: planned.setting.clone(), planned: None };
            let set = if counter.set == planned.declared.resource.set { set } else { counter.set };
            bindings.take(occupant, options.counter_place, shifted(set, counter.binding))
        });
        let placed = Placed { counter: counter.transpose()?, ..place.into() };
        places.resources.insert(planned.variable(), placed);
    }
    Ok(places)
}
