//! Geometry shaders. Each emitted vertex stores the shader's copy of its stream's outputs.

use crate::lower::body::Lowering;
use crate::lower::context::{choose, mode_number};
use crate::lower::prelude::*;
use crate::shader::{Geometry, Stage};

const STREAMS: u64 = 4;
const POINT_LIST: u32 = 1;

pub fn modes(spirv: &Spirv) -> Result<Geometry> {
    use ExecutionMode::*;
    let input = choose(
        spirv,
        &[
            (InputPoints, 1),
            (InputLines, 2),
            (Triangles, 3),
            (InputLinesAdjacency, 6),
            (InputTrianglesAdjacency, 7),
        ],
    );
    let topology = choose(
        spirv,
        &[(OutputPoints, POINT_LIST), (OutputLineStrip, 3), (OutputTriangleStrip, 5)],
    );
    let (Some(input), Some(topology)) = (input, topology) else {
        return internal("the geometry shader does not say which primitives it takes and gives");
    };
    let Some(vertices) = mode_number(spirv, OutputVertices) else {
        return unsupported("a geometry shader that does not say how many vertices it may emit");
    };
    let instances = mode_number(spirv, Invocations).unwrap_or(1).max(1);
    Ok(Geometry { input, topology, vertices, instances, streams: 0 })
}

pub fn geometry_shader(lowering: &mut Lowering, mut geometry: Geometry) -> Result<()> {
    let code = lowering.cx.code;
    // The block that waits for each emitted vertex's stores, and the vertex's stream.
    let mut emits = Vec::new();
    lowering.function_body(&mut |lowering, inst| {
        let stream = match inst.op() {
            Op::EmitVertex | Op::EndPrimitive => 0,
            Op::EmitStreamVertex | Op::EndStreamPrimitive => lowering.cx.constant(inst.id_at(0))?,
            _ => return refuse(inst),
        };
        if stream >= STREAMS {
            return unsupported(format!("stream {stream}: Direct3D has {STREAMS}"));
        }
        geometry.streams |= 1 << stream;
        if matches!(inst.op(), Op::EmitVertex | Op::EmitStreamVertex) {
            emits.push((code.leave_gap(), stream as u32));
        } else {
            code.call(Intrinsic::EndPrimitive, Type::VOID, &[code.byte(stream as u32)]);
        }
        Ok(())
    })?;
    // Only now is it known which built-ins the shader writes.
    for (block, stream) in emits {
        code.move_to(block);
        lowering.write_outputs(stream)?;
        code.call(Intrinsic::EmitVertex, Type::VOID, &[code.byte(stream)]);
        lowering.cx.check_size()?;
    }
    geometry.streams = geometry.streams.max(1);
    if geometry.streams.count_ones() > 1 && geometry.topology != POINT_LIST {
        return unsupported("several streams of lines or triangles");
    }
    lowering.cx.stage = Stage::Geometry(geometry);
    Ok(())
}
