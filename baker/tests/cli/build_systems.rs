//! Depfiles under CMake's generators, and completions.

use std::fs;
use std::process::Command;

use crate::project::{FRAGMENTS, Project, Run, files_in, fragment};

/// Windows allows symbolic links only in Developer Mode, and Wine makes none.
fn has_links(project: &Project) -> bool {
    let link = project.path("build/probe");
    #[cfg(windows)]
    let _ = std::os::windows::fs::symlink_file("nowhere", &link);
    cfg!(unix) || link.is_symlink()
}

#[test]
fn cmake_bakes_when_an_input_changes_and_only_then() {
    let Some(tools) = bake_judges::build_tools() else { return };
    let generators: &[&str] = if cfg!(windows) { &["Ninja"] } else { &["Ninja", "Unix Makefiles"] };
    for generator in generators {
        let config = "targets = ['spirv']\ninclude = ['my inc']\n[[shader]]\npath = 's/*.frag'";
        let project = Project::new(config);
        let module =
            format!("{}/../cmake/Bake.cmake", env!("CARGO_MANIFEST_DIR")).replace('\\', "/");
        project.write(
            "CMakeLists.txt",
            format!("cmake_minimum_required(VERSION 3.21)\nproject(game NONE)\ninclude(\"{module}\")\nbake_shaders(shaders EXPORT out)\nbake_shaders(packed PACK game.shaders HEADER s.h)"),
        );
        project.write("s/a.frag", fragment("#include \"knob.h\"", "KNOB"));
        project.write("my inc/knob.h", "#define KNOB 1");
        let cmake = |arguments: &[&str]| {
            Run::of(
                Command::new("cmake")
                    .env("PATH", &tools)
                    .args(arguments)
                    .current_dir(project.path("")),
            )
        };
        // A cross build gives this path no drive.
        let bake = dunce::canonicalize(env!("CARGO_BIN_EXE_bake")).unwrap();
        cmake(&["-B", "build", "-G", generator, &format!("-DBAKE={}", bake.display())]).exits(0);
        let bakes = |succeeds: bool| {
            let run = cmake(&["--build", "build"]);
            // Some file systems keep coarse times.
            std::thread::sleep(std::time::Duration::from_millis(50));
            assert_eq!(run.status == 0, succeeds, "{}{}", run.stdout, run.stderr);
            (run.stdout + &run.stderr).contains(" compiled, ")
        };
        let code = || project.read("build/out/s/a.frag.main.spv");
        assert!(bakes(true) && !bakes(true), "{generator}");

        for (header, value) in [("my inc/knob.h", 2), ("s/knob.h", 3)] {
            let before = code();
            project.write(header, format!("#define KNOB {value}"));
            assert!(bakes(true) && code() != before && !bakes(true), "{generator}: {header}");
        }
        // Only a link lets the rule name a file that CMake lists as an output too.
        let linked = ["game.shaders", "s.h"].into_iter().filter(|_| has_links(&project));
        for output in ["out", "out/s", "out/s/a.frag.main.spv"].into_iter().chain(linked) {
            let path = project.path(&format!("build/{output}"));
            fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
            assert!(bakes(true) && path.exists() && !bakes(true), "{generator}: {output}");
        }
        project.write("s/b.frag", "broken");
        assert!(bakes(false) && bakes(false));
        project.write("s/b.frag", fragment("", "1"));
        fs::remove_file(project.path("s/a.frag")).unwrap();
        assert!(bakes(true));
        assert_eq!(
            files_in(&project.path("build/out")),
            ["s/b.frag.main.spv", "s/b.frag.main.spv.json"]
        );
    }
}

#[cfg(unix)]
#[test]
fn make_and_ninja_rest_whatever_the_folder_is_called() {
    let Some(tools) = bake_judges::build_tools() else { return };
    for tool in ["make", "ninja"] {
        for folder in ["o'brien", "R&D", "Shaders (old)", "100% [new]", "a=b;c", "#1 $x"] {
            let project = Project::empty();
            let (config, source) = (format!("{folder}/bake.toml"), format!("{folder}/a.frag"));
            project.write(&config, format!("include = ['../knobs/now']\n{FRAGMENTS}"));
            project.write(&source, fragment("#include <k.h>", "K"));
            project.write("knobs/low/k.h", "#define K 1").write("knobs/high/k.h", "#define K 2");
            std::os::unix::fs::symlink("low", project.path("knobs/now")).unwrap();
            let line = "\"$$BAKE\" export out --config \"$$CONFIG\" --depfile out.d --stamp done";
            project.write("build/Makefile", format!("done:\n\t{line}\n-include out.d\n"));
            project.write(
                "build/build.ninja",
                format!(
                    "rule b\n command = {line}\n depfile = out.d\n restat = 1\nbuild done: b\n"
                ),
            );
            let bakes = || {
                let mut command = Command::new(tool);
                command.env("PATH", &tools).env("BAKE", env!("CARGO_BIN_EXE_bake"));
                let run = Run::of(
                    command.env("CONFIG", project.path(&config)).current_dir(project.path("build")),
                );
                std::thread::sleep(std::time::Duration::from_millis(50));
                format!("{}{}", run.exits(0).stdout, run.stderr).contains(" compiled, ")
            };
            assert!(bakes() && !bakes(), "{tool}: {folder}");
            fs::remove_file(project.path("knobs/now")).unwrap();
            std::os::unix::fs::symlink("high", project.path("knobs/now")).unwrap();
            assert!(bakes() && !bakes(), "{tool}: {folder}, after a link was turned");
            project.write(&source, fragment("", "3"));
            assert!(bakes() && !bakes(), "{tool}: {folder}, after an edit");
        }
    }
}

#[test]
fn a_stamp_in_the_exported_folder_leaves_no_link_there() {
    let project = Project::new(FRAGMENTS);
    project.write("a.frag", fragment("", "1"));
    project.run(&["export", "out", "--depfile", "out/x.d"]).exits(0);
    let mut all = walkdir::WalkDir::new(project.path("out")).into_iter();
    assert!(!all.any(|found| found.unwrap().path_is_symlink()));
    assert!(project.text("out/x.d").contains("/a.frag.main.spv"));
}

#[test]
fn completions_name_the_commands_and_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = Project::empty().run(&["completions", shell]).exits(0).stdout.clone();
        assert!(script.contains("export") && script.contains("deny-warnings"), "{shell}");
    }
}
