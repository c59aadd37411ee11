//! DXIL for Direct3D 12, as DXC wrote it or through bake's own writer.

mod choice;
mod comparison;
mod places;

use std::collections::{BTreeMap, BTreeSet};

use bake_dxil::{Binding, Error, Options, Slot};
use bake_interface::{
    BufferView, Heap, HeapKind, Helper, HelperKind, Place, Register, RegisterClass, Stage, Target,
    Varying,
};
use rspirv::spirv::{Decoration, StorageClass};

pub(crate) use self::choice::Reason;
use super::{BackEnd, Choice, Emission, Printer, Reflector, System, TargetInfo, Valid};
use crate::diagnostic::{Result, fail};
use crate::keys::Kind::{Number, Word};
use crate::link::{LinkRules, Linkage, Rows, Semantic, Sharing};
use crate::options::SHADER_MODEL;
use crate::passes::runner::Pass;
use crate::place::{Places, Plan};
use crate::reflect::filled;
use crate::signature::{Field, Sides, Signature};
use crate::spirv::Id;
use crate::{DebugInfo, Diagnostic, EmitOptions, Location, Optimised, Reserved, Version};

crate::keys! {
    KEYS:
    /// With raw, HLSL's structured buffers take raw views
    BUFFERS = "dxil.buffers", Word(|| vec!["source", "raw"]), "'source'";
    /// With location, HLSL's vertex inputs become TEXCOORD and their location
    VERTEX_SEMANTICS = "dxil.vertex_semantics", Word(|| vec!["source", "location"]), "'source'";
    /// The vertices in each patch that a GLSL tessellation control shader is given
    PATCH_VERTICES = "dxil.patch_vertices", Number(1, 32);
}

pub(super) struct Dxil;

impl BackEnd for Dxil {
    fn info(&self) -> &'static TargetInfo {
        &TargetInfo {
            target: Target::Dxil,
            label: "DXIL",
            keys: &[&[SHADER_MODEL], KEYS],
            version: SHADER_MODEL,
            systems: &[System::Windows],
            link_rules: LinkRules {
                repeats_tessellation: true,
                matches_by_semantic: true,
                packs_signatures: true,
                matches_vector_lengths: false,
                emulates_stages: false,
                sharing: Sharing::Registers,
            },
            heaps_since: (Version(6, 0), "shader model"),
            has_calls: false,
            has_debug_printf: false,
            is_direct3d: true,
        }
    }

    fn choose_writer(
        &self,
        source: &Optimised,
        options: &EmitOptions,
        linkage: Option<&Linkage>,
        reflector: Reflector,
    ) -> Choice {
        match choice::take_container(source, options, linkage, reflector) {
            Ok(outcome) => Choice::Dxc(outcome.into()),
            Err(reason) => Choice::Bake(Some(reason)),
        }
    }

    fn frozen_constants(&self, shader: &Emission) -> (BTreeSet<u32>, &'static str) {
        (shader.constants.iter().map(|it| it.id).collect(), "DXIL has no specialisation")
    }

    fn place(&self, shader: &Emission) -> Result<Places> {
        let unbound = [shader.push_constants(), shader.shader_record()]
            .map(|declared| declared.map(|each| (&*each.constants.name, each.register)));
        places::place(&shader.resources.plan, unbound)
    }

    fn bind(&self, shader: &mut Emission) -> Result<()> {
        if shader.analysis.declared.counts_helper_lanes {
            let message = "the DXIL back end does not support `[WaveOpsIncludeHelperLanes]`";
            return crate::diagnostic::refuse(
                message,
                "remove it, or let DXC write this shader's DXIL",
            );
        }
        let by_location = shader.options.values.text(VERTEX_SEMANTICS) == "location";
        if by_location && shader.source.entry.stage == Stage::Vertex {
            drop_input_semantics(shader);
        }
        choose_views(shader)
    }

    fn heap(&self, _: &Plan, kind: HeapKind) -> Heap {
        let kind = if kind == HeapKind::Samplers { kind } else { HeapKind::Resources };
        filled!(Heap { kind, place: Place::Native })
    }

    fn passes<'a>(&self) -> Vec<Pass<Emission<'a>>> {
        vec![("sample mask", Emission::limit_sample_mask)]
    }

    fn write(&self, shader: &mut Emission, _: Valid) -> Result<Vec<u8>> {
        let draw_parameters =
            places::reserved_register(&shader.options.layout, Reserved::DrawParameters);
        let [(packed_inputs, mut column_major), (packed_outputs, others)] = packed_sides(shader)?;
        column_major.extend(others);
        let options = Options {
            packed_inputs,
            packed_outputs,
            column_major,
            wave_size: shader.analysis.declared.wave_size,
            shader_model_minor: shader.version.1,
            conventions: shader.source.meaning.into(),
            supplied: shader.linkage.supplied.clone(),
            promised_outputs: shader
                .promised_outputs
                .iter()
                .flat_map(|it| it.builtin.clone())
                .collect(),
            payload_size: shader.linkage.payload_size,
            bindings: bindings(shader),
            semantics: shader.semantics.clone(),
            hull_outputs: shader.linkage.hull_outputs.clone(),
            own_patch: match shader.reflection.stage {
                Stage::TessControl => {
                    let located =
                        shader.reflection.outputs.iter().filter(|it| it.builtin.is_none());
                    located.chain(&shader.promised_outputs).cloned().collect()
                }
                Stage::TessEval => shader.reflection.inputs.clone(),
                _ => Vec::new(),
            },
            patch_vertices: shader.options.values.text(PATCH_VERTICES).parse().ok(),
            draw_parameters,
            has_bases: shader.host.has_draw_bases,
            names: !shader.options.strip,
            debug: shader.options.debug != DebugInfo::None,
        };
        let output = bake_dxil::write(&shader.spirv, &options).map_err(diagnose)?;
        shader.warnings.extend(output.warnings.into_iter().map(Diagnostic::warning));

        let reflection = &mut shader.reflection;
        reflection.host.features = output.features.into_iter().map(String::from).collect();
        reflection.host.payload_size = Some(output.payload_size).filter(|&size| size > 0);
        reflection.host.attribute_size = Some(output.attribute_size).filter(|&size| size > 0);
        let heap = self.heap(&shader.resources.plan, HeapKind::Resources);
        if output.indexes_resource_heap && !reflection.heaps.contains(&heap) {
            reflection.heaps.push(heap);
        }
        if shader.version < Version(6, 6) {
            reflection.heaps = output.heap_ranges.into_iter().map(heap_range).collect();
        }
        let unwritten = &shader.linkage.supplied.unwritten;
        reflection.inputs.retain(|it| it.builtin.as_ref().is_none_or(|it| !unwritten.contains(it)));
        if output.reads_draw_parameters {
            let place = Place::Register(draw_parameters);
            reflection.helpers.push(filled!(Helper { kind: HelperKind::DrawParameters, place }));
        }
        name_by_location(&mut reflection.inputs, "TEXCOORD");
        let output_name =
            if reflection.stage == Stage::Fragment { "SV_Target" } else { "TEXCOORD" };
        name_by_location(&mut reflection.outputs, output_name);
        Ok(output.container)
    }

    fn is_magic(&self, start: &[u8; 4]) -> bool {
        start == b"DXBC"
    }

    fn contract(&self, code: &[u8]) -> super::ReadContract {
        use bake_dxil::read::ReadError;
        bake_dxil::read::contract(code).map_err(|error| match error {
            ReadError::Damaged(what) => format!("the DXIL is damaged at {what}"),
            ReadError::Unsupported { what, .. } => format!("it has {what}"),
            other => other.to_string(),
        })
    }

    fn disassemble(&self, code: &[u8], with_dxc: Printer) -> Result<Option<String>> {
        with_dxc(code)
    }
}

