//! What a shader declares, and what a layout makes of it, without baking it for any target.

use bake_interface::{Register, Resource};
use hashbrown::HashSet;

use crate::diagnostic::Result;
use crate::place::{Home, Plan};
use crate::reflect::Usage;
use crate::spirv::Spirv;
use crate::{BindingOptions, Layout, Optimised, Setting};

#[derive(Clone, Debug)]
pub struct Declaration {
    /// The resource's reflection, without places or a block.
    pub resource: Resource,
    /// The declared set and binding, and the register if it gave the binding. Aliases share them.
    pub origin: (u32, u32, Option<Register>),
    /// The resource's set, once the layout's `to_set` has moved it.
    pub set: u32,
    pub heap_set: u32,
    /// The layout entry that picks the resource: its set, and its index in that set's `bindings`.
    pub rule: Option<(u32, usize)>,
    pub options: BindingOptions,
    pub is_bound: bool,
    pub in_table: bool,
    pub slot: Option<u32>,
    pub is_used: bool,
    /// Whether the code reads its length or counter.
    pub needs_size: bool,
    pub unordered_access: bool,
}

/// Every declared resource, used or not. Slots are not checked, so that a caller can mend them.
pub fn declarations(optimised: &Optimised, layout: &Layout) -> Result<Vec<Declaration>> {
    let Some(optimised) = &optimised.module.value else { return Ok(Vec::new()) };
    let Some(analysis) = &optimised.analysis else { return Ok(Vec::new()) };
    let spirv = Spirv::load(&optimised.spirv)?;
    let plan = Plan::new(layout, optimised.entry.stage, &analysis.declared.resources)?;
    let (used, counted) = (spirv.used(), analysis.declared.counted_buffers(&spirv));
    let measured: HashSet<_> = Usage::of(&spirv).measured;
    let all = plan.all.iter().map(|planned| {
        let (declared, variable) = (&planned.declared, planned.variable());
        let mut resource = declared.resource.clone();
        resource.block = None;
        let register = resource.register.filter(|_| !declared.states_binding());
        Declaration {
            origin: (resource.set, resource.binding, register),
            resource,
            set: planned.set,
            heap_set: plan.heap_set(),
            rule: match planned.setting {
                Some(Setting::Binding { set, index }) => Some((set, index)),
                _ => None,
            },
            options: planned.options,
            is_bound: planned.home == Home::Bound,
            in_table: matches!(planned.home, Home::Table { .. }),
            slot: if let Home::Table { slot, .. } = planned.home { slot } else { None },
            is_used: used.contains(&variable) || counted.contains(&variable),
            needs_size: measured.contains(&variable) || counted.contains(&variable),
            unordered_access: planned.is_unordered_access(),
        }
    });
    Ok(all.collect())
}
