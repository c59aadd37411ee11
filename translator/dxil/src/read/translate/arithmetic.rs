//! LLVM's own instructions, other than those on memory.

use super::emit::is_float;
use super::offsets::is_sum;
use super::prelude::*;
use crate::llvm::{Binary, Cast};
use crate::read::bitcode::{Instruction, Operation};

impl<'a> Translator<'a> {
    pub(super) fn instruction(&mut self, instruction: &'a Instruction) -> Result<Held> {
        let module = self.module;
        let ty = instruction.result.map_or(Type::VOID, |result| module.type_of(result));
        let is_strict =
            !instruction.is_fast && matches!(instruction.operation, Operation::Binary(_));
        self.is_precise = is_strict && self.shader.asks_for_precision
            || module.attached(instruction, "dx.precise").exists();
        self.is_relaxed = ty == Type::F16 && !module.has_native_halves;
        match (&instruction.operation, &instruction.operands[..]) {
            (&Operation::Call(callee), _) => self.call(callee, instruction),
            (Operation::Allocate, _) => self.allocate(ty),
            (Operation::Address, operands @ [base, ..]) => {
                let (base, mark) =
                    (self.held(*base)?, module.attached(instruction, "dx.nonuniform"));
                self.address(base, operands, mark.exists())
            }
            (Operation::Load, &[pointer]) => self.load(pointer, ty),
            (Operation::Store, &[pointer, value]) => {
                self.store(pointer, value).map(|()| Held::Nothing)
            }
            (&Operation::Atomic(atomic), &[pointer, value]) => {
                self.shared_atomic(pointer, atomic, value)
            }
            (Operation::CompareExchange, &[pointer, old, new]) => {
                self.shared_exchange(pointer, old, new)
            }
            (Operation::Cast(_) | Operation::PointerCast, &[pointer]) if self.is_opaque(ty) => {
                self.held(pointer)
            }
            (Operation::Select, &[condition, yes, no]) if module.type_of(condition) == Type::I1 => {
                let (condition, yes, no) =
                    (self.number(condition)?, self.held_whole(yes)?, self.held_whole(no)?);
                self.select(condition, yes, no, ty)
            }
            // Drivers fold a sum into an address, but not the `or` that LLVM makes of it.
            (Operation::Binary(Binary::Or), &[a, b]) if ty == Type::I32 && is_sum(module, a, b) => {
                let operands = [self.number(a)?, self.number(b)?];
                Ok(Held::Number(self.op(Op::IAdd, Scalar::U32, &operands)))
            }
            (
                Operation::Binary(_)
                | Operation::Cast(_)
                | Operation::Compare(_)
                | Operation::Select,
                operands,
            ) => {
                let operands = operands.iter().map(|&it| Ok((self.held(it)?, module.type_of(it))));
                let operands = operands.collect::<Result<Vec<_>>>()?;
                self.each_component(&instruction.operation, operands, ty)
            }
            (operation, operands) => self.rearrange(operation, operands),
        }
    }

    fn each_component(
        &mut self,
        operation: &Operation,
        operands: Vec<(Held, Type)>,
        ty: Type,
    ) -> Result<Held> {
        if let &TypeKind::Vector { element, length } = self.module.types.kind(ty) {
            self.check_size(ty)?;
            let component = |(held, ty): &(Held, Type), at: u32| match held {
                Held::Parts(parts) if parts.len() == length as usize => {
                    Ok((parts[at as usize].clone(), self.module.part(*ty, at)?))
                }
                _ => unsupported("a cast that changes the length of a vector"),
            };
            let all = (0..length).map(|at| operands.iter().map(|it| component(it, at)).collect());
            let all = all.collect::<Result<Vec<_>>>()?.into_iter();
            let parts = all.map(|operands| self.each_component(operation, operands, element));
            return parts.collect::<Result<_>>().map(Held::Parts);
        }
        Ok(Held::Number(match (operation, &operands[..]) {
            (&Operation::Binary(binary), [(a, _), (b, _)]) => {
                self.binary(binary, a.number()?, b.number()?, ty)?
            }
            (&Operation::Cast(cast), [(number, from)]) => {
                self.cast(cast, number.number()?, *from, ty)?
            }
            (&Operation::Compare(predicate), [(a, ty), (b, _)]) => {
                self.compare(predicate, a.number()?, b.number()?, *ty)?
            }
            (_, [(condition, _), (yes, _), (no, _)]) => {
                return self.select(condition.number()?, yes.clone(), no.clone(), ty);
            }
            _ => return damaged("an instruction's operands"),
        }))
    }

    fn select(&mut self, condition: Id, mut yes: Held, mut no: Held, ty: Type) -> Result<Held> {
        match (&yes, &no) {
            (Held::Nothing, _) => return Ok(no),
            (_, Held::Nothing) => return Ok(yes),
            _ if yes.is_like(&no) => {}
            _ => return unsupported("a choice between resources or arrays at run time"),
        }
        let mut others = Vec::new();
        self.slots(&mut no, ty, &mut |_, id, _| others.push(*id))?;
        let mut others = others.into_iter();
        self.slots(&mut yes, ty, &mut |this, id, scalar| {
            *id = this.op(Op::Select, scalar, &[condition, *id, others.next().unwrap_or(*id)]);
        })?;
        Ok(yes)
    }

