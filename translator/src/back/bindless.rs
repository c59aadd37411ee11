//! The part of step 4 that moves resources into tables and heaps.

use std::collections::btree_map::{BTreeMap, Entry};

use bake_interface::{
    Count, Member, PushConstants, Register, RegisterClass, Resource, ResourceKind, Scalar, Type,
};
use hashbrown::{HashMap, HashSet};
use rspirv::spirv::StorageClass;

use super::Emission;
use crate::diagnostic::{Result, fail};
use crate::passes::bindless::{self, Added, Lowered, Source};
use crate::passes::non_uniform;
use crate::passes::table_start::{self, Start};
use crate::passes::validate::validate;
use crate::place::{Home, Plan, PlannedResource, TableId};
use crate::reflect::{DeclaredPushConstants, DeclaredResource, Qualifiers, Usage, filled};
use crate::spirv::Id;
use crate::{BindingOptions, Diagnostic, Setting};

/// Shares the table entries, handles and offsets that the bindless pass wrote more than once.
const SHARE: [&str; 3] =
    ["--simplify-instructions", "--redundancy-elimination", "--eliminate-dead-code-aggressive"];

/// How the code uses its resources, and the tables and heaps that replace the bindless ones.
pub struct Resources<'a> {
    pub plan: Plan<'a>,
    pub usage: Usage,
    /// The buffers whose counters the code uses.
    pub counted: HashSet<Id>,
    /// Maps a bindless combined sampler to the variable that was added for its static sampler.
    pub static_samplers: HashMap<Id, Id>,
    pub added: Added,
}

impl<'a> Resources<'a> {
    pub(super) fn new(plan: Plan<'a>) -> Self {
        let (usage, counted, static_samplers, added) = Default::default();
        Self { plan, usage, counted, static_samplers, added }
    }
}

