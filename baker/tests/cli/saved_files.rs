//! Files as people save them give what clean files give.

use std::fs;

use crate::project::{FRAGMENTS, Project, Run, fragment, holds};

fn case(name: &str, config: &str) -> Project {
    Project::from_folder(&format!("../translator/tests/cases/front/{name}"), config)
}

#[test]
fn every_encoding_bakes_to_the_same_bytes() {
    let project = case("encodings", FRAGMENTS);
    project.run(&[]).exits(0);
    for name in ["bom.frag", "utf16le.frag", "utf16be.frag"] {
        assert_eq!(project.spirv(name, &[]).code(), project.spirv("plain.frag", &[]).code());
    }
}

#[test]
fn crlf_continues_lines_and_comments() {
    let project =
        case("line-continuations", &format!("{FRAGMENTS}variants = {{ MORE = [false, true] }}"));
    let inputs = project.run(&["build", "--list-inputs"]).exits(0).stdout.clone();
    assert!(inputs.contains("level.glsl") && !inputs.contains("absent.glsl"), "{inputs}");
    for variant in [[("MORE", "0")], [("MORE", "1")]] {
        assert_eq!(
            project.spirv("crlf.frag", &variant).code(),
            project.spirv("lf.frag", &variant).code()
        );
    }
}

#[test]
fn accents_bake_in_any_locale_and_the_depfile_escapes_spaces() {
    let Some(_) = bake_judges::dxc() else { return };
    let config =
        "[profile.release]\ndebug = true\n[[shader]]\npath = '*/*.{frag,hlsl}'\nstage = 'fragment'";
    for (locale, profile) in
        [("C", "dev"), ("C", "release"), ("C.UTF-8", "dev"), ("C.UTF-8", "release")]
    {
        let project = case("non-ascii-paths", config);
        let mut bake =
            project.command(&["export", "out", "--depfile", "out.d", "--profile", profile]);
        Run::of(bake.env("LC_ALL", locale)).exits(0);
        assert!(project.text("out.d").contains("/тени\\ 影/größe.inc"));
    }
}

#[test]
fn a_header_in_two_cases_is_included_once_with_a_warning() {
    let Some(_) = bake_judges::dxc() else { return };
    let project =
        case("include-in-wrong-case", "[[shader]]\npath = 'main.hlsl'\nstage = 'fragment'");
    let run = project.run(&["--message-format=short"]);
    run.exits(0).says("main.hlsl:2:10: warning: `fog.hlsli` differs from `Fog.hlsli`");
}

#[test]
fn a_header_in_the_wrong_case_is_found_and_followed() {
    let project = Project::new(FRAGMENTS);
    project.write("a.frag", fragment("#include \"LIB\\Knob.h\"", "KNOB"));
    project.write("lib/knob.h", "#define KNOB 0.25").run(&[]).exits(0);
    assert!(holds(&project.spirv("a.frag", &[]), 0.25));
    assert_eq!(project.bake(), [0, 1, 0, 0]);

    fs::remove_file(project.path("lib/knob.h")).unwrap();
    project.write("lib/KNOB.H", "#define KNOB 0.75").run(&[]).exits(0);
    assert!(holds(&project.spirv("a.frag", &[]), 0.75));
}

#[test]
fn equal_headers_in_two_folders_are_two_files() {
    let project = Project::new(FRAGMENTS);
    project.write("a.frag", fragment("#include \"x/all.h\"\n#include \"y/all.h\"", "X + Y"));
    for (folder, knob) in [("x", "X 0.25"), ("y", "Y 0.5")] {
        project.write(&format!("{folder}/all.h"), "#pragma once\n#include \"knob.h\"\n");
        project.write(&format!("{folder}/knob.h"), format!("#define {knob}\n"));
    }
    project.run(&[]).exits(0);
    assert!(holds(&project.spirv("a.frag", &[]), 0.75));
}

#[cfg(unix)]
#[test]
fn links_lead_to_one_file_and_to_its_own_neighbours() {
    use std::os::unix::fs::symlink;
    let project = Project::new(FRAGMENTS);
    let header = "#pragma once\n#include \"../knob.h\"\nfloat knob() { return KNOB; }\n";
    project.write("engine/lib/f.h", header).write("engine/knob.h", "#define KNOB 0.25\n");
    symlink("engine/lib", project.path("lib")).unwrap();
    project
        .write("a.frag", fragment("#include \"lib/f.h\"\n#include \"engine/lib/f.h\"", "knob()"));
    project.run(&[]).exits(0);
    assert!(holds(&project.spirv("a.frag", &[]), 0.25));

    // The same bytes, in what is now another file.
    fs::remove_file(project.path("lib")).unwrap();
    project.write("lib/f.h", header).write("knob.h", "#define KNOB 0.25\n");
    project.run(&[]).exits(1).says("already has a body");
}

#[test]
fn the_project_file_may_be_saved_in_any_way() {
    let text =
        "# caf\u{e9}\r\ntargets = ['spirv']\r\n[[shader]]\r\npath = 'my shaders\\*.frag'\r\n";
    let utf16 = |order: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}").encode_utf16().flat_map(order).collect()
    };
    let latin1 = text.chars().map(|letter| letter as u8).collect();
    for bytes in [
        format!("\u{feff}{text}").into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        latin1,
    ] {
        let project = Project::empty();
        project.write("bake.toml", bytes).write("my shaders/a.frag", fragment("", "1"));
        assert_eq!(project.bake(), [1, 0, 0, 0]);
    }
}

#[test]
fn a_path_from_windows_in_the_project_file_is_told_its_cure() {
    let project = Project::new("[[shader]]\npath = \"s\\a.frag\"");
    project.write("s/a.frag", fragment("", "1")).run(&[]).exits(2).says("write `/` for");
    let run = project.write("bake.toml", "[[shader]]\npath = 'S/A.frag'").run(&[]);
    if !project.path("S").exists() {
        run.says("write s/a.frag");
    }
}
