//! What is compiled again, and that nothing stale is served.

use std::fs::{self, File};

use bake_cache::{Error, Target};

use crate::project::{FRAGMENTS, Project, Run, fragment, holds};

/// `a.frag`, which includes `knob.h`, and `b.frag`, which does not.
pub fn two_shaders(config: &str) -> Project {
    let project = Project::new(config);
    project.write("knob.h", "#define KNOB 0.25\n");
    project
        .write("a.frag", fragment("#include \"knob.h\"", "KNOB"))
        .write("b.frag", fragment("", "0.125"));
    project
}

#[test]
fn a_second_bake_compiles_and_writes_nothing() {
    let project = two_shaders("[[shader]]\npath = '*.frag'");
    assert_eq!(project.bake(), [6, 0, 0, 0]);
    let contents =
        || ["index", "journal", "1.pack"].map(|file| project.read(&format!(".bake/{file}")));
    let before = contents();
    assert_eq!(project.bake(), [0, 6, 0, 0]);
    assert!(contents() == before);

    let code =
        |target| project.library().find("a.frag", "main", &[], target).unwrap().code().to_vec();
    assert!(code(Target::Dxil).starts_with(b"DXBC"));
    assert!(String::from_utf8(code(Target::Msl)).unwrap().contains("0.25"));
}

#[test]
fn an_edit_that_keeps_size_and_time_is_seen_and_undoing_it_hits() {
    let project = two_shaders(FRAGMENTS);
    project.bake();
    let time = project.path("knob.h").metadata().unwrap().modified().unwrap();
    project.write("knob.h", "#define KNOB 0.75\n");
    File::options().write(true).open(project.path("knob.h")).unwrap().set_modified(time).unwrap();
    assert_eq!(project.bake(), [1, 1, 0, 0]);
    assert!(holds(&project.spirv("a.frag", &[]), 0.75));

    project.write("knob.h", "#define KNOB 0.25\n");
    assert_eq!(project.bake(), [0, 2, 0, 0]);
    assert!(holds(&project.spirv("a.frag", &[]), 0.25));
}

#[test]
fn a_comment_compiles_nothing_and_gives_a_clean_bakes_bytes() {
    let commented = format!("// A new line.\n{}", fragment("\n/* More. */", "0.125"));
    let (edited, clean) = (two_shaders(FRAGMENTS), two_shaders(FRAGMENTS));
    edited.bake();
    assert_eq!(edited.write("b.frag", &commented).bake(), [0, 2, 0, 0]);
    assert_eq!(clean.write("b.frag", &commented).bake(), [2, 0, 0, 0]);
    assert_eq!(edited.spirv("b.frag", &[]).hash(), clean.spirv("b.frag", &[]).hash());
}

#[test]
fn a_comment_is_compiled_when_the_source_is_embedded() {
    let project = two_shaders(&format!("{FRAGMENTS}[profile.dev]\ndebug = true"));
    project.bake();
    assert_eq!(project.write("b.frag", fragment("// Remark", "0.125")).bake(), [1, 1, 0, 0]);
    assert!(project.spirv("b.frag", &[]).code().windows(6).any(|text| text == b"Remark"));
}

#[test]
fn variants_that_preprocess_alike_compile_once() {
    let project =
        Project::new(&format!("{FRAGMENTS}variants = {{ USED = [2, 3], IDLE = [1, 2, 3, 4] }}"));
    assert_eq!(project.write("a.frag", fragment("", "USED")).bake(), [2, 6, 0, 0]);
}

#[test]
fn a_new_header_shadows_a_later_folders() {
    let config = format!("include = ['game', 'engine']\n{FRAGMENTS}");
    let project = Project::from_case("header-shadows-another", &config);
    let bakes = |value| project.bake()[2] == 0 && holds(&project.spirv("main.frag", &[]), value);
    assert!(bakes(0.25));
    project.write("game/knobs.glsl", project.read("override.txt"));
    assert!(bakes(0.75));
    fs::remove_file(project.path("game/knobs.glsl")).unwrap();
    assert!(bakes(0.25));
}

#[test]
fn an_include_behind_a_false_condition_is_no_dependency() {
    let project = Project::from_case("include-behind-a-condition", FRAGMENTS);
    assert_eq!(project.bake(), [1, 0, 0, 0]);
    assert_eq!(project.write("cstdint", "not a shader").bake(), [0, 1, 0, 0]);
}

#[test]
fn an_include_named_by_a_macro_depends_on_that_file_alone() {
    let glsl = Project::from_case("include-named-by-a-macro", FRAGMENTS);
    glsl.run(&[]).exits(1).says("macro.frag:8").says("#include");

    let Some(dxc) = bake_judges::dxc() else { return };
    for (cold, value, used, unused) in
        [(false, 0.1, "warm.inc", "cold.inc"), (true, 0.6, "cold.inc", "warm.inc")]
    {
        let config = format!(
            "targets = ['spirv']\ndefines.COLD = {cold}\n[[shader]]\npath = 'macro.hlsl'\nstage = 'fragment'"
        );
        let project = Project::from_case("include-named-by-a-macro", &config);
        let compiled = || {
            Run::of(project.command(&["--message-format=json"]).env("BAKE_DXC", &dxc)).counts()[0]
        };
        assert_eq!(compiled(), 1);
        assert!(holds(&project.spirv("macro.hlsl", &[]), value));
        project.write(unused, "not a shader");
        assert_eq!(compiled(), 0);
        project.write(used, "#define HUE 0.75\n");
        assert_eq!(compiled(), 1);
        assert!(holds(&project.spirv("macro.hlsl", &[]), 0.75));
    }
}

