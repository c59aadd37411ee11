//! Turns local variables that are only loaded and stored whole into values and phis.
//!
//! It stands in for SPIRV-Tools' `--ssa-rewrite` in large modules, and in those with loops.
//! That pass, on finding an inner loop's phi needless, forgets a later store, so the outer loop
//! carries an old value.

use hashbrown::{HashMap, HashSet};
use rspirv::dr::Function;
use rspirv::spirv::{Decoration, Op};

use crate::spirv::{HasId, Id, Inst, Lookup, Missing, Spirv, TypeId, definition, ids};

/// The first provisional id of a phi, far above the ids of any valid module.
const FIRST_PHI: u32 = u32::MAX / 2;

pub fn run(spirv: &mut Spirv) -> Result<(), Missing> {
    let types = value_types(spirv);
    let mut functions = std::mem::take(spirv.functions_mut());
    let (mut undefined, mut removed) = (HashMap::new(), HashSet::<Id>::new());
    for function in &mut functions {
        // A variable whose address another one held is free once that one is gone.
        while let Some(variables) = promotable(spirv, function, &types) {
            let mut promotion = Promotion::new(spirv, &mut undefined, function, variables);
            promotion.take_accesses(function);
            promotion.trace_back();
            promotion.drop_needless_phis();
            promotion.write(function)?;
            removed.extend(promotion.variables.keys().chain(promotion.replaced.keys()));
        }
    }
    spirv.edit(|module| {
        module.functions = functions;
        module.debug_names.retain(|inst| !inst.id_at(0).is_in(&removed));
        module.annotations.retain(|inst| !inst.id_at(0).is_in(&removed));
    });
    Ok(())
}

/// The types that a phi may have.
fn value_types(spirv: &Spirv) -> HashSet<Id> {
    let mut types = HashSet::<Id>::new();
    for inst in &spirv.types_global_values {
        let is_value = match inst.op() {
            Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector | Op::TypeMatrix => true,
            Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage | Op::TypePointer => true,
            Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV => true,
            Op::TypeArray => inst.id_at(0).is_in(&types),
            Op::TypeStruct => inst.ids().all(|member| types.contains(&member)),
            _ => false,
        };
        types.extend(inst.id().ok().filter(|_| is_value));
    }
    types
}

/// The variables that can become values, each with the type that it holds. `None` if none can.
fn promotable(
    spirv: &Spirv,
    function: &Function,
    types: &HashSet<Id>,
) -> Option<HashMap<Id, TypeId>> {
    let locals = function.blocks.first()?.instructions.iter().filter(|it| it.op() == Op::Variable);
    let typed = locals.filter_map(|inst| inst.id().ok().zip(spirv.pointee(inst.ty()).ok()));
    let mut variables: HashMap<_, _> =
        typed.filter(|&(_, ty)| types.contains(&Id::from(ty))).collect();
    for inst in function.blocks.iter().flat_map(|block| &block.instructions) {
        let is_access = matches!(inst.op(), Op::Load | Op::Store);
        inst.ids().skip(is_access.into()).for_each(|escaped| _ = variables.remove(&escaped));
    }
    (!variables.is_empty()).then_some(variables)
}

/// What a variable holds where a block starts. It has one source for each predecessor.
struct Phi {
    id: Id,
    block: usize,
    variable: Id,
    sources: Vec<Id>,
}

struct Promotion<'a> {
    spirv: &'a mut Spirv,
    /// An `OpUndef` by its type.
    undefined: &'a mut HashMap<TypeId, Id>,
    variables: HashMap<Id, TypeId>,
    predecessors: Vec<Vec<usize>>,
    is_reached: Vec<bool>,
    /// The value that each variable holds at the end of each block.
    at_end: HashMap<(usize, Id), Id>,
    /// The phis have provisional ids, so that needless ones use up none of the module's.
    phis: Vec<Phi>,
    /// The loads and needless phis, and what stands for each.
    replaced: HashMap<Id, Id>,
}