    fn binary(&mut self, binary: Binary, a: Id, b: Id, ty: Type) -> Result<Id> {
        use Binary::*;
        let scalar = self.scalar_of(ty)?;
        if is_float(scalar)
            && binary == Sub
            && self.spirv.value(a) == Some(1 << (8 * scalar.size() - 1))
        {
            return Ok(self.op(Op::FNegate, scalar, &[b]));
        }
        // The second says whether the bits above a `min16int` matter, and if they follow its sign.
        let (op, is_signed) = match (binary, scalar) {
            (And | Mul, Scalar::Bool) => (Op::LogicalAnd, None),
            (Or, Scalar::Bool) => (Op::LogicalOr, None),
            (Xor, Scalar::Bool) if b == self.constant(scalar, 1) => {
                return Ok(self.op(Op::LogicalNot, scalar, &[a]));
            }
            (Xor | Add | Sub, Scalar::Bool) => (Op::LogicalNotEqual, None),
            (_, Scalar::Bool) => return unsupported("dividing or shifting a boolean"),
            (Add, _) if is_float(scalar) => (Op::FAdd, None),
            (Sub, _) if is_float(scalar) => (Op::FSub, None),
            (Mul, _) if is_float(scalar) => (Op::FMul, None),
            (Div, _) if is_float(scalar) => (Op::FDiv, None),
            (SignedRem, _) if is_float(scalar) => (Op::FRem, None),
            (Add, _) => (Op::IAdd, None),
            (Sub, _) => (Op::ISub, None),
            (Mul, _) => (Op::IMul, None),
            (And, _) => (Op::BitwiseAnd, None),
            (Or, _) => (Op::BitwiseOr, None),
            (Xor, _) => (Op::BitwiseXor, None),
            (UnsignedDiv, _) => (Op::UDiv, Some(false)),
            (UnsignedRem, _) => (Op::UMod, Some(false)),
            (ShiftLeft, _) => (Op::ShiftLeftLogical, Some(false)),
            (ShiftRight, _) => (Op::ShiftRightLogical, Some(false)),
            (Div | SignedRem, _) => (Op::SDiv, Some(true)),
            (SignedShiftRight, _) => (Op::ShiftRightArithmetic, Some(true)),
        };
        let [a, b] = match is_signed {
            Some(is_signed) => [self.extended(a, ty, is_signed)?, self.extended(b, ty, is_signed)?],
            None => [a, b],
        };
        let result = self.op(op, scalar, &[a, b]);
        if (binary, op) != (SignedRem, Op::SDiv) {
            return Ok(result);
        }
        // Vulkan leaves `OpSRem` of a negative number undefined.
        let whole = self.op(Op::IMul, scalar, &[result, b]);
        Ok(self.op(Op::ISub, scalar, &[a, whole]))
    }

    fn cast(&mut self, cast: Cast, number: Id, from: Type, to: Type) -> Result<Id> {
        use Cast::*;
        let (source, result) = (self.scalar_of(from)?, self.scalar_of(to)?);
        let is_signed = matches!(cast, SignExtend | SignedToFloat);
        if source == Scalar::Bool {
            let yes = match cast {
                UnsignedToFloat | SignedToFloat => {
                    self.float(result, if is_signed { -1.0 } else { 1.0 })
                }
                _ => self.literal(to, if is_signed { u64::MAX } else { 1 })?,
            };
            let no = self.constant(result, 0);
            return Ok(self.op(Op::Select, result, &[number, yes, no]));
        }
        let number =
            if cast == Truncate { number } else { self.extended(number, from, is_signed)? };
        Ok(match cast {
            Truncate if result == Scalar::Bool => {
                let one = self.constant(source, 1);
                let lowest = self.op(Op::BitwiseAnd, source, &[number, one]);
                self.convert(lowest, source, result)
            }
            FloatToUnsigned | FloatToSigned if result == Scalar::Bool => {
                let whole = self.op(Op::ConvertFToS, Scalar::U32, &[number]);
                self.convert(whole, Scalar::U32, result)
            }
            // The bits of a `min16float` are those of a half.
            Bits if from.bits() < 8 * source.size() && from.is_float() => self.half_bits(number),
            Bits if to.bits() < 8 * result.size() && to.is_float() => self.half_value(number),
            SignExtend if source != result => self.op(Op::SConvert, result, &[number]),
            FloatToUnsigned => self.op(Op::ConvertFToU, result, &[number]),
            FloatToSigned => self.op(Op::ConvertFToS, result, &[number]),
            UnsignedToFloat => self.op(Op::ConvertUToF, result, &[number]),
            SignedToFloat => self.op(Op::ConvertSToF, result, &[number]),
            _ => self.convert(number, source, result),
        })
    }

