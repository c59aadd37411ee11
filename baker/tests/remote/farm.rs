//! Remote execution.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bake_servers::{Rules, Server};

use crate::project::{Project, Run, fragment};
use crate::team::*;

#[test]
fn the_farm_gives_the_same_bytes_and_warnings_and_fills_the_cache() {
    let (Some(server), Some(_)) = (server(), bake_judges::dxc()) else { return };
    let (here, there) = (varied("\n"), varied("\n"));
    let alone = run(&here, &[], &[]);
    let mut flags = farm_flags(&server, &server.address());
    flags.push(format!("--remote-cache={}", server.address()));
    let farmed = run(&there, &flags, &["--remote-write"]);
    let [compiled, cached, ..] = alone.counts();
    let [ran, twins, 0, runs] = origins(&farmed) else { panic!() };
    assert!(runs == ran && ran + twins == compiled + cached && twins >= 6);
    assert_eq!(warnings(&farmed), warnings(&alone));
    assert!(archive(&there) == archive(&here));
    assert_eq!(origins(&run(&varied("\n"), &flags, &[])), [0, 0, compiled + cached, 0]);
}

#[test]
fn an_error_from_the_farm_reads_as_one_from_here() {
    let Some(server) = server() else { return };
    let error = |flags: &[String]| {
        let project = with_variants(2);
        project.write("knee.h", "\nfloat knee() { return missing; }\n#define KNEE knee()\n");
        let run = run(&project, flags, &[]);
        (run.exits(1).messages("error"), warnings(&run))
    };
    assert_eq!(error(&farm_flags(&server, &server.address())), error(&[]));
}

#[test]
fn jobs_go_in_batches_and_the_worker_is_sent_once() {
    let Some(server) = server() else { return };
    let relay = relay(&server, Rules::default());
    for uploads in [Some(&1), None] {
        assert_quiet(
            &run(&with_variants(96), &farm_flags(&server, &relay.address()), &[]),
            [96, 0, 0, 96],
        );
        let counts = relay.take_counts();
        assert_eq!((counts["Execute"], counts.get("Write")), (3, uploads));
    }
}

#[test]
fn a_server_that_goes_in_mid_bake() {
    // While both actions are under way, and after they have ended.
    for (fatal, count, has_all) in [("Execute", 2, false), ("UpdateActionResult", 1, true)] {
        let Some(server) = server().map(Arc::new) else { return };
        let (doomed, seen) = (server.clone(), AtomicUsize::new(1));
        let refuse = move |method: &str, _: &_| {
            if method == fatal && seen.fetch_add(1, Ordering::SeqCst) == count {
                doomed.kill();
            }
            None
        };
        let relay = relay(&server, Rules { refuse: Some(Box::new(refuse)), ..Rules::default() });
        let (project, mut flags) = (checkout(), farm_flags(&server, &relay.address()));
        flags.push(format!("--remote-cache={}", relay.address()));
        let run = run(&project, &flags, &["--remote-write"]);
        assert_survived(&project, &run, &relay.address());
        let [compiled, _, _, farmed] = origins(&run);
        assert!(compiled == OUTPUTS && (farmed == OUTPUTS) == has_all);
    }
}

/// The farm's worker is a script, in which `bake` is the real one.
fn with_worker(server: &Server, project: &Project, script: &str, arguments: &[&str]) -> Run {
    project
        .write("worker", format!("#!/bin/sh\nbake='{}'\n{script}\n", env!("CARGO_BIN_EXE_bake")));
    let mut flags = farm_flags(server, &server.address());
    flags.retain(|flag| !flag.starts_with("--remote-local") || arguments.is_empty());
    flags.push("--remote-worker=worker".into());
    run(project, &flags, arguments)
}

#[test]
fn a_worker_that_is_killed_is_another_version_or_leaves_rubbish() {
    let Some(server) = server() else { return };
    for (script, warning) in [
        ("\"$bake\" \"$@\" & sleep 0.05; kill -9 $! $$", "the worker ended with status"),
        ("\"$bake\" \"$1\" other", "`remote.worker` is another version of bake"),
        ("echo rubbish > bundle", "lost the result of an action"),
        ("true", "it left no result"),
    ] {
        let project = checkout();
        let run = with_worker(&server, &project, script, &[]);
        assert_survived(&project, &run, warning);
        assert_eq!(origins(&run), [OUTPUTS, 0, 0, 0]);
    }
}

#[test]
fn a_dxc_that_does_not_load_on_the_farm() {
    let (Some(server), Some(_)) = (server(), bake_judges::dxc()) else { return };
    let project = varied("\n");
    let run = run(&project, &farm_flags(&server, &server.address()), &["--remote-dxc=knee.h"]);
    assert_eq!(
        warnings(run.exits(0)).iter().filter(|it| it.contains("set `remote.dxc`")).count(),
        1
    );
    assert_eq!(origins(&run)[3], 0);
}

#[test]
fn local_cores_race_a_straggler() {
    let Some(server) = server() else { return };
    let project = with_variants(200);
    let run = with_worker(&server, &project, "sleep 100", &["--remote-timeout=86400"]);
    assert_quiet(&run, [200, 0, 0, 0]);
    assert!(archive(&project) == baked_alone(with_variants(200)));
}

#[test]
fn a_farm_that_ends_no_action_is_given_up() {
    let Some(server) = server() else { return };
    let project = checkout();
    let run = with_worker(
        &server,
        &project,
        "sleep 100",
        &["--remote-timeout=2", "--remote-local=false"],
    );
    assert_survived(&project, &run, "ended no action in 30 s");
}

#[test]
fn a_farm_that_came_too_late_for_linking_is_asked_again() {
    let Some(server) = server() else { return };
    let relay = relay(&server, Rules { delay: Duration::from_secs(86_400), ..Rules::default() });
    let project = with_variants(100);
    let linked = format!(
        "[[shader]]\npath = 'sky.*'\nvariants.N = {:?}\n[[pipeline]]\nshaders = ['sky.vert', 'sky.frag']\n",
        Vec::from_iter(0..20)
    );
    project
        .write("bake.toml", project.text("bake.toml") + &linked)
        .write("sky.frag", fragment("", "N"));
    project.write("sky.vert", "#version 450\nvoid main() { gl_Position = vec4(N); }");
    let flags = [
        format!("--remote-execute={}", relay.address()),
        "--remote-timeout=86400".into(),
        "--remote-worker=a.frag".into(),
    ];
    assert_eq!(warnings(run(&project, &flags, &[]).exits(0)), [""; 0]);
    assert_eq!(relay.take_counts()["FindMissingBlobs"], 2);
}
