//! The one command that runs every test.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use bake_judges::{SKIP_LOG, find, in_ci};

use crate::fetch;
use crate::programs::{self, step};

/// It runs the `bake` that is built already, and shares the libraries of the tests' own crates.
pub const BUILD_SCRIPT_EXAMPLE: [&str; 3] = [
    "--manifest-path=examples/build-script/Cargo.toml",
    "--target-dir=target/tmp/games",
    "--no-default-features",
];

#[derive(clap::Args)]
pub struct Options {
    /// Use only the judges that are already here
    #[arg(long)]
    no_fetch: bool,
    /// Run the tests of the team's cache and farm on BuildGrid, in place of buildbox-casd
    #[arg(long)]
    buildgrid: bool,
    /// Passed to `cargo test`, such as a part of a test's name
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

pub fn run(options: &Options) -> Result<()> {
    let fetched = if options.no_fetch { Ok(()) } else { step("fetch", fetch::run) };
    if in_ci() && fetched.is_err() {
        return fetched;
    }

    let log = tempfile::NamedTempFile::new()?;
    let mut workspace = cargo_test(log.path());
    if options.buildgrid {
        workspace.env("BAKE_BUILDGRID", fetch::servers::buildgrid()?);
    }
    let mut build = programs::cargo();
    build.args(["test", "--locked", "--workspace", "--no-run"]).args(&options.arguments);
    step("build", || programs::run(&mut build))?;
    workspace.arg("--workspace").args(&options.arguments);
    let mut tested = step("tests", || programs::run(&mut workspace));
    if !has_cargo_options(&options.arguments) {
        let mut example = cargo_test(log.path());
        example.args(BUILD_SCRIPT_EXAMPLE).env("BAKE", programs::built_bake()?);
        example.args(&options.arguments);
        tested = tested.and(step("the build script example", || programs::run(&mut example)));
    }

    // Last, where it does not scroll away.
    if let Err(error) = fetched {
        eprintln!("warning: {error}");
    }
    eprint!("{}", skip_report(&fs::read_to_string(&log)?));
    tested
}

pub fn update_snapshots() -> Result<()> {
    step("fetch", fetch::run)?;
    let log = tempfile::NamedTempFile::new()?;
    let mut command = cargo_test(log.path());
    command.args(["--workspace", "--test", "cli", "snapshots::"]).env("BAKE_UPDATE_SNAPSHOTS", "1");
    programs::run(&mut command)?;
    let skipped = fs::read_to_string(&log)?;
    anyhow::ensure!(skipped.is_empty(), "{}", skip_report(&skipped));
    Ok(())
}

pub fn cargo_test(skip_log: &Path) -> Command {
    let mut command = programs::cargo();
    command.args(["test", "--locked", "--no-fail-fast"]).env(SKIP_LOG, skip_log);
    if let Ok(dxc) = find::dxc() {
        command.env("BAKE_DXC", dxc);
    }
    if let Ok(vulkan) = find::vulkan() {
        command.envs(vulkan.environment());
    }
    command
}

/// Options such as `--test cli` pick from the workspace, and mean nothing to a crate outside it.
fn has_cargo_options(arguments: &[String]) -> bool {
    arguments.iter().take_while(|&word| word != "--").any(|word| word.starts_with('-'))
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
    fn only_options_for_cargo_leave_out_the_example() {
        let lines = ["", "name", "name -- --nocapture", "--test cli", "name --release"];
        let words = |line: &str| Vec::from_iter(line.split_whitespace().map(String::from));
        let found = lines.map(|line| super::has_cargo_options(&words(line)));
        assert_eq!(found, [false, false, false, true, true]);
    }

    #[test]
    fn each_skipped_test_is_named_once_under_its_judge() {
        let report = super::skip_report("b\tDXC\nc\tclang\na\tDXC\nb\tDXC\n");
        assert_eq!(report, "skipped for want of DXC:\n  a\n  b\nskipped for want of clang:\n  c\n");
    }
}
