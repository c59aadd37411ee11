//! The part of the reflection that every back end fills the same way.

use bake_interface::{
    BufferView, HostNeeds, Place, REFLECTION_VERSION, Reflection, RegisterClass, Resource, Table,
    TableEntry,
};
use rspirv::spirv::StorageClass;

use super::{Emission, TargetInfo};
use crate::diagnostic::Result;
use crate::place::{Home, Placed, Plan, PlannedResource, TableId};
use crate::reflect::{DeclaredPushConstants, filled, varyings_by_variable, workgroup_size};
use crate::spirv::Id;
use crate::{EmitOptions, OptimisedModule};

/// The fields of the reflection that need no look at the module.
pub fn heading(source: &OptimisedModule, options: &EmitOptions) -> Reflection {
    filled!(Reflection {
        version: REFLECTION_VERSION,
        target: options.target,
        stage: source.entry.stage,
        language: source.language,
        compiler: source.compiler.clone(),
        entry_point: source.entry.name.clone(),
        host: filled!(HostNeeds {
            version: options.values.text(TargetInfo::of(options.target).version).into()
        }),
    })
}

impl Emission<'_> {
    /// Fills the reflection. It runs before the module's names are stripped.
    pub fn reflect(&mut self) -> Result<()> {
        let mut reflection = std::mem::take(&mut self.reflection);
        let Self { resources, places, .. } = &*self;
        let kind = (self.source.meaning, self.source.entry.stage);
        let of_class = |class| -> Result<Vec<_>> {
            let found = varyings_by_variable(&self.spirv, kind, &self.semantics, class)?;
            Ok(found.into_iter().map(|(_, varying)| varying).collect())
        };
        reflection.inputs = of_class(StorageClass::Input)?;
        reflection.outputs = of_class(StorageClass::Output)?;
        reflection.workgroup_size = workgroup_size(&self.spirv);
        reflection.wave_size = self.analysis.declared.wave_size;
        reflection.constants.clone_from(&self.constants);

        let is_added = |planned: &PlannedResource| {
            resources.static_samplers.values().any(|&id| id == planned.variable())
        };
        let used = resources.plan.all.iter().filter(|planned| planned.used && !is_added(planned));
        let used = Vec::from_iter(used);
        let merged = |forms: &[&PlannedResource]| {
            let mut resource = self.resource(forms[0]);
            resource.needs_size = forms.iter().any(|planned| planned.needs_size);
            resource
        };
        reflection.resources =
            used.chunk_by(|a, b| a.declared.is_form_of(&b.declared)).map(merged).collect();
        reflection.resources.sort_by_key(|resource| (resource.set, resource.binding));
        let placed = |declared: Option<&DeclaredPushConstants>, place| {
            let mut constants = declared?.constants.clone();
            constants.place = place;
            Some(constants)
        };
        reflection.push_constants = placed(self.push_constants(), places.push_constants);
        reflection.shader_record = placed(self.shader_record(), places.shader_record);
        let tables = places.tables.iter().filter(|(id, _)| resources.added.tables.contains_key(id));
        reflection.tables = tables.map(|(&id, &place)| table(&resources.plan, id, place)).collect();
        let heaps = resources.added.heaps.iter();
        reflection.heaps =
            heaps.map(|heap| self.back_end.heap(&resources.plan, heap.kind)).collect();
        reflection.heaps.sort_by_key(|heap| heap.kind);
        reflection.heaps.dedup();
        self.reflection = reflection;
        Ok(())
    }

    fn resource(&self, planned: &PlannedResource) -> Resource {
        let Self { resources, places, .. } = self;
        let (declared, variable) = (&planned.declared, planned.variable());
        let has_views = self.target().is_direct3d;
        let bound = |variable: &Id| places.resources.get(variable).copied();
        let static_sampler = resources.static_samplers.get(&variable).and_then(bound);
        let in_heap = |place, counter| Placed {
            place,
            sampler: static_sampler.map(|each| each.place),
            counter,
            view: (has_views && declared.is_buffer()).then_some(BufferView::Raw),
        };
        let placed = match planned.home {
            Home::Bound => bound(&variable).unwrap_or_default(),
            Home::Heap => in_heap(Place::Heap, None),
            Home::Table { table, slot } => {
                let at = |slot| match table {
                    TableId::Set(set) => Place::Table { set, slot },
                    TableId::Dynamic => Place::DynamicTable { slot },
                };
                in_heap(at(slot.unwrap_or(0)), slot.map(|slot| at(slot + 1)))
            }
        };
        let is_counted = resources.counted.contains(&variable);
        let mut resource = declared.resource.clone();
        resource.place = placed.place;
        resource.sampler_place = placed.sampler;
        resource.counter_place = placed.counter.filter(|_| is_counted);
        resource.view = placed.view;
        resource.static_sampler = planned.options.sampler;
        resource.needs_size = planned.needs_size;
        resource.comparison = resources.usage.compared.contains(&variable);
        resource.unordered_access = match placed.place {
            Place::Register(register) => register.class == RegisterClass::U,
            _ => has_views && planned.is_unordered_access(),
        };
        resource
    }
}

fn table(plan: &Plan, id: TableId, place: Place) -> Table {
    let entry = |(planned, slot): (&PlannedResource, Option<u32>)| {
        let Resource { ref name, kind, count, .. } = planned.declared.resource;
        let (name, slot) = (name.clone(), slot?);
        Some(filled!(TableEntry { name, kind, slot, count, sized: planned.options.sized }))
    };
    let mut members = Vec::from_iter(plan.members(id).filter(|(planned, _)| planned.used));
    members.dedup_by(|a, b| a.0.declared.is_form_of(&b.0.declared));
    let mut entries: Vec<_> = members.into_iter().filter_map(entry).collect();
    entries.sort_by_key(|entry| entry.slot);
    let (set, dynamic, start) = (plan.set_of(id), id == TableId::Dynamic, plan.start_of(id));
    filled!(Table { set, dynamic, place, start, entries })
}
