//! What stands for each of LLVM's values.

use rspirv::dr::Operand;

use super::emit::is_signed;
use super::handles::Handle;
use super::memory::Pointer;
use super::prelude::*;
use crate::read::bitcode::{Definition, Module, Operation};

/// A value is taken apart into at most this many numbers.
const MAX_PARTS: u32 = 16_384;
/// Of constants that are made of constants.
const MAX_DEPTH: u32 = 64;

#[derive(Clone)]
pub(super) enum Held {
    Number(Id),
    /// The parts of a vector, array or structure.
    Parts(Vec<Held>),
    /// This and those below become instructions only where they are used, since SPIR-V cannot
    /// choose between them at run time.
    Pointer(Pointer),
    Handle(Handle),
    /// A ray query's variable, and the flags of its type.
    Query(Id, u32),
    /// A field that is not used, or an undefined pointer or handle.
    Nothing,
}

impl Held {
    pub fn number(&self) -> Result<Id> {
        match self {
            &Self::Number(id) => Ok(id),
            Self::Query(..) => only_vulkan("a ray query is copied or chosen at run time"),
            _ => damaged("an operand"),
        }
    }

    pub fn into_parts(self) -> Result<Vec<Self>> {
        let Self::Parts(parts) = self else { return damaged("an aggregate") };
        Ok(parts)
    }

    /// Whether the two differ only in their [slots](Translator::slots).
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Number(_), Self::Number(_)) | (Self::Nothing, Self::Nothing) => true,
            (Self::Parts(a), Self::Parts(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.is_like(b))
            }
            (Self::Pointer(a), Self::Pointer(b)) => a.is_like(b),
            (Self::Handle(a), Self::Handle(b)) => a.target == b.target,
            (Self::Query(a, _), Self::Query(b, _)) => a == b,
            _ => false,
        }
    }
}

pub(super) fn used_fields(module: &Module) -> Vec<u8> {
    // The status of a texel or element costs a feature of the device, so a choice between whole
    // results does not count as using it.
    const STATUS: u32 = 4;
    let is_choice = |value: &Value| {
        module
            .instruction(*value)
            .is_some_and(|it| matches!(it.operation, Operation::Phi(_) | Operation::Select))
    };
    let chooses_status = module.instructions.iter().any(|it| {
        matches!(&it.operation, Operation::Extract(path) if path.first().is_some_and(|&at| at >= STATUS))
            && it.operands.iter().any(is_choice)
    });
    let mut used = vec![0_u8; module.values.len()];
    for instruction in &module.instructions {
        let fields = match &instruction.operation {
            Operation::Extract(path) => 1_u8.checked_shl(*path.first().unwrap_or(&0)).unwrap_or(0),
            Operation::Phi(_) | Operation::Select if !chooses_status => !(1 << STATUS),
            _ => u8::MAX,
        };
        instruction.operands.iter().for_each(|operand| used[operand.0 as usize] |= fields);
    }
    used
}

