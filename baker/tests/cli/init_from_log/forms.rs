//! The forms that a log comes in, and bad ones.

use serde_json::json;

use super::{convert, exported, file_holds, project, warnings};
use crate::project::{Project, fragment};

fn with_spaces() -> Project {
    let project = Project::empty();
    project.write("my src/a.frag", fragment("#include <knob.h>", "KNOB + A"));
    project.write("inc/knob.h", "#define KNOB 0.25");
    project.write("build/a.rsp", "# Flags\r\n-I ../inc\r\n\"-DA=2\"");
    project
}

#[test]
fn every_build_system_gives_the_same_shader() {
    let flags = "-DA=2 -I../inc '../my src/a.frag' -o out/a.spv";
    let windows =
        r#"-DA=2 -I "D:\a\game\inc\" "d:\a\game\My Src\A.frag" -o D:\a\game\build\out\a.spv"#;
    let arguments = ["glslc", "-DA=2", "-I../inc", "../my src/a.frag", "-o", "out/a.spv"];
    for log in [
        format!("-- Found glslc: /usr/bin/glslc\ncc -I lib/glslc -o glslc -c a.c\nglslc --version\ncd build && /usr/bin/glslc {flags} 2>&1"),
        format!("make[1]: Entering directory '/ci/game/build'\nglslc {flags}\nmake[1]: Leaving directory '/ci'"),
        format!("ninja: Entering directory `build'\n\x1b[1m[1/2]\x1b[0m glslc {flags}\nFAILED: a\nglslc {flags}"),
        format!("cd inc && ls\n+ cd build\n# glslc -c old.frag\n+ glslc \\\n  {flags}"),
        format!("2025-01-01T10:00:00Z /bin/sh -c \"(cd build; glslc {flags})\""),
        r"cmake -E chdir build glslc @a.rsp ../my\ src/a.frag -o out/a.spv".into(),
        format!("  12>C:\\Program Files (x86)\\Vulkan\\glslc.exe {windows} (TaskId:7)\r\n"),
        format!(r#"[1/1] cmd.exe /C "cd /D D:\a\game\build && "C:\V K\GLSLC.EXE" {windows}""#),
        "D:\\game\\build>glslangValidator -V -DA=2 -I..\\inc ^\r\n \"..\\my src\\a.frag\" -o out\\a.spv".into(),
        json!([{ "directory": "/x", "command": "cc -c a.c" }, { "directory": "/ci/build", "arguments": arguments }]).to_string(),
        format!("{:#}", json!([{ "directory": "build", "command": format!("glslc {flags}") }])),
    ] {
        println!("{log}");
        let utf16 = Vec::from_iter("\u{feff}".encode_utf16().chain(log.encode_utf16()).flat_map(u16::to_le_bytes));
        for bytes in [log.into_bytes(), utf16] {
            let project = with_spaces();
            let run = convert(&project, bytes, &[]);
            assert_eq!(warnings(&run), [""; 0]);
            assert_eq!(exported(&project, &run), ["build/out/a.spv"]);
            assert!(file_holds(&project, "build/out/a.spv", 2.25));
        }
    }
}

#[test]
fn dxc_takes_slashes_for_dashes_but_not_in_a_path() {
    let Some(_) = bake_judges::dxc() else { return };
    for log in [
        r"C:\sdk\dxc.exe /nologo /T ps_6_0 /Eps /D K=3 /spirv /fvk-use-dx-position-w /Fo o\lit.spv s\lit.hlsl",
        "dxc /Tps_6_0 /E ps /DK=3 -spirv -fvk-use-dx-position-w /Fo/Data/game/o/lit.spv /Data/game/s/lit.hlsl",
    ] {
        let project = project();
        let run = convert(&project, log, &[]);
        assert_eq!((exported(&project, &run), warnings(&run)), (vec!["o/lit.spv".into()], vec![]));
        assert!(file_holds(&project, "o/lit.spv", 3.5));
    }
}

#[test]
fn outputs_have_the_compilers_usual_names_and_a_scratch_file_is_none() {
    let project = project();
    let run = convert(&project, "glslc -c s/a.frag s/b.frag\nglslang -V s/post/c.frag", &[]);
    assert_eq!(exported(&project, &run), ["a.frag.spv", "b.frag.spv", "frag.spv"]);

    let project = super::project();
    convert(&project, "glslc s/a.frag -o tmp.spv\nglslc s/b.frag -o tmp.spv", &[]);
    assert_eq!(
        Vec::from_iter(project.library().outputs().map(|it| it.name)),
        ["s/a.frag", "s/b.frag"]
    );
}

#[test]
fn text_from_the_log_stays_text() {
    let project = project();
    project.write("s/odd [1].frag", fragment("", "1"));
    let log = r#"glslc '-DS="]] # x"' -DT=true -DU=007 -DV 's/odd [1].frag' -o odd.spv '-z"' && touch ran"#;
    convert(&project, log, &[]);
    let config: toml::Table = project.text("bake.toml").parse().unwrap();
    assert_eq!(
        json!(config["defines"]),
        json!({ "S": "\"]] # x\"", "T": "true", "U": "007", "V": "" })
    );
    assert!(!project.path("ran").exists());
}

#[test]
fn a_bad_line_is_shown_and_nothing_is_written() {
    for (line, complaint) in [
        ("dxc s/lit.hlsl -T", "`-T` needs a value"),
        ("dxc s/lit.hlsl -T zs_6_0", "`zs_6_0` is no profile"),
        ("dxc -T ps_6_0 -Fo a.dxil", "names no source"),
        ("dxc s/lit.hlsl -T ps_6_0 -spirv -fvk-t-shift x", "needs a number and a space"),
        ("glslc s/a.frag -o \"a.spv", "never closed"),
        ("glslang -V -S é s/a.frag", "`é` is no stage"),
        ("glslc -c s/lost.frag s/gone.frag", "cannot find s/lost.frag, s/gone.frag"),
        ("glslc -c $shader", "`$shader` is not expanded"),
        ("[{\"command\": 1}]", "no compilation database"),
    ] {
        let project = project();
        let run =
            project.write("build.log", format!("\n{line}")).run(&["init", "--from", "build.log"]);
        run.exits(2).says(complaint).says("build.log:2:").says("help:");
        assert!(!project.path("bake.toml").exists());
    }
    let project = project();
    project.write("build.log", "[1/1] Building a.frag with glslc\n");
    project.run(&["init", "--from", "build.log"]).exits(2).says("`ninja -v`");
}
