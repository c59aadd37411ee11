//! Block orders and the dominator tree.

use super::ir::{BlockId, Function};

/// The reachable blocks, each before those that it leads to, except along back edges.
pub fn reverse_postorder<'a>(
    count: usize,
    targets_of: impl Fn(BlockId) -> &'a [BlockId],
) -> Vec<BlockId> {
    let mut seen = vec![false; count];
    let mut order = Vec::new();
    let mut stack = vec![(0, targets_of(0))];
    seen[0] = true;
    while let Some((block, targets)) = stack.pop() {
        let Some((&next, rest)) = targets.split_last() else {
            order.push(block);
            continue;
        };
        stack.push((block, rest));
        if !std::mem::replace(&mut seen[next], true) {
            stack.push((next, targets_of(next)));
        }
    }
    order.reverse();
    order
}

/// The dominator tree of a function whose blocks are all reachable and in reverse postorder.
pub struct Dominators {
    parents: Vec<BlockId>,
    /// A block comes before those that it dominates, and after its forward predecessors.
    pub preorder: Vec<BlockId>,
    /// The part of `preorder` that each block dominates.
    spans: Vec<std::ops::Range<usize>>,
}

impl Dominators {
    pub fn new(function: &Function) -> Self {
        Self::of(function.blocks.len(), |block| function.blocks[block].predecessors.iter().copied())
    }

    pub fn of<I: Iterator<Item = BlockId>>(
        count: usize,
        predecessors: impl Fn(BlockId) -> I,
    ) -> Self {
        // Structured control flow is reducible, so back edges change nothing and one pass is enough.
        let mut parents = vec![0; count];
        for block in 1..count {
            let forward = predecessors(block).filter(|&from| from < block);
            let common = forward.reduce(|mut a, mut b| {
                while a != b {
                    if a > b { a = parents[a] } else { b = parents[b] }
                }
                a
            });
            parents[block] = common.unwrap_or(0);
        }
        let mut sizes = vec![1; count];
        for block in (1..count).rev() {
            sizes[parents[block]] += sizes[block];
        }
        let mut spans = vec![0..count; count];
        let mut next_child = vec![1; count];
        let mut preorder = vec![0; count];
        for block in 1..count {
            let start = next_child[parents[block]];
            next_child[parents[block]] += sizes[block];
            next_child[block] = start + 1;
            spans[block] = start..start + sizes[block];
            preorder[start] = block;
        }
        Self { parents, preorder, spans }
    }

    pub fn parent(&self, block: BlockId) -> BlockId {
        self.parents[block]
    }

    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        self.spans[above].contains(&self.spans[below].start)
    }

    /// For each block, the blocks where its dominance ends.
    pub fn frontiers(&self, function: &Function) -> Vec<Vec<BlockId>> {
        let mut frontiers = vec![Vec::new(); function.blocks.len()];
        for (join, block) in function.blocks.iter().enumerate() {
            for &(mut runner) in &block.predecessors {
                while runner != self.parents[join] && frontiers[runner].last() != Some(&join) {
                    frontiers[runner].push(join);
                    runner = self.parents[runner];
                }
            }
        }
        frontiers
    }
}
