//! Images with a sampler: samples, gathers and the level of detail.

use crate::shader::{ResourceKind, View};
use bake_interface::RegisterClass;
use bake_spirv::ImageType;
use rspirv::spirv::Dim;

use super::Resources;
use super::image::{OptionalOperands, dimensions, image_type, texel_result, texel_type};
use crate::lower::context::{Context, Descriptor, Item};
use crate::lower::math::require_derivatives;
use crate::lower::prelude::*;

/// What every sample and gather starts with.
struct SampleSetup {
    image: ImageType,
    overload: Type,
    /// The two handles and four coordinates.
    arguments: Vec<Value>,
    reference: Option<Value>,
    optional: OptionalOperands,
}

impl Resources {
    pub fn sample(&mut self, cx: &Context, inst: &Instruction) -> Result<Values> {
        let (code, name) = (cx.code, inst.class.opname);
        let (is_gather, compares) = (name.ends_with("Gather"), name.contains("Dref"));
        if !is_gather && !name.ends_with("plicitLod") {
            return refuse(inst);
        }
        let (texture, sampler) = sampled_image(cx, inst.id_at(0))?;
        let (image, (handle, view)) = (image_type(cx, texture)?, self.handle(cx, texture)?);
        if view.has_wide_texels {
            return unsupported("sampling 64-bit texels (texelFetch works)");
        }
        let mut at = cx.scalars_32(inst.id_at(1))?;
        let mut reference =
            compares.then(|| cx.scalars_32(inst.id_at(2))).transpose()?.map(|it| it[0]);
        if name.contains("Proj") {
            let divisor = at[dimensions(image)];
            at.iter_mut().chain(&mut reference).for_each(|x| *x = code.div(*x, divisor));
        }
        at.truncate(dimensions(image) + usize::from(image.arrayed));
        let mut arguments = vec![handle, self.handle_as(cx, sampler, sampler_view(compares))?];
        arguments.extend(code.padded(&at, 4, Type::F32));

        let (overload, optional) = (texel_type(view), OptionalOperands::of(inst));
        let setup = SampleSetup { image, overload, arguments, reference, optional };
        if is_gather { gather(cx, inst, setup) } else { filter(cx, inst, setup) }
    }

    pub fn query_lod(&mut self, cx: &Context, inst: &Instruction) -> Result<Values> {
        let code = cx.code;
        require_derivatives(cx)?;
        let (texture, sampler) = sampled_image(cx, inst.id_at(0))?;
        let mut at = cx.scalars_32(inst.id_at(1))?;
        at.truncate(dimensions(image_type(cx, texture)?));
        let mut arguments =
            vec![self.handle(cx, texture)?.0, self.handle_as(cx, sampler, sampler_view(false))?];
        arguments.extend(code.padded(&at, 3, Type::F32));
        let ty = cx.code_type(inst.ty())?;
        let level = |clamped| {
            let arguments = [&arguments[..], &[code.boolean(clamped)]].concat();
            code.resize(code.call(Intrinsic::CalculateLod, Type::F32, &arguments), ty)
        };
        Ok([true, false].into_iter().map(level).collect())
    }
}

fn sampler_view(compares: bool) -> View {
    View { compares, ..View::new(RegisterClass::S, ResourceKind::SamplerState) }
}

fn sampled_image(cx: &Context, id: impl Maybe<Id>) -> Result<(Descriptor, Descriptor)> {
    match cx.item(id)? {
        Item::SampledImage { image, sampler } => Ok((*image, *sampler)),
        _ => unsupported("a resource that is made from a number"),
    }
}

/// Pads a texel offset with zeros to the image's dimensions, and then with `undef` to `length`.
fn padded_offsets(cx: &Context, image: ImageType, given: &[Value], length: usize) -> Values {
    let mut offsets = Values::from_slice(given);
    let used = if image.dim == Dim::DimCube { 0 } else { dimensions(image) };
    offsets.resize(used, cx.code.int(0));
    cx.code.padded(&offsets, length, Type::I32)
}

fn filter(cx: &Context, inst: &Instruction, setup: SampleSetup) -> Result<Values> {
    use Intrinsic::*;
    let code = cx.code;
    let SampleSetup { image, overload, mut arguments, reference, optional } = setup;
    if !overload.is_float() {
        cx.require(7, "sampling an integer texture (texelFetch does not need it)")?;
    }
    let read = |id: Option<Id>| id.map(|id| cx.scalars_32(id).map(|it| it[0])).transpose();
    let offsets = optional.offsets(cx)?;
    if offsets.iter().any(|&x| code.module().signed(x).is_some_and(|x| !(-8..8).contains(&x))) {
        return unsupported("a texel offset outside -8 to 7");
    }
    arguments.extend(padded_offsets(cx, image, &offsets, 3));
    arguments.extend(reference);

    let either = |plain, comparing| if reference.is_some() { comparing } else { plain };
    let intrinsic = if let Some(level) = read(optional.level)? {
        if reference.is_some() && code.module().number(level) == Some(0.0) {
            SampleCompareLevelZero
        } else {
            arguments.push(level);
            either(SampleLevel, SampleCompareLevel)
        }
    } else if let Some(gradients) = optional.gradients {
        for id in gradients {
            arguments.extend(code.padded(&cx.scalars_32(id)?, 3, Type::F32));
        }
        either(SampleGrad, SampleCompareGrad)
    } else if let Some(bias) = read(optional.bias)? {
        require_derivatives(cx)?;
        // Hardware clamps it to this range, and the validator rejects a constant outside it.
        let known = code.module().number(bias);
        arguments.push(known.map_or(bias, |bias| code.float(bias.clamp(-16.0, 15.99))));
        either(SampleBias, SampleCompareBias)
    } else {
        require_derivatives(cx)?;
        either(Sample, SampleCompare)
    };
    match intrinsic {
        SampleCompareLevel => cx.require(7, "a comparison sample at a level other than 0")?,
        SampleCompareGrad | SampleCompareBias => {
            cx.require(8, "a comparison sample with a bias or gradients")?;
        }
        _ => {}
    }
    if optional.level.is_none() {
        let least = read(optional.least_level)?;
        arguments.push(least.unwrap_or_else(|| code.undefined(Type::F32)));
    }
    let texel = code.call(intrinsic, overload, &arguments);
    texel_result(cx, inst, &[texel], |at| code.extract(texel, at))
}

fn gather(cx: &Context, inst: &Instruction, setup: SampleSetup) -> Result<Values> {
    let (code, optional) = (cx.code, &setup.optional);
    if optional.bias.or(optional.level).is_some() {
        return unsupported("a gather with a bias or a level");
    }
    let (intrinsic, channel) = match setup.reference {
        Some(_) => (Intrinsic::GatherCompare, 0),
        None => (Intrinsic::Gather, cx.constant(inst.id_at(2))? as u32),
    };
    let gather = |offset: &[Value]| {
        let mut arguments = setup.arguments.clone();
        arguments.extend(padded_offsets(cx, setup.image, offset, 2));
        arguments.push(code.int(channel));
        arguments.extend(setup.reference);
        code.call(intrinsic, setup.overload, &arguments)
    };
    if let Some(offsets) = optional.four_offsets {
        // Each offset picks the texel at the origin of its own footprint, which comes last.
        let gathers: Values = cx.scalars_32(offsets)?.chunks(2).map(gather).collect();
        return texel_result(cx, inst, &gathers, |at| code.extract(gathers[at as usize], 3));
    }
    let texels = gather(&optional.offsets(cx)?);
    texel_result(cx, inst, &[texels], |at| code.extract(texels, at))
}
