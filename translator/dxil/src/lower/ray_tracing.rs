//! The six ray tracing stages, each a library with one function.
//!
//! The shader works on copies of its payloads and attributes, which clean-up takes out of memory.
//! They are copied to the real structs only where another shader can see them.

use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass, Word};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::source::Inst;
use super::{Lowering, Result, unsupported};
use crate::llvm::{BlockId, Function, Intrinsic, Type, TypeKind, Value, Values};
use crate::shader::{Ray, RayKind, Stage};

const MOST_ATTRIBUTE_BYTES: u32 = 32;

#[derive(Default)]
pub struct Rays {
    /// Of the largest ray payload, and of the attributes.
    pub sizes: [u32; 2],
    /// By variable: the struct in which it is passed on.
    outgoing: FxHashMap<Word, Value>,
    /// The blocks in which an any-hit shader ends early, and how.
    endings: Vec<(BlockId, Intrinsic)>,
}

impl Lowering<'_> {
    pub fn ray_shader(&mut self, mut ray: Ray) -> Result<Function> {
        use RayKind::*;
        let (code, name) = (self.code, self.source.entry_name);
        self.require(3, "a ray tracing shader")?;
        if name.contains('@') {
            return unsupported("a ray tracing entry point with `@` in its name");
        }
        let class = match ray.kind {
            Callable => StorageClass::IncomingCallableDataKHR,
            _ => StorageClass::IncomingRayPayloadKHR,
        };
        let incoming = self.sole_variable(class).map(Inst::id);
        let mut parameters = Vec::new();
        if !matches!(ray.kind, Generation | Intersection) {
            let ty = match incoming {
                Some(variable) => self.payload_type("Payload", self.held_type(variable)?)?,
                None => self.placeholder_type("Payload", Type::I32),
            };
            ray.payload_size = Some(self.size_of(ty));
            self.rays.sizes[0] = if ray.kind == Callable { 0 } else { self.size_of(ty) };
            parameters.push(self.receive(ty, incoming)?);
        }
        if matches!(ray.kind, AnyHit | ClosestHit) {
            let (ty, variable) = self.attributes()?;
            ray.attribute_size = Some(self.size_of(ty));
            parameters.push(self.receive(ty, variable)?);
        }
        self.stage = Stage::Ray(ray);
        self.function_body()?;

        // Only now is it known which parts of the payload the shader writes.
        let endings = std::mem::take(&mut self.rays.endings).into_iter();
        let endings = endings.map(|(block, call)| (block, Some(call)));
        for (block, call) in endings.chain([(code.current_block(), None)]) {
            code.move_to(block);
            if let Some((variable, &payload)) = incoming.zip(parameters.first()) {
                self.give_back(variable, payload)?;
            }
            if let Some(call) = call {
                code.call(call, Type::VOID, &[]);
            }
        }
        // The runtime finds the entry point by the name inside the mangled one.
        let types = ["X", "UPayload@@@", "UPayload@@UAttributes@@@"][parameters.len()];
        Ok(code.finish_function(format!("\x01?{name}@@YAX{types}Z"), parameters))
    }

    fn held_type(&self, variable: Word) -> Result<Word> {
        self.types.pointee(self.variables.get(&variable).map_or(0, |variable| variable.ty()))
    }

    /// Their struct and variable. Without one they are a triangle's barycentrics.
    fn attributes(&mut self) -> Result<(Type, Option<Word>)> {
        let variable = self.sole_variable(StorageClass::HitAttributeKHR).map(Inst::id);
        let ty = match variable {
            Some(variable) => self.payload_type("Attributes", self.held_type(variable)?)?,
            None => {
                let pair = TypeKind::Vector { element: Type::F32, length: 2 };
                let pair = self.code.module().types.intern(pair);
                self.placeholder_type("Attributes", pair)
            }
        };
        let size = self.size_of(ty);
        if size > MOST_ATTRIBUTE_BYTES {
            return unsupported(format!(
                "{size} bytes of hit attributes: Direct3D allows {MOST_ATTRIBUTE_BYTES}"
            ));
        }
        self.rays.sizes[1] = size;
        Ok((ty, variable))
    }

    fn receive(&mut self, ty: Type, variable: Option<Word>) -> Result<Value> {
        let parameter = self.code.module().parameter(ty);
        variable.map(|variable| self.copy_in(variable, parameter)).transpose()?;
        self.memory.forget_stores();
        Ok(parameter)
    }

    fn copy_in(&mut self, variable: Word, from: Value) -> Result<()> {
        let copy = self.pointer(variable)?;
        let values = self.load_from_payload(&self.payload_pointer(from, copy.ty)?)?;
        self.store(&copy, &values)
    }

    fn copy_out(&mut self, variable: Word, to: Value) -> Result<()> {
        let copy = self.pointer(variable)?;
        let values = self.load_scalars(&copy)?;
        self.store_to_payload(&self.payload_pointer(to, copy.ty)?, &values)
    }

    /// Stores the parts of the incoming payload that the shader may have changed.
    fn give_back(&mut self, variable: Word, payload: Value) -> Result<()> {
        let code = self.code;
        let copy = self.pointer(variable)?;
        let (values, written) = (self.load_scalars(&copy)?, self.written_scalars(&copy)?);
        let leaves = self.payload_leaves(&self.payload_pointer(payload, copy.ty)?)?;
        for (((address, _), value), is_written) in leaves.into_iter().zip(values).zip(written) {
            if is_written {
                code.store(address, code.resize(value, code.pointee(address)));
            }
        }
        self.check_size()
    }

    /// The call itself is added once the payload can be given back before it.
    pub fn end_hit(&mut self, inst: Inst) {
        let ignores = matches!(inst.op(), Op::IgnoreIntersectionKHR | Op::IgnoreIntersectionNV);
        let call = if ignores { Intrinsic::IgnoreHit } else { Intrinsic::AcceptHit };
        self.rays.endings.push((self.code.current_block(), call));
    }

    /// NV_ray_tracing names a payload by its location.
    fn located(&self, class: StorageClass, id: Word) -> Result<Word> {
        let location = Some(self.constant(id)? as u32);
        let all =
            self.variables.values().filter(|it| it.storage_class() == class).map(|it| it.id());
        let found =
            all.filter(|&it| self.source.number(it, Decoration::Location) == location).min();
        found.map_or_else(|| unsupported("a payload's location that no variable has"), Ok)
    }

    /// Traces a ray, or runs a callable shader.
    pub fn call_shader(&mut self, inst: Inst) -> Result<()> {
        let code = self.code;
        let (is_ray, last) = (matches!(inst.op(), Op::TraceRayKHR | Op::TraceNV), inst.len() - 1);
        let variable = match inst.op() {
            Op::TraceNV => self.located(StorageClass::RayPayloadKHR, inst.word(last))?,
            Op::ExecuteCallableNV => {
                self.located(StorageClass::CallableDataKHR, inst.word(last))?
            }
            _ => inst.word(last),
        };
        let held = self.pointer(variable)?.ty;
        let ty = self.payload_type(&format!("Payload{held}"), held)?;
        let payload = *self.rays.outgoing.entry(variable).or_insert_with(|| code.allocate_one(ty));
        let mut arguments = Vec::new();
        if is_ray {
            self.rays.sizes[0] = self.rays.sizes[0].max(self.size_of(ty));
            arguments.push(self.handle(self.descriptor(inst.word(0))?)?.0);
        }
        for at in usize::from(is_ray)..last {
            arguments.extend(self.scalars(inst.word(at))?);
        }
        arguments.push(payload);
        self.copy_out(variable, payload)?;
        code.call(if is_ray { Intrinsic::TraceRay } else { Intrinsic::CallShader }, ty, &arguments);
        self.copy_in(variable, payload)
    }

    pub fn report_hit(&mut self, inst: Inst) -> Result<Values> {
        let code = self.code;
        let (ty, variable) = self.attributes()?;
        let entry = self.rays.outgoing.entry(variable.unwrap_or(0));
        let attributes = *entry.or_insert_with(|| code.allocate_one(ty));
        match variable {
            Some(variable) => self.copy_out(variable, attributes)?,
            None => {
                let component = |at| code.member(attributes, &[code.int(0), code.int(at)], false);
                (0..2).for_each(|at| code.store(component(at), code.float(0.0)));
            }
        }
        let arguments = [self.scalar(inst.word(0))?, self.scalar(inst.word(1))?, attributes];
        Ok(smallvec![code.call(Intrinsic::ReportHit, ty, &arguments)])
    }

    pub fn ray_built_in(&self, built_in: BuiltIn, index: u32) -> Result<Value> {
        use BuiltIn::*;
        let code = self.code;
        let word = |call| code.call(call, Type::I32, &[]);
        let component = |call, ty| code.call(call, ty, &[code.byte(index)]);
        let cell = |call| code.call(call, Type::F32, &[code.int(index % 3), code.byte(index / 3)]);
        Ok(match built_in {
            LaunchIdKHR => component(Intrinsic::RayIndex, Type::I32),
            LaunchSizeKHR => component(Intrinsic::RayCounts, Type::I32),
            WorldRayOriginKHR => component(Intrinsic::WorldRayOrigin, Type::F32),
            WorldRayDirectionKHR => component(Intrinsic::WorldRayDirection, Type::F32),
            ObjectRayOriginKHR => component(Intrinsic::ObjectRayOrigin, Type::F32),
            ObjectRayDirectionKHR => component(Intrinsic::ObjectRayDirection, Type::F32),
            ObjectToWorldKHR => cell(Intrinsic::ObjectToWorld),
            WorldToObjectKHR => cell(Intrinsic::WorldToObject),
            RayTminKHR => code.call(Intrinsic::RayMinimum, Type::F32, &[]),
            RayTmaxKHR | HitTNV => code.call(Intrinsic::RayDistance, Type::F32, &[]),
            IncomingRayFlagsKHR => word(Intrinsic::RayFlags),
            InstanceCustomIndexKHR => word(Intrinsic::HitInstanceId),
            InstanceId => word(Intrinsic::HitInstanceIndex),
            PrimitiveId => word(Intrinsic::HitPrimitive),
            RayGeometryIndexKHR => word(Intrinsic::HitGeometry),
            HitKindKHR => word(Intrinsic::HitKind),
            _ => return unsupported(format!("the built-in input {built_in:?}")),
        })
    }
}