impl Translator<'_> {
    pub(super) fn held(&mut self, value: Value) -> Result<Held> {
        self.held_within(value, MAX_DEPTH)
    }

    /// For a choice, which needs something even in the fields that are not used.
    pub(super) fn held_whole(&mut self, value: Value) -> Result<Held> {
        let mut held = self.held(value)?;
        if let Held::Parts(parts) = &mut held {
            for (part, at) in parts.iter_mut().zip(0..).filter(|it| matches!(it.0, Held::Nothing)) {
                let ty = self.number_type(self.module.part(self.module.type_of(value), at)?)?;
                *part = Held::Number(self.spirv.undefined(ty));
            }
            // A load's status is its last field, and may be left out.
            let ty = self.module.type_of(value);
            for at in parts.len() as u32..self.module.part_count(ty).unwrap_or(0) {
                let ty = self.number_type(self.module.part(ty, at)?)?;
                parts.push(Held::Number(self.spirv.undefined(ty)));
            }
        }
        Ok(held)
    }

    fn held_within(&mut self, value: Value, depth: u32) -> Result<Held> {
        if let Some(held) = &self.values[value.0 as usize] {
            return Ok(held.clone());
        }
        let (ty, depth) =
            (self.module.type_of(value), depth.checked_sub(1).or_damaged("a constant")?);
        match self.module.definition(value) {
            &Definition::Scalar(bits) => self.literal(ty, bits).map(Held::Number),
            Definition::Zero => self.filled(ty, &mut |this, ty| this.literal(ty, 0)),
            Definition::Undefined if self.is_opaque(ty) => Ok(Held::Nothing),
            Definition::Undefined => self.filled(ty, &mut |this, ty| {
                this.number_type(ty).map(|it| this.spirv.undefined(it))
            }),
            Definition::Aggregate(parts) if self.number_count(ty) <= MAX_PARTS => {
                let is_sound =
                    |(&part, at)| self.module.part(ty, at) == Ok(self.module.type_of(part));
                let parts = Some(parts).filter(|it| it.iter().zip(0..).all(is_sound));
                let parts =
                    parts.or_damaged("a constant")?.iter().map(|&it| self.held_within(it, depth));
                parts.collect::<Result<_>>().map(Held::Parts)
            }
            Definition::Data(numbers) => {
                let element = self.module.part(ty, 0)?;
                let parts =
                    numbers.iter().map(|&bits| self.literal(element, bits).map(Held::Number));
                parts.collect::<Result<_>>().map(Held::Parts)
            }
            Definition::Variable { .. } => self.global(value),
            Definition::Expression(operation, operands) => {
                // The depth is checked on the way down the pointer, and indices must be plain.
                let base = self.held_within(operands[0], depth)?;
                match operation {
                    Operation::Address
                        if operands[1..].iter().all(|&it| self.module.bits(it).is_some()) =>
                    {
                        self.address(base, operands, false)
                    }
                    Operation::Cast(_) | Operation::PointerCast if self.is_opaque(ty) => Ok(base),
                    _ => unsupported("a constant that is computed from an address"),
                }
            }
            _ => damaged("a value that is used before it is defined"),
        }
    }

    /// Whether values of this type are pointers or handles.
    pub(super) fn is_opaque(&self, ty: Type) -> bool {
        matches!(self.module.types.kind(ty), TypeKind::Pointer { .. })
            || self.module.struct_name(ty) == "dx.types.Handle"
    }

    pub(super) fn literal(&mut self, ty: Type, bits: u64) -> Result<Id> {
        Ok(match self.scalar_of(ty)? {
            Scalar::F32 if ty == Type::F16 => {
                let widened = half::f16::from_bits(bits as u16).to_f32_const();
                self.constant(Scalar::F32, widened.to_bits().into())
            }
            scalar => self.constant(scalar, bits & self.module.mask(ty)),
        })
    }

    /// How many numbers a value of this type holds, up to one more than can be taken apart.
    pub(super) fn number_count(&self, ty: Type) -> u32 {
        let count = match self.module.types.kind(ty) {
            &(TypeKind::Array { element, length } | TypeKind::Vector { element, length }) => {
                length.saturating_mul(self.number_count(element).max(1))
            }
            TypeKind::Struct { fields, .. } => {
                let add = |sum: u32, &it| {
                    Some(sum + self.number_count(it).max(1)).filter(|&it| it <= MAX_PARTS)
                };
                fields.iter().try_fold(0, add).unwrap_or(u32::MAX)
            }
            _ => 1,
        };
        count.min(MAX_PARTS + 1)
    }

    /// A value of this type, whose numbers `make` gives in order.
    pub(super) fn filled(
        &mut self,
        ty: Type,
        make: &mut dyn FnMut(&mut Self, Type) -> Result<Id>,
    ) -> Result<Held> {
        let Some(count) = self.module.part_count(ty) else {
            return make(self, ty).map(Held::Number);
        };
        self.check_size(ty)?;
        let parts = (0..count).map(|at| self.filled(self.module.part(ty, at)?, make));
        parts.collect::<Result<_>>().map(Held::Parts)
    }

    pub(super) fn check_size(&self, ty: Type) -> Result<()> {
        match self.number_count(ty) {
            ..=MAX_PARTS => Ok(()),
            _ => unsupported(format!("moving over {MAX_PARTS} numbers at once")),
        }
    }

    /// Calls `visit` with each id of a value that may differ at run time, and with its type.
    pub(super) fn slots(
        &mut self,
        held: &mut Held,
        ty: Type,
        visit: &mut dyn FnMut(&mut Self, &mut Id, Scalar),
    ) -> Result<()> {
        match held {
            Held::Number(id) => visit(self, id, self.scalar_of(ty)?),
            Held::Parts(parts) => {
                for (part, at) in parts.iter_mut().zip(0..) {
                    self.slots(part, self.module.part(ty, at)?, visit)?;
                }
            }
            Held::Pointer(pointer) => {
                pointer.last_index().into_iter().for_each(|it| visit(self, it, Scalar::U32))
            }
            Held::Handle(handle) => {
                // Lanes may have come different ways.
                handle.is_non_uniform = true;
                visit(self, &mut handle.index, Scalar::U32);
            }
            Held::Query(..) | Held::Nothing => {}
        }
        Ok(())
    }

    /// A number. Above its 16 bits, a `min16int` may have anything.
    pub(super) fn number(&mut self, value: Value) -> Result<Id> {
        self.held(value)?.number()
    }

    /// The number, with all of its register's bits following from its own.
    pub(super) fn extended(&mut self, number: Id, ty: Type, is_signed: bool) -> Result<Id> {
        let (scalar, bits) = (self.scalar_of(ty)?, self.module.width(ty));
        if scalar == Scalar::U64 && bits < 64 {
            let spare = self.uint(64 - bits);
            let high = self.op(Op::ShiftLeftLogical, scalar, &[number, spare]);
            let back = if is_signed { Op::ShiftRightArithmetic } else { Op::ShiftRightLogical };
            return Ok(self.op(back, scalar, &[high, spare]));
        }
        if scalar != Scalar::U32 || bits == 32 {
            return Ok(number);
        }
        let spare = 32 - bits;
        Ok(match self.spirv.value(number).map(|known| (known as u32) << spare) {
            Some(high) => {
                self.uint(if is_signed { (high as i32 >> spare) as u32 } else { high >> spare })
            }
            None if is_signed => {
                let (zero, bits) = (self.uint(0), self.uint(bits));
                self.op(Op::BitFieldSExtract, scalar, &[number, zero, bits])
            }
            None => self.with_constant(Op::BitwiseAnd, number, u32::MAX >> spare),
        })
    }

    /// The number as a scalar of the interface, or of an instruction that takes only that.
    pub(super) fn number_as(&mut self, value: Value, scalar: Scalar) -> Result<Id> {
        let ty = self.module.type_of(value);
        if self.module.is_undefined(value) {
            return Ok(self.constant(scalar, 0));
        }
        let number = self.number(value)?;
        let extended = self.extended(number, ty, is_signed(scalar))?;
        Ok(self.convert(extended, self.scalar_of(ty)?, scalar))
    }

    pub(super) fn index(&mut self, value: Value) -> Result<Id> {
        match self.module.bits(value) {
            Some(bits) => Ok(self.uint(bits as u32)),
            None => self.number_as(value, Scalar::U32),
        }
    }

    /// A scalar of the interface, as a number of LLVM's type.
    pub(super) fn number_from(&mut self, id: Id, scalar: Scalar, ty: Type) -> Result<Held> {
        Ok(Held::Number(self.convert(id, scalar, self.scalar_of(ty)?)))
    }

    pub(super) fn vector_of(&mut self, values: &[Value], scalar: Scalar) -> Result<Id> {
        let parts =
            values.iter().map(|&it| self.number_as(it, scalar)).collect::<Result<Vec<_>>>()?;
        Ok(self.vector(scalar, &parts))
    }

    /// One part of a vector, matrix or structure that SPIR-V holds whole.
    pub(super) fn part_of(&mut self, whole: Id, scalar: Scalar, path: &[u32]) -> Id {
        let ty = self.scalar_type(scalar);
        let operands = [Operand::from(whole)].into_iter().chain(path.iter().map(|&it| literal(it)));
        if path.is_empty() {
            whole
        } else {
            self.emit_with(Op::CompositeExtract, ty, operands.collect())
        }
    }
}
