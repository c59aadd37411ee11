//! Finds the expressions that DXC compiles wrongly, and writes each in a form that it gets right.
//!
//! ```text
//! cells.Store2(at, (0).xx)  ->  cells.Store2(at, (uint2)((0).xx))
//! column[row]               ->  transpose(transpose(column))[row]
//! frac(x)                   ->  a function that gives x - floor(x)
//! ```

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::HashSet;

use super::nodes::{Node, children, inside, nodes};
use crate::front::hlsl::code::Edits;

pub struct Expressions<'a> {
    nodes: Vec<Node<'a>>,
    text: &'a str,
}

/// A place that names the intrinsic `frac`. In a template, it may have several types.
pub struct Frac {
    name: std::ops::Range<usize>,
    types: BTreeSet<String>,
}

impl<'a> Expressions<'a> {
    /// `dump` is what `dxc -ast-dump` prints for the text.
    pub fn read(dump: &'a str, text: &'a str) -> Self {
        Self { nodes: nodes(dump, text), text }
    }

    /// Each node of a kind, with the nodes that are directly in it.
    fn with_parts(&self, kind: &str) -> impl Iterator<Item = (usize, Vec<&Node<'a>>)> {
        let found = (0..self.nodes.len()).filter(move |&at| self.nodes[at].kind == kind);
        found.map(|at| (at, children(inside(&self.nodes[at..])).map(|it| it.0).collect()))
    }

    /// DXC gives a vector of literals 64 bits, and so stores twice as many bytes.
    pub fn narrow_stored_literals(&self, edits: &mut Edits) {
        let mut seen = HashSet::new();
        for (at, parts) in self.with_parts("CXXMemberCallExpr") {
            if let [method, _, value] = parts[..]
                && method.callee().is_some_and(|(name, _)| is_store(name))
                && let Some(length) = value.plain_type().strip_prefix("vector<literal int, ")
                && seen.insert(value.first)
            {
                edits.insert(value.first, format!("(uint{})(", length.trim_end_matches('>')));
                edits.insert(self.nodes[at].start, ")");
            }
        }
    }

    /// Of a matrix with one column in a constant buffer, DXC always reads the first row. It reads a
    /// copy rightly. Any matrix may turn out to be in one, since DXC drops copies of structures.
    pub fn copy_indexed_columns(&self, edits: &mut Edits) {
        let mut seen = HashSet::new();
        for (at, parts) in self.with_parts("CXXOperatorCallExpr") {
            if let [operator, matrix, _] = parts[..]
                && matrix.plain_type().starts_with("matrix<")
                && matrix.plain_type().ends_with(", 1>")
                && self.text[operator.first..].starts_with('[')
                && self.is_read(at)
                && seen.insert(operator.first)
            {
                edits.insert(matrix.first, "transpose(transpose(");
                edits.insert(operator.first, "))");
            }
        }
    }

    /// Whether the value of a row, or of its one component, is taken.
    fn is_read(&self, at: usize) -> bool {
        let mut depth = self.nodes[at].depth;
        let mut around = self.nodes[..at].iter().rev().filter(|it| {
            let is_around = it.depth < depth;
            depth = depth.min(it.depth);
            is_around
        });
        let selects = |it: &&Node| {
            matches!(it.kind, "ParenExpr" | "HLSLVectorElementExpr" | "CXXOperatorCallExpr")
                || it.quoted.ends_with("<NoOp>")
        };
        around.find(|it| !selects(it)).is_some_and(|it| it.quoted.ends_with("<LValueToRValue>"))
    }

    pub fn fracs(&self) -> Vec<Frac> {
        let written = self.nodes.iter().filter(|it| it.kind == "FunctionDecl");
        let written: HashSet<_> = written.map(|it| it.address).collect();
        let mut found = BTreeMap::new();
        for (at, node) in self.nodes.iter().enumerate() {
            // The call is two levels above the name.
            if let (Some(("frac", address)), Some(call)) = (node.callee(), at.checked_sub(2))
                && node.kind == "DeclRefExpr"
                && self.text[node.start..].starts_with("frac")
                && !written.contains(address)
            {
                let name = node.first..node.start + "frac".len();
                let frac = found.entry(node.first).or_insert(Frac { name, types: BTreeSet::new() });
                frac.types.insert(self.nodes[call].plain_type().replace("literal ", ""));
            }
        }
        found.into_values().collect()
    }

    /// Has each of `fracs` call a function of its own, which first runs `statement` for its index.
    /// `declarations` stand before those functions. No line moves.
    pub fn replace_fracs<'f>(
        &self,
        fracs: impl IntoIterator<Item = &'f Frac>,
        (declarations, statement): (&str, impl Fn(usize) -> String),
        edits: &mut Edits,
    ) {
        let mut functions = String::from(declarations);
        for (index, Frac { name, types }) in fracs.into_iter().enumerate() {
            let own = format!("__bake_frac_{index}__");
            for ty in types {
                let first = statement(index);
                functions += &format!("{ty} {own}({ty} x) {{ {first}return x - floor(x); }} ");
            }
            edits.replace_range(name.clone(), own);
        }
        let lines = self.text.split_inclusive('\n');
        let directives = lines.take_while(|line| line.trim_start().starts_with('#'));
        edits.insert(directives.map(str::len).sum(), functions);
    }
}

fn is_store(name: &str) -> bool {
    matches!(name, "Store" | "Store2" | "Store3" | "Store4")
}
