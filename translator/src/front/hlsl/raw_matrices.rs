//! Refuses each `Load<T>` and `Store<T>` whose matrices DXC's SPIR-V would transpose.
//!
//! That moves every matrix in the default order. DXC's DXIL moves a lone matrix by rows, and a
//! member as it is declared. Names are followed without regard to scope, and a template's parameter
//! stands for all that the template is ever given, so this errs towards refusing.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::code::{Code, is_matrix};
use crate::diagnostic::Result;
use crate::front::hlsl::options::Options;
use crate::{Diagnostic, Preprocessed};

/// Tokens that spell a type, or a part of the type that is moved.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Part<'a> {
    tokens: Range<usize>,
    is_member: bool,
    /// `row_major` or `column_major`, if that was stated on the way here.
    order: Option<&'a str>,
}

struct Template<'a> {
    name: usize,
    header: Range<usize>,
    parameters: Vec<&'a str>,
    end: usize,
}

struct Types<'c, 'a> {
    code: &'c Code<'a>,
    mentions: HashMap<&'a str, Vec<usize>>,
    templates: Vec<Template<'a>>,
}

pub(super) fn check(preprocessed: &Preprocessed, code: &Code, options: &Options) -> Result<()> {
    let by_rows = options.args.iter().any(|argument| argument.ends_with("Zpr"));
    let other_order = if by_rows { "column_major" } else { "row_major" };
    let has_pragma = code.calls("pack_matrix").any(|at| code.at(at + 2) == other_order);
    let is_access = |&at: &usize| matches!(code.at(at), "Load" | "Store") && code.at(at + 1) == "<";
    let (mut types, mut seen) = (None, HashSet::new());
    for at in code.indices().filter(is_access) {
        let types = types.get_or_insert_with(|| Types::read(code));
        let mut pending =
            vec![Part { tokens: types.inside_angles(at + 1), is_member: false, order: None }];
        while let Some(mut part) = pending.pop() {
            if !seen.insert(part.clone()) {
                continue;
            }
            let words = types.words(part.tokens.clone());
            let texts = || words.iter().map(|&at| code.at(at));
            let stated = texts().find(|word| matches!(*word, "row_major" | "column_major"));
            part.order = part.order.or(stated);
            let differs = match part.is_member {
                true => part.order.map_or(has_pragma, |order| order == other_order),
                false => !by_rows,
            };
            if differs && texts().any(is_matrix) {
                let message =
                    format!("DXC's SPIR-V would transpose a matrix in this `{}`", code.at(at));
                let help = "move its rows as vectors, or bake for DXIL alone with `route = \"dxc\"`; \
                    if a template here is never given a matrix, state its arguments in each call";
                let error = Diagnostic::error(message).with_help(help);
                return Err(preprocessed.place_at(error, code.tokens[at].start).into());
            }
            for word in words {
                let meanings = types.meanings(word).into_iter();
                pending.extend(meanings.map(|tokens| Part { tokens, ..part.clone() }));
                let fields = types.fields(code.at(word)).into_iter();
                pending.extend(fields.map(|tokens| Part { tokens, is_member: true, order: None }));
            }
        }
    }
    Ok(())
}

impl<'c, 'a> Types<'c, 'a> {
    fn read(code: &'c Code<'a>) -> Self {
        let mut types = Self { code, mentions: HashMap::new(), templates: Vec::new() };
        for at in code.indices().filter(|&at| code.tokens[at].is_name()) {
            types.mentions.entry(code.at(at)).or_default().push(at);
            if code.at(at) != "template" || code.at(at + 1) != "<" {
                continue;
            }
            let header = types.inside_angles(at + 1);
            let is_parameter = |&at: &usize| matches!(code.before(at), "typename" | "class");
            let parameters = header.clone().filter(is_parameter).map(|at| code.at(at)).collect();
            let name = match code.at(header.end + 1) {
                "struct" | "class" | "using" => header.end + 2,
                _ => types.next(header.end, &["(", ";"]) - 1,
            };
            let end = types.block_end(types.next(name, &["{", ";"]));
            types.templates.push(Template { name, header, parameters, end });
        }
        types
    }

    fn mentions(&self, name: &str) -> impl Iterator<Item = usize> {
        self.mentions.get(name).into_iter().flatten().copied()
    }

    fn inside_angles(&self, open: usize) -> Range<usize> {
        open + 1..self.code.angle_end(open)
    }

    /// The first of `wanted` from `at` on, outside `(…)` and `[…]`.
    fn next(&self, mut at: usize, wanted: &[&str]) -> usize {
        while at < self.code.tokens.len() && !wanted.contains(&self.code.at(at)) {
            at = self.code.partner(at).max(at) + 1;
        }
        at
    }