fn heap_range(first: Register) -> Heap {
    let kind =
        if first.class == RegisterClass::S { HeapKind::Samplers } else { HeapKind::Resources };
    filled!(Heap { kind, place: Place::Register(first) })
}

/// A packed signature with its column-major matrices. A side that goes by location has neither.
type PackedSide = (Option<Vec<Field>>, BTreeSet<Id>);

fn packed_sides(shader: &Emission) -> Result<Sides<PackedSide>> {
    let Linkage { inputs, outputs, .. } = &shader.linkage;
    let side = |signature: &Signature, rows: &Rows| {
        let fields = match rows {
            _ if signature.is_stated || !shader.options.layout.varyings.is_empty() => None,
            Rows::ByLocation => None,
            Rows::Own => signature.written.clone(),
            Rows::Moved(fields) => Some(fields.clone()),
            Rows::Direct => {
                let message = "bake must write this stage, and cannot pass its varyings as its partner's DXIL from DXC does";
                return fail(message, "give the pipeline's shaders `dxil.route = \"spirv\"`");
            }
        };
        let matrices = fields.as_ref().map(|_| signature.column_major.clone());
        Ok((fields, matrices.unwrap_or_default()))
    };
    let [first, second] = &shader.analysis.signatures;
    Ok([side(first, &inputs.rows)?, side(second, &outputs.rows)?])
}

/// Drops the vertex inputs' semantics, so that the writer calls each TEXCOORD and its location.
fn drop_input_semantics(shader: &mut Emission) {
    let Emission { spirv, semantics, .. } = shader;
    let take = |id| Some((spirv.number(id, Decoration::Location)?, semantics.remove(&id)?));
    let dropped = Vec::from_iter(spirv.interface_in(StorageClass::Input).filter_map(take));
    // If every input is a TEXCOORD already, the host probably relies on the source's numbers.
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

fn choose_views(Emission { options, resources, places, .. }: &mut Emission) -> Result<()> {
    let all_raw = options.values.text(BUFFERS) == "raw";
    for planned in resources.plan.bound() {
        let Some(placed) = places.resources.get_mut(&planned.variable()) else { continue };
        placed.view = places::view(&planned.declared)?;
        if all_raw && resources.counted.contains(&planned.variable()) {
            let message = format!("`{}` has a counter, which a raw view lacks", planned.name());
            let help = "count with `InterlockedAdd` in a buffer, or give this shader `dxil.buffers = \"source\"`";
            return fail(message, help);
        }
        if all_raw && matches!(placed.view, Some(BufferView::Structured { .. })) {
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

fn bindings(shader: &Emission) -> BTreeMap<Id, Binding> {
    let Emission { resources, places, .. } = shader;
    let plain = |name: &str, slot, view| Binding {
        name: name.into(),
        slot,
        sampler: None,
        view,
        counter: None,
        normalisation: None,
        channels: None,
    };
    let bound = resources.plan.bound().map(|planned| &planned.declared).filter_map(|declared| {
        let placed = places.resources.get(&declared.variable)?;
        let binding = Binding {
            sampler: placed.sampler.and_then(register),
            counter: declared.counter.map(|counter| counter.variable).filter(|&id| shader.has(id)),
            normalisation: declared.direct3d.as_ref().and_then(|it| it.normalisation),
            channels: declared.direct3d.as_ref().and_then(|it| it.channels),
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
        (heap.variable, Binding { normalisation: heap.usage.normalisation, ..binding })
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
        Error::ShaderModel { minor, .. } => {
            Diagnostic::error(message).with_help(SHADER_MODEL.advice(Version(6, minor)))
        }
        Error::Internal(_) => Diagnostic::internal(message),
    }
}
