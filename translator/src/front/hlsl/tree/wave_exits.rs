//! Keeps the code on each way out of a loop with wave operations inside that loop.
//!
//! In DXIL that code stands after the loop, where the lanes of all turns meet. DXC ties it to the
//! loop only before some `break`s. So each way out gets the same tie in the source: a way back that
//! is never taken, and that the reader drops.
//!
//! ```text
//! return sum;  ->  { uint result = sum; if (WaveActiveAnyTrue(true)) return result; continue; }
//! while (!done)  ->  while ((bool)(!done) || WaveActiveAnyTrue(false))
//! ```
//!
//! The loop's test is such a way out, since DXC lets a turn that sets `done` jump past it.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};

use super::loop_tests::{LaneVariables, test_range};
use super::nodes::{Node, children, inside, nodes};
use crate::front::hlsl::code::{Code, Edits};
use crate::front::tokens::{Token, tokens};

const ALWAYS: &str = "WaveActiveAnyTrue(true)";
const NEVER: &str = "WaveActiveAnyTrue(false)";
const RESULT: &str = "__bake_result__";

/// For compiling the tied text. In DXC 1.8 this pass confuses a loop's exits, and the ties do its work.
pub const ARGUMENTS: [&str; 2] = ["-opt-disable", "structurize-loop-exits-for-unroll"];

/// The text with the ties, if it needs any. `dump` is what `dxc -ast-dump` prints for it.
pub fn tied(dump: &str, text: &str) -> Option<String> {
    let nodes = nodes(dump, text);
    let functions = functions(&nodes);
    let with_waves = with_waves(&functions);
    // A template's instances follow it, and have its positions. Only it has the type as written.
    let (mut results, mut ties) = (HashMap::new(), BTreeMap::new());
    for &(function, body) in &functions {
        let result = *results.entry(function.start).or_insert(function.result());
        for (exit, is_nested) in loose_exits(body, &with_waves) {
            ties.insert(exit.first, (exit, result, is_nested));
        }
    }
    let (mut edits, code) = (Edits::default(), LazyCell::new(|| Code::read(text)));
    for &(exit, result, is_nested) in ties.values() {
        if exit.is_loop() {
            let test = test_range(&code, exit)?;
            edits.insert(test.start, "(bool)(");
            edits.insert(test.end, format!(") || {NEVER}"));
            continue;
        }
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

type Function<'n, 'a> = (&'n Node<'a>, &'n [Node<'a>]);

fn functions<'n, 'a>(nodes: &'n [Node<'a>]) -> Vec<Function<'n, 'a>> {
    let is_function = |&at: &usize| matches!(nodes[at].kind, "FunctionDecl" | "CXXMethodDecl");
    (0..nodes.len()).filter(is_function).filter_map(|at| children(&nodes[at..]).next()).collect()
}

fn is_wave_intrinsic(name: &str) -> bool {
    name.starts_with("Wave") && !name.starts_with("WaveGetLane") || name.starts_with("Quad")
}

/// The names of the intrinsics, and of the functions that lead to them. Overloads count as one.
fn with_waves<'a>(functions: &[Function<'_, 'a>]) -> HashSet<&'a str> {
    let mut callers = HashMap::<_, Vec<_>>::new();
    for (function, body) in functions {
        for (callee, _) in body.iter().filter_map(Node::callee) {
            callers.entry(callee).or_default().push(function.name());
        }
    }
    let mut pending = Vec::from_iter(callers.keys().copied().filter(|it| is_wave_intrinsic(it)));
    let mut found = HashSet::from_iter(pending.iter().copied());
    while let Some(name) = pending.pop() {
        pending.extend(callers.get(name).into_iter().flatten().filter(|&&it| found.insert(it)));
    }
    found
}

/// The ways out that need a tie, and whether each leaves several loops. A loop stands for its test.
fn loose_exits<'n, 'a>(
    body: &'n [Node<'a>],
    with_waves: &HashSet<&str>,
) -> Vec<(&'n Node<'a>, bool)> {
    let callees = |nodes: &'n [Node<'a>]| nodes.iter().filter_map(Node::callee).map(|it| it.0);
    if !callees(body).any(|name| with_waves.contains(name)) {
        return Vec::new();
    }

    // The depth of each loop and switch around the node, and for a loop whether it has waves.
    let (mut around, mut exits) = (Vec::<(usize, Option<bool>)>::new(), Vec::new());
    // The depth of each `[unroll]` around the node.
    let (mut idle, mut unrolled) = (HashSet::new(), Vec::new());
    let variables = LaneVariables::of(body);
    for (at, node) in body.iter().enumerate() {
        around.truncate(around.partition_point(|&(depth, _)| depth < node.depth));
        unrolled.truncate(unrolled.partition_point(|&depth| depth <= node.depth));
        let mut loops = around.iter().filter_map(|it| it.1);
        match node.kind {
            _ if node.is_loop() => {
                let has_waves = callees(inside(&body[at..])).any(|name| with_waves.contains(name));
                around.push((node.depth, Some(has_waves)));
                let is_unrolled = unrolled.last() == Some(&node.depth);
                if has_waves && !is_unrolled && variables.test_parts_lanes(&body[at..]) {
                    exits.push((node, false));
                }
            }
            "HLSLUnrollAttr" => unrolled.push(node.depth),
            "SwitchStmt" => around.push((node.depth, None)),
            "IfStmt" if !unrolled.is_empty() => idle.extend(idle_exit(inside(&body[at..]))),
            _ if idle.contains(node.address) => {}
            "BreakStmt" if matches!(around.last(), Some((_, Some(true)))) => {
                exits.push((node, false));
            }
            "ReturnStmt" if loops.next() == Some(true) => {
                let is_in_switch = matches!(around.last(), Some((_, None)));
                exits.push((node, loops.next().is_some() && !is_in_switch));
            }
            _ => {}
        }
    }
    exits
}

/// The address of the statement in `if (…) break;` or `if (…) return x;`. DXC may need it as it is to
/// count the turns of an `[unroll]`. Elsewhere it is tied too, since its condition may prove constant.
fn idle_exit<'a>(branch: &[Node<'a>]) -> Option<&'a str> {
    let (mut then, mut inside) = children(branch).nth(2)?;
    if then.kind == "CompoundStmt" {
        (then, inside) = children(inside).next()?;
    }
    let works = |node: &Node| node.kind.ends_with("CallExpr") || node.kind == "ArraySubscriptExpr";
    (!inside.iter().any(works)).then_some(then.address)
}
