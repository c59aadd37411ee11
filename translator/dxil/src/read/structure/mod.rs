//! Turns a graph of blocks into SPIR-V's nested loops and selections.

mod dominance;
mod graph;
mod loops;
mod selections;

use bake_spirv::{Id, Spirv, definition, effect, ids, label, literal};
use rspirv::dr::{Block, Instruction, Operand};
use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

use self::graph::Construct;
pub use self::graph::{Exit, Graph, NodeId, Phi};
use crate::read::error::Result;

/// A block, and whether every lane runs it exactly once unless the shader ends first.
pub struct Placed {
    pub block: Block,
    pub is_outermost: bool,
}

/// No edge may lead to the graph's entry.
pub fn blocks(mut graph: Graph, spirv: &mut Spirv) -> Result<Vec<Placed>> {
    let order = graph.link();
    loops::close(&mut graph, spirv, &order)?;
    loops::cut_ties(&mut graph);
    selections::close(&mut graph, spirv)?;
    let order = graph.link();
    dominance::repair(&mut graph, spirv, &order);
    drop_idle_nodes(&mut graph, &order);
    loops::keep_idle_latches(&mut graph, &order);

    let order = nested_order(&graph);
    let labels = Vec::from_iter(graph.nodes.iter().map(|_| Id(0)));
    let mut writer = Writer { spirv, labels };
    order.iter().for_each(|&(node, _)| writer.labels[node] = writer.spirv.new_id());
    let placed =
        |(node, is_outermost)| Placed { block: writer.block(&mut graph, node), is_outermost };
    Ok(order.into_iter().map(placed).collect())
}

/// Funnels leave nodes that only jump. This drops those that no construct names.
fn drop_idle_nodes(graph: &mut Graph, order: &[NodeId]) {
    let mut is_named = vec![false; graph.nodes.len()];
    let mut is_fixed = is_named.clone();
    for &node in order {
        match graph.nodes[node].construct {
            Construct::Selection { merge } => is_named[merge] = true,
            Construct::Loop { merge, latch } => {
                (is_named[merge], is_fixed[node], is_fixed[latch]) = (true, true, true);
            }
            Construct::None => {}
        }
    }
    for &node in order.iter().rev().filter(|&&node| !is_fixed[node]) {
        let Exit::Jump(next) = graph.nodes[node].exit else { continue };
        if is_named[next] || is_fixed[next] || graph.nodes[next].predecessors.len() > 1 {
            continue;
        }
        for target in graph.successors(next) {
            graph.rename_source(target, next, node);
            let predecessors = graph.nodes[target].predecessors.iter_mut();
            predecessors.filter(|from| **from == next).for_each(|from| *from = node);
        }
        let Ok([first, second]) = graph.nodes.get_disjoint_mut([node, next]) else { continue };
        // A phi with one way in is a copy. One with none is undefined.
        first.body.extend(second.phis.drain(..).map(
            |Phi { ty, id, incoming }| match incoming[..] {
                [(_, value), ..] => definition(Op::CopyObject, ty, id, ids([value])),
                [] => definition(Op::Undef, ty, id, Vec::new()),
            },
        ));
        first.body.append(&mut second.body);
        std::mem::swap(&mut first.exit, &mut second.exit);
        (first.construct, first.selection_control) = (second.construct, second.selection_control);
    }
}

/// The nodes as they would stand in a source, each with whether it is in no construct.
fn nested_order(graph: &Graph) -> Vec<(NodeId, bool)> {
    let (mut order, mut is_claimed) = (Vec::new(), vec![false; graph.nodes.len()]);
    let mut pending = vec![(0, true)];
    while let Some((node, is_outermost)) = pending.pop() {
        let own = &graph.nodes[node];
        order.push((node, is_outermost && !matches!(own.construct, Construct::Loop { .. })));
        let (merge, latch) = match own.construct {
            Construct::Selection { merge } => (Some(merge), None),
            Construct::Loop { merge, latch } => (Some(merge), Some(latch)),
            Construct::None => (None, None),
        };
        let is_same_level = is_outermost && merge.is_none();
        let inner = latch.iter().chain(own.exit.targets().iter().rev());
        let next = merge.map(|it| (it, is_outermost)).into_iter();
        let next = next.chain(inner.map(|&it| (it, is_same_level)));
        pending.extend(next.filter(|&(it, _)| !std::mem::replace(&mut is_claimed[it], true)));
    }
    order
}

struct Writer<'a> {
    spirv: &'a mut Spirv,
    labels: Vec<Id>,
}

impl Writer<'_> {
    fn block(&mut self, graph: &mut Graph, node: NodeId) -> Block {
        let own = &mut graph.nodes[node];
        let mut instructions = Vec::with_capacity(own.phis.len() + own.body.len() + 2);
        for Phi { ty, id, incoming } in own.phis.drain(..) {
            let incoming = FxHashMap::from_iter(incoming);
            let pairs = own.predecessors.iter().flat_map(|source| {
                let value = incoming.get(source).copied();
                [value.unwrap_or_else(|| self.spirv.undefined(ty)), self.labels[*source]]
            });
            instructions.push(definition(Op::Phi, ty, id, ids(pairs)));
        }
        instructions.append(&mut own.body);
        let at = |node: NodeId| Operand::from(self.labels[node]);
        instructions.extend(match own.construct {
            Construct::Selection { merge } => {
                Some(effect(Op::SelectionMerge, vec![at(merge), own.selection_control.into()]))
            }
            Construct::Loop { merge, latch } => {
                Some(effect(Op::LoopMerge, vec![at(merge), at(latch), own.loop_control.into()]))
            }
            Construct::None => None,
        });
        instructions.push(self.terminator(std::mem::replace(&mut own.exit, Exit::Jump(node))));
        Block { label: Some(label(self.labels[node])), instructions }
    }

    fn terminator(&self, exit: Exit) -> Instruction {
        let at = |node: NodeId| Operand::from(self.labels[node]);
        match exit {
            Exit::End(instruction) => instruction,
            Exit::Jump(target) => effect(Op::Branch, vec![at(target)]),
            Exit::Branch(condition, [yes, no]) => {
                effect(Op::BranchConditional, vec![condition.into(), at(yes), at(no)])
            }
            Exit::Switch { selector, cases, targets } => {
                let pairs = cases.iter().zip(&targets[1..]);
                let pairs = pairs.flat_map(|(&case, &target)| [literal(case), at(target)]);
                effect(
                    Op::Switch,
                    [selector.into(), at(targets[0])].into_iter().chain(pairs).collect(),
                )
            }
        }
    }
}
