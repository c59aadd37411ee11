//! Blocks of SPIR-V whose branches need not nest.

use bake_spirv::{Id, Spirv, TypeId};
use rspirv::dr::Instruction;
use rspirv::spirv::{LoopControl, Op, SelectionControl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// An index into [`Graph::nodes`]. The entry is 0.
pub type NodeId = usize;

pub type Edge = (NodeId, NodeId);

pub struct Phi {
    pub ty: TypeId,
    pub id: Id,
    /// A predecessor that is not listed gives an undefined value.
    pub incoming: SmallVec<[(NodeId, Id); 2]>,
}

pub enum Exit {
    /// An instruction that leaves the shader.
    End(Instruction),
    Jump(NodeId),
    Branch(Id, [NodeId; 2]),
    /// The selector has 32 bits. The first target is the default, and the others go with `cases`.
    Switch {
        selector: Id,
        cases: Vec<u32>,
        targets: Vec<NodeId>,
    },
}

impl Exit {
    pub fn unreachable() -> Self {
        Self::End(bake_spirv::effect(Op::Unreachable, Vec::new()))
    }

    pub fn targets(&self) -> &[NodeId] {
        match self {
            Self::End(_) => &[],
            Self::Jump(target) => std::slice::from_ref(target),
            Self::Branch(_, targets) => targets,
            Self::Switch { targets, .. } => targets,
        }
    }

    fn targets_mut(&mut self) -> &mut [NodeId] {
        match self {
            Self::End(_) => &mut [],
            Self::Jump(target) => std::slice::from_mut(target),
            Self::Branch(_, targets) => targets,
            Self::Switch { targets, .. } => targets,
        }
    }
}

/// Where the lanes that part at a node meet again.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Construct {
    #[default]
    None,
    Selection {
        merge: NodeId,
    },
    Loop {
        merge: NodeId,
        latch: NodeId,
    },
}

pub struct Node {
    pub phis: Vec<Phi>,
    pub body: Vec<Instruction>,
    pub exit: Exit,
    /// Whether the body's results depend on which lanes run it together.
    pub is_convergent: bool,
    /// The only target of its branch that is ever taken. The other just ties the node to a loop.
    pub taken: Option<usize>,
    pub selection_control: SelectionControl,
    /// The hint for the loop that this node branches back in, and later for the one that it heads.
    pub loop_control: LoopControl,
    pub(super) construct: Construct,
    /// Each node that leads here, once.
    pub(super) predecessors: Vec<NodeId>,
    /// A node's rank is no lower than that of any before it, except along back edges.
    pub(super) rank: usize,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
}

impl Graph {
    pub fn add(&mut self) -> NodeId {
        self.nodes.push(Node {
            phis: Vec::new(),
            body: Vec::new(),
            exit: Exit::unreachable(),
            is_convergent: false,
            taken: None,
            selection_control: SelectionControl::NONE,
            loop_control: LoopControl::NONE,
            construct: Construct::None,
            predecessors: Vec::new(),
            rank: 0,
        });
        self.nodes.len() - 1
    }

    /// Each node that `node` leads to, once.
    pub(super) fn successors(&self, node: NodeId) -> SmallVec<[NodeId; 2]> {
        let mut targets = SmallVec::from_slice(self.nodes[node].exit.targets());
        if targets.len() > 2 {
            targets.sort_unstable();
        }
        targets.dedup();
        targets
    }

    pub(super) fn order(&self) -> Vec<NodeId> {
        crate::llvm::reverse_postorder(self.nodes.len(), |node| self.nodes[node].exit.targets())
    }

    /// Ranks the reachable nodes and finds their predecessors. Gives them in order.
    pub(super) fn link(&mut self) -> Vec<NodeId> {
        self.nodes.iter_mut().for_each(|node| node.predecessors.clear());
        let order = self.order();
        for (rank, &node) in order.iter().enumerate() {
            self.nodes[node].rank = rank;
            for target in self.successors(node) {
                self.nodes[target].predecessors.push(node);
            }
        }
        order
    }

    /// Moves one edge's end. The phis are the caller's to mend.
    pub(super) fn redirect(&mut self, (from, to): Edge, new: NodeId) {
        let targets = self.nodes[from].exit.targets_mut().iter_mut();
        targets.filter(|target| **target == to).for_each(|target| *target = new);
        self.nodes[to].predecessors.retain(|&other| other != from);
        self.nodes[new].predecessors.push(from);
    }

    pub(super) fn set_exit(&mut self, node: NodeId, exit: Exit) {
        self.nodes[node].exit = exit;
        for target in self.successors(node) {
            self.nodes[target].predecessors.push(node);
        }
    }

    /// Makes the phis of `node` take from `new` what they took from `old`.
    pub(super) fn rename_source(&mut self, node: NodeId, old: NodeId, new: NodeId) {
        let incoming = self.nodes[node].phis.iter_mut().flat_map(|phi| &mut phi.incoming);
        incoming.filter(|(source, _)| *source == old).for_each(|(source, _)| *source = new);
    }

