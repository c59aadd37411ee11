//! Branches, switches and loops, at which lanes part and meet again.

use super::expression::literal;
use super::maker::{Maker, Scope};
use super::statement::{Exits, Statement, sequence, statement};
use super::types::UINT;

/// How deep loops may nest, counting those of the callers.
const LOOPS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Loop {
    For,
    DoWhile,
    /// Only a `break` ends it.
    Endless,
    /// Its test has a second half, which may have side effects.
    Guarded,
    /// Its test is a flag, which the end of a turn may set.
    Flagged,
}

impl Maker {
    pub fn statement(&mut self, depth: u32) -> Statement {
        let may_leave = self.scope.may_break || depth < 3;
        let choice = self.random.u8(if depth == 0 || self.budget == 0 { 0..4 } else { 1..13 });
        self.budget -= u32::from(choice >= 4);
        match choice {
            0 | 1 if may_leave => self.conditional_exit(),
            4 | 5 => self.branch(depth - 1),
            6 | 7 => self.switch(depth - 1),
            8 => self.call(depth),
            9.. if self.scope.loops < LOOPS => self.repeat(depth - 1),
            _ => self.simple_statement(),
        }
    }

    fn block(&mut self, length: u32, depth: u32) -> Statement {
        let mut all =
            Vec::from_iter((0..self.random.u32(1..=length)).map(|_| self.statement(depth)));
        // An exit with no condition leaves code that nothing reaches.
        if depth < 2 && self.one_in(10) {
            all.push(self.exit());
        }
        sequence(all)
    }

    /// Shows which lanes pass here, and with waves which pass together.
    fn trace(&mut self) -> Statement {
        if self.scope.has_waves { self.wave_statement() } else { self.mark() }
    }

    /// A wave operation before the exit sees only the lanes that leave in this turn of a loop.
    fn conditional_exit(&mut self) -> Statement {
        let (test, mut all) = (self.condition(), Vec::new());
        if self.random.bool() {
            all.push(self.trace());
        }
        all.push(self.exit());
        let body = sequence(all);
        statement(format!("if ({}) {{\n{}}}\n", test.text, body.text), move |group, mask| {
            let taken = (test.run)(group, mask);
            (body.run)(group, taken).join(Exits::next(mask & !taken))
        })
    }

    fn branch(&mut self, depth: u32) -> Statement {
        let (test, yes) = (self.condition(), self.block(2, depth));
        let no = self.random.bool().then(|| self.block(2, depth));
        let hint = self.pick(&["", "", "", "[branch] "]);
        let otherwise = no.as_ref().map_or(String::new(), |no| format!(" else {{\n{}}}", no.text));
        let text = format!("{hint}if ({}) {{\n{}}}{otherwise}\n", test.text, yes.text);
        self.then_look(statement(text, move |group, mask| {
            let taken = (test.run)(group, mask);
            let (exits, rest) = ((yes.run)(group, taken), mask & !taken);
            exits.join(no.as_ref().map_or(Exits::next(rest), |no| (no.run)(group, rest)))
        }))
    }

    /// Its cases come in any order, may share a body or fall through, and may lack a default.
    ///
    /// No API says whether lanes with different selectors meet in a case, so a case that they can
    /// share has no wave operations.
    fn switch(&mut self, depth: u32) -> Statement {
        let count = self.random.usize(2..=3);
        let mut values = Vec::from_iter(0..=count as i128);
        self.random.shuffle(&mut values);
        let default = self.random.bool().then(|| self.random.usize(..count));
        let (spare, modulus) = (values[count], count as i128 + 1);
        let selector = self.expression(UINT.into(), 1);
        let mut text = format!("switch ({} % {modulus}u) {{\n", selector.text);
        let (mut cases, mut is_fallen_into) = (Vec::new(), false);
        for (at, &value) in values[..count].iter().enumerate() {
            let is_default = default == Some(at);
            let has_waves = self.scope.has_waves && !is_fallen_into && !is_default;
            let scope = Scope { may_break: true, has_waves, ..self.scope.clone() };
            let is_empty = at + 1 < count && self.one_in(8);
            let body = if is_empty {
                sequence(Vec::new())
            } else {
                self.within(scope, |it| it.block(2, depth))
            };
            is_fallen_into = is_empty || (at + 1 < count && self.one_in(3));
            text += &if is_default { "default:\n".into() } else { format!("case {value}u:\n") };
            text += &format!("{}{}", body.text, if is_fallen_into { "" } else { "break;\n" });
            cases.push(([value, if is_default { spare } else { value }], body, is_fallen_into));
        }
        self.then_look(statement(text + "}\n", move |group, mask| {
            let entering = |labels: &[i128]| {
                group.filter(mask, |it| labels.contains(&(selector.value(it) % modulus)))
            };
            let entries = Vec::from_iter(cases.iter().map(|(labels, ..)| entering(labels)));
            let (mut all, mut falling) = (Exits::next(mask & !entries.iter().sum::<u32>()), 0);
            for ((_, body, falls), entering) in cases.iter().zip(entries) {
                let Exits { next, broke, continued } = (body.run)(group, entering | falling);
                falling = if *falls { next } else { 0 };
                all = all.join(Exits { next: broke | next & !falling, broke: 0, continued });
            }
            all
        }))
    }

