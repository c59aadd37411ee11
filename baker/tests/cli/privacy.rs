//! Nothing private ships or is logged.

use std::fs;

use bake_cache::Library;

use crate::project::{FRAGMENTS, Project, Run, files_in, fragment, holds};

fn mentions(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}

#[test]
fn no_path_from_outside_the_project_ships() {
    let machine = Project::empty();
    let sdk = machine.path("someone/sdk").display().to_string().replace('\\', "/");
    machine.write("someone/sdk/k.h", "#define K 2").write("someone/near.h", "#define N 3");
    machine.write("someone/sdk/b.frag", fragment("", "1"));
    machine.write("someone/game/a.frag", fragment("#include \"k.h\"\n#include <near.h>", "K + N"));
    machine.write(
        "someone/game/bake.toml",
        format!(
            "include = [{sdk:?}, '../../someone']\nprofile.dev.debug = true\n\
             [[shader]]\npath = 'a.frag'\n[[shader]]\npath = '{sdk}/b.frag'"
        ),
    );
    fs::create_dir(machine.path("ship")).unwrap();
    for command in [&["export", "ship"][..], &["pack", "-o", "ship/game.shaders"]] {
        let common = ["--config", "someone/game/bake.toml", "--profile", "dev"];
        machine.run(&[command, &common].concat()).exits(0);
    }
    for file in files_in(&machine.path("ship")).iter().map(String::as_str).chain([".bake-export"]) {
        let bytes = machine.read(&format!("ship/{file}"));
        assert!(!file.contains("someone") && !mentions(&bytes, "someone"), "{file}");
    }
    let archive = Library::open(machine.path("ship/game.shaders")).unwrap();
    let mut names = Vec::from_iter(archive.outputs().map(|output| output.name));
    names.dedup();
    assert_eq!(names, ["a.frag", "b.frag"]);
    assert!(mentions(&machine.read("ship/a.frag.main.spv"), "near.h"));
}

/// `OpCapability` with a number that the validator does not know makes a module unreadable.
#[test]
fn a_module_that_bake_cannot_read_is_stripped_for_release() {
    let project = Project::new(&format!("profile.dev.debug = true\n{FRAGMENTS}"));
    project.write("a.frag", fragment("// A trade secret.", "0.25")).run(&[]).exits(0);
    let mut words = project.spirv("a.frag", &[]).words().to_vec();
    let extension = [4 << 16 | 10, u32::from_le_bytes(*b"SPV_"), u32::from_le_bytes(*b"NEXT"), 0];
    words.splice(7..7, [2 << 16 | 17, 9999].into_iter().chain(extension));
    project.write("new.spv", Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())));
    project.write("bake.toml", "targets = ['spirv']\n[[shader]]\npath = 'new.spv'");
    for (profile, has_source) in [("dev", true), ("release", false)] {
        project.run(&["export", "out", "--profile", profile]).exits(0).says("not validated");
        let code = project.read("out/new.spv.main.spv");
        assert_eq!(["trade secret", "a.frag"].map(|it| mentions(&code, it)), [has_source; 2]);
        assert!(code.chunks(4).any(|word| word == 0.25f32.to_le_bytes()));
    }
}

#[test]
fn another_compilers_debug_instructions_bake_and_lose_their_folders() {
    let Some(tools) = bake_judges::spirv_tools() else { return };
    let project = Project::empty();
    let text = include_str!("../cases/debug-info/call.spvasm");
    project.write("call.spv", tools.assemble(text, "vulkan1.0").unwrap());
    for optimize in [true, false] {
        project.write(
            "bake.toml",
            format!("profile.dev.optimize = {optimize}\n[[shader]]\npath = 'call.spv'"),
        );
        assert_eq!(project.bake(), [3, 0, 0, 0]);
        let shader = project.spirv("call.spv", &[]);
        tools.validate(shader.code()).unwrap();
        assert!(holds(&shader, 0.25) && !mentions(shader.code(), "someone"));
        assert_eq!(mentions(shader.code(), "DebugInfo"), !optimize);
    }
}

#[test]
fn a_mistyped_secret_is_not_shown() {
    for lines in [
        "[remote]\ntoken = hunter2",
        "[remote]\napikey = 'hunter2'",
        "[remote]\npw = 'hunter2'",
        "[remote]\ncache = 'ci:hunter2@127.0.0.1:8980'",
        "[remot]\nlogin = hunter2",
        "remote.headers = { 'authorization: Bearer hunter2' = '' }",
        "headers = { x-key = hunter2 }",
        "remote = { cache = 'grpc//ci:hunter2@127.0.0.1:1', write = true }",
        "remote = { cache = '127.0.0.1/?key=hunter2', write = true }",
        "remote_token = 'hunter2'",
        "remote = { key = 'hunter2' }",
        "[remote.headers]\nx-login = ['hunter2']",
    ] {
        let project = Project::new(&format!("{lines}\n{FRAGMENTS}"));
        for run in [project.run(&[]), project.json(&[])] {
            let said = format!("{}{}", run.exits(2).stdout, run.stderr);
            assert!(said.contains("bake.toml") && !said.contains("hunter2"), "{said}");
        }
    }
}

#[test]
fn a_secret_in_the_wrong_flag_or_variable_is_not_shown_and_names_no_folder() {
    let project = Project::new(FRAGMENTS);
    project.write("a.frag", fragment("", "1"));
    let (place, address) = ("ci:hunter2@127.0.0.1:1", "grpc://ci:hunter2@127.0.0.1:1");
    let flags = ["--cache", "--remote-write", "build"].map(|flag| project.run(&[flag, address]));
    let variables = ["CACHE", "WRITE", "PLATFORM"].map(|name| {
        Run::of(
            project
                .command(&[])
                .env("BAKE_REMOTE_WRITE", "1")
                .env(format!("BAKE_REMOTE_{name}"), place),
        )
    });
    for run in flags.iter().chain(&variables) {
        assert!(!run.exits(2).stderr.contains("hunter2"), "{}", run.stderr);
    }
    assert_eq!(Vec::from_iter(project.snapshot().into_keys()), ["a.frag", "bake.toml"]);
}

#[test]
fn a_tilde_is_the_home_folder() {
    let (project, home) = (Project::new(""), Project::empty());
    project
        .write("bake.toml", format!("remote = {{ cache = '~/team', write = true }}\n{FRAGMENTS}"));
    let mut command = project.write("a.frag", fragment("", "1")).command(&[]);
    Run::of(command.env("HOME", home.path("")).env("USERPROFILE", home.path(""))).exits(0);
    assert!(home.path("team").is_dir() && !project.path("~").exists());
}