    fn compare(&mut self, predicate: u32, a: Id, b: Id, ty: Type) -> Result<Id> {
        use Op::*;
        const ORDERED: [Op; 6] = [
            FOrdEqual,
            FOrdGreaterThan,
            FOrdGreaterThanEqual,
            FOrdLessThan,
            FOrdLessThanEqual,
            FOrdNotEqual,
        ];
        const UNSIGNED: [Op; 6] =
            [IEqual, INotEqual, UGreaterThan, UGreaterThanEqual, ULessThan, ULessThanEqual];
        const SIGNED: [Op; 4] = [SGreaterThan, SGreaterThanEqual, SLessThan, SLessThanEqual];
        let (boolean, at) = (Scalar::Bool, predicate as usize);
        Ok(match predicate {
            0 | 15 => self.constant(boolean, (predicate == 15).into()),
            1..=6 => self.op(ORDERED[at - 1], boolean, &[a, b]),
            14 => self.op(FUnordNotEqual, boolean, &[a, b]),
            8 => {
                let tests = [a, b].map(|it| self.op(IsNan, boolean, &[it]));
                self.op(LogicalOr, boolean, &tests)
            }
            // Each is the opposite of the one with the other bits, which every target spells plainly.
            7 | 9..=13 => {
                let opposite = self.compare(15 - predicate, a, b, ty)?;
                self.op(LogicalNot, boolean, &[opposite])
            }
            32 | 33 if ty == Type::I1 => {
                self.op([LogicalEqual, LogicalNotEqual][at - 32], boolean, &[a, b])
            }
            34..=41 if ty == Type::I1 => {
                let extend = if predicate < 38 { Cast::ZeroExtend } else { Cast::SignExtend };
                let (a, b) =
                    (self.cast(extend, a, ty, Type::I32)?, self.cast(extend, b, ty, Type::I32)?);
                self.compare(predicate, a, b, Type::I32)?
            }
            32..=41 => {
                let is_signed = predicate >= 38;
                let operands = [self.extended(a, ty, is_signed)?, self.extended(b, ty, is_signed)?];
                self.op(
                    if is_signed { SIGNED[at - 38] } else { UNSIGNED[at - 32] },
                    boolean,
                    &operands,
                )
            }
            _ => return damaged("a comparison"),
        })
    }

    /// Takes vectors and aggregates apart, and puts them together.
    fn rearrange(&mut self, operation: &Operation, operands: &[Value]) -> Result<Held> {
        let &[first, ref rest @ ..] = operands else { return unsupported("a pointer as a number") };
        let (mut whole, ty) = (self.held(first)?, self.module.type_of(first));
        match (operation, rest) {
            (Operation::Extract(path), _) => return part_at(&mut whole, path).cloned(),
            (Operation::Insert(path), &[part]) => *part_at(&mut whole, path)? = self.held(part)?,
            (Operation::ExtractElement, &[index]) => {
                if let Some(at) = self.module.bits(index) {
                    return part_at(&mut whole, &[at as u32]).cloned();
                }
                let (index, element) = (self.index(index)?, self.module.part(ty, 0)?);
                let mut parts = whole.into_parts()?.into_iter().zip(0..);
                return parts.try_fold(Held::Nothing, |others, (part, at)| {
                    let is_chosen = self.with_constant(Op::IEqual, index, at);
                    self.select(is_chosen, part, others, element)
                });
            }
            (Operation::InsertElement, &[new, index]) => {
                let (new, element) = (self.held(new)?, self.module.part(ty, 0)?);
                if let Some(at) = self.module.bits(index) {
                    *part_at(&mut whole, &[at as u32])? = new;
                    return Ok(whole);
                }
                let index = self.index(index)?;
                let parts = whole.into_parts()?.into_iter().zip(0..).map(|(old, at)| {
                    let is_chosen = self.with_constant(Op::IEqual, index, at);
                    self.select(is_chosen, new.clone(), old, element)
                });
                whole = Held::Parts(parts.collect::<Result<_>>()?);
            }
            (Operation::Shuffle, &[second, mask]) => {
                let all = [whole.into_parts()?, self.held(second)?.into_parts()?].concat();
                let picks = self.held(mask)?.into_parts()?.into_iter().map(|pick| {
                    let at = self.spirv.value(pick.number()?).unwrap_or(0);
                    all.get(at as usize).cloned().or_damaged("a shuffle")
                });
                whole = Held::Parts(picks.collect::<Result<_>>()?);
            }
            _ => return unsupported("a pointer as a number"),
        }
        Ok(whole)
    }
}

fn part_at<'h>(whole: &'h mut Held, path: &[u32]) -> Result<&'h mut Held> {
    path.iter().try_fold(whole, |held, &index| match held {
        Held::Parts(parts) => parts.get_mut(index as usize).or_damaged("an index"),
        _ => damaged("an aggregate"),
    })
}
