//! Which stage the entry point is, and its execution modes.

use rspirv::spirv::{BuiltIn, ExecutionMode, ExecutionModel};

use super::source::{Inst, Source};
use super::{Lowering, Result, internal, unsupported};
use crate::shader::Stage;

pub fn of(source: &Source) -> Result<Stage> {
    use ExecutionModel::*;
    for mode in [ExecutionMode::PostDepthCoverage, ExecutionMode::PixelCenterInteger] {
        if source.has_mode(mode) {
            return unsupported(format!("the execution mode {mode:?}"));
        }
    }
    match source.model {
        Vertex => Ok(Stage::Vertex),
        Fragment => Ok(Stage::Pixel {
            early_depth_stencil: source.has_mode(ExecutionMode::EarlyFragmentTests),
        }),
        GLCompute => Ok(Stage::Compute { threads: [1; 3] }),
        Geometry => unsupported("geometry shaders"),
        TessellationControl | TessellationEvaluation => unsupported("tessellation shaders"),
        MeshEXT | MeshNV | TaskEXT | TaskNV => unsupported("mesh and task shaders"),
        Kernel => unsupported("OpenCL kernels"),
        _ => unsupported("ray tracing shaders"),
    }
}

impl Lowering<'_> {
    /// The count may be a constant's id, so this comes after the globals.
    pub fn read_thread_count(&mut self) -> Result<()> {
        if self.stage.threads().is_none() {
            return Ok(());
        }
        let source = self.source;
        let mut globals = source.module.types_global_values.iter().map(|it| Inst(it).id());
        let constant = globals.find(|&id| {
            source.built_in(id) == Some(BuiltIn::WorkgroupSize) && self.items.contains_key(&id)
        });
        let mut size = [1; 3];
        for (axis, size) in size.iter_mut().enumerate() {
            *size = if let Some(id) = constant {
                self.code.bits(self.scalars(id)?[axis]).unwrap_or(0) as u32
            } else if let Some(mode) = source.mode(ExecutionMode::LocalSizeId) {
                self.constant(mode.word(2 + axis))? as u32
            } else if let Some(mode) = source.mode(ExecutionMode::LocalSize) {
                mode.word(2 + axis)
            } else {
                return internal("the entry point has no workgroup size");
            };
        }
        let [x, y, z] = size;
        if z > 64 || !(1..=1024).contains(&x.saturating_mul(y).saturating_mul(z)) {
            return unsupported(format!(
                "a workgroup of {x}×{y}×{z}: Direct3D allows 1 to 1024 threads, at most 64 deep"
            ));
        }
        let Stage::Compute { threads } = &mut self.stage else { return Ok(()) };
        *threads = size;
        Ok(())
    }

    /// Checks that lanes form quads here, and in the way that the shader asks for.
    pub fn require_derivatives(&self) -> Result<()> {
        let Some([x, y, z]) = self.stage.threads() else {
            return if self.stage.is_pixel() {
                Ok(())
            } else {
                unsupported("derivatives in this stage")
            };
        };
        self.require(6, "a derivative outside a fragment shader")?;
        let fits = if y == 1 && z == 1 {
            x % 4 == 0
        } else {
            x % 2 == 0
                && y % 2 == 0
                && !self.source.has_mode(ExecutionMode::DerivativeGroupLinearKHR)
        };
        if !fits {
            return unsupported(
                "derivatives in this workgroup: Direct3D takes four lanes in a row from a \
                 one-dimensional group, and 2×2 quads from any other",
            );
        }
        Ok(())
    }
}
