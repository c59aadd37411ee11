//! The six ray tracing stages, each a library with one function.
//!
//! The shader works on copies of its payloads and attributes, which clean-up takes out of memory.
//! They are copied to the real structs only where another shader can see them.

use super::EntryPoint;
use crate::llvm::{BlockId, TypeKind};
use crate::lower::body::Lowering;
use crate::lower::context::{Context, Item};
use crate::lower::memory::{
    load_from_payload, payload_pointer, placeholder_type, sole_variable, store_to_payload,
};
use crate::lower::prelude::*;
use crate::shader::{Ray, RayKind, Stage};

const MOST_ATTRIBUTE_BYTES: u32 = 32;

#[derive(Default)]
struct Rays {
    /// The sizes in bytes of the largest ray payload and of the hit attributes.
    sizes: [u32; 2],
    /// The struct that passes each variable to another shader. Hit attributes may have no variable.
    outgoing: FxHashMap<Option<Id>, Value>,
    /// The blocks in which an any-hit shader ends early, and how.
    endings: Vec<(BlockId, Intrinsic)>,
}

pub fn ray_shader(lowering: &mut Lowering, mut ray: Ray) -> Result<EntryPoint> {
    use RayKind::*;
    let mut rays = Rays::default();
    let (code, name) = (lowering.cx.code, lowering.cx.entry_name);
    lowering.cx.require(3, "a ray tracing shader")?;
    if name.contains('@') {
        return unsupported("a ray tracing entry point with `@` in its name");
    }
    let class = match ray.kind {
        Callable => StorageClass::IncomingCallableDataKHR,
        _ => StorageClass::IncomingRayPayloadKHR,
    };
    let incoming = sole_variable(&lowering.cx, class);
    let mut parameters = Vec::new();
    if !matches!(ray.kind, Generation | Intersection) {
        let ty = match incoming {
            Some(variable) => lowering.memory.payload_type(&lowering.cx, "Payload", variable)?,
            None => placeholder_type(&lowering.cx, "Payload", Type::I32),
        };
        ray.payload_size = Some(code.size_of(ty));
        rays.sizes[0] = if ray.kind == Callable { 0 } else { code.size_of(ty) };
        parameters.push(receive(lowering, ty, incoming)?);
    }
    if matches!(ray.kind, AnyHit | ClosestHit) {
        let (ty, variable) = rays.attributes(lowering)?;
        ray.attribute_size = Some(code.size_of(ty));
        parameters.push(receive(lowering, ty, variable)?);
    }
    lowering.cx.stage = Stage::Ray(ray);
    lowering.function_body(&mut |lowering, inst| rays.instruction_of_stage(lowering, inst))?;

    // Only now is it known which parts of the payload the shader writes.
    let endings = rays.endings.into_iter().map(|(block, call)| (block, Some(call)));
    for (block, call) in endings.chain([(code.current_block(), None)]) {
        code.move_to(block);
        if let Some((variable, &payload)) = incoming.zip(parameters.first()) {
            write_back_payload(lowering, variable, payload)?;
        }
        if let Some(call) = call {
            code.call(call, Type::VOID, &[]);
        }
    }
    // The runtime finds the entry point by the name inside the mangled one.
    let types = ["X", "UPayload@@@", "UPayload@@UAttributes@@@"][parameters.len()];
    let functions = vec![code.finish_function(format!("\x01?{name}@@YAX{types}Z"), parameters)];
    Ok(EntryPoint { functions, ray_sizes: rays.sizes, ..EntryPoint::default() })
}

impl Rays {
    fn instruction_of_stage(&mut self, lowering: &mut Lowering, inst: &Instruction) -> Result<()> {
        use Op::*;
        let code = lowering.cx.code;
        let ending = match inst.op() {
            TraceRayKHR | TraceNV | ExecuteCallableKHR | ExecuteCallableNV => {
                return self.call_shader(lowering, inst);
            }
            ReportIntersectionKHR => return self.report_hit(lowering, inst),
            IgnoreIntersectionKHR | IgnoreIntersectionNV => Intrinsic::IgnoreHit,
            TerminateRayKHR | TerminateRayNV => Intrinsic::AcceptHit,
            _ => return refuse(inst),
        };
        // The call is added later, after the stores that write the payload back.
        self.endings.push((code.current_block(), ending));
        // The KHR instructions end their SPIR-V block, but code may follow the NV ones.
        if matches!(inst.op(), IgnoreIntersectionNV | TerminateRayNV) {
            code.exit(Exit::Unreachable);
            code.move_to(code.new_block());
        }
        Ok(())
    }

