//! The part of step 4 that moves resources into tables and heaps.

use std::collections::BTreeMap;

use bake_interface::{
    Count, Member, PushConstants, Register, RegisterClass, Resource, ResourceKind, Scalar, Target,
    Type,
};
use hashbrown::{HashMap, HashSet};
use rspirv::spirv::StorageClass;

use super::Shader;
use crate::diagnostic::Result;
use crate::passes::bindless::{self, Added, Lowered, Source};
use crate::passes::byte_access::Qualifiers;
use crate::passes::non_uniform;
use crate::passes::table_start::{self, Start};
use crate::place::{Home, Plan, TableId, Tenant};
use crate::reflect::{DeclaredPushConstants, DeclaredResource, Usage, filled};
use crate::spirv::{Id, validate};
use crate::{Diagnostic, Setting, Treatment, Version};

/// Shares the table entries, handles and offsets that the bindless pass wrote more than once.
const SHARE: [&str; 3] =
    ["--simplify-instructions", "--redundancy-elimination", "--eliminate-dead-code-aggressive"];

/// What the code does with its declared resources, and what now stands for the bindless ones.
pub(crate) struct Resources<'a> {
    pub plan: Plan<'a>,
    pub usage: Usage,
    /// The buffers whose counters the code uses.
    pub counted: HashSet<Id>,
    /// For a combined sampler in a heap whose sampler is static: the variable added for that.
    pub static_samplers: HashMap<Id, Id>,
    pub added: Added,
}

impl<'a> Shader<'a> {
    pub(crate) fn lower_resources(&mut self, mut plan: Plan<'a>) -> Result<Resources<'a>> {
        let variables = plan.tenants.iter().map(Tenant::variable);
        let (usage, counted) =
            (Usage::of(&self.spirv), self.known.declared.counted_buffers(&self.spirv));
        plan.settle(
            &variables.filter(|&id| self.has(id)).collect(),
            &(&usage.measured | &counted),
        )?;
        let mut resources = Resources {
            plan,
            usage,
            counted,
            static_samplers: HashMap::new(),
            added: Added::default(),
        };
        for tenant in resources.plan.tenants.iter().filter(|tenant| tenant.used) {
            self.check_use(tenant, &resources)?;
        }
        if resources.plan.lowered().next().is_some() {
            self.split_static_samplers(&mut resources);
            let starts = self.table_starts(&resources.plan)?;
            let lowered: Vec<_> =
                resources.plan.lowered().flat_map(|tenant| lowered(tenant, &resources)).collect();
            let mut added =
                bindless::run(&mut self.spirv, &lowered, starts, resources.plan.heap_set())?;
            non_uniform::run(&mut self.spirv);
            self.tidy();
            if self.source.optimize {
                self.run_flags(&SHARE)?;
            }
            added.tables.retain(|_, &mut variable| self.has(variable));
            added.heaps.retain(|heap| self.has(heap.variable));
            resources.added = added;
            let unread = resources.static_samplers.values().filter(|&&sampler| !self.has(sampler));
            let unread: HashSet<Id> = unread.copied().collect();
            resources.plan.tenants.retain(|tenant| !unread.contains(&tenant.variable()));
        }
        if self.known.chooses_resources {
            self.check_no_choice_is_left()?;
        }
        Ok(resources)
    }

    fn check_use(&self, tenant: &Tenant, resources: &Resources) -> Result<()> {
        let (name, variable, treatment) = (tenant.name(), tenant.variable(), tenant.treatment);
        let Resources { usage, counted, .. } = resources;
        let is_counted = counted.contains(&variable);
        let is_compared = usage.compared.contains(&variable);
        let (target, version) = (self.options.target, self.options.version);
        let too_old = match target {
            Target::Dxil if version < Version(6, 6) => {
                Some(("shader model 6.6", "set `shader_model = \"6.6\"` under `[dxil]`"))
            }
            Target::Msl if version < Version(3, 0) => {
                Some(("MSL 3.0", "set `version = \"3.0\"` under `[msl]`"))
            }
            _ => None,
        };
        let (problem, help) = match tenant.home {
            _ if treatment.read_only && (usage.written.contains(&variable) || is_counted) => {
                ("is written, but its access is \"read\"".into(), "remove `access`")
            }
            _ if treatment.sampler.is_some_and(|state| state.compare.is_some() != is_compared) => {
                match is_compared {
                    true => (
                        "compares depths, but its static sampler does not".into(),
                        "give the sampler a `compare`",
                    ),
                    false => (
                        "compares no depths, but its static sampler does".into(),
                        "remove `compare`",
                    ),
                }
            }
            Home::Bound => return Ok(()),
            _ if let Some((needed, help)) = too_old => {
                (format!("is in a heap, which needs {needed}"), help)
            }
            Home::Heap if is_counted || name.starts_with("counter.var.") => (
                "has a counter, for which a heap has no room".into(),
                "put the buffer in a table, as `sized`",
            ),
            _ => return Ok(()),
        };
        Err(tenant.error(format!("`{name}` {problem}")).with_help(help).into())
    }

    /// The static sampler of a combined sampler in a heap stays bound, as a resource of its own.
    fn split_static_samplers(&mut self, resources: &mut Resources) {
        let owners = resources.plan.lowered().filter(|tenant| tenant.treatment.sampler.is_some());
        for owner in owners.cloned().collect::<Vec<_>>() {
            let (ty, name) = (self.spirv.sampler_type(), format!("{}_sampler", owner.name()));
            let variable = self.spirv.add_variable(StorageClass::UniformConstant, ty, &name);
            let Resource { set, binding, register, .. } = owner.declared.resource;
            self.spirv.bind(variable, set, binding);
            let register =
                register.map(|register| Register { class: RegisterClass::S, ..register });
            let (kind, count) = (ResourceKind::Sampler, Count::One);
            let resource = filled!(Resource { name, kind, count, set, binding, register });
            let Treatment { sampler, sampler_place: place, .. } = owner.treatment;
            resources.static_samplers.insert(owner.variable(), variable);
            resources.plan.add(Tenant {
                declared: DeclaredResource { variable, resource, ..owner.declared },
                home: Home::Bound,
                treatment: Treatment { sampler, place, ..Treatment::default() },
                ..owner
            });
        }
    }

    fn table_starts(&mut self, plan: &Plan) -> Result<BTreeMap<TableId, Start>> {
        let mut starts = BTreeMap::new();
        for tenant in plan.lowered() {
            if let Home::Table { table, .. } = tenant.home
                && let Some(offset) = plan.start_of(table).filter(|_| !starts.contains_key(&table))
            {
                starts.insert(table, self.table_start(tenant.set, offset)?);
            }
        }
        Ok(starts)
    }

    fn table_start(&mut self, set: u32, offset: u32) -> Result<Start> {
        let mut push = self.push_constants().cloned().unwrap_or_else(|| {
            // Those that the source declares keep their name and register, so that stages agree.
            let declared = self.push_constants.first().cloned();
            let (constants, register) = declared.map_or_else(
                || (filled!(PushConstants { name: "bake_push_constants".into() }), None),
                |declared| (declared.constants, declared.register),
            );
            let variable = table_start::declare(&mut self.spirv, &constants.name);
            DeclaredPushConstants { variable, constants, register }
        });
        let block = &mut push.constants.block;
        let end = offset.saturating_add(Scalar::U32.size());
        let covering = block
            .members
            .iter()
            .find(|each| each.offset < end && offset < each.offset.saturating_add(each.ty.size()));
        let is_in_code = self
            .spirv
            .global(self.spirv.content_type(push.variable))
            .is_none_or(|ty| ty.operands.len() >= block.members.len());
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
                    block.members.push(filled!(Member {
                        name: name.clone(),
                        offset,
                        ty: Type::Scalar { scalar: Scalar::U32 }
                    }));
                    block.size = block.size.max(end);
                }
                table_start::add(&mut self.spirv, push.variable, offset, &name)?
            }
        };
        self.push_constants = vec![push];
        Ok(start)
    }

    /// HLSL may choose between resources, which only a heap can do.
    fn check_no_choice_is_left(&self) -> Result<()> {
        validate(&self.spirv.words(), self.source.vulkan).map(drop).map_err(|invalid| {
            let message =
                format!("the shader chooses between bound resources at run time: {}", invalid.0);
            Diagnostic::error(message)
                .with_help("make their set bindless, or use each in its own branch")
                .into()
        })
    }
}

