//! The `PSV0` part, version 3: what the runtime checks a pipeline against without reading code.

use super::Bytes;
use super::signature::component_type;
use crate::shader::{
    Dependencies, Element, Features, Interpolation, Program, Resource, ResourceKind, Stage,
    SystemValue,
};

const RUNTIME_INFO_SIZE: u32 = 52;
const RESOURCE_SIZE: u32 = 24;
const ELEMENT_SIZE: u32 = 16;

pub(super) fn part(program: &Program, features: &Features, dependencies: &Dependencies) -> Bytes {
    let (inputs, outputs, patch) = (&program.inputs, &program.outputs, &program.patch);
    let mut tables = Tables::default();
    tables.strings.text("");
    let signatures = [inputs, outputs, patch];
    signatures.iter().flat_map(|it| &it.elements).for_each(|element| tables.add(element));
    let entry_name = tables.strings.text(&program.functions[0].name);
    tables.strings.align();

    let mut part = Bytes::default();
    part.words([RUNTIME_INFO_SIZE]);
    part.words(stage_info(program));
    part.words(program.wave_size.map_or([0, u32::MAX], |lanes| [lanes.min, lanes.max]));
    part.bytes([program.stage.profile().0, features.uses_view_id().into()]);
    part.bytes(match program.stage {
        Stage::Geometry(geometry) => [geometry.vertices, geometry.vertices >> 8],
        Stage::Mesh(mesh) => [patch.row_count(0), mesh.topology],
        _ => [patch.row_count(0), 0],
    });
    part.bytes(signatures.map(|signature| signature.elements.len() as u32));
    part.bytes([inputs.row_count(0)]);
    part.bytes((0..4).map(|stream| outputs.row_count(stream)));
    part.words(program.stage.threads().unwrap_or_default());
    part.words([entry_name, program.resources.len() as u32]);

    part.words((!program.resources.is_empty()).then_some(RESOURCE_SIZE));
    part.words(program.resources_by_class().flat_map(|(_, resource)| binding(resource)));

    part.words([tables.strings.len()]);
    part.0.extend(tables.strings.0);
    part.words([tables.indices.len() as u32]);
    part.words(tables.indices);
    part.words((tables.elements.len() > 0).then_some(ELEMENT_SIZE));
    part.0.extend(tables.elements.0);

    let tables = dependencies.tables(program);
    if features.uses_view_id() {
        part.words(tables.iter().flat_map(|table| table.on_view()));
    }
    part.words(tables.iter().flat_map(|it| it.on_inputs(it.input_scalars.next_multiple_of(4))));
    part
}

fn stage_info(program: &Program) -> [u32; 4] {
    use SystemValue::{Depth, DepthGreaterEqual, DepthLessEqual};
    let has_position = program.outputs.has(SystemValue::Position).into();
    match program.stage {
        Stage::Vertex => [has_position, 0, 0, 0],
        Stage::Hull(it) => [it.input_points, it.output_points, it.domain as u32, it.primitive],
        Stage::Domain(it) => [it.input_points, has_position, it.domain as u32, 0],
        Stage::Geometry(it) => [it.input, it.topology, it.streams, has_position],
        Stage::Mesh(it) => {
            [program.shared_bytes(), 0, it.payload_size, it.vertices | it.primitives << 16]
        }
        Stage::Amplification { payload_size, .. } => [payload_size, 0, 0, 0],
        Stage::Pixel { .. } => {
            let depths = [Depth, DepthLessEqual, DepthGreaterEqual];
            let writes_depth = depths.into_iter().any(|depth| program.outputs.has(depth));
            let per_sample = program.inputs.elements.iter().any(|input| {
                input.system_value == SystemValue::SampleIndex
                    || input.interpolation == Interpolation::Sample
                    || input.interpolation == Interpolation::NoPerspectiveSample
            });
            [u32::from(writes_depth) | u32::from(per_sample) << 8, 0, 0, 0]
        }
        Stage::Compute { .. } | Stage::Ray(_) => [0; 4],
    }
}

fn binding(resource: &Resource) -> [u32; 6] {
    let view = resource.view;
    let writable = if view.is_writable() { 3 } else { 0 };
    let ty = match view.kind {
        ResourceKind::SamplerState => 1,
        ResourceKind::ConstantBuffer => 2,
        ResourceKind::ByteAddressBuffer | ResourceKind::RaytracingAccelerationStructure => {
            4 + writable
        }
        ResourceKind::StructuredBuffer => 5 + writable + u32::from(view.has_counter),
        _ => 3 + writable,
    };
    let (register, flags) = (resource.register, resource.has_wide_atomics.into());
    [ty, register.space, register.index, resource.last_register(), view.kind as u32, flags]
}

/// The signatures' elements, and the names and semantic indices that they point at.
#[derive(Default)]
struct Tables {
    strings: Bytes,
    indices: Vec<u32>,
    elements: Bytes,
}

impl Tables {
    fn add(&mut self, element: &Element) {
        const ALLOCATED: u32 = 0x40;
        let is_named = element.system_value == SystemValue::None;
        let name = if is_named { self.strings.text(&element.semantic) } else { 0 };
        let indices: Vec<_> = (0..element.rows).map(|row| element.index + row).collect();
        let known = self.indices.windows(indices.len()).position(|run| run == indices);
        let first_index = known.unwrap_or(self.indices.len());
        if known.is_none() {
            self.indices.extend(indices);
        }
        self.elements.words([name, first_index as u32]);
        self.elements.bytes([
            element.rows,
            element.row.unwrap_or(0),
            element.columns | element.row.map_or(0, |_| ALLOCATED | element.column << 4),
            element.system_value as u32,
            component_type(element.ty),
            element.interpolation as u32,
            element.stream << 4,
            0,
        ]);
    }
}
