//! HLSL's `min`, `max`, `clamp` and `saturate` drop a NaN. Its compilers write `FMin`, `FMax` and
//! `FClamp`, whose result for a NaN is undefined.

use rspirv::dr::Operand;
use rspirv::spirv::GlslStd450Op as Std;

use crate::diagnostic::Result;
use crate::meaning::Meaning;
use crate::spirv::{Inst, Spirv};

const REPLACEMENTS: [(Std, Std); 3] =
    [(Std::FMin, Std::NMin), (Std::FMax, Std::NMax), (Std::FClamp, Std::NClamp)];

pub fn run(spirv: &mut Spirv, meaning: Meaning) -> Result<()> {
    if !meaning.drops_nans {
        return Ok(());
    }
    let sets = spirv.instruction_sets("GLSL.std.450");
    for inst in spirv.body_mut() {
        let Some(function) = inst.glsl_function(&sets) else { continue };
        if let Some(&(_, new)) = REPLACEMENTS.iter().find(|&&(old, _)| old == function) {
            inst.operands[1] = Operand::LiteralExtInstInteger(new as u32);
        }
    }
    Ok(())
}
