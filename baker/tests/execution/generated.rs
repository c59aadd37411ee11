//! Seeded programs give the CPU's answer in every bake. `cargo xtask generated` runs more of them.

use std::fs;
use std::path::Path;

use bake_generator::{Native, Report};

use crate::harness::{bake, runner};

/// `None` if a judge is missing.
fn check(count: u64, size: u32, export: impl Fn(&Path, &[&str])) -> Option<Report> {
    let native = Native { dxc: bake_judges::dxil_validator()?, clang: bake_judges::clang()? };
    let (mut runner, folder) = (runner()?, tempfile::tempdir().unwrap());
    let export = |project: &Path, arguments: &[&str]| {
        export(project, arguments);
        Ok(())
    };
    Some(
        bake_generator::check(0..count, size, folder.path(), (&mut runner, &native), &export)
            .unwrap(),
    )
}

#[test]
fn forty_programs_give_their_answers() {
    let Some(report) = check(40, 5, bake) else { return };
    // dxil-spirv cannot read about one in twenty, so three dozen must run.
    assert!(
        report.wrong.is_empty() && report.misread.is_empty() && report.unread.len() <= 4,
        "{report:#?}"
    );
}

#[test]
fn a_fault_planted_in_either_target_is_seen() {
    for (target, seen) in [("spirv", ".spv: thread"), ("dxil", ".dxil: on the CPU too: thread")] {
        let export = |project: &Path, arguments: &[&str]| {
            let (source, planted) =
                (project.join("0.comp"), [arguments, &["--target", target]].concat());
            let text = fs::read_to_string(&source).unwrap();
            bake(project, arguments);
            fs::write(&source, text.replace("return;", ";")).unwrap();
            bake(project, &planted);
            fs::write(&source, text).unwrap();
        };
        let Some(report) = check(1, 1, export) else { return };
        assert!(report.wrong[&0].contains(seen), "{report:#?}");
    }
}
