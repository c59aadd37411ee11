//! Makes a branch constant if no side effect depends on it, so that useless loops are removed.
//!
//! Both functions of a hull shader start as copies of all of it, and would keep each other's loops.

use super::ir::{Block, BlockId, Exit, Function, Module, Operation};

/// Every block must be able to reach a return. Run [`super::optimise`] afterwards.
pub fn decide_idle_branches(module: &mut Module, function: &mut Function) {
    split_edges_to_phis(function);
    let order = postorder_from_end(function);
    let needed = needed_branches(module, function, &controllers(function, &order));
    for (id, block) in function.blocks.iter_mut().enumerate().filter(|&(id, _)| !needed[id]) {
        // The function's end comes last in the order, so this target leads towards it.
        let targets = block.exit.targets().iter().enumerate();
        let Some((way, _)) = targets.max_by_key(|&(_, &target)| order[target]) else { continue };
        debug_assert!(order[block.exit.targets()[way]] > order[id]);
        match &mut block.exit {
            Exit::Branch(condition, _) => {
                *condition = module.scalar(module.type_of(*condition), (way == 0).into());
            }
            Exit::Switch { selector, cases, .. } if way > 0 => *selector = cases[way - 1],
            Exit::Switch { selector, cases, .. } => {
                let ty = module.type_of(*selector);
                let mut numbers = (0..=cases.len() as u64).map(|number| module.scalar(ty, number));
                *selector = numbers.find(|it| !cases.contains(it)).unwrap_or(*selector);
            }
            _ => {}
        }
    }
}

/// Puts a block on each edge to a phi, so that the phi needs only the branches that pick its value.
fn split_edges_to_phis(function: &mut Function) {
    let blocks = &mut function.blocks;
    for to in 0..blocks.len() {
        for edge in 0..if blocks[to].phis.is_empty() { 0 } else { blocks[to].predecessors.len() } {
            let between = blocks.len();
            let from = std::mem::replace(&mut blocks[to].predecessors[edge], between);
            if let Some(target) = blocks[from].exit.targets_mut().iter_mut().find(|it| **it == to) {
                *target = between;
            }
            let (exit, predecessors) = (Exit::Jump(to), vec![from]);
            blocks.push(Block { exit, predecessors, ..Block::default() });
        }
    }
}

/// Each block's index in a postorder of the reversed graph. One more block stands for the end.
fn postorder_from_end(function: &Function) -> Vec<usize> {
    let (blocks, end) = (&function.blocks, function.blocks.len());
    let returns: Vec<_> = (0..end).filter(|&it| blocks[it].exit.targets().is_empty()).collect();
    let (mut order, mut seen, mut next) = (vec![0; end + 1], vec![false; end], 0);
    let mut stack = vec![(end, &returns[..])];
    while let Some((block, before)) = stack.pop() {
        let Some((&from, rest)) = before.split_first() else {
            (order[block], next) = (next, next + 1);
            continue;
        };
        stack.push((block, rest));
        if !std::mem::replace(&mut seen[from], true) {
            stack.push((from, &blocks[from].predecessors));
        }
    }
    order
}

/// For each block, the blocks whose branches decide whether it runs.
fn controllers(function: &Function, order: &[usize]) -> Vec<Vec<BlockId>> {
    let end = function.blocks.len();
    let mut from_end: Vec<_> = (0..end).collect();
    from_end.sort_unstable_by_key(|&block| std::cmp::Reverse(order[block]));
    // The immediate post-dominator of each block: where all paths from it meet again.
    let mut meetings = vec![None; end + 1];
    meetings[end] = Some(end);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &from_end {
            let targets = function.blocks[block].exit.targets().iter().copied();
            let meeting = targets.filter(|&it| meetings[it].is_some()).reduce(|mut a, mut b| {
                while a != b {
                    let lower = if order[a] < order[b] { &mut a } else { &mut b };
                    *lower = meetings[*lower].unwrap_or(end);
                }
                a
            });
            let meeting = meeting.or(Some(end));
            changed |= std::mem::replace(&mut meetings[block], meeting) != meeting;
        }
    }
    let mut controllers = vec![Vec::new(); end];
    for (id, block) in function.blocks.iter().enumerate() {
        for &(mut between) in block.exit.targets() {
            while Some(between) != meetings[id] && controllers[between].last() != Some(&id) {
                controllers[between].push(id);
                between = meetings[between].unwrap_or(end);
            }
        }
    }
    controllers
}

/// For each block, whether an effect depends on its branch.
fn needed_branches(
    module: &Module,
    function: &Function,
    controllers: &[Vec<BlockId>],
) -> Vec<bool> {
    let blocks = &function.blocks;
    let mut homes = vec![None; module.value_count()];
    for (id, block) in blocks.iter().enumerate() {
        block.phis.iter().chain(&block.body).for_each(|value| homes[value.index()] = Some(id));
    }
    let mut values: Vec<_> = function.instructions().filter(|&it| module.writes(it)).collect();
    let (mut needed, mut branches) = (vec![false; blocks.len()], Vec::<BlockId>::new());
    loop {
        if let Some(value) = values.pop() {
            let Some(home) = homes[value.index()].take() else { continue };
            let Some(instruction) = module.instruction(value) else { continue };
            values.extend(&instruction.operands);
            branches.extend(&controllers[home]);
            if instruction.operation == Operation::Phi {
                branches.extend(&blocks[home].predecessors);
            }
        } else if let Some(block) = branches.pop() {
            if !std::mem::replace(&mut needed[block], true) {
                values.extend(blocks[block].exit.condition());
                branches.extend(&controllers[block]);
            }
        } else {
            return needed;
        }
    }
}
