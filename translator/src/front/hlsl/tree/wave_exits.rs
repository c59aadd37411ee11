//! Keeps the code on each way out of a loop with wave operations inside that loop.
//!
//! In DXIL that code stands after the loop, where the lanes of all turns meet. DXC ties it to the
//! loop only before some `break`s. So each way out gets the same tie in the source: a way back that
//! is never taken, and that the reader drops.
//!
//! ```text
//! return sum;  ->  { uint result = sum; if (WaveActiveAnyTrue(true)) return result; continue; }
//! while (!done)  ->  while (((bool)(!done) || WaveActiveAnyTrue(false)))
//! ```
//!
//! The loop's test is such a way out, since DXC lets a turn that sets `done` jump past it. An
//! `[unroll]` that the ties leave with no count stays a loop.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::loop_tests::test_range;
use super::nodes::{Node, nodes};
use super::ties::{Limit, Test, Tie, functions, needed_ties, with_waves};
use crate::front::hlsl::code::{Code, Edits, is_float, is_integer};
use crate::front::tokens::{Token, tokens};

const ALWAYS: &str = "WaveActiveAnyTrue(true)";
const NEVER: &str = "WaveActiveAnyTrue(false)";
const ONCE: &str = "__bake_once__";
const RESULT: &str = "__bake_result__";

/// The text with the ties, if it needs any. `dump` is what `dxc -ast-dump` prints for it.
pub fn tied(dump: &str, text: &str) -> Option<String> {
    let nodes = nodes(dump, text);
    let functions = functions(&nodes);
    let with_waves = with_waves(&functions);
    // A template's instances follow it, and have its positions. Only it has the type as written.
    let (mut results, mut ties) = (HashMap::new(), BTreeMap::new());
    for &(function, body) in &functions {
        let result = *results.entry(function.start).or_insert(function.result());
        for tie in needed_ties(body, &with_waves) {
            ties.insert(tie.node().first, (tie, result));
        }
    }
    let (mut edits, code) = (Edits::default(), LazyCell::new(|| Code::read(text)));
    for &(tie, result) in ties.values() {
        let (exit, is_nested) = match tie {
            Tie::Exit { statement, is_nested } => (statement, is_nested),
            Tie::Test(test) => {
                tie_test(test, &code, &mut edits)?;
                continue;
            }
            Tie::Unroll(attribute) => {
                edits.replace_range(
                    attribute.first..attribute.first + "unroll".len(),
                    "loop".into(),
                );
                continue;
            }
        };
        let end = tokens(&text[exit.start..]).find(|it| it.text == ";")?;
        // Without its own way out, the inner loop would not lie in the outer one.
        let back =
            if is_nested { format!("if ({NEVER}) break; continue;") } else { "continue;".into() };
        let (keyword, before, leaving) = match (exit.kind, result) {
            ("BreakStmt", _) => ("break", String::new(), "break".into()),
            (_, "void") => ("return", String::new(), "return".into()),
            _ => ("return", format!("{result} {RESULT} ="), format!("return {RESULT}")),
        };
        let keyword = Token { text: keyword, start: exit.first, ..end };
        edits.replace(&keyword, format!("{{ {before}"));
        edits.insert(exit.start + end.end(), format!(" if ({ALWAYS}) {leaving}; {back} }}"));
    }
    (!ties.is_empty()).then(|| edits.apply(text))
}

fn tie_test(Test { statement, value, limit }: Test, code: &Code, edits: &mut Edits) -> Option<()> {
    let range = test_range(code, statement)?;
    let (start, cast) = value.map_or((range.start, "(bool)"), |it| (it.first, ""));
    // An enum takes no part in a sum, and no sum converts to one.
    let enumeration = value.map(Node::plain_type).filter(|it| !is_number(it));
    let (outer, cast) =
        enumeration.map_or((String::new(), cast), |it| (format!("({it})("), "(int)"));
    // A sum keeps a declared variable's value, and the single branch that DXC needs to unroll a loop.
    let mut after = match (value, limit) {
        (None, None) => format!(") || {NEVER})"),
        _ => format!(") + {NEVER})"),
    };
    // The tie may keep DXC from unrolling the loop, and then nothing else would end it in time.
    if let Some(Limit { turns, attributes, is_in_block }) = limit {
        let (counter, first) =
            (format!("__bake_turn_{}__", statement.first), u8::from(statement.kind == "DoStmt"));
        let declaration = match is_in_block {
            true => format!("uint {counter} = {first}; "),
            false => format!("for (uint {counter} = {first}, {ONCE} = 1; {ONCE}; {ONCE} = 0) "),
        };
        edits.insert(attributes.first, declaration);
        after += &format!(" * ({counter}++ < {turns})");
    }
    after.extend(enumeration.map(|_| ')'));
    edits.insert(start, format!("{outer}({cast}("));
    edits.insert(range.end, after);
    Some(())
}

fn is_number(ty: &str) -> bool {
    let is_c = |word| matches!(word, "bool" | "unsigned" | "short" | "long");
    ty.split(' ').all(|word| is_c(word) || is_float(word) || is_integer(word))
}
