//! Functions with early returns, and the conditions that only inlining shows to be dead.

use super::expression::{Expression, Maker, expression};
use super::state::{ARGUMENTS, PARAMETERS};
use super::statement::{Flow, Statement, statement};

impl Maker {
    /// Declares a function of all the variables, and gives its call.
    fn helper(&mut self, result: &str, body: &str) -> String {
        let name = format!("helper{}_{}", self.seed, self.helpers.len());
        self.helpers.push(format!("{result} {name}({PARAMETERS}) {{\n{body}}}\n"));
        format!("{name}({ARGUMENTS})")
    }

    /// Makes a function's insides, which see none of the caller's loops.
    fn apart<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let loops = std::mem::take(&mut self.loops);
        let made = make(self);
        self.loops = loops;
        made
    }

    pub fn call(&mut self, depth: u32) -> Statement {
        let body = self.apart(|maker| maker.block(2, depth, false));
        statement(self.helper("void", &body.text) + ";\n", move |state| {
            let counters = state.counters;
            (body.run)(state);
            state.counters = counters;
            Flow::Next
        })
    }

    /// The condition of an `if`.
    pub fn test(&mut self) -> Expression<bool> {
        let fixed = |text: &str, value: bool| expression(text.into(), move |_| value);
        match self.random.u8(..16) {
            0 | 1 => fixed("never()", false),
            2 => fixed("!never()", true),
            3 => fixed("false", false),
            4 => self.bool(0).map("(never() && $)", |_| false),
            5 => {
                let [test, early, late] = self.apart(|maker| [(); 3].map(|()| maker.bool(0)));
                let body =
                    format!("if ({}) return {};\nreturn {};\n", test.text, early.text, late.text);
                expression(self.helper("bool", &body), move |state| {
                    (if (test.value)(state) { &early } else { &late }.value)(state)
                })
            }
            _ => self.bool(1),
        }
    }
}
