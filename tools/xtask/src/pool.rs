//! Shares questions between copies of a program that answers each line with a line.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::{fs, iter, thread};

use anyhow::{Context, Result};

/// The program's line, or what it wrote to standard error if it ended without one.
pub type Answer = Result<String, String>;

pub struct Pool<'a> {
    pub program: &'a (dyn Fn() -> Result<Command> + Sync),
    /// How many copies run at once.
    pub jobs: usize,
    /// After this many questions a copy is replaced. So is one that ends.
    pub per_process: usize,
}

impl Pool<'_> {
    /// The answers are in the order of the questions.
    pub fn ask(&self, questions: &[String]) -> Result<Vec<Answer>> {
        let queue = Mutex::new(questions.iter().enumerate());
        let work = || self.work(iter::from_fn(|| queue.lock().ok()?.next()));
        let answers = thread::scope(|scope| {
            let threads = Vec::from_iter((0..self.jobs).map(|_| scope.spawn(work)));
            let ends = threads.into_iter().map(|it| it.join().ok().context("a thread panicked")?);
            ends.collect::<Result<Vec<_>>>()
        });
        let mut answers = answers?.concat();
        answers.sort();
        Ok(answers.into_iter().map(|(_, answer)| answer).collect())
    }

    fn work<'a>(
        &self,
        mut queue: impl Iterator<Item = (usize, &'a String)>,
    ) -> Result<Vec<(usize, Answer)>> {
        let mut answers = Vec::new();
        while let Some(first) = queue.next() {
            let errors = tempfile::NamedTempFile::new()?;
            let mut command = (self.program)()?;
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors.reopen()?);
            let started = command.spawn();
            let mut child = started
                .with_context(|| format!("cannot run {}", command.get_program().display()))?;
            let (mut input, output) =
                child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
            let mut lines = BufReader::new(output).lines();
            let mut unanswered = None;
            for (index, question) in iter::once(first).chain(&mut queue).take(self.per_process) {
                let line = writeln!(input, "{question}").ok().and_then(|()| lines.next()?.ok());
                let Some(line) = line else {
                    unanswered = Some(index);
                    break;
                };
                answers.push((index, Ok(line)));
            }
            drop(input);
            let status = child.wait()?;
            if let Some(index) = unanswered {
                let said = String::from_utf8_lossy(&fs::read(&errors)?).into_owned();
                answers.push((index, Err(format!("{said}{status}"))));
            }
        }
        Ok(answers)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_ends_costs_only_the_question_that_it_was_on() {
        let program = || {
            let script = "while read q; do [ $q = b ] && echo no >&2 && exit 3; echo $q$q; done";
            let mut shell = Command::new("sh");
            shell.args(["-c", script]);
            Ok(shell)
        };
        let pool = Pool { program: &program, jobs: 2, per_process: usize::MAX };
        let answers = pool.ask(&["a", "b", "c", "d"].map(String::from)).unwrap();
        let expected = [Ok("aa"), Err("no\nexit status: 3"), Ok("cc"), Ok("dd")];
        assert_eq!(answers, expected.map(|it| it.map(String::from).map_err(String::from)));
    }
}
