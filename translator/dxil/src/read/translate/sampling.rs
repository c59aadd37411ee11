//! Samples and gathers.

use rspirv::spirv::ImageOperands;

use super::images::{Extent, Extras};
use super::prelude::*;

// Where the arguments start, after the texture and the sampler.
const COORDINATES: usize = 2;
const OFFSETS: usize = 6;

impl Translator<'_> {
    pub(super) fn sampling(&mut self, call: Call) -> Result<Held> {
        use Intrinsic::*;
        if call.intrinsic == FullyMapped {
            self.spirv.require(Capability::SparseResidency);
            let status = self.index(call.at(0)?)?;
            return Ok(Held::Number(self.op(
                Op::ImageSparseTexelsResident,
                Scalar::Bool,
                &[status],
            )));
        }
        let (texture, sampler) = (self.descriptor(call.at(0)?)?, self.descriptor(call.at(1)?)?);
        let (extent, texel) =
            (Extent::of(&texture.declaration.view)?, texture.declaration.view.texel);
        let count =
            if call.intrinsic == CalculateLod { extent.axes() } else { extent.coordinates() };
        // Coordinates keep their precision, whatever the texel's.
        let is_relaxed = std::mem::take(&mut self.is_relaxed);
        let coordinates = self.vector_of(call.range(COORDINATES, count)?, Scalar::F32)?;
        let ((image, ty), (sampler, _)) =
            (self.load_opaque(&texture)?, self.load_opaque(&sampler)?);
        let ty = self.spirv.intern_type(Op::TypeSampledImage, ids([ty]));
        let mut fixed = vec![self.emit(Op::SampledImage, ty, &[image, sampler]), coordinates];

        let (ops, length, extras) = match call.intrinsic {
            CalculateLod => {
                self.spirv.require(Capability::ImageQuery);
                let (ty, is_clamped) =
                    (self.vector_type(Scalar::F32, 2), self.immediate(call.at(5)?)? == 1);
                let levels = self.emit(Op::ImageQueryLod, ty, &fixed);
                return Ok(Held::Number(self.extract(Scalar::F32, levels, (!is_clamped).into())));
            }
            Gather | GatherCompare => {
                let (mut extras, channel) = (Extras::default(), self.immediate(call.at(8)?)?);
                self.add_offset(call, extent, &mut extras)?;
                if call.intrinsic == Gather {
                    fixed.push(self.constant(Scalar::I32, channel.into()));
                    ([Op::ImageGather, Op::ImageSparseGather], 4, extras)
                } else if channel == 0 {
                    fixed.push(self.number_as(call.at(9)?, Scalar::F32)?);
                    ([Op::ImageDrefGather, Op::ImageSparseDrefGather], 4, extras)
                } else {
                    return unsupported("a gather that compares another channel than red");
                }
            }
            _ => self.sample(call, extent, &mut fixed)?,
        };
        self.is_relaxed = is_relaxed;
        self.texel(call, ops, (texel, length), extras.after(&fixed))
    }

    /// The instruction without and with residency, the length of its result, and its operands.
    fn sample(
        &mut self,
        call: Call,
        extent: Extent,
        fixed: &mut Vec<Id>,
    ) -> Result<([Op; 2], u32, Extras)> {
        use Intrinsic::*;
        let compares = !matches!(call.intrinsic, Sample | SampleBias | SampleLevel | SampleGrad);
        let (mut next, mut extras) = (OFFSETS + 3, Extras::default());
        // Each gradient has three arguments, of which only `count` are used.
        let mut take = |this: &mut Self, count, room| {
            next += room;
            this.vector_of(call.range(next - room, count)?, Scalar::F32)
        };
        if compares {
            fixed.push(take(self, 1, 1)?);
        }
        match call.intrinsic {
            SampleBias | SampleCompareBias => extras.add(ImageOperands::BIAS, take(self, 1, 1)?),
            SampleLevel | SampleCompareLevel => extras.add(ImageOperands::LOD, take(self, 1, 1)?),
            SampleCompareLevelZero => extras.add(ImageOperands::LOD, self.float(Scalar::F32, 0.0)),
            SampleGrad | SampleCompareGrad => {
                extras.add(ImageOperands::GRAD, take(self, extent.axes(), 3)?);
                extras.add(ImageOperands::GRAD, take(self, extent.axes(), 3)?);
            }
            _ => {}
        }
        self.add_offset(call, extent, &mut extras)?;
        if let Some(&clamp) = call.arguments.get(next).filter(|&&it| self.is_given(it)) {
            self.spirv.require(Capability::MinLod);
            extras.add(ImageOperands::MIN_LOD, self.number_as(clamp, Scalar::F32)?);
        }
        let ops = match (compares, call.intrinsic.takes_derivatives()) {
            (false, true) => [Op::ImageSampleImplicitLod, Op::ImageSparseSampleImplicitLod],
            (false, false) => [Op::ImageSampleExplicitLod, Op::ImageSparseSampleExplicitLod],
            (true, true) => [Op::ImageSampleDrefImplicitLod, Op::ImageSparseSampleDrefImplicitLod],
            (true, false) => [Op::ImageSampleDrefExplicitLod, Op::ImageSparseSampleDrefExplicitLod],
        };
        Ok((ops, if compares { 1 } else { 4 }, extras))
    }

    fn add_offset(&mut self, call: Call, extent: Extent, extras: &mut Extras) -> Result<()> {
        let is_gather = matches!(call.intrinsic, Intrinsic::Gather | Intrinsic::GatherCompare);
        let offsets = call.range(OFFSETS, extent.axes().min(if is_gather { 2 } else { 3 }))?;
        if !offsets.iter().any(|&offset| self.is_given(offset)) {
            return Ok(());
        }
        let offset = self.vector_of(offsets, Scalar::I32)?;
        if self.spirv.has_global(offset) {
            extras.add(ImageOperands::CONST_OFFSET, offset);
        } else if is_gather {
            self.spirv.require(Capability::ImageGatherExtended);
            extras.add(ImageOperands::OFFSET, offset);
        } else {
            return unsupported("a sample's offset that is not a constant");
        }
        Ok(())
    }
}
