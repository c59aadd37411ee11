//! Direct3D's limits on a stage, checked on the final code and signatures.

use rustc_hash::FxHashSet;

use super::{Program, Signature, Stage};
use crate::error::{Result, unsupported};
use crate::llvm::{GROUP_SHARED, Intrinsic, Operation};

fn at_most(found: u32, most: u32, what: &str) -> Result<()> {
    if found > most {
        return unsupported(format!("{found} {what}: Direct3D allows {most}"));
    }
    Ok(())
}

impl Program {
    /// The workgroup memory that the code uses.
    pub fn shared_bytes(&self) -> u32 {
        let module = &self.module;
        let casts = |value| matches!(module.operation(value), Some(Operation::Cast(_)));
        let operands = self.instructions().flat_map(|(_, instruction)| &instruction.operands);
        let roots: FxHashSet<_> =
            operands.filter(|&&it| !casts(it)).map(|&it| module.array_of(it)).collect();
        let pointees = roots.into_iter().map(|root| module.pointee(root));
        let shared = pointees.filter(|&(_, space)| space == GROUP_SHARED);
        shared.map(|(ty, _)| module.types.layout(ty).0).sum()
    }

    pub fn check_limits(&self) -> Result<()> {
        self.check_calls()?;
        let signatures = [&self.inputs, &self.outputs, &self.patch];
        if let Some(element) = signatures.into_iter().find_map(Signature::overlapping) {
            return unsupported(format!(
                "{} in a place that another varying has",
                element.semantic
            ));
        }
        match self.stage {
            Stage::Geometry(geometry) => {
                at_most(geometry.vertices, 1024, "vertices from a geometry shader")?;
                at_most(geometry.instances, 32, "invocations of a geometry shader")?;
                let scalars = geometry.vertices * self.outputs.size();
                at_most(scalars, 1024, "scalars in all the vertices of a geometry shader")
            }
            Stage::Hull(hull) => {
                let scalars = hull.output_points * self.outputs.size();
                at_most(scalars, 3968, "scalars in all the control points of a patch")
            }
            Stage::Mesh(mesh) => {
                at_most(mesh.vertices, 256, "vertices from a mesh shader")?;
                at_most(mesh.primitives, 256, "primitives from a mesh shader")?;
                let rows = self.outputs.row_count(0) + self.patch.row_count(0);
                at_most(rows, 32, "rows of mesh outputs")?;
                let bytes = 4 * self.outputs.size() * mesh.vertices.next_multiple_of(32)
                    + 4 * self.patch.size() * mesh.primitives.next_multiple_of(32);
                at_most(bytes, 32 << 10, "bytes of mesh outputs")?;
                at_most(mesh.payload_size, 16 << 10, "bytes of task payload")?;
                at_most(bytes + mesh.payload_size, 47 << 10, "bytes of mesh outputs and payload")?;
                at_most(self.shared_bytes(), 28 << 10, "bytes of workgroup memory in a mesh shader")
            }
            Stage::Amplification { payload_size, .. } => {
                at_most(payload_size, 16 << 10, "bytes of task payload")
            }
            _ => Ok(()),
        }
    }

    /// Refuses the calls that Vulkan allows in more stages than Direct3D does.
    fn check_calls(&self) -> Result<()> {
        let has_quads = self.stage.is_pixel() || self.stage.threads().is_some();
        use Stage::{Amplification, Compute, Ray};
        let has_views = !matches!(self.stage, Compute { .. } | Amplification { .. } | Ray(_));
        for (_, call, _) in self.calls() {
            let what = match call {
                Intrinsic::QuadReadLane | Intrinsic::QuadSwap if !has_quads => "quad operations",
                Intrinsic::ViewId if !has_views => "the view index",
                _ => continue,
            };
            return unsupported(format!("{what} in this stage"));
        }
        Ok(())
    }
}
