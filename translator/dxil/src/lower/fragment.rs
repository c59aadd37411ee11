//! What only quads of pixels have: derivatives, helper lanes and interpolation on demand.

use rspirv::spirv::{GlslStd450Op as Glsl, Op};
use smallvec::smallvec;

use super::pointer::Place;
use super::source::Inst;
use super::varyings::Slot;
use super::{Lowering, Result, unsupported};
use crate::llvm::{Cast, Intrinsic, Type, Values};
use crate::shader::Interpolation;

impl Lowering<'_> {
    pub fn derivative(&self, inst: Inst) -> Result<Values> {
        use Intrinsic::*;
        self.require_derivatives()?;
        let (across, down) = match inst.op() {
            Op::DPdxFine | Op::DPdyFine | Op::FwidthFine => (FineDerivativeX, FineDerivativeY),
            _ => (CoarseDerivativeX, CoarseDerivativeY),
        };
        self.each(inst, |code, [x]| match inst.op() {
            Op::DPdx | Op::DPdxFine | Op::DPdxCoarse => code.apply(across, &[x]),
            Op::DPdy | Op::DPdyFine | Op::DPdyCoarse => code.apply(down, &[x]),
            _ => {
                let [a, b] =
                    [across, down].map(|along| code.apply(Abs, &[code.apply(along, &[x])]));
                code.add(a, b)
            }
        })
    }

    pub fn is_helper_lane(&self) -> Result<Values> {
        self.require(6, "asking whether a lane is a helper")?;
        Ok(smallvec![self.code.call(Intrinsic::IsHelperLane, Type::I1, &[])])
    }

    pub fn interpolate(&mut self, inst: Inst, function: Glsl) -> Result<Values> {
        let code = self.code;
        let pointer = self.pointer(inst.word(2))?;
        let Place::Input(place) = &pointer.place else {
            return unsupported("interpolating what is not an input");
        };
        let (intrinsic, position) = match function {
            Glsl::InterpolateAtCentroid => (Intrinsic::EvaluateAtCentroid, Values::new()),
            Glsl::InterpolateAtSample => (Intrinsic::EvaluateAtSample, self.words(inst.word(3))?),
            _ => {
                // Direct3D takes sixteenths of a pixel, from -8 to 7.
                let snap = |offset| {
                    let steps = code.apply(Intrinsic::Floor, &[code.mul(offset, code.float(16.0))]);
                    let steps =
                        super::extended::clamp(code, [steps, code.float(-8.0), code.float(7.0)]);
                    code.cast(Cast::FloatToSigned, steps, Type::I32)
                };
                (
                    Intrinsic::EvaluateAtOffset,
                    self.words(inst.word(3))?.into_iter().map(snap).collect(),
                )
            }
        };
        self.load_input(place, pointer.ty, |this, leaf| {
            if leaf.interpolation == Interpolation::Constant {
                return this.read_input(leaf);
            }
            let Slot::Location { location, component } = leaf.slot else {
                return unsupported("interpolating a built-in input at another position");
            };
            let mut arguments = this.location_arguments(location, component)?.to_vec();
            arguments.extend(&position);
            Ok(code.call(intrinsic, leaf.scalar.in_code(), &arguments))
        })
    }
}
