//! The `PSV0` part, version 3: what the runtime checks a pipeline against without reading code.

use bake_interface::RegisterClass;

use super::Bytes;
use super::signature::component_type;
use crate::shader::{
    Dependencies, Element, Features, Interpolation, Resource, ResourceKind, Shader, Stage,
    SystemValue,
};

const RUNTIME_INFO_SIZE: u32 = 52;
const RESOURCE_SIZE: u32 = 24;
const ELEMENT_SIZE: u32 = 16;

pub(super) fn part(shader: &Shader, features: &Features, dependencies: &Dependencies) -> Bytes {
    let (inputs, outputs) = (&shader.inputs, &shader.outputs);
    let mut tables = Tables::default();
    tables.strings.text("");
    inputs.elements.iter().chain(&outputs.elements).for_each(|element| tables.add(element));
    let entry_name = tables.strings.text(&shader.functions[0].name);
    tables.strings.align();

    let mut part = Bytes::default();
    part.words([RUNTIME_INFO_SIZE]);
    part.words(stage_info(shader));
    // Any wave size will do.
    part.words([0, u32::MAX]);
    part.bytes([shader.stage.kind().0, features.uses_view_id().into(), 0, 0]);
    part.bytes([inputs.elements.len() as u32, outputs.elements.len() as u32, 0]);
    part.bytes([inputs.row_count(), outputs.row_count(), 0, 0, 0]);
    part.words(shader.stage.threads().unwrap_or_default());
    part.words([entry_name, shader.resources.len() as u32]);

    part.words((!shader.resources.is_empty()).then_some(RESOURCE_SIZE));
    for class in [RegisterClass::B, RegisterClass::S, RegisterClass::T, RegisterClass::U] {
        let resources = shader.resources.iter().filter(|resource| resource.view.class == class);
        part.words(resources.flat_map(binding));
    }

    part.words([tables.strings.len()]);
    part.0.extend(tables.strings.0);
    part.words([tables.indices.len() as u32]);
    part.words(tables.indices);
    part.words((tables.elements.len() > 0).then_some(ELEMENT_SIZE));
    part.0.extend(tables.elements.0);

    let words = |&set: &u128| Dependencies::words(set, 4 * outputs.row_count());
    if features.uses_view_id() {
        part.words(words(&dependencies.on_view));
    }
    part.words(dependencies.on_input[..4 * inputs.row_count() as usize].iter().flat_map(words));
    part
}

fn stage_info(shader: &Shader) -> [u32; 4] {
    use SystemValue::{Depth, DepthGreaterEqual, DepthLessEqual};
    match shader.stage {
        Stage::Vertex => [shader.outputs.has(SystemValue::Position).into(), 0, 0, 0],
        Stage::Pixel { .. } => {
            let depths = [Depth, DepthLessEqual, DepthGreaterEqual];
            let writes_depth = depths.into_iter().any(|depth| shader.outputs.has(depth));
            let per_sample = shader.inputs.elements.iter().any(|input| {
                input.system_value == SystemValue::SampleIndex
                    || input.interpolation == Interpolation::Sample
                    || input.interpolation == Interpolation::NoPerspectiveSample
            });
            [u32::from(writes_depth) | u32::from(per_sample) << 8, 0, 0, 0]
        }
        Stage::Compute { .. } => [0; 4],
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
            0,
            0,
        ]);
    }
}
