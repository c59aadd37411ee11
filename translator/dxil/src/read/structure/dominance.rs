//! Mends the values that no longer dominate their uses, since a funnel came between.
//!
//! Any lane that reaches such a use has run the definition in the same turn of each loop around
//! both. So the value goes through phis that are undefined on the other ways in, and never round
//! a loop, where it would take a register.

use bake_spirv::{HasId, Id, Inst, Spirv, TypeId};
use rustc_hash::FxHashMap;

use super::graph::{Exit, Graph, NodeId, Phi};
use crate::llvm::Dominators;

struct Repair<'a> {
    graph: &'a mut Graph,
    spirv: &'a mut Spirv,
    /// Its blocks are the nodes' ranks.
    dominators: Dominators,
    order: &'a [NodeId],
    definitions: FxHashMap<Id, (NodeId, TypeId)>,
    /// What stands for a value in a node that its definition does not dominate.
    found: FxHashMap<(Id, NodeId), Option<Id>>,
    added: Vec<(NodeId, Phi)>,
}

/// `order` is that of the ranks.
pub(super) fn repair(graph: &mut Graph, spirv: &mut Spirv, order: &[NodeId]) {
    let ranks = |rank: usize| {
        graph.nodes[order[rank]].predecessors.iter().map(|&from| graph.nodes[from].rank)
    };
    let dominators = Dominators::of(order.len(), ranks);
    let mut definitions = FxHashMap::default();
    for node in 0..graph.nodes.len() {
        let (phis, body) = (graph.nodes[node].phis.iter(), graph.nodes[node].body.iter());
        let results = body.filter_map(|inst| inst.id().ok().zip(inst.ty().ok()));
        let all = phis.map(|phi| (phi.id, phi.ty)).chain(results);
        definitions.extend(all.map(|(id, ty)| (id, (node, ty))));
    }
    let (found, added) = Default::default();
    let mut repair = Repair { graph, spirv, dominators, order, definitions, found, added };
    order.iter().for_each(|&node| repair.uses_in(node));
    for (node, phi) in repair.added {
        graph.nodes[node].phis.push(phi);
    }
}

impl Repair<'_> {
    fn uses_in(&mut self, node: NodeId) {
        let own = &mut self.graph.nodes[node];
        let (mut phis, mut body) = (std::mem::take(&mut own.phis), std::mem::take(&mut own.body));
        let mut exit = std::mem::replace(&mut own.exit, Exit::Jump(node));
        for phi in &mut phis {
            phi.incoming.retain(|(source, _)| self.order.get(self.rank(*source)) == Some(source));
            phi.incoming.iter_mut().for_each(|(source, id)| *id = self.reaching(*id, *source));
        }
        body.iter_mut().for_each(|inst| inst.replace_ids(|id| self.reaching(id, node)));
        match &mut exit {
            Exit::End(inst) => inst.replace_ids(|id| self.reaching(id, node)),
            Exit::Branch(id, _) | Exit::Switch { selector: id, .. } => {
                *id = self.reaching(*id, node)
            }
            Exit::Jump(_) => {}
        }
        let own = &mut self.graph.nodes[node];
        (own.phis, own.body, own.exit) = (phis, body, exit);
    }

    fn rank(&self, node: NodeId) -> usize {
        self.graph.nodes[node].rank
    }

    fn reaching(&mut self, value: Id, user: NodeId) -> Id {
        let Some(&(home, ty)) = self.definitions.get(&value) else { return value };
        // A funnel may still branch to code that only a tie led to.
        if self.order.get(self.rank(home)) != Some(&home) {
            return self.spirv.undefined(ty);
        }
        let mut pending = Vec::new();
        loop {
            match self.known(value, home, pending.last().copied().unwrap_or(user)) {
                Ok(found) if pending.pop().is_none() => {
                    return found.unwrap_or_else(|| self.spirv.undefined(ty));
                }
                Ok(_) => {}
                Err(node) => pending.extend(self.join(value, (home, ty), node)),
            }
        }
    }

    /// What stands for `value` in `node`, or else the node to work that out for.
    fn known(&self, value: Id, home: NodeId, node: NodeId) -> Result<Option<Id>, NodeId> {
        if self.dominators.dominates(self.rank(home), self.rank(node)) {
            return Ok(Some(value));
        }
        if self.rank(node) < self.rank(home) {
            return Ok(None);
        }
        self.found.get(&(value, node)).copied().ok_or(node)
    }

    /// Works out what stands for `value` in `node`, or gives the nodes to do that for first.
    fn join(&mut self, value: Id, (home, ty): (NodeId, TypeId), node: NodeId) -> Vec<NodeId> {
        // Between a node and its dominator, nothing changes unless the definition lies there.
        let above = self.order[self.dominators.parent(self.rank(node))];
        let sources = match self.dominators.dominates(self.rank(above), self.rank(home)) {
            true => self.graph.nodes[node].predecessors.clone(),
            false => vec![above],
        };
        let forward = sources.into_iter().filter(|&from| self.rank(from) < self.rank(node));
        let each = Vec::from_iter(forward.map(|from| (from, self.known(value, home, from))));
        let unknown = Vec::from_iter(each.iter().filter_map(|(_, known)| known.err()));
        if unknown.is_empty() {
            let incoming = each.iter().filter_map(|&(from, known)| Some((from, known.ok()??)));
            let incoming = smallvec::SmallVec::from_iter(incoming);
            let result = match (each.len(), &incoming[..]) {
                (_, []) => None,
                (1, &[(_, only)]) => Some(only),
                _ => {
                    let id = self.spirv.new_id();
                    self.added.push((node, Phi { ty, id, incoming }));
                    Some(id)
                }
            };
            self.found.insert((value, node), result);
        }
        unknown
    }
}
