//! Images without a sampler: their views, texel loads and stores, and size queries.

use bake_interface::RegisterClass;
use rspirv::dr::Operand;
use rspirv::spirv::{Dim, ImageFormat, ImageOperands, Op, Word};
use smallvec::smallvec;

use super::arithmetic::Sign;
use super::descriptor::Descriptor;
use super::integer::widen;
use super::pointer::{Place, Pointer};
use super::source::Inst;
use super::types::{Class, Image, Shape};
use super::{Lowering, Result, internal, unsupported};
use crate::llvm::{Binary, Intrinsic, Type, Value, Values};
use crate::shader::{ComponentType, ResourceKind, View};
use crate::{Binding, Normalisation};

/// The ids of an image instruction's optional operands.
#[derive(Default)]
pub struct Extras {
    pub bias: Option<Word>,
    pub level: Option<Word>,
    pub gradients: Option<[Word; 2]>,
    pub offset: Option<Word>,
    pub four_offsets: Option<Word>,
    pub sample: Option<Word>,
    pub least_level: Option<Word>,
}

impl Extras {
    /// `at` is where the mask would be.
    pub fn of(inst: Inst, at: usize) -> Self {
        let Some(&Operand::ImageOperands(mask)) = inst.operand(at) else { return Self::default() };
        let last_offsets =
            inst.words(at + 1).last().filter(|_| mask.contains(ImageOperands::OFFSETS));
        let mut ids = inst.words(at + 1);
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
}

impl Image {
    /// How many coordinates it has, without the layer.
    pub fn dimensions(self) -> usize {
        match self.dim {
            Dim::Dim1D | Dim::DimBuffer => 1,
            Dim::Dim3D | Dim::DimCube => 3,
            _ => 2,
        }
    }

    /// How many integer coordinates name a texel. A cube's third covers both face and layer.
    fn texel_coordinates(self) -> usize {
        self.dimensions() + usize::from(self.arrayed && self.dim != Dim::DimCube)
    }
}

pub fn view_of(image: Image, class: RegisterClass, binding: &Binding) -> Result<View> {
    use ResourceKind::*;
    let stated = binding.normalisation;
    let is_writable = class == RegisterClass::U;
    let kind = match (image.dim, image.arrayed, image.multisampled) {
        (Dim::DimBuffer, ..) => Buffer,
        (Dim::Dim1D, false, _) => Texture1D,
        (Dim::Dim1D, true, _) => Texture1DArray,
        (Dim::Dim2D | Dim::DimSubpassData, false, false) => Texture2D,
        (Dim::Dim2D | Dim::DimSubpassData, false, true) => Texture2DMS,
        (Dim::Dim2D, true, false) => Texture2DArray,
        (Dim::Dim2D, true, true) => Texture2DMSArray,
        (Dim::Dim3D, ..) => Texture3D,
        (Dim::DimCube, ..) if image.is_storage => Texture2DArray,
        (Dim::DimCube, false, _) => TextureCube,
        (Dim::DimCube, true, _) => TextureCubeArray,
        (dim, ..) => return unsupported(format!("images of dimension {dim:?}")),
    };
    let (channels, implied) = format_facts(image.format);
    let ty =
        match (image.texel.class, stated.or(implied).filter(|_| is_writable || stated.is_some())) {
            (Class::Signed, _) => ComponentType::I32,
            (Class::Unsigned, _) => ComponentType::U32,
            (_, Some(Normalisation::Unsigned)) => ComponentType::UnsignedNormalised,
            (_, Some(Normalisation::Signed)) => ComponentType::SignedNormalised,
            _ => ComponentType::F32,
        };
    let declared = binding.channels.filter(|_| image.format == ImageFormat::Unknown);
    let channels = if image.is_storage { declared.unwrap_or(channels) } else { 4 };
    Ok(View { texel: Some((ty, channels)), ..View::new(class, kind) })
}

fn format_facts(format: ImageFormat) -> (u32, Option<Normalisation>) {
    use ImageFormat::*;
    let channels = match format {
        R32f | R16f | R16 | R8 | R16Snorm | R8Snorm | R32i | R16i | R8i | R32ui | R16ui | R8ui => 1,
        Rg32f | Rg16f | Rg16 | Rg8 | Rg16Snorm | Rg8Snorm | Rg32i | Rg16i | Rg8i | Rg32ui
        | Rg16ui | Rg8ui => 2,
        R11fG11fB10f => 3,
        _ => 4,
    };
    let normalisation = match format {
        Rgba16 | Rgb10A2 | Rgba8 | Rg16 | Rg8 | R16 | R8 => Some(Normalisation::Unsigned),
        Rgba16Snorm | Rgba8Snorm | Rg16Snorm | Rg8Snorm | R16Snorm | R8Snorm => {
            Some(Normalisation::Signed)
        }
        _ => None,
    };
    (channels, normalisation)
}

/// The overload that moves a view's texels.
pub fn texel_type(view: View) -> Type {
    view.texel.map_or(Type::F32, |(ty, _)| ty.in_code())
}

impl Lowering<'_> {
    pub fn image_type(&self, descriptor: Descriptor) -> Result<Image> {
        match self.types.shape(self.resource_type(descriptor.variable)?.0)? {
            Shape::Image(image) | Shape::SampledImage(image) => Ok(image),
            _ => internal("an image operand is no image"),
        }
    }

