//! Which stage the entry point is, and its execution modes.

use rspirv::spirv::{BuiltIn, ExecutionMode, ExecutionModel};

use super::source::{Inst, Source};
use super::{Lowering, Result, internal, unsupported};
use crate::shader::{Ray, RayKind, Stage, Tessellation};

pub fn of(source: &Source) -> Result<Stage> {
    use ExecutionModel::*;
    for mode in [ExecutionMode::PostDepthCoverage, ExecutionMode::PixelCenterInteger] {
        if source.has_mode(mode) {
            return unsupported(format!("the execution mode {mode:?}"));
        }
    }
    let ray = |kind| Ok(Stage::Ray(Ray { kind, payload_size: None, attribute_size: None }));
    match source.model {
        Vertex => Ok(Stage::Vertex),
        Fragment => Ok(Stage::Pixel {
            early_depth_stencil: source.has_mode(ExecutionMode::EarlyFragmentTests),
        }),
        GLCompute => Ok(Stage::Compute { threads: [1; 3] }),
        Geometry => super::geometry::modes(source).map(Stage::Geometry),
        TessellationControl => Ok(Stage::Hull(Tessellation::default())),
        TessellationEvaluation => Ok(Stage::Domain(Tessellation::default())),
        MeshEXT => super::mesh::modes(source).map(Stage::Mesh),
        TaskEXT => Ok(Stage::Amplification { threads: [1; 3], payload_size: 0 }),
        RayGenerationKHR => ray(RayKind::Generation),
        IntersectionKHR => ray(RayKind::Intersection),
        AnyHitKHR => ray(RayKind::AnyHit),
        ClosestHitKHR => ray(RayKind::ClosestHit),
        MissKHR => ray(RayKind::Miss),
        CallableKHR => ray(RayKind::Callable),
        MeshNV | TaskNV => unsupported("NV_mesh_shader: use EXT_mesh_shader"),
        Kernel => unsupported("OpenCL kernels"),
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
        let (most, deepest) = match self.stage {
            Stage::Compute { .. } => (1024, 64),
            _ => (128, 128),
        };
        if z > deepest || !(1..=most).contains(&x.saturating_mul(y).saturating_mul(z)) {
            return unsupported(format!(
                "a workgroup of {x}×{y}×{z}: Direct3D allows 1 to {most} threads in this stage, at most {deepest} deep"
            ));
        }
        match &mut self.stage {
            Stage::Compute { threads } | Stage::Amplification { threads, .. } => *threads = size,
            Stage::Mesh(mesh) => mesh.threads = size,
            _ => {}
        }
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
