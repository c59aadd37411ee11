//! Geometry shaders. Each emitted vertex stores the shader's copy of its stream's outputs.

use rspirv::spirv::{ExecutionMode, Op};

use super::source::{Inst, Source};
use super::{Lowering, Result, internal, unsupported};
use crate::llvm::{Intrinsic, Type};
use crate::shader::{Geometry, Stage};

const STREAMS: u64 = 4;
const POINT_LIST: u32 = 1;

pub fn modes(source: &Source) -> Result<Geometry> {
    use ExecutionMode::*;
    let input = source.choose(&[
        (InputPoints, 1),
        (InputLines, 2),
        (Triangles, 3),
        (InputLinesAdjacency, 6),
        (InputTrianglesAdjacency, 7),
    ]);
    let topology = source.choose(&[
        (OutputPoints, POINT_LIST),
        (OutputLineStrip, 3),
        (OutputTriangleStrip, 5),
    ]);
    let (Some(input), Some(topology)) = (input, topology) else {
        return internal("the geometry shader does not say which primitives it takes and gives");
    };
    let Some(vertices) = source.mode_number(OutputVertices) else {
        return unsupported("a geometry shader that does not say how many vertices it may emit");
    };
    let instances = source.mode_number(Invocations).unwrap_or(1).max(1);
    Ok(Geometry { input, topology, vertices, instances, streams: 0 })
}

impl Lowering<'_> {
    pub fn geometry_shader(&mut self) -> Result<()> {
        let code = self.code;
        self.function_body()?;
        // Only now is it known which built-ins the shader writes.
        for (block, stream) in std::mem::take(&mut self.emits) {
            code.move_to(block);
            self.write_outputs(stream)?;
            code.call(Intrinsic::EmitVertex, Type::VOID, &[code.byte(stream)]);
            self.check_size()?;
        }
        let Stage::Geometry(geometry) = &mut self.stage else { return Ok(()) };
        geometry.streams = geometry.streams.max(1);
        if geometry.streams.count_ones() > 1 && geometry.topology != POINT_LIST {
            return unsupported("several streams of lines or triangles");
        }
        Ok(())
    }

    pub fn emit(&mut self, inst: Inst) -> Result<()> {
        let code = self.code;
        let stream = if inst.len() == 0 { 0 } else { self.constant(inst.word(0))? };
        if stream >= STREAMS {
            return unsupported(format!("stream {stream}: Direct3D has {STREAMS}"));
        }
        let Stage::Geometry(geometry) = &mut self.stage else { return inst.refuse() };
        geometry.streams |= 1 << stream;
        if matches!(inst.op(), Op::EmitVertex | Op::EmitStreamVertex) {
            self.emits.push((code.leave_gap(), stream as u32));
        } else {
            code.call(Intrinsic::EndPrimitive, Type::VOID, &[code.byte(stream as u32)]);
        }
        Ok(())
    }
}
