//! The team's cache when all goes well.

use std::fs;
use std::time::Duration;

use bake_servers::Rules;
use serde_json::json;

use crate::project::{Project, Run, fragment, holds};
use crate::team::*;
use crate::watcher::Watcher;

#[test]
fn a_second_checkout_compiles_nothing_and_has_the_same_archive_and_warnings() {
    let Some(dxc) = bake_judges::dxc() else { return };
    let alone = baked_alone(varied("\n"));
    Shared::each(|shared| {
        let (first, second) = (varied("\n"), varied("\r\n"));
        let written = shared.write(&first);
        let [compiled, cached, 0, 1] = written.counts() else { panic!() };
        // Another system's build of the same DXC has other bytes.
        second.write("other.library", [fs::read(&dxc).unwrap(), vec![0; 16]].concat());
        let with_other_dxc = |arguments: &[&str]| {
            let mut command = command(&second, &shared.flags(), arguments);
            Run::of(
                command.env("BAKE_DXC", second.path("other.library")).arg("--message-format=json"),
            )
        };
        let read = with_other_dxc(&["pack", "--profile=dev", "-o", "game.shaders"]);
        assert_eq!(origins(&read), [0, 0, compiled + cached, 0]);
        assert!(warnings(&written).len() >= 3 && warnings(&written) == warnings(&read));
        assert!(second.read("game.shaders") == alone);
        for _ in 0..2 {
            assert_eq!(origins(&with_other_dxc(&[])), [0, compiled + cached, 0, 0]);
        }
    });
}

#[test]
fn people_only_read_and_a_writer_also_gives_what_it_baked_before() {
    Shared::each(|shared| {
        let first = checkout();
        assert_quiet(&shared.read(&first, &[]), [OUTPUTS, 0, 0, 0]);
        assert_quiet(&shared.read(&checkout(), &[]), [OUTPUTS, 0, 0, 0]);
        assert_quiet(&shared.write(&first), [0, OUTPUTS, 0, 0]);
        assert_quiet(&shared.read(&checkout(), &[]), [0, 0, OUTPUTS, 0]);
        assert_eq!(shared.read(&checkout(), &["--offline"]).counts()[0], OUTPUTS);
    });
}

#[test]
fn an_edit_misses_a_comment_does_not_and_older_versions_stay() {
    Shared::each(|shared| {
        shared.write(&checkout());
        let with = |header: &str| {
            let project = checkout();
            project.write("knee.h", header);
            project
        };
        assert_quiet(&shared.read(&with("// Soft.\n#define KNEE 0.25\n"), &[]), [0, 0, OUTPUTS, 0]);
        let edited = with("#define KNEE (N == 0 ? 0.75 : 0.25)\n");
        assert_quiet(&shared.write(&edited), [OUTPUTS, 0, 0, 0]);
        let (old, new) = (checkout(), with("#define KNEE (N == 0 ? 0.75 : 0.25)\n"));
        for (project, value) in [(old, 0.25), (new, 0.75)] {
            assert_quiet(&shared.read(&project, &[]), [0, 0, OUTPUTS, 0]);
            assert!(holds(&project.spirv("a.frag", &[]), value));
        }
        assert_quiet(&shared.read(&with_variants(OUTPUTS + 1), &[]), [1, 0, OUTPUTS, 0]);
        assert_quiet(&shared.read(&checkout(), &["--profile=release"]), [OUTPUTS, 0, 0, 0]);
    });
}

#[test]
fn a_desk_with_one_target_hits_what_was_written_for_three() {
    Shared::each(|shared| {
        shared.read(
            &checkout(),
            &["--remote-write", "--target=spirv", "--target=dxil", "--target=msl"],
        );
        assert_quiet(&shared.read(&checkout(), &["--target=dxil"]), [0, 0, OUTPUTS, 0]);
    });
}

#[test]
fn writers_that_meet_in_a_folder_lose_nothing() {
    let shared = Shared::Folder(tempfile::tempdir().unwrap());
    let version = |number: usize| {
        let project = with_variants(3);
        project.write("knee.h", format!("#define KNEE {number}.5\n"));
        project
    };
    let projects = Vec::from_iter((0..8).map(version));
    projects.iter().for_each(|project| _ = project.bake());
    std::thread::scope(|scope| {
        for project in &projects {
            scope.spawn(|| assert_quiet(&shared.write(project), [0, 3, 0, 0]));
        }
    });
    (0..8).for_each(|number| assert_quiet(&shared.read(&version(number), &[]), [0, 0, 3, 0]));
}

