//! Tells the conditions that count the turns of an `[unroll]` from those that a flag may decide.
//!
//! DXC cannot unroll a loop whose count is tied. A count needs no tie, since DXC copies each turn
//! before it could let one jump past the condition. It does let a turn that sets a flag do that.

use hashbrown::HashSet;

use super::nodes::{Node, children, inside};

const STEPS: [&str; 8] = ["'++'", "'--'", "'+='", "'-='", "'*='", "'/='", "'<<='", "'>>='"];
const COMPARISONS: [&str; 6] = ["'<'", "'<='", "'>'", "'>='", "'=='", "'!='"];

/// The addresses of a function's variables, by what a loop does to them.
pub struct Counts<'a> {
    /// They are left alone, or changed only by arithmetic.
    steady: HashSet<&'a str>,
    stepped: HashSet<&'a str>,
    assigned: HashSet<&'a str>,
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
        for (at, node) in turn.iter().enumerate() {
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
                user = if is_step(&turn[at..]) { STEPS[0] } else { node.quoted };
            }
        }
        steady.retain(|it| !assigned.contains(it));
        let mut counts = Self { steady, stepped, assigned };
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

    /// A comparison of a counter may have any bound that the loop does not assign.
    pub fn is_count(&self, (first, rest): (&Node, &[Node]), with_waves: &HashSet<&str>) -> bool {
        let mut nodes = [first].into_iter().chain(rest);
        let is_wrapper = |it: &&Node| matches!(it.kind, "ImplicitCastExpr" | "ParenExpr");
        let top = nodes.clone().find(|it| !is_wrapper(it));
        let compares = top.is_some_and(|it| has_operator(it, &COMPARISONS));
        let is_bound = |node: &Node| {
            node.variable().is_none_or(|it| !self.assigned.contains(it))
                && node.callee().is_none_or(|it| !with_waves.contains(it.0))
        };
        nodes.clone().filter_map(Node::variable).any(|it| self.stepped.contains(it))
            && nodes.all(|it| if compares { is_bound(it) } else { self.is_steady(it) })
    }
}

fn has_operator(node: &Node, operators: &[&str]) -> bool {
    node.kind == "BinaryOperator" && operators.iter().any(|it| node.quoted.ends_with(it))
}

/// Whether `nodes` starts with an assignment such as `i = i + 1`.
fn is_step(nodes: &[Node]) -> bool {
    const ARITHMETIC: [&str; 6] = ["'+'", "'-'", "'*'", "'/'", "'<<'", "'>>'"];
    has_operator(&nodes[0], &["'='"])
        && matches!(inside(nodes), [variable, value, operands @ ..]
            if has_operator(value, &ARITHMETIC)
                && operands.iter().any(|it| it.variable().is_some() && it.variable() == variable.variable()))
}
