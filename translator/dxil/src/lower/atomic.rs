//! Atomics, counters and barriers.

use rspirv::spirv::{MemorySemantics, Op, Scope, Word};
use smallvec::smallvec;

use super::buffer::address;
use super::descriptor::Descriptor;
use super::pointer::Place;
use super::source::Inst;
use super::{Lowering, Result, unsupported};
use crate::llvm::{
    Atomic, Builder, Cast, Exit, GROUP_SHARED, Intrinsic, Predicate, Type, Value, Values,
};
use crate::shader::{ResourceKind, View};

const SYNCHRONISE_GROUP: u32 = 1;
const FENCE_DEVICE_VIEWS: u32 = 2;
const FENCE_GROUP_VIEWS: u32 = 4;
const FENCE_SHARED: u32 = 8;

/// What an atomic works on.
#[derive(Clone, Copy)]
enum Cell {
    Shared(Value),
    Resource(Value, [Value; 3]),
}

impl Cell {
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

    /// Applies `change` to the bits until no other thread has come between, and gives the old ones.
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

pub fn on_resource(
    code: &Builder,
    atomic: Atomic,
    handle: Value,
    at: [Value; 3],
    value: Value,
) -> Value {
    let operation = code.int(match atomic {
        Atomic::Add => 0,
        Atomic::And => 1,
        Atomic::Or => 2,
        Atomic::Xor => 3,
        Atomic::SignedMin => 4,
        Atomic::SignedMax => 5,
        Atomic::UnsignedMin => 6,
        Atomic::UnsignedMax => 7,
        Atomic::Exchange => 8,
    });
    let arguments = [handle, operation, at[0], at[1], at[2], value];
    code.call(Intrinsic::AtomicBinary, code.type_of(value), &arguments)
}

impl Lowering<'_> {
    pub fn atomic(&mut self, inst: Inst) -> Result<Values> {
        let (code, op) = (self.code, inst.op());
        let pointer = self.pointer(inst.word(0))?;
        let scalar = self.types.scalar(pointer.ty)?;
        if scalar.bits < 32 || self.types.scalar_count(pointer.ty) != 1 {
            return unsupported("atomics on vectors or on less than 32 bits");
        }
        if scalar.bits == 64 {
            self.require(6, "a 64-bit atomic")?;
        }
        let (ty, bits) = (scalar.in_code(), Type::int(scalar.bits));
        let value = match op {
            Op::AtomicLoad => code.scalar(bits, 0),
            Op::AtomicIIncrement => code.scalar(bits, 1),
            Op::AtomicIDecrement => code.scalar(bits, u64::MAX),
            Op::AtomicISub => code.negate(self.scalar(inst.word(3))?),
            Op::AtomicCompareExchange => self.scalar(inst.word(4))?,
            _ => self.scalar(inst.word(3))?,
        };
        let atomic = integer_atomic(op);

        let cell = match &pointer.place {
            Place::Memory(place) => Cell::shared(code, self.addresses(*place)[0], bits),
            Place::Payload { base, path } => {
                Cell::shared(code, code.member(*base, path, false), bits)
            }
            Place::Buffer(place) => {
                if let Some(variable) = self.counter_owner(place.descriptor.variable) {
                    let step = code.module().signed(value).filter(|_| atomic == Some(Atomic::Add));
                    return self.count(Descriptor { variable, ..place.descriptor }, step);
                }
                let (handle, view) = self.handle(place.descriptor)?;
                if op == Op::AtomicLoad && !view.is_writable() {
                    return self.load_scalars(&pointer);
                }
                self.require_writable(place.descriptor, view)?;
                if let Some(resource) = self.resources.handles[&handle].resource {
                    self.resources.declared[resource].has_wide_atomics |= scalar.bits == 64;
                }
                let [a, b] = address(code, view, &place.offset);
                Cell::Resource(handle, [a, b, code.undefined(Type::I32)])
            }
            Place::Texel { image, coordinates } => {
                let (handle, view) = self.handle(*image)?;
                self.require_writable(*image, view)?;
                let at = code.padded(coordinates, 3, Type::I32);
                Cell::Resource(handle, [at[0], at[1], at[2]])
            }
            _ => return unsupported("atomics on this kind of variable"),
        };

        let on_floats = |change: &dyn Fn(Value) -> Value| {
            cell.retry(code, bits, |old| code.reinterpret(change(code.reinterpret(old, ty)), bits))
        };
        let old = match (op, atomic) {
            (_, Some(atomic)) => cell.update(code, atomic, code.reinterpret(value, bits)),
            (Op::AtomicCompareExchange, _) => {
                cell.compare_exchange(code, self.scalar(inst.word(5))?, value)
            }
            (Op::AtomicFAddEXT, _) => on_floats(&|old| code.add(old, value)),
            (Op::AtomicFMinEXT, _) => {
                on_floats(&|old| code.apply(Intrinsic::FloatMin, &[old, value]))
            }
            (Op::AtomicFMaxEXT, _) => {
                on_floats(&|old| code.apply(Intrinsic::FloatMax, &[old, value]))
            }
            _ => return inst.refuse(),
        };
        Ok(smallvec![code.reinterpret(old, ty)])
    }

