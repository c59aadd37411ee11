//! Partner stages that do nothing, and need no feature or Vulkan version that the shader does not.

use rspirv::spirv::{
    Capability, Decoration, ExecutionMode as Mode, ExecutionModel as Model, StorageClass,
};

use super::Slot;
use super::writer::Writer;
use crate::error::Result;

/// The control points of a patch, and the corners of a mesh.
pub const CORNERS: u32 = 3;

/// A stage that declares `outputs`, and has `modes` beside those that it must have.
pub fn idle(model: Model, outputs: &[Slot], modes: &[Mode]) -> Result<Vec<u32>> {
    let (mut capabilities, minor) = match model {
        Model::TessellationControl | Model::TessellationEvaluation => {
            (vec![Capability::Tessellation], 0)
        }
        Model::MeshEXT => (vec![Capability::MeshShadingEXT], 4),
        Model::RayGenerationKHR => (vec![Capability::RayTracingKHR], 4),
        _ => (Vec::new(), 0),
    };
    let is_narrow = outputs.iter().any(|slot| slot.encoding.size == 2);
    capabilities.extend(is_narrow.then_some(Capability::StorageInputOutput16));
    let mut writer = Writer::new(&capabilities)?;
    writer.code.set_version(1, minor);
    if is_narrow {
        writer.code.extension("SPV_KHR_16bit_storage");
    }
    let main = writer.main;
    modes.iter().for_each(|&mode| writer.code.execution_mode(main, mode, []));
    if matches!(model, Model::TessellationControl | Model::MeshEXT) {
        writer.code.execution_mode(main, Mode::OutputVertices, [CORNERS]);
    }
    if model == Model::MeshEXT {
        writer.code.execution_mode(main, Mode::LocalSize, [1, 1, 1]);
        writer.code.execution_mode(main, Mode::OutputPrimitivesEXT, [1]);
        writer.code.execution_mode(main, Mode::OutputTrianglesEXT, []);
    }
    for slot in outputs {
        let mut ty = writer.numbers(slot.encoding, slot.width);
        if model == Model::TessellationControl && !slot.patch {
            let length = writer.uint(CORNERS);
            ty = writer.code.type_array(ty, length);
        }
        let output = writer.global(StorageClass::Output, ty, None)?;
        writer.code.decorate(output, Decoration::Location, [slot.location.into()]);
        writer.code.decorate(output, Decoration::Component, [slot.component.into()]);
        if slot.patch {
            writer.code.decorate(output, Decoration::Patch, []);
        }
    }
    writer.finish(model)
}
