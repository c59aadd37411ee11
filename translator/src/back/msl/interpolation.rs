//! Mends how a fragment function's inputs are interpolated.

use rspirv::spirv::{Capability, Decoration, GlslStd450Op, Op, StorageClass};

use crate::diagnostic::Result;
use crate::spirv::{Inst, Spirv, ids, rewrite};

pub fn make_per_primitive_inputs_flat(spirv: &mut Spirv) -> Result<()> {
    let inputs = spirv.interface_in(StorageClass::Input);
    for input in Vec::from_iter(inputs.filter(|&id| spirv.has(id, Decoration::PerPrimitiveEXT))) {
        spirv.decorate(input, Decoration::Flat, &[]);
    }
    Ok(())
}

/// Metal measures an offset from the pixel's corner, and SPIR-V from its centre. SPIRV-Cross adds
/// 7/16 of a pixel for that, so this adds the last sixteenth.
pub fn centre_offsets(spirv: &mut Spirv) -> Result<()> {
    if !spirv.has_capability(Capability::InterpolationFunction) {
        return Ok(());
    }
    let sets = spirv.instruction_sets("GLSL.std.450");
    rewrite(spirv, |code, mut inst| {
        if inst.glsl_function(&sets) == Some(GlslStd450Op::InterpolateAtOffset) {
            let ty = code.type_of(inst.id_at(3))?;
            let is_half = code.spirv.scalar_of(ty).is_some_and(|it| it.size() == 2);
            let bits = if is_half {
                half::f16::from_f32(0.0625).to_bits().into()
            } else {
                0.0625f32.to_bits()
            };
            let step = code.spirv.splat(ty, bits);
            inst.operands[3] = code.value(Op::FAdd, ty, ids([inst.id_at(3)?, step])).into();
        }
        Ok(Some(inst))
    })
}
