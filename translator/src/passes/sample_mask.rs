//! Gives the input sample mask Vulkan's meaning on Direct3D 12 and Metal. In a shader that runs
//! for each sample, theirs has all the pixel's covered samples, and Vulkan's only the one.
//!
//! ```text
//! gl_SampleMaskIn[0]   ->   gl_SampleMaskIn[0] & 1 << gl_SampleID
//! ```

use hashbrown::HashSet;
use rspirv::spirv::{BuiltIn, Capability, Decoration, Op, StorageClass};

use crate::diagnostic::Result;
use crate::spirv::{Code, HasId, Id, Inst, Lookup, Shape, Spirv, ids, literal, rewrite};

/// The input mask, if the code reads it and runs for each sample.
pub fn read_for_each_sample(spirv: &Spirv) -> Option<Id> {
    let inputs = || spirv.interface_in(StorageClass::Input);
    let mask = inputs().find(|&it| spirv.builtin(it) == Some(BuiltIn::SampleMask))?;
    let is_of_sample =
        |it| matches!(spirv.builtin(it), Some(BuiltIn::SampleId | BuiltIn::SamplePosition));
    let runs_for_each = inputs().any(is_of_sample) || spirv.decorates_any(Decoration::Sample);
    (runs_for_each && spirv.used().contains(&mask)).then_some(mask)
}

pub fn run(spirv: &mut Spirv) -> Result<()> {
    let Some(mask) = read_for_each_sample(spirv) else { return Ok(()) };
    let word = spirv.uint_type();
    let sample = spirv.builtin_input(BuiltIn::SampleId, word);
    spirv.decorate(sample, Decoration::Flat, &[]);
    spirv.require(Capability::SampleRateShading);
    let mut pointers = HashSet::from([mask]);
    rewrite(spirv, |code, inst| {
        if !inst.id_at(0).is_in(&pointers) {
            return Ok(Some(inst));
        }
        if inst.op() != Op::Load {
            pointers.extend(inst.id());
            return Ok(Some(inst));
        }
        let loaded = code.value(Op::Load, inst.ty()?, inst.operands.clone());
        if let Shape::Array { element, .. } = code.spirv.shape(inst.ty()) {
            let first = code.extract(element, loaded, 0);
            let operands = vec![own_bit(code, first, sample)?.into(), loaded.into(), literal(0)];
            code.value(Op::CompositeInsert, inst.ty()?, operands);
        } else {
            own_bit(code, loaded, sample)?;
        }
        code.define_last_as(inst.id()?);
        Ok(None)
    })
}

fn own_bit(code: &mut Code, mask: Id, sample: Id) -> Result<Id> {
    let ty = code.type_of(mask)?;
    let (one, sample) =
        (code.spirv.constant(ty, 1), code.load(code.spirv.content_type(sample)?, sample));
    let bit = code.value(Op::ShiftLeftLogical, ty, ids([one, sample]));
    Ok(code.value(Op::BitwiseAnd, ty, ids([mask, bit])))
}
