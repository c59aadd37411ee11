//! How bake knows the files that it wrote earlier.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// How generated Rust and C start.
pub const CODE_HEADING: &str = "// Written by bake.";

const REPORT_HEADING: [&str; 2] = ["<!doctype html>", "<!-- Written by bake. -->"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Archive,
    Code,
    Timings,
    Depfile,
    Stamp,
    Symbols,
    Report,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Archive => "an archive",
            Self::Code => "code",
            Self::Timings => "a trace",
            Self::Depfile => "a depfile",
            Self::Stamp => "a stamp",
            Self::Symbols => "a PDB",
            Self::Report => "a report",
        }
    }

    /// An empty file fits every kind, since it has nothing to lose.
    pub fn fits(self, path: &Path) -> io::Result<bool> {
        let (needed, mut bytes) =
            (if self == Self::Depfile { 1 << 30 } else { 1 << 16 }, Vec::new());
        File::open(path)?.take(needed).read_to_end(&mut bytes)?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        Ok(matches!(&*text, "" | "\n")
            || match self {
                Self::Archive => bytes.starts_with(bake_cache::write::archive::MAGIC),
                Self::Code => text.starts_with(CODE_HEADING),
                Self::Timings => is_trace(&text),
                Self::Depfile => is_depfile(&text),
                Self::Stamp => false,
                Self::Symbols => bake_translator::is_pdb(&bytes),
                Self::Report => text.lines().take(2).eq(REPORT_HEADING),
            })
    }
}

/// Other programs write this format too, with other categories.
fn is_trace(text: &str) -> bool {
    let is_ours = |events: &str| {
        let has = |kind| events.contains(&format!(r#","cat":"{kind}","ph":"X","ts":"#));
        events == "]}" || ["phase", "job", "step"].into_iter().any(has)
    };
    text.strip_prefix(r#"{"traceEvents":["#).is_some_and(is_ours)
}

/// One rule, and then an empty one for each of its inputs.
fn is_depfile(text: &str) -> bool {
    let lines = Vec::from_iter(text.lines());
    let [target, rest @ ..] = &lines[..] else { return false };
    let (inputs, rules) = rest.split_at(rest.len() / 2);
    let matches = |(input, rule): (&&str, &&str)| {
        let input = input.strip_prefix("  ").map(|it| it.trim_end_matches(" \\"));
        input.is_some() && input == rule.strip_suffix(':')
    };
    target.ends_with(": \\") && inputs.len() == rules.len() && inputs.iter().zip(rules).all(matches)
}
