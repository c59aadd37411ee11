//! Gives the SPIR-V that glslang or DXC wrote Direct3D's meaning, as far as passes can, and records
//! in [`Annotations`] what SPIR-V cannot say. A module that was read back from DXIL needs none of this.

mod addressed_matrices;
pub(super) mod arguments;
pub(super) mod arithmetic;
mod cull;
pub(super) mod formats;
mod gathers;
mod locations;
mod matrices;
mod members;
pub(super) mod packing;
pub(super) mod resources;

use std::collections::BTreeMap;

use bake_interface::{RegisterClass, Stage};
use hashbrown::HashSet;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, Decoration, GroupOperation, Op, StorageClass};

use self::packing::Rule;
use self::resources::Resource;
use super::declarations::{Declaration, Declarations, Kind};
use super::entry_points::entry_function;
use super::options::{Options, Packing};
use super::{builtin, is_ray_stage};
use crate::diagnostic::Result;
use crate::front::Module;
use crate::meaning::Annotations;
use crate::passes::{flat_arrays, retype, schedule, validate, watched};
use crate::spirv::{self, Id, Inst, Missing, Spirv, TypeId, ids, is_entry_point};
use crate::{Diagnostic, Entry, Preprocessed, Version};

/// What a compiler wrote.
pub(super) struct Written {
    pub spirv: Spirv,
    pub compiler: String,
    pub semantics: BTreeMap<Id, String>,
    pub left: Left,
}

/// What a compiler left for bake to do.
pub(super) struct Left {
    pub legalising: bool,
    /// Applying each `packoffset`.
    pub offsets: bool,
}

pub(super) fn mended(
    Written { mut spirv, compiler, semantics, left }: Written,
    (preprocessed, declarations): (&Preprocessed, &Declarations),
    entry: &Entry,
    options: &Options,
) -> Result<Module> {
    let is_builtin = options.dxc.is_none();
    let mut resources = resources::collect(&spirv, declarations, preprocessed, options)?;
    resources::bind(&mut spirv, &resources, options)?;
    flat_arrays::run(&mut spirv)?;
    arithmetic::mend(&mut spirv, is_builtin)?;
    gathers::split(&mut spirv)?;
    let pads_rows = options.packing == Packing::Vulkan && !has_scalar_layout(options);
    addressed_matrices::wrap(&mut spirv, pads_rows)?;
    if left.offsets {
        members::place(&mut spirv, &resources);
    }
    if is_builtin {
        validate::validate_before_legalising(&spirv.words(), options.vulkan)
            .map_err(|invalid| builtin::explain_invalid(preprocessed, &invalid.0))?;
    }
    if left.legalising {
        spirv = legalise(spirv, options)?;
    }
    if is_builtin {
        builtin::count_bytes(&mut spirv, &resources)?;
    }
    strip_reflection(&mut spirv);
    drop_unused_partitions(&mut spirv);
    if !is_ray_stage(entry.stage) {
        list_unused_varyings(&mut spirv);
    }
    let located = locations::stated(&spirv, declarations, entry, &semantics);
    if entry.stage == Stage::Vertex && options.packing == Packing::D3d {
        let function = entry_function(preprocessed, declarations, entry);
        // DXC's tree has the effect of `#pragma pack_matrix` in each type.
        let (text, arguments) = (if is_builtin { preprocessed.text() } else { "" }, &options.args);
        let wanted =
            function.map(|it| matrices::column_major_inputs(text, declarations, it, arguments));
        matrices::transpose_inputs(&mut spirv, &wanted.unwrap_or_default(), &semantics, &located)?;
    }
    cull::make_boolean(&mut spirv)?;
    formats::settle(&mut spirv, &resources)?;
    repack(&mut spirv, &resources, declarations, options)?;

    let words = spirv.words();
    if resources.iter().any(|resource| resource.lacks_register(&spirv)) {
        let used = match options.dxc {
            None => resources::used_from(&spirv, spirv.entry_function()?),
            Some(_) => used_once_optimised(&words, entry, options)?,
        };
        resources::assign_registers(&spirv, &mut resources, &used);
    }
    let booleans = match preprocessed.text().contains("bool") {
        true => members::booleans(&spirv, &resources, declarations),
        false => Vec::new(),
    };
    let resources = resources::facts(&spirv, &resources);
    let annotations =
        Annotations { resources, semantics, located, booleans, ..Annotations::default() };
    Ok(Module { words, compiler, annotations })
}

fn wrote_invalid(reason: &str) -> Diagnostic {
    Diagnostic::error(format!("the HLSL compiler wrote invalid SPIR-V: {reason}"))
}

/// Inlines and simplifies until no resource is held in a variable or passed to a function.
fn legalise(mut spirv: Spirv, options: &Options) -> Result<Spirv> {
    // What the entry point lists is kept, used or not.
    let mut listed = spirv.entry_points.clone();
    let unlisted = ids(spirv.variables().filter(|&id| !spirv.interface().any(|it| it == id)));
    spirv.edit(|module| {
        module.entry_points.iter_mut().for_each(|it| it.operands.extend(unlisted.clone()))
    });
    let mut legal = legalised(spirv, options.vulkan, options.keeps_variables())?;
    for entry in &mut listed {
        let interface = ids(entry.ids().skip(1).filter(|&id| legal.class_of(id).is_some()));
        entry.operands.splice(3.., interface);
    }
    legal.edit(|module| module.entry_points = listed);
    Ok(legal)
}

fn legalised(mut spirv: Spirv, vulkan: Version, keeps_variables: bool) -> Result<Spirv> {
    let flags = schedule::legaliser_flags(&spirv);
    watched::run(&mut spirv, vulkan, &flags, keeps_variables).map(|()| spirv)
}

