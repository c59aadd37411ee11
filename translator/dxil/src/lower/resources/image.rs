//! Images without a sampler: texel loads and stores, and size queries.

use bake_spirv::ImageType;
use rspirv::spirv::{Dim, ImageOperands};

use super::Resources;
use super::view::{require_writable, resource_type};
use crate::lower::context::{Context, Descriptor, Place, Pointer, ScalarExt, Sign};
use crate::lower::math::widen;
use crate::lower::prelude::*;
use crate::shader::{ResourceKind, View};

/// The ids of an image instruction's optional operands.
#[derive(Default)]
pub struct OptionalOperands {
    pub bias: Option<Id>,
    pub level: Option<Id>,
    pub gradients: Option<[Id; 2]>,
    pub offset: Option<Id>,
    pub four_offsets: Option<Id>,
    pub sample: Option<Id>,
    pub least_level: Option<Id>,
}

impl OptionalOperands {
    pub fn of(inst: &Instruction) -> Self {
        let mut operands = inst.operands.iter().skip_while(|it| it.id_ref_any().is_some());
        let Some(&Operand::ImageOperands(mask)) = operands.next() else { return Self::default() };
        let mut ids = operands.filter_map(Operand::id_ref_any).map(Id);
        let last_offsets = inst.ids().last().filter(|_| mask.contains(ImageOperands::OFFSETS));
        let mut take = |flag| mask.intersects(flag).then(|| ids.next()).flatten();
        Self {
            bias: take(ImageOperands::BIAS),
            level: take(ImageOperands::LOD),
            gradients: take(ImageOperands::GRAD).zip(take(ImageOperands::GRAD)).map(Into::into),
            offset: take(ImageOperands::CONST_OFFSET | ImageOperands::OFFSET),
            four_offsets: take(ImageOperands::CONST_OFFSETS).or(last_offsets),
            sample: take(ImageOperands::SAMPLE),
            least_level: take(ImageOperands::MIN_LOD),
        }
    }

    /// The components of the texel offset, or none.
    pub fn offsets(&self, cx: &Context) -> Result<Values> {
        self.offset.map_or(Ok(Values::new()), |id| cx.scalars_32(id))
    }
}

impl Resources {
    /// An input attachment is read at `pixel_position`.
    pub fn read_image(
        &mut self,
        cx: &Context,
        inst: &Instruction,
        pixel_position: impl FnOnce() -> Values,
    ) -> Result<Values> {
        let code = cx.code;
        let descriptor = cx.descriptor(inst.id_at(0))?;
        let (image, (handle, view)) = (image_type(cx, descriptor)?, self.handle(cx, descriptor)?);
        let optional = OptionalOperands::of(inst);
        let mut at = texel_coordinates(cx, image, inst.id_at(1))?;
        let undefined = code.undefined(Type::I32);

        let mut offsets = optional.offsets(cx)?;
        if image.dim == Dim::DimSubpassData {
            offsets = pixel_position();
        }
        let fits = |&x: &Value| code.module().signed(x).is_some_and(|x| (-8..8).contains(&x));
        if view.is_writable() || view.kind == ResourceKind::Buffer || !offsets.iter().all(fits) {
            at.iter_mut().zip(offsets.drain(..)).for_each(|(at, by)| *at = code.add(*at, by));
        }

        let ty = texel_type(view);
        let load = if view.kind == ResourceKind::Buffer {
            code.call(Intrinsic::BufferLoad, ty, &[handle, at[0], undefined])
        } else {
            let level = match optional.sample.or(optional.level) {
                Some(_) if view.is_writable() && !image.multisampled => {
                    return unsupported("a mip level of a storage image");
                }
                Some(id) => cx.scalars_32(id)?[0],
                None if view.is_writable() => undefined,
                None => code.int(0),
            };
            let (at, offsets) =
                (code.padded(&at, 3, Type::I32), code.padded(&offsets, 3, Type::I32));
            code.call(Intrinsic::TextureLoad, ty, &[&[handle, level], &at[..], &offsets].concat())
        };
        if !view.is_writable() {
            code.mark_unchanging(load);
        }
        let channels = view.texel.map_or(4, |(_, channels)| channels);
        let channel = |at| match at {
            0 if view.has_wide_texels => {
                code.join(Type::I64, [0, 1].map(|it| code.extract(load, it)))
            }
            _ if at < channels => code.extract(load, at),
            _ => code.like(code.scalar(ty, 0), f64::from(at == 3)),
        };
        texel_result(cx, inst, &[load], channel)
    }

