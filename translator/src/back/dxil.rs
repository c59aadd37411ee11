//! Hands a shader to bake's own DXIL writer.

use std::collections::BTreeMap;

use bake_dxil::{Binding, Error, Meaning, Normalisation, Options, Slot};
use bake_interface::{
    BufferView, Heap, HeapKind, Helper, HelperKind, Language, Place, Reflection, Register, Stage,
    Varying,
};
use rspirv::spirv::{Decoration, StorageClass};

use crate::diagnostic::Result;
use crate::emit::{Resources, Shader};
use crate::link::Semantic;
use crate::place::{Places, direct3d};
use crate::reflect::filled;
use crate::spirv::Id;
use crate::{Diagnostic, Location, Own, products};

pub fn write(shader: &mut Shader, resources: &Resources) -> Result<(Vec<u8>, Reflection)> {
    let has_preset = shader.options.preset.is_some();
    if (has_preset || shader.options.semantics_by_location)
        && shader.source.entry.stage == Stage::Vertex
    {
        drop_input_semantics(shader);
    }
    let unbound = [shader.push_constants(), shader.shader_record()]
        .map(|declared| declared.map(|each| (&*each.constants.name, each.register)));
    let mut places = direct3d::place(&resources.plan, unbound)?;
    if has_preset || shader.options.raw_buffers {
        make_views_raw(resources, &mut places)?;
    }
    let mut reflection = shader.reflect(resources, &places)?;
    let draw_parameters = direct3d::own_register(resources.plan.layout, Own::DrawParameters);
    let is_hlsl = shader.source.language == Language::Hlsl;
    let options = Options {
        shader_model_minor: shader.options.version.1,
        meaning: if is_hlsl { Meaning::Direct3D } else { Meaning::Vulkan },
        bindings: bindings(shader, resources, &places).into_iter().map(|(k, v)| (k.0, v)).collect(),
        semantics: shader.semantics.iter().map(|(k, v)| (k.0, v.clone())).collect(),
        hull_outputs: shader.linkage.hull_outputs.clone(),
        own_patch: match reflection.stage {
            Stage::TessControl => reflection.outputs.clone(),
            Stage::TessEval => reflection.inputs.clone(),
            _ => Vec::new(),
        },
        patch_vertices: shader.options.patch_vertices,
        draw_parameters,
        has_bases: !has_preset,
        names: !shader.options.strip,
    };
    let output = bake_dxil::write(&shader.spirv, &options).map_err(diagnose)?;
    output.warnings.into_iter().for_each(|warning| shader.warn(warning));

    reflection.host.features = output.features.into_iter().map(String::from).collect();
    reflection.host.payload_size = Some(output.payload_size).filter(|&size| size > 0);
    reflection.host.attribute_size = Some(output.attribute_size).filter(|&size| size > 0);
    let has_heap = reflection.heaps.iter().any(|heap| heap.kind == HeapKind::Resources);
    if output.indexes_resource_heap && !has_heap {
        reflection.heaps.push(filled!(Heap { kind: HeapKind::Resources, place: Place::Native }));
    }
    if output.reads_draw_parameters {
        let place = Place::Register(draw_parameters);
        reflection.helpers.push(filled!(Helper { kind: HelperKind::DrawParameters, place }));
    }
    name_by_location(&mut reflection.inputs, "TEXCOORD");
    let is_fragment = reflection.stage == Stage::Fragment;
    name_by_location(&mut reflection.outputs, if is_fragment { "SV_Target" } else { "TEXCOORD" });
    Ok((output.container, reflection))
}

/// An input without a semantic is named by its location.
fn drop_input_semantics(shader: &mut Shader) {
    let spirv = &shader.spirv;
    let inputs = spirv.interface().filter(|&id| spirv.class_of(id) == Some(StorageClass::Input));
    let dropped: Vec<_> = inputs
        .filter_map(|id| {
            Some((spirv.number(id, Decoration::Location)?, shader.semantics.remove(&id)?))
        })
        .collect();
    // A source that names them all so has meant the numbers.
    let is_meant = dropped.iter().all(|(_, old)| old.to_uppercase().starts_with("TEXCOORD"));
    for (location, old) in dropped.iter().filter(|_| is_meant) {
        let new = format!("TEXCOORD{location}");
        if Semantic::parse(old) != Semantic::parse(&new) {
            let message =
                format!("the vertex input {old} is at location {location}, so it becomes {new}");
            let help =
                "locations follow the order of the inputs; `[[vk::location(N)]]` chooses one";
            shader.warnings.push(Diagnostic::warning(message).with_help(help));
        }
    }
}

