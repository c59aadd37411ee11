//! Fits a stage's inputs to the outputs before it, where Vulkan lets them differ and Direct3D 12
//! does not.

use std::collections::{BTreeMap, BTreeSet};

use bake_dxil::Supplied;
use bake_interface::{Stage, Type};

use super::Interface;
use super::checks::columns_by_location;
use super::interface::Port;
use crate::signature::SystemValue;

/// Each built-in input that only the stage before can give, with the output that gives it.
const PASSED_ON: [(&str, &str, SystemValue); 5] = [
    ("Position", "Position", SystemValue::Position),
    ("FragCoord", "Position", SystemValue::Position),
    ("Layer", "Layer", SystemValue::RenderTargetArrayIndex),
    ("ViewportIndex", "ViewportIndex", SystemValue::ViewportArrayIndex),
    ("PrimitiveId", "PrimitiveId", SystemValue::PrimitiveID),
];

/// Whether the hardware gives this input to the stage after `writer`, even if nothing writes it.
pub(super) fn is_generated(value: SystemValue, writer: Stage) -> bool {
    use SystemValue::{Barycentrics, IsFrontFace, PrimitiveID, SampleIndex, ShadingRate};
    match value {
        PrimitiveID => !matches!(writer, Stage::Geometry | Stage::Mesh),
        _ => matches!(value, IsFrontFace | SampleIndex | Barycentrics | ShadingRate),
    }
}

/// Whether this input reads as 0 if nothing gives it.
pub(super) fn may_be_unwritten(value: SystemValue) -> bool {
    PASSED_ON.iter().any(|&(.., passed)| passed == value)
}

fn built_in<'a>(ports: &'a [Port], name: &str) -> Option<&'a Port> {
    ports.iter().find(|port| port.varying.builtin.as_deref() == Some(name))
}

/// The built-in inputs among `read` that a stage neither writes nor has generated.
pub(super) fn unwritten(stage: Stage, writer: &Interface, read: &[Port]) -> BTreeSet<String> {
    // With `__spirv__`, DXC's container may write what the module does not.
    let direct = writer.signatures[1].direct.as_deref().unwrap_or_default();
    let is_lacking = |&&(input, output, value): &&(&str, &str, SystemValue)| {
        built_in(read, input).is_some()
            && built_in(&writer.outputs, output).is_none()
            && !direct.iter().any(|field| field.system_value == value)
            && !is_generated(value, stage)
    };
    PASSED_ON.iter().filter(is_lacking).map(|&(input, ..)| input.into()).collect()
}

/// It says no more than it must, so that one stage can serve as many partners as possible.
pub(super) fn of(stage: Stage, writer: &Interface, [written, read]: [&[Port]; 2]) -> Supplied {
    let is_mesh = stage == Stage::Mesh;
    let mut columns = BTreeMap::new();
    if is_mesh {
        let own = columns_by_location(read);
        columns = columns_by_location(written);
        columns.retain(|location, width| own.get(location).is_some_and(|own| own < width));
    }

    let (given, wanted) = (distances(written), distances(read));
    // Cull distances lie after the clip distances, so their columns depend on both counts.
    let fits = match wanted {
        [0, 0] => true,
        _ if is_mesh => wanted == given,
        [clip, 0] => clip <= given[0],
        [clip, cull] => clip == given[0] && cull <= given[1],
    };
    Supplied {
        unwritten: unwritten(stage, writer, read),
        distances: (!fits).then_some(given),
        columns,
    }
}

fn distances(ports: &[Port]) -> [u32; 2] {
    ["ClipDistance", "CullDistance"].map(|name| match built_in(ports, name) {
        Some(port) if let Type::Array { length, .. } = port.varying.ty => length.unwrap_or(0),
        _ => 0,
    })
}