    /// The tokens since the last of `ends`, or since the statement or parameter list began.
    fn leading(&self, end: usize, ends: &[&str]) -> Range<usize> {
        let is_end = |word| matches!(word, "" | ";" | "{" | "}" | "(") || ends.contains(&word);
        let mut at = end;
        while !is_end(self.code.before(at)) {
            at = self.code.partner(at - 1).min(at - 1);
        }
        at..end
    }

    /// The `}` of a `{`. Any other token is its own end.
    fn block_end(&self, open: usize) -> usize {
        let mut depth = 0;
        let closes = |&at: &usize| {
            depth += i32::from(self.code.at(at) == "{") - i32::from(self.code.at(at) == "}");
            depth <= 0
        };
        (open..self.code.tokens.len()).find(closes).unwrap_or(self.code.tokens.len())
    }

    /// The names among `tokens`. A template's arguments are left to be reached by its parameters.
    fn words(&self, tokens: Range<usize>) -> Vec<usize> {
        let (code, mut words, mut at) = (self.code, Vec::new(), tokens.start);
        while at < tokens.end.min(code.tokens.len()) {
            words.extend(code.tokens[at].is_name().then_some(at));
            let is_template = code.at(at + 1) == "<"
                && self.templates.iter().any(|template| code.at(template.name) == code.at(at));
            at = if is_template { code.angle_end(at + 1) } else { at } + 1;
        }
        words
    }

    /// What an alias or a template's parameter may stand for.
    fn meanings(&self, word: usize) -> Vec<Range<usize>> {
        let (code, name) = (self.code, self.code.at(word));
        let mut found = Vec::new();
        for at in self.mentions(name).filter(|_| !is_matrix(name)) {
            if code.before(at) == "using" {
                found.push(at + 1..self.next(at, &[";"]));
            } else if matches!(code.at(at + 1), ";" | "," | "[") && code.before(at) != "<" {
                let statement = self.leading(at, &[]);
                if statement.clone().any(|at| code.at(at) == "typedef") {
                    found.push(statement);
                } else if code.before(at) == "}" {
                    found.extend(self.structure_before(at - 1));
                }
            }
        }
        for template in &self.templates {
            if !(template.header.start..template.end).contains(&word)
                || !template.parameters.contains(&name)
            {
                continue;
            }
            // For the default arguments.
            found.push(template.header.clone());
            for at in self.mentions(code.at(template.name)) {
                let mut open = at + 1;
                let mut stated = 0;
                if code.at(open) == "<" {
                    let arguments = self.inside_angles(open);
                    stated = usize::from(!arguments.is_empty()) + self.commas(arguments.clone());
                    open = arguments.end + 1;
                    found.push(arguments);
                }
                let is_call = code.at(open) == "(" && self.templates.iter().all(|it| it.name != at);
                if is_call && stated < template.parameters.len() {
                    found.extend(self.types_of_values(open + 1..code.partner(open)));
                }
            }
        }
        found
    }

    /// Those outside any further angle brackets.
    fn commas(&self, tokens: Range<usize>) -> usize {
        let (mut count, mut at) = (0, tokens.start);
        while at < tokens.end {
            count += usize::from(self.code.at(at) == ",");
            at = if self.code.at(at) == "<" { self.code.angle_end(at) } else { at } + 1;
        }
        count
    }

    /// The keyword and name of the structure that `close` ends.
    fn structure_before(&self, close: usize) -> Option<Range<usize>> {
        let ends_here = |&at: &usize| self.block_end(self.next(at, &["{", ";"])) == close;
        self.mentions("struct").find(ends_here).map(|at| at..at + 2)
    }

    /// The types that an expression names, and those that its names are declared with.
    fn types_of_values(&self, expression: Range<usize>) -> Vec<Range<usize>> {
        let code = self.code;
        let names = self.words(expression.clone()).into_iter().map(|at| code.at(at));
        let declarations =
            names.flat_map(|name| self.mentions(name)).filter_map(|at| match code.before(at) {
                ">" | "," => Some(self.leading(at, &[])),
                _ => code.tokens[at.checked_sub(1)?].is_name().then(|| self.leading(at, &[","])),
            });
        declarations.chain([expression]).collect()
    }

    /// The bases and each field of every structure with this name.
    fn fields(&self, name: &str) -> Vec<Range<usize>> {
        let (code, mut found) = (self.code, Vec::new());
        for at in self.mentions(name).filter(|&at| matches!(code.before(at), "struct" | "class")) {
            let open = self.next(at, &["{", ";", ">"]);
            let (mut start, close) = (at + 1, self.block_end(open));
            while code.at(open) == "{" && start < close {
                let mut end = self.next(start, &[";", "{", "}", "("]);
                match code.at(end) {
                    "(" => end = self.block_end(self.next(end, &[";", "{"])),
                    _ => found.push(start..end),
                }
                start = end + 1;
            }
        }
        found
    }
}
