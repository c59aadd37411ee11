//! A module's descriptors, push constants and shader record, and the blocks behind its addresses.

use std::ops::Range;

use bake_interface::contract::{Binding, Site};
use bake_interface::{Block, Count, Dimension, Image, ResourceKind, Type, filled};
use rspirv::spirv::{Decoration, Dim, ImageFormat, Op, StorageClass};

use super::Result;
use super::types::Types;
use super::uses::Uses;
use crate::spirv::{HasId, Id, ImageType, Inst, Lookup, Shape, TypeId};

pub fn read(types: &Types, uses: &Uses) -> Result<Vec<Binding>> {
    let mut bindings = Vec::new();
    for variable in types.spirv.variables() {
        bindings.extend(of_variable(types, variable, uses)?);
    }
    bindings.extend(behind_addresses(types, uses)?);
    Ok(bindings)
}

fn of_variable(types: &Types, variable: Id, uses: &Uses) -> Result<Vec<Binding>> {
    use StorageClass::{PushConstant, ShaderRecordBufferKHR, StorageBuffer, Uniform};
    let spirv = types.spirv;
    let (class, number) = (spirv.class_of(variable), |it| spirv.number(variable, it).unwrap_or(0));
    let site = match class {
        Some(PushConstant) => Site::PushConstants,
        Some(ShaderRecordBufferKHR) => Site::ShaderRecord,
        Some(Uniform | StorageBuffer | StorageClass::UniformConstant) => Site::Descriptor {
            set: number(Decoration::DescriptorSet),
            binding: number(Decoration::Binding),
        },
        _ => return Ok(Vec::new()),
    };
    let mut ty = spirv.content_type(variable).map_err(|missing| missing.to_string())?;
    let (mut count, mut dimensions) = (Count::One, 0);
    while let Shape::Array { element, length } = types.shape(ty, dimensions)? {
        let total = count.fixed().zip(length).map(|(outer, inner)| outer.saturating_mul(inner));
        (ty, count, dimensions) =
            (element, total.map_or(Count::Unsized, Count::Array), dimensions + 1);
    }
    // A GLSL block with no instance name goes by the name of its type.
    let name = Some(types.name(variable)?).filter(|name| !name.is_empty());
    let plain = Binding {
        name: name.unwrap_or(types.name(ty)?).into(),
        site,
        count,
        is_used: uses.globals.contains(&variable),
        is_written: uses.written.contains(&variable),
        ..Binding::default()
    };
    let of_kind = |kind| Binding { kind, ..plain.clone() };
    let of_image = |image| {
        let attachment = spirv.number(variable, Decoration::InputAttachmentIndex);
        let (kind, image) = describe_image(types, image, attachment);
        Binding { image: Some(image), ..of_kind(kind) }
    };
    // A sampler has no type that says it compares, unless it is combined with a depth image.
    let sampler = |image: Option<TypeId>| {
        let depth = image.and_then(|it| spirv.global(it)?.literal_at(2).ok());
        let compares = depth == Some(1) || uses.compared.contains(&variable);
        Binding { compares, ..of_kind(ResourceKind::Sampler) }
    };
    Ok(match spirv.shape(ty) {
        Shape::Sampler => vec![sampler(None)],
        Shape::AccelerationStructure => vec![of_kind(ResourceKind::AccelerationStructure)],
        Shape::Image(image) => vec![of_image(image)],
        Shape::SampledImage { image: inner } => match spirv.shape(inner) {
            Shape::Image(image) if image.dim == Dim::DimBuffer => vec![of_image(image)],
            Shape::Image(image) => vec![of_image(image), sampler(Some(inner))],
            _ => return Err("the SPIR-V has a combined sampler with no image".into()),
        },
        _ => {
            let is_storage = class == Some(StorageBuffer) || spirv.has(ty, Decoration::BufferBlock);
            let kind =
                if is_storage { ResourceKind::StorageBuffer } else { ResourceKind::UniformBuffer };
            let block = types.block(ty)?;
            let paths = uses.paths.get(&variable).into_iter().flatten();
            let inside = paths.map(|path| path.get(dimensions as usize..).unwrap_or_default());
            let reached = Some(inside.map(|path| bytes_at(&block, path)).collect());
            vec![Binding { block: Some(block), reached, ..of_kind(kind) }]
        }
    })
}

