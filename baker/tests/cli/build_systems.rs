//! Depfiles under CMake's generators, and completions.

use std::fs;
use std::process::Command;

use crate::project::{Project, Run, files_in, fragment};

#[test]
fn cmake_bakes_when_an_input_changes_and_only_then() {
    let generators: &[&str] = if cfg!(windows) { &["Ninja"] } else { &["Ninja", "Unix Makefiles"] };
    for generator in generators {
        let config = "targets = ['spirv']\ninclude = ['my inc']\n[[shader]]\npath = 's/*.frag'";
        let project = Project::new(config);
        let module =
            format!("{}/../cmake/Bake.cmake", env!("CARGO_MANIFEST_DIR")).replace('\\', "/");
        project.write(
            "CMakeLists.txt",
            format!("cmake_minimum_required(VERSION 3.21)\nproject(game NONE)\ninclude(\"{module}\")\nbake_shaders(shaders EXPORT out)"),
        );
        project.write("s/a.frag", fragment("#include \"knob.h\"", "KNOB"));
        project.write("my inc/knob.h", "#define KNOB 1");
        let cmake = |arguments: &[&str]| {
            Run::of(Command::new("cmake").args(arguments).current_dir(project.path("")))
        };
        cmake(&["-B", "build", "-G", generator, &format!("-DBAKE={}", env!("CARGO_BIN_EXE_bake"))])
            .exits(0);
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
        fs::remove_dir_all(project.path("build/out")).unwrap();
        assert!(bakes(true) && !code().is_empty());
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

#[test]
fn completions_name_the_commands_and_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = Project::empty().run(&["completions", shell]).exits(0).stdout.clone();
        assert!(script.contains("export") && script.contains("deny-warnings"), "{shell}");
    }
}
