//! Metal's gather takes one offset, and SPIRV-Cross spells out four only for a combined sampler
//! that is a variable.
//!
//! ```text
//! %r = OpImageGather ... ConstOffsets %o  ->  %gN = OpImageGather ... ConstOffset %o[N]
//!                                             %r = OpCompositeConstruct %g0.w %g1.w %g2.w %g3.w
//! ```

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{ImageOperands, Op};

use crate::diagnostic::Result;
use crate::spirv::{HasId, Id, Inst, Missing, Shape, Spirv, ids, rewrite};

/// The index of the image operands' mask among a gather's operands.
pub const MASK: usize = 3;
/// The component of a gather that holds the texel at the offset itself.
const CORNER: u32 = 3;

pub fn run(spirv: &mut Spirv) -> Result<()> {
    if !spirv.body().any(|inst| mask_with_four_offsets(inst).is_some()) {
        return Ok(());
    }
    rewrite(spirv, |code, inst| {
        let Some(mask) = mask_with_four_offsets(&inst) else { return Ok(Some(inst)) };
        let texel = code.spirv.shape(inst.ty());
        let Shape::Vector { element, .. } = texel else { return Ok(Some(inst)) };
        let before = mask & (ImageOperands::BIAS | ImageOperands::LOD);
        let at = MASK + 1 + before.bits().count_ones() as usize;
        let mask = mask.difference(ImageOperands::CONST_OFFSETS).union(ImageOperands::CONST_OFFSET);
        let mut texels = Vec::new();
        for index in 0..4 {
            let mut operands = inst.operands.clone();
            operands[MASK] = Operand::ImageOperands(mask);
            operands[at] = offset(code.spirv, inst.id_at(at)?, index)?.into();
            let gathered = code.value(inst.op(), inst.ty()?, operands);
            texels.push(code.extract(element, gathered, CORNER));
        }
        code.value(Op::CompositeConstruct, inst.ty()?, ids(texels));
        code.define_last_as(inst.id()?);
        Ok(None)
    })
}

/// The image operands of a gather that has four offsets.
pub fn mask_with_four_offsets(inst: &Instruction) -> Option<ImageOperands> {
    match inst.operands.get(MASK)? {
        Operand::ImageOperands(mask) if mask.contains(ImageOperands::CONST_OFFSETS) => Some(*mask),
        _ => None,
    }
}

/// An element of a constant array.
fn offset(spirv: &mut Spirv, array: Id, index: usize) -> Result<Id, Missing> {
    let array = spirv.global(array).ok_or(Missing("constant offsets"))?;
    match (array.op(), spirv.shape(array.ty())) {
        (Op::ConstantNull, Shape::Array { element, .. }) => {
            Ok(spirv.add_global(Op::ConstantNull, element, Vec::new()))
        }
        (Op::ConstantCompositeReplicateEXT, _) => array.id_at(0),
        _ => array.id_at(index),
    }
}
