//! The vertex stage runs on a grid of the draw's vertices by its instances, and Metal fetches its
//! attributes. SPIRV-Cross gives a thread's place in that grid, plus the draw's bases, as its vertex
//! and instance index.

use bake_interface::Tessellation;
use rspirv::spirv::{BuiltIn, Capability, Op, StorageClass};

use super::buffers::{Buffer, Contents, Draw};
use super::varyings::{self, Records};
use super::{Replaced, compare, read_builtin, select};
use crate::back::Emission;
use crate::diagnostic::Result;
use crate::link::Record;
use crate::reflect::filled;
use crate::spirv::{Code, Id, ids};

pub fn lower(shader: &mut Emission, vertex: &Record) -> Result<Tessellation> {
    let draw = Buffer::add(shader, "draw", Contents::Draw)?;
    let indices = Buffer::add(shader, "indices", Contents::Indices)?;
    let vertices = Buffer::add(shader, "vertices", Contents::Written)?;
    let spirv = &mut shader.spirv;
    spirv.require(Capability::DrawParameters);
    spirv.require_extension("SPV_KHR_shader_draw_parameters", (1, 3));

    let outputs = Records::of_one_vertex(spirv, vertices, vertex);
    varyings::lower(spirv, StorageClass::Output, &outputs)?;
    let vertex_index = Replaced::take(spirv, BuiltIn::VertexIndex)?;
    spirv.wrap_entry(|code, call_shader| -> Result<()> {
        let [column, row] = [
            [BuiltIn::VertexIndex, BuiltIn::BaseVertex],
            [BuiltIn::InstanceIndex, BuiltIn::BaseInstance],
        ]
        .map(|[index, base]| -> Result<Id> {
            let (index, base) = (read_builtin(code, index)?, read_builtin(code, base)?);
            Ok(code.uint_op(Op::ISub, index, base))
        });
        let (column, width) = (column?, draw.field(code, Draw::VertexCount));
        let row_start = code.uint_op(Op::IMul, row?, width);
        let element = code.uint_op(Op::IAdd, row_start, column);
        let start = code.uint_op_by(Op::IMul, element, vertex.size);
        outputs.start_at(code, start);
        vertex_index.set(code, |code| {
            let index = fetch_index(code, [draw, indices], column);
            let base = read_builtin(code, BuiltIn::BaseVertex)?;
            Ok(code.uint_op(Op::IAdd, index, base))
        })?;
        call_shader(code);
        Ok(())
    })?;
    Ok(filled!(Tessellation {
        draw: Some(draw.place),
        indices: Some(indices.place),
        vertices: vertices.reflected(vertex.size),
    }))
}

/// The index at `position` in the draw, which is that position itself if the draw has no indices.
fn fetch_index(code: &mut Code, [draw, indices]: [Buffer; 2], position: Id) -> Id {
    let (uint, zero) = (code.spirv.uint_type(), code.spirv.uint(0));
    let index = code.spirv.add_variable(StorageClass::Private, uint, "bake_index");
    code.effect(Op::Store, ids([index, position]));
    let size = draw.field(code, Draw::IndexSize);
    let is_indexed = compare(code, Op::INotEqual, size, zero);
    code.when(is_indexed, |code| {
        // This is 1 for 32-bit indices, and 0 for 16-bit ones.
        let upper_halves = code.uint_op_by(Op::UDiv, size, 4);
        let first = code.uint_op(Op::ShiftLeftLogical, position, upper_halves);
        let last = code.uint_op(Op::IAdd, first, upper_halves);
        let [low, high] = [first, last].map(|at| indices.load(code, at));
        let high = code.uint_op_by(Op::ShiftLeftLogical, high, 16);
        let whole = code.uint_op(Op::BitwiseOr, low, high);
        let is_short = compare(code, Op::IEqual, upper_halves, zero);
        let fetched = select(code, is_short, [low, whole]);
        code.effect(Op::Store, ids([index, fetched]));
    });
    code.load(uint, index)
}
