//! Metal's SIMD functions take no 64-bit integers, so each is taken apart into 32-bit ones.
//!
//! ```text
//! shuffle(x)   ->   shuffle(uint(x)) | ulong(shuffle(uint(x >> 32))) << 32
//! ```

use bake_interface::Scalar;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{GroupOperation, Op};

use super::signs::{cast, with_sign};
use super::support::unsupported;
use crate::diagnostic::Result;
use crate::spirv::{Code, HasId, Id, Inst, Shape, Spirv, TypeId, ids, rewrite};

/// A sum of pieces of this many bits fits in 32, over all the lanes that a SIMD group can have.
const SUMMED_BITS: u32 = 24;

pub fn run(spirv: &mut Spirv) -> Result<()> {
    if !spirv.body().any(Inst::is_wave) {
        return Ok(());
    }
    rewrite(spirv, |code, inst| {
        // The value follows the scope, and the kind of reduction if there is one.
        let at = 1 + usize::from(matches!(inst.operands.get(1), Some(Operand::GroupOperation(_))));
        let scalar = code.spirv.scalar_of(code.type_of(inst.id_at(at)));
        if !inst.is_wave() || !matches!(scalar, Some(Scalar::I64 | Scalar::U64)) {
            return Ok(Some(inst));
        }
        let (value, id) = (inst.id_at(at)?, inst.id()?);
        let wide = code.type_of(value).map(|ty| with_sign(code.spirv, ty, false))?;
        let length =
            if let Shape::Vector { length, .. } = code.spirv.shape(wide) { length } else { 1 };
        let uint = code.spirv.uint_type();
        let (value, narrow) = (cast(code, value, wide), code.spirv.vector_type(uint, length));
        let result = Wave { code, inst: &inst, at, value, wide, narrow, length }.write()?;
        cast(code, result, inst.ty()?);
        code.define_last_as(id);
        Ok(None)
    })
}

struct Wave<'a, 'b> {
    code: &'a mut Code<'b>,
    inst: &'a Instruction,
    /// Which of its operands is the value.
    at: usize,
    value: Id,
    /// The unsigned types of the value's shape, with 64 and with 32 bits.
    wide: TypeId,
    narrow: TypeId,
    length: u32,
}

impl Wave<'_, '_> {
    fn write(&mut self) -> Result<Id> {
        let (op, narrow) = (self.inst.op(), self.narrow);
        let is_reduction = self.inst.operands.contains(&GroupOperation::Reduce.into());
        Ok(match op {
            Op::GroupNonUniformIMul => {
                return Err(
                    unsupported("a wave's product of 64-bit integers, which Metal lacks").into()
                );
            }
            Op::GroupNonUniformIAdd => {
                let sums = [0, 1, 2].map(|index| {
                    let (piece, mask) =
                        (self.piece(index * SUMMED_BITS), self.constant((1 << SUMMED_BITS) - 1));
                    let piece = self.code.value(Op::BitwiseAnd, narrow, ids([piece, mask]));
                    (self.across(op, narrow, piece), index * SUMMED_BITS)
                });
                self.join(&sums)
            }
            Op::GroupNonUniformAllEqual => {
                let (ty, pieces) = (self.inst.ty()?, [self.piece(0), self.piece(32)]);
                let votes = pieces.map(|piece| self.across(op, ty, piece));
                self.code.value(Op::LogicalAnd, ty, ids(votes))
            }
            Op::GroupNonUniformSMin | Op::GroupNonUniformUMin if is_reduction => {
                self.extreme(Op::GroupNonUniformUMin, u32::MAX)
            }
            Op::GroupNonUniformSMax | Op::GroupNonUniformUMax if is_reduction => {
                self.extreme(Op::GroupNonUniformUMax, 0)
            }
            _ if self.inst.class.opname.ends_with("Min")
                || self.inst.class.opname.ends_with("Max") =>
            {
                return Err(unsupported("a scan for the least or greatest 64-bit integer").into());
            }
            _ => {
                let pieces = [0, 32].map(|shift| (self.piece(shift), shift));
                let pieces = pieces.map(|(piece, shift)| (self.across(op, narrow, piece), shift));
                self.join(&pieces)
            }
        })
    }

    /// The high words decide, and then the low words of the lanes that tie. `losing` never wins.
    fn extreme(&mut self, unsigned: Op, losing: u32) -> Id {
        let (low, own, losing) = (self.piece(0), self.piece(32), self.constant(losing));
        let high = self.across(self.inst.op(), self.narrow, own);
        let boolean = self.code.spirv.bool_type();
        let booleans = self.code.spirv.vector_type(boolean, self.length);
        let ties = self.code.value(Op::IEqual, booleans, ids([own, high]));
        let low = self.code.value(Op::Select, self.narrow, ids([ties, low, losing]));
        let low = self.across(unsigned, self.narrow, low);
        self.join(&[(low, 0), (high, 32)])
    }

    fn constant(&mut self, number: u32) -> Id {
        self.code.spirv.splat(self.narrow, number)
    }

    /// The value's 32 bits from `shift` up.
    fn piece(&mut self, shift: u32) -> Id {
        let shift = self.constant(shift);
        let shifted = self.code.value(Op::ShiftRightLogical, self.wide, ids([self.value, shift]));
        self.code.value(Op::UConvert, self.narrow, ids([shifted]))
    }

    fn across(&mut self, op: Op, ty: TypeId, piece: Id) -> Id {
        let mut operands = self.inst.operands.clone();
        operands[self.at] = piece.into();
        self.code.value(op, ty, operands)
    }

    /// The sum of the pieces, each shifted to its place.
    fn join(&mut self, pieces: &[(Id, u32)]) -> Id {
        let mut sum = self.code.spirv.intern_constant(Op::ConstantNull, self.wide, Vec::new());
        for &(piece, shift) in pieces {
            let (piece, shift) =
                (self.code.value(Op::UConvert, self.wide, ids([piece])), self.constant(shift));
            let placed = self.code.value(Op::ShiftLeftLogical, self.wide, ids([piece, shift]));
            sum = self.code.value(Op::IAdd, self.wide, ids([sum, placed]));
        }
        sum
    }
}