#[test]
fn requests_grow_with_bundles() {
    let Some(server) = server() else { return };
    let relay = relay(&server, Rules::default());
    let flags = cache_flags(&server, &relay.address());
    assert_quiet(&run(&with_variants(600), &flags, &["--remote-write"]), [600, 0, 0, 0]);
    assert!(relay.take_counts().values().sum::<usize>() < 20);
    let second = with_variants(600);
    assert_quiet(&run(&second, &flags, &[]), [0, 0, 600, 0]);
    let expected = json!({ "GetCapabilities": 1, "GetActionResult": 1, "BatchReadBlobs": 2 });
    assert_eq!(json!(relay.take_counts()), expected);
    second.write("knee.h", "#define KNEE 0.25 // Soft.\n");
    assert_quiet(&run(&second, &flags, &[]), [0, 600, 0, 0]);
    assert_eq!(json!(relay.take_counts()), json!({}));
}

#[test]
fn a_blob_over_the_servers_stated_limit_goes_as_a_stream() {
    let Some(server) = server() else { return };
    let relay = relay(&server, Rules { batch_limit: Some(1024), ..Rules::default() });
    let flags = cache_flags(&server, &relay.address());
    assert_quiet(&run(&checkout(), &flags, &["--remote-write"]), [OUTPUTS, 0, 0, 0]);
    assert!(relay.take_counts().contains_key("Write"));
    assert_quiet(&run(&checkout(), &flags, &[]), [0, 0, OUTPUTS, 0]);
    assert!(relay.take_counts().contains_key("Read"));
}

#[test]
fn a_watcher_asks_and_does_not_wait() {
    let Some(server) = server() else { return };
    let relay = relay(&server, Rules { delay: Duration::from_secs(86_400), ..Rules::default() });
    let (project, flags) = (checkout(), cache_flags(&server, &relay.address()));
    let watcher = Watcher::of(&mut command(&project, &flags, &["watch", "--remote-timeout=86400"]));
    assert_eq!(watcher.round(), [OUTPUTS, 0, 0, 0]);
    assert!(!relay.take_counts().is_empty());
}

fn reasons(run: &Run) -> String {
    run.exits(0).lines().iter().map(|line| line["reasons"].to_string()).collect()
}

#[test]
fn explain_says_why_the_team_missed() {
    Shared::each(|shared| {
        let says = |project: &Project, text: &str| {
            let reasons = reasons(&shared.read(project, &["explain"]));
            assert!(reasons.contains(text), "no `{text}` in {reasons}");
        };
        says(&with_variants(2), "no bake with `write = true` has finished this variant");
        shared.write(&with_variants(2));
        says(&with_variants(2), "the team's cache has it");
        let edited = with_variants(2);
        says(
            edited.write("a.frag", fragment("", "N")),
            "another version; since that, a.frag changed",
        );
        let other = with_variants(2);
        other.write("bake.toml", other.text("bake.toml") + "spirv.vulkan = '1.1'\n");
        says(&other, "since that, `spirv.vulkan` ");
        fs::remove_file(shared.bundle()).unwrap();
        says(&with_variants(2), "its result was evicted");
    });
}

/// The folder was written by an earlier build, for one variant.
#[test]
fn a_folder_of_format_1_is_read() {
    let project =
        Project::from_folder("tests/fixtures/team-1", &with_variants(1).text("bake.toml"));
    project.write("a.frag", fragment("", "N"));
    let reasons = reasons(&project.json(&["explain", "--remote-cache=."]));
    assert!(reasons.contains("since that, bake itself is another build"), "{reasons}");
    assert_quiet(&project.json(&["--remote-cache=.", "--remote-write"]), [1, 0, 0, 0]);
}

#[test]
fn a_clean_bake_for_verify_takes_nothing_from_the_team() {
    let Some(server) = server() else { return };
    let (relay, project) = (relay(&server, Rules::default()), checkout());
    project.bake();
    run(&project, &cache_flags(&server, &relay.address()), &["verify", "--rebuild"]).exits(0);
    assert!(relay.take_counts().is_empty());
}