    /// An operand's scalars as 32-bit ones.
    pub fn words(&self, id: Word) -> Result<Values> {
        let code = self.code;
        let word = |x| if code.type_of(x).is_float() { Type::F32 } else { Type::I32 };
        Ok(self
            .operand(id, Sign::Signed)?
            .into_iter()
            .map(|x| code.resize_signed(x, word(x)))
            .collect())
    }

    fn texel_coordinates(&self, image: Image, id: Word) -> Result<Values> {
        let mut coordinates = self.words(id)?;
        coordinates.truncate(image.texel_coordinates());
        Ok(coordinates)
    }

    pub fn texel_pointer(&mut self, inst: Inst) -> Result<Pointer> {
        let Place::Descriptor(descriptor) = self.pointer(inst.word(0))?.place else {
            return unsupported("a texture or sampler that is held in a variable");
        };
        let image = self.image_type(descriptor)?;
        if image.multisampled {
            return unsupported("atomics on a multisampled image");
        }
        let coordinates = self.texel_coordinates(image, inst.word(1))?;
        let place = Place::Texel { image: descriptor, coordinates };
        Ok(Pointer { ty: self.types.pointee(inst.ty())?, place })
    }

    pub fn read_image(&mut self, inst: Inst) -> Result<Values> {
        let code = self.code;
        let descriptor = self.descriptor(inst.word(0))?;
        let image = self.image_type(descriptor)?;
        let (handle, view) = self.handle(descriptor)?;
        let extras = Extras::of(inst, 2);
        let mut at = self.texel_coordinates(image, inst.word(1))?;
        let undefined = code.undefined(Type::I32);

        let mut offsets = extras.offset.map(|id| self.words(id)).transpose()?.unwrap_or_default();
        if image.dim == Dim::DimSubpassData {
            offsets = self.pixel_position();
        }
        let fits = |&x: &Value| code.module().signed(x).is_some_and(|x| (-8..8).contains(&x));
        if view.is_writable() || view.kind == ResourceKind::Buffer || !offsets.iter().all(fits) {
            at.iter_mut().zip(offsets.drain(..)).for_each(|(at, by)| *at = code.add(*at, by));
        }

        let ty = texel_type(view);
        let load = if view.kind == ResourceKind::Buffer {
            code.call(Intrinsic::BufferLoad, ty, &[handle, at[0], undefined])
        } else {
            let level = match extras.sample.or(extras.level) {
                Some(_) if view.is_writable() && !image.multisampled => {
                    return unsupported("a mip level of a storage image");
                }
                Some(id) => self.words(id)?[0],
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
            _ if at < channels => code.extract(load, at),
            _ => code.like(code.scalar(ty, 0), f64::from(at == 3)),
        };
        self.texel_result(inst, &[load], channel)
    }

    /// The result of any instruction that reads a texel, with its residency first if it is sparse.
    pub fn texel_result(
        &self,
        inst: Inst,
        loads: &[Value],
        channel: impl Fn(u32) -> Value,
    ) -> Result<Values> {
        let code = self.code;
        let mut result = Values::new();
        let mut ty = inst.ty();
        if matches!(self.types.shape(ty)?, Shape::Struct(_)) {
            // Only this call may see the status, so the answer stands for SPIR-V's residency code.
            let mapped = |&load| code.apply(Intrinsic::FullyMapped, &[code.extract(load, 4)]);
            let all = loads.iter().map(mapped).fold(code.boolean(true), |a, b| code.and(a, b));
            result.push(code.resize(all, self.code_type(self.types.part(ty, 0)?.0)?));
            ty = self.types.part(ty, 1)?.0;
        }
        let scalar = self.code_type(ty)?;
        result.extend(
            (0..self.types.scalar_count(ty) as u32).map(|at| code.resize(channel(at), scalar)),
        );
        Ok(result)
    }

    pub fn write_image(&mut self, inst: Inst) -> Result<()> {
        let code = self.code;
        let descriptor = self.descriptor(inst.word(0))?;
        let image = self.image_type(descriptor)?;
        let (handle, view) = self.handle(descriptor)?;
        self.require_writable(descriptor, view)?;
        let extras = Extras::of(inst, 3);
        if extras.level.is_some() {
            return unsupported("a mip level of a storage image");
        }
        let ty = texel_type(view);
        let sign = if image.texel.class == Class::Signed { Sign::Signed } else { Sign::Unsigned };
        let texel = self.operand(inst.word(2), sign)?;
        let channels = view.texel.map_or(4, |(_, channels)| channels as usize).min(texel.len());
        let is_buffer = view.kind == ResourceKind::Buffer;

        let mut arguments = vec![handle];
        let at = self.texel_coordinates(image, inst.word(1))?;
        arguments.extend(code.padded(&at, if is_buffer { 2 } else { 3 }, Type::I32));
        // A typed store must give all four channels.
        let channel = |at: usize| widen(code, sign, texel[if at < channels { at } else { 0 }], ty);
        arguments.extend((0..4).map(channel));
        arguments.push(code.byte(15));
        let store = match extras.sample {
            Some(sample) => {
                arguments.push(self.words(sample)?[0]);
                Intrinsic::TextureStoreSample
            }
            None if is_buffer => Intrinsic::BufferStore,
            None => Intrinsic::TextureStore,
        };
        code.call(store, ty, &arguments);
        Ok(())
    }

    pub fn query_image(&mut self, inst: Inst) -> Result<Values> {
        let code = self.code;
        let descriptor = self.descriptor(inst.word(0))?;
        let image = self.image_type(descriptor)?;
        let (handle, view) = self.handle(descriptor)?;
        let level = match inst.op() {
            _ if view.kind == ResourceKind::Buffer || image.multisampled => {
                code.undefined(Type::I32)
            }
            Op::ImageQuerySizeLod if !view.is_writable() => self.words(inst.word(1))?[0],
            _ => code.int(0),
        };
        let sizes = code.call(Intrinsic::Dimensions, Type::VOID, &[handle, level]);
        let mut result: Values = match inst.op() {
            Op::ImageQueryLevels if view.is_writable() => smallvec![code.int(1)],
            Op::ImageQueryLevels | Op::ImageQuerySamples => smallvec![code.extract(sizes, 3)],
            _ => (0..self.types.scalar_count(inst.ty()) as u32)
                .map(|at| code.extract(sizes, at))
                .collect(),
        };
        if let ([_, _, faces], Dim::DimCube, true) = (&mut result[..], image.dim, image.is_storage)
        {
            *faces = code.binary(Binary::UnsignedDiv, *faces, code.int(6));
        }
        let ty = self.code_type(inst.ty())?;
        Ok(result.into_iter().map(|size| code.resize(size, ty)).collect())
    }
}
