//! Seeded programs give the CPU's answer in every bake. `cargo xtask generated` runs more of them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use bake_generator::glsl::{self, Native, Report};
use bake_generator::hlsl::{self, Tools, Verdict};
use bake_generator::metal;
use bake_runner::{Data, Shader, Subject};

use crate::harness::{bake, runner};

/// `None` if a judge is missing.
fn check(count: u64, size: u32, export: impl Fn(&Path, &[&str])) -> Option<Report> {
    let native = Native { dxc: bake_judges::dxil_validator()?, clang: bake_judges::clang()? };
    let (mut runner, folder) = (runner()?, tempfile::tempdir().unwrap());
    let export = |project: &Path, arguments: &[&str]| {
        export(project, arguments);
        Ok(())
    };
    Some(glsl::check(0..count, size, folder.path(), (&mut runner, &native), &export).unwrap())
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

/// `None` if a judge is missing.
fn with_tools<T, E: std::fmt::Debug>(
    export: impl Fn(&Path, &[&str]),
    check: impl FnOnce(&Path, &mut Tools) -> Result<T, E>,
) -> Option<T> {
    bake_judges::dxc().and(bake_judges::clang())?;
    let (mut runner, folder) = (runner()?, tempfile::tempdir().unwrap());
    let bake = &|project: &Path, arguments: &[&str]| {
        export(project, arguments);
        Ok(BTreeMap::new())
    };
    let wave_width = runner.wave_width();
    let run = &mut |runs: &[(Subject, Data)]| {
        runs.iter().map(|(it, data)| runner.run(&Shader::load(&it.file)?, data)).collect()
    };
    Some(check(folder.path(), &mut Tools { bake, run, wave_width }).unwrap())
}

fn check_hlsl(count: u64, export: impl Fn(&Path, &[&str])) -> Option<hlsl::Report> {
    with_tools(export, |folder, tools| hlsl::check(0..count, folder, tools))
}

#[test]
fn forty_programs_give_their_answers_as_msl() {
    // In the programs from 110, a loop passes one of its variables to another.
    let Some(report) =
        with_tools(bake, |folder, tools| metal::check_glsl(100..140, 5, folder, tools))
    else {
        return;
    };
    assert!(report.wrong.is_empty() && report.refused.is_empty(), "{report:#?}");
}

#[test]
fn a_fault_planted_in_one_bake_of_msl_is_seen() {
    for way in ["bound", "bindless", "plain"] {
        let export = |project: &Path, arguments: &[&str]| {
            bake(project, arguments);
            let file = project.join(format!("{way}/0.comp.main.metal"));
            if arguments.contains(&way) {
                fs::write(&file, fs::read_to_string(&file).unwrap().replace("31u", "33u")).unwrap();
            }
        };
        let Some(report) =
            with_tools(export, |folder, tools| metal::check_glsl(0..1, 1, folder, tools))
        else {
            return;
        };
        assert!(report.wrong[&0].starts_with(&format!("{way}/0.comp: thread")), "{report:#?}");
    }
}

#[test]
fn forty_hlsl_programs_give_their_answers() {
    let Some(mut report) = check_hlsl(40, bake) else { return };
    report.retain(|_, (verdict, _)| *verdict != Verdict::Agrees);
    // dxil-spirv cannot read about one in five, so 28 must match both outside answers.
    let is_confirmed = report.values().all(|(verdict, _)| verdict.is_confirmed());
    assert!(is_confirmed && report.len() <= 12, "{report:#?}");
}

#[test]
fn a_fault_planted_in_one_bake_of_hlsl_is_seen() {
    for (way, seen) in
        [("optimised", Verdict::Wrong), ("plain", Verdict::Wrong), ("dxc", Verdict::Misread)]
    {
        let export = |project: &Path, arguments: &[&str]| {
            let source = project.join("0.hlsl");
            let text = fs::read_to_string(&source).unwrap();
            if arguments.contains(&way) {
                fs::write(&source, text.replace("return;", ";")).unwrap();
            }
            bake(project, arguments);
            fs::write(&source, text).unwrap();
        };
        let Some(report) = check_hlsl(1, export) else { return };
        assert_eq!(report[&0].0, seen, "{report:#?}");
    }
}