    /// The struct and variable of the hit attributes. Without a variable they are two barycentrics.
    fn attributes(&mut self, lowering: &mut Lowering) -> Result<(Type, Option<Id>)> {
        let (cx, code) = (&lowering.cx, lowering.cx.code);
        let variable = sole_variable(cx, StorageClass::HitAttributeKHR);
        let ty = match variable {
            Some(variable) => lowering.memory.payload_type(cx, "Attributes", variable)?,
            None => {
                let pair = TypeKind::Vector { element: Type::F32, length: 2 };
                let pair = code.module().types.intern(pair);
                placeholder_type(cx, "Attributes", pair)
            }
        };
        let size = code.size_of(ty);
        if size > MOST_ATTRIBUTE_BYTES {
            return unsupported(format!(
                "{size} bytes of hit attributes: Direct3D allows {MOST_ATTRIBUTE_BYTES}"
            ));
        }
        self.sizes[1] = size;
        Ok((ty, variable))
    }

    /// Traces a ray, or runs a callable shader.
    fn call_shader(&mut self, lowering: &mut Lowering, inst: &Instruction) -> Result<()> {
        let code = lowering.cx.code;
        let is_ray = matches!(inst.op(), Op::TraceRayKHR | Op::TraceNV);
        let last = inst.operands.len() - 1;
        let located = |class| variable_at(&lowering.cx, class, inst.id_at(last));
        let variable = match inst.op() {
            Op::TraceNV => located(StorageClass::RayPayloadKHR)?,
            Op::ExecuteCallableNV => located(StorageClass::CallableDataKHR)?,
            _ => inst.id_at(last)?,
        };
        let held = lowering.pointer(variable)?.ty;
        let ty =
            lowering.memory.payload_type(&lowering.cx, &format!("Payload{}", held.0), variable)?;
        let payload = *self.outgoing.entry(Some(variable)).or_insert_with(|| code.allocate_one(ty));
        let mut arguments = Vec::new();
        if is_ray {
            self.sizes[0] = self.sizes[0].max(code.size_of(ty));
            let scene = lowering.cx.descriptor(inst.id_at(0))?;
            arguments.push(lowering.resources.handle(&lowering.cx, scene)?.0);
        }
        for at in usize::from(is_ray)..last {
            arguments.extend(lowering.cx.scalars(inst.id_at(at))?);
        }
        arguments.push(payload);
        copy_out(lowering, variable, payload)?;
        code.call(if is_ray { Intrinsic::TraceRay } else { Intrinsic::CallShader }, ty, &arguments);
        copy_in(lowering, variable, payload)
    }

    fn report_hit(&mut self, lowering: &mut Lowering, inst: &Instruction) -> Result<()> {
        let code = lowering.cx.code;
        let (ty, variable) = self.attributes(lowering)?;
        let attributes = *self.outgoing.entry(variable).or_insert_with(|| code.allocate_one(ty));
        match variable {
            Some(variable) => copy_out(lowering, variable, attributes)?,
            None => {
                let component = |at| code.member(attributes, &[code.int(0), code.int(at)], false);
                (0..2).for_each(|at| code.store(component(at), code.float(0.0)));
            }
        }
        let arguments =
            [lowering.cx.scalar(inst.id_at(0))?, lowering.cx.scalar(inst.id_at(1))?, attributes];
        let is_accepted = code.call(Intrinsic::ReportHit, ty, &arguments);
        lowering.cx.define(inst, Item::Scalars(smallvec![is_accepted]))
    }
}

/// Makes a parameter of type `ty`, and copies it into `variable`.
fn receive(lowering: &mut Lowering, ty: Type, variable: Option<Id>) -> Result<Value> {
    let parameter = lowering.cx.code.module().parameter(ty);
    variable.map(|variable| copy_in(lowering, variable, parameter)).transpose()?;
    lowering.memory.forget_stores();
    Ok(parameter)
}

fn copy_in(lowering: &mut Lowering, variable: Id, from: Value) -> Result<()> {
    let copy = lowering.pointer(variable)?;
    let values = load_from_payload(&lowering.cx, &payload_pointer(&lowering.cx, from, copy.ty)?)?;
    lowering.store(&copy, &values)
}

fn copy_out(lowering: &mut Lowering, variable: Id, to: Value) -> Result<()> {
    let copy = lowering.pointer(variable)?;
    let values = lowering.load_scalars(&copy)?;
    lowering.store(&payload_pointer(&lowering.cx, to, copy.ty)?, &values)
}

/// Stores the parts of the incoming payload that the shader may have changed.
fn write_back_payload(lowering: &mut Lowering, variable: Id, payload: Value) -> Result<()> {
    let copy = lowering.pointer(variable)?;
    let (values, cx) = (lowering.load_scalars(&copy)?, &lowering.cx);
    let written = lowering.memory.written_scalars(cx, &copy)?;
    let changed = values.into_iter().zip(written).map(|(value, written)| written.then_some(value));
    store_to_payload(cx, &payload_pointer(cx, payload, copy.ty)?, changed)?;
    cx.check_size()
}

/// NV_ray_tracing names a payload by its location.
fn variable_at(cx: &Context, class: StorageClass, id: impl Maybe<Id>) -> Result<Id> {
    let location = Some(cx.constant(id)? as u32);
    let all = cx.spirv.variables_in(class);
    let found = all.filter(|&it| cx.spirv.number(it, Decoration::Location) == location).min();
    found.map_or_else(|| unsupported("a payload's location that no variable has"), Ok)
}