pub(super) fn varyings(spirv: &Spirv) -> impl Iterator<Item = Id> {
    use StorageClass::{Input, Output};
    spirv.variables().filter(|&id| matches!(spirv.class_of(id), Some(Input | Output)))
}

pub(super) fn reflected_semantics(spirv: &Spirv) -> BTreeMap<Id, String> {
    let semantic = |variable| match spirv.decoration(variable, Decoration::UserSemantic)? {
        [Operand::LiteralString(semantic)] => Some((variable, semantic.clone())),
        _ => None,
    };
    varyings(spirv).filter_map(semantic).collect()
}

/// Drivers refuse these extensions unless the host enables them.
fn strip_reflection(spirv: &mut Spirv) {
    let stripped =
        [Decoration::UserSemantic, Decoration::UserTypeGOOGLE, Decoration::CounterBuffer]
            .map(Operand::from);
    let is_stripped = |inst: &Instruction| inst.operands.iter().any(|it| stripped.contains(it));
    spirv.edit(|module| module.annotations.retain(|inst| !is_stripped(inst)));
    spirv.remove_extensions(|name| name.starts_with("SPV_GOOGLE_"));
}

/// DXC asks for NVIDIA's partitions wherever a wave adds or multiplies, and other drivers refuse.
fn drop_unused_partitions(spirv: &mut Spirv) {
    use GroupOperation::{ClusteredReduce, ExclusiveScan, InclusiveScan, Reduce};
    let capability = Capability::GroupNonUniformPartitionedEXT;
    let partitions = |inst: &Instruction| match inst.operands.get(1) {
        Some(Operand::GroupOperation(operation)) => {
            !matches!(operation, Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce)
        }
        _ => inst.op() == Op::GroupNonUniformPartitionEXT,
    };
    if spirv.has_capability(capability) && !spirv.body().any(partitions) {
        spirv.unrequire(capability);
        spirv.remove_extensions(|name| name.ends_with("_subgroup_partitioned"));
    }
}

/// DXC's legalisation keeps an unused input, but takes it off the entry point's list.
fn list_unused_varyings(spirv: &mut Spirv) {
    let listed: HashSet<Id> = spirv.interface().collect();
    let unlisted = varyings(spirv).filter(|variable| !listed.contains(variable));
    if spirv.entry_points.len() == 1 {
        spirv.set_interface(Vec::from_iter(spirv.interface().chain(unlisted)));
    }
}

fn has_scalar_layout(options: &Options) -> bool {
    options.args.iter().any(|argument| argument == "-fvk-use-scalar-layout")
}

fn repack(
    spirv: &mut Spirv,
    resources: &[Resource],
    declarations: &Declarations,
    options: &Options,
) -> Result<()> {
    let is_builtin = options.dxc.is_none();
    let mut changes = Vec::new();
    // Buffers may share a type, which is turned once.
    let mut turned = HashSet::<TypeId>::new();
    for resource in resources {
        let is_push_constant = resource.is_push_constant(spirv);
        let is_constant = resource.class == RegisterClass::B
            || resource.type_words.iter().any(|word| word == "tbuffer" || word == "texturebuffer");
        let rule = match options.packing {
            Packing::D3d if is_constant && !resource.is_structured() => Rule::D3dConstant,
            Packing::D3d => Rule::D3dStructured,
            Packing::Vulkan if resource.class == RegisterClass::B && !is_push_constant => {
                Rule::VulkanUniform
            }
            Packing::Vulkan => Rule::VulkanStorage,
        };
        let is_turned = rule == Rule::D3dStructured
            && !options.args.iter().any(|argument| argument.ends_with("Zpr"))
            && members::store_by_columns(spirv, resource);
        let block = spirv.innermost(spirv.content_type(resource.variable))?;
        turned.extend(is_turned.then_some(block));
        let dxc_is_wrong =
            is_push_constant && rule == Rule::D3dConstant && !has_scalar_layout(options)
                || turned.contains(&block);
        if !is_builtin && !dxc_is_wrong {
            continue;
        }
        let places_itself =
            |member: &Declaration| member.has_offset || member.attribute("vk::offset").is_some();
        let keep_offsets = match resource.declaration {
            Some(block) => declarations
                .structures(block)
                .into_iter()
                .chain([block])
                .any(|part| part.any(&places_itself)),
            None if declarations.of_kind(Kind::Variable).any(places_itself) => {
                return Err(builtin::needs_dxc("a global with a `c` register").into());
            }
            None => false,
        };
        // `vk::offset` places members among those of DXC's own packing, which must then stay.
        if is_builtin || !keep_offsets {
            let block = spirv.content_type(resource.variable);
            changes.push((resource.variable, packing::repack(spirv, block?, rule, keep_offsets)));
        }
    }
    retype::retype(spirv, &changes)
}

/// DXC counts a resource as used only if its optimiser keeps it.
fn used_once_optimised(words: &[u32], entry: &Entry, options: &Options) -> Result<HashSet<Id>> {
    validate::validate_before_legalising(words, options.vulkan)
        .map_err(|spirv::Invalid(reason)| wrote_invalid(&reason))?;
    let optimised = legalised(Spirv::load(words)?, options.vulkan, false)?;
    let mut entries = optimised.entry_points.iter();
    let function = entries.find(|inst| is_entry_point(inst, &entry.name, entry.stage));
    Ok(resources::used_from(&optimised, function.ok_or(Missing("the entry point"))?.id_at(1)?))
}
