//! Gives each branch one node where its arms meet.
//!
//! An arm is the nodes that only its edge leads to. Where the arms go on to several nodes, they
//! are funnelled through one. No code is copied, so lanes that reach a node still run it together.

use bake_spirv::Spirv;
use rustc_hash::FxHashMap;

use super::graph::{Construct, Edge, Exit, Graph, NodeId};
use crate::read::error::{Result, unsupported};

/// SPIR-V's limit.
const MAX_DEPTH: u32 = 1023;

/// A run of code that only `start` leads into.
#[derive(Clone, Copy)]
struct Region {
    start: NodeId,
    end: Option<NodeId>,
    /// Where `continue` and `break` go.
    latch: Option<NodeId>,
    loop_merge: Option<NodeId>,
    depth: u32,
}

impl Region {
    fn leaves_turn(&self, node: NodeId) -> bool {
        [self.latch, self.loop_merge].contains(&Some(node))
    }

    fn stops_at(&self, node: NodeId) -> bool {
        self.end == Some(node) || self.leaves_turn(node)
    }
}

pub(super) fn close(graph: &mut Graph, spirv: &mut Spirv) -> Result<()> {
    let mut pending = vec![Region { start: 0, end: None, latch: None, loop_merge: None, depth: 0 }];
    while let Some(region) = pending.pop() {
        let (start, depth) = (region.start, region.depth + 1);
        if region.stops_at(start) {
            continue;
        }
        if region.depth > MAX_DEPTH {
            return unsupported(format!("branches that nest over {MAX_DEPTH} deep"));
        }
        let next = match (graph.nodes[start].construct, &graph.successors(start)[..]) {
            (Construct::Loop { merge, latch }, &[body]) => {
                let (latch, loop_merge) = (Some(latch), Some(merge));
                pending.push(Region { start: body, end: latch, latch, loop_merge, depth });
                merge
            }
            (_, []) => continue,
            (_, &[only]) => {
                graph.nodes[start].exit = Exit::Jump(only);
                only
            }
            _ => {
                let merge = close_one(graph, spirv, &region);
                graph.nodes[start].construct = Construct::Selection { merge };
                let arm = |start| Region { start, end: Some(merge), depth, ..region };
                pending.extend(graph.successors(start).into_iter().map(arm));
                merge
            }
        };
        pending.push(Region { start: next, ..region });
    }
    Ok(())
}

/// Gives the merge of the branch that the region starts with.
fn close_one(graph: &mut Graph, spirv: &mut Spirv, region: &Region) -> NodeId {
    let header = region.start;
    // Only a two-way branch may itself break or continue, and only one way.
    let targets = graph.successors(header);
    let is_switch = matches!(graph.nodes[header].exit, Exit::Switch { .. });
    for target in targets {
        if region.leaves_turn(target) || is_switch && graph.nodes[target].predecessors.len() > 1 {
            graph.split((header, target));
        }
    }
    let targets = graph.successors(header);
    let mut arms = Vec::from_iter(targets.iter().map(|&it| ways_out(graph, region, (header, it))));

    // An edge to the latch is a `continue`, unless the turn ends after this branch anyway.
    let is_onward = |&(_, to): &Edge| !region.leaves_turn(to);
    let ends_turn = region.end == region.latch && !arms.iter().flatten().any(is_onward);
    for arm in &mut arms {
        arm.retain(|edge| is_onward(edge) || ends_turn && Some(edge.1) == region.latch);
    }
    let mut open = targets.iter().zip(&arms).filter(|(_, arm)| !arm.is_empty());
    match (open.next(), open.next()) {
        // After `if (…) break;` the rest need not nest.
        (Some((&rest, _)), None) if !is_switch => graph.split((header, rest)),
        _ => graph.funnel(spirv, &arms.concat()),
    }
}

/// The edges that leave the arm which `first` leads into.
fn ways_out(graph: &Graph, region: &Region, first: Edge) -> Vec<Edge> {
    let (mut pending, mut edges) = (vec![first], Vec::new());
    // For each node, how many of its ways in are not known to come from the arm.
    let mut missing = FxHashMap::<NodeId, usize>::default();
    while let Some(edge @ (_, to)) = pending.pop() {
        edges.push(edge);
        let node = &graph.nodes[to];
        let count = match node.construct {
            Construct::Loop { .. } => 1,
            _ => node.predecessors.len() + usize::from(region.stops_at(to)),
        };
        let left = missing.entry(to).or_insert(count);
        *left -= 1;
        if *left == 0 {
            // A closed loop is left only through its merge, so its inside need not be walked.
            let last = match node.construct {
                Construct::Loop { merge, .. } => merge,
                _ => to,
            };
            pending.extend(graph.successors(last).into_iter().map(|next| (last, next)));
        }
    }
    edges.retain(|(_, to)| missing[to] > 0);
    edges
}
