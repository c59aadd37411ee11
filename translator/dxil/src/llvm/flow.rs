//! Tidies control flow: decides constant branches, drops unreachable and empty blocks, joins
//! straight runs, and turns a choice between two values into a select.

use super::dominators::reverse_postorder;
use super::intrinsic::Intrinsic;
use super::ir::{Binary, Block, BlockId, BranchHint, Exit, Function, Module, Operation, Value};
use super::types::Type;

/// Leaves the blocks in reverse postorder, and says whether anything else changed.
pub fn tidy(module: &mut Module, function: &mut Function) -> bool {
    let mut flow = Flow { module, function, changed: false };
    for block in 0..flow.function.blocks.len() {
        flow.decide(block);
    }
    flow.sort();
    for block in (0..flow.function.blocks.len()).rev() {
        flow.drop_needless_phis(block);
        flow.flatten_choice(block);
        flow.absorb_successor(block);
    }
    for block in 1..flow.function.blocks.len() {
        flow.bypass(block);
    }
    flow.sort();
    flow.changed
}

/// The validator rejects a loop that has no way out.
pub fn every_block_can_return(function: &Function) -> bool {
    let blocks = &function.blocks;
    let mut returns: Vec<_> = blocks.iter().map(|block| block.exit.targets().is_empty()).collect();
    let mut pending: Vec<_> = (0..blocks.len()).filter(|&block| returns[block]).collect();
    while let Some(block) = pending.pop() {
        let unseen = |&&from: &&BlockId| !std::mem::replace(&mut returns[from], true);
        pending.extend(blocks[block].predecessors.iter().filter(unseen));
    }
    !returns.contains(&false)
}

/// The one value that a phi can have, if there is only one.
pub fn sole_value(module: &Module, phi: Value) -> Option<Value> {
    let incoming = module.operands(phi).iter().map(|&value| module.resolve(value));
    let mut others = incoming.filter(|&value| value != phi);
    let first = others.next()?;
    others.all(|value| value == first).then_some(first)
}

struct Flow<'a> {
    module: &'a mut Module,
    function: &'a mut Function,
    changed: bool,
}

