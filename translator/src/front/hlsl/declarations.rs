//! The declarations of preprocessed HLSL, and a scan of tokens that finds them.
//!
//! With DXC they come from [its syntax tree](super::tree) wherever they decide code. The scan serves
//! messages and the built-in compiler. It never fails: it passes over what it does not understand.

use bake_interface::RegisterClass;

use crate::front::tokens::{Token, texts, tokens};

/// Deeper structures and blocks are passed over.
const MAX_NESTING: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Variable,
    /// A `cbuffer` or `tbuffer`.
    Block,
    Struct,
    Function,
}

#[derive(Clone, Debug)]
pub(super) struct Declaration<'a> {
    pub kind: Kind,
    pub name: Token<'a>,
    /// Such as `lights::`. Only the tree gives these.
    pub namespaces: String,
    /// The tokens before the name; for a structure, those of its bases.
    pub ty: Vec<&'a str>,
    pub attributes: Vec<Attribute<'a>>,
    pub semantic: Option<&'a str>,
    /// A structure of resources may have several.
    pub registers: Vec<(RegisterClass, u32)>,
    pub space: Option<u32>,
    /// Whether `packoffset` or a `c` register places it.
    pub has_offset: bool,
    /// The byte that its `packoffset` names.
    pub packoffset: Option<u32>,
    /// Fields, or parameters.
    pub members: Vec<Declaration<'a>>,
}

#[derive(Clone, Debug)]
pub(super) struct Attribute<'a> {
    /// In lower case, with its namespace: `vk::binding`.
    pub name: String,
    /// The first argument's first token, without quotes.
    pub argument: &'a str,
    /// The second and third. Only the tree gives these.
    pub others: [&'a str; 2],
    /// Its byte offset.
    pub start: usize,
}

impl Attribute<'_> {
    /// Its arguments, with 0 for one that is missing or no number.
    pub fn numbers(&self) -> [u32; 3] {
        [self.argument, self.others[0], self.others[1]].map(|it| it.parse().unwrap_or(0))
    }
}

impl<'a> Declaration<'a> {
    pub fn attribute(&self, name: &str) -> Option<&Attribute<'a>> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    /// Whether `test` holds for it or for anything inside it.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.members.iter().any(|member| member.any(test))
    }
}

/// All that is declared at global scope or in a namespace, in order.
pub(super) struct Declarations<'a>(pub Vec<Declaration<'a>>);

impl<'a> Declarations<'a> {
    pub fn read(text: &'a str) -> Self {
        Self(scope(&outside_directives(text), 0))
    }

    pub fn of_kind(&self, kind: Kind) -> impl DoubleEndedIterator<Item = &Declaration<'a>> + Clone {
        self.0.iter().filter(move |declaration| declaration.kind == kind)
    }

    /// What may become a SPIR-V variable: variables, blocks, and the resources inside blocks.
    pub fn globals(&self) -> impl Iterator<Item = &Declaration<'a>> {
        self.0.iter().flat_map(|declaration| {
            let is_global = match declaration.kind {
                Kind::Variable => !["static", "groupshared", "typedef"]
                    .iter()
                    .any(|word| declaration.ty.contains(word)),
                kind => kind == Kind::Block,
            };
            let inside = declaration.members.iter().filter(|_| declaration.kind == Kind::Block);
            is_global.then_some(declaration).into_iter().chain(inside)
        })
    }

    /// The tokens of a declaration's type, followed by those of the `typedef`s among them.
    pub fn full_type(&self, declaration: &Declaration<'a>) -> Vec<&'a str> {
        let mut ty = declaration.ty.clone();
        for alias in self.of_kind(Kind::Variable).rev() {
            if alias.ty.contains(&"typedef") && ty.contains(&alias.name.text) {
                ty.extend(&alias.ty);
            }
        }
        ty
    }

    /// The structure that a declaration's type names, then those that it derives from.
    pub fn structures(&self, declaration: &Declaration<'a>) -> Vec<&Declaration<'a>> {
        let mut names = self.full_type(declaration);
        let mut found = Vec::new();
        for structure in self.of_kind(Kind::Struct).rev() {
            if names.contains(&structure.name.text) {
                names.extend(&structure.ty);
                found.push(structure);
            }
        }
        found
    }
}

type Tokens<'t, 'a> = &'t [Token<'a>];

pub(super) fn outside_directives(text: &str) -> Vec<Token<'_>> {
    let mut in_directive = false;
    let outside = tokens(text).filter(|token| {
        if token.opens_line {
            in_directive = token.text == "#";
        }
        !in_directive
    });
    outside.collect()
}

