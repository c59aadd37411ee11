//! Atomics, on workgroup memory or on a resource.

use super::Lowering;
use crate::llvm::{Atomic, GROUP_SHARED};
use crate::lower::context::{Place, ScalarExt};
use crate::lower::prelude::*;
use crate::lower::resources::{address, counter_owner, on_resource, require_writable};

/// What an atomic works on.
#[derive(Clone, Copy)]
enum AtomicTarget {
    Shared(Value),
    Resource(Value, [Value; 3]),
}

impl AtomicTarget {
    /// Atomics take integers, so a float's address is cast.
    fn shared(code: &Builder, address: Value, bits: Type) -> Self {
        let ty = code.module().types.pointer(bits, GROUP_SHARED);
        Self::Shared(code.cast(Cast::Bits, address, ty))
    }

    fn update(self, code: &Builder, atomic: Atomic, value: Value) -> Value {
        match self {
            Self::Shared(pointer) => code.atomic(atomic, pointer, value),
            Self::Resource(handle, at) => on_resource(code, atomic, handle, at, value),
        }
    }

    fn compare_exchange(self, code: &Builder, expected: Value, new: Value) -> Value {
        match self {
            Self::Shared(pointer) => code.compare_exchange(pointer, expected, new),
            Self::Resource(handle, [x, y, z]) => {
                let arguments = [handle, x, y, z, expected, new];
                code.call(Intrinsic::AtomicCompareExchange, code.type_of(new), &arguments)
            }
        }
    }

    /// Applies `change` in a compare-and-exchange loop, and gives the bits that were replaced.
    fn retry(self, code: &Builder, ty: Type, change: impl Fn(Value) -> Value) -> Value {
        let (again, done) = (code.new_block(), code.new_block());
        code.exit(Exit::Jump(again));
        code.move_to(again);
        let expected = code.phi(ty);
        let found = self.compare_exchange(code, expected, change(expected));
        code.add_incoming(expected, code.scalar(ty, 0));
        code.add_incoming(expected, found);
        code.exit(Exit::Branch(code.compare(Predicate::Eq, found, expected), [done, again]));
        code.move_to(done);
        found
    }
}

impl Lowering<'_> {
    pub fn atomic(&mut self, inst: &Instruction) -> Result<Values> {
        let (code, op) = (self.cx.code, inst.op());
        let pointer = self.pointer(inst.id_at(0))?;
        let scalar = self.cx.types.scalar(pointer.ty)?;
        if scalar.bits() < 32 || self.cx.types.scalar_count(pointer.ty)? != 1 {
            return unsupported("atomics on vectors or on less than 32 bits");
        }
        if scalar.bits() == 64 {
            self.cx.require(6, "a 64-bit atomic")?;
        }
        let (ty, bits) = (scalar.in_code(), Type::int(scalar.bits()));
        let value = match op {
            Op::AtomicLoad => code.scalar(bits, 0),
            Op::AtomicIIncrement => code.scalar(bits, 1),
            Op::AtomicIDecrement => code.scalar(bits, u64::MAX),
            Op::AtomicISub => code.negate(self.cx.scalar(inst.id_at(3))?),
            Op::AtomicCompareExchange => self.cx.scalar(inst.id_at(4))?,
            _ => self.cx.scalar(inst.id_at(3))?,
        };
        let atomic = integer_atomic(op);

        let target = match &pointer.place {
            Place::Memory(place) => {
                AtomicTarget::shared(code, self.memory.addresses(&self.cx, *place)[0], bits)
            }
            Place::Payload { base, path, .. } => {
                AtomicTarget::shared(code, code.member(*base, path, false), bits)
            }
            Place::Buffer(place) => {
                if let Some(buffer) = counter_owner(&self.cx, place.descriptor) {
                    let step = code.module().signed(value).filter(|_| atomic == Some(Atomic::Add));
                    return self.resources.count(&self.cx, buffer, step);
                }
                let (handle, view) = self.resources.handle(&self.cx, place.descriptor)?;
                if op == Op::AtomicLoad && !view.is_writable() {
                    return self.load_scalars(&pointer);
                }
                require_writable(&self.cx, place.descriptor, view)?;
                if scalar.bits() == 64 {
                    self.resources.note_wide_atomic(handle);
                }
                let [a, b] = address(code, view, &place.offset);
                AtomicTarget::Resource(handle, [a, b, code.undefined(Type::I32)])
            }
            Place::Texel { image, coordinates } => {
                let (handle, view) = self.resources.handle(&self.cx, *image)?;
                require_writable(&self.cx, *image, view)?;
                if scalar.bits() == 64 {
                    self.resources.note_wide_atomic(handle);
                }
                let at = code.padded(coordinates, 3, Type::I32);
                AtomicTarget::Resource(handle, [at[0], at[1], at[2]])
            }
            _ => return unsupported("atomics on this kind of variable"),
        };

        let on_floats = |change: &dyn Fn(Value) -> Value| {
            target
                .retry(code, bits, |old| code.reinterpret(change(code.reinterpret(old, ty)), bits))
        };
        let old = match (op, atomic) {
            (_, Some(atomic)) => target.update(code, atomic, code.reinterpret(value, bits)),
            (Op::AtomicCompareExchange, _) => {
                target.compare_exchange(code, self.cx.scalar(inst.id_at(5))?, value)
            }
            (Op::AtomicFAddEXT, _) => on_floats(&|old| code.add(old, value)),
            (Op::AtomicFMinEXT, _) => {
                on_floats(&|old| code.apply(Intrinsic::FloatMin, &[old, value]))
            }
            (Op::AtomicFMaxEXT, _) => {
                on_floats(&|old| code.apply(Intrinsic::FloatMax, &[old, value]))
            }
            _ => return refuse(inst),
        };
        Ok(smallvec![code.reinterpret(old, ty)])
    }
}

fn integer_atomic(op: Op) -> Option<Atomic> {
    Some(match op {
        Op::AtomicExchange | Op::AtomicStore => Atomic::Exchange,
        Op::AtomicIAdd | Op::AtomicISub | Op::AtomicIIncrement | Op::AtomicIDecrement => {
            Atomic::Add
        }
        Op::AtomicAnd => Atomic::And,
        Op::AtomicOr | Op::AtomicLoad => Atomic::Or,
        Op::AtomicXor => Atomic::Xor,
        Op::AtomicSMin => Atomic::SignedMin,
        Op::AtomicSMax => Atomic::SignedMax,
        Op::AtomicUMin => Atomic::UnsignedMin,
        Op::AtomicUMax => Atomic::UnsignedMax,
        _ => return None,
    })
}
