//! Gives each loop one way in, one way round and one way out.
//!
//! A loop is the nodes that can reach its back edge, as in DXIL. So lanes that leave at different
//! turns meet before the code that follows, unless a way back that is never taken ties
//! that code to the loop.

use bake_spirv::Spirv;
use rustc_hash::FxHashSet;

use super::graph::{Construct, Edge, Exit, Graph, Node, NodeId};
use crate::read::error::{Result, unsupported};

/// Code on a way out of a loop stays in it up to this length, which saves choosing an exit later.
const SHORT_PATH: usize = 24;

/// `order` is that of the ranks. Inner loops come later in it, and are closed first.
pub(super) fn close(graph: &mut Graph, spirv: &mut Spirv, order: &[NodeId]) -> Result<()> {
    let is_header = |&&node: &&NodeId| {
        let own = &graph.nodes[node];
        own.predecessors.iter().any(|&from| graph.nodes[from].rank >= own.rank)
    };
    let headers = Vec::from_iter(order.iter().rev().filter(is_header).copied());
    // New nodes take their neighbours' ranks, so the ways in are told from the back edges first.
    let entries = headers.iter().map(|&header| {
        let own = &graph.nodes[header];
        let before = own.predecessors.iter().filter(|&&from| graph.nodes[from].rank < own.rank);
        let edges = Vec::from_iter(before.map(|&from| (from, header)));
        graph.funnel(spirv, &edges)
    });
    for (entry, start) in Vec::from_iter(entries).into_iter().zip(headers) {
        close_one(graph, spirv, entry, start)?;
    }
    Ok(())
}

fn close_one(graph: &mut Graph, spirv: &mut Spirv, entry: NodeId, start: NodeId) -> Result<()> {
    let latches = graph.nodes[start].predecessors.iter().filter(|&&from| from != entry);
    let back_edges = Vec::from_iter(latches.map(|&from| (from, start)));
    let mut controls = back_edges.iter().map(|&(from, _)| graph.nodes[from].loop_control);
    let control = controls.find(|it| !it.is_empty()).unwrap_or(rspirv::spirv::LoopControl::NONE);
    let latch = graph.funnel(spirv, &back_edges);

    let header = graph.add();
    graph.redirect((entry, start), header);
    graph.redirect((latch, start), header);
    graph.set_exit(header, Exit::Jump(start));
    graph.nodes[header].phis = std::mem::take(&mut graph.nodes[start].phis);
    (graph.nodes[header].rank, graph.nodes[header].loop_control) =
        (graph.nodes[start].rank, control);

    let (mut members, mut inside) = (vec![latch], FxHashSet::from_iter([header, latch]));
    let mut next = 0;
    while let Some(&node) = members.get(next) {
        if node == 0 {
            return unsupported("a loop with several ways in");
        }
        members.extend(graph.nodes[node].predecessors.iter().filter(|&&it| inside.insert(it)));
        next += 1;
    }
    let leaving = members.iter().flat_map(|&from| {
        let outside = graph.successors(from).into_iter().filter(|to| !inside.contains(to));
        outside.map(move |to| (from, to))
    });
    let mut exits = Vec::from_iter(leaving);
    shorten_exits(graph, &mut exits);
    let merge = graph.funnel(spirv, &exits);
    graph.nodes[header].construct = Construct::Loop { merge, latch };
    Ok(())
}

/// Once the loops are known, the ways back that are never taken have done their work.
pub(super) fn cut_ties(graph: &mut Graph) {
    for node in &mut graph.nodes {
        if let Some(&target) = node.taken.and_then(|taken| node.exit.targets().get(taken)) {
            node.exit = Exit::Jump(target);
        }
    }
    for node in graph.link() {
        let Node { phis, predecessors, .. } = &mut graph.nodes[node];
        let sources = FxHashSet::from_iter(predecessors.iter());
        phis.iter_mut().for_each(|phi| phi.incoming.retain(|(source, _)| sources.contains(source)));
    }
}

/// SPIR-V wants a back edge even in a loop that only ties led round.
pub(super) fn keep_idle_latches(graph: &mut Graph, order: &[NodeId]) {
    for &header in order {
        if let Construct::Loop { latch, .. } = graph.nodes[header].construct
            && graph.nodes[latch].predecessors.is_empty()
        {
            graph.nodes[latch].phis.clear();
            graph.nodes[header].predecessors.push(latch);
        }
    }
}

/// Takes in the short paths that lead out of the loop, while they end in different places.
fn shorten_exits(graph: &Graph, exits: &mut [Edge]) {
    while exits.iter().any(|&(_, to)| to != exits[0].1) {
        let onward = |&(_, to): &Edge| {
            let node = &graph.nodes[to];
            let is_plain = !node.is_convergent && node.body.len() <= SHORT_PATH;
            match node.exit {
                // The node before a loop, or the one that ends its turn, must stay where it is.
                Exit::Jump(next) if is_plain && node.predecessors.len() == 1 => {
                    (graph.nodes[next].rank > node.rank).then_some((to, next))
                }
                _ => None,
            }
        };
        let mut moved = false;
        for exit in exits.iter_mut() {
            if let Some(further) = onward(exit) {
                (*exit, moved) = (further, true);
            }
        }
        if !moved {
            return;
        }
    }
}
