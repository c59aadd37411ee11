//! Maps a place in preprocessed text back to the user's files.

use std::collections::HashSet;

use super::includes::Loader;
use super::tokens::{Token, newlines, tokens};
use crate::products::{Origin, Origins};
use crate::{Diagnostic, Location, Preprocessed};

/// A longer chain comes from a cycle, and repeats itself.
const MAX_CHAIN: usize = 16;

/// Takes the `#line`s and blank lines out of a preprocessor's output, and records where the rest
/// came from. `first` is the source line that `output` starts with. In old GLSL a `#line` numbers
/// itself and not the next line, which makes `line_bias` 1.
pub(super) fn flatten(output: &str, first: u32, line_bias: u32, loader: &mut Loader) -> String {
    let mut code = String::with_capacity(output.len());
    let mut at = Origin { inclusion: 0, line: first };
    let mut reached = HashSet::new();
    for line in output.lines().map(str::trim) {
        if let Some(rest) = line.strip_prefix("#line ") {
            let (number, name) = rest.split_once(' ').unwrap_or((rest, ""));
            at.line = number.parse().unwrap_or(at.line).saturating_add(line_bias);
            // glslang numbers the source itself.
            let named =
                if name == "0" { Some(0) } else { loader.inclusion_named(name.trim_matches('"')) };
            at.inclusion = named.unwrap_or(at.inclusion);
            reached.extend(named);
            continue;
        }
        if !line.is_empty() {
            code.extend([line, "\n"]);
            loader.origins.lines.push(at);
        }
        at.line = at.line.saturating_add(1);
    }
    loader.keep_reached(&reached);
    code
}

impl Origins {
    /// `at`, then each `#include` that led to it.
    pub(super) fn chain(&self, at: Origin) -> impl Iterator<Item = Origin> {
        std::iter::successors(Some(at), |at| self.inclusions[at.inclusion].from)
    }

    /// Puts `diagnostic` at `at`. Given that line's tokens, `pick` chooses the one at fault.
    pub(super) fn place(
        &self,
        mut diagnostic: Diagnostic,
        at: Origin,
        pick: impl FnOnce(&[Token]) -> Option<usize>,
    ) -> Diagnostic {
        diagnostic.location = Some(self.location(at, pick));
        let chain = self.chain(at).skip(1).take(MAX_CHAIN);
        diagnostic.included_from = chain.map(|at| self.location(at, header_name)).collect();
        diagnostic
    }

    pub(super) fn place_directive(&self, diagnostic: Diagnostic, at: Origin) -> Diagnostic {
        self.place(diagnostic, at, header_name)
    }

    fn location(&self, at: Origin, pick: impl FnOnce(&[Token]) -> Option<usize>) -> Location {
        let file = &self.files[self.inclusions[at.inclusion].file];
        let text = at.line.checked_sub(1).and_then(|index| file.text.lines().nth(index as usize));
        let column = text.and_then(|text| {
            let tokens: Vec<Token> = tokens(text).collect();
            let token = tokens.get(pick(&tokens)?)?;
            Some(text[..token.start].chars().count() as u32 + 1)
        });
        Location { file: file.path.clone(), line: at.line, column, text: text.map(Into::into) }
    }
}

fn header_name(line: &[Token]) -> Option<usize> {
    Some(if line.len() > 2 { 2 } else { 0 })
}

impl Preprocessed {
    pub(super) fn text(&self) -> &str {
        std::str::from_utf8(&self.code).unwrap_or_default()
    }

    /// Puts `diagnostic` where a line of the text came from. `pick` chooses among the tokens of
    /// the preprocessed line.
    pub(super) fn place(
        &self,
        diagnostic: Diagnostic,
        line: u32,
        pick: impl FnOnce(&[Token]) -> Option<usize>,
    ) -> Diagnostic {
        // An error at the end of the input is reported one line past it.
        let index = (line as usize).min(self.origins.lines.len()).saturating_sub(1);
        let found = self.origins.lines.get(index).zip(self.text().lines().nth(index));
        let Some((&at, text)) = found else { return diagnostic };
        let expanded: Vec<Token> = tokens(text).collect();
        let picked = pick(&expanded).unwrap_or(0);
        self.origins.place(diagnostic, at, |written| Some(align(&expanded, picked, written)))
    }

    /// Puts `diagnostic` at the member that it names: where that name first follows its structure's.
    pub fn place_member(&self, diagnostic: Diagnostic) -> Diagnostic {
        let Some([structure, member]) = &diagnostic.member else { return diagnostic };
        let all = || tokens(self.text());
        // DXC gives its structures prefixes.
        let structure = structure.rsplit('.').next();
        let after = all().skip_while(|token| Some(token.text) != structure).skip(1);
        match after.chain(all()).find(|token| token.text == member) {
            Some(token) => self.place_at(diagnostic, token.start),
            None => diagnostic,
        }
    }

    /// Puts `diagnostic` at the token that starts at a byte offset of the text.
    pub(super) fn place_at(&self, diagnostic: Diagnostic, offset: usize) -> Diagnostic {
        let before = &self.text()[..offset];
        let column = offset - before.rfind('\n').map_or(0, |newline| newline + 1);
        self.place(diagnostic, newlines(before) + 1, |line| {
            line.iter().position(|token| token.start == column)
        })
    }
}

/// Which token of a line as `written` gave token `index` of that line once `expanded`. A token
/// that a macro made gives the first place where the two differ.
fn align(expanded: &[Token], index: usize, written: &[Token]) -> usize {
    let same = |(a, b): &(&Token, &Token)| a.text == b.text;
    let prefix = expanded.iter().zip(written).take_while(same).count();
    let suffix = expanded.iter().rev().zip(written.iter().rev()).take_while(same).count();
    if index < prefix || index >= expanded.len() {
        return index;
    }
    if expanded.len() - index <= suffix {
        return written.len() - (expanded.len() - index);
    }
    let wanted = expanded[index];
    let between = written.iter().enumerate().take(written.len() - suffix).skip(prefix);
    let mut matches = between.filter(|(_, token)| wanted.is_name() && token.text == wanted.text);
    matches.next().map_or(prefix.min(written.len().saturating_sub(1)), |(at, _)| at)
}
