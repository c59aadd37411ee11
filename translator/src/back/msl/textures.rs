//! Does in the code what Metal's texture functions leave out.
//!
//! ```text
//! texture(array, vec3(uv, layer))   ->   texture(array, vec3(uv, max(layer, 0)))
//! textureOffset(line, x, 3)         ->   texture(line, x + 3.0 / width)
//! textureSize(line, level)          ->   textureSize(line, 0)
//! ```

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Dim, GlslStd450Op as Std, ImageOperands, Op};

use super::floats::Writer;
use crate::diagnostic::Result;
use crate::spirv::{Code, Id, Inst, Spirv, rewrite};

pub fn run(spirv: &mut Spirv) -> Result<()> {
    rewrite(spirv, |code, mut inst| {
        let Some(image) = code.spirv.image_type(code.type_of(inst.id_at(0))) else {
            return Ok(Some(inst));
        };
        let name = inst.class.opname;
        let filters = name.starts_with("ImageSample") || name.ends_with("Gather");
        // A 1D texture has one level, which only a constant may name.
        if image.dim == Dim::Dim1D && inst.op() == Op::ImageQuerySizeLod {
            inst.operands[1] = code.spirv.uint(0).into();
        }
        if filters && image.dim == Dim::Dim1D {
            offset_coordinate(code, &mut inst)?;
        }
        // SPIRV-Cross converts the layer to an unsigned integer.
        if filters && image.arrayed {
            let lane = match image.dim {
                Dim::Dim1D => 1,
                Dim::DimCube => 3,
                _ => 2,
            };
            change_lane(&mut Writer::new(code), &mut inst, lane, |writer, layer| {
                let zero = writer.constant(0.0);
                Ok(writer.call(Std::FMax, &[layer, zero]))
            })?;
        }
        Ok(Some(inst))
    })
}

/// Replaces one lane of a sample's coordinate, which may be a scalar.
fn change_lane(
    writer: &mut Writer,
    inst: &mut Instruction,
    lane: u32,
    change: impl FnOnce(&mut Writer, Id) -> Result<Id>,
) -> Result<()> {
    let mut lanes = writer.lanes(inst.id_at(1)?)?;
    lanes[lane as usize] = change(writer, lanes[lane as usize])?;
    inst.operands[1] = writer.vector(&lanes).into();
    Ok(())
}

/// SPIRV-Cross drops the offset, since Metal's 1D textures take none.
fn offset_coordinate(code: &mut Code, inst: &mut Instruction) -> Result<()> {
    let Some(&Operand::ImageOperands(mask)) = inst.operands.get(2) else { return Ok(()) };
    if !mask.intersects(ImageOperands::CONST_OFFSET | ImageOperands::OFFSET) {
        return Ok(());
    }
    let earlier = (mask & (ImageOperands::BIAS | ImageOperands::LOD | ImageOperands::GRAD))
        .bits()
        .count_ones();
    let at = 3 + earlier as usize + usize::from(mask.contains(ImageOperands::GRAD));
    let (sampled, coordinate, offset) = (inst.id_at(0)?, inst.id_at(1)?, inst.id_at(at)?);
    let is_projective = inst.class.opname.contains("Proj");
    change_lane(&mut Writer::new(code), inst, 0, |writer, x| {
        let (texels, width) = (writer.op(Op::ConvertSToF, &[offset]), writer.width(sampled)?);
        let mut shift = writer.op(Op::FDiv, &[texels, width]);
        if is_projective {
            let divisor = writer.lanes(coordinate)?[1];
            shift = writer.op(Op::FMul, &[shift, divisor]);
        }
        Ok(writer.op(Op::FAdd, &[x, shift]))
    })
}
