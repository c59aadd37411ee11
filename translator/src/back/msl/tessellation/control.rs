//! The control stage becomes a compute shader with a thread for each control point that it writes.
//!
//! ```text
//! patch = thread / control points;  gl_InvocationID = thread % control points;
//! if (patch < patches) main();
//! barrier();
//! if (patch < patches && gl_InvocationID == 0) write the factors;
//! ```

use bake_interface::{Domain, Tessellation};
use rspirv::dr::Operand;
use rspirv::spirv::{
    BuiltIn, ExecutionMode, ExecutionModel, MemorySemantics, Op, Scope, StorageClass,
};

use super::buffers::{Buffer, Contents, Draw};
use super::varyings::{self, Records};
use super::{Replaced, compare, factors};
use crate::back::Emission;
use crate::back::msl::fences;
use crate::diagnostic::Result;
use crate::link::{Mode, Patch, Record};
use crate::reflect::filled;
use crate::spirv::{Code, Id, Inst, Spirv, effect, ids, literal, rewrite};

/// The threads in a SIMD-group of Apple's GPUs.
const LANES: u32 = 32;

pub fn lower(
    shader: &mut Emission,
    vertex: &Record,
    patch: &Patch,
    domain: Domain,
) -> Result<Tessellation> {
    let draw = Buffer::add(shader, "draw", Contents::Draw)?;
    let vertices = Buffer::add(shader, "vertices", Contents::Read)?;
    let patches = Buffer::add(shader, "patches", Contents::Written)?;
    let factors = Buffer::add(shader, "factors", Contents::Written)?;
    // Patches can share a threadgroup if they all reach the same barriers.
    let can_share = !fences::has_barrier_in_branch(&shader.spirv);
    let threads = patch.control_points * if can_share { LANES / patch.control_points } else { 1 };
    shader.reflection.workgroup_size = Some([threads, 1, 1]);

    let spirv = &mut shader.spirv;
    let inputs = Records::of_vertices(spirv, vertices, vertex, draw);
    let outputs = Records::of_patch(spirv, patches, patch);
    varyings::lower(spirv, StorageClass::Input, &inputs)?;
    varyings::lower(spirv, StorageClass::Output, &outputs)?;
    let invocation_id = Replaced::take(spirv, BuiltIn::InvocationId)?;
    let primitive_id = Replaced::take(spirv, BuiltIn::PrimitiveId)?;
    let patch_vertices = Replaced::take(spirv, BuiltIn::PatchVertices)?;
    order_buffers_at_barriers(spirv)?;
    make_compute(spirv, threads)?;

    spirv.wrap_entry(|code, call_shader| -> Result<()> {
        let thread = thread_in_grid(code);
        let number = code.uint_op_by(Op::UDiv, thread, patch.control_points);
        let point = code.uint_op_by(Op::UMod, thread, patch.control_points);
        let [vertex_count, instances, size] =
            [Draw::VertexCount, Draw::InstanceCount, Draw::PatchVertices]
                .map(|field| draw.field(code, field));
        // Vertices that fill no patch are dropped, and each instance counts its patches from 0.
        let in_instance = code.uint_op(Op::UDiv, vertex_count, size);
        let instance = code.uint_op(Op::UDiv, number, in_instance);
        let primitive = code.uint_op(Op::UMod, number, in_instance);
        let [before_instance, before_patch] = [[instance, vertex_count], [primitive, size]]
            .map(|[count, each]| code.uint_op(Op::IMul, count, each));
        let first_vertex = code.uint_op(Op::IAdd, before_instance, before_patch);
        let input_start = code.uint_op_by(Op::IMul, first_vertex, vertex.size);
        let output_start = code.uint_op_by(Op::IMul, number, patch.size());
        inputs.start_at(code, input_start);
        outputs.start_at(code, output_start);
        invocation_id.set(code, |_| Ok(point))?;
        primitive_id.set(code, |_| Ok(primitive))?;
        patch_vertices.set(code, |_| Ok(size))?;

        let count = code.uint_op(Op::IMul, in_instance, instances);
        let is_drawn = compare(code, Op::ULessThan, number, count);
        code.when(is_drawn, |code| call_shader(code));
        // Any thread of the patch may have written a level.
        barrier(code, MemorySemantics::empty());
        let zero = code.spirv.uint(0);
        let is_first = compare(code, Op::IEqual, point, zero);
        let finishes = compare(code, Op::LogicalAnd, is_drawn, is_first);
        code.when(finishes, |code| {
            let at = code.uint_op_by(Op::IAdd, output_start, Patch::PRIMITIVE_ID);
            patches.store(code, at, primitive);
            factors::write(code, domain, (patches, output_start), (factors, number));
        });
        Ok(())
    })?;
    Ok(filled!(Tessellation {
        draw: Some(draw.place),
        vertices: vertices.reflected(vertex.size),
        patches: patches.reflected(patch.size()),
        factors: factors.reflected(factors::words(domain)),
        control_points: Some(patch.control_points),
    }))
}

fn thread_in_grid(code: &mut Code) -> Id {
    let uint = code.spirv.uint_type();
    let ty = code.spirv.vector_type(uint, 3);
    let variable = code.spirv.builtin_input(BuiltIn::GlobalInvocationId, ty);
    let position = code.load(ty, variable);
    code.extract(uint, position, 0)
}

/// A barrier that makes the group's writes to buffers visible, and those to `more`.
fn barrier(code: &mut Code, more: MemorySemantics) {
    let semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::UNIFORM_MEMORY | more;
    let operands = [Scope::Workgroup as u32, Scope::Workgroup as u32, semantics.bits()];
    let operands = operands.map(|number| code.spirv.uint(number));
    code.effect(Op::ControlBarrier, ids(operands));
}

/// A control stage's barrier orders its outputs, which are now in a buffer.
fn order_buffers_at_barriers(spirv: &mut Spirv) -> Result<()> {
    rewrite(spirv, |code, mut inst| {
        let at = match inst.op() {
            Op::ControlBarrier => 2,
            Op::MemoryBarrier => 1,
            _ => return Ok(Some(inst)),
        };
        let bits = code.spirv.value(inst.id_at(at)).unwrap_or(0) as u32;
        let semantics = MemorySemantics::from_bits_retain(bits);
        let is_for_patch = code.spirv.value(inst.id_at(0)) == Some(Scope::Workgroup as u64);
        if inst.op() == Op::ControlBarrier && is_for_patch {
            barrier(code, semantics & MemorySemantics::IMAGE_MEMORY);
            return Ok(None);
        }
        if semantics.contains(MemorySemantics::OUTPUT_MEMORY) {
            let moved =
                (semantics - MemorySemantics::OUTPUT_MEMORY) | MemorySemantics::UNIFORM_MEMORY;
            inst.operands[at] = Operand::IdMemorySemantics(code.spirv.uint(moved.bits()).0);
        }
        Ok(Some(inst))
    })
}

fn make_compute(spirv: &mut Spirv, threads: u32) -> Result<()> {
    let entry = spirv.entry_function()?;
    spirv.edit(|module| {
        module.entry_points[0].operands[0] = ExecutionModel::GLCompute.into();
        module.execution_modes.retain(|inst| match inst.operands[1] {
            Operand::ExecutionMode(mode) => Mode::subject(mode).is_none(),
            _ => true,
        });
        let mut operands = vec![entry.into(), ExecutionMode::LocalSize.into()];
        operands.extend([threads, 1, 1].map(literal));
        module.execution_modes.push(effect(Op::ExecutionMode, operands));
    });
    Ok(())
}