/// The first bracket that is found to have no partner.
pub(super) fn unclosed<'a>(tokens: Tokens<'_, 'a>) -> Option<Token<'a>> {
    let mut open = Vec::new();
    let mut counts = [0_usize; 3];
    for &token in tokens {
        if let Some(kind) = ["(", "[", "{"].iter().position(|&it| it == token.text) {
            open.push((kind, token));
            counts[kind] += 1;
        } else if let Some(kind) = [")", "]", "}"].iter().position(|&it| it == token.text)
            && counts[kind] > 0
        {
            counts[kind] -= 1;
            if let Some((_, inner)) = open.pop().filter(|&(inner, _)| inner != kind) {
                return Some(inner);
            }
        }
    }
    open.pop().map(|(_, token)| token)
}

fn scope<'a>(mut rest: Tokens<'_, 'a>, depth: usize) -> Vec<Declaration<'a>> {
    let mut found = Vec::new();
    while !rest.is_empty() && depth < MAX_NESTING {
        let attributes = attributes(&mut rest);
        if rest.first().is_some_and(|token| token.text == "template") {
            rest = &rest[1 + group(&rest[1..]).1..];
            continue;
        }
        // A `{` after `=` opens an initialiser, and any other a body.
        let head_end = find(rest, &[";", "{", "="], false);
        let end = match rest.get(head_end) {
            Some(token)
                if token.text == "="
                    && !rest[..head_end].iter().any(|token| token.text == "operator") =>
            {
                find(rest, &[";"], false)
            }
            _ => find(rest, &[";", "{"], false),
        };
        let head = &rest[..end];
        let (body, length) = group(&rest[end..]);
        rest = &rest[end + length..];

        let keywords = ["namespace", "cbuffer", "tbuffer", "struct", "class"];
        let keyword = head.iter().position(|token| keywords.contains(&token.text));
        let parenthesis = find(head, &["(", ":", "="], true);
        let is_function = head.get(parenthesis).is_some_and(|token| token.text == "(");
        match keyword.filter(|_| length > 1 && !is_function).map(|at| (head[at].text, at)) {
            Some(("namespace", _)) => found.extend(scope(body, depth + 1)),
            Some(("cbuffer" | "tbuffer", _)) => {
                found.extend(declarator(head, &attributes).map(|block| Declaration {
                    kind: Kind::Block,
                    members: scope(body, depth + 1),
                    ..block
                }))
            }
            Some((_, at)) => {
                let name = *head.get(at + 1).unwrap_or(&head[at]);
                let ty = texts(head.get(at + 2..).unwrap_or_default());
                let members = scope(body, depth + 1);
                found.push(Declaration { kind: Kind::Struct, members, ..named(name, ty, &[]) });
                // Variables may follow the closing brace.
                let end = find(rest, &[";"], false);
                let declared = [&head[..at], &[name], &rest[..end]].concat();
                found.extend(variables(&declared, &attributes).into_iter().filter(|_| end > 0));
                rest = &rest[end..];
            }
            None if is_function => {
                let (parameters, length) = group(&head[parenthesis..]);
                let outside = [&head[..parenthesis], &head[parenthesis + length..]].concat();
                let members = split(parameters).filter_map(|mut parameter| {
                    let attributes = self::attributes(&mut parameter);
                    declarator(parameter, &attributes)
                });
                let function = declarator(&outside, &attributes);
                found.extend(function.map(|function| Declaration {
                    kind: Kind::Function,
                    members: members.collect(),
                    ..function
                }));
            }
            None => found.extend(variables(head, &attributes)),
        }
    }
    found
}

/// Takes `[a]` and `[[b::c(…), d]]` off the front.
fn attributes<'a>(rest: &mut Tokens<'_, 'a>) -> Vec<Attribute<'a>> {
    let mut found = Vec::new();
    while rest.first().is_some_and(|token| token.text == "[") {
        let (mut list, length) = group(rest);
        *rest = &rest[length..];
        if list.first().is_some_and(|token| token.text == "[") {
            list = group(list).0;
        }
        for attribute in split(list) {
            let parenthesis = find(attribute, &["("], false);
            found.push(Attribute {
                name: texts(&attribute[..parenthesis]).concat().to_ascii_lowercase(),
                argument: attribute
                    .get(parenthesis + 1)
                    .map_or("", |token| token.text.trim_matches('"')),
                others: ["", ""],
                start: attribute[0].start,
            });
        }
    }
    found
}

/// Reads `Type a : register(t0), b[2]`.
fn variables<'a>(list: Tokens<'_, 'a>, attributes: &[Attribute<'a>]) -> Vec<Declaration<'a>> {
    let mut found: Vec<Declaration> =
        split(list).filter_map(|one| declarator(one, attributes)).collect();
    if let Some((first, others)) = found.split_first_mut() {
        for other in others {
            other.ty.clone_from(&first.ty);
        }
    }
    found
}

