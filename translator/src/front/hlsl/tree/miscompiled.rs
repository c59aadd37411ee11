//! Finds the expressions that DXC compiles wrongly, and writes some in a form that it gets right.
//!
//! ```text
//! cells.Store2(at, (0).xx)      ->  cells.Store2(at, (uint2)((0).xx))
//! vk::RawBufferStore<T>(at, x)  ->  vk::RawBufferStore<T>(at, (T)(x))
//! frac(x)                       ->  a function that gives x - floor(x)
//! ```

use std::collections::BTreeMap;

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
    /// The type of the result, by that of the argument before it is converted.
    types: BTreeMap<String, String>,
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

    /// Each call of an intrinsic, with its callee and its arguments.
    fn calls_of(&self, intrinsic: &str) -> impl Iterator<Item = (usize, Vec<&Node<'a>>)> {
        let written = self.nodes.iter().filter(|it| it.kind == "FunctionDecl");
        let written: HashSet<_> = written.map(|it| it.address).collect();
        self.with_parts("CallExpr").filter(move |&(at, _)| {
            let callee = inside(&self.nodes[at..]).get(1).and_then(Node::callee);
            callee.is_some_and(|(name, address)| name == intrinsic && !written.contains(address))
        })
    }

    /// DXC gives a vector of literals 64 bits, and so stores twice as many bytes. The error is the
    /// offset of a value in a template, if no one cast fits all of its instances.
    pub fn narrow_stored_literals(&self, edits: &mut Edits) -> Result<(), usize> {
        let mut casts = BTreeMap::new();
        for (at, parts) in self.with_parts("CXXMemberCallExpr") {
            let [method, _, value] = parts[..] else { continue };
            if !method.callee().is_some_and(|(name, _)| is_store(name)) {
                continue;
            }
            let cast = value.plain_type().strip_prefix("vector<literal ");
            let cast = cast.map(|it| format!("(vector<{})(", it.replace("int", "uint")));
            let range = (value.first, self.nodes[at].start);
            if casts.insert(range, cast.clone()).is_some_and(|other| other != cast) {
                return Err(value.first);
            }
        }
        for ((start, end), cast) in casts.into_iter().filter_map(|(at, it)| Some((at, it?))) {
            edits.insert(start, cast);
            edits.insert(end, ")");
        }
        Ok(())
    }

    /// DXC ignores the `T` of `vk::RawBufferStore<T>`, and stores the value in the type that it has.
    pub fn convert_address_stores(&self, edits: &mut Edits) {
        // A template's calls are listed for each of its instances.
        let mut casts = BTreeMap::new();
        for (at, parts) in self.calls_of("RawBufferStore") {
            let callee = &self.text[parts[0].first..parts[0].start.max(parts[0].first)];
            let (Some((_, ty)), Some(value)) = (callee.split_once('<'), parts.get(2)) else {
                continue;
            };
            let comma = parts.get(3).and_then(|alignment| self.text[..alignment.first].rfind(','));
            casts.insert((value.first, comma.unwrap_or(self.nodes[at].start)), ty);
        }
        for ((start, end), ty) in casts {
            edits.insert(start, format!("({})(", ty.replace(['\r', '\n'], " ")));
            edits.insert(end, ")");
        }
    }

    /// The offset of the first run-time index into a matrix with one column.
    pub fn indexed_column(&self) -> Option<usize> {
        self.with_parts("CXXOperatorCallExpr").find_map(|(at, parts)| {
            let [_, matrix, row] = parts[..] else { return None };
            let ty = matrix.plain_type();
            let is_column = ty.starts_with("matrix<") && ty.ends_with(", 1>");
            let (_, inner) = children(inside(&self.nodes[at..])).last()?;
            (is_column && inner.iter().any(is_named)).then_some(row.first)
        })
    }

    pub fn fracs(&self) -> Vec<Frac> {
        let mut found = BTreeMap::new();
        for (at, _) in self.calls_of("frac") {
            let call = &self.nodes[at];
            let [_, name, argument @ ..] = inside(&self.nodes[at..]) else { continue };
            // DXC's parser computes this itself, rightly, and leaves its type open.
            let is_literal = call.plain_type() == "literal float" && !argument.iter().any(is_named);
            let given = argument.iter().find(|it| it.kind != "ImplicitCastExpr");
            if let Some(given) = given.filter(|_| !is_literal)
                && self.text[name.start..].starts_with("frac")
            {
                let name = name.first..name.start + "frac".len();
                let frac = found.entry(name.start).or_insert(Frac { name, types: BTreeMap::new() });
                frac.types.insert(nameable_type(given), nameable_type(call));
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
            for (given, ty) in types {
                // Overloads are ambiguous unless each takes exactly its argument's type.
                let (given, first) = (if types.len() > 1 { given } else { ty }, statement(index));
                functions += &format!("{ty} {own}({given} given) {{ {ty} x = ({ty})given; ");
                functions += &format!("{first}return x - floor(x); }} ");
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

fn is_named(node: &Node) -> bool {
    matches!(node.kind, "DeclRefExpr" | "CXXThisExpr")
}

/// DXC warns of `min10float` wherever it stands.
fn nameable_type(expression: &Node) -> String {
    expression.plain_type().replace("literal ", "").replace("min10float", "min16float")
}
