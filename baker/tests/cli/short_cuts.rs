//! What makes bake quick changes no result.

use std::fs::{self, File};

use bake_cache::Event;
use serde_json::Value;

use crate::project::{FRAGMENTS, Project, fragment, holds};
use crate::watcher::{Watcher, save};

fn trace(project: &Project) -> Vec<Value> {
    let trace: Value = serde_json::from_slice(&project.read("trace.json")).unwrap();
    trace["traceEvents"].as_array().unwrap().clone()
}

/// Bakes, and says whether it ended early.
fn is_settled(project: &Project, arguments: &[&str]) -> bool {
    project.run(&[arguments, &["--timings=trace.json"]].concat());
    trace(project).iter().all(|event| event["name"] != "jobs")
}

/// Changes a file's bytes, and neither its size nor its time.
fn tamper(project: &Project, file: &str, change: impl FnOnce(&mut Vec<u8>)) {
    let time = project.path(file).metadata().unwrap().modified().unwrap();
    let mut bytes = project.read(file);
    change(&mut bytes);
    project.write(file, bytes);
    File::options().write(true).open(project.path(file)).unwrap().set_modified(time).unwrap();
}

#[test]
fn the_trace_has_each_step_inside_its_job() {
    let project =
        Project::new(&format!("{FRAGMENTS}name = 'a \"b\"'\nvariants = {{ N = [1, 2] }}"));
    project.write("a.frag", fragment("", "N")).run(&["--timings", "trace.json"]).exits(0);
    let events = trace(&project);
    let job = events.iter().find(|event| event["name"] == "a \"b\":main N=2").unwrap();
    let span = |it: &Value| {
        it["ts"].as_u64().zip(it["dur"].as_u64()).map(|(at, time)| at..=at + time).unwrap()
    };
    let is_inside = |it: &&Value| {
        it["cat"] == "step"
            && it["tid"] == job["tid"]
            && span(job).contains(span(it).start())
            && span(job).contains(span(it).end())
    };
    let steps = Vec::from_iter(events.iter().filter(is_inside).map(|step| &step["name"]));
    assert_eq!(steps, ["preprocess", "compile", "optimise", "write spirv"]);
}

#[test]
fn a_bake_that_ends_early_says_what_a_whole_one_would() {
    let project = Project::new("unsupported = 'skip'\n[[shader]]\npath = 'a.*'");
    project.write("a.frag", fragment("#extension GL_NO_such : enable", "1"));
    project.write(
        "a.geom",
        "#version 450\nlayout(points) in;\nlayout(points, max_vertices = 1) out;\nvoid main() {}",
    );
    project.run(&[]).exits(0);
    fs::remove_file(project.path(".bake/settled")).unwrap();
    let said = || project.json(&["build", "--list-inputs"]).exits(0).lines();
    let whole = said();
    assert!(is_settled(&project, &[]));
    assert_eq!(said(), whole);
}

#[test]
fn every_kind_of_change_unsettles_a_bake_whatever_the_times_say() {
    let project =
        Project::new("targets = ['spirv']\ninclude = ['inc']\n[[shader]]\npath = '*.frag'");
    project
        .write("a.frag", fragment("#include \"knob.h\"", "KNOB"))
        .write("inc/knob.h", "#define KNOB 1");
    let last = |bytes: &mut Vec<u8>| *bytes.last_mut().unwrap() ^= 2;
    let check = |what: &str, arguments: &[&str], change: &dyn Fn()| {
        project.run(&[]).exits(0);
        assert!(is_settled(&project, &[]), "{what}");
        change();
        assert!(!is_settled(&project, arguments), "{what}");
    };
    check("a pack", &[], &|| tamper(&project, ".bake/1.pack", |bytes| bytes[16..].fill(0)));
    check("a header", &[], &|| tamper(&project, "inc/knob.h", last));
    assert!(holds(&project.spirv("a.frag", &[]), 3.0));
    check("a nearer header", &[], &|| _ = project.write("knob.h", "#define KNOB 5"));
    check("a new shader", &[], &|| _ = project.write("b.frag", fragment("", "1")));
    check("the project", &[], &|| _ = project.write("bake.toml", FRAGMENTS));
    check("the index", &[], &|| tamper(&project, ".bake/index", last));
    check("the note itself", &[], &|| tamper(&project, ".bake/settled", last));
    check("a watcher's bake", &[], &|| {
        Watcher::of(&mut project.command(&["watch", "--target=msl"])).round();
    });
    for flag in ["--profile=release", "--target=dxil", "--system=linux", "--deny-warnings"] {
        check(flag, &[flag], &|| {});
    }
    check("a failure", &[], &|| _ = project.write("b.frag", "broken"));
    assert!(!is_settled(&project, &[]));
}

