//! Finds the expressions that DXC compiles wrongly, and writes some in a form that it gets right.
//!
//! ```text
//! cells.Store2(at, (0).xx)      ->  cells.Store2(at, (uint2)((0).xx))
//! vk::RawBufferStore<T>(at, x)  ->  vk::RawBufferStore<T>(at, (T)(x))
//! frac(x)                       ->  a function that gives x - floor(x)
//! ```

use std::collections::BTreeMap;

use super::nodes::{Node, children, inside, nodes, own_functions};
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

/// A call of an intrinsic.
struct Call<'n, 'a> {
    whole: &'n Node<'a>,
    name: &'n Node<'a>,
    /// The arguments, each followed by the nodes inside it.
    arguments: &'n [Node<'a>],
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

    fn calls_of(&self, intrinsic: &str) -> impl Iterator<Item = Call<'_, 'a>> {
        let own = own_functions(&self.nodes);
        let calls = self.nodes.iter().enumerate().filter(|it| it.1.kind == "CallExpr");
        calls.filter_map(move |(at, whole)| {
            let parts = inside(&self.nodes[at..]);
            let is_wrapper = |it: &Node| matches!(it.kind, "ImplicitCastExpr" | "ParenExpr");
            let (name, arguments) =
                parts[parts.iter().position(|it| !is_wrapper(it))?..].split_first()?;
            let (callee, address) = name.callee()?;
            (callee == intrinsic && !own.contains(address)).then_some(Call {
                whole,
                name,
                arguments,
            })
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
        for Call { whole, name, arguments } in self.calls_of("RawBufferStore") {
            let mut arguments = children(arguments).map(|it| it.0).skip(1);
            // A node's `start` is that of its last token: here the `>`, and below the `)`.
            let ty = self.text.get(name.first..name.start).and_then(first_template_argument);
            // DXC stores the structure in such a buffer, but writes invalid code for its cast.
            let is_buffer = |it: &Node| {
                matches!(
                    it.plain_type().split_once('<'),
                    Some(("ConstantBuffer" | "TextureBuffer", _))
                )
            };
            let value = arguments.next().filter(|it| !is_buffer(it));
            let (Some(ty), Some(value)) = (ty, value) else { continue };
            let comma =
                arguments.next().and_then(|alignment| last_comma(&self.text[..alignment.first]));
            casts.insert((value.first, comma.unwrap_or(whole.start)), ty);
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
        for Call { whole: call, name, arguments: argument } in self.calls_of("frac") {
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

/// `callee` is a name and its template's arguments, without the closing `>`.
fn first_template_argument(callee: &str) -> Option<&str> {
    let mut depth = 0;
    let ends_argument = |letter| {
        depth += i32::from(letter == '<') - i32::from(letter == '>');
        letter == ',' && depth == 0
    };
    callee.split_once('<')?.1.split(ends_argument).next().filter(|it| !it.trim().is_empty())
}

/// The offset of the last comma outside a `#pragma`.
fn last_comma(mut text: &str) -> Option<usize> {
    loop {
        let comma = text.rfind(',')?;
        let line = text[..comma].rfind('\n').map_or(0, |end| end + 1);
        if !text[line..].trim_start().starts_with('#') {
            return Some(comma);
        }
        text = &text[..line];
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
