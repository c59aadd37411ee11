//! Remembers SPIRV-Tools' last few answers. A shader's targets are written one after another, and
//! they often bring it the same module, above all after the bindless pass.

use std::cell::RefCell;
use std::collections::VecDeque;

use super::tools;
use crate::Version;
use crate::diagnostic::Result;

/// Enough for the calls that one target makes.
const KEPT: usize = 4;

/// All that an answer depends on: the module, the Vulkan version and the optimiser's flags.
type Question = (Vec<u32>, Version, Vec<String>);

type Recent<T> = RefCell<VecDeque<(Question, T)>>;

thread_local! {
    static VERDICTS: Recent<bool> = Recent::default();
    static OPTIMISED: Recent<Result<Vec<u32>>> = Recent::default();
}

pub fn is_plainly_valid(words: &[u32], vulkan: Version) -> bool {
    let ask = || tools::is_plainly_valid(words, vulkan);
    VERDICTS.with(|recent| answer(recent, (words.into(), vulkan, Vec::new()), ask))
}

pub fn run_passes(words: &[u32], vulkan: Version, flags: &[&str]) -> Result<Vec<u32>> {
    let question = (words.into(), vulkan, flags.iter().map(|&flag| flag.into()).collect());
    OPTIMISED.with(|recent| answer(recent, question, || tools::run_passes(words, vulkan, flags)))
}

fn answer<T: Clone>(recent: &Recent<T>, question: Question, ask: impl FnOnce() -> T) -> T {
    let mut recent = recent.borrow_mut();
    let known = recent.iter().position(|(asked, _)| *asked == question);
    let entry = known.and_then(|at| recent.remove(at)).unwrap_or_else(|| (question, ask()));
    let answer = entry.1.clone();
    recent.push_front(entry);
    recent.truncate(KEPT);
    answer
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_recent_and_equal_question_gets_an_old_answer() {
        let recent = Recent::default();
        let ask = |word, minor, flag: &str, fresh| {
            answer(&recent, (vec![word], Version(1, minor), vec![flag.into()]), || fresh)
        };
        assert_eq!(ask(0, 0, "a", 1), 1);
        assert_eq!([ask(9, 0, "a", 2), ask(0, 3, "a", 3), ask(0, 0, "b", 4)], [2, 3, 4]);
        assert_eq!(ask(0, 0, "a", 5), 1);
        // One more question pushes out the one that was asked longest ago.
        assert_eq!([ask(7, 0, "a", 6), ask(0, 0, "a", 7), ask(9, 0, "a", 8)], [6, 1, 8]);
    }
}
