//! Derivatives and helper lanes, which need the lanes of a wave to form quads.

use crate::lower::context::Context;
use crate::lower::prelude::*;

pub fn derivative(cx: &Context, inst: &Instruction) -> Result<Values> {
    use Intrinsic::*;
    require_derivatives(cx)?;
    let (across, down) = match inst.op() {
        Op::DPdxFine | Op::DPdyFine | Op::FwidthFine => (FineDerivativeX, FineDerivativeY),
        _ => (CoarseDerivativeX, CoarseDerivativeY),
    };
    cx.each(inst, |code, [x]| match inst.op() {
        Op::DPdx | Op::DPdxFine | Op::DPdxCoarse => code.apply(across, &[x]),
        Op::DPdy | Op::DPdyFine | Op::DPdyCoarse => code.apply(down, &[x]),
        _ => {
            let [a, b] = [across, down].map(|along| code.apply(Abs, &[code.apply(along, &[x])]));
            code.add(a, b)
        }
    })
}

pub fn is_helper_lane(cx: &Context) -> Result<Values> {
    cx.require(6, "asking whether a lane is a helper")?;
    Ok(smallvec![cx.code.call(Intrinsic::IsHelperLane, Type::I1, &[])])
}

/// Checks that lanes form quads here, and in the way that the shader asks for.
pub fn require_derivatives(cx: &Context) -> Result<()> {
    let Some([x, y, z]) = cx.stage.threads() else {
        let is_pixel = cx.stage.is_pixel();
        return if is_pixel { Ok(()) } else { unsupported("derivatives in this stage") };
    };
    cx.require(6, "a derivative outside a fragment shader")?;
    let fits = if y == 1 && z == 1 {
        x % 4 == 0
    } else {
        x % 2 == 0 && y % 2 == 0 && cx.spirv.mode(ExecutionMode::DerivativeGroupLinearKHR).is_none()
    };
    if !fits {
        return unsupported(
            "derivatives in this workgroup: Direct3D takes four lanes in a row from a \
                 one-dimensional group, and 2×2 quads from any other",
        );
    }
    Ok(())
}
