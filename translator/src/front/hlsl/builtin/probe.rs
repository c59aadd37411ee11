//! Compiles a source again with small changes, to learn what glslang's SPIR-V does not show.
//!
//! A probe's module is only looked at. It never becomes an output.

use crate::Preprocessed;
use crate::front::glslang::Job;
use crate::front::hlsl::code::{Code, Edits};
use crate::spirv::Spirv;

/// A compile that succeeded, and all that is needed to repeat it.
pub(super) struct Probe<'a> {
    pub preprocessed: &'a Preprocessed,
    pub code: &'a Code<'a>,
    pub edits: &'a Edits,
    pub job: Job<'a>,
    pub entry: &'a str,
    pub spirv: &'a Spirv,
}

impl Probe<'_> {
    /// The same module, with an `OpLine` for each line of the preprocessed text.
    pub fn with_lines(&self) -> Option<Spirv> {
        Spirv::load(&self.job.compile(self.entry, true).value?).ok()
    }

    /// The module in which each argument `x` of `calls` is `prefix(0, x)`. glslang does not fold
    /// a comma operator, so the argument shows with its own type even if it is a constant.
    /// `None` if that does not compile, as in an array's length.
    pub fn unfolded(&self, calls: &[usize], prefix: &str) -> Option<Spirv> {
        let Self { code, .. } = self;
        let mut edits = self.edits.clone();
        for &call in calls {
            let arguments = code.arguments(call + 1);
            for (index, argument) in arguments.iter().enumerate() {
                let opening = if index == 0 { "(" } else { ")," };
                edits
                    .replace(code.tokens.get(argument.start - 1)?, format!("{opening}{prefix}(0,"));
            }
            edits.replace(code.tokens.get(arguments.last()?.end)?, "))");
        }
        let text = edits.apply(code.text);
        Spirv::load(&Job { text: &text, ..self.job }.compile(self.entry, false).value?).ok()
    }
}

/// The first of `calls` that is suspect when it is tried alone. `is_suspect` must hold for every
/// group that has such a call, so most sources need one try.
pub(super) fn first_suspect(
    calls: &[usize],
    is_suspect: &impl Fn(&[usize]) -> bool,
) -> Option<usize> {
    if calls.is_empty() || !is_suspect(calls) {
        return None;
    }
    match calls.split_at(calls.len() / 2) {
        ([], only) => only.first().copied(),
        (early, late) => {
            first_suspect(early, is_suspect).or_else(|| first_suspect(late, is_suspect))
        }
    }
}