    /// Puts an empty node on an edge.
    pub(super) fn split(&mut self, (from, to): Edge) -> NodeId {
        let middle = self.add();
        self.nodes[middle].rank = self.nodes[from].rank;
        self.redirect((from, to), middle);
        self.set_exit(middle, Exit::Jump(to));
        self.rename_source(to, from, middle);
        middle
    }

    /// Leads `edges` through one new node. If they had several targets, that node learns by a phi
    /// which one was meant, and branches on to it.
    ///
    /// ```text
    /// a -> x, b -> y      a, b -> funnel;  funnel: is_x = phi(a: true, b: false);  is_x ? x : y
    /// ```
    pub(super) fn funnel(&mut self, spirv: &mut Spirv, edges: &[Edge]) -> NodeId {
        // A phi tells edges apart only by where they come from.
        let mut counts = FxHashMap::<NodeId, u32>::default();
        edges.iter().for_each(|&(from, _)| *counts.entry(from).or_default() += 1);
        let mut apart = |(from, to): Edge| match counts[&from] {
            1 => (from, to),
            _ => (self.split((from, to)), to),
        };
        let mut edges = Vec::from_iter(edges.iter().map(|&edge| apart(edge)));
        edges.sort_by_key(|&(_, to)| (self.nodes[to].rank, to));
        let groups = Vec::from_iter(edges.chunk_by(|a, b| a.1 == b.1));

        let funnel = self.add();
        self.nodes[funnel].rank = edges.first().map_or(0, |&(_, to)| self.nodes[to].rank);
        edges.iter().for_each(|&edge| self.redirect(edge, funnel));
        let conditions = self.selectors(spirv, funnel, &groups);
        let mut chooser = funnel;
        for (index, group) in groups.iter().enumerate() {
            let target = group[0].1;
            self.move_phis(spirv, group, (funnel, chooser));
            let Some(&condition) = conditions.get(index) else {
                if index == 0 {
                    self.set_exit(funnel, Exit::Jump(target));
                }
                break;
            };
            let is_last = index + 1 == conditions.len();
            let next = groups[index + 1][0].1;
            let other = if is_last { next } else { self.add() };
            self.nodes[other].rank = self.nodes[next].rank;
            self.set_exit(chooser, Exit::Branch(condition, [target, other]));
            chooser = if is_last { chooser } else { other };
        }
        funnel
    }

    /// For each group of edges but the last, whether the funnel was entered by one of them.
    fn selectors(&mut self, spirv: &mut Spirv, funnel: NodeId, groups: &[&[Edge]]) -> Vec<Id> {
        if groups.len() < 2 {
            return Vec::new();
        }
        let (boolean, id) = (spirv.bool_type(), spirv.new_id());
        let (ty, values) = match groups.len() {
            2 => (boolean, vec![spirv.boolean(true), spirv.boolean(false)]),
            count => (spirv.uint_type(), (0..count as u32).map(|it| spirv.uint(it)).collect()),
        };
        let numbered = groups.iter().zip(&values);
        let incoming = numbered.flat_map(|(group, &it)| group.iter().map(move |edge| (edge.0, it)));
        let node = &mut self.nodes[funnel];
        node.phis.push(Phi { ty, id, incoming: incoming.collect() });
        if groups.len() == 2 {
            return vec![id];
        }
        let compare = |&value| {
            let (equal, operands) = (spirv.new_id(), bake_spirv::ids([id, value]));
            node.body.push(bake_spirv::definition(Op::IEqual, boolean, equal, operands));
            equal
        };
        values[..values.len() - 1].iter().map(compare).collect()
    }

    /// The target of `group` takes from `chooser` what it took along those edges.
    fn move_phis(&mut self, spirv: &mut Spirv, group: &[Edge], (funnel, chooser): Edge) {
        let sources = rustc_hash::FxHashSet::from_iter(group.iter().map(|&(from, _)| from));
        let mut phis = std::mem::take(&mut self.nodes[group[0].1].phis);
        for phi in &mut phis {
            let (incoming, kept): (SmallVec<_>, _) =
                phi.incoming.iter().copied().partition(|(source, _)| sources.contains(source));
            phi.incoming = kept;
            let Some(&(_, first)) = incoming.first() else { continue };
            // A value that then no longer dominates its use is mended with all the others.
            if incoming.len() == group.len() && incoming.iter().all(|&(_, it)| it == first) {
                phi.incoming.push((chooser, first));
            } else {
                let id = spirv.new_id();
                self.nodes[funnel].phis.push(Phi { ty: phi.ty, id, incoming });
                phi.incoming.push((chooser, id));
            }
        }
        self.nodes[group[0].1].phis = phis;
    }
}
