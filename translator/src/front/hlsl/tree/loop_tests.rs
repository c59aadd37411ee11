//! Finds the loops whose own test may end them at different turns in different lanes.

use std::ops::Range;

use hashbrown::HashSet;

use super::nodes::{Node, children, inside};
use crate::front::hlsl::code::Code;

/// The addresses of the variables of a function whose first value may differ between lanes.
pub struct LaneVariables<'a>(HashSet<&'a str>);

impl<'a> LaneVariables<'a> {
    pub fn of(function: &[Node<'a>]) -> Self {
        let mut found = Self(HashSet::new());
        for (at, node) in function.iter().enumerate() {
            let differs = || !inside(&function[at..]).iter().all(|it| found.is_shared(it));
            if node.kind == "ParmVarDecl" || node.kind == "VarDecl" && differs() {
                found.0.insert(node.address);
            }
        }
        found
    }

    fn is_shared(&self, node: &Node) -> bool {
        match node.variable() {
            Some(address) => node.quoted.starts_with("'const ") && !self.0.contains(address),
            None => node.callee().is_none() && node.kind != "CXXThisExpr",
        }
    }

    /// Whether the loop that `nodes` starts with has a test that is more than a count from one
    /// constant to another.
    pub fn test_parts_lanes(&self, nodes: &[Node]) -> bool {
        let parts = Vec::from_iter(children(inside(nodes)));
        let body = if nodes[0].kind == "DoStmt" { parts.first() } else { parts.last() };
        let Some(body) = body.filter(|_| test(nodes).is_some()) else { return false };
        let header = parts.iter().filter(|it| !std::ptr::eq(it.0, body.0));
        let mut header = header.flat_map(|&(first, rest)| [first].into_iter().chain(rest));
        let counters: HashSet<_> =
            header.clone().filter(|it| it.kind == "VarDecl").map(|it| it.address).collect();
        let is_counter = |node: &Node| node.variable().is_some_and(|it| counters.contains(it));
        let mut is_read = false;
        let writes_counter = |node: &Node| {
            let writes = is_counter(node) && !is_read;
            is_read =
                node.quoted.ends_with("<LValueToRValue>") || is_read && node.kind == "ParenExpr";
            writes
        };
        !header.all(|it| is_counter(it) || self.is_shared(it)) || body.1.iter().any(writes_counter)
    }
}

/// The test of the loop that `nodes` starts with. If it declares a variable, that declaration.
pub fn test<'n, 'a>(nodes: &'n [Node<'a>]) -> Option<(&'n Node<'a>, &'n [Node<'a>])> {
    let first = usize::from(nodes[0].kind != "WhileStmt");
    children(inside(nodes)).skip(first).take(2).find(|it| !it.0.is_absent())
}

/// The bytes between the punctuation on either side of a loop's test.
pub fn test_range(code: &Code, statement: &Node) -> Option<Range<usize>> {
    let token_at = |offset| code.tokens.binary_search_by_key(&offset, |it| it.start).ok();
    let semicolon_after = |at: usize| (at + 1..code.tokens.len()).find(|&it| code.at(it) == ";");
    let (before, after) = match statement.kind {
        "DoStmt" => token_at(statement.start).map(|close| (code.partner(close), close))?,
        "WhileStmt" => token_at(statement.first).map(|it| (it + 1, code.partner(it + 1)))?,
        _ => {
            let first = semicolon_after(token_at(statement.first)?)?;
            (first, semicolon_after(first)?)
        }
    };
    Some(code.tokens.get(before)?.end()..code.tokens.get(after)?.start)
}
