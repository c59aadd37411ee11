//! Samples cube textures by level in place of gradients. Apple's GPUs read a cube's gradients
//! wrongly, and SPIRV-Cross's cure for them is wrong on the other GPUs that Macs have.
//!
//! ```text
//! textureGrad(cube, p, dx, dy)  ->  textureLod(cube, p, log2(the longer of dx and dy, in texels))
//! ```

use rspirv::dr::Operand;
use rspirv::spirv::{Dim, GlslStd450Op as Std, ImageOperands, Op};

use super::floats::Writer;
use crate::diagnostic::Result;
use crate::spirv::{Id, Inst, Missing, Spirv, ids, rewrite};

pub fn run(spirv: &mut Spirv) -> Result<()> {
    rewrite(spirv, |code, mut inst| {
        let mask_at = match inst.op() {
            Op::ImageSampleExplicitLod => 2,
            Op::ImageSampleDrefExplicitLod => 3,
            _ => return Ok(Some(inst)),
        };
        let image = code.spirv.image_type(code.type_of(inst.id_at(0))?);
        let Some(&Operand::ImageOperands(mask)) = inst.operands.get(mask_at) else {
            return Ok(Some(inst));
        };
        if !mask.contains(ImageOperands::GRAD) || image.is_none_or(|it| it.dim != Dim::DimCube) {
            return Ok(Some(inst));
        }
        let gradients = [inst.id_at(mask_at + 1)?, inst.id_at(mask_at + 2)?];
        let mut writer = Writer::new(code);
        let mut level = writer.level(inst.id_at(0)?, inst.id_at(1)?, gradients)?;
        // A cube takes no offsets, so only the least level can follow the gradients.
        if mask.contains(ImageOperands::MIN_LOD) {
            level = writer.call(Std::FMax, &[level, inst.id_at(mask_at + 3)?]);
        }
        let mask = (mask - ImageOperands::GRAD - ImageOperands::MIN_LOD) | ImageOperands::LOD;
        inst.operands.truncate(mask_at);
        inst.operands.extend([Operand::ImageOperands(mask), level.into()]);
        Ok(Some(inst))
    })
}

impl Writer<'_, '_> {
    fn direction(&mut self, vector: Id) -> Result<[Id; 3]> {
        Ok(*self.lanes(vector)?.first_chunk().ok_or(Missing("a direction"))?)
    }

    fn level(&mut self, sampled: Id, direction: Id, gradients: [Id; 2]) -> Result<Id> {
        let direction = self.direction(direction)?;
        let [x, y, z] = direction.map(|it| self.call(Std::FAbs, &[it]));
        let (boolean, larger) = (self.code.spirv.bool_type(), self.call(Std::FMax, &[x, y]));
        let [is_z, is_y] = [[z, larger], [y, x]]
            .map(|pair| self.code.value(Op::FOrdGreaterThanEqual, boolean, ids(pair)));
        let along_major_axis = |this: &mut Self, [x, y, z]: [Id; 3]| {
            let other = this.op(Op::Select, &[is_y, y, x]);
            this.op(Op::Select, &[is_z, z, other])
        };
        let major = along_major_axis(self, direction);

        // A face's coordinates are `direction / major`. This is their derivative, times `major`.
        let mut squares = Vec::new();
        for gradient in gradients {
            let gradient = self.direction(gradient)?;
            let along = along_major_axis(self, gradient);
            let ratio = self.op(Op::FDiv, &[along, major]);
            let [x, y, z] = [0, 1, 2].map(|axis| {
                let outwards = self.op(Op::FMul, &[direction[axis], ratio]);
                let across = self.op(Op::FSub, &[gradient[axis], outwards]);
                self.op(Op::FMul, &[across, across])
            });
            let sum = self.op(Op::FAdd, &[x, y]);
            squares.push(self.op(Op::FAdd, &[sum, z]));
        }
        let longer = self.call(Std::FMax, &squares);
        let longer = self.call(Std::Sqrt, &[longer]);
        // A face spans -1 to 1, which is twice `major` in the direction's units.
        let (width, half_span) = (self.width(sampled)?, self.call(Std::FAbs, &[major]));
        let span = self.op(Op::FAdd, &[half_span, half_span]);
        let texels_in_unit = self.op(Op::FDiv, &[width, span]);
        let texels = self.op(Op::FMul, &[longer, texels_in_unit]);
        // Fast math leaves the logarithm of 0 undefined.
        let least = self.constant(f32::MIN_POSITIVE);
        let texels = self.call(Std::FMax, &[texels, least]);
        Ok(self.call(Std::Log2, &[texels]))
    }
}
