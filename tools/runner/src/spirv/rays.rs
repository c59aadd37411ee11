//! The stages that a ray tracing shader needs beside it. They share a buffer, with a part for each
//! ray of the launch.

use rspirv::dr::Module;
use rspirv::spirv::{BuiltIn, Capability, ExecutionModel, Op, StorageClass, Word};

use super::writer::{Words, Writer};
use super::{Shape, Types};
use crate::error::Result;
use crate::number::{Encoding, Kind};

/// The miss and callable records that answer the launcher. Those before it answer the shader.
pub const OWN_RECORD: u32 = 16;

/// Where things are in a part, in words. The log's numbers are floats, summed over all calls.
pub const ORIGIN: u32 = 0;
pub const DIRECTION: u32 = 3;
/// The calls, then the numbers of their records.
pub const MISSES: u32 = 6;
pub const HITS: u32 = 8;
pub const CALLS: u32 = 10;
/// The origin, the direction, the least and the greatest distance, and the flags.
pub const RAYS: u32 = 12;
pub const HIT_KIND: u32 = 21;
pub const ATTRIBUTES: u32 = 22;
pub const PAYLOAD: u32 = 30;

#[derive(Clone, Copy)]
pub struct Log {
    pub binding: u32,
    pub size: [u32; 2],
    /// The words in a part.
    pub stride: u32,
}

/// The smallest payload that a module passes to this instruction.
pub fn outgoing(module: &Module, types: &Types, opcode: Op) -> Result<Option<Shape>> {
    let calls = module.all_inst_iter().filter(|it| it.class.opcode == opcode);
    let shapes = calls.filter_map(|call| call.operands.last()?.id_ref_any());
    let shapes = shapes.map(|id| types.held_by(id)).collect::<Result<Vec<_>>>()?;
    let floats = |shape: &Shape| -> Vec<bool> {
        shape.encodings().iter().map(|it| it.kind == Kind::Float).collect()
    };
    Ok(shapes.into_iter().min_by_key(|shape| (shape.words(), floats(shape))))
}

fn start(log: Log) -> Result<(Writer, Words, Word)> {
    let mut writer = Writer::new(&[Capability::RayTracingKHR])?;
    let id = writer.load_builtin(BuiltIn::LaunchIdKHR, Encoding::U32, 3)?;
    let (index, zero) = (writer.flatten(id, log.size)?, writer.uint(0));
    let (words, part) = (writer.words(log.binding)?, writer.offset(index, log.stride, zero)?);
    Ok((writer, words, part))
}

/// What a launcher does with each payload.
pub enum Launch {
    Call,
    /// Traces its part's ray through the scene at `binding`. With a mask of 0 it misses.
    Trace {
        binding: u32,
        mask: u32,
    },
}

/// A ray generation shader that takes the payload from its part, and puts it back afterwards.
pub fn launcher(log: Log, launch: &Launch, payload: &Shape) -> Result<Vec<u32>> {
    const NOT_OPAQUE: u32 = 2;
    let (mut writer, words, part) = start(log)?;
    let class = match launch {
        Launch::Call => StorageClass::CallableDataKHR,
        Launch::Trace { .. } => StorageClass::RayPayloadKHR,
    };
    let ty = writer.ty(payload);
    let variable = writer.global(class, ty, None)?;
    let value = writer.load(words, (part, PAYLOAD), payload)?;
    writer.code.store(variable, value, None, [])?;
    let record = writer.uint(OWN_RECORD);
    match *launch {
        Launch::Call => writer.code.execute_callable_khr(record, variable)?,
        Launch::Trace { binding, mask } => {
            let ty = writer.code.type_acceleration_structure_khr();
            let scene = writer.resource(StorageClass::UniformConstant, ty, binding)?;
            let scene = writer.code.load(ty, None, scene, None, [])?;
            let point = Shape::vector(Kind::Float, 3);
            let origin = writer.load(words, (part, ORIGIN), &point)?;
            let direction = writer.load(words, (part, DIRECTION), &point)?;
            let [flags, mask, zero] = [NOT_OPAQUE, mask, 0].map(|value| writer.uint(value));
            let [near, far] = [0.25, 64.0].map(|value| writer.float(value));
            writer.code.trace_ray_khr(
                scene, flags, mask, zero, zero, record, origin, near, direction, far, variable,
            )?;
        }
    }
    let value = writer.code.load(ty, None, variable, None, [])?;
    writer.store(words, (part, PAYLOAD), payload, value)?;
    writer.finish(ExecutionModel::RayGenerationKHR)
}

