//! Textures and typed buffers, where no sampler is used.

use bake_interface::Dimension;
use rspirv::dr::Operand;
use rspirv::spirv::{Dim, ImageFormat, ImageOperands};

use super::handles::Descriptor;
use super::prelude::*;
use crate::read::declared::{Declaration, Kind, View};

/// The standard positions of 1, 2, 4, 8 and 16 samples, in sixteenths of a pixel from its centre.
#[rustfmt::skip]
const SAMPLE_POSITIONS: [(i8, i8); 31] = [
    (0, 0),
    (4, 4), (-4, -4),
    (-2, -6), (6, -2), (-6, 2), (2, 6),
    (1, -3), (-1, 3), (5, 1), (-3, -5), (-5, 5), (-7, -1), (3, 7), (7, -7),
    (1, 1), (-1, -3), (-3, 2), (4, -1), (-5, -2), (2, 5), (5, 3), (3, -5),
    (-2, 6), (0, -7), (-4, -6), (-6, 4), (-8, 0), (7, -4), (6, 7), (-7, -8),
];

#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub dimension: Dimension,
    pub arrayed: bool,
    pub multisampled: bool,
}

impl Extent {
    pub fn of(view: &View) -> Result<Self> {
        let Kind::Image { dimension, arrayed, multisampled } = view.kind else {
            return damaged("a texture");
        };
        Ok(Self { dimension, arrayed, multisampled })
    }

    /// The number of coordinates, without the layer.
    pub fn axes(self) -> u32 {
        match self.dimension {
            Dimension::D2 => 2,
            Dimension::D3 | Dimension::Cube => 3,
            _ => 1,
        }
    }

    pub fn coordinates(self) -> u32 {
        self.axes() + u32::from(self.arrayed)
    }
}

/// The optional operands of an image instruction. They must be added in the order of their bits.
#[derive(Default)]
pub(super) struct Extras(Vec<(ImageOperands, Id)>);

impl Extras {
    pub fn add(&mut self, kind: ImageOperands, id: Id) {
        self.0.push((kind, id));
    }

    pub fn after(self, fixed: &[Id]) -> Vec<Operand> {
        let mask = self.0.iter().map(|&(kind, _)| kind).reduce(|a, b| a | b);
        let extras = self.0.into_iter().map(|(_, id)| Operand::from(id));
        ids(fixed.iter().copied())
            .into_iter()
            .chain(mask.map(Operand::from))
            .chain(extras)
            .collect()
    }
}

/// A format is declared only if the source states it or atomics need it, so that the view decides.
pub(super) fn format(declaration: &Declaration, has_atomics: bool) -> ImageFormat {
    declaration.attributes.format.unwrap_or(match declaration.view.texel {
        Scalar::U64 => ImageFormat::R64ui,
        Scalar::I64 => ImageFormat::R64i,
        _ if !has_atomics => ImageFormat::Unknown,
        Scalar::U32 => ImageFormat::R32ui,
        Scalar::I32 => ImageFormat::R32i,
        _ => ImageFormat::R32f,
    })
}

