//! Has SPIRV-Cross write the text.

use bake_interface::{Helper, HelperKind, Reflection, Stage};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, ExecutionModel, StorageClass};
use spirv_cross2::compile::msl::{ArgumentBuffersTier, CompilerOptions, MslVersion};
use spirv_cross2::targets::Msl;
use spirv_cross2::{Compiler, Module, SpirvCrossError};

use super::bindings::{Bindings, index};
use super::support::unsupported;
use super::{
    address_origins, address_values, addresses, aliases, coherent, continues, doubles, fences,
    halves, held_as_integers, names, places, plain_values, pointer_copies, ray_queries, signs,
    temporaries, text,
};
use crate::back::Emission;
use crate::diagnostic::Result;
use crate::link::Layers;
use crate::passes::{packing, runner, strip};
use crate::reflect::{Qualifiers, filled};
use crate::spirv::{Id, Inst, Shape, Spirv, TypeId};
use crate::{Reserved, Version};

/// What is done, in order, to the copy of the module that SPIRV-Cross gets. It need not stay valid.
const PREPARATIONS: [fn(&mut Spirv) -> Result<()>; 14] = [
    pointer_copies::run,
    doubles::make_padding,
    aliases::share_address_space,
    address_values::run,
    plain_values::run,
    addresses::run,
    held_as_integers::run,
    halves::widen_calls,
    signs::run,
    continues::give_switches_a_case,
    continues::give_blocks,
    temporaries::run,
    address_origins::run,
    ray_queries::make_private,
];

pub fn write(shader: &mut Emission) -> Result<String> {
    let bindings = Bindings::assign(shader)?;
    let is_all_coherent = coherent::is_said_by_accesses(&shader.spirv);
    read_by_offset(shader, &bindings, |spirv, variable, ty, qualifiers| {
        let is_storage = spirv.class_of(variable) == Some(StorageClass::StorageBuffer);
        let is_qualified =
            qualifiers.coherent || qualifiers.volatile || is_all_coherent && is_storage;
        packing::is_misdeclared(spirv, ty) || is_qualified && loses_qualifiers(spirv, ty)
    })?;
    let written = match cross(shader, &bindings)? {
        Err(error) if error.contains("packing") || error.contains("represent") => {
            read_by_offset(shader, &bindings, |_, _, _, _| true)?;
            cross(shader, &bindings)?
        }
        other => other,
    };
    let written = written.map_err(|error| unsupported(format!("this shader: {error}")))?;
    let reflection = &mut shader.reflection;
    check_text(&written, reflection)?;
    reflection.entry_point = written.entry_point;
    if written.reads_buffer_sizes {
        let place =
            places::buffer(places::reserved_index(&shader.options.layout, Reserved::BufferSizes));
        reflection.helpers.insert(0, filled!(Helper { kind: HelperKind::BufferSizes, place }));
    }
    let mut text = text::fill_fence_function(&written.text);
    if let Some(index) = helper_index(reflection, HelperKind::DrawIndex) {
        text = text::move_draw_index(&text, index);
    }
    if reflection.stage == Stage::Mesh {
        text = text::index_mesh_outputs(&text::mend_mesh_clip_distances(&text));
    }
    Ok(text)
}

fn helper_index(reflection: &Reflection, kind: HelperKind) -> Option<u32> {
    reflection.helpers.iter().find(|helper| helper.kind == kind).map(|helper| index(helper.place))
}

/// In C++ a matrix is a class, which has no methods or copies for `volatile` objects. And SPIRV-Cross
/// reaches a vector's component through a cast that has no qualifiers.
fn loses_qualifiers(spirv: &Spirv, block: TypeId) -> bool {
    let shapes =
        Vec::from_iter(spirv.with_parts([block]).iter().map(|it| spirv.shape(TypeId(it.0))));
    let is_component = |inst: &Instruction| {
        let pointee = spirv.pointee(inst.ty());
        shapes
            .iter()
            .any(|it| matches!(*it, Shape::Vector { element, .. } if Ok(element) == pointee))
    };
    let is_whole = !matches!(spirv.shape(block), Shape::Array { .. });
    shapes.iter().any(|it| matches!(it, Shape::Matrix { .. }))
        || is_whole && spirv.body().any(|inst| inst.is_access_chain() && is_component(inst))
}