fn describe_image(types: &Types, ty: ImageType, attachment: Option<u32>) -> (ResourceKind, Image) {
    let kind = match (ty.dim, ty.storage) {
        (Dim::DimSubpassData, _) => ResourceKind::InputAttachment,
        (Dim::DimBuffer, true) => ResourceKind::StorageTexelBuffer,
        (Dim::DimBuffer, false) => ResourceKind::UniformTexelBuffer,
        (_, true) => ResourceKind::StorageImage,
        (_, false) => ResourceKind::Texture,
    };
    let format = Some(ty.format).filter(|&format| format != ImageFormat::Unknown);
    let image = filled!(Image {
        dimension: match ty.dim {
            Dim::Dim1D => Dimension::D1,
            Dim::Dim3D => Dimension::D3,
            Dim::DimCube => Dimension::Cube,
            Dim::DimBuffer => Dimension::Buffer,
            _ => Dimension::D2,
        },
        arrayed: ty.arrayed,
        multisampled: ty.multisampled,
        scalar: match types.spirv.shape(ty.texel) {
            Shape::Scalar(scalar) => scalar,
            _ => Default::default(),
        },
        format: format.map(|format| format!("{format:?}").to_lowercase()),
        attachment,
    });
    (kind, image)
}

/// The bytes that a path may lead to. A run-time index stands for all of its array.
fn bytes_at(block: &Block, path: &[Option<u32>]) -> Range<u32> {
    let mut path = path.iter().map_while(|&index| index);
    let Some(first) = path.next().and_then(|index| block.members.get(index as usize)) else {
        return 0..u32::MAX;
    };
    let (mut start, mut ty) = (first.offset, &first.ty);
    for index in path {
        let (offset, part) = match ty {
            Type::Struct(block) if let Some(member) = block.members.get(index as usize) => {
                (member.offset, &member.ty)
            }
            Type::Array { element, stride, .. } => (stride.saturating_mul(index), &**element),
            Type::Vector { scalar, .. } => {
                let start = start.saturating_add(scalar.size().saturating_mul(index));
                return start..start.saturating_add(scalar.size());
            }
            _ => break,
        };
        (start, ty) = (start.saturating_add(offset), part);
    }
    let is_unsized = matches!(ty, Type::Array { length: None, .. });
    start..if is_unsized { u32::MAX } else { start.saturating_add(ty.size()) }
}

/// GLSL marks the block that an address leads to. HLSL casts an integer to a pointer.
fn behind_addresses(types: &Types, uses: &Uses) -> Result<Vec<Binding>> {
    let spirv = types.spirv;
    let casts = spirv.body().filter(|inst| matches!(inst.op(), Op::ConvertUToPtr | Op::Bitcast));
    let cast_to = hashbrown::HashSet::<TypeId>::from_iter(casts.flat_map(Inst::ty));
    let pointers = spirv.types_global_values.iter().filter(|inst| {
        inst.op() == Op::TypePointer && inst.class() == Some(StorageClass::PhysicalStorageBuffer)
    });
    let mut bindings = Vec::new();
    for pointer in pointers.filter(|pointer| pointer.id().is_in(&uses.globals)) {
        let (Ok(id), Ok(pointee)) = (pointer.id(), pointer.type_at(1)) else { continue };
        let is_root = spirv.has(pointee, Decoration::Block) || cast_to.contains(&TypeId(id.0));
        if is_root && matches!(types.shape(pointee, 0)?, Shape::Struct(_)) {
            let block = types.block(pointee)?;
            bindings.push(Binding {
                name: block.name.clone(),
                site: Site::Address,
                kind: ResourceKind::StorageBuffer,
                block: Some(block),
                is_used: true,
                ..Binding::default()
            });
        }
    }
    Ok(bindings)
}
