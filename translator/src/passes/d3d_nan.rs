//! HLSL's `min`, `max`, `clamp` and `saturate` drop a NaN. Its compilers write `FMin`, `FMax` and
//! `FClamp`, whose result for a NaN is undefined.

use rspirv::dr::Operand;
use rspirv::spirv::{GlslStd450Op as Std, Op};

use crate::diagnostic::Result;
use crate::meaning::Meaning;
use crate::spirv::{Inst, Lookup, Spirv};

const REPLACEMENTS: [(Std, Std); 3] =
    [(Std::FMin, Std::NMin), (Std::FMax, Std::NMax), (Std::FClamp, Std::NClamp)];

pub fn run(spirv: &mut Spirv, meaning: Meaning) -> Result<()> {
    if !meaning.drops_nans {
        return Ok(());
    }
    let sets = spirv.instruction_sets("GLSL.std.450");
    let calls = spirv.body_mut().filter(|it| it.op() == Op::ExtInst && it.id_at(0).is_in(&sets));
    for inst in calls {
        let found = REPLACEMENTS.iter().find(|&&(old, _)| inst.literal_at(1) == Ok(old as u32));
        if let Some(&(_, new)) = found {
            inst.operands[1] = Operand::LiteralExtInstInteger(new as u32);
        }
    }
    Ok(())
}
