//! Gives the input sample mask Vulkan's meaning on Direct3D 12 and Metal. In a shader that runs
//! for each sample, theirs has all the pixel's covered samples, and Vulkan's only the one.
//!
//! ```text
//! gl_SampleMaskIn[0]   ->   gl_SampleMaskIn[0] & 1 << gl_SampleID
//! ```

use hashbrown::{HashMap, HashSet};
use rspirv::dr::Instruction;
use rspirv::spirv::{BuiltIn, Capability, Decoration, Op, StorageClass};

use crate::diagnostic::Result;
use crate::spirv::{
    Code, Flow, HasId, Id, Inst, Lookup, Shape, Spirv, ids, literal, reachable, rewrite,
};

/// The input mask, if the code reads it and runs for each sample.
fn read_for_each_sample(spirv: &Spirv) -> Option<Id> {
    let inputs = || spirv.interface_in(StorageClass::Input);
    let mask = inputs().find(|&it| spirv.builtin(it) == Some(BuiltIn::SampleMask))?;
    let is_of_sample =
        |it| matches!(spirv.builtin(it), Some(BuiltIn::SampleId | BuiltIn::SamplePosition));
    let runs_for_each = inputs().any(is_of_sample) || spirv.decorates_any(Decoration::Sample);
    (runs_for_each && spirv.used().contains(&mask)).then_some(mask)
}

/// Whether code that runs for each sample may depend on the mask's bits for other samples. It does
/// not if it only tests its own bit, or passes the mask on as its output mask.
pub fn needs_other_samples(spirv: &Spirv) -> bool {
    let Some(mask) = read_for_each_sample(spirv) else { return false };
    let mut users = HashMap::<Id, Vec<&Instruction>>::new();
    for inst in spirv.body() {
        inst.ids().for_each(|id| users.entry(id).or_default().push(inst));
    }
    let users = |id: Id| users.get(&id).into_iter().flatten().copied();
    let follow = |roots: Vec<Id>, keeps: &dyn Fn(&Instruction) -> bool| {
        let is_copy = |it: &Instruction| matches!(it.op(), Op::Load | Op::Bitcast);
        let kept = |id| users(id).filter(|it| is_copy(it) || keeps(it)).flat_map(HasId::id);
        reachable(roots, |id| Some(kept(id)))
    };
    let is_and_with = |inst: &Instruction, value| {
        inst.op() == Op::BitwiseAnd && inst.ids().any(|it| spirv.fixed_value(it) == Some(value))
    };

    let inputs = spirv.interface_in(StorageClass::Input);
    let sample = inputs.filter(|&it| spirv.builtin(it) == Some(BuiltIn::SampleId)).collect();
    let sample = follow(sample, &|it| is_and_with(it, 31));
    let shifts = |inst: &Instruction, op| inst.op() == op && inst.id_at(1).is_in(&sample);
    let own_bits = spirv
        .body()
        .filter(|it| shifts(it, Op::ShiftLeftLogical) && spirv.fixed_value(it.id_at(0)) == Some(1));
    let own_bits = follow(own_bits.flat_map(HasId::id).collect(), &|_| false);
    let keeps_own_bit = |inst: &Instruction| {
        let is_tested = || inst.id().into_iter().flat_map(users).all(|it| is_and_with(it, 1));
        inst.op() == Op::BitwiseAnd && inst.ids().any(|it| own_bits.contains(&it))
            || shifts(inst, Op::ShiftRightLogical) && is_tested()
    };

    let keeps_bits_in_place = |inst: &Instruction| {
        let is_bitwise = matches!(inst.op(), Op::BitwiseAnd | Op::BitwiseOr);
        // The mask is an array of one word.
        let wraps = matches!(inst.op(), Op::CompositeExtract | Op::CompositeConstruct);
        inst.is_access_chain() || wraps || is_bitwise && !keeps_own_bit(inst)
    };
    let (masks, flow) = (follow(vec![mask], &keeps_bits_in_place), Flow::new(spirv));
    let is_output = |inst: &Instruction| {
        let is_mask = |&it: &Id| spirv.builtin(it) == Some(BuiltIn::SampleMask);
        inst.op() == Op::Store && flow.sources(inst.id_at(0)).iter().any(is_mask)
    };
    let is_harmless =
        |it: &Instruction| it.id().is_in(&masks) || keeps_own_bit(it) || is_output(it);
    !masks.iter().flat_map(|&id| users(id)).all(is_harmless)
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
