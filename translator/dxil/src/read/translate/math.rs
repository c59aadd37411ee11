//! The `dx.op` functions on floats, and the plain ones on integers.

use super::prelude::*;

impl Translator<'_> {
    pub(super) fn math(&mut self, call: Call) -> Result<Id> {
        use Intrinsic::*;
        let from = self.module.type_of(call.at(0)?);
        let (scalar, ty) = (self.scalar_of(from)?, self.number_type(from)?);
        let is_signed = matches!(call.intrinsic, SignedMax | SignedMin);
        let numbers = call.arguments.iter().map(|&value| {
            let number = self.number(value)?;
            self.extended(number, self.module.type_of(value), is_signed)
        });
        let numbers = numbers.collect::<Result<Vec<_>>>()?;
        if let Some(function) = standard_function(call.intrinsic) {
            return Ok(self.standard(function, ty, &numbers));
        }
        Ok(match (call.intrinsic, &numbers[..]) {
            (Saturate, &[x]) => {
                let (zero, one) = (self.float(scalar, 0.0), self.float(scalar, 1.0));
                self.standard(Std::NClamp, ty, &[x, zero, one])
            }
            (IsNan, &[x]) => self.op(Op::IsNan, Scalar::Bool, &[x]),
            (IsInfinite, &[x]) => self.op(Op::IsInf, Scalar::Bool, &[x]),
            (IsFinite | IsNormal, &[x]) => self.classify(x, scalar, call.intrinsic == IsNormal),
            // A precise `mad` must give the same result wherever it stands, fused or not.
            (MultiplyAdd, &[a, b, c]) if self.is_precise => {
                let product = self.emit(Op::FMul, ty, &[a, b]);
                self.emit(Op::FAdd, ty, &[product, c])
            }
            (MultiplyAdd, _) => self.standard(Std::Fma, ty, &numbers),
            (FusedMultiplyAdd, _) => {
                let result = self.standard(Std::Fma, ty, &numbers);
                self.notes.push((result, Decoration::NoContraction));
                result
            }
            (SignedMultiplyAdd | UnsignedMultiplyAdd, &[a, b, c]) => {
                let product = self.emit(Op::IMul, ty, &[a, b]);
                self.emit(Op::IAdd, ty, &[product, c])
            }
            (Dot2 | Dot3 | Dot4, [_, _, _, _, ..]) => {
                let (a, b) = numbers.split_at(numbers.len() / 2);
                let vectors = [self.vector(scalar, a), self.vector(scalar, b)];
                self.emit(Op::Dot, ty, &vectors)
            }
            // The products are summed in 32 bits.
            (Dot2AddHalf, &[sum, _, _, _, _]) => {
                let vectors = [
                    self.vector_of(call.range(1, 2)?, scalar)?,
                    self.vector_of(call.range(3, 2)?, scalar)?,
                ];
                let product = self.emit(Op::Dot, ty, &vectors);
                self.emit(Op::FAdd, ty, &[sum, product])
            }
            (CoarseDerivativeX, &[x]) => self.derivative(Op::DPdxCoarse, x, scalar),
            (CoarseDerivativeY, &[x]) => self.derivative(Op::DPdyCoarse, x, scalar),
            (FineDerivativeX, &[x]) => self.derivative(Op::DPdxFine, x, scalar),
            (FineDerivativeY, &[x]) => self.derivative(Op::DPdyFine, x, scalar),
            _ => return damaged("a call's arguments"),
        })
    }

    /// Whether a float's exponent is not all ones, and for a normal number not zero either.
    fn classify(&mut self, x: Id, scalar: Scalar, is_normal: bool) -> Id {
        let (bits, mask) = match scalar {
            Scalar::F16 => (Scalar::U16, 0x1f << 10),
            Scalar::F64 => (Scalar::U64, 0x7ff << 52),
            _ => (Scalar::U32, 0xff << 23),
        };
        let (x, mask) = (self.convert(x, scalar, bits), self.constant(bits, mask));
        let exponent = self.op(Op::BitwiseAnd, bits, &[x, mask]);
        let is_finite = self.op(Op::INotEqual, Scalar::Bool, &[exponent, mask]);
        if !is_normal {
            return is_finite;
        }
        let has_exponent = self.convert(exponent, bits, Scalar::Bool);
        self.op(Op::LogicalAnd, Scalar::Bool, &[is_finite, has_exponent])
    }

    /// Vulkan has derivatives only of 32 bits.
    fn derivative(&mut self, op: Op, x: Id, scalar: Scalar) -> Id {
        self.spirv.require(Capability::DerivativeControl);
        let wide = self.convert(x, scalar, Scalar::F32);
        let result = self.op(op, Scalar::F32, &[wide]);
        self.convert(result, Scalar::F32, scalar)
    }
}

fn standard_function(intrinsic: Intrinsic) -> Option<Std> {
    use Intrinsic::*;
    Some(match intrinsic {
        Abs => Std::FAbs,
        Cos => Std::Cos,
        Sin => Std::Sin,
        Tan => Std::Tan,
        Acos => Std::Acos,
        Asin => Std::Asin,
        Atan => Std::Atan,
        Cosh => Std::Cosh,
        Sinh => Std::Sinh,
        Tanh => Std::Tanh,
        Exp2 => Std::Exp2,
        Fraction => Std::Fract,
        Log2 => Std::Log2,
        Sqrt => Std::Sqrt,
        InverseSqrt => Std::InverseSqrt,
        RoundEven => Std::RoundEven,
        Floor => Std::Floor,
        Ceil => Std::Ceil,
        Truncate => Std::Trunc,
        FloatMax => Std::NMax,
        FloatMin => Std::NMin,
        SignedMax => Std::SMax,
        SignedMin => Std::SMin,
        UnsignedMax => Std::UMax,
        UnsignedMin => Std::UMin,
        _ => return None,
    })
}
