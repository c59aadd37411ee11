//! Functions with early returns, and conditions, which may call them and look at the wave.

use super::group::{Group, Mask};
use super::maker::{Maker, Scope};
use super::statement::{Exits, Statement, sequence, statement};
use super::variable::{Storage, Variable};

type Test = Box<dyn Fn(&mut Group, Mask) -> Mask>;

pub struct Condition {
    pub text: String,
    /// Gives the active lanes in which it holds.
    pub run: Test,
}

fn condition(text: String, run: impl Fn(&mut Group, Mask) -> Mask + 'static) -> Condition {
    Condition { text, run: Box::new(run) }
}

impl Maker {
    /// Declares a function of all the local variables, and gives its call.
    pub fn function(&mut self, result: &str, body: &str) -> String {
        let list = |spell: fn(&Variable) -> String| {
            let locals = self.variables.iter().filter(|it| it.storage == Storage::Local);
            Vec::from_iter(locals.map(spell)).join(", ")
        };
        let parameters = list(|it| format!("inout {}", it.declaration("")));
        let (name, arguments) = (format!("f{}", self.helpers.len()), list(|it| it.name.clone()));
        self.helpers.push(format!("{result} {name}({parameters}) {{\n{body}}}\n"));
        format!("{name}({arguments})")
    }

    /// A function's insides see none of the caller's loops.
    fn body(&mut self, result: Option<usize>, depth: u32) -> Statement {
        let scope = Scope { counters: Vec::new(), may_break: false, result, ..self.scope };
        self.within(scope, |maker| {
            let mut all = vec![maker.statement(depth), maker.simple_statement()];
            all.extend(result.map(|cell| maker.return_into(cell)));
            sequence(all)
        })
    }

    pub fn call(&mut self, depth: u32) -> Statement {
        let body = self.body(None, depth);
        statement(self.function("void", &body.text) + ";\n", move |group, mask| {
            (body.run)(group, mask);
            Exits::next(mask)
        })
    }

    pub fn condition(&mut self) -> Condition {
        match self.random.u8(..12) {
            0 | 1 if self.budget > 0 => self.short_circuit(),
            2 => self.effect(),
            3 | 4 if self.scope.has_waves => self.vote(),
            _ => self.plain_condition(),
        }
    }

    fn plain_condition(&mut self) -> Condition {
        let test = self.bool(1);
        condition(test.text.clone(), move |group, mask| {
            group.filter(mask, |lane| test.value(lane) == 1)
        })
    }

    fn vote(&mut self) -> Condition {
        let call = self.wave_vote();
        condition(call.text.clone(), move |group, mask| {
            call.results(group, mask).into_iter().map(|(thread, bit)| (bit as Mask) << thread).sum()
        })
    }

    /// A condition for which it matters which lanes evaluate it.
    fn effect(&mut self) -> Condition {
        if self.scope.has_waves && self.random.bool() {
            return self.vote();
        }
        if self.budget == 0 {
            return self.plain_condition();
        }
        self.budget -= 1;
        let (cell, depth) = (self.new_cell(), self.random.u32(..3));
        let body = self.body(Some(cell), depth);
        condition(self.function("bool", &body.text), move |group, mask| {
            (body.run)(group, mask);
            group.filter(mask, |lane| lane[cell] == 1)
        })
    }

    fn short_circuit(&mut self) -> Condition {
        let (left, right, is_and) = (self.condition(), self.effect(), self.random.bool());
        let text = format!("({} {} {})", left.text, if is_and { "&&" } else { "||" }, right.text);
        condition(text, move |group, mask| match (left.run)(group, mask) {
            passed if is_and => (right.run)(group, passed),
            passed => passed | (right.run)(group, mask & !passed),
        })
    }
}
