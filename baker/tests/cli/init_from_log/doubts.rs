//! A command is read rightly, or a warning gives its line.

use bake_cache::{Stage, Target};

use super::{KNOBS, convert, exported, file_holds, project, warnings};
use crate::project::{Project, fragment};

/// `log` follows one good command. `line` counts from the start of `log`.
fn warns(project: &Project, log: &str, line: usize, warning: &str) {
    project.write("build.log", format!("glslc s/b.frag -o o/first.spv\n{log}"));
    let run = project.run(&["init", "--from", "build.log"]);
    run.exits(0).says(warning).says(&format!("build.log:{}:", line + 1));
}

fn twins() -> Project {
    let project = project();
    for file in ["a.frag", "x/a.frag", "y/a.frag", "y/c.frag"] {
        project.write(file, fragment(KNOBS, "A"));
    }
    project
}

fn make(verb: &str, folder: &str) -> String {
    format!("make[1]: {verb} directory '/ci/{folder}'\n")
}

#[test]
fn a_command_whose_folder_is_in_doubt_is_told() {
    let both = make("Entering", "x") + &make("Entering", "y");
    let clash = both.clone() + "glslc -DX a.frag -o a.spv\nglslc -DY a.frag -o a.spv";
    warns(&twins(), &clash, 4, "a different command also writes y/a.spv");
    warns(&twins(), &(both + "glslc a.frag -o a.spv"), 3, "may mean x/a.frag");
    let script = "+ cd x\n+ glslc -DX a.frag -o x.spv\n+ glslc -DY a.frag -o y.spv";
    warns(&twins(), script, 3, "may mean a.frag");
}

#[test]
fn a_folder_that_the_log_shows_is_followed() {
    let [a, c] = ["a", "c"].map(|it| format!("glslc {it}.frag -o {it}.spv\n"));
    let [x, y] = ["x", "y"].map(|it| make("Entering", it));
    for (log, files) in [
        (format!("{x}{a}{}{y}{a}", make("Leaving", "x")), "x/a.spv y/a.spv"),
        (format!("{x}{y}{c}{}{a}", make("Leaving", "x")), "y/a.spv y/c.spv"),
        (format!("+ cd x\n+ {a}+ cd -\n+ ls\n+ {a}"), "a.spv x/a.spv"),
    ] {
        let project = twins();
        let run = convert(&project, &log, &[]);
        assert_eq!((exported(&project, &run).join(" "), warnings(&run)), (files.into(), vec![]));
    }
}

#[test]
fn a_namesake_is_not_taken_for_a_missing_file() {
    warns(&twins(), "glslc gen/a.frag -o o/a.spv", 1, "cannot find gen/a.frag");
    warns(&twins(), "cd /ci && glslc gen/a.frag -o a.spv", 1, "cannot find /ci/gen/a.frag");
    warns(&twins(), "glslc -I gen/x a.frag -o o/a.spv", 1, "`-I gen/x` was not carried over");
    warns(&twins(), "glslc -I /sdk/x a.frag -o o/a.spv", 1, "took x for `-I /sdk/x`");
    let log = "glslc /ci/gen/a.frag -o a.spv\nglslc /ci/y/c.frag -o c.spv";
    warns(&twins(), log, 1, "took a.frag for /ci/gen/a.frag");
    assert_eq!(warnings(&convert(&twins(), "glslc ../x/a.frag -o a.spv", &[])), [""; 0]);
}

#[test]
fn a_stage_or_a_language_holds_for_the_files_after_it() {
    let (project, empty) = (project(), "#version 450\nvoid main() {}");
    project.write("u.comp", empty).write("v.glsl", empty).write("f.glsl", empty);
    let log = "glslc -c u.comp -fshader-stage=vert v.glsl -fshader-stage=frag f.glsl -x hlsl";
    convert(&project, log, &[]);
    let library = project.library();
    let stage = |name| library.find(name, "main", &[], Target::Spirv).unwrap().reflection().stage;
    assert_eq!(["u.comp", "v", "f"].map(stage), [Stage::Compute, Stage::Vertex, Stage::Fragment]);
}

#[test]
fn unusual_commands_keep_their_source_and_macros() {
    for log in [
        "time -p glslc -DA=1 s/a.frag -o a.spv",
        "glslc -DA=1\\\n  s/a.frag -o a.spv",
        "glslc s/a.frag -o a.spv -D\\\nA=1",
        "echo out\\\nglslc -DA=1 s/a.frag -o a.spv",
        "glslc -DA=1 -fshader-stage=frag blur -o a.spv",
        "glslangValidator -DA=1 -S frag -V s.2d -o a.spv",
        "glslc 2>&1 -DA=1 >> $LOG s/a.frag &>log -o a.spv",
        "glslc -DA=1 s/a.frag -o a.spv # -DB=1",
        "glslc.exe -DA=1 s/a.frag -o a.spv;echo done",
        "$SDK/glslc @outer s/a.frag -o a.spv '-DS=$x'",
        "Compiling a.frag with glslc\nglslc -DA=1 s/a.frag -o a.spv",
    ] {
        let (project, source) = (project(), fragment(KNOBS, "1000 + A + 10 * B"));
        project.write("blur", &source).write("s.2d", &source);
        project.write("outer", "-O\n@inner").write("inner", "-DA=1");
        let run = convert(&project, log, &[]);
        assert_eq!(
            (exported(&project, &run), warnings(&run)),
            (vec!["a.spv".into()], vec![]),
            "{log}"
        );
        assert!(file_holds(&project, "a.spv", 1071.0), "{log}");
    }
    let project = project();
    assert_eq!(warnings(&convert(&project, "glslc s/a.frag", &[])), [""; 0]);
    assert_eq!(project.library().outputs().count(), 1);
}

#[test]
fn a_semicolon_parts_two_windows_commands() {
    let Some(_) = bake_judges::dxc() else { return };
    let (project, dxc) = (project(), "dxc.exe -T ps_6_0 -E ps s/lit.hlsl");
    let run =
        convert(&project, format!("{dxc} -Fo a.cso -DK=1;{dxc} -Fo b.cso;{dxc} -Fo c.cso"), &[]);
    assert_eq!(exported(&project, &run), ["a.cso", "b.cso", "c.cso"]);
}

#[test]
fn a_line_that_gives_no_shader_is_told() {
    for (line, warning) in [
        ("dxc $FLAGS s/lit.hlsl -Fo b.cso", "`$FLAGS` is not expanded"),
        ("dxc -T ps_6_0 \"${DEFS}\" s/lit.hlsl", "`${DEFS}` is not expanded"),
        ("dxc.exe -T ps_6_0 %DEFS% s/lit.hlsl", "`%DEFS%` is not expanded"),
        ("glslc `cat flags` s/a.frag -o a.spv", "is not expanded"),
        ("glslc @circle s/a.frag", "over 64 response files"),
        ("dxc s/lit.hlsl -Fo b.cso", "gave no shader"),
        ("dxc -T ps_6_0 s/lit.hlsl other.hlsl", "gave no shader"),
        ("glslc-13 s/a.frag -o a.spv", "gave no shader"),
        ("${GLSLC} s/a.frag -o a.spv", "gave no shader"),
        ("bash -lc 'glslc s/a.frag -o a.spv'", "gave no shader"),
        ("/ # glslc s/a.frag -o a.spv", "gave no shader"),
    ] {
        warns(project().write("circle", "@circle @circle"), line, 1, warning);
    }
}
