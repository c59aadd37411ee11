//! Compilers that abort or hang. A small library stands in for DXC, and does so when called.

use std::fs::{self, File};
use std::process::{Command, Stdio};

use crate::project::{FRAGMENTS, Project, Run, eventually, fragment, holds};
use crate::stand_ins;
use crate::watcher::{Watcher, save};

const LIBRARY: &str = "stand-in.library";

/// One HLSL shader, ahead of two that need no DXC.
fn project(misbehaviour: &str) -> Project {
    let hlsl = "[[shader]]\npath = 'bad.hlsl'\nentries = { main = 'compute' }\n[[shader]]";
    let project = Project::new(&FRAGMENTS.replace("[[shader]]", hlsl));
    project.write("bad.hlsl", "[numthreads(1, 1, 1)] void main() {}");
    project.write("a.frag", fragment("", "0.25")).write("b.frag", fragment("", "0.75"));
    project.write("misbehaviour", misbehaviour).write(LIBRARY, fs::read(&*stand_ins::DXC).unwrap());
    project
}

fn bake(project: &Project, arguments: &[&str]) -> Command {
    let mut command = project.command(arguments);
    command.env("BAKE_DXC", project.path(LIBRARY));
    command
}

#[test]
fn a_compiler_that_aborts_costs_one_job_and_is_tried_again() {
    let project = project("abort");
    for (words, counts) in
        [("first words", "2 compiled, 0 cached"), ("other words", "0 compiled, 2 cached")]
    {
        let run = Run::of(bake(&project, &["-j1"]).env("LAST_WORDS", words));
        run.exits(1).says("the compiler crashed").says("while preprocessing bad.hlsl").says(words);
        run.says(&format!("{counts}, 1 failed"));
    }
    assert!(holds(&project.spirv("b.frag", &[]), 0.75));
}

#[test]
fn a_compiler_that_hangs_is_stopped_and_costs_one_job() {
    let project = project("hang");
    let run = Run::of(&mut bake(&project, &["-j1", "--timeout=8"]));
    run.exits(1).says("was stopped after 8 s while preprocessing bad.hlsl");
    run.says("2 compiled, 0 cached, 1 failed");
}

#[test]
fn a_compiler_that_eats_memory_is_stopped_and_costs_one_job() {
    let project = project("eat memory");
    let run = Run::of(&mut bake(&project, &["-j1", "--max-memory=400MiB"]));
    run.exits(1).says("memory limit of 100.0 MiB").says("2 compiled, 0 cached, 1 failed");
}

/// Its worker hangs, and holds a lock for as long as it lives.
fn hanging_project() -> Project {
    project("hold a lock")
}

fn hangs(project: &Project) -> bool {
    eventually(|| project.path("hung").exists())
}

fn worker_ends(project: &Project) -> bool {
    eventually(|| File::open(project.path("held")).unwrap().try_lock().is_ok())
}

#[test]
fn a_newer_save_cancels_the_work_that_it_outdates() {
    let project = hanging_project();
    let watcher = Watcher::of(&mut bake(&project, &["watch", "--timeout=3600"]));
    assert!(hangs(&project));
    save(&project, "bake.toml", FRAGMENTS);
    assert_eq!(watcher.next("summary")["outputs"], 2);
    assert!(worker_ends(&project));
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_a_watcher_and_its_workers() {
    let project = hanging_project();
    let mut watcher = Watcher::of(&mut bake(&project, &["watch", "--timeout=3600"]));
    assert!(hangs(&project));
    Run::of(Command::new("sh").args(["-c", "kill -INT $0", &watcher.child.id().to_string()]))
        .exits(0);
    assert!(watcher.child.wait().unwrap().success());
    assert!(worker_ends(&project));
    assert!(watcher.lines.iter().all(|line| line["severity"] == "note"));
}

#[test]
fn a_hung_worker_ends_when_bake_is_killed() {
    let project = hanging_project();
    let mut child = bake(&project, &[]).stderr(Stdio::null()).spawn().unwrap();
    let has_hung = hangs(&project);
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(has_hung && worker_ends(&project));

    fs::write(project.path("bake.toml"), FRAGMENTS).unwrap();
    project.run(&[]).exits(0);
}

#[test]
fn other_bytes_at_dxcs_path_miss_the_cache() {
    let Some(dxc) = bake_judges::dxc() else { return };
    let project = Project::new(&format!("{FRAGMENTS}[[shader]]\npath = 'a_cs.hlsl'"));
    project.write("a_cs.hlsl", "[numthreads(1, 1, 1)] void main() {}");
    project.write("a.frag", fragment("", "1"));
    let library = fs::read(dxc).unwrap();
    for (tail, counts) in [("", "2 compiled"), ("\0", "1 compiled"), ("", "0 compiled")] {
        project.write(LIBRARY, [&library, tail.as_bytes()].concat());
        Run::of(&mut bake(&project, &[])).exits(0).says(counts);
    }
}
