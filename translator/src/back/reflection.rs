//! The part of the reflection that every back end fills the same way.

use std::collections::BTreeSet;

use bake_interface::{
    BufferView, Heap, HeapKind, HostNeeds, Place, REFLECTION_VERSION, Reflection, RegisterClass,
    Resource, Table, Target,
};
use rspirv::spirv::StorageClass;

use crate::diagnostic::Result;
use crate::emit::{Resources, Shader, is_unordered_access};
use crate::place::{Placed, Places, metal, vulkan};
use crate::reflect::{DeclaredResource, filled, varyings_by_variable, workgroup_size};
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

        let used = self.declared().iter().filter(|each| resources.used.contains(&each.variable));
        reflection.resources = used.map(|each| self.resource(each, resources, places)).collect();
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
        let tables =
            places.tables.iter().filter(|(set, _)| resources.added.tables.contains_key(set));
        reflection.tables = tables.map(|(&set, &place)| filled!(Table { set, place })).collect();
        reflection.heaps = self.heaps(resources);
        Ok(reflection)
    }

    fn resource(
        &self,
        declared: &DeclaredResource,
        resources: &Resources,
        places: &Places,
    ) -> Resource {
        let variable = declared.variable;
        let is_dxil = self.options.target == Target::Dxil;
        let slot = resources.tables.slots.get(&variable);
        let placed = match slot {
            Some(slot) => Placed {
                view: (is_dxil && declared.is_buffer()).then_some(BufferView::Raw),
                ..Place::Table { set: slot.set, slot: slot.slot }.into()
            },
            None => places.resources.get(&variable).copied().unwrap_or_default(),
        };
        let mut resource = declared.resource.clone();
        resource.place = placed.place;
        resource.sampler_place = placed.sampler;
        let is_counted = declared.counter.is_some_and(|counter| self.has(counter.variable));
        resource.counter_place = placed.counter.filter(|_| is_counted);
        resource.view = placed.view;
        resource.comparison = resources.usage.compared.contains(&variable);
        resource.unordered_access = match placed.place {
            Place::Register(register) => register.class == RegisterClass::U,
            _ => is_dxil && slot.is_some_and(|slot| is_unordered_access(declared, slot)),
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
            Target::Msl => Place::ArgumentBuffer { index: metal::heap_index(kind) },
            _ => Place::Descriptor {
                set: resources.tables.heap_set,
                binding: vulkan::heap_binding(kind),
            },
        };
        let kinds: BTreeSet<_> = kinds.collect();
        kinds.into_iter().map(|kind| filled!(Heap { kind, place: place(kind) })).collect()
    }
}
