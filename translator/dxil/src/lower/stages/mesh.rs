//! Mesh and task shaders.
//!
//! A mesh shader stores its outputs as it goes. Direct3D then wants one call that sets the counts
//! before any store, whole primitives' indices, and no reads. In the fallback form the outputs and
//! counts wait in workgroup memory, and the threads store them at the end.

use crate::Conventions;
use crate::lower::Form;
use crate::lower::body::Lowering;
use crate::lower::context::{Context, Place, ScalarExt, choose, mode_number};
use crate::lower::memory::{placeholder_type, sole_variable, synchronise_group};
use crate::lower::prelude::*;
use crate::lower::signatures::{LINES, Leaf, Output, TRIANGLES, interface, is_of_primitive};
use crate::shader::{Mesh, Stage};

pub fn modes(spirv: &Spirv) -> Result<Mesh> {
    use ExecutionMode::*;
    let Some(topology) = choose(spirv, &[(OutputLinesEXT, LINES), (OutputTrianglesEXT, TRIANGLES)])
    else {
        return unsupported("a mesh shader that draws points, which Direct3D lacks");
    };
    let [vertices, primitives] =
        [OutputVertices, OutputPrimitivesEXT].map(|mode| mode_number(spirv, mode).unwrap_or(0));
    Ok(Mesh { threads: [1; 3], vertices, primitives, topology, payload_size: 0 })
}

/// Direct3D 12 links a task and a mesh shader only if they state one size, and the validator takes
/// no task shader that states less than a word. So where the language lets both go without a
/// payload, both state a word.
pub fn stated_payload_size(cx: &Context, own: u32) -> u32 {
    const LEAST: u32 = 4;
    let is_mesh = matches!(cx.stage, Stage::Mesh(_));
    let states_none = own == 0 && is_mesh && cx.options.conventions == Conventions::Direct3D;
    cx.options.payload_size.unwrap_or(if states_none { 0 } else { own.max(LEAST) })
}

pub fn state_payload_size(cx: &mut Context) {
    let mut stage = cx.stage;
    if let Stage::Mesh(Mesh { payload_size, .. }) | Stage::Amplification { payload_size, .. } =
        &mut stage
    {
        *payload_size = stated_payload_size(cx, *payload_size);
    }
    cx.stage = stage;
}

pub fn task_shader(lowering: &mut Lowering) -> Result<()> {
    let code = lowering.cx.code;
    lowering.cx.require(5, "a task shader")?;
    let counts = code.allocate(Type::I32, 3);
    let payload = match declare_task_payload(lowering)? {
        Some(payload) => payload,
        None => lowering.shared_payload(placeholder_type(&lowering.cx, "Payload", Type::I32))?,
    };
    lowering.function_body(&mut |lowering, inst| match inst.op() {
        Op::EmitMeshTasksEXT => keep_group_counts(&lowering.cx, inst, counts, 3),
        _ => refuse(inst),
    })?;
    // Direct3D wants exactly one `DispatchMesh`, on every path through the shader.
    let mut arguments: Vec<_> =
        (0..3).map(|at| code.load(code.element(counts, code.int(at)))).collect();
    arguments.push(payload);
    code.call(Intrinsic::DispatchMesh, code.pointee(payload), &arguments);
    Ok(())
}

