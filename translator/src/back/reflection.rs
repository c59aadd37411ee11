//! The part of the reflection that every back end fills the same way.

use std::collections::BTreeSet;

use bake_interface::{
    BufferView, Heap, HeapKind, HostNeeds, Place, REFLECTION_VERSION, Reflection, RegisterClass,
    Resource, Table, TableEntry, Target,
};
use rspirv::spirv::StorageClass;

use crate::diagnostic::Result;
use crate::emit::{Resources, Shader};
use crate::place::{Home, Placed, Places, Plan, TableId, Tenant, metal, vulkan};
use crate::reflect::{filled, varyings_by_variable, workgroup_size};
use crate::spirv::Id;
use crate::{EmitOptions, Optimised};

/// What can be said of a module without reading it.
pub fn heading(source: &Optimised, options: &EmitOptions) -> Reflection {
    filled!(Reflection {
        version: REFLECTION_VERSION,
        target: options.target,
        stage: source.entry.stage,
        language: source.language,
        compiler: source.compiler.clone(),
        entry_point: source.entry.name.clone(),
        host: filled!(HostNeeds { version: options.version.to_string() }),
    })
}

impl Shader<'_> {
    /// The module must still have its names.
    pub(super) fn reflect(&self, resources: &Resources, places: &Places) -> Result<Reflection> {
        let mut reflection = heading(self.source, self.options);
        let kind = (self.source.language, self.source.entry.stage);
        let of_class = |class| -> Result<Vec<_>> {
            let found = varyings_by_variable(&self.spirv, kind, &self.semantics, class)?;
            Ok(found.into_iter().map(|(_, varying)| varying).collect())
        };
        reflection.inputs = of_class(StorageClass::Input)?;
        reflection.outputs = of_class(StorageClass::Output)?;
        reflection.workgroup_size = workgroup_size(&self.spirv);
        reflection.constants.clone_from(&self.constants);

        let is_added =
            |tenant: &Tenant| resources.static_samplers.values().any(|&id| id == tenant.variable());
        let used = resources.plan.tenants.iter().filter(|tenant| tenant.used && !is_added(tenant));
        reflection.resources =
            used.map(|tenant| self.resource(tenant, resources, places)).collect();
        reflection.resources.sort_by_key(|resource| (resource.set, resource.binding));
        reflection.push_constants = self.push_constants().map(|declared| {
            let mut constants = declared.constants.clone();
            constants.place = places.push_constants;
            constants
        });
        reflection.shader_record = self.shader_record().map(|declared| {
            let mut record = declared.constants.clone();
            record.place = places.shader_record;
            record
        });
        let tables = places.tables.iter().filter(|(id, _)| resources.added.tables.contains_key(id));
        reflection.tables = tables.map(|(&id, &place)| table(&resources.plan, id, place)).collect();
        reflection.heaps = self.heaps(resources);
        reflection.sdl = resources.plan.sdl.as_ref().map(|slots| slots.bindings.clone());
        Ok(reflection)
    }

    fn resource(&self, tenant: &Tenant, resources: &Resources, places: &Places) -> Resource {
        let (declared, variable) = (&tenant.declared, tenant.variable());
        let is_dxil = self.options.target == Target::Dxil;
        let bound = |variable: &Id| places.resources.get(variable).copied();
        let in_heap = |place, counter| Placed {
            place,
            sampler: resources
                .static_samplers
                .get(&variable)
                .and_then(bound)
                .map(|each| each.place),
            counter,
            view: (is_dxil && declared.is_buffer()).then_some(BufferView::Raw),
        };
        let placed = match tenant.home {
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
        resource.static_sampler = tenant.treatment.sampler;
        resource.needs_size = tenant.needs_size;
        resource.comparison = resources.usage.compared.contains(&variable);
        resource.unordered_access = match placed.place {
            Place::Register(register) => register.class == RegisterClass::U,
            _ => is_dxil && tenant.is_unordered_access(),
        };
        resource
    }

    fn heaps(&self, resources: &Resources) -> Vec<Heap> {
        let target = self.options.target;
        let kinds = resources.added.heaps.iter().map(|heap| match heap.kind {
            kind if kind == HeapKind::Samplers || target == Target::Spirv => kind,
            _ => HeapKind::Resources,
        });
        let place = |kind| match target {
            Target::Dxil => Place::Native,
            Target::Msl => {
                Place::ArgumentBuffer { index: metal::heap_index(resources.plan.layout, kind) }
            }
            _ => Place::Descriptor {
                set: resources.plan.heap_set(),
                binding: vulkan::heap_binding(kind),
            },
        };
        let kinds: BTreeSet<_> = kinds.collect();
        kinds.into_iter().map(|kind| filled!(Heap { kind, place: place(kind) })).collect()
    }
}

fn table(plan: &Plan, id: TableId, place: Place) -> Table {
    let entry = |(tenant, slot): (&Tenant, Option<u32>)| {
        let Resource { ref name, kind, count, .. } = tenant.declared.resource;
        let (name, slot) = (name.clone(), slot.filter(|_| tenant.used)?);
        Some(filled!(TableEntry { name, kind, slot, count, sized: tenant.treatment.sized }))
    };
    let mut entries: Vec<_> = plan.members(id).filter_map(entry).collect();
    entries.sort_by_key(|entry| entry.slot);
    let (set, dynamic, start) = (plan.set_of(id), id == TableId::Dynamic, plan.start_of(id));
    filled!(Table { set, dynamic, place, start, entries })
}
