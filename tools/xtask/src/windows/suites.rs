//! Runs the tests under Wine, and accounts for each test of Linux that does not run there.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use bake_judges::SKIP_LOG;

use super::excuses;
use super::wine::{Wine, on_z};
use crate::artifacts::{self, Artifact};
use crate::{fetch, programs};

#[derive(Default)]
struct Tally {
    passed: usize,
    /// The tests that did not run to their end, by the reason.
    unrun: BTreeMap<String, BTreeSet<String>>,
}

pub fn run(wine: &Wine, windows: &[Artifact], linux: &[Artifact]) -> Result<()> {
    let stand_ins = artifacts::bake(windows)?.with_file_name("examples");
    let mut tally = Tally::default();
    let results = windows.iter().filter(|it| it.profile.test).map(|suite| {
        let is_twin =
            |it: &&Artifact| it.profile.test && it.target.src_path == suite.target.src_path;
        let twin = linux.iter().find(is_twin).context("Linux has no such suite")?;
        run_suite(wine, suite, twin, &stand_ins, &mut tally).context(suite.target.name.clone())
    });
    let results = Vec::from_iter(results);

    for (reason, tests) in &tally.unrun {
        println!("{reason}:");
        tests.iter().for_each(|test| println!("  {test}"));
    }
    programs::all_of(results)?;
    let unrun = BTreeSet::from_iter(tally.unrun.values().flatten()).len();
    println!("{} tests pass under Wine, and the {unrun} above cannot run in full", tally.passed);
    Ok(())
}

fn run_suite(
    wine: &Wine,
    suite: &Artifact,
    twin: &Artifact,
    stand_ins: &Path,
    tally: &mut Tally,
) -> Result<()> {
    let full_name = |test: &str| format!("{}::{test}", suite.target.name);
    let mut tests = list(|| wine.command(&suite.executable))?;
    let mut unrun = Vec::new();
    for test in list(|| Command::new(&twin.executable))?.union(&tests) {
        match excuses::find(&full_name(test)) {
            Some(reason) => unrun.push((test.clone(), reason.to_owned())),
            None => ensure!(
                tests.contains(test),
                "{test} is not built for Windows; say why in excuses.rs"
            ),
        }
    }

    let log = tempfile::NamedTempFile::new()?;
    let mut command = wine.command(&suite.executable);
    command.current_dir(suite.manifest_path.with_file_name(""));
    command.args(["--quiet", "--exact"]).args(unrun.iter().flat_map(|(test, _)| ["--skip", test]));
    // Most judges have no build for Windows, so a skip is no failure here even in CI.
    command.env_remove("CI").env(SKIP_LOG, on_z(log.path()));
    command.env("BAKE_JUDGES", on_z(&fetch::windows::folder()));
    command.env("BAKE_STAND_INS", on_z(stand_ins));
    eprintln!("running {}", suite.target.name);
    programs::run(&mut command)?;

    let log = fs::read_to_string(&log)?;
    let skips = log.lines().filter_map(|line| line.split_once('\t'));
    unrun.extend(skips.map(|(test, judge)| {
        (
            test.into(),
            format!("They need {judge}, at least in part, which is fetched only for Linux"),
        )
    }));
    for (test, reason) in unrun {
        tests.remove(&test);
        tally.unrun.entry(reason).or_default().insert(full_name(&test));
    }
    tally.passed += tests.len();
    Ok(())
}

/// The tests of a suite that are not ignored.
fn list(suite: impl Fn() -> Command) -> Result<BTreeSet<String>> {
    Ok(&names(&mut suite())? - &names(suite().arg("--ignored"))?)
}

fn names(suite: &mut Command) -> Result<BTreeSet<String>> {
    let output = suite.args(["--list", "--format=terse"]).output()?;
    ensure!(output.status.success(), "cannot list its tests ({})", output.status);
    let text = String::from_utf8(output.stdout)?;
    Ok(text.lines().filter_map(|line| line.strip_suffix(": test")).map(String::from).collect())
}