    pub fn write_image(&mut self, cx: &Context, inst: &Instruction) -> Result<()> {
        let code = cx.code;
        let descriptor = cx.descriptor(inst.id_at(0))?;
        let (image, (handle, view)) = (image_type(cx, descriptor)?, self.handle(cx, descriptor)?);
        require_writable(cx, descriptor, view)?;
        let optional = OptionalOperands::of(inst);
        if optional.level.is_some() {
            return unsupported("a mip level of a storage image");
        }
        let ty = texel_type(view);
        let is_signed = cx.types.scalar(image.texel)?.is_signed();
        let sign = if is_signed { Sign::Signed } else { Sign::Unsigned };
        let texel = cx.operand(inst.id_at(2), sign)?;
        let channels = view.texel.map_or(4, |(_, channels)| channels as usize).min(texel.len());
        let is_buffer = view.kind == ResourceKind::Buffer;

        let mut arguments = vec![handle];
        let at = texel_coordinates(cx, image, inst.id_at(1))?;
        arguments.extend(code.padded(&at, if is_buffer { 2 } else { 3 }, Type::I32));
        // A typed store must give all four channels.
        let channel = |at: usize| match view.has_wide_texels {
            true => code.split(texel[0])[at % 2],
            false => widen(code, sign, texel[if at < channels { at } else { 0 }], ty),
        };
        arguments.extend((0..4).map(channel));
        arguments.push(code.byte(15));
        let store = match optional.sample {
            Some(sample) => {
                arguments.push(cx.scalars_32(sample)?[0]);
                Intrinsic::TextureStoreSample
            }
            None if is_buffer => Intrinsic::BufferStore,
            None => Intrinsic::TextureStore,
        };
        code.call(store, ty, &arguments);
        Ok(())
    }

    pub fn query_image(&mut self, cx: &Context, inst: &Instruction) -> Result<Values> {
        let code = cx.code;
        let descriptor = cx.descriptor(inst.id_at(0))?;
        let (image, (handle, view)) = (image_type(cx, descriptor)?, self.handle(cx, descriptor)?);
        let level = match inst.op() {
            _ if view.kind == ResourceKind::Buffer || image.multisampled => {
                code.undefined(Type::I32)
            }
            Op::ImageQuerySizeLod if !view.is_writable() => cx.scalars_32(inst.id_at(1))?[0],
            _ => code.int(0),
        };
        let sizes = code.call(Intrinsic::Dimensions, Type::VOID, &[handle, level]);
        let count = cx.types.scalar_count(inst.ty())? as u32;
        let mut result: Values = match inst.op() {
            Op::ImageQueryLevels if view.is_writable() => smallvec![code.int(1)],
            Op::ImageQueryLevels | Op::ImageQuerySamples => smallvec![code.extract(sizes, 3)],
            _ => (0..count).map(|at| code.extract(sizes, at)).collect(),
        };
        if let ([_, _, faces], Dim::DimCube, true) = (&mut result[..], image.dim, image.storage) {
            *faces = code.binary(Binary::UnsignedDiv, *faces, code.int(6));
        }
        let ty = cx.code_type(inst.ty())?;
        Ok(result.into_iter().map(|size| code.resize(size, ty)).collect())
    }
}

/// How many coordinates an image has, without the layer.
pub fn dimensions(image: ImageType) -> usize {
    match image.dim {
        Dim::Dim1D | Dim::DimBuffer => 1,
        Dim::Dim3D | Dim::DimCube => 3,
        _ => 2,
    }
}

/// The overload that moves a view's texels.
pub fn texel_type(view: View) -> Type {
    view.texel.map_or(Type::F32, |(ty, _)| ty.in_code())
}

pub fn image_type(cx: &Context, descriptor: Descriptor) -> Result<ImageType> {
    let (ty, _) = resource_type(cx, descriptor.variable()?)?;
    Ok(cx.spirv.image_type(ty).ok_or(Missing("an image"))?)
}

/// The integer coordinates that name a texel. A cube's third covers both face and layer.
fn texel_coordinates(cx: &Context, image: ImageType, id: impl Maybe<Id>) -> Result<Values> {
    let mut coordinates = cx.scalars_32(id)?;
    coordinates
        .truncate(dimensions(image) + usize::from(image.arrayed && image.dim != Dim::DimCube));
    Ok(coordinates)
}

pub fn texel_pointer(cx: &Context, inst: &Instruction, image: &Pointer) -> Result<Pointer> {
    let Place::Descriptor(descriptor) = image.place else {
        return unsupported("a texture or sampler that is held in a variable");
    };
    let image = image_type(cx, descriptor)?;
    if image.multisampled {
        return unsupported("atomics on a multisampled image");
    }
    let coordinates = texel_coordinates(cx, image, inst.id_at(1))?;
    let place = Place::Texel { image: descriptor, coordinates };
    Ok(Pointer { ty: cx.spirv.pointee(inst.ty())?, place })
}

/// The result of any instruction that reads a texel, with its residency first if it is sparse.
pub fn texel_result(
    cx: &Context,
    inst: &Instruction,
    loads: &[Value],
    channel: impl Fn(u32) -> Value,
) -> Result<Values> {
    let code = cx.code;
    let mut result = Values::new();
    let mut ty = inst.ty()?;
    if matches!(cx.types.shape(ty)?, Shape::Struct(_)) {
        // DXIL lets only `FullyMapped` see the status, so its answer is the residency code.
        let mapped = |&load| code.apply(Intrinsic::FullyMapped, &[code.extract(load, 4)]);
        let all = loads.iter().map(mapped).fold(code.boolean(true), |a, b| code.and(a, b));
        result.push(code.resize(all, cx.code_type(cx.types.part(ty, 0)?.0)?));
        ty = cx.types.part(ty, 1)?.0;
    }
    let (scalar, count) = (cx.code_type(ty)?, cx.types.scalar_count(ty)? as u32);
    result.extend((0..count).map(|at| code.resize(channel(at), scalar)));
    Ok(result)
}
