//! Images with a sampler: samples, gathers and the level of detail.

use rspirv::spirv::{Dim, Word};

use super::descriptor::Descriptor;
use super::image::{Extras, texel_type};
use super::source::Inst;
use super::types::Image;
use super::{Item, Lowering, Result, unsupported};
use crate::llvm::{Intrinsic, Type, Value, Values};

/// What every sample and gather starts with.
struct Lookup {
    image: Image,
    overload: Type,
    /// The two handles and four coordinates.
    arguments: Vec<Value>,
    reference: Option<Value>,
}

impl Lowering<'_> {
    fn sampled_image(&self, id: Word) -> Result<(Descriptor, Descriptor)> {
        match self.item(id)? {
            Item::SampledImage { image, sampler } => Ok((*image, *sampler)),
            _ => unsupported("a resource that is made from a number"),
        }
    }

    pub fn sample(&mut self, inst: Inst) -> Result<Values> {
        let (code, name) = (self.code, inst.0.class.opname);
        let (is_gather, compares) = (name.ends_with("Gather"), name.contains("Dref"));
        if !is_gather && !name.ends_with("plicitLod") {
            return inst.refuse();
        }
        let (texture, sampler) = self.sampled_image(inst.word(0))?;
        let image = self.image_type(texture)?;
        let (handle, view) = self.handle(texture)?;
        let mut at = self.words(inst.word(1))?;
        let mut reference = compares.then(|| self.words(inst.word(2))).transpose()?.map(|it| it[0]);
        if name.contains("Proj") {
            let divisor = at[image.dimensions()];
            at.iter_mut().chain(&mut reference).for_each(|x| *x = code.div(*x, divisor));
        }
        at.truncate(image.dimensions() + usize::from(image.arrayed));
        let mut arguments = vec![handle, self.sampler_handle(sampler, compares)?];
        arguments.extend(code.padded(&at, 4, Type::F32));

        let lookup = Lookup { image, overload: texel_type(view), arguments, reference };
        let extras = Extras::of(inst, if is_gather || compares { 3 } else { 2 });
        if is_gather {
            self.gather(inst, lookup, &extras)
        } else {
            self.filter(inst, lookup, &extras)
        }
    }

    /// `length` offsets, of which those that the image has are zero unless given.
    fn offsets(&self, image: Image, given: &[Value], length: usize) -> Values {
        let mut offsets = Values::from_slice(given);
        offsets.resize(
            if image.dim == Dim::DimCube { 0 } else { image.dimensions() },
            self.code.int(0),
        );
        self.code.padded(&offsets, length, Type::I32)
    }

    fn filter(&self, inst: Inst, lookup: Lookup, extras: &Extras) -> Result<Values> {
        use Intrinsic::*;
        let code = self.code;
        let Lookup { image, overload, mut arguments, reference } = lookup;
        if !overload.is_float() {
            self.require(7, "sampling an integer texture (texelFetch does not need it)")?;
        }
        let optional = |id: Option<Word>| id.map(|id| self.words(id)).transpose();
        let offsets = optional(extras.offset)?.unwrap_or_default();
        if offsets.iter().any(|&x| code.module().signed(x).is_some_and(|x| !(-8..8).contains(&x))) {
            return unsupported("a texel offset outside -8 to 7");
        }
        arguments.extend(self.offsets(image, &offsets, 3));
        arguments.extend(reference);

        let either = |plain, comparing| if reference.is_some() { comparing } else { plain };
        let intrinsic = if let Some(level) = optional(extras.level)? {
            if reference.is_some() && code.module().number(level[0]) == Some(0.0) {
                SampleCompareLevelZero
            } else {
                arguments.push(level[0]);
                either(SampleLevel, SampleCompareLevel)
            }
        } else if let Some(gradients) = extras.gradients {
            for id in gradients {
                arguments.extend(code.padded(&self.words(id)?, 3, Type::F32));
            }
            either(SampleGrad, SampleCompareGrad)
        } else if let Some(bias) = optional(extras.bias)? {
            self.require_derivatives()?;
            // Hardware clamps it to this range, and the validator rejects a constant outside it.
            let known = code.module().number(bias[0]);
            arguments.push(known.map_or(bias[0], |bias| code.float(bias.clamp(-16.0, 15.99))));
            either(SampleBias, SampleCompareBias)
        } else {
            self.require_derivatives()?;
            either(Sample, SampleCompare)
        };
        match intrinsic {
            SampleCompareLevel => self.require(7, "a comparison sample at a level other than 0")?,
            SampleCompareGrad | SampleCompareBias => {
                self.require(8, "a comparison sample with a bias or gradients")?;
            }
            _ => {}
        }
        if extras.level.is_none() {
            let least = optional(extras.least_level)?;
            arguments.push(least.map_or_else(|| code.undefined(Type::F32), |least| least[0]));
        }
        let texel = code.call(intrinsic, overload, &arguments);
        self.texel_result(inst, &[texel], |at| code.extract(texel, at))
    }

    fn gather(&self, inst: Inst, lookup: Lookup, extras: &Extras) -> Result<Values> {
        let code = self.code;
        if extras.bias.or(extras.level).is_some() {
            return unsupported("a gather with a bias or a level");
        }
        let (intrinsic, channel) = match lookup.reference {
            Some(_) => (Intrinsic::GatherCompare, 0),
            None => (Intrinsic::Gather, self.constant(inst.word(2))? as u32),
        };
        let gather = |offset: &[Value]| {
            let mut arguments = lookup.arguments.clone();
            arguments.extend(self.offsets(lookup.image, offset, 2));
            arguments.push(code.int(channel));
            arguments.extend(lookup.reference);
            code.call(intrinsic, lookup.overload, &arguments)
        };
        if let Some(offsets) = extras.four_offsets {
            // Each offset picks the texel at the origin of its own footprint, which comes last.
            let gathers: Values = self.words(offsets)?.chunks(2).map(gather).collect();
            return self.texel_result(inst, &gathers, |at| code.extract(gathers[at as usize], 3));
        }
        let texels =
            gather(&extras.offset.map(|id| self.words(id)).transpose()?.unwrap_or_default());
        self.texel_result(inst, &[texels], |at| code.extract(texels, at))
    }

    pub fn query_lod(&mut self, inst: Inst) -> Result<Values> {
        let code = self.code;
        self.require_derivatives()?;
        let (texture, sampler) = self.sampled_image(inst.word(0))?;
        let mut at = self.words(inst.word(1))?;
        at.truncate(self.image_type(texture)?.dimensions());
        let mut arguments = vec![self.handle(texture)?.0, self.sampler_handle(sampler, false)?];
        arguments.extend(code.padded(&at, 3, Type::F32));
        let ty = self.code_type(inst.ty())?;
        let level = |clamped| {
            let arguments = [&arguments[..], &[code.boolean(clamped)]].concat();
            code.resize(code.call(Intrinsic::CalculateLod, Type::F32, &arguments), ty)
        };
        Ok([true, false].into_iter().map(level).collect())
    }
}