/// Large enough for a watcher to take its short cut.
fn large_project() -> Project {
    let idle = Vec::from_iter((0..70).map(|value| value.to_string())).join(", ");
    let project = Project::new(&format!(
        "{FRAGMENTS}[[shader]]\npath = 'many.frag'\nvariants = {{ N = [{idle}] }}\n\
         [[shader]]\npath = 'a.vert'\n[[pipeline]]\nshaders = ['a.vert', 'a.frag']"
    ));
    project.write("many.frag", fragment("", "1")).write("knob.h", "#define KNOB 0.5");
    project.write(
        "a.vert",
        "#version 450\nlayout(location = 0) out float x;\nvoid main() { x = 1.0; }",
    );
    project.write(
        "a.frag",
        fragment("#include \"knob.h\"\nlayout(location = 0) in float x;", "x * KNOB"),
    );
    project
}

#[cfg(unix)]
#[test]
fn a_save_reaches_the_game_ahead_of_the_round_that_counts_it() {
    let project = large_project();
    let mut watcher = Watcher::of(&mut project.command(&["watch", "--timings=trace.json"]));
    watcher.round();
    let mut library = project.library();
    for (pause, value) in [(100, 0.75), (300, 1.25), (900, 1.75)] {
        // A save that comes while the watcher still looks at the sources gets only a whole round.
        std::thread::sleep(std::time::Duration::from_millis(pause));
        save(&project, "knob.h", format!("#define KNOB {value}"));
        assert_eq!(watcher.round(), [1, 71, 0, 0]);
        assert!(
            matches!(&library.poll()[..], [Event::Changed { changes, .. }] if changes.len() == 1)
        );
        assert!(holds(
            &library.find("a.frag", "main", &[], bake_cache::Target::Spirv).unwrap(),
            value
        ));
    }

    std::process::Command::new("kill")
        .args(["-INT", &watcher.child.id().to_string()])
        .status()
        .unwrap();
    watcher.child.wait().unwrap();
    assert!(trace(&project).iter().any(|event| event["name"] == "publish early"));
    project.run(&["verify", "--rebuild"]).exits(0);
}

#[test]
fn a_save_that_breaks_a_partner_does_not_reach_the_game() {
    let project = large_project();
    let watcher = Watcher::start(&project);
    let mut library = project.library();
    std::thread::sleep(std::time::Duration::from_millis(300));
    save(
        &project,
        "a.vert",
        "#version 450\nlayout(location = 0) out int x;\nvoid main() { x = 1; }",
    );
    assert_ne!(watcher.round()[2], 0);
    assert!(matches!(library.poll()[..], [Event::Failed { .. }]));
}

#[cfg(unix)]
#[test]
fn a_step_that_times_out_ahead_of_its_round_is_not_waited_for_twice() {
    let project = large_project();
    project.write("b.frag", fragment("", "2")).bake();
    let mut watcher =
        Watcher::of(&mut project.command(&["watch", "--timings=trace.json", "--timeout=3"]));
    watcher.round();
    std::thread::sleep(std::time::Duration::from_millis(900));
    save(&project, "b.frag", crate::project::endless());
    assert_eq!(watcher.round()[2], 1);
    let id = watcher.child.id().to_string();
    std::process::Command::new("kill").args(["-INT", &id]).status().unwrap();
    watcher.child.wait().unwrap();
    assert_eq!(trace(&project).iter().filter(|event| event["name"] == "optimise").count(), 1);
}
