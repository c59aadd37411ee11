//! Symbolic and hard links, among sources and in place of outputs.

use std::fs;
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::process::Command;

use bake_cache::{Library, Target};

use crate::project::{FRAGMENTS, Project, fragment, holds};
#[cfg(target_os = "linux")]
use crate::watcher::Watcher;

#[test]
fn an_output_is_written_through_a_link() {
    let project = Project::new(FRAGMENTS);
    symlink("game/real.shaders", project.path("link")).unwrap();
    for value in [0.25, 0.75] {
        project.write("a.frag", fragment("", &value.to_string()));
        project.run(&["pack", "-o", "link"]).exits(0);
        let archive = Library::open(project.path("game/real.shaders")).unwrap();
        assert!(holds(&archive.find("a.frag", "main", &[], Target::Spirv).unwrap(), value));
        assert!(project.path("link").is_symlink());
    }
    symlink("a.frag", project.path("source")).unwrap();
    project.run(&["pack", "-o", "source"]).exits(2).says("would overwrite");
    assert_eq!(project.text("a.frag"), fragment("", "0.75"));
}

#[test]
fn a_replaced_file_keeps_its_mode() {
    let project = Project::new(FRAGMENTS);
    let file = project.path("out/a.frag.main.spv");
    project.write("a.frag", fragment("", "1")).run(&["export", "out"]).exits(0);
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    project.write("a.frag", fragment("", "2")).run(&["export", "out"]).exits(0);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_pipe_is_written_to_and_stays() {
    let project = Project::new(FRAGMENTS);
    let pipe = project.write("a.frag", fragment("", "1")).path("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let reader = std::thread::spawn(move || fs::read_to_string(pipe).unwrap());
    project.run(&["build", "--header", "pipe"]).exits(0);
    assert!(project.path("pipe").metadata().unwrap().file_type().is_fifo());
    assert!(reader.join().unwrap().starts_with("// Written by bake."));
}

#[test]
fn two_dots_below_a_linked_folder_lead_where_the_system_goes() {
    let project = Project::new("targets = ['spirv']\n[[shader]]\npath = 'shaders/*.frag'");
    project.write("common.h", "#define K 0.25").write("engine/common.h", "#define K 0.75");
    project.write("engine/shaders/a.frag", fragment("#include \"../common.h\"", "K"));
    symlink("engine/shaders", project.path("shaders")).unwrap();
    project.run(&[]).exits(0);
    assert!(holds(&project.spirv("shaders/a.frag", &[]), 0.75));

    // The same text at the same path now has another neighbour.
    fs::remove_file(project.path("shaders")).unwrap();
    fs::rename(project.path("engine/shaders"), project.path("shaders")).unwrap();
    project.run(&[]).exits(0);
    assert!(holds(&project.spirv("shaders/a.frag", &[]), 0.25));
}

#[cfg(target_os = "linux")]
fn including_from(folder: &str) -> Project {
    let project = Project::new(&format!("include = ['{folder}']\n{FRAGMENTS}"));
    project.write("a.frag", fragment("#include \"k.h\"", "K"));
    project
}

#[cfg(target_os = "linux")]
fn wait_for(watcher: &Watcher, project: &Project, value: f32) {
    watcher.until(|| holds(&project.spirv("a.frag", &[]), value));
}

#[cfg(target_os = "linux")]
#[test]
fn the_watcher_follows_a_swap_above_a_linked_folder() {
    let (project, sdk) = (including_from("inc"), Project::empty());
    sdk.write("engine/shaders/k.h", "#define K 0.25").write("new/shaders/k.h", "#define K 0.5");
    symlink(sdk.path("engine/shaders"), project.path("inc")).unwrap();
    let watcher = Watcher::start(&project);
    fs::rename(sdk.path("engine"), sdk.path("old")).unwrap();
    fs::rename(sdk.path("new"), sdk.path("engine")).unwrap();
    wait_for(&watcher, &project, 0.5);
    sdk.write("engine/shaders/k.h", "#define K 0.75");
    wait_for(&watcher, &project, 0.75);
}

#[cfg(target_os = "linux")]
#[test]
fn the_watcher_follows_an_edit_through_a_hard_link() {
    let (project, far) = (including_from("inc"), Project::empty());
    project.write("inc/k.h", "#define K 0.25");
    fs::hard_link(project.path("inc/k.h"), far.path("k.h")).unwrap();
    let watcher = Watcher::start(&project);
    far.write("k.h", "#define K 0.75");
    wait_for(&watcher, &project, 0.75);
}