fn make_views_raw(resources: &Resources, places: &mut Places) -> Result<()> {
    for tenant in resources.plan.bound() {
        let Some(placed) = places.resources.get_mut(&tenant.variable()) else { continue };
        if resources.counted.contains(&tenant.variable()) {
            let message = format!("`{}` has a counter, which a raw view lacks", tenant.name());
            let help = "count with `InterlockedAdd` in a buffer, or give this shader `dxil.buffers = \"source\"`";
            return Err(Diagnostic::error(message).with_help(help).into());
        }
        if let Some(BufferView::Structured { .. }) = placed.view {
            placed.view = Some(BufferView::Raw);
        }
    }
    Ok(())
}

fn name_by_location(varyings: &mut [Varying], name: &str) {
    for varying in varyings.iter_mut().filter(|varying| varying.semantic.is_none()) {
        let index = varying.location.map(|location| location + varying.blend_index);
        varying.semantic = index.map(|index| format!("{name}{index}"));
    }
}

fn register(place: Place) -> Option<Register> {
    match place {
        Place::Register(register) => Some(register),
        _ => None,
    }
}

fn normalisation(declared: Option<products::Normalisation>) -> Option<Normalisation> {
    declared.map(|declared| match declared {
        products::Normalisation::Unorm => Normalisation::Unsigned,
        products::Normalisation::Snorm => Normalisation::Signed,
    })
}

fn bindings(shader: &Shader, resources: &Resources, places: &Places) -> BTreeMap<Id, Binding> {
    let plain = |name: &str, slot, view| Binding {
        name: name.into(),
        slot,
        sampler: None,
        view,
        counter: None,
        normalisation: None,
        channels: None,
    };
    let bound = resources.plan.bound().map(|tenant| &tenant.declared).filter_map(|declared| {
        let placed = places.resources.get(&declared.variable)?;
        let binding = Binding {
            sampler: placed.sampler.and_then(register),
            counter: declared
                .counter
                .map(|counter| counter.variable)
                .filter(|&id| shader.has(id))
                .map(|id| id.0),
            normalisation: normalisation(
                declared.hlsl.as_ref().and_then(|hlsl| hlsl.normalisation),
            ),
            channels: declared.hlsl.as_ref().and_then(|hlsl| hlsl.channels),
            ..plain(&declared.resource.name, Slot::Register(register(placed.place)?), placed.view)
        };
        Some((declared.variable, binding))
    });
    let unbound = [
        (shader.push_constants(), places.push_constants),
        (shader.shader_record(), places.shader_record),
    ];
    let unbound = unbound.into_iter().filter_map(|(declared, place)| {
        let (declared, slot) = (declared?, Slot::Register(register(place)?));
        Some((declared.variable, plain(&declared.constants.name, slot, Some(BufferView::Constant))))
    });
    let tables = resources.added.tables.iter().filter_map(|(table, &variable)| {
        let slot = Slot::Register(register(*places.tables.get(table)?)?);
        Some((variable, plain(shader.spirv.name(variable), slot, Some(BufferView::Raw))))
    });
    let heaps = resources.added.heaps.iter().map(|heap| {
        let slot = Slot::Heap { unordered_access: heap.usage.unordered_access };
        let view = (heap.kind == HeapKind::Buffers).then_some(BufferView::Raw);
        let binding = plain(shader.spirv.name(heap.variable), slot, view);
        (
            heap.variable,
            Binding { normalisation: normalisation(heap.usage.normalisation), ..binding },
        )
    });
    bound.chain(unbound).chain(tables).chain(heaps).collect()
}

fn diagnose(error: Error) -> Diagnostic {
    let message = error.to_string();
    match error {
        Error::Unsupported { line, .. } => {
            let location =
                line.map(|(file, line)| Location { file, line, column: None, text: None });
            Diagnostic { location, ..Diagnostic::unsupported(message) }
        }
        Error::ShaderModel { minor, .. } => Diagnostic::error(message)
            .with_help(format!("set `shader_model = \"6.{minor}\"` under `[dxil]`")),
        Error::Internal(_) => Diagnostic::internal(message),
    }
}
