//! Applies a layout to a shader's declared resources: which are bound, and which are in a table.
//! Each back end then gives the bound ones their bindings, registers or indices. Nothing here
//! looks at code, so that places do not depend on what the optimiser leaves.

mod rules;
mod tables;

use std::collections::BTreeMap;

use bake_interface::{BufferView, HeapKind, Place, RegisterClass, Stage};
use hashbrown::{HashMap, HashSet};

pub use self::tables::TableId;
use crate::diagnostic::Result;
use crate::reflect::DeclaredResource;
use crate::spirv::Id;
use crate::{BindingOptions, Diagnostic, Layout, Setting};

/// What a layout makes of one shader's resources, on every target alike.
pub struct Plan<'a> {
    pub layout: &'a Layout,
    pub stage: Stage,
    /// Every declared resource, by set and binding.
    pub all: Vec<PlannedResource>,
    /// The layout's entries that picked no resource.
    pub unmatched: Vec<Setting>,
}

/// A declared resource under a layout.
#[derive(Clone)]
pub struct PlannedResource {
    pub declared: DeclaredResource,
    /// The resource's set, once the layout's `to_set` has moved it.
    pub set: u32,
    pub home: Home,
    pub options: BindingOptions,
    /// For messages: the layout entry that picked the resource, or else its set in the layout.
    pub setting: Option<Setting>,
    /// Whether the code uses it. That decides a place only where Metal's slots have run out.
    pub used: bool,
    /// Whether the code reads its length or its counter.
    pub needs_size: bool,
    /// Whether it reads the length.
    pub is_measured: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Bound,
    /// The slot is `None` if the resource has only a register, and the layout gives it no slot.
    Table {
        table: TableId,
        slot: Option<u32>,
    },
    /// An array that the code indexes with the heap's own indices.
    Heap,
}

impl<'a> Plan<'a> {
    pub fn new(layout: &'a Layout, stage: Stage, resources: &[DeclaredResource]) -> Result<Self> {
        let (all, unmatched) = rules::apply(layout, stage, resources)?;
        Ok(Self { layout, stage, all, unmatched })
    }

    /// Notes which resources the code uses, and whose length or counter it reads. Checks their slots.
    pub fn settle(
        &mut self,
        used: &HashSet<Id>,
        measured: &HashSet<Id>,
        counted: &HashSet<Id>,
    ) -> Result<()> {
        for planned in &mut self.all {
            planned.used = used.contains(&planned.variable());
            planned.is_measured = measured.contains(&planned.variable());
            planned.needs_size = planned.is_measured || counted.contains(&planned.variable());
        }
        tables::check(self)
    }

    /// Adds a resource, keeping the order by set and binding.
    pub fn add(&mut self, planned: PlannedResource) {
        let at = self.all.partition_point(|other| other.order() <= planned.order());
        self.all.insert(at, planned);
    }

    pub fn bound(&self) -> impl Iterator<Item = &PlannedResource> {
        self.all.iter().filter(|each| each.home == Home::Bound)
    }

    /// The used resources that are not bound, so that the code reaches them through a heap.
    pub fn lowered(&self) -> impl Iterator<Item = &PlannedResource> {
        self.all.iter().filter(|each| each.used && each.home != Home::Bound)
    }

    pub fn heap_set(&self) -> u32 {
        // With no sets in the layout, the heaps take set 0 unless the source has it.
        let sets = || self.bound().map(|planned| planned.set);
        let own = sets().max().filter(|_| sets().any(|set| set == 0));
        let last = self.layout.sets.keys().next_back().copied().or(own);
        self.layout.heap_set.unwrap_or(last.map_or(0, |last| last.saturating_add(1)))
    }

    pub fn is_bindless(&self, set: u32) -> bool {
        self.layout.sets.get(&set).is_some_and(|set| set.bindless)
    }
}

impl PlannedResource {
    pub fn name(&self) -> &str {
        &self.declared.resource.name
    }

    pub fn variable(&self) -> Id {
        self.declared.variable
    }

    pub fn order(&self) -> (u32, u32, u32) {
        (self.set, self.declared.resource.binding, self.declared.resource.set)
    }

    /// Fails with an error that points at the layout entry or set that governs this resource.
    pub fn fail<T>(&self, message: impl Into<String>, help: impl Into<String>) -> Result<T> {
        Err(self.error(message).with_help(help).into())
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic { setting: self.setting.clone(), ..Diagnostic::error(message) }
    }

    /// Whether the resource's descriptor in Direct3D 12's heap is a UAV. Every shader shares that
    /// descriptor, so a `readonly` in one of them does not change it.
    pub fn is_unordered_access(&self) -> bool {
        let declared = &self.declared;
        let is_t = declared.resource.register.is_some_and(|r| r.class == RegisterClass::T)
            || declared.is_descriptor_heap() && declared.qualifiers.non_writable;
        declared.is_storage() && !self.options.read_only && !is_t
    }
}

/// A heap's binding in Vulkan's set of heaps, which is where the bindless pass declares it.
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

/// Where one resource, its sampler and its counter are bound on one target.
#[derive(Clone, Copy, Debug, Default)]
pub struct Placed {
    pub place: Place,
    pub sampler: Option<Place>,
    pub counter: Option<Place>,
    pub view: Option<BufferView>,
}

impl From<Place> for Placed {
    fn from(place: Place) -> Self {
        Self { place, ..Self::default() }
    }
}

/// Where all of a shader's resources, tables and constants are bound on one target.
#[derive(Default)]
pub struct Places {
    /// The bound resources that the code uses, by variable.
    pub resources: HashMap<Id, Placed>,
    pub tables: BTreeMap<TableId, Place>,
    pub push_constants: Place,
    pub shader_record: Place,
    /// The free buffer indices, in order, for the buffers that a back end adds.
    pub spare_buffers: Vec<u32>,
    /// The buffers that Metal's tessellation adds, by variable.
    pub stage_buffers: Vec<(Id, Place)>,
}

/// What takes a binding, register or index, as a message about a clash names it.
#[derive(Clone)]
pub struct Occupant<'a> {
    /// A resource's name in backticks, or words such as "the table of set 0".
    pub what: String,
    pub setting: Option<Setting>,
    pub planned: Option<&'a PlannedResource>,
}

impl<'a> Occupant<'a> {
    pub fn of(planned: &'a PlannedResource) -> Self {
        let what = format!("`{}`", planned.name());
        Self { what, setting: planned.setting.clone(), planned: Some(planned) }
    }

    pub fn reserved(what: impl Into<String>, setting: Setting) -> Self {
        Self { what: what.into(), setting: Some(setting), planned: None }
    }

    pub fn clash(&self, other: &Self, place: &str, help: &str) -> Box<Diagnostic> {
        let is_rule = |setting: &&Setting| matches!(setting, Setting::Binding { .. });
        let settings = || other.setting.iter().chain(&self.setting);
        let setting = settings().find(is_rule).or(settings().next()).cloned();
        let message = format!("{} and {} are both at {place}", self.what, other.what);
        Diagnostic { setting, ..Diagnostic::error(message).with_help(help) }.into()
    }
}