/// A miss, closest-hit or callable shader that logs how it was reached. Its record holds a float,
/// its number N. If it has a payload, float I there becomes N + (I + 1) / 8, plus a sixteenth of a
/// hit's distance; integers and booleans become 0 on a miss and otherwise 1.
pub fn responder(
    log: Log,
    model: ExecutionModel,
    payload: Option<&Shape>,
    attributes: Option<&Shape>,
) -> Result<Vec<u32>> {
    let (mut writer, words, part) = start(log)?;
    let (float, zero) = (writer.numbers(Encoding::F32, 1), writer.uint(0));
    let block = writer.block(float);
    let record = writer.global(StorageClass::ShaderRecordBufferKHR, block, None)?;
    let pointer = writer.code.type_pointer(None, StorageClass::ShaderRecordBufferKHR, float);
    let record = writer.code.access_chain(pointer, None, record, [zero])?;
    let mut number = writer.code.load(float, None, record, None, [])?;

    let (counts, class) = match model {
        ExecutionModel::MissKHR => (MISSES, StorageClass::IncomingRayPayloadKHR),
        ExecutionModel::ClosestHitKHR => (HITS, StorageClass::IncomingRayPayloadKHR),
        _ => (CALLS, StorageClass::IncomingCallableDataKHR),
    };
    let mut sums = vec![(counts, writer.float(1.0), 1), (counts + 1, number, 1)];
    let mut log_builtin = |writer: &mut Writer, at, builtin, encoding, width| -> Result<Word> {
        let mut value = writer.load_builtin(builtin, encoding, width)?;
        if encoding == Encoding::U32 {
            value = writer.code.convert_u_to_f(float, None, value)?;
        }
        sums.push((at, value, width));
        Ok(value)
    };
    if counts != CALLS {
        log_builtin(&mut writer, RAYS, BuiltIn::WorldRayOriginKHR, Encoding::F32, 3)?;
        log_builtin(&mut writer, RAYS + 3, BuiltIn::WorldRayDirectionKHR, Encoding::F32, 3)?;
        log_builtin(&mut writer, RAYS + 6, BuiltIn::RayTminKHR, Encoding::F32, 1)?;
        let distance = log_builtin(&mut writer, RAYS + 7, BuiltIn::RayTmaxKHR, Encoding::F32, 1)?;
        log_builtin(&mut writer, RAYS + 8, BuiltIn::IncomingRayFlagsKHR, Encoding::U32, 1)?;
        if counts == HITS {
            log_builtin(&mut writer, HIT_KIND, BuiltIn::HitKindKHR, Encoding::U32, 1)?;
            let sixteenth = writer.float(1.0 / 16.0);
            let share = writer.code.f_mul(float, None, distance, sixteenth)?;
            number = writer.code.f_add(float, None, number, share)?;
        }
    }
    for (at, value, width) in sums {
        let shape =
            if width == 1 { Shape::Scalar(Kind::Float) } else { Shape::vector(Kind::Float, width) };
        let (ty, old) = (writer.ty(&shape), writer.load(words, (part, at), &shape)?);
        let sum = writer.code.f_add(ty, None, old, value)?;
        writer.store(words, (part, at), &shape, sum)?;
    }

    if let Some(shape) = attributes {
        let ty = writer.ty(shape);
        let variable = writer.global(StorageClass::HitAttributeKHR, ty, None)?;
        let value = writer.code.load(ty, None, variable, None, [])?;
        writer.store(words, (part, ATTRIBUTES), shape, value)?;
    }
    if let Some(shape) = payload {
        let ty = writer.ty(shape);
        let variable = writer.global(class, ty, None)?;
        let value = writer.compose(shape, 0, &mut |writer, index, kind| {
            if kind != Kind::Float {
                let bits = writer.uint((counts != MISSES).into());
                return writer.unpack(bits, kind);
            }
            let step = writer.float((index + 1) as f32 / 8.0);
            Ok(writer.code.f_add(float, None, number, step)?)
        })?;
        writer.code.store(variable, value, None, [])?;
    }
    writer.finish(model)
}
