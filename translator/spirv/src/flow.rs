//! Follows pointers and handles back to the variables that they come from.

use hashbrown::{HashMap, HashSet};
use rspirv::dr::Instruction;
use rspirv::spirv::Op;

use crate::{HasId, Id, Inst, Lookup, Maybe, Shape, Spirv, TypeId};

/// For each pointer, image or sampler, the ids that it was made from.
pub struct Flow(HashMap<Id, Vec<Id>>);

impl Flow {
    pub fn new(spirv: &Spirv) -> Self {
        let parameters = spirv.functions.iter().flat_map(|f| f.id().map(|id| (id, &f.parameters)));
        let parameters: HashMap<_, _> = parameters.collect();
        let mut sources = HashMap::<Id, Vec<Id>>::new();
        for inst in spirv.body() {
            if inst.op() == Op::FunctionCall {
                let callee = inst.id_at(0).look_up(&parameters).copied().into_iter().flatten();
                for (parameter, argument) in callee.flat_map(HasId::id).zip(inst.ids().skip(1)) {
                    sources.entry(parameter).or_default().push(argument);
                }
            } else if let Some(count) = Self::source_count(spirv, inst) {
                sources.extend(inst.id().map(|id| (id, inst.ids().take(count).collect())));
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

    /// `ids`, and every pointer, handle and variable that they were made from.
    pub fn sources(&self, ids: impl IntoIterator<Item = Id>) -> HashSet<Id> {
        reachable(ids, |id| Some(self.0.get(&id)?.iter().copied()))
    }
}

/// `roots`, and every id that `next` leads to from them in any number of steps.
pub fn reachable<I: Iterator<Item = Id>>(
    roots: impl IntoIterator<Item = Id>,
    next: impl Fn(Id) -> Option<I>,
) -> HashSet<Id> {
    let mut pending = Vec::from_iter(roots);
    let mut found = HashSet::with_capacity(pending.len() / 2);
    while let Some(id) = pending.pop() {
        if found.insert(id) {
            pending.extend(next(id).into_iter().flatten());
        }
    }
    found
}

fn is_handle(spirv: &Spirv, ty: impl Maybe<TypeId>) -> bool {
    use Shape::{AccelerationStructure, Image, SampledImage, Sampler};
    matches!(spirv.shape(ty), Image(_) | Sampler | SampledImage { .. } | AccelerationStructure)
}
