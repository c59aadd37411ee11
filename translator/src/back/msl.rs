//! Metal Shading Language, through SPIRV-Cross.
//!
//! SPIRV-Cross is known to write some things wrongly without saying so, and those are lowered
//! here, mended in `msl_text` or refused in `msl_support`.

use bake_interface::{Helper, HelperKind, Reflection, Stage};
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionModel, Op, StorageClass};
use spirv_cross2::compile::msl::{ArgumentBuffersTier, CompilerOptions, MslVersion};
use spirv_cross2::targets::Msl;
use spirv_cross2::{Compiler, Module, SpirvCrossError};

use super::msl_bindings::Bindings;
pub use super::msl_support::check_code as check_support;
use super::msl_support::{check_interface, require, unsupported};
use super::{msl_names, msl_text};
use crate::diagnostic::Result;
use crate::emit::{Resources, Shader};
use crate::passes::byte_access::Qualifiers;
use crate::passes::{
    array_extracts, gather_offsets, kill, packing, signed_modulo, strip, workgroup_size,
};
use crate::place::metal;
use crate::reflect::filled;
use crate::spirv::{HasId, Id, Inst, Shape, Spirv, TypeId};
use crate::{Diagnostic, Own, Version};

pub fn write(shader: &mut Shader, resources: &Resources) -> Result<(Vec<u8>, Reflection)> {
    check_resources(shader, resources)?;
    let layout = resources.plan.layout;
    let (places, spare_buffers) = metal::place(&resources.plan)?;
    let mut reflection = shader.reflect(resources, &places)?;
    let spirv = &shader.spirv;
    check_interface(spirv, &reflection)?;
    reflection.host.preserve_invariance = spirv.decorates_any(Decoration::Invariant);
    reflection.host.precise_math = spirv.decorates_any(Decoration::NoContraction)
        || spirv.body().any(|inst| matches!(inst.op(), Op::IsNan | Op::IsInf));
    let mut spare_buffers = spare_buffers.into_iter();
    let mut buffer_for = |builtin, own| {
        let is_read = spirv.variables().any(|id| spirv.builtin(id) == Some(builtin));
        let no_buffer =
            || Box::new(unsupported(format!("{builtin:?} with every buffer slot taken")));
        is_read
            .then(|| layout.pins(own).msl.or_else(|| spare_buffers.next()).ok_or_else(no_buffer))
            .transpose()
    };
    let view_range = buffer_for(BuiltIn::ViewIndex, Own::ViewRange)?;
    let draw_index = buffer_for(BuiltIn::DrawIndex, Own::DrawParameters)?;

    lower(shader)?;
    let bindings = Bindings::assign(shader, resources, &places)?;
    read_by_offset(shader, &bindings, |spirv, ty, qualifiers| {
        packing::overlaps_padding(spirv, ty)
            || (qualifiers.coherent || qualifiers.volatile) && moves_classes(spirv, ty)
    })?;
    let written = match cross(shader, &bindings, view_range) {
        Err(error) if error.contains("packing") || error.contains("represent") => {
            read_by_offset(shader, &bindings, |_, _, _| true)?;
            cross(shader, &bindings, view_range)
        }
        other => other,
    };
    let written = written.map_err(|error| unsupported(format!("this shader: {error}")))?;
    check_text(&written, &reflection)?;

    reflection.entry_point = written.entry_point;
    let sizes = written
        .reads_buffer_sizes
        .then_some((HelperKind::BufferSizes, metal::own_index(layout, Own::BufferSizes)));
    let view_range = view_range.map(|index| (HelperKind::ViewRange, index));
    let mut text = written.text;
    if let Some(index) = draw_index {
        text = msl_text::move_draw_index(&text, index);
    }
    if reflection.stage == Stage::Mesh {
        text = msl_text::index_mesh_outputs(&msl_text::mend_mesh_clip_distances(&text));
    }
    let draw_index = draw_index.map(|index| (HelperKind::DrawIndex, index));
    let helpers = [sizes, view_range, draw_index].into_iter().flatten();
    let helper = |(kind, index)| filled!(Helper { kind, place: metal::buffer(index) });
    reflection.helpers = helpers.map(helper).collect();
    Ok((text.into_bytes(), reflection))
}