fn declarator<'a>(
    mut all: Tokens<'_, 'a>,
    attributes: &[Attribute<'a>],
) -> Option<Declaration<'a>> {
    // An attribute may also follow a qualifier, as in `in [[vk::location(0)]] float x`.
    let mut ty = Vec::new();
    let mut attributes = attributes.to_vec();
    let name = loop {
        let (before, after) = all.split_at(find(all, &["[", ":", "="], true));
        all = after;
        if texts(&after[..after.len().min(2)]) != ["[", "["] {
            let (name, before) = before.split_last().filter(|(name, _)| name.is_name())?;
            ty.extend(texts(before));
            break *name;
        }
        ty.extend(texts(before));
        attributes.extend(self::attributes(&mut all));
    };

    let mut declaration = named(name, ty, &attributes);
    let annotations = &all[..find(all, &["="], false)];
    for (at, pair) in annotations.windows(2).enumerate() {
        match (pair[0].text, pair[1].text) {
            (":", "register") => read_register(group(&annotations[at + 2..]).0, &mut declaration),
            (":", "packoffset") => {
                declaration.has_offset = true;
                declaration.packoffset = read_offset(group(&annotations[at + 2..]).0);
            }
            (":", semantic) => declaration.semantic = Some(semantic),
            _ => {}
        }
    }
    Some(declaration)
}

/// Reads `c2` or `c2.y`.
pub(super) fn read_offset(arguments: Tokens) -> Option<u32> {
    let row: u32 = arguments.first()?.text.get(1..)?.parse().ok()?;
    let component = arguments.get(2).map_or(Some(0), |name| "xyzwrgba".find(name.text))?;
    row.checked_mul(16)?.checked_add(component as u32 % 4 * 4)
}

pub(super) fn read_register(arguments: Tokens, declaration: &mut Declaration) {
    for argument in arguments {
        let word = argument.text.to_ascii_lowercase();
        let (letters, digits) = word.split_at(word.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
        let Ok(number) = digits.parse() else { continue };
        match letters {
            "space" => declaration.space = Some(number),
            "c" => declaration.has_offset = true,
            "b" => declaration.registers.push((RegisterClass::B, number)),
            "t" => declaration.registers.push((RegisterClass::T, number)),
            "u" => declaration.registers.push((RegisterClass::U, number)),
            "s" => declaration.registers.push((RegisterClass::S, number)),
            _ => {}
        }
    }
}

pub(super) fn named<'a>(
    name: Token<'a>,
    ty: Vec<&'a str>,
    attributes: &[Attribute<'a>],
) -> Declaration<'a> {
    Declaration {
        kind: Kind::Variable,
        name,
        ty,
        attributes: attributes.to_vec(),
        semantic: None,
        namespaces: String::new(),
        registers: Vec::new(),
        space: None,
        has_offset: false,
        packoffset: None,
        members: Vec::new(),
    }
}

/// The parts between commas, none of them empty.
fn split<'t, 'a>(mut rest: Tokens<'t, 'a>) -> impl Iterator<Item = Tokens<'t, 'a>> {
    let parts = std::iter::from_fn(move || {
        rest.first()?;
        let part = &rest[..find(rest, &[","], true)];
        rest = rest.get(part.len() + 1..).unwrap_or_default();
        Some(part)
    });
    parts.filter(|part| !part.is_empty())
}

/// The index of the first of `wanted` outside brackets, or else the length. With `angles`, `<…>`
/// are brackets too. `::` is never a `:`.
fn find(tokens: Tokens, wanted: &[&str], angles: bool) -> usize {
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        at += match token.text {
            ":" if tokens.get(at + 1).is_some_and(|next| next.text == ":") => 2,
            text if wanted.contains(&text) => return at,
            "<" if !angles => 1,
            _ => group(&tokens[at..]).1,
        };
    }
    tokens.len()
}

/// What is inside the bracket that `tokens` start with, and the length with both brackets. Any
/// other token is a group of its own.
fn group<'t, 'a>(tokens: Tokens<'t, 'a>) -> (Tokens<'t, 'a>, usize) {
    let (open, close) = match tokens.first().map(|token| token.text) {
        Some("(") => ("(", ")"),
        Some("[") => ("[", "]"),
        Some("{") => ("{", "}"),
        Some("<") => ("<", ">"),
        _ => return (&[], tokens.len().min(1)),
    };
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate() {
        depth += i32::from(token.text == open) - i32::from(token.text == close);
        if depth == 0 {
            return (&tokens[1..at], at + 1);
        }
    }
    (&tokens[1..], tokens.len())
}