impl<'a> Promotion<'a> {
    fn new(
        spirv: &'a mut Spirv,
        undefined: &'a mut HashMap<TypeId, Id>,
        function: &Function,
        variables: HashMap<Id, TypeId>,
    ) -> Self {
        let blocks = &function.blocks;
        let by_label: HashMap<_, _> =
            blocks.iter().enumerate().filter_map(|(at, it)| Some((it.id().ok()?, at))).collect();
        let successors = |block: usize| {
            let targets = blocks[block].instructions.last().into_iter().flat_map(Inst::ids);
            targets.filter_map(|label| by_label.get(&label).copied())
        };
        let mut predecessors = vec![Vec::new(); blocks.len()];
        for block in 0..blocks.len() {
            for next in successors(block) {
                if predecessors[next].last() != Some(&block) {
                    predecessors[next].push(block);
                }
            }
        }
        let (mut is_reached, mut pending) = (vec![false; blocks.len()], vec![0]);
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut is_reached[block], true) {
                pending.extend(successors(block));
            }
        }
        let (at_end, phis, replaced) = Default::default();
        Self { spirv, undefined, variables, predecessors, is_reached, at_end, phis, replaced }
    }

    /// Removes the variables with their loads and stores, and notes what each block leaves.
    fn take_accesses(&mut self, function: &mut Function) {
        for (at, block) in function.blocks.iter_mut().enumerate() {
            block.instructions.retain(|inst| {
                let variable = if inst.op() == Op::Variable { inst.id() } else { inst.id_at(0) };
                let variable = variable.ok().filter(|it| self.variables.contains_key(it));
                let Some(variable) = variable else { return true };
                if let (Op::Load, Ok(loaded)) = (inst.op(), inst.id()) {
                    let value = self.held(at, variable);
                    self.replaced.insert(loaded, value);
                } else if let Ok(stored) = inst.id_at(1) {
                    self.at_end.insert((at, variable), stored);
                }
                false
            });
        }
    }

    /// What the block has stored so far, or else what reaches it.
    fn held(&mut self, block: usize, variable: Id) -> Id {
        if let Some(&value) = self.at_end.get(&(block, variable)) {
            return value;
        }
        let value = if block == 0 || !self.is_reached[block] {
            self.undefined(variable)
        } else {
            let id = Id(FIRST_PHI + self.phis.len() as u32);
            self.phis.push(Phi { id, block, variable, sources: Vec::new() });
            id
        };
        self.at_end.insert((block, variable), value);
        value
    }

    fn undefined(&mut self, variable: Id) -> Id {
        let ty = self.variables[&variable];
        let declare = || self.spirv.add_global(Op::Undef, ty, Vec::new());
        *self.undefined.entry(ty).or_insert_with(declare)
    }

    /// Gives each phi its sources, which may be further phis. Every store is known by now.
    fn trace_back(&mut self) {
        let mut next = 0;
        while let Some(&Phi { block, variable, .. }) = self.phis.get(next) {
            let mut from = self.predecessors[block].clone();
            from.retain(|&it| self.is_reached[it]);
            self.phis[next].sources = from.into_iter().map(|it| self.held(it, variable)).collect();
            next += 1;
        }
    }

    fn resolved(&mut self, start: Id) -> Id {
        let mut value = start;
        while let Some(&next) = self.replaced.get(&value) {
            value = next;
        }
        // Shortening the way keeps the work linear.
        let mut on_the_way = start;
        while let Some(next) = self.replaced.get_mut(&on_the_way) {
            on_the_way = std::mem::replace(next, value);
        }
        value
    }

    /// A phi that joins only itself and one other value is that value. Its users are checked again.
    fn drop_needless_phis(&mut self) {
        let mut users = HashMap::<Id, Vec<usize>>::new();
        for at in 0..self.phis.len() {
            for source in self.phis[at].sources.clone() {
                users.entry(self.resolved(source)).or_default().push(at);
            }
        }
        let mut pending = Vec::from_iter(0..self.phis.len());
        pending.sort_by_key(|&at| std::cmp::Reverse(self.phis[at].block));
        while let Some(at) = pending.pop() {
            let Phi { id, variable, .. } = self.phis[at];
            if self.replaced.contains_key(&id) {
                continue;
            }
            let sources = self.phis[at].sources.clone().into_iter();
            let mut others = sources.map(|it| self.resolved(it)).filter(|&it| it != id);
            let first = others.next();
            if others.any(|other| Some(other) != first) {
                continue;
            }
            let same = first.unwrap_or_else(|| self.undefined(variable));
            self.replaced.insert(id, same);
            let mut own = users.remove(&id).unwrap_or_default();
            own.retain(|&user| !self.replaced.contains_key(&self.phis[user].id));
            pending.extend(&own);
            users.entry(same).or_default().append(&mut own);
        }
    }

    fn write(&mut self, function: &mut Function) -> Result<(), Missing> {
        let mut kept = std::mem::take(&mut self.phis);
        kept.retain(|phi| !self.replaced.contains_key(&phi.id));
        let labels = function.blocks.iter().map(HasId::id).collect::<Result<Vec<_>, _>>()?;
        let mut heads = vec![Vec::new(); labels.len()];
        for Phi { id: provisional, block, variable, sources } in kept {
            let (id, mut sources) = (self.spirv.new_id(), sources.into_iter());
            self.replaced.insert(provisional, id);
            if self.spirv.has(variable, Decoration::RelaxedPrecision) {
                self.spirv.decorate(id, Decoration::RelaxedPrecision, &[]);
            }
            let mut operands = Vec::new();
            for from in self.predecessors[block].clone() {
                let source = self.is_reached[from].then(|| sources.next()).flatten();
                let source = source.unwrap_or_else(|| self.undefined(variable));
                operands.extend(ids([source, labels[from]]));
            }
            let ty = self.variables[&variable];
            heads[block].push(definition(Op::Phi, ty, id, operands));
        }
        for (block, head) in function.blocks.iter_mut().zip(heads) {
            block.instructions.splice(..0, head);
            block.instructions.iter_mut().for_each(|it| it.replace_ids(|id| self.resolved(id)));
        }
        Ok(())
    }
}
