//! Tells the conditions that count the turns of an `[unroll]` from those that a flag may decide.
//!
//! DXC cannot unroll a loop whose count is tied. A count needs no tie, since DXC copies each turn
//! before it could let one jump past the condition. It does let a turn that sets a flag do that.

use hashbrown::HashSet;

use super::nodes::{Node, children, inside};

const STEPS: [&str; 8] = ["'++'", "'--'", "'+='", "'-='", "'*='", "'/='", "'<<='", "'>>='"];

/// The addresses of a function's variables, by what a loop does to them.
pub struct Counts<'a> {
    /// They are left alone, or changed only by arithmetic.
    steady: HashSet<&'a str>,
    stepped: HashSet<&'a str>,
}

impl<'a> Counts<'a> {
    /// `nodes` starts with the loop, and `locals` are the variables of its function.
    pub fn of(nodes: &[Node<'a>], locals: &HashSet<&'a str>) -> Self {
        let mut turn = inside(nodes);
        if nodes[0].kind == "ForStmt" {
            turn = &turn[children(turn).next().map_or(0, |(_, inner)| inner.len() + 1)..];
        }
        let [mut steady, mut stepped, mut assigned] = <[HashSet<_>; 3]>::default();
        let mut user = "";
        for node in turn {
            if let Some(variable) = node.variable() {
                if locals.contains(variable) || node.quoted.starts_with("'const ") {
                    steady.insert(variable);
                }
                if user.split(' ').any(|word| STEPS.contains(&word)) {
                    stepped.insert(variable);
                } else if !user.ends_with("<LValueToRValue>") {
                    assigned.insert(variable);
                }
            } else if !matches!(node.kind, "ParenExpr" | "MemberExpr" | "HLSLVectorElementExpr") {
                user = node.quoted;
            }
        }
        steady.retain(|it| !assigned.contains(it));
        let mut counts = Self { steady, stepped };
        for (at, node) in turn.iter().enumerate().filter(|it| it.1.kind == "VarDecl") {
            if !inside(&turn[at..]).iter().all(|it| counts.is_steady(it)) {
                counts.steady.remove(node.address);
            }
        }
        counts
    }

    fn is_steady(&self, node: &Node) -> bool {
        match node.variable() {
            Some(variable) => self.steady.contains(variable),
            None => node.callee().is_none() && node.kind != "CXXThisExpr",
        }
    }

    pub fn is_count(&self, (first, rest): (&Node, &[Node])) -> bool {
        let mut nodes = [first].into_iter().chain(rest);
        nodes.clone().filter_map(Node::variable).any(|it| self.stepped.contains(it))
            && nodes.all(|it| self.is_steady(it))
    }
}