#[test]
fn an_entry_point_that_only_a_later_variant_has_is_found() {
    let Some(_) = bake_judges::dxc() else { return };
    let project = Project::new(
        "targets = ['spirv']\n[[shader]]\npath = 'a.hlsl'\nvariants = { MORE = [false, true] }",
    );
    let entry = |name| format!("[shader(\"compute\")] [numthreads(1, 1, 1)] void {name}() {{}}\n");
    project.write("a.hlsl", format!("{}#ifdef MORE\n{}#endif\n", entry("always"), entry("extra")));
    project.run(&[]).exits(1).says("a.hlsl:extra with MORE=0");
    assert!(project.library().find("a.hlsl", "extra", &[("MORE", "1")], Target::Spirv).is_ok());
}

#[test]
fn a_bindless_layout_misses_for_its_shaders_and_undoing_it_hits() {
    let project = two_shaders("");
    let image = "layout(set = 1, binding = 0) uniform sampler2D albedo;";
    project.write("a.frag", fragment(image, "texture(albedo, vec2(0))"));
    for (slot, compiled) in [(0, 2), (3, 1), (0, 0)] {
        let layout = format!(
            "[layout.scene.set.1]\nbindless = true\nbindings = [{{ name = 'albedo', slot = {slot} }}]"
        );
        project.write(
            "bake.toml",
            format!("{FRAGMENTS}[[shader]]\npath = 'a.frag'\nlayout = 'scene'\n{layout}"),
        );
        assert_eq!(project.bake(), [compiled, 2 - compiled, 0, 0]);
    }
}

#[test]
fn an_option_misses_only_for_the_outputs_that_it_affects() {
    let project = two_shaders("[[shader]]\npath = 'a.frag'");
    project.bake();
    for (option, compiled) in [
        ("msl.version = '3.1'", 1),
        ("dxil.shader_model = '6.2'", 1),
        ("spirv.vulkan = '1.1'", 3),
        ("profile.dev.optimize = false", 3),
        ("hlsl.packing = 'vulkan'", 0),
        ("defines.UNUSED = 1", 0),
        ("", 0),
    ] {
        project.write("bake.toml", format!("{option}\n[[shader]]\npath = 'a.frag'"));
        assert_eq!(project.bake(), [compiled, 3 - compiled, 0, 0], "{option}");
    }
}

#[test]
fn a_cache_still_hits_in_another_folder() {
    let (first, second) = (two_shaders(""), two_shaders(""));
    for project in [&first, &second] {
        let root = dunce::canonicalize(project.path("")).unwrap();
        project.write("bake.toml", format!("include = ['{}']\n{FRAGMENTS}", root.display()));
    }
    first.bake();
    fs::rename(first.path(".bake"), second.path(".bake")).unwrap();
    assert_eq!(second.bake(), [0, 2, 0, 0]);
}

#[test]
fn a_failed_or_removed_shader_is_not_served() {
    let project = two_shaders(FRAGMENTS);
    project.bake();
    fs::remove_file(project.path("b.frag")).unwrap();
    assert_eq!(project.write("knob.h", "").bake(), [0, 0, 1, 0]);
    let find = |name| project.library().find(name, "main", &[], Target::Spirv);
    assert!(matches!(find("a.frag"), Err(Error::NotBaked { .. })));
    assert!(matches!(find("b.frag"), Err(Error::NotFound { .. })));
}

#[test]
fn baking_one_target_keeps_the_others_only_while_they_are_current() {
    let project = two_shaders("[[shader]]\npath = '*.frag'");
    project.bake();
    project.write("knob.h", "#define KNOB 0.75\n");
    assert_eq!(project.json(&["--target", "spirv"]).counts(), [1, 1, 0, 0]);
    assert!(project.library().find("a.frag", "main", &[], Target::Msl).is_err());
    assert!(project.library().find("b.frag", "main", &[], Target::Msl).is_ok());
}

#[test]
fn a_damaged_piece_is_rebuilt_with_a_notice() {
    let project = two_shaders(FRAGMENTS);
    project.bake();
    for file in [".bake/1.pack", ".bake/journal"] {
        let mut bytes = project.read(file);
        bytes[16..].fill(7);
        project.write(file, bytes).run(&[]).exits(0).says("damaged").says("2 compiled");
        assert!(holds(&project.spirv("a.frag", &[]), 0.25));
    }
    project.write(".bake/index", "").run(&[]).exits(0).says("damaged").says("2 cached");
    assert!(holds(&project.spirv("a.frag", &[]), 0.25));
}

#[test]
fn a_newer_cache_is_refused_and_left_alone() {
    let project = two_shaders(FRAGMENTS);
    let mut index = b"BAKEINDX\x09\0\0\0".to_vec();
    index.extend_from_slice(&blake3::hash(&index).as_bytes()[..4]);
    project.write(".bake/index", &index).run(&[]).exits(1).says("newer bake (cache format 9");
    assert_eq!(project.read(".bake/index"), index);
}

#[test]
fn a_cache_folder_that_cannot_be_made_is_named() {
    two_shaders(FRAGMENTS).write(".bake", "a file").run(&[]).exits(1).says(".bake");
}

#[test]
fn bakes_at_once_compile_each_shader_once() {
    let project = two_shaders(FRAGMENTS);
    let runs: [Run; 4] = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(|| project.json(&[]))).map(|thread| thread.join().unwrap())
    });
    assert_eq!(runs.iter().map(|run| run.exits(0).counts()[0]).sum::<u64>(), 2);
}
