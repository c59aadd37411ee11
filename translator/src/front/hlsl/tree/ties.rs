//! Finds the ways out of loops that need [a tie](super::wave_exits).

use hashbrown::{HashMap, HashSet};

use super::loop_tests::{LaneVariables, test};
use super::nodes::{Node, children, inside};
use super::unrolled::Counts;

type Function<'n, 'a> = (&'n Node<'a>, &'n [Node<'a>]);

pub fn functions<'n, 'a>(nodes: &'n [Node<'a>]) -> Vec<Function<'n, 'a>> {
    let is_function = |&at: &usize| matches!(nodes[at].kind, "FunctionDecl" | "CXXMethodDecl");
    (0..nodes.len()).filter(is_function).filter_map(|at| children(&nodes[at..]).next()).collect()
}

fn is_wave_intrinsic(name: &str) -> bool {
    name.starts_with("Wave") && !name.starts_with("WaveGetLane") || name.starts_with("Quad")
}

/// The names of the intrinsics, and of the functions that lead to them. Overloads count as one.
pub fn with_waves<'a>(functions: &[Function<'_, 'a>]) -> HashSet<&'a str> {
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

#[derive(Clone, Copy)]
pub enum Tie<'n, 'a> {
    /// A `break` or `return`, and whether it leaves several loops.
    Exit {
        statement: &'n Node<'a>,
        is_nested: bool,
    },
    Test(Test<'n, 'a>),
    /// An attribute that must go.
    Unroll(&'n Node<'a>),
}

#[derive(Clone, Copy)]
pub struct Test<'n, 'a> {
    /// The loop.
    pub statement: &'n Node<'a>,
    /// The first value of the variable that the test declares.
    pub value: Option<&'n Node<'a>>,
    pub limit: Option<Limit<'n, 'a>>,
}

/// From `[unroll(4)]`.
#[derive(Clone, Copy)]
pub struct Limit<'n, 'a> {
    pub turns: &'a str,
    /// The statement, from its first bracket on.
    pub attributes: &'n Node<'a>,
    /// Whether a declaration may stand before it. In a switch, the next label would jump past that.
    pub is_in_block: bool,
}

impl<'n, 'a> Limit<'n, 'a> {
    /// `path` ends with the loop that `unroll` marks.
    fn of(unroll: &Node<'a>, path: &[&'n Node<'a>]) -> Option<Self> {
        let [outer @ .., parent, attributes, _] = path else { return None };
        let is_in_block =
            parent.kind == "CompoundStmt" && outer.last().is_none_or(|it| it.kind != "SwitchStmt");
        (unroll.words != "0").then_some(Self { turns: unroll.words, attributes, is_in_block })
    }
}

impl<'n, 'a> Tie<'n, 'a> {
    pub fn node(self) -> &'n Node<'a> {
        match self {
            Self::Exit { statement, .. } | Self::Test(Test { statement, .. }) => statement,
            Self::Unroll(attribute) => attribute,
        }
    }
}

/// A loop or a switch.
struct Around<'n, 'a> {
    depth: usize,
    /// For a loop.
    has_waves: Option<bool>,
    /// For an `[unroll]` with waves.
    counts: Option<Counts<'a>>,
    /// That attribute, if neither it nor the loop's test gives the count.
    uncounted: Option<&'n Node<'a>>,
}

pub fn needed_ties<'n, 'a>(body: &'n [Node<'a>], with_waves: &HashSet<&str>) -> Vec<Tie<'n, 'a>> {
    let callees = |nodes: &'n [Node<'a>]| nodes.iter().filter_map(Node::callee).map(|it| it.0);
    if !callees(body).any(|name| with_waves.contains(name)) {
        return Vec::new();
    }
    let locals = body.iter().filter(|it| matches!(it.kind, "VarDecl" | "ParmVarDecl"));
    let (locals, variables) = (locals.map(|it| it.address).collect(), LaneVariables::of(body));

    let (mut around, mut ties) = (Vec::<Around>::new(), Vec::new());
    // `counting` has the exits that count a loop's turns, and the attributes that may stay for that.
    let (mut path, mut counting, mut unroll) = (Vec::<&Node>::new(), HashSet::new(), None);
    for (at, node) in body.iter().enumerate() {
        around.truncate(around.partition_point(|it| it.depth < node.depth));
        path.truncate(path.partition_point(|it| it.depth < node.depth));
        path.push(node);
        let (depth, nodes) = (node.depth, &body[at..]);
        let mut loops = around.iter().filter_map(|it| it.has_waves);
        match node.kind {
            "HLSLUnrollAttr" => unroll = Some(node),
            _ if node.is_loop() => {
                let has_waves = callees(inside(nodes)).any(|name| with_waves.contains(name));
                let unroll = unroll.take().filter(|it| has_waves && it.depth == depth);
                let (counts, test) = (unroll.map(|_| Counts::of(nodes, &locals)), test(nodes));
                let is_count = counts
                    .as_ref()
                    .zip(test)
                    .is_some_and(|(it, test)| it.is_count(test, with_waves));
                let uncounted = unroll.filter(|it| it.words == "0" && !is_count);
                if has_waves && !is_count && variables.test_parts_lanes(nodes) {
                    let declared = test.filter(|it| it.0.kind == "DeclStmt");
                    let value = declared.and_then(|(_, variable)| variable.get(1));
                    let limit = unroll.and_then(|it| Limit::of(it, &path));
                    ties.push(Tie::Test(Test { statement: node, value, limit }));
                    ties.extend(uncounted.map(Tie::Unroll));
                }
                around.push(Around { depth, has_waves: Some(has_waves), counts, uncounted });
            }
            "SwitchStmt" => {
                around.push(Around { depth, has_waves: None, counts: None, uncounted: None });
            }
            "IfStmt" => {
                let innermost = around.iter().rfind(|it| it.has_waves.is_some());
                if let Some(Around { counts: Some(counts), uncounted, .. }) = innermost
                    && let Some(exit) = counting_exit(inside(nodes), counts, with_waves)
                {
                    counting.insert(exit);
                    counting.extend(uncounted.map(|it| it.address));
                }
            }
            _ if counting.contains(node.address) => {}
            "BreakStmt" if around.last().is_some_and(|it| it.has_waves == Some(true)) => {
                ties.push(Tie::Exit { statement: node, is_nested: false });
                ties.extend(around.last().and_then(|it| it.uncounted).map(Tie::Unroll));
            }
            "ReturnStmt" if loops.next() == Some(true) => {
                let is_in_switch = around.last().is_some_and(|it| it.has_waves.is_none());
                let is_nested = loops.next().is_some() && !is_in_switch;
                ties.push(Tie::Exit { statement: node, is_nested });
                ties.extend(around.iter().filter_map(|it| it.uncounted).map(Tie::Unroll));
            }
            _ => {}
        }
    }
    ties.retain(|it| !counting.contains(it.node().address));
    ties
}

/// The address of the statement in `if (i == 4) break;` or `if (i == 4) return x;`.
fn counting_exit<'a>(
    branch: &[Node<'a>],
    counts: &Counts,
    with_waves: &HashSet<&str>,
) -> Option<&'a str> {
    let mut parts = children(branch).skip(1);
    parts.next().filter(|&condition| counts.is_count(condition, with_waves))?;
    let (mut then, mut inside) = parts.next()?;
    if then.kind == "CompoundStmt" {
        (then, inside) = children(inside).next()?;
    }
    let works = |node: &Node| node.kind.ends_with("CallExpr") || node.kind == "ArraySubscriptExpr";
    (!inside.iter().any(works)).then_some(then.address)
}
