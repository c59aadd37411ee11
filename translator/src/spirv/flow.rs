//! Follows pointers and handles back to the variables that they come from.

use hashbrown::{HashMap, HashSet};
use rspirv::dr::Instruction;
use rspirv::spirv::{Op, Word};

use super::{Inst, Shape, Spirv};

/// For each pointer, image or sampler, the ids that it was made from.
pub struct Flow(HashMap<Word, Vec<Word>>);

impl Flow {
    pub fn new(spirv: &Spirv) -> Self {
        let functions = spirv.module.functions.iter();
        let parameters: HashMap<_, _> = functions.map(|f| (f.def_id(), &f.parameters)).collect();
        let mut sources = HashMap::<Word, Vec<Word>>::new();
        for inst in spirv.body() {
            if inst.op() == Op::FunctionCall {
                let callee = parameters.get(&Some(inst.id_at(0))).copied().into_iter().flatten();
                for (parameter, argument) in callee.zip(inst.ids().skip(1)) {
                    sources.entry(parameter.id()).or_default().push(argument);
                }
            } else if let Some(count) = Self::source_count(spirv, inst) {
                sources.insert(inst.id(), inst.ids().take(count).collect());
            }
        }
        Self(sources)
    }

    /// How many of its first operands a pointer or handle is made from, if `inst` makes one.
    pub fn source_count(spirv: &Spirv, inst: &Instruction) -> Option<usize> {
        match inst.op() {
            Op::AccessChain
            | Op::InBoundsAccessChain
            | Op::PtrAccessChain
            | Op::ImageTexelPointer
            | Op::Image => Some(1),
            Op::SampledImage => Some(2),
            Op::Load if is_handle(spirv, inst.ty()) => Some(1),
            Op::CopyObject | Op::Select | Op::Phi => {
                let is_pointer = matches!(spirv.shape(inst.ty()), Shape::Pointer { .. });
                (is_pointer || is_handle(spirv, inst.ty())).then_some(usize::MAX)
            }
            _ => None,
        }
    }

    /// Whether `inst` picks one of several pointers or handles at run time.
    pub fn is_choice(spirv: &Spirv, inst: &Instruction) -> bool {
        matches!(inst.op(), Op::Select | Op::Phi) && Self::source_count(spirv, inst).is_some()
    }

    /// `ids` and all that they were made from.
    pub fn sources(&self, ids: impl IntoIterator<Item = Word>) -> HashSet<Word> {
        let mut found = HashSet::new();
        let mut pending: Vec<Word> = ids.into_iter().collect();
        while let Some(id) = pending.pop() {
            if found.insert(id) {
                pending.extend(self.0.get(&id).into_iter().flatten());
            }
        }
        found
    }
}

fn is_handle(spirv: &Spirv, ty: Word) -> bool {
    let op = spirv.global(ty).map(Inst::op);
    matches!(
        op,
        Some(
            Op::TypeImage
                | Op::TypeSampler
                | Op::TypeSampledImage
                | Op::TypeAccelerationStructureKHR
        )
    )
}