impl Emission<'_> {
    /// The module's variables that move into tables or heaps.
    pub(super) fn bindless_variables(&self) -> impl Iterator<Item = Id> {
        self.resources.plan.lowered().map(PlannedResource::variable).filter(|&id| self.has(id))
    }

    /// Notes what the code does with each resource, and checks that the layout allows it.
    pub fn check_resources(&mut self) -> Result<()> {
        let variables = self.resources.plan.all.iter().map(PlannedResource::variable);
        let used = variables.filter(|&id| self.has(id)).collect();
        let Resources { plan, usage, counted, .. } = &mut self.resources;
        (*usage, *counted) =
            (Usage::of(&self.spirv), self.analysis.declared.counted_buffers(&self.spirv));
        plan.settle(&used, &usage.measured, counted)?;
        self.resources.plan.all.iter().filter(|it| it.used).try_for_each(|it| self.check_use(it))
    }

    pub fn lower_bindless(&mut self) -> Result<()> {
        if self.resources.plan.lowered().next().is_none() {
            return Ok(());
        }
        self.split_static_samplers();
        let (starts, resources) = (self.table_starts()?, &self.resources);
        let plan = &resources.plan;
        let lowered = Vec::from_iter(plan.lowered().flat_map(|it| lowered(it, resources)));
        let mut added = bindless::run(&mut self.spirv, &lowered, starts, plan.heap_set())?;
        non_uniform::run(&mut self.spirv);
        self.tidy()?;
        if self.source.optimize {
            self.run_flags(&SHARE)?;
        }
        added.tables.retain(|_, &mut variable| self.has(variable));
        added.heaps.retain(|heap| self.has(heap.variable));
        self.resources.added = added;
        let samplers = self.resources.static_samplers.values().copied();
        let unread: HashSet<Id> = samplers.filter(|&sampler| !self.has(sampler)).collect();
        self.resources.plan.all.retain(|planned| !unread.contains(&planned.variable()));
        Ok(())
    }

    fn check_use(&self, planned: &PlannedResource) -> Result<()> {
        let (name, variable, options) = (planned.name(), planned.variable(), planned.options);
        let Resources { usage, counted, .. } = &self.resources;
        let is_counted = counted.contains(&variable);
        let is_compared = usage.compared.contains(&variable);
        let sampler_compares = options.sampler.map(|state| state.compare.is_some());
        let (needed, noun) = self.target().heaps_since;
        let (problem, help) = match planned.home {
            _ if options.read_only && (usage.written.contains(&variable) || is_counted) => {
                ("is written, but its access is \"read\"", "remove `access`")
            }
            _ if is_compared && sampler_compares == Some(false) => {
                ("compares depths, but its static sampler does not", "give the sampler a `compare`")
            }
            _ if !is_compared && sampler_compares == Some(true) => {
                ("compares no depths, but its static sampler does", "remove `compare`")
            }
            Home::Bound => return Ok(()),
            _ if self.version < needed => {
                let message = format!("`{name}` is in a heap, which needs {noun} {needed}");
                return planned.fail(message, self.target().version.advice(needed));
            }
            Home::Heap if is_counted || name.starts_with("counter.var.") => (
                "has a counter, for which a heap has no room",
                "put the buffer in a table, as `sized`",
            ),
            _ => return Ok(()),
        };
        planned.fail(format!("`{name}` {problem}"), help)
    }

    /// The static sampler of a combined sampler in a heap stays bound, as a resource of its own.
    fn split_static_samplers(&mut self) {
        let resources = &mut self.resources;
        let owners = resources.plan.lowered().filter(|planned| planned.options.sampler.is_some());
        for owner in owners.cloned().collect::<Vec<_>>() {
            let (ty, name) = (self.spirv.sampler_type(), format!("{}_sampler", owner.name()));
            let variable = self.spirv.add_variable(StorageClass::UniformConstant, ty, &name);
            let Resource { set, binding, register, .. } = owner.declared.resource;
            self.spirv.bind(variable, set, binding);
            let register = register.map(|it| Register { class: RegisterClass::S, ..it });
            let (kind, count) = (ResourceKind::Sampler, Count::One);
            let resource = filled!(Resource { name, kind, count, set, binding, register });
            let BindingOptions { sampler, sampler_place: place, .. } = owner.options;
            resources.static_samplers.insert(owner.variable(), variable);
            resources.plan.add(PlannedResource {
                declared: DeclaredResource { variable, resource, ..owner.declared },
                home: Home::Bound,
                options: BindingOptions { sampler, place, ..BindingOptions::default() },
                ..owner
            });
        }
    }

    fn table_starts(&mut self) -> Result<BTreeMap<TableId, Start>> {
        let plan = &self.resources.plan;
        let offsets = Vec::from_iter(plan.lowered().filter_map(|planned| match planned.home {
            Home::Table { table, .. } => Some((table, planned.set, plan.start_of(table)?)),
            _ => None,
        }));
        let mut starts = BTreeMap::new();
        for (table, set, offset) in offsets {
            if let Entry::Vacant(start) = starts.entry(table) {
                start.insert(self.table_start(set, offset)?);
            }
        }
        Ok(starts)
    }

    fn table_start(&mut self, set: u32, offset: u32) -> Result<Start> {
        let mut push = self.push_constants().cloned().unwrap_or_else(|| {
            // Unread push constants keep their declared name and register, so that stages agree.
            let declared = self.push_constants.first().cloned();
            let (constants, register) = match declared {
                Some(declared) => (declared.constants, declared.register),
                None => (filled!(PushConstants { name: "bake_push_constants".into() }), None),
            };
            let variable = table_start::declare(&mut self.spirv, &constants.name);
            DeclaredPushConstants { variable, constants, register }
        });
        let block = &mut push.constants.block;
        let end = offset.saturating_add(Scalar::U32.size());
        let covers =
            |it: &&Member| it.offset < end && offset < it.offset.saturating_add(it.ty.size());
        let covering = block.members.iter().find(covers);
        let struct_type = self.spirv.global(self.spirv.content_type(push.variable));
        let is_in_code = struct_type.is_none_or(|ty| ty.operands.len() >= block.members.len());
        let name = format!("bake_table{set}_start");
        let start = match (table_start::find(&self.spirv, push.variable, offset), covering) {
            (Some(start), _) => start,
            // Members that this stage never reads still count, since another stage may.
            (None, Some(member)) if is_in_code || !table_start::is_integer(member, offset) => {
                let message = format!(
                    "byte {offset} of the push constants is inside `{}`, and no 32-bit integer starts there",
                    member.name
                );
                let error = Diagnostic::error(message)
                    .with_help("point `start` at a uint, or past the last member");
                return Err(error.about(Setting::Set(set)).into());
            }
            (None, covering) => {
                if covering.is_none() {
                    let ty = Type::Scalar { scalar: Scalar::U32 };
                    block.members.push(filled!(Member { name: name.clone(), offset, ty }));
                    block.size = block.size.max(end);
                }
                table_start::add(&mut self.spirv, push.variable, offset, &name)?
            }
        };
        self.push_constants = vec![push];
        Ok(start)
    }

    /// Code may choose between resources only if they are in a heap.
    pub fn check_no_choice_is_left(&mut self) -> Result<()> {
        if !self.analysis.chooses_resources {
            return Ok(());
        }
        let Err(why) = validate(&self.spirv.words(), self.source.vulkan) else { return Ok(()) };
        let message = format!("the shader chooses between bound resources at run time: {}", why.0);
        fail(message, "make their set bindless, or use each in its own branch")
    }
}

/// What the bindless pass must lower: the resource, and its counter if the code uses that.
fn lowered<'t>(
    planned: &'t PlannedResource,
    resources: &Resources,
) -> impl Iterator<Item = Lowered<'t>> + use<'t> {
    let (declared, variable) = (&planned.declared, planned.variable());
    let non_writable = declared.qualifiers.non_writable || planned.options.read_only;
    let source = |is_counter: bool| match planned.home {
        Home::Table { table, slot } => {
            let slot = slot.unwrap_or(0) + u32::from(is_counter);
            Source::Table { table, slot, stride: planned.stride(), is_counter }
        }
        _ => Source::Heap,
    };
    let resource = Lowered {
        variable,
        name: planned.name(),
        kind: declared.resource.kind,
        source: source(false),
        reads_size: resources.usage.measured.contains(&variable),
        static_sampler: resources.static_samplers.get(&variable).copied(),
        usage: bindless::Usage {
            qualifiers: Qualifiers { non_writable, ..declared.qualifiers },
            unordered_access: planned.is_unordered_access(),
            comparison: resources.usage.compared.contains(&variable),
            normalisation: declared.direct3d.as_ref().and_then(|it| it.normalisation),
        },
    };
    let counter =
        declared.counter.filter(|_| resources.counted.contains(&variable)).map(|counter| Lowered {
            variable: counter.variable,
            source: source(true),
            reads_size: false,
            usage: bindless::Usage { unordered_access: true, ..bindless::Usage::default() },
            ..resource
        });
    [resource].into_iter().chain(counter)
}
