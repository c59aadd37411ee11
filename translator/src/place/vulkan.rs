//! Places on Vulkan: each resource keeps its set and binding.

use std::collections::HashMap;

use bake_interface::{HeapKind, Place};

use super::{Bound, Placed, Places, clash};
use crate::diagnostic::Result;
use crate::reflect::DeclaredResource;

/// In a bindless set, bindings 0 and 1 are kept for tables.
const BESIDE_TABLE: u32 = 2;

pub fn heap_binding(kind: HeapKind) -> u32 {
    match kind {
        HeapKind::Samplers => 0,
        HeapKind::StorageImages => 2,
        HeapKind::UniformTexelBuffers => 3,
        HeapKind::StorageTexelBuffers => 4,
        HeapKind::Buffers => 5,
        HeapKind::AccelerationStructures => 6,
        _ => 1,
    }
}

pub fn place(bound: &[Bound], table_sets: &[u32]) -> Result<Places> {
    let tables = table_sets.iter().map(|&set| (set, Place::Descriptor { set, binding: 0 }));
    let mut places = Places { tables: tables.collect(), ..Places::default() };
    let mut tenants = HashMap::<(u32, u32), Vec<&DeclaredResource>>::new();
    for &Bound { declared, beside_table, .. } in bound.iter().filter(|bound| bound.used) {
        let (set, resource) = (declared.resource.set, &declared.resource);
        let binding = resource.binding.saturating_add(if beside_table { BESIDE_TABLE } else { 0 });
        let others = tenants.entry((set, binding)).or_default();
        let is_rival = |other: &&&DeclaredResource| {
            !declared.is_alias_of(other) && !declared.combines_with(other)
        };
        if let Some(other) = others.iter().find(is_rival) {
            let place = format!("set {set}, binding {binding}");
            let help = "give their registers different `[hlsl] shifts`, or one a `[[vk::binding]]`";
            return Err(clash(&other.resource.name, &resource.name, &place).with_help(help).into());
        }
        others.push(declared);
        let counter =
            declared.counter.map(|c| Place::Descriptor { set: c.set, binding: c.binding });
        let placed = Placed { counter, ..Place::Descriptor { set, binding }.into() };
        places.resources.insert(declared.variable, placed);
    }
    Ok(places)
}
