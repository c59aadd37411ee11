//! Whatever happens to the team's cache, the bake ends with the same bytes.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bake_servers::{Rules, free_port};
use tonic::Status;

use crate::project::{FRAGMENTS, Project, endless, fragment};
use crate::team::*;

#[test]
fn a_server_that_is_down_and_a_share_that_is_not_mounted() {
    let address = format!("grpc://127.0.0.1:{}", free_port());
    let down = vec![
        format!("--remote-cache={address}"),
        format!("--remote-execute={address}"),
        "--remote-write".into(),
    ];
    for (flags, warning) in [
        (down, "cannot be reached"),
        (vec!["--remote-cache=not/mounted".into()], "cannot be read"),
        (
            vec!["--remote-cache=a.frag/team".into(), "--remote-write".into()],
            "a.frag/team cannot be",
        ),
    ] {
        let project = checkout();
        assert_survived(&project, &run(&project, &flags, &["--deny-warnings"]), warning);
    }
}

#[test]
fn a_slow_server_is_asked_once() {
    let Some(server) = server() else { return };
    let relay = relay(&server, Rules { delay: Duration::from_secs(600), ..Rules::default() });
    let (project, flags) = (checkout(), cache_flags(&server, &relay.address()));
    let run = run(&project, &flags, &["--remote-timeout=1", "--remote-write"]);
    assert_survived(&project, &run, "gave no answer in 1 s");
    assert_eq!(relay.take_counts().values().sum::<usize>(), 1);
}

#[cfg(unix)]
#[test]
fn a_share_that_hangs() {
    let shared = Shared::Folder(tempfile::tempdir().unwrap());
    shared.write(&checkout());
    let (bundle, project) = (shared.bundle(), checkout());
    fs::remove_file(&bundle).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(bundle).status().unwrap().success());
    assert_survived(
        &project,
        &shared.read(&project, &["--remote-timeout=1"]),
        "gave no answer in 1 s",
    );
}

#[test]
fn a_server_that_is_out_of_space() {
    let Some(server) = server() else { return };
    let refuse = |method: &str, _: &_| {
        (method == "BatchUpdateBlobs").then(|| Status::resource_exhausted("the disk is full"))
    };
    let relay = relay(&server, Rules { refuse: Some(Box::new(refuse)), ..Rules::default() });
    let (project, flags) = (checkout(), cache_flags(&server, &relay.address()));
    assert_survived(&project, &run(&project, &flags, &["--remote-write"]), "out of space");
    assert!(!relay.take_counts().contains_key("UpdateActionResult"));
}

#[test]
fn a_server_that_takes_results_and_keeps_none() {
    let Some(server) = server() else { return };
    let forget =
        |method: &str, _: &_| (method == "GetActionResult").then(|| Status::not_found("absent"));
    let relay = relay(&server, Rules { refuse: Some(Box::new(forget)), ..Rules::default() });
    let (project, flags) = (checkout(), cache_flags(&server, &relay.address()));
    assert_survived(&project, &run(&project, &flags, &["--remote-write"]), "may be read-only");
}

#[test]
fn a_request_is_tried_three_times() {
    let Some(server) = server() else { return };
    for failures in [2, usize::MAX] {
        let seen = AtomicUsize::new(0);
        let refuse = move |_: &str, _: &_| {
            (seen.fetch_add(1, Ordering::SeqCst) < failures).then(|| Status::unavailable("busy"))
        };
        let relay = relay(&server, Rules { refuse: Some(Box::new(refuse)), ..Rules::default() });
        let project = checkout();
        let run = run(&project, &cache_flags(&server, &relay.address()), &[]);
        assert_eq!(
            (relay.take_counts()["GetCapabilities"], warnings(&run).len()),
            (3, usize::from(failures > 2))
        );
    }
}

#[test]
fn a_damaged_blob_is_not_used_and_a_writer_mends_it() {
    Shared::each(|shared| {
        let writer = checkout();
        shared.write(&writer);
        let (path, project) = (shared.bundle(), checkout());
        let mut bytes = fs::read(&path).unwrap();
        *bytes.iter_mut().rev().nth(40).unwrap() ^= 1;
        fs::remove_file(&path).and_then(|()| fs::write(&path, bytes)).unwrap();
        let run = shared.read(&project, &[]);
        assert_survived(&project, &run, "damaged");
        assert_eq!(origins(&run), [OUTPUTS, 0, 0, 0]);
        assert_survived(&writer, &shared.write(&writer), "damaged");
        assert_quiet(&shared.read(&checkout(), &[]), [0, 0, OUTPUTS, 0]);
    });
}

#[test]
fn an_evicted_blob_is_a_miss_and_a_writer_puts_it_back() {
    Shared::each(|shared| {
        let writer = checkout();
        shared.write(&writer);
        fs::remove_file(shared.bundle()).unwrap();
        assert_quiet(&shared.read(&checkout(), &[]), [OUTPUTS, 0, 0, 0]);
        assert_quiet(&shared.write(&writer), [0, OUTPUTS, 0, 0]);
        assert_quiet(&shared.read(&checkout(), &[]), [0, 0, OUTPUTS, 0]);
    });
}

#[test]
fn a_compiler_that_is_stopped_is_never_published_here_or_on_the_farm() {
    let Some(server) = server() else { return };
    let project = || {
        let project = Project::new(FRAGMENTS);
        project.write("good.frag", fragment("", "0.25")).write("endless.frag", endless());
        project
    };
    let mut flags = farm_flags(&server, &server.address());
    flags.push(format!("--remote-cache={}", server.address()));
    let written = run(&project(), &flags, &["--remote-write", "--timeout=6"]);
    assert_eq!(origins(written.exits(1)), [1, 0, 0, 1]);
    assert!(written.stdout.contains("was stopped"));
    let read = run(&project(), &cache_flags(&server, &server.address()), &["--timeout=1"]);
    assert_eq!(origins(read.exits(1)), [0, 0, 1, 0]);
    assert!(read.stdout.contains("was stopped after 1 s"));
}

#[test]
fn odd_files_on_a_shelf_hide_nothing() {
    let team = tempfile::tempdir().unwrap();
    let shelves = team.path().join("bake-1/shelves");
    let shared = Shared::Folder(team);
    shared.write(&checkout());
    let shelf = fs::read_dir(shelves).unwrap().next().unwrap().unwrap().path();
    for name in [
        format!("{}-9999999999", "a".repeat(64)),
        format!("{}-7", "b".repeat(64)),
        "Thumbs.db".into(),
    ] {
        fs::write(shelf.join(name), "").unwrap();
    }
    assert_quiet(&shared.read(&checkout(), &[]), [0, 0, OUTPUTS, 0]);
}