impl Flow<'_> {
    fn edge(&self, from: BlockId, to: BlockId) -> Option<usize> {
        self.function.blocks[to].predecessors.iter().rposition(|&block| block == from)
    }

    fn remove_edge(&mut self, from: BlockId, to: BlockId) {
        let Some(edge) = self.edge(from, to) else { return };
        let block = &mut self.function.blocks[to];
        block.predecessors.swap_remove(edge);
        for &phi in &block.phis {
            if let Some(phi) = self.module.instruction_mut(phi) {
                phi.operands.swap_remove(edge);
            }
        }
    }

    fn decide(&mut self, block: BlockId) {
        let exit = &mut self.function.blocks[block].exit;
        exit.resolve(self.module);
        let taken = match exit {
            Exit::Branch(_, [then, otherwise]) if then == otherwise => 0,
            Exit::Branch(condition, _) => match self.module.bits(*condition) {
                Some(truth) => usize::from(truth == 0),
                None => return,
            },
            Exit::Switch { selector, cases, .. }
                if cases.is_empty() || self.module.bits(*selector).is_some() =>
            {
                cases.iter().position(|case| case == selector).map_or(0, |case| case + 1)
            }
            _ => return,
        };
        let mut targets = exit.targets().to_vec();
        *exit = Exit::Jump(targets.swap_remove(taken));
        for target in targets {
            self.remove_edge(block, target);
        }
        self.changed = true;
    }

    fn sort(&mut self) {
        let blocks = &self.function.blocks;
        let order = reverse_postorder(blocks.len(), |block| blocks[block].exit.targets());
        let mut places = vec![None; self.function.blocks.len()];
        for (place, &block) in order.iter().enumerate() {
            places[block] = Some(place);
        }
        for block in (0..places.len()).filter(|&block| places[block].is_none()) {
            for &target in std::mem::take(&mut self.function.blocks[block].exit).targets() {
                self.remove_edge(block, target);
            }
        }
        let mut old = std::mem::take(&mut self.function.blocks);
        for block in order {
            let mut block = std::mem::take(&mut old[block]);
            for other in block.predecessors.iter_mut().chain(block.exit.targets_mut()) {
                *other = places[*other].unwrap_or(0);
            }
            self.function.blocks.push(block);
        }
    }

    fn drop_needless_phis(&mut self, block: BlockId) {
        self.function.blocks[block].phis.retain(|&phi| {
            let Some(value) = sole_value(self.module, phi) else { return true };
            self.module.replace(phi, value);
            self.changed = true;
            false
        });
    }

    fn absorb_successor(&mut self, block: BlockId) {
        let Exit::Jump(next) = self.function.blocks[block].exit else { return };
        if next == block || self.function.blocks[next].predecessors.len() != 1 {
            return;
        }
        self.drop_needless_phis(next);
        let absorbed = std::mem::take(&mut self.function.blocks[next]);
        for &target in absorbed.exit.targets() {
            if let Some(edge) = self.edge(next, target) {
                self.function.blocks[target].predecessors[edge] = block;
            }
        }
        let block = &mut self.function.blocks[block];
        block.body.extend(absorbed.body);
        (block.exit, block.branch_hint) = (absorbed.exit, absorbed.branch_hint);
    }

    /// Where `arm` jumps to, if it has one predecessor and is empty or only discards.
    fn leads_to(&self, arm: BlockId) -> Option<BlockId> {
        let block = &self.function.blocks[arm];
        let discards = |&value: &Value| {
            matches!(self.module.operation(value), Some(Operation::Call(Intrinsic::Discard, _)))
        };
        let slight = block.predecessors.len() == 1 && block.phis.is_empty();
        match block.exit {
            Exit::Jump(next) if slight && block.body.iter().all(discards) => Some(next),
            _ => None,
        }
    }

    fn append(&mut self, block: BlockId, ty: Type, operation: Operation, of: &[Value]) -> Value {
        let value = self.module.add_instruction(ty, operation, of);
        self.function.blocks[block].body.push(value);
        value
    }

    fn flatten_choice(&mut self, block: BlockId) {
        let Block { exit: Exit::Branch(condition, arms), branch_hint, .. } =
            self.function.blocks[block]
        else {
            return;
        };
        let (join, sources) = match arms.map(|arm| self.leads_to(arm)) {
            _ if branch_hint == Some(BranchHint::Keep) => return,
            [Some(a), Some(b)] if a == b => (a, arms),
            [Some(a), _] if a == arms[1] => (a, [arms[0], block]),
            [_, Some(b)] if b == arms[0] => (b, [block, arms[1]]),
            _ => return,
        };
        let [Some(then), Some(otherwise)] = sources.map(|source| self.edge(source, join)) else {
            return;
        };
        for phi in self.function.blocks[join].phis.clone() {
            let incoming = self.module.operands(phi);
            let operands = [condition, incoming[then], incoming[otherwise]];
            let chosen = self.append(block, self.module.type_of(phi), Operation::Select, &operands);
            self.module.set_operand(phi, then, chosen);
        }
        self.remove_edge(sources[1], join);
        if let Some(edge) = self.edge(sources[0], join) {
            self.function.blocks[join].predecessors[edge] = block;
        }
        for (side, arm) in sources.into_iter().enumerate().filter(|&(_, arm)| arm != block) {
            for discard in std::mem::take(&mut self.function.blocks[arm]).body {
                let flip = self.module.scalar(Type::I1, side as u64);
                let xor = Operation::Binary(Binary::Xor);
                let taken = self.append(block, Type::I1, xor, &[condition, flip]);
                let both = [taken, self.module.operands(discard)[0]];
                let both = self.append(block, Type::I1, Operation::Binary(Binary::And), &both);
                let discard = Operation::Call(Intrinsic::Discard, Type::VOID);
                self.append(block, Type::VOID, discard, &[both]);
            }
        }
        self.function.blocks[block].exit = Exit::Jump(join);
        self.changed = true;
    }

    /// Skips an empty block. One with several predecessors stays, because lanes reconverge there.
    fn bypass(&mut self, block: BlockId) {
        let Some(next) = self.leads_to(block) else { return };
        let from = self.function.blocks[block].predecessors[0];
        if !self.function.blocks[block].body.is_empty() || self.edge(from, next).is_some() {
            return;
        }
        let Some(edge) = self.edge(block, next) else { return };
        self.function.blocks[next].predecessors[edge] = from;
        for target in self.function.blocks[from].exit.targets_mut() {
            if *target == block {
                *target = next;
            }
        }
        self.function.blocks[block] = Default::default();
    }
}