pub fn mesh_shader(lowering: &mut Lowering, mesh: Mesh) -> Result<()> {
    let code = lowering.cx.code;
    lowering.cx.require(5, "a mesh shader")?;
    declare_task_payload(lowering)?;
    let leaves = lowering.signatures.declare_mesh_outputs(&lowering.cx)?;
    if lowering.form == Form::Direct {
        return lowering.function_body(&mut |lowering, inst| match inst.op() {
            Op::SetMeshOutputsEXT => set_mesh_counts(&lowering.cx, inst),
            _ => refuse(inst),
        });
    }
    let kept_counts = lowering.memory.shared_words(&lowering.cx, "counts", 2)?;
    let addresses = [0, 1].map(|at| code.element(kept_counts, code.int(at)));
    addresses.iter().for_each(|&address| code.store(address, code.int(0)));
    synchronise_group(&lowering.cx);
    lowering.function_body(&mut |lowering, inst| match inst.op() {
        Op::SetMeshOutputsEXT => keep_group_counts(&lowering.cx, inst, kept_counts, 2),
        _ => refuse(inst),
    })?;
    synchronise_group(&lowering.cx);
    let counts = addresses.map(|address| code.load(address));
    code.call(Intrinsic::SetMeshCounts, Type::VOID, &counts);
    for (of_primitives, count) in [false, true].into_iter().zip(counts) {
        let (head, body, done) = (code.new_block(), code.new_block(), code.new_block());
        let first = code.call(Intrinsic::ThreadIndexInGroup, Type::I32, &[]);
        code.exit(Exit::Jump(head));
        code.move_to(head);
        let point = code.phi(Type::I32);
        let has_more = code.compare(Predicate::UnsignedLt, point, count);
        code.exit(Exit::Branch(has_more, [body, done]));
        code.move_to(body);
        store_shared_outputs(lowering, point, of_primitives, &leaves)?;
        code.add_incoming(point, first);
        code.add_incoming(point, code.add(point, code.int(mesh.threads.iter().product())));
        code.exit(Exit::Jump(head));
        code.move_to(done);
    }
    Ok(())
}

/// Stores one vertex or primitive from workgroup memory.
fn store_shared_outputs(
    lowering: &mut Lowering,
    point: Value,
    of_primitives: bool,
    declared: &[Leaf],
) -> Result<()> {
    for (variable, _) in interface(&lowering.cx, StorageClass::Output)? {
        let mut stores = Vec::new();
        let outputs = lowering.read_back_outputs(variable, Some(point))?;
        for Output { leaf, value, is_written } in outputs {
            let is_declared = declared.iter().any(|it| it.slot == leaf.slot);
            let cx = &lowering.cx;
            // Direct3D wants each of a vertex's system values stored whole.
            let is_wanted = is_written || !of_primitives && leaf.is_promised(cx);
            if is_wanted && is_declared && is_of_primitive(cx, &leaf) == of_primitives {
                let value =
                    if is_written { value } else { cx.code.scalar(leaf.scalar.in_code(), 0) };
                stores.push((Leaf { point: Some(point), ..leaf }, value));
            }
        }
        lowering.signatures.store_mesh_leaves(&lowering.cx, &stores)?;
    }
    Ok(())
}

/// Gives the payload's address, if the shader has one.
fn declare_task_payload(lowering: &mut Lowering) -> Result<Option<Value>> {
    let Some(variable) = sole_variable(&lowering.cx, StorageClass::TaskPayloadWorkgroupEXT) else {
        return Ok(None);
    };
    Ok(match lowering.pointer(variable)?.place {
        Place::Payload { base, .. } => Some(base),
        _ => None,
    })
}

/// Stores an instruction's first operands in `counts`, for the call at the end of the shader.
fn keep_group_counts(cx: &Context, inst: &Instruction, counts: Value, length: u32) -> Result<()> {
    let code = cx.code;
    for (at, id) in (0..length).zip(inst.ids()) {
        code.store(code.element(counts, code.int(at)), cx.scalar(id)?);
    }
    Ok(())
}

fn set_mesh_counts(cx: &Context, inst: &Instruction) -> Result<()> {
    let counts = [cx.scalar(inst.id_at(0))?, cx.scalar(inst.id_at(1))?];
    // Direct3D allows only one call, and draws nothing without it, so counts of zero are left out.
    if counts.iter().any(|&count| cx.code.bits(count) != Some(0)) {
        cx.code.call(Intrinsic::SetMeshCounts, Type::VOID, &counts);
    }
    Ok(())
}