impl Translator<'_> {
    fn format_of(&self, descriptor: &Descriptor) -> ImageFormat {
        format(&descriptor.declaration, self.needs.contains(&Need::ImageAtomics(descriptor.target)))
    }

    pub(super) fn image_type(&mut self, descriptor: &Descriptor) -> Result<TypeId> {
        use Capability::*;
        let (view, format) = (descriptor.declaration.view, self.format_of(descriptor));
        let (Extent { dimension, arrayed, multisampled }, is_storage) =
            (Extent::of(&view)?, view.is_writable());
        let (dim, capability) = match (dimension, is_storage) {
            (Dimension::D1, false) => (Dim::Dim1D, Sampled1D),
            (Dimension::D1, true) => (Dim::Dim1D, Image1D),
            (Dimension::Buffer, false) => (Dim::DimBuffer, SampledBuffer),
            (Dimension::Buffer, true) => (Dim::DimBuffer, ImageBuffer),
            (Dimension::D3, _) => (Dim::Dim3D, Shader),
            (Dimension::Cube, _) => (Dim::DimCube, if arrayed { SampledCubeArray } else { Shader }),
            (_, true) if multisampled && arrayed => {
                self.spirv.require(StorageImageMultisample);
                (Dim::Dim2D, ImageMSArray)
            }
            (_, true) if multisampled => (Dim::Dim2D, StorageImageMultisample),
            _ => (Dim::Dim2D, Shader),
        };
        self.spirv.require(capability);
        if view.texel.size() == 8 {
            self.require(Int64ImageEXT, "SPV_EXT_shader_image_int64");
        } else if descriptor.declaration.attributes.format.is_some() {
            Operand::from(format)
                .required_capabilities()
                .into_iter()
                .for_each(|it| self.spirv.require(it));
        }
        // Whether it holds depths is not known.
        let numbers =
            [2, arrayed.into(), multisampled.into(), 1 + u32::from(is_storage)].map(literal);
        let head = [self.scalar_type(view.texel).into(), dim.into()];
        Ok(self.spirv.intern_type(
            Op::TypeImage,
            head.into_iter().chain(numbers).chain([format.into()]).collect(),
        ))
    }

    pub(super) fn image_access(&mut self, call: Call, descriptor: Descriptor) -> Result<Held> {
        use Intrinsic::*;
        let extent = Extent::of(&descriptor.declaration.view)?;
        match call.intrinsic {
            TextureLoad | BufferLoad => self.load_texel(call, &descriptor, extent),
            TextureStore | TextureStoreSample | BufferStore => {
                self.store_texel(call, &descriptor, extent).map(|()| Held::Nothing)
            }
            AtomicBinary | AtomicCompareExchange => self.image_atomic(call, descriptor, extent),
            Dimensions => self.image_size(call, &descriptor, extent),
            TextureSamplePosition => self.sample_position(call, &descriptor),
            _ => damaged("an access to a texture"),
        }
    }

    fn load_texel(&mut self, call: Call, descriptor: &Descriptor, extent: Extent) -> Result<Held> {
        let (view, is_buffer) =
            (descriptor.declaration.view, call.intrinsic == Intrinsic::BufferLoad);
        let mut coordinates = Vec::new();
        for axis in 0..extent.coordinates() as usize {
            let mut coordinate = self.index(call.at(if is_buffer { 1 } else { 2 + axis })?)?;
            let offset = call.arguments.get(5 + axis).filter(|_| axis < extent.axes() as usize);
            if let Some(&offset) = offset.filter(|&&it| self.is_given(it)) {
                let offset = self.index(offset)?;
                coordinate = self.op(Op::IAdd, Scalar::U32, &[coordinate, offset]);
            }
            coordinates.push(coordinate);
        }
        let mut extras = Extras::default();
        if extent.multisampled || !is_buffer && !view.is_writable() {
            let kind = if extent.multisampled { ImageOperands::SAMPLE } else { ImageOperands::LOD };
            extras.add(kind, self.index(call.at(1)?)?);
        }
        if view.is_writable() && self.format_of(descriptor) == ImageFormat::Unknown {
            self.spirv.require(Capability::StorageImageReadWithoutFormat);
        }
        let ops = match view.is_writable() {
            true => [Op::ImageRead, Op::ImageSparseRead],
            false => [Op::ImageFetch, Op::ImageSparseFetch],
        };
        let fixed = [self.load_opaque(descriptor)?.0, self.vector(Scalar::U32, &coordinates)];
        self.texel(call, ops, (view.texel, 4), extras.after(&fixed))
    }

    /// Whether an optional argument is neither undefined nor zero.
    pub(super) fn is_given(&self, value: Value) -> bool {
        !self.module.is_undefined(value) && self.module.bits(value) != Some(0)
    }

    /// Reads a texel of `length` numbers by the first of `ops`, or with its residency by the second.
    pub(super) fn texel(
        &mut self,
        call: Call,
        ops: [Op; 2],
        (scalar, length): (Scalar, u32),
        operands: Vec<Operand>,
    ) -> Result<Held> {
        let ty = self.vector_type(scalar, length);
        let (texel, status) = if call.uses(4) {
            self.spirv.require(Capability::SparseResidency);
            let pair = self.spirv.intern_type(Op::TypeStruct, ids([self.common.uint, ty]));
            let both = self.emit_with(ops[1], pair, operands);
            (
                self.emit_with(Op::CompositeExtract, ty, vec![both.into(), literal(1)]),
                self.extract(Scalar::U32, both, 0),
            )
        } else {
            (self.emit_with(ops[0], ty, operands), Id(0))
        };
        self.fields(call, 5, |this, at| match at {
            4 => Ok(Held::Number(status)),
            // DXIL reads a 64-bit texel as two words.
            _ if scalar.size() == 8 && call.ty.bits() == 32 => {
                let wide = this.extract(scalar, texel, at / 2);
                Ok(Held::Number(this.halves(wide)[at as usize % 2]))
            }
            _ => {
                let number = if length == 1 { texel } else { this.extract(scalar, texel, at) };
                this.number_from(number, scalar, call.ty)
            }
        })
    }

    fn store_texel(&mut self, call: Call, descriptor: &Descriptor, extent: Extent) -> Result<()> {
        let scalar = descriptor.declaration.view.texel;
        let values = call.range(if call.intrinsic == Intrinsic::BufferStore { 3 } else { 4 }, 4)?;
        let texel = if scalar.size() == 8 && self.module.type_of(values[0]).bits() == 32 {
            let halves = [self.index(values[0])?, self.index(values[1])?];
            let wide = self.joined(halves, scalar);
            self.vector(scalar, &[wide; 4])
        } else {
            self.vector_of(values, scalar)?
        };
        let mut extras = Extras::default();
        if extent.multisampled {
            let sample = call.arguments.get(9).map(|&sample| self.index(sample)).transpose()?;
            extras.add(ImageOperands::SAMPLE, sample.unwrap_or_else(|| self.uint(0)));
        }
        if self.format_of(descriptor) == ImageFormat::Unknown {
            self.spirv.require(Capability::StorageImageWriteWithoutFormat);
        }
        let coordinates = self.vector_of(call.range(1, extent.coordinates())?, Scalar::U32)?;
        let image = self.load_opaque(descriptor)?.0;
        self.effect_with(Op::ImageWrite, extras.after(&[image, coordinates, texel]));
        Ok(())
    }

    fn image_atomic(
        &mut self,
        call: Call,
        mut descriptor: Descriptor,
        extent: Extent,
    ) -> Result<Held> {
        let view = descriptor.declaration.view;
        // A heap's handle does not say that its texels have 64 bits.
        if call.ty == Type::I64 && self.is_heap(descriptor.target) {
            descriptor = self.viewed_as(&descriptor, View { texel: Scalar::U64, ..view });
        }
        self.needs.insert(Need::ImageAtomics(descriptor.target));
        let ((atomic, first, values), scalar) =
            (self.atomic_arguments(call)?, descriptor.declaration.view.texel);
        if scalar == Scalar::F32 && atomic != Some(crate::llvm::Atomic::Exchange) {
            return unsupported(
                "an atomic other than an exchange on a texture or typed buffer of floats",
            );
        }
        let coordinates = self.vector_of(call.range(first, extent.coordinates())?, Scalar::U32)?;
        let operands = [self.opaque_pointer(&descriptor)?.0, coordinates, self.uint(0)];
        let texel = self.scalar_type(scalar);
        let ty = self.spirv.pointer_type(StorageClass::Image, texel);
        let pointer = self.emit(Op::ImageTexelPointer, ty, &operands);
        self.atomic((pointer, scalar), Scope::Device, atomic, &values)
    }

    /// The last field is the number of levels or samples.
    fn image_size(&mut self, call: Call, descriptor: &Descriptor, extent: Extent) -> Result<Held> {
        self.spirv.require(Capability::ImageQuery);
        let image = self.load_opaque(descriptor)?.0;
        let has_levels = !descriptor.declaration.view.is_writable()
            && !extent.multisampled
            && extent.dimension != Dimension::Buffer;
        let length = extent.coordinates() - u32::from(extent.dimension == Dimension::Cube);
        let ty = self.vector_type(Scalar::U32, length);
        let size = match has_levels {
            true => self
                .index(call.at(1)?)
                .map(|level| self.emit(Op::ImageQuerySizeLod, ty, &[image, level]))?,
            false => self.emit(Op::ImageQuerySize, ty, &[image]),
        };
        self.fields(call, 4, |this, at| {
            Ok(Held::Number(match at {
                0 if length == 1 => size,
                _ if at < length => this.extract(Scalar::U32, size, at),
                3 if extent.multisampled => this.op(Op::ImageQuerySamples, Scalar::U32, &[image]),
                3 if has_levels => this.op(Op::ImageQueryLevels, Scalar::U32, &[image]),
                _ => this.uint((at == 3).into()),
            }))
        })
    }

    /// Vulkan cannot ask a texture, so this gives the standard pattern, and 0 past its end.
    fn sample_position(&mut self, call: Call, descriptor: &Descriptor) -> Result<Held> {
        self.spirv.require(Capability::ImageQuery);
        let (image, sample) = (self.load_opaque(descriptor)?.0, self.index(call.at(1)?)?);
        let count = self.op(Op::ImageQuerySamples, Scalar::U32, &[image]);
        let first = self.with_constant(Op::IAdd, count, u32::MAX);
        let index = self.op(Op::IAdd, Scalar::U32, &[first, sample]);
        let tests = [
            self.op(Op::ULessThan, Scalar::Bool, &[sample, count]),
            self.with_constant(Op::ULessThan, count, 17),
        ];
        let (exists, zero) = (self.op(Op::LogicalAnd, Scalar::Bool, &tests), self.uint(0));
        let index = self.op(Op::Select, Scalar::U32, &[exists, index, zero]);

        let (class, pair) = (StorageClass::Private, self.vector_type(Scalar::F32, 2));
        let positions = SAMPLE_POSITIONS.map(|(x, y)| {
            let parts = [x, y].map(|it| self.float(Scalar::F32, f64::from(it) / 16.0));
            self.vector(Scalar::F32, &parts)
        });
        let array = self.spirv.array_type(pair, positions.len() as u32);
        let contents = self.spirv.intern_constant(Op::ConstantComposite, array, ids(positions));
        let ty = self.spirv.pointer_type(class, array);
        let table = self.spirv.add_global(Op::Variable, ty, vec![class.into(), contents.into()]);
        let pointer = self.chain(class, pair, table, &[index]);
        let position = self.emit(Op::Load, pair, &[pointer]);
        self.fields(call, 2, |this, at| Ok(Held::Number(this.extract(Scalar::F32, position, at))))
    }
}
