//! Statements, each as GLSL and as a change to the variables.

use super::expression::{Expression, Maker};
use super::state::{LOOPS, State, settle};

/// Where control goes after a statement.
#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    Next,
    Break,
    Continue,
    Return,
}

pub struct Statement {
    pub text: String,
    pub run: Box<dyn Fn(&mut State) -> Flow>,
}

pub fn statement(text: String, run: impl Fn(&mut State) -> Flow + 'static) -> Statement {
    Statement { text, run: Box::new(run) }
}

/// `$` in the target stands for the index.
fn assign<T: 'static>(
    target: &str,
    index: Expression<usize>,
    source: Expression<T>,
    write: fn(&mut State, usize, T),
) -> Statement {
    let text = format!("{} = {};\n", target.replace('$', &index.text), source.text);
    statement(text, move |state| {
        let (at, value) = ((index.value)(state), (source.value)(state));
        write(state, at, value);
        Flow::Next
    })
}

impl Maker {
    /// `may_break` is whether a loop or a switch encloses it.
    pub fn block(&mut self, length: u32, depth: u32, may_break: bool) -> Statement {
        let mut all: Vec<Statement> =
            (0..self.random.u32(1..=length)).map(|_| self.statement(depth, may_break)).collect();
        // An exit with no condition leaves merge blocks that nothing reaches.
        if depth < 2 && self.random.u8(..8) == 0 {
            all.push(self.exit(may_break));
        }
        statement(all.iter().map(|it| &*it.text).collect(), move |state| {
            let mut flows = all.iter().map(|it| (it.run)(state));
            flows.find(|&flow| flow != Flow::Next).unwrap_or(Flow::Next)
        })
    }

    pub fn statement(&mut self, depth: u32, may_break: bool) -> Statement {
        match self.random.u8(if depth == 0 { 0..5 } else { 0..13 }) {
            0 if may_break || depth < 2 => {
                let (test, exit) = (self.test(), self.exit(may_break));
                statement(format!("if ({}) {}", test.text, exit.text), move |state| {
                    if (test.value)(state) { (exit.run)(state) } else { Flow::Next }
                })
            }
            5 | 6 => self.branch(depth - 1, may_break),
            7 => self.switch(depth - 1),
            8 if self.loops > 0 || depth < 3 => self.call(depth - 1),
            9 | 10 if self.loops < LOOPS => self.around_a_loop(depth - 1),
            8.. if self.loops < LOOPS => self.repeat(depth - 1),
            _ => self.assignment(),
        }
    }

    fn exit(&mut self, may_break: bool) -> Statement {
        let (text, flow) = match self.random.u8(..5) {
            0 | 1 if may_break => ("break;\n", Flow::Break),
            2 | 3 if self.loops > 0 => ("continue;\n", Flow::Continue),
            _ => ("return;\n", Flow::Return),
        };
        statement(text.into(), move |_| flow)
    }

    fn fixed(&mut self, length: usize) -> Expression<usize> {
        let at = self.random.usize(..length);
        super::expression::expression(at.to_string(), move |_| at)
    }

    fn assignment(&mut self) -> Statement {
        let settled = |maker: &mut Self| maker.float(2).map("settle($)", settle);
        match self.random.u8(..13) {
            0..3 => assign("u$", self.fixed(3), self.uint(2), |it, at, new| it.uints[at] = new),
            3 | 4 => assign("i$", self.fixed(2), self.int(2), |it, at, new| it.ints[at] = new),
            5 | 6 => assign("f$", self.fixed(2), settled(self), |it, at, new| it.floats[at] = new),
            7 => assign("list[$]", self.index(4), self.uint(2), |it, at, new| it.list[at] = new),
            8 => assign("items[$].count", self.index(3), self.int(1), |it, at, new| {
                it.items[at].count = new;
            }),
            9 => assign("items[$].size", self.index(3), settled(self), |it, at, new| {
                it.items[at].size = new;
            }),
            10 => assign("items[1].pair[$]", self.index(2), self.uint(1), |it, at, new| {
                it.items[1].pair[at] = new;
            }),
            11 => {
                let from = self.index(3).map("items[$]", |at| at);
                assign("items[$]", self.index(3), from, |it, to, from| {
                    it.items[to] = it.items[from]
                })
            }
            // In a loop, these become phis that depend on each other.
            _ => statement("{ uint old = u0; u0 = u1; u1 = u2; u2 = old; }\n".into(), |state| {
                state.uints.rotate_left(1);
                Flow::Next
            }),
        }
    }

