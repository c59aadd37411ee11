//! Takes back the image formats that the compilers guess from texel types.
//!
//! `RWTexture2D<float4>` becomes `Rgba32f`, which on Vulkan is wrong for any other view. So a
//! format stays only if the source states it or atomics need it.

use bake_interface::Scalar;
use hashbrown::{HashMap, HashSet};
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Dim, ImageFormat, Op};

use super::resources::Resource;
use crate::Diagnostic;
use crate::diagnostic::Result;
use crate::passes::retype::retype;
use crate::spirv::{HasId, Id, Inst, Lookup, Missing, Shape, Spirv, TypeId};

const FORMAT_OPERAND: usize = 6;

pub fn settle(spirv: &mut Spirv, resources: &[Resource]) -> Result<()> {
    let atomic = variables_with_atomics(spirv);
    let mut changes = Vec::new();
    for &Resource { variable, declaration, .. } in resources {
        let content = spirv.content_type(variable);
        let Shape::Image(image) = spirv.shape(spirv.innermost(content)) else { continue };
        let attributes = declaration.map_or(&[][..], |declaration| &declaration.attributes);
        let stated = attributes.iter().find(|attribute| attribute.name == "vk::image_format");
        let is_wide = matches!(spirv.scalar_of(image.texel), Some(Scalar::I64 | Scalar::U64));
        let format = match stated {
            Some(stated) => format_named(stated.argument)?,
            None if atomic.contains(&variable) || is_wide => continue,
            None if attributes
                .iter()
                .any(|attribute| attribute.name.starts_with("spv::format_")) =>
            {
                continue;
            }
            None => ImageFormat::Unknown,
        };
        if format != image.format {
            changes.push((variable, with_format(spirv, content?, format)?));
            if format != ImageFormat::Unknown {
                spirv.require(Capability::StorageImageExtendedFormats);
            }
        }
    }
    retype(spirv, &changes)?;
    require_capabilities(spirv);
    Ok(())
}

pub fn format_named(name: &str) -> Result<ImageFormat> {
    let spelt = if name == "r11g11b10f" { "r11fg11fb10f" } else { name };
    let mut formats = (0..).map_while(ImageFormat::from_u32);
    let format = formats.find(|format| format!("{format:?}").eq_ignore_ascii_case(spelt));
    format.ok_or_else(|| Diagnostic::error(format!("unknown `vk::image_format` \"{name}\"")).into())
}

fn variables_with_atomics(spirv: &Spirv) -> HashSet<Id> {
    let mut bases = HashMap::<Id, Id>::new();
    let mut found = HashSet::new();
    for inst in spirv.body() {
        let Ok(pointer) = inst.id_at(0) else { continue };
        let base = bases.get(&pointer).copied().unwrap_or(pointer);
        if inst.is_access_chain() || inst.op() == Op::CopyObject {
            bases.extend(inst.id().map(|id| (id, base)));
        } else if inst.op() == Op::ImageTexelPointer {
            found.insert(base);
        }
    }
    found
}

/// `ty`, an image or an array of them, with another format.
fn with_format(spirv: &mut Spirv, ty: TypeId, format: ImageFormat) -> Result<TypeId> {
    let inst = spirv.global(ty).ok_or(Missing("an image type"))?;
    let (op, mut operands) = (inst.op(), inst.operands.clone());
    if op == Op::TypeImage {
        operands[FORMAT_OPERAND] = Operand::ImageFormat(format);
    } else {
        operands[0] = Operand::from(with_format(spirv, inst.type_at(0)?, format)?);
    }
    Ok(spirv.find_or_add_type(op, operands))
}

fn require_capabilities(spirv: &mut Spirv) {
    let has_no_format = |inst: &&rspirv::dr::Instruction| {
        matches!(spirv.shape(inst.ty()), Shape::Image(image)
            if image.format == ImageFormat::Unknown && image.dim != Dim::DimSubpassData)
    };
    let images: HashSet<Id> = spirv.body().filter(has_no_format).flat_map(HasId::id).collect();
    let needed = spirv.body().filter_map(|inst| match inst.op() {
        Op::ImageRead | Op::ImageSparseRead if inst.id_at(0).is_in(&images) => {
            Some(Capability::StorageImageReadWithoutFormat)
        }
        Op::ImageWrite if inst.id_at(0).is_in(&images) => {
            Some(Capability::StorageImageWriteWithoutFormat)
        }
        _ => None,
    });
    for capability in needed.collect::<Vec<_>>() {
        spirv.require(capability);
    }
}
