//! Makes textures of storage images that are only read, for a host that binds them as textures.
//!
//! ```text
//! OpImageRead %image %at     ->  OpImageFetch %texture %at Lod 0
//! OpImageQuerySize %image    ->  OpImageQuerySizeLod %texture 0
//! ```

use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Decoration, ImageFormat, ImageOperands, Op};

use crate::diagnostic::Result;
use crate::passes::retype::retype;
use crate::spirv::{Id, Inst, Lookup, Spirv, TypeId, literal, rewrite};

const SAMPLED_OPERAND: usize = 5;

/// `variables` hold single images that are no cubes, in inlined code.
pub fn run(spirv: &mut Spirv, variables: &[Id]) -> Result<()> {
    let changes: Vec<_> = variables.iter().map(|&id| (id, texture_type(spirv, id))).collect();
    retype(spirv, &changes)?;
    rewrite(spirv, |code, mut inst| {
        let image = code.spirv.image_type(code.type_of(inst.id_at(0)));
        let Some(image) = image.filter(|image| !image.storage) else { return Ok(Some(inst)) };
        match inst.op() {
            op @ (Op::ImageRead | Op::ImageSparseRead) => {
                let is_sparse = op == Op::ImageSparseRead;
                inst.set_op(if is_sparse { Op::ImageSparseFetch } else { Op::ImageFetch });
                if !image.multisampled {
                    let level = Operand::from(code.spirv.uint(0));
                    inst.operands.truncate(2);
                    inst.operands.extend([ImageOperands::LOD.into(), level]);
                }
            }
            Op::ImageQuerySize if !image.multisampled => {
                inst.set_op(Op::ImageQuerySizeLod);
                inst.operands.push(Operand::from(code.spirv.uint(0)));
            }
            _ => {}
        }
        Ok(Some(inst))
    })?;
    let for_storage = [
        Decoration::NonWritable,
        Decoration::NonReadable,
        Decoration::Coherent,
        Decoration::Volatile,
        Decoration::Restrict,
    ];
    spirv.edit(|module| {
        module.annotations.retain(|note| {
            !note.id_at(0).is_in(variables)
                || !for_storage.iter().any(|&each| note.operands.contains(&each.into()))
        })
    });
    if !spirv.body().any(|inst| matches!(inst.op(), Op::ImageRead | Op::ImageSparseRead)) {
        spirv.unrequire(Capability::StorageImageReadWithoutFormat);
    }
    if spirv.has_capability(Capability::Image1D) {
        spirv.require(Capability::Sampled1D);
    }
    Ok(())
}

fn texture_type(spirv: &mut Spirv, variable: Id) -> TypeId {
    let image = spirv.global(spirv.content_type(variable));
    let mut operands = image.map(|inst| inst.operands.clone()).unwrap_or_default();
    operands.truncate(SAMPLED_OPERAND);
    operands.extend([literal(1), ImageFormat::Unknown.into()]);
    spirv.find_or_add_type(Op::TypeImage, operands)
}