/// Lowers the buffers whose block `is_needed` picks to accesses at byte offsets.
fn read_by_offset(
    shader: &mut Emission,
    bindings: &Bindings,
    is_needed: impl Fn(&Spirv, Id, TypeId, Qualifiers) -> bool,
) -> Result<()> {
    let mut lowered = Vec::new();
    for &(variable, ref name, view) in &bindings.buffers {
        let Ok(ty) = shader.spirv.content_type(variable) else { continue };
        if !is_needed(&shader.spirv, variable, ty, view.qualifiers) {
            continue;
        }
        if matches!(shader.spirv.shape(ty), Shape::Array { .. }) {
            let error = unsupported(format!("the packing of `{name}` in an array of buffers"));
            return Err(error.with_help("make its set bindless").into());
        }
        lowered.push((variable, name.as_str(), view));
    }
    if lowered.is_empty() {
        return Ok(());
    }
    runner::run_one(shader, "read by offset", |shader| {
        shader.inline()?;
        lowered.retain(|&(variable, ..)| shader.has(variable));
        packing::run(&mut shader.spirv, &lowered)?;
        shader.tidy()
    })?;
    shader.validate().map(drop)
}

struct Written {
    text: String,
    entry_point: String,
    reads_buffer_sizes: bool,
    rasterises: bool,
}

/// The inner error is SPIRV-Cross's own.
fn cross(shader: &Emission, bindings: &Bindings) -> Result<Result<Written, String>> {
    let view_range = helper_index(&shader.reflection, HelperKind::ViewRange);
    let mut spirv = shader.spirv.clone();
    if shader.options.strip {
        strip::debug(&mut spirv);
    }
    for pass in PREPARATIONS {
        pass(&mut spirv)?;
    }
    coherent::spread(&mut spirv, bindings);
    let bindings = &bindings.padded(&mut spirv);
    names::make_safe(&mut spirv);
    fences::spell_out(&mut spirv)?;
    let entry = &spirv.entry_points[0];
    let [Operand::ExecutionModel(model), _, Operand::LiteralString(name), ..] = &entry.operands[..]
    else {
        return Ok(Err("no stage".into()));
    };
    let mut options = CompilerOptions::default();
    let Version(major, minor) = shader.version;
    options.version = MslVersion::new(major, minor, 0);
    options.argument_buffers = bindings.has_argument_buffers();
    options.force_active_argument_buffer_resources = true;
    options.argument_buffers_tier = ArgumentBuffersTier::Tier2;
    options.texture_buffer_native = shader.version >= Version(2, 1);
    options.buffer_size_buffer_index =
        places::reserved_index(&shader.options.layout, Reserved::BufferSizes);
    options.multiview = view_range.is_some();
    options.view_mask_buffer_index = view_range.unwrap_or(0);
    options.arrayed_subpass_input = shader.linkage.layers == Layers::ByShader;
    let stage = shader.reflection.stage;
    options.vertex_for_tessellation =
        stage == Stage::Vertex && shader.linkage.tessellated.is_some();
    // Metal tessellates only into triangles, and may refuse a point size with those.
    options.enable_point_size_builtin = stage != Stage::TessEval;
    // From macOS 14, Metal fails on an argument whose structure holds its own address.
    options.replace_recursive_inputs = true;
    // Some of Apple's GPUs store from a discarded fragment unless the shader checks.
    options.check_discarded_frag_stores =
        spirv.has_capability(Capability::DemoteToHelperInvocation);
    Ok(compile(&spirv.words(), (name, *model), bindings, &options).map_err(|error| match error {
        SpirvCrossError::UnsupportedSpirv(why) | SpirvCrossError::InvalidSpirv(why) => why,
        other => other.to_string(),
    }))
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
        text: text::mend_helpers(&text::plain_alias_pointers(compiled.to_string())),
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
        let note = line.trim().trim_start_matches("// ");
        return Err(unsupported(format!("an instruction ({note})")).into());
    }
    let has_position =
        reflection.outputs.iter().any(|each| each.builtin.as_deref() == Some("Position"));
    let stage = reflection.stage;
    let draws = if reflection.tessellation.is_some() { Stage::TessEval } else { Stage::Vertex };
    if stage == draws && has_position && !written.rasterises {
        let what =
            format!("a {stage} shader that writes both a position and a resource before MSL 2.2");
        return Err(unsupported(what).into());
    }
    Ok(())
}