    fn branch(&mut self, depth: u32, may_break: bool) -> Statement {
        let (test, yes) = (self.test(), self.block(2, depth, may_break));
        let no = self.random.bool().then(|| self.block(2, depth, may_break));
        let otherwise = no.as_ref().map(|no| format!(" else {{\n{}}}", no.text));
        let text =
            format!("if ({}) {{\n{}}}{}\n", test.text, yes.text, otherwise.unwrap_or_default());
        statement(text, move |state| match (test.value)(state) {
            true => (yes.run)(state),
            false => no.as_ref().map_or(Flow::Next, |no| (no.run)(state)),
        })
    }

    /// Its cases come in any order, may share a body or fall through, and may lack a default.
    fn switch(&mut self, depth: u32) -> Statement {
        let selector = self.uint(1).map("$ % 6u", |value| value % 6);
        let mut labels = [Some(0), Some(1), Some(2), Some(4), Some(5), None];
        self.random.shuffle(&mut labels);
        let count = self.random.usize(2..=4);
        let mut text = format!("switch ({}) {{\n", selector.text);
        let mut bodies = Vec::new();
        for (at, label) in labels[..count].iter().enumerate() {
            text += &label.map_or("default:\n".into(), |value| format!("case {value}u:\n"));
            if at + 1 < count && self.random.u8(..5) == 0 {
                continue;
            }
            let (body, breaks) = (self.block(1, depth, true), self.random.u8(..4) != 0);
            text += &format!("{}{}", body.text, if breaks { "break;\n" } else { "" });
            bodies.push((at, body, breaks));
        }
        statement(text + "}\n", move |state| {
            let find = |label| labels[..count].iter().position(|&it| it == label);
            let start = find(Some((selector.value)(state))).or(find(None)).unwrap_or(count);
            for (_, body, breaks) in bodies.iter().filter(|(at, ..)| *at >= start) {
                match (body.run)(state) {
                    Flow::Next if !breaks => {}
                    Flow::Next | Flow::Break => break,
                    outward => return outward,
                }
            }
            Flow::Next
        })
    }

    /// A variable is set before a loop and changed after it, as a sum over an outer loop is.
    fn around_a_loop(&mut self, depth: u32) -> Statement {
        let (at, first, inner, last) =
            (self.random.usize(..3), self.uint(0), self.repeat(depth), self.uint(0));
        let text =
            format!("u{at} = {};\n{}u{at} = u{at} * 3u + {};\n", first.text, inner.text, last.text);
        statement(text, move |state| {
            state.uints[at] = (first.value)(state);
            let flow = (inner.run)(state);
            if flow == Flow::Next {
                state.uints[at] = state.uints[at].wrapping_mul(3).wrapping_add((last.value)(state));
            }
            flow
        })
    }

    /// No statement writes a counter, and each limit is at most 4, so every loop ends.
    fn repeat(&mut self, depth: u32) -> Statement {
        let (level, constant) = (self.loops, self.random.u32(1..=4));
        let limit = match self.random.bool() {
            true => self.uint(0).map("($ & 3u)", |value| value & 3),
            false => super::expression::expression(format!("{constant}u"), move |_| constant),
        };
        self.loops += 1;
        let body = self.block(3, depth, true);
        self.loops -= 1;
        let (n, end, inside, form) =
            (format!("n{level}"), &limit.text, &body.text, self.random.u8(..4));
        let text = match form {
            0 => format!("{{ uint {n} = 0u; do {{\n{inside}}} while (++{n} < {end}); }}\n"),
            1 => format!("for (uint {n} = 0u; ; ++{n}) {{\nif ({n} >= {end}) break;\n{inside}}}\n"),
            _ => format!("for (uint {n} = 0u; {n} < {end}; ++{n}) {{\n{inside}}}\n"),
        };
        statement(text, move |state| {
            state.counters[level] = 0;
            while (form == 0 && state.counters[level] == 0)
                || state.counters[level] < (limit.value)(state)
            {
                match (body.run)(state) {
                    Flow::Break => break,
                    Flow::Return => return Flow::Return,
                    Flow::Next | Flow::Continue => state.counters[level] += 1,
                }
            }
            Flow::Next
        })
    }
}
