//! The one command that runs every test.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::Result;
use bake_judges::{SKIP_LOG, find, in_ci};

use crate::{fetch, programs};

#[derive(clap::Args)]
pub struct Options {
    /// Use only the judges that are already here
    #[arg(long)]
    no_fetch: bool,
    /// Passed to `cargo test`, such as a part of a test's name
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

pub fn run(options: &Options) -> Result<()> {
    let fetched = if options.no_fetch { Ok(()) } else { fetch::run() };
    if in_ci() && fetched.is_err() {
        return fetched;
    }

    let log = tempfile::NamedTempFile::new()?;
    let mut command = programs::cargo();
    command.args(["test", "--workspace", "--locked", "--no-fail-fast"]).args(&options.arguments);
    command.env(SKIP_LOG, log.path());
    if let Ok(dxc) = find::dxc() {
        command.env("BAKE_DXC", dxc);
    }
    if let Ok(vulkan) = find::vulkan() {
        command.envs(vulkan.environment());
    }
    let tested = programs::run(&mut command);

    // Last, where it does not scroll away.
    if let Err(error) = fetched {
        eprintln!("warning: {error}");
    }
    eprint!("{}", skip_report(&fs::read_to_string(&log)?));
    tested
}

fn skip_report(log: &str) -> String {
    let mut by_judge = BTreeMap::<_, BTreeSet<_>>::new();
    for (test, judge) in log.lines().filter_map(|line| line.split_once('\t')) {
        by_judge.entry(judge).or_default().insert(test);
    }
    if by_judge.is_empty() {
        return "no test was skipped\n".into();
    }
    let section = |(judge, tests): (_, BTreeSet<_>)| {
        format!("skipped for want of {judge}:\n  {}\n", Vec::from_iter(tests).join("\n  "))
    };
    by_judge.into_iter().map(section).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_skipped_test_is_named_once_under_its_judge() {
        let report = super::skip_report("b\tDXC\nc\tclang\na\tDXC\nb\tDXC\n");
        assert_eq!(report, "skipped for want of DXC:\n  a\n  b\nskipped for want of clang:\n  c\n");
    }
}
