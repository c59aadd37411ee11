//! The `dx.op` functions that count, find and pack bits. Vulkan does those only on 32 bits.

use super::prelude::*;

const UINT: Scalar = Scalar::U32;

impl Translator<'_> {
    pub(super) fn bit_operation(&mut self, call: Call) -> Result<Held> {
        use Intrinsic::*;
        let first = call.at(0)?;
        Ok(Held::Number(match call.intrinsic {
            ReverseBits => self.reverse_bits(first)?,
            CountBits => {
                let words = self.words(first, UINT)?.into_iter();
                let counts = Vec::from_iter(words.map(|word| self.op(Op::BitCount, UINT, &[word])));
                if let [only] = counts[..] { only } else { self.op(Op::IAdd, UINT, &counts) }
            }
            FirstBitLow => self.lowest_bit(first)?,
            FirstBitHigh | FirstBitSignedHigh => {
                self.highest_bit(first, call.intrinsic != FirstBitHigh)?
            }
            AddWithCarry => {
                let (a, b) = (self.index(first)?, self.index(call.at(1)?)?);
                let sum = self.op(Op::IAdd, UINT, &[a, b]);
                let carry = self.op(Op::ULessThan, Scalar::Bool, &[sum, a]);
                return Ok(Held::Parts(vec![Held::Number(sum), Held::Number(carry)]));
            }
            MakeDouble => {
                let (words, ty) =
                    (self.vector_of(call.range(0, 2)?, UINT)?, self.scalar_type(Scalar::F64));
                self.standard(Std::PackDouble2x32, ty, &[words])
            }
            SplitDouble => {
                let (double, ty) = (self.number(first)?, self.vector_type(UINT, 2));
                let words = self.standard(Std::UnpackDouble2x32, ty, &[double]);
                return self
                    .fields(call, 2, |this, at| Ok(Held::Number(this.extract(UINT, words, at))));
            }
            FloatToHalfBits => self.number(first).map(|float| self.half_bits(float))?,
            HalfBitsToFloat => self.number(first).map(|bits| self.half_value(bits))?,
            InsertBits => self.insert_bits(call)?,
            UnpackBytes => {
                let (is_signed, word) = (self.immediate(first)? == 1, self.index(call.at(1)?)?);
                return self.fields(call, 4, |this, at| {
                    let byte = this.byte(word, at, is_signed);
                    this.number_from(byte, UINT, call.ty)
                });
            }
            PackBytes => self.pack_bytes(call)?,
            _ => self.sum_of_bytes(call)?,
        }))
    }

    pub(super) fn half_bits(&mut self, float: Id) -> Id {
        let zero = self.float(Scalar::F32, 0.0);
        let pair = self.vector(Scalar::F32, &[float, zero]);
        self.standard(Std::PackHalf2x16, self.common.uint, &[pair])
    }

    pub(super) fn half_value(&mut self, bits: Id) -> Id {
        let ty = self.vector_type(Scalar::F32, 2);
        let pair = self.standard(Std::UnpackHalf2x16, ty, &[bits]);
        self.extract(Scalar::F32, pair, 0)
    }

    /// An integer as one or two words, the low one first. A short one is extended as `word` says.
    pub(super) fn words(&mut self, value: Value, word: Scalar) -> Result<Vec<Id>> {
        if self.module.type_of(value).bits() < 64 {
            let extended = self.number_as(value, word)?;
            return Ok(vec![self.convert(extended, word, UINT)]);
        }
        self.number(value).map(|number| self.halves(number).into())
    }

    pub(super) fn halves(&mut self, wide: Id) -> [Id; 2] {
        let ty = self.vector_type(UINT, 2);
        let words = self.emit(Op::Bitcast, ty, &[wide]);
        [0, 1].map(|at| self.extract(UINT, words, at))
    }

    pub(super) fn joined(&mut self, halves: [Id; 2], scalar: Scalar) -> Id {
        let words = self.vector(UINT, &halves);
        self.op(Op::Bitcast, scalar, &[words])
    }

    fn reverse_bits(&mut self, value: Value) -> Result<Id> {
        let (ty, words) = (self.module.type_of(value), self.words(value, UINT)?);
        let reversed = Vec::from_iter(words.iter().map(|&it| self.op(Op::BitReverse, UINT, &[it])));
        if let [low, high] = reversed[..] {
            return Ok(self.joined([high, low], Scalar::U64));
        }
        let own = self.with_constant(Op::ShiftRightLogical, reversed[0], 32 - ty.bits());
        self.number_from(own, UINT, ty)?.number()
    }

    fn lowest_bit(&mut self, value: Value) -> Result<Id> {
        let words = self.words(value, UINT)?.into_iter();
        let found =
            Vec::from_iter(words.map(|it| self.standard(Std::FindILsb, self.common.uint, &[it])));
        let [low, high] = found[..] else { return Ok(found[0]) };
        // With no bit set the result is all ones, which both steps keep.
        let high = self.with_constant(Op::BitwiseOr, high, 32);
        Ok(self.standard(Std::UMin, self.common.uint, &[low, high]))
    }

    /// DXIL counts from the top.
    fn highest_bit(&mut self, value: Value, is_signed: bool) -> Result<Id> {
        let uint = self.common.uint;
        let found = match self.words(value, if is_signed { Scalar::I32 } else { UINT })?[..] {
            [low, high] => {
                let sign = if is_signed {
                    self.with_constant(Op::ShiftRightArithmetic, high, 31)
                } else {
                    self.uint(0)
                };
                let [low, high] = [low, high].map(|word| {
                    let word = self.op(Op::BitwiseXor, UINT, &[word, sign]);
                    self.standard(Std::FindUMsb, uint, &[word])
                });
                let high = self.with_constant(Op::BitwiseOr, high, 32);
                self.standard(Std::SMax, uint, &[low, high])
            }
            ref word => {
                self.standard(if is_signed { Std::FindSMsb } else { Std::FindUMsb }, uint, word)
            }
        };
        let top = self.uint(self.module.type_of(value).bits().saturating_sub(1));
        let (from_top, is_none) = (
            self.op(Op::ISub, UINT, &[top, found]),
            self.with_constant(Op::IEqual, found, u32::MAX),
        );
        Ok(self.op(Op::Select, UINT, &[is_none, found, from_top]))
    }

    fn insert_bits(&mut self, call: Call) -> Result<Id> {
        let [width, offset, new, old] = call.take()?.map(|value| self.index(value));
        let [width, offset] =
            [width?, offset?].map(|it| self.with_constant(Op::BitwiseAnd, it, 31));
        let bits = self.uint(32);
        let room = self.op(Op::ISub, UINT, &[bits, offset]);
        let width = self.standard(Std::UMin, self.common.uint, &[width, room]);
        Ok(self.op(Op::BitFieldInsert, UINT, &[old?, new?, offset, width]))
    }

    fn byte(&mut self, word: Id, index: u32, is_signed: bool) -> Id {
        let operands = [word, self.uint(8 * index), self.uint(8)];
        self.op(
            if is_signed { Op::BitFieldSExtract } else { Op::BitFieldUExtract },
            UINT,
            &operands,
        )
    }

    fn pack_bytes(&mut self, call: Call) -> Result<Id> {
        let limits = match self.immediate(call.at(0)?)? {
            0 => None,
            1 => Some([0, 255]),
            _ => Some([-128, 127]),
        };
        let mut word = self.uint(0);
        for (&value, at) in call.range(1, 4)?.iter().zip(0..) {
            let mut byte = self.words(value, Scalar::I32)?[0];
            if let Some([least, most]) =
                limits.map(|it| it.map(|limit: i32| self.uint(limit as u32)))
            {
                byte = self.standard(Std::SClamp, self.common.uint, &[byte, least, most]);
            }
            let operands = [word, byte, self.uint(8 * at), self.uint(8)];
            word = self.op(Op::BitFieldInsert, UINT, &operands);
        }
        Ok(word)
    }

    /// A dot product of bytes, or `msad4`'s sum of their differences.
    fn sum_of_bytes(&mut self, call: Call) -> Result<Id> {
        let is_difference = call.intrinsic == Intrinsic::MaskedDifferences;
        let mut words = call.take::<3>()?.map(|value| self.index(value));
        words.rotate_right(is_difference.into());
        let [sum, a, b] = words;
        let (mut sum, words) = (sum?, [a?, b?]);
        for at in 0..4 {
            let bytes =
                words.map(|word| self.byte(word, at, call.intrinsic == Intrinsic::Dot4AddSigned));
            let mut term = self.op(if is_difference { Op::ISub } else { Op::IMul }, UINT, &bytes);
            if is_difference {
                let size = self.standard(Std::SAbs, self.common.uint, &[term]);
                let is_masked = self.with_constant(Op::IEqual, bytes[0], 0);
                term = self.op(Op::Select, UINT, &[is_masked, bytes[0], size]);
            }
            sum = self.op(Op::IAdd, UINT, &[sum, term]);
        }
        Ok(sum)
    }
}
