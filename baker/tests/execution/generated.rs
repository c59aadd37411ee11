//! Seeded programs give the CPU's answer in every bake. `cargo xtask generated` runs more of them.

use std::fs;
use std::path::Path;

use crate::harness::{bake, runner};

#[test]
fn forty_programs_give_their_answers() {
    let Some(mut runner) = runner() else { return };
    let folder = tempfile::tempdir().unwrap();
    let export = |project: &Path, arguments: &[&str]| {
        bake(project, arguments);
        Ok(())
    };
    let report = bake_generator::check(0..40, 5, folder.path(), &mut runner, &export).unwrap();
    // dxil-spirv cannot read about one in sixteen, so three dozen must run.
    assert!(report.wrong.is_empty() && report.unread.len() <= 4, "{report:#?}");
}

#[test]
fn a_fault_planted_in_the_programs_is_seen() {
    let Some(mut runner) = runner() else { return };
    let folder = tempfile::tempdir().unwrap();
    let export = |project: &Path, arguments: &[&str]| {
        let source = project.join("0.comp");
        fs::write(&source, fs::read_to_string(&source)?.replace("return;", ";"))?;
        bake(project, arguments);
        Ok(())
    };
    let report = bake_generator::check(0..1, 1, folder.path(), &mut runner, &export).unwrap();
    assert!(report.wrong[&0].contains("gives"), "{report:#?}");
}
