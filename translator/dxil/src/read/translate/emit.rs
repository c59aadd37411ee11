//! Writes instructions, types and constants.

use bake_spirv::{Spirv, definition, effect};
use rspirv::dr::Operand;

use super::prelude::*;
use crate::read::structure::{Exit, NodeId, Phi};

/// The ids that nearly every instruction needs.
pub(super) struct Common {
    pub standard: Id,
    pub uint: TypeId,
    scalars: FxHashMap<(Scalar, u32), TypeId>,
    constants: FxHashMap<(Scalar, u64), Id>,
}

impl Common {
    pub fn new(spirv: &mut Spirv) -> Self {
        let (scalars, constants) = Default::default();
        Self { standard: spirv.new_id(), uint: spirv.uint_type(), scalars, constants }
    }
}

pub fn is_float(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::F16 | Scalar::F32 | Scalar::F64)
}

pub fn is_signed(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::I16 | Scalar::I32 | Scalar::I64)
}

/// The unsigned integer of this many bytes.
pub fn unsigned_of(size: u32) -> Scalar {
    match size {
        2 => Scalar::U16,
        8 => Scalar::U64,
        _ => Scalar::U32,
    }
}

impl Translator<'_> {
    /// What holds a number of LLVM's type.
    pub(super) fn scalar_of(&self, ty: Type) -> Result<Scalar> {
        Ok(match ty {
            Type::I1 => Scalar::Bool,
            Type::I16 if self.module.has_native_halves => Scalar::U16,
            Type::F16 if self.module.has_native_halves => Scalar::F16,
            Type::I8 | Type::I16 | Type::I32 => Scalar::U32,
            Type::F16 | Type::F32 => Scalar::F32,
            Type::I64 => Scalar::U64,
            Type::F64 => Scalar::F64,
            _ => match self.module.types.kind(ty) {
                TypeKind::Int(..=32) => Scalar::U32,
                TypeKind::Int(..=64) => Scalar::U64,
                TypeKind::Int(bits) => return unsupported(format!("an integer of {bits} bits")),
                _ => return damaged("a number's type"),
            },
        })
    }

    pub(super) fn number_type(&mut self, ty: Type) -> Result<TypeId> {
        self.scalar_of(ty).map(|scalar| self.scalar_type(scalar))
    }

    pub(super) fn scalar_type(&mut self, scalar: Scalar) -> TypeId {
        self.vector_type(scalar, 1)
    }

    /// A scalar's type if `length` is 1.
    pub(super) fn vector_type(&mut self, scalar: Scalar, length: u32) -> TypeId {
        if let Some(&ty) = self.common.scalars.get(&(scalar, length)) {
            return ty;
        }
        let bits = literal(8 * scalar.size());
        let element = match scalar {
            Scalar::Bool => self.spirv.bool_type(),
            _ if is_float(scalar) => self.spirv.intern_type(Op::TypeFloat, vec![bits]),
            _ => self.spirv.intern_type(Op::TypeInt, vec![bits, literal(is_signed(scalar).into())]),
        };
        self.spirv.require(match scalar {
            Scalar::F16 => Capability::Float16,
            Scalar::F64 => Capability::Float64,
            Scalar::I16 | Scalar::U16 => Capability::Int16,
            Scalar::I64 | Scalar::U64 => Capability::Int64,
            _ => Capability::Shader,
        });
        let ty = self.spirv.vector_type(element, length);
        self.common.scalars.insert((scalar, length), ty);
        ty
    }

    pub(super) fn constant(&mut self, scalar: Scalar, bits: u64) -> Id {
        if let Some(&id) = self.common.constants.get(&(scalar, bits)) {
            return id;
        }
        let ty = self.scalar_type(scalar);
        let id = match scalar.size() {
            _ if scalar == Scalar::Bool => self.spirv.boolean(bits != 0),
            8 => self.spirv.intern_constant(Op::Constant, ty, vec![Operand::LiteralBit64(bits)]),
            _ if scalar == Scalar::I16 => self.spirv.constant(ty, bits as i16 as u32),
            2 => self.spirv.constant(ty, bits as u32 & 0xffff),
            _ => self.spirv.constant(ty, bits as u32),
        };
        self.common.constants.insert((scalar, bits), id);
        id
    }

    pub(super) fn uint(&mut self, number: u32) -> Id {
        self.constant(Scalar::U32, number.into())
    }

    pub(super) fn float(&mut self, scalar: Scalar, number: f64) -> Id {
        let bits = match scalar {
            Scalar::F16 => half::f16::from_f64_const(number).to_bits().into(),
            Scalar::F64 => number.to_bits(),
            _ => (number as f32).to_bits().into(),
        };
        self.constant(scalar, bits)
    }

    pub(super) fn scope(&mut self, scope: Scope) -> Id {
        self.uint(scope as u32)
    }

    pub(super) fn require(&mut self, capability: Capability, extension: &str) {
        self.spirv.require(capability);
        self.spirv.require_extension(extension, (u8::MAX, 0));
    }

    pub(super) fn emit_with(&mut self, op: Op, ty: TypeId, operands: Vec<Operand>) -> Id {
        let id = self.spirv.new_id();
        self.graph.nodes[self.node].body.push(definition(op, ty, id, operands));
        let is_arithmetic =
            matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem | Op::Dot);
        if self.is_precise && is_arithmetic {
            self.notes.push((id, Decoration::NoContraction));
        }
        if self.is_relaxed && self.spirv.scalar_of(ty) == Some(Scalar::F32) {
            self.notes.push((id, Decoration::RelaxedPrecision));
        }
        id
    }

    pub(super) fn emit(&mut self, op: Op, ty: TypeId, operands: &[Id]) -> Id {
        self.emit_with(op, ty, ids(operands.iter().copied()))
    }

    /// An instruction whose result is a scalar.
    pub(super) fn op(&mut self, op: Op, result: Scalar, operands: &[Id]) -> Id {
        let ty = self.scalar_type(result);
        self.emit(op, ty, operands)
    }

    pub(super) fn effect(&mut self, op: Op, operands: &[Id]) {
        self.effect_with(op, ids(operands.iter().copied()));
    }

    pub(super) fn effect_with(&mut self, op: Op, operands: Vec<Operand>) {
        self.graph.nodes[self.node].body.push(effect(op, operands));
    }

    pub(super) fn standard(&mut self, function: Std, ty: TypeId, operands: &[Id]) -> Id {
        let head = [self.common.standard.into(), Operand::LiteralExtInstInteger(function as u32)];
        let operands = head.into_iter().chain(operands.iter().map(|&it| it.into()));
        self.emit_with(Op::ExtInst, ty, operands.collect())
    }

    /// An operation on a 32-bit integer and a constant. None is written if it would change nothing.
    pub(super) fn with_constant(&mut self, op: Op, left: Id, right: u32) -> Id {
        match (op, right) {
            (Op::IAdd | Op::ShiftLeftLogical | Op::ShiftRightLogical, 0) => left,
            (Op::IMul | Op::UDiv, 1) | (Op::BitwiseAnd, u32::MAX) => left,
            (Op::IAdd, _) if let Some(known) = self.spirv.value(left) => {
                self.uint(right.wrapping_add(known as u32))
            }
            _ => {
                let (result, right) = (op == Op::IEqual || op == Op::ULessThan, self.uint(right));
                self.op(op, if result { Scalar::Bool } else { Scalar::U32 }, &[left, right])
            }
        }
    }

    /// Multiplies, divides or takes a remainder, and gives a constant for a constant.
    pub(super) fn folded(&mut self, op: Op, left: Id, right: u32) -> Id {
        match (op, self.spirv.value(left).map(|known| known as u32)) {
            (Op::IMul, Some(left)) => self.uint(left.wrapping_mul(right)),
            (Op::UDiv, Some(left)) if right > 0 => self.uint(left / right),
            (Op::UMod, Some(left)) if right > 0 => self.uint(left % right),
            _ => self.with_constant(op, left, right),
        }
    }

    pub(super) fn extract(&mut self, scalar: Scalar, whole: Id, index: u32) -> Id {
        let ty = self.scalar_type(scalar);
        self.emit_with(Op::CompositeExtract, ty, vec![whole.into(), literal(index)])
    }

    /// A vector of `parts`, or the only one.
    pub(super) fn vector(&mut self, scalar: Scalar, parts: &[Id]) -> Id {
        let ty = self.vector_type(scalar, parts.len() as u32);
        match *parts {
            [only] => only,
            _ if parts.iter().all(|&it| self.spirv.value(it).is_some()) => {
                self.spirv.intern_constant(Op::ConstantComposite, ty, ids(parts.iter().copied()))
            }
            _ => self.emit(Op::CompositeConstruct, ty, parts),
        }
    }

    /// A pointer to a `pointee`, at `path` in a variable.
    pub(super) fn chain(
        &mut self,
        class: StorageClass,
        pointee: TypeId,
        base: Id,
        path: &[Id],
    ) -> Id {
        if path.is_empty() {
            return base;
        }
        let ty = self.spirv.pointer_type(class, pointee);
        self.emit_with(Op::AccessChain, ty, ids([base].into_iter().chain(path.iter().copied())))
    }

    /// Keeps a number's bits between scalars of one size, and its value between sizes.
    pub(super) fn convert(&mut self, number: Id, from: Scalar, to: Scalar) -> Id {
        match (from, to) {
            _ if from == to => number,
            (Scalar::Bool, _) => {
                let (one, zero) = (self.constant(to, 1), self.constant(to, 0));
                self.op(Op::Select, to, &[number, one, zero])
            }
            (_, Scalar::Bool) => {
                let zero = self.constant(from, 0);
                self.op(Op::INotEqual, to, &[number, zero])
            }
            _ if from.size() == to.size() => match self.spirv.value(number) {
                Some(bits) => self.constant(to, bits),
                None => self.op(Op::Bitcast, to, &[number]),
            },
            _ if is_float(from) && is_float(to) => self.op(Op::FConvert, to, &[number]),
            _ => {
                let (narrow, wide) = (unsigned_of(from.size()), unsigned_of(to.size()));
                let op = if is_signed(from) || is_signed(to) { Op::SConvert } else { Op::UConvert };
                let bits = self.convert(number, from, narrow);
                let resized = self.op(op, wide, &[bits]);
                self.convert(resized, wide, to)
            }
        }
    }

    /// Ends the current node, and goes on in `next`.
    pub(super) fn leave(&mut self, exit: Exit, next: NodeId) {
        self.graph.nodes[self.node].exit = exit;
        self.node = next;
    }

    pub(super) fn add_phi(&mut self, ty: TypeId) -> Id {
        let id = self.spirv.new_id();
        self.graph.nodes[self.node].phis.push(Phi { ty, id, incoming: Default::default() });
        id
    }

    pub(super) fn when(
        &mut self,
        condition: Id,
        then: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let (inside, after) = (self.graph.add(), self.graph.add());
        self.leave(Exit::Branch(condition, [inside, after]), inside);
        then(self)?;
        self.leave(Exit::Jump(after), after);
        Ok(())
    }

    /// Notes that the current node's results depend on which lanes run it.
    pub(super) fn converge(&mut self) {
        self.graph.nodes[self.node].is_convergent = true;
    }
}
