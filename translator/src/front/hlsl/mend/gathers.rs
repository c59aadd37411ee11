//! Gives a gather with four offsets Direct3D's meaning.
//!
//! Vulkan's `ConstOffsets` takes the same corner from each of the four footprints. Direct3D takes
//! component i from footprint i, so this makes four gathers, as DXC does for offsets that vary.

use rspirv::spirv::{ImageOperands, Op};

use crate::diagnostic::Result;
use crate::passes::gather_offsets::{MASK, mask_with_four_offsets};
use crate::spirv::{Code, HasId, Id, Inst, Missing, Shape, Spirv, TypeId, ids, rewrite};

pub(super) fn split(spirv: &mut Spirv) -> Result<()> {
    if !spirv.body().any(|inst| mask_with_four_offsets(inst).is_some()) {
        return Ok(());
    }
    rewrite(spirv, |code, inst| {
        let Some(mask) = mask_with_four_offsets(&inst) else { return Ok(Some(inst)) };
        let (ty, offsets) = (inst.ty()?, inst.id_at(MASK + 1)?);
        let mut gather = |index| -> Result<Id> {
            let (kind, offset) = offset(code, offsets, index)?;
            let mut operands = inst.operands.clone();
            operands[MASK] = mask.difference(ImageOperands::CONST_OFFSETS).union(kind).into();
            operands[MASK + 1] = offset.into();
            Ok(code.value(inst.op(), ty, operands))
        };
        let gathers = [gather(0)?, gather(1)?, gather(2)?, gather(3)?];
        if let Shape::Struct(parts) = code.spirv.shape(inst.ty()) {
            let statuses = gathers.map(|gather| code.extract(parts[0], gather, 0));
            let status = worst_status(code, parts[0], statuses);
            let texels = gathers.map(|gather| code.extract(parts[1], gather, 1));
            let texels = diagonal(code, parts[1], texels)?;
            code.value(Op::CompositeConstruct, inst.ty()?, ids([status, texels]));
        } else {
            diagonal(code, ty, gathers)?;
        }
        code.define_last_as(inst.id()?);
        Ok(None)
    })
}

/// glslang also writes `ConstOffsets` for offsets that are not constant.
fn offset(code: &mut Code, offsets: Id, index: u32) -> Result<(ImageOperands, Id)> {
    Ok(match code.spirv.global(offsets).filter(|all| all.op() == Op::ConstantComposite) {
        Some(all) => (ImageOperands::CONST_OFFSET, all.id_at(index as usize)?),
        None => {
            let ty = code.spirv.innermost(code.type_of(offsets))?;
            (ImageOperands::OFFSET, code.extract(ty, offsets, index))
        }
    })
}

fn diagonal(code: &mut Code, ty: TypeId, vectors: [Id; 4]) -> Result<Id> {
    let (scalar, _) = code.spirv.shape(ty).elements().ok_or(Missing("a vector"))?;
    let parts = [0, 1, 2, 3].map(|index| code.extract(scalar, vectors[index as usize], index));
    Ok(code.value(Op::CompositeConstruct, ty, ids(parts)))
}

/// A residency code that says "mapped" only if all four do.
fn worst_status(code: &mut Code, ty: TypeId, [first, others @ ..]: [Id; 4]) -> Id {
    let boolean = code.spirv.bool_type();
    others.into_iter().fold(first, |worst, next| {
        let is_mapped = code.value(Op::ImageSparseTexelsResident, boolean, ids([worst]));
        code.value(Op::Select, ty, ids([is_mapped, next, worst]))
    })
}
