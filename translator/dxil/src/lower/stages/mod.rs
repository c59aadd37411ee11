//! Which stage the entry point is, and the DXIL functions that it becomes.

mod geometry;
mod hull;
mod mesh;
mod ray_tracing;
mod tessellation;

use std::ops::Range;

use rspirv::spirv::ExecutionModel;

use self::geometry::geometry_shader;
use self::hull::hull_shader;
pub use self::mesh::stated_payload_size;
use self::mesh::{mesh_shader, state_payload_size, task_shader};
use self::ray_tracing::ray_shader;
use self::tessellation::tessellation_modes;
use super::body::Lowering;
use super::context::Context;
use super::math::declare_globals;
use super::prelude::*;
use crate::llvm::Function;
use crate::shader::{Ray, RayKind, Stage, Tessellation};

#[derive(Default)]
pub struct EntryPoint {
    pub functions: Vec<Function>,
    /// As in [`super::Lowered`].
    pub ray_sizes: [u32; 2],
    /// As in [`super::Lowered`].
    pub repeated: Range<usize>,
}

pub fn of(spirv: &Spirv) -> Result<Stage> {
    use ExecutionModel::*;
    let [entry] = &spirv.entry_points[..] else {
        return internal("the module must have one entry point");
    };
    let Some(&Operand::ExecutionModel(model)) = entry.operands.first() else {
        return Err(Missing("an execution model").into());
    };
    for mode in [ExecutionMode::PostDepthCoverage, ExecutionMode::PixelCenterInteger] {
        if spirv.mode(mode).is_some() {
            return unsupported(format!("the execution mode {mode:?}"));
        }
    }
    let ray = |kind| Ok(Stage::Ray(Ray { kind, payload_size: None, attribute_size: None }));
    match model {
        Vertex => Ok(Stage::Vertex),
        Fragment => Ok(Stage::Pixel {
            early_depth_stencil: spirv.mode(ExecutionMode::EarlyFragmentTests).is_some(),
        }),
        GLCompute => Ok(Stage::Compute { threads: [1; 3] }),
        Geometry => geometry::modes(spirv).map(Stage::Geometry),
        TessellationControl => Ok(Stage::Hull(Tessellation::default())),
        TessellationEvaluation => Ok(Stage::Domain(Tessellation::default())),
        MeshEXT => mesh::modes(spirv).map(Stage::Mesh),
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

pub fn entry_point(lowering: &mut Lowering) -> Result<EntryPoint> {
    let cx = &mut lowering.cx;
    declare_globals(cx)?;
    read_thread_count(cx)?;
    check_wave_size(cx)?;
    lowering.signatures.declare_packed(cx.options);
    if cx.stage.tessellation().is_some() {
        let is_hull = matches!(cx.stage, Stage::Hull(_));
        let modes = tessellation_modes(cx, is_hull)?;
        cx.stage = if is_hull { Stage::Hull(modes) } else { Stage::Domain(modes) };
        lowering.signatures.declare_patch(cx, modes, is_hull)?;
    }
    lowering.input_reader().declare_inputs()?;
    match lowering.cx.stage {
        Stage::Hull(_) => return hull_shader(lowering),
        Stage::Ray(ray) => return ray_shader(lowering, ray),
        Stage::Geometry(geometry) => geometry_shader(lowering, geometry)?,
        Stage::Mesh(mesh) => mesh_shader(lowering, mesh)?,
        Stage::Amplification { .. } => task_shader(lowering)?,
        _ => {
            lowering.function_body(&mut |_, inst| refuse(inst))?;
            lowering.write_outputs(0)?;
            lowering.signatures.place_floating_inputs()?;
        }
    }
    state_payload_size(&mut lowering.cx);
    let function = lowering.cx.code.finish_function(lowering.cx.entry_name.into(), Vec::new());
    Ok(EntryPoint { functions: vec![function], ..EntryPoint::default() })
}

fn check_wave_size(cx: &Context) -> Result<()> {
    match (cx.options.wave_size, cx.stage) {
        (None, _) => Ok(()),
        (Some(lanes), Stage::Compute { .. }) if lanes.min == lanes.max => {
            cx.require(6, "`[WaveSize]`")
        }
        (Some(_), Stage::Compute { .. }) => cx.require(8, "`[WaveSize]` with a range"),
        _ => unsupported("`[WaveSize]` outside a compute shader"),
    }
}

/// The workgroup size may be given by a constant's id, so the globals must be declared first.
fn read_thread_count(cx: &mut Context) -> Result<()> {
    if cx.stage.threads().is_none() {
        return Ok(());
    }
    let spirv = cx.spirv;
    let mut globals = spirv.types_global_values.iter().flat_map(HasId::id);
    let constant = globals.find(|id| {
        spirv.builtin(*id) == Some(BuiltIn::WorkgroupSize) && cx.items().contains_key(id)
    });
    let mut size = [1; 3];
    for (axis, size) in size.iter_mut().enumerate() {
        *size = if let Some(id) = constant {
            cx.code.bits(cx.scalars(id)?[axis]).unwrap_or(0) as u32
        } else if let Some(mode) = spirv.mode(ExecutionMode::LocalSizeId) {
            cx.constant(mode.id_at(2 + axis))? as u32
        } else if let Some(mode) = spirv.mode(ExecutionMode::LocalSize) {
            mode.literal_at(2 + axis)?
        } else {
            return internal("the entry point has no workgroup size");
        };
    }
    let [x, y, z] = size;
    let (most, deepest) = match cx.stage {
        Stage::Compute { .. } => (1024, 64),
        _ => (128, 128),
    };
    if z > deepest || !(1..=most).contains(&x.saturating_mul(y).saturating_mul(z)) {
        return unsupported(format!(
            "a workgroup of {x}×{y}×{z}: Direct3D allows 1 to {most} threads in this stage, at most {deepest} deep"
        ));
    }
    match &mut cx.stage {
        Stage::Compute { threads } | Stage::Amplification { threads, .. } => *threads = size,
        Stage::Mesh(mesh) => mesh.threads = size,
        _ => {}
    }
    Ok(())
}
