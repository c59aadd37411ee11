//! What only Windows has: files that another program holds, drives, and many spellings of a path.

use std::fs::{self, File};
use std::os::windows::fs::OpenOptionsExt;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use bake_cache::{Library, Target};

use crate::cache::two_shaders;
use crate::project::{FRAGMENTS, Project, Run, eventually, files_in, fragment, holds};
use crate::watcher::{Watcher, save};

/// What the holder of a file lets other programs do. Neither lets them replace it.
const SHARE_NOTHING: u32 = 0;
const SHARE_READING: u32 = 1;

fn hold(project: &Project, file: &str, sharing: u32) -> File {
    File::options().read(true).share_mode(sharing).open(project.path(file)).unwrap()
}

#[test]
fn a_source_that_is_held_for_good_is_named_and_not_remembered() {
    for file in ["a.frag", "knob.h"] {
        let project = two_shaders(FRAGMENTS);
        let held = hold(&project, file, SHARE_NOTHING);
        project.run(&[]).exits(1).says(file).says("os error 32");
        drop(held);
        assert_eq!(project.bake(), [1, 1, 0, 0]);
    }
}

#[test]
fn a_header_that_an_editor_holds_while_it_saves_is_waited_for() {
    let project = two_shaders(FRAGMENTS);
    let watcher = Watcher::start(&project);
    let mut editor = File::options();
    editor.write(true).truncate(true).share_mode(SHARE_NOTHING);
    let mut held = editor.open(project.path("knob.h")).unwrap();
    std::io::Write::write_all(&mut held, b"#define KNOB 0.75\n").unwrap();
    thread::sleep(Duration::from_millis(300));
    drop(held);
    assert_eq!(watcher.round(), [1, 1, 0, 0]);
    assert!(holds(&project.spirv("a.frag", &[]), 0.75));
}

#[test]
fn an_output_that_is_held_for_good_is_named_and_stays_whole() {
    let commands: [(&[&str], _); 3] = [
        (&["pack", "-o", "game.shaders"], "game.shaders"),
        (&["export", "out"], "out/a.frag.main.spv"),
        (&["build"], ".bake/index"),
    ];
    for (arguments, file) in commands {
        let project = two_shaders(FRAGMENTS);
        project.run(arguments).exits(0);
        project.write("knob.h", "#define KNOB 0.75\n");
        let (outside, old) = (project.snapshot(), project.read(file));
        let held = hold(&project, file, SHARE_READING);
        project.run(arguments).exits(1).says(file.rsplit('/').next().unwrap());
        assert_eq!(project.read(file), old);
        assert!(project.snapshot().keys().eq(outside.keys()), "a draft was left");
        drop(held);
        project.run(arguments).exits(0);
        assert_ne!(project.read(file), old);
    }
}

#[test]
fn an_archive_that_a_scanner_holds_for_a_moment_is_replaced() {
    let project = two_shaders(FRAGMENTS);
    let arguments = ["pack", "-o", "out/game.shaders"];
    project.run(&arguments).exits(0);
    project.write("knob.h", "#define KNOB 0.75\n");
    let held = hold(&project, arguments[2], SHARE_READING);
    let mut packing = project.command(&arguments).stderr(Stdio::null()).spawn().unwrap();
    let has_draft = eventually(|| files_in(&project.path("out")).len() == 2);
    thread::sleep(Duration::from_millis(100));
    drop(held);
    assert!(packing.wait().unwrap().success() && has_draft);
    let archive = Library::open(project.path(arguments[2])).unwrap();
    assert!(holds(&archive.find("a.frag", "main", &[], Target::Spirv).unwrap(), 0.75));
}

#[test]
fn every_spelling_of_the_project_file_finds_the_same_cache() {
    let (project, elsewhere) = (two_shaders(FRAGMENTS), Project::empty());
    assert_eq!(project.bake(), [2, 0, 0, 0]);
    let plain = project.path("bake.toml").display().to_string();
    let verbatim = project.path("bake.toml").canonicalize().unwrap().display().to_string();
    for spelling in [plain.to_lowercase(), plain.to_uppercase(), plain.replace('\\', "/"), verbatim]
    {
        let run = elsewhere.json(&["--config", &spelling]);
        assert_eq!((run.counts(), run.messages("warning")), ([0, 2, 0, 0], vec![]), "{spelling}");
    }
}

