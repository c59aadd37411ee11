//! Mends how a fragment function's inputs are interpolated.

use rspirv::spirv::{Capability, Decoration, GlslStd450Op, Op, StorageClass};

use crate::diagnostic::Result;
use crate::spirv::{Inst, Shape, Spirv, ids, rewrite};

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
        if inst.op() == Op::ExtInst
            && sets.contains(&inst.id_at(0)?)
            && inst.literal_at(1)? == GlslStd450Op::InterpolateAtOffset as u32
            && let ty = code.type_of(inst.id_at(3))?
            && let Shape::Vector { element, .. } = code.spirv.shape(ty)
        {
            // 1/16, as a half or as a float.
            let is_half = code.spirv.scalar_of(element).is_some_and(|it| it.size() == 2);
            let step =
                code.spirv.constant(element, if is_half { 0x2c00 } else { 0.0625f32.to_bits() });
            let step = code.spirv.add_global(Op::ConstantComposite, ty, ids([step; 2]));
            inst.operands[3] = code.value(Op::FAdd, ty, ids([inst.id_at(3)?, step])).into();
        }
        Ok(Some(inst))
    })
}