fn lower(shader: &mut Shader) -> Result<()> {
    let demotes = shader.options.version >= Version(2, 3);
    // SPIRV-Cross ends a task shader, as it does a discarded fragment, with a plain `return`.
    if shader.source.entry.stage == Stage::Task || demotes && kill::needs_inlining(&shader.spirv) {
        shader.inline()?;
    }
    let spirv = &mut shader.spirv;
    if launches_from_a_callee(spirv) {
        return Err(unsupported("launching meshes from a function that cannot be inlined").into());
    }
    if demotes {
        kill::run(spirv)?;
    }
    let is_per_primitive = |&id: &Id| {
        spirv.class_of(id) == Some(StorageClass::Input)
            && spirv.has(id, Decoration::PerPrimitiveEXT)
    };
    for input in spirv.interface().filter(is_per_primitive).collect::<Vec<_>>() {
        spirv.decorate(input, Decoration::Flat, &[]);
    }
    workgroup_size::run(spirv);
    gather_offsets::run(spirv)?;
    signed_modulo::run(spirv)
}

fn launches_from_a_callee(spirv: &Spirv) -> bool {
    let callees = spirv.functions.iter().filter(|it| it.id() != spirv.entry_function());
    callees.flat_map(|it| it.all_inst_iter()).any(|inst| inst.op() == Op::EmitMeshTasksEXT)
}

/// Whether the code may use a matrix of `block`, or move a structure or array of it whole. In C++
/// those are classes, which have no methods or copies for `volatile` objects.
fn moves_classes(spirv: &Spirv, block: TypeId) -> bool {
    let parts = spirv.with_parts([block]);
    let is_class = |ty: TypeId| {
        parts.contains(&Id::from(ty))
            && matches!(spirv.shape(ty), Shape::Struct(_) | Shape::Array { .. })
    };
    let values = spirv.body().chain(&spirv.types_global_values);
    parts.iter().any(|part| matches!(spirv.shape(TypeId(part.0)), Shape::Matrix { .. }))
        || values.flat_map(Inst::ty).any(is_class)
}

fn check_resources(shader: &mut Shader, resources: &Resources) -> Result<()> {
    for declared in
        resources.plan.tenants.iter().filter(|each| each.used).map(|each| &each.declared)
    {
        let name = &declared.resource.name;
        if resources.usage.atomic_images.contains(&declared.variable) {
            require(shader, Version(3, 1), &format!("an atomic on the image `{name}`"))?;
        }
        if declared.qualifiers.coherent && shader.options.version < Version(3, 2) {
            let message = format!("`{name}` is coherent, which MSL can only say from 3.2");
            let help =
                "other threadgroups may not see its writes; set `version = \"3.2\"` under `[msl]`";
            shader.warnings.push(Diagnostic::warning(message).with_help(help));
        }
    }
    Ok(())
}

/// Lowers the buffers whose block `is_needed` picks to accesses at byte offsets.
fn read_by_offset(
    shader: &mut Shader,
    bindings: &Bindings,
    is_needed: impl Fn(&Spirv, TypeId, Qualifiers) -> bool,
) -> Result<()> {
    let mut lowered = Vec::new();
    for &(variable, name, view) in &bindings.buffers {
        let Ok(ty) = shader.spirv.content_type(variable) else { continue };
        if !is_needed(&shader.spirv, ty, view.qualifiers) {
            continue;
        }
        if matches!(shader.spirv.shape(ty), Shape::Array { .. }) {
            let error = unsupported(format!("the packing of `{name}` in an array of buffers"));
            return Err(error.with_help("make its set bindless").into());
        }
        lowered.push((variable, name, view));
    }
    if !lowered.is_empty() {
        shader.inline()?;
        lowered.retain(|&(variable, ..)| shader.has(variable));
        packing::run(&mut shader.spirv, &lowered)?;
        shader.tidy();
    }
    Ok(())
}