    /// No statement writes a counter, and each limit is at most 3, so every loop ends.
    fn repeat(&mut self, depth: u32) -> Statement {
        use Loop::*;
        let form = self.pick(&[For, For, DoWhile, Endless, Guarded, Flagged]);
        let (limit, hint) = match self.random.u8(..8) {
            0 if matches!(form, For | Endless | Guarded) => (literal(UINT.into(), 2), "[unroll] "),
            0..3 => (literal(UINT.into(), 3), self.pick(&["", "[loop] "])),
            _ => (self.expression(UINT.into(), 0).map("($ & 3u)", UINT, |a| a & 3), ""),
        };
        let (cell, mut scope) = (self.new_cell(), self.scope.clone());
        scope.counters.push(cell);
        (scope.loops, scope.may_break) = (scope.loops + 1, true);
        let guard = (form == Guarded).then(|| self.within(scope.clone(), Self::condition));
        let ending = (form == Flagged)
            .then(|| self.within(scope.clone(), |it| (it.condition(), it.trace())));
        let body = self.within(scope, |maker| {
            let mut all = vec![maker.trace(), maker.block(2, depth), maker.conditional_exit()];
            maker.random.shuffle(&mut all);
            sequence(all)
        });
        let last = ending.as_ref().map_or(String::new(), |(test, trace)| {
            format!("if ({}) {{\n{}done{cell} = true;\n}}\n", test.text, trace.text)
        });
        let (n, end, inside) = (format!("n{cell}"), &limit.text, body.text.clone() + &last);
        let second = guard.as_ref().map_or(String::new(), |guard| format!(" && {}", guard.text));
        let text = match form {
            DoWhile => {
                format!("uint {n} = 0u;\n{hint}do {{\n{inside}}} while (++{n} < {end});\n")
            }
            Endless => format!(
                "{hint}for (uint {n} = 0u; ; ++{n}) {{\nif ({n} >= {end}) break;\n{inside}}}\n"
            ),
            Flagged => format!(
                "bool done{cell} = false;\n\
                 {hint}for (uint {n} = 0u; !done{cell}; ++{n}) {{\nif ({n} >= {end}) break;\n{inside}}}\n"
            ),
            _ => format!("{hint}for (uint {n} = 0u; {n} < {end}{second}; ++{n}) {{\n{inside}}}\n"),
        };
        self.then_look(statement(format!("{{\n{text}}}\n"), move |group, mask| {
            let (mut active, mut left, mut turn) = (mask, 0, 0);
            while active != 0 {
                group.each(active, |lane| lane[cell] = turn);
                let is_free = form == DoWhile && turn == 0;
                let staying = group.filter(active, |lane| is_free || turn < limit.value(lane));
                let staying = guard.as_ref().map_or(staying, |guard| (guard.run)(group, staying));
                let exits = (body.run)(group, staying);
                let done = ending.as_ref().map_or(0, |(test, trace)| {
                    let taken = (test.run)(group, exits.next);
                    (trace.run)(group, taken).next
                });
                left |= active & !staying | exits.broke | done;
                (active, turn) = (exits.next & !done | exits.continued, turn + 1);
            }
            Exits::next(left)
        }))
    }

    /// Often adds a wave operation, which shows whether the lanes have met again.
    fn then_look(&mut self, first: Statement) -> Statement {
        match self.scope.has_waves && self.random.bool() {
            true => sequence(vec![first, self.wave_statement()]),
            false => first,
        }
    }
}
