//! What is printed for each shader of a folder, and at the end.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use bake_runner::{Difference, Error};

pub enum Verdict {
    Good,
    Differs {
        seed: u64,
        differences: Vec<Difference>,
    },
    /// It differs only in values that its own rounding moves as far.
    Unstable(Difference),
    /// It samples in a quad whose lanes have parted, and agrees if textures have one level.
    OneLevel,
    Failed(PathBuf, Error),
    Blank,
    Unsupported(Error),
    /// This file is missing.
    Unpaired(PathBuf),
}

impl Verdict {
    pub fn of_error(file: &Path, error: Error) -> Self {
        match error {
            Error::Unsupported(_) | Error::PartedQuad => Self::Unsupported(error),
            _ => Self::Failed(file.into(), error),
        }
    }
}

#[derive(Default)]
pub struct Tally {
    /// What a good verdict is called.
    word: &'static str,
    good: usize,
    differing: usize,
    failed: usize,
    unstable: usize,
    blank: usize,
    unsupported: usize,
    unpaired: usize,
}

impl Tally {
    pub fn new(word: &'static str) -> Self {
        Self { word, ..Self::default() }
    }

    pub fn add(&mut self, name: &Path, verdict: Verdict) {
        let name = name.display();
        let count = match verdict {
            Verdict::Good => &mut self.good,
            Verdict::Differs { seed, differences } => {
                println!("differs: {name}, with seed {seed}");
                differences.iter().for_each(|difference| println!("    {difference}"));
                &mut self.differing
            }
            Verdict::Failed(file, error) => {
                let error = error.to_string().replace('\n', "\n    ");
                println!("failed: {}\n    {error}", file.display());
                &mut self.failed
            }
            Verdict::Unstable(difference) => {
                println!("unstable: {name}: {difference}");
                &mut self.unstable
            }
            Verdict::OneLevel => {
                println!(
                    "unstable: {name}: it samples in a parted quad, and agrees only with one level"
                );
                &mut self.unstable
            }
            Verdict::Blank => {
                println!("blank: {name}");
                &mut self.blank
            }
            Verdict::Unsupported(error) => {
                println!("unsupported: {name}: {error}");
                &mut self.unsupported
            }
            Verdict::Unpaired(missing) => {
                println!("unpaired: {} is missing", missing.display());
                &mut self.unpaired
            }
        };
        *count += 1;
    }

    /// A folder in which nothing ran has shown nothing, so that is a failure too.
    pub fn finish(self, conditions: &str) -> ExitCode {
        let Self { word, good, differing, failed, unstable, blank, unsupported, unpaired } = self;
        println!(
            "{good} {word}, {differing} differ, {failed} failed, {unstable} unstable; not run: \
             {blank} blank, {unsupported} unsupported, {unpaired} unpaired ({conditions})"
        );
        if good > 0 && differing + failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}