    /// The buffer whose counter `variable` stands for.
    pub fn counter_owner(&self, variable: Word) -> Option<Word> {
        if self.options.bindings.contains_key(&variable) {
            return None;
        }
        let mut bindings = self.options.bindings.iter();
        bindings.find(|(_, binding)| binding.counter == Some(variable)).map(|(&owner, _)| owner)
    }

    fn count(&mut self, buffer: Descriptor, step: Option<i64>) -> Result<Values> {
        let code = self.code;
        let view = self.view(buffer.variable)?;
        self.require_writable(buffer, view)?;
        let (Some(step @ (1 | -1)), ResourceKind::StructuredBuffer) = (step, view.kind) else {
            return unsupported("using a counter except to count a structured buffer by one");
        };
        let goes_up = step == 1;
        if *self.resources.counter_directions.entry(buffer.variable).or_insert(goes_up) != goes_up {
            return unsupported("counting one buffer both up and down");
        }
        let handle = self.handle_as(buffer, View { has_counter: true, ..view })?;
        let count =
            code.call(Intrinsic::UpdateCounter, Type::VOID, &[handle, code.byte(step as u32)]);
        // Counting down gives the new value, and an atomic gives the old.
        Ok(smallvec![code.add(count, code.int((!goes_up).into()))])
    }

    pub fn barrier(&self, inst: Inst) -> Result<()> {
        let is_control = inst.op() == Op::ControlBarrier;
        let first = usize::from(is_control);
        let scope = self.constant(inst.word(first))? as u32;
        let semantics =
            MemorySemantics::from_bits_retain(self.constant(inst.word(first + 1))? as u32);
        let has_groups = self.stage.threads().is_some();
        let within_group = [Scope::Workgroup, Scope::Subgroup].map(|it| it as u32).contains(&scope);

        let mut mode = 0;
        if semantics.intersects(MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY) {
            mode |= if has_groups && within_group { FENCE_GROUP_VIEWS } else { FENCE_DEVICE_VIEWS };
        }
        if has_groups && semantics.contains(MemorySemantics::WORKGROUP_MEMORY) {
            mode |= FENCE_SHARED;
        }
        if has_groups && is_control && self.constant(inst.word(0))? == Scope::Workgroup as u64 {
            // DXIL cannot wait without a fence.
            mode |= SYNCHRONISE_GROUP | if mode == 0 { FENCE_SHARED } else { 0 };
        }
        if mode != 0 {
            self.code.call(Intrinsic::Barrier, Type::VOID, &[self.code.int(mode)]);
        }
        Ok(())
    }

    pub fn synchronise_group(&self) {
        let mode = self.code.int(SYNCHRONISE_GROUP | FENCE_SHARED);
        self.code.call(Intrinsic::Barrier, Type::VOID, &[mode]);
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
