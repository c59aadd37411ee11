//! Places on Vulkan: each resource keeps its set and binding.

use bake_interface::Place;
use hashbrown::HashMap;

use crate::diagnostic::Result;
use crate::place::{Claim, Placed, Places, Plan, TableId};
use crate::{Diagnostic, Pins, Setting};

/// In a bindless set, bindings 0 and 1 are kept for tables.
const BESIDE_TABLE: u32 = 2;

struct Bindings<'a> {
    claims: HashMap<(u32, u32), Vec<Claim<'a>>>,
    /// If the layout or the shader has heaps.
    heap_set: Option<u32>,
}

impl<'a> Bindings<'a> {
    fn take(&mut self, claim: Claim<'a>, pins: Pins, default: (u32, u32)) -> Result<Place> {
        let (set, binding) = (pins.set.unwrap_or(default.0), pins.binding.unwrap_or(default.1));
        if self.heap_set == Some(set) {
            let error = Diagnostic::error(format!(
                "set {set} is for the heaps, but {} is in it too",
                claim.what
            ));
            let help = "set the layout's `heap_set` to a set that no shader uses";
            return Err(error.with_help(help).about(Setting::HeapSet).into());
        }
        let others = self.claims.entry((set, binding)).or_default();
        let shares = |other: &Claim| {
            let both =
                claim.tenant.zip(other.tenant).map(|(one, two)| (&one.declared, &two.declared));
            both.is_some_and(|(one, two)| one.is_alias_of(two) || one.combines_with(two))
        };
        if let Some(other) = others.iter().find(|other| !shares(other)) {
            let help = "move one with `spirv = { set = …, binding = … }` in the layout, or give HLSL's registers different `[hlsl] shifts`";
            return Err(other.clash(&claim, &format!("set {set}, binding {binding}"), help).into());
        }
        others.push(claim);
        Ok(Place::Descriptor { set, binding })
    }
}

pub fn place(plan: &Plan) -> Result<Places> {
    let has_heaps = plan.tables().next().is_some() || plan.lowered().next().is_some();
    let mut bindings =
        Bindings { claims: HashMap::new(), heap_set: has_heaps.then(|| plan.heap_set()) };
    let mut places = Places::default();
    for (table, pins, claim) in plan.tables() {
        let default = (plan.set_of(table), u32::from(table == TableId::Dynamic));
        places.tables.insert(table, bindings.take(claim, pins, default)?);
    }
    for tenant in plan.bound().filter(|tenant| tenant.used) {
        let (set, treatment) = (tenant.set, tenant.treatment);
        let shifted = |set, binding: u32| {
            (set, binding.saturating_add(if plan.is_bindless(set) { BESIDE_TABLE } else { 0 }))
        };
        let place = bindings.take(
            Claim::of(tenant),
            treatment.place,
            shifted(set, tenant.declared.resource.binding),
        )?;
        let counter = tenant.declared.counter.map(|counter| {
            let claim = Claim {
                what: format!("the counter of `{}`", tenant.name()),
                tenant: None,
                ..Claim::of(tenant)
            };
            let set = if counter.set == tenant.declared.resource.set { set } else { counter.set };
            bindings.take(claim, treatment.counter_place, shifted(set, counter.binding))
        });
        places
            .resources
            .insert(tenant.variable(), Placed { counter: counter.transpose()?, ..place.into() });
    }
    Ok(places)
}