#[test]
fn a_project_deeper_than_260_letters_is_baked_written_out_and_watched() {
    let project = Project::empty();
    let deep = "a rather long name for a folder/".repeat(9);
    project.write(&format!("{deep}bake.toml"), format!("include = ['inc']\n{FRAGMENTS}"));
    project
        .write(&format!("{deep}a.frag"), fragment("#include \"../k.h\"\n#include <l.h>", "K * L"));
    project.write(&format!("{deep}../k.h"), "#define K 0.25");
    project.write(&format!("{deep}inc/l.h"), "#define L 3");
    let [config, out, archive] = ["bake.toml", "out", "game.shaders"].map(|it| deep.clone() + it);
    project.run(&["export", &out, "--config", &config]).exits(0);
    assert_eq!(files_in(&project.path(&out)), ["a.frag.main.spv", "a.frag.main.spv.json"]);
    project.run(&["pack", "-o", &archive, "--config", &config]).exits(0);
    let archive = Library::open(project.path(&archive)).unwrap();
    let found = |library: &Library| library.find("a.frag", "main", &[], Target::Spirv).unwrap();
    assert!(holds(&found(&archive), 0.75));

    let watcher = Watcher::of(&mut project.command(&["watch", "--config", &config]));
    watcher.round();
    save(&project, &format!("{deep}inc/l.h"), "#define L 5");
    assert_eq!(watcher.round(), [1, 0, 0, 0]);
    assert!(holds(&found(&Library::open(project.path(&(deep + ".bake"))).unwrap()), 1.25));
}

/// Wine has the build on drive Z and temporary folders on C, and GitHub's machines on D and C.
#[test]
fn a_header_and_an_export_may_be_on_the_drive_of_the_build() {
    let far = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let far = dunce::canonicalize(far.path()).unwrap();
    fs::write(far.join("k.h"), "#define K 0.25").unwrap();
    let project = Project::new(&format!("include = ['{}']\n{FRAGMENTS}", far.display()));
    project.write("a.frag", fragment("#include <k.h>", "K"));
    Run::of(project.command(&["export"]).arg(far.join("out"))).exits(0);
    assert!(far.join("out/a.frag.main.spv").is_file());

    let watcher = Watcher::start(&project);
    fs::write(far.join("k.h"), "#define K 0.75").unwrap();
    watcher.until(|| holds(&project.spirv("a.frag", &[]), 0.75));
}

#[test]
fn a_header_whose_name_changes_case_is_still_followed() {
    let project = two_shaders(FRAGMENTS);
    let watcher = Watcher::start(&project);
    fs::remove_file(project.path("knob.h")).unwrap();
    for value in [0.75, 1.25] {
        save(&project, "KNOB.H", format!("#define KNOB {value}\n"));
        watcher.until(|| holds(&project.spirv("a.frag", &[]), value));
    }
}

#[test]
fn dxc_gives_the_same_signed_container_without_its_dxil_dll() {
    let (Some(dxc), Some(validator)) = (bake_judges::dxc(), bake_judges::dxil_validator()) else {
        return;
    };
    let alone = Project::empty();
    alone.write("dxcompiler.dll", fs::read(&dxc).unwrap());
    let [with, without] = [dxc, alone.path("dxcompiler.dll")].map(|library| {
        let project =
            Project::new("targets = ['dxil']\ndxil.route = 'dxc'\n[[shader]]\npath = 'a_cs.hlsl'");
        project.write("a_cs.hlsl", "[numthreads(1, 1, 1)] void main() {}");
        Run::of(project.command(&["export", "out"]).env("BAKE_DXC", library)).exits(0);
        project.read("out/a_cs.hlsl.main.dxil")
    });
    assert!(with == without);
    validator.validate(&without).unwrap();
}

#[test]
fn an_export_refuses_a_name_that_windows_cannot_give_a_file() {
    for name in ["con", "fx/aux.blur", "fx./blur"] {
        let project = Project::new(&format!(
            "targets = ['spirv']\n[[shader]]\npath = 'a.frag'\nname = '{name}'"
        ));
        project.write("a.frag", fragment("", "1"));
        project.run(&["export", "out"]).exits(1).says("Windows cannot have a file called");
    }
}