/// The tenant, and its counter if the code uses that.
fn lowered<'t>(
    tenant: &'t Tenant,
    resources: &Resources,
) -> impl Iterator<Item = Lowered<'t>> + use<'t> {
    let (declared, variable) = (&tenant.declared, tenant.variable());
    let non_writable = declared.qualifiers.non_writable || tenant.treatment.read_only;
    let source = |is_counter: bool| match tenant.home {
        Home::Table { table, slot } => {
            let slot = slot.unwrap_or(0) + u32::from(is_counter);
            Source::Table { table, slot, stride: tenant.stride(), is_counter }
        }
        _ => Source::Heap,
    };
    let own = Lowered {
        variable,
        name: tenant.name(),
        kind: declared.resource.kind,
        source: source(false),
        reads_size: resources.usage.measured.contains(&variable),
        static_sampler: resources.static_samplers.get(&variable).copied(),
        usage: bindless::Usage {
            qualifiers: Qualifiers { non_writable, ..declared.qualifiers },
            unordered_access: tenant.is_unordered_access(),
            comparison: resources.usage.compared.contains(&variable),
            normalisation: declared.hlsl.as_ref().and_then(|hlsl| hlsl.normalisation),
        },
    };
    let counter =
        declared.counter.filter(|_| resources.counted.contains(&variable)).map(|counter| Lowered {
            variable: counter.variable,
            source: source(true),
            reads_size: false,
            usage: bindless::Usage { unordered_access: true, ..bindless::Usage::default() },
            ..own
        });
    [own].into_iter().chain(counter)
}