struct Written {
    text: String,
    entry_point: String,
    reads_buffer_sizes: bool,
    rasterises: bool,
}

fn cross(shader: &Shader, bindings: &Bindings, view_range: Option<u32>) -> Result<Written, String> {
    let mut spirv = shader.spirv.clone();
    if shader.options.strip {
        strip::debug(&mut spirv);
    }
    array_extracts::run(&mut spirv).map_err(|error| error.message)?;
    let bindings = &bindings.padded(&mut spirv);
    msl_names::make_safe(&mut spirv);
    let entry = &spirv.entry_points[0];
    let (Operand::ExecutionModel(model), Ok(name)) = (&entry.operands[0], entry.string_at(2))
    else {
        return Err("no stage".into());
    };
    let mut options = CompilerOptions::default();
    let Version(major, minor) = shader.options.version;
    options.version = MslVersion::new(major, minor, 0);
    options.argument_buffers = bindings.has_argument_buffers();
    options.force_active_argument_buffer_resources = true;
    options.argument_buffers_tier = ArgumentBuffersTier::Tier2;
    options.texture_buffer_native = shader.options.version >= Version(2, 1);
    options.buffer_size_buffer_index = metal::own_index(&shader.options.layout, Own::BufferSizes);
    options.multiview = view_range.is_some();
    options.view_mask_buffer_index = view_range.unwrap_or(0);
    // Some of Apple's GPUs store from a discarded fragment unless the shader checks.
    options.check_discarded_frag_stores =
        spirv.has_capability(Capability::DemoteToHelperInvocation);
    compile(&spirv.words(), (name, *model), bindings, &options).map_err(|error| match error {
        SpirvCrossError::UnsupportedSpirv(why) | SpirvCrossError::InvalidSpirv(why) => why,
        other => other.to_string(),
    })
}

fn compile(
    words: &[u32],
    (entry, model): (&str, ExecutionModel),
    bindings: &Bindings,
    options: &CompilerOptions,
) -> Result<Written, SpirvCrossError> {
    let mut compiler = Compiler::<Msl>::new(Module::from_words(words))?;
    bindings.tell(&mut compiler, model)?;
    let compiled = compiler.compile(options)?;
    let name = compiled.cleansed_entry_point_name(entry, model)?;
    Ok(Written {
        text: msl_text::plain_alias_pointers(compiled.to_string()),
        entry_point: name.map_or_else(|| entry.into(), |name| name.to_string()),
        reads_buffer_sizes: compiled.buffer_requirements().needs_buffer_size_buffer,
        rasterises: !compiled.is_rasterization_disabled(),
    })
}

/// SPIRV-Cross marks some of what it cannot write in the text alone.
fn check_text(written: &Written, reflection: &Reflection) -> Result<()> {
    let varyings = || reflection.inputs.iter().chain(&reflection.outputs);
    if written.text.contains("unsupported-built-in") {
        let builtins: Vec<_> = varyings().filter_map(|each| each.builtin.as_deref()).collect();
        return Err(unsupported(format!("one of the built-ins {}", builtins.join(", "))).into());
    }
    if let Some(line) = written.text.lines().find(|line| line.contains("// unimplemented ")) {
        return Err(unsupported(format!(
            "an instruction ({})",
            line.trim().trim_start_matches("// ")
        ))
        .into());
    }
    let has_position =
        reflection.outputs.iter().any(|each| each.builtin.as_deref() == Some("Position"));
    if reflection.stage == Stage::Vertex && has_position && !written.rasterises {
        let what = "a vertex shader that writes both a position and a resource before MSL 2.2";
        return Err(unsupported(what).into());
    }
    Ok(())
}
