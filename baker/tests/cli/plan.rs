//! Which outputs a config gives, and with which options.

use bake_cache::{Stage, Target};

use crate::project::{FRAGMENTS, Project, fragment, holds};

fn listing(project: &Project) -> Vec<String> {
    let library = project.library();
    library
        .outputs()
        .map(|output| format!("{}:{} {}", output.name, output.entry, output.target))
        .collect()
}

#[test]
fn a_named_file_wins_over_a_glob_and_hidden_files_are_passed_over() {
    let project = Project::new(
        "targets = ['spirv']\n[[shader]]\npath = 's/**/*.frag'\n\
         [[shader]]\npath = './s/b[1].frag'\nname = 'special'",
    );
    for file in ["s/a.frag", "s/b[1].frag", "s/deep/c.frag", "s/._a.frag", "outside.frag"] {
        project.write(file, fragment("", "1"));
    }
    project.run(&[]).exits(0);
    assert_eq!(
        listing(&project),
        ["s/a.frag:main spirv", "s/deep/c.frag:main spirv", "special:main spirv"]
    );
}

#[test]
fn variants_define_macros_and_exclude_drops_some() {
    let project = Project::new(&format!(
        "{FRAGMENTS}variants = {{ TWICE = [false, true], GAIN = [0.375, '3.0 / 16.0'] }}\n\
         exclude = [{{ TWICE = true, GAIN = '3.0 / 16.0' }}]"
    ));
    let twice = "#ifdef TWICE\n#define BY (TWICE + 1)\n#else\n#define BY 1\n#endif";
    assert_eq!(project.write("a.frag", fragment(twice, "GAIN * BY")).bake(), [3, 0, 0, 0]);
    assert!(holds(&project.spirv("a.frag", &[]), 0.375));
    assert!(holds(&project.spirv("a.frag", &[("TWICE", "1")]), 0.75));
    assert!(holds(&project.spirv("a.frag", &[("GAIN", "3.0 / 16.0")]), 0.1875));
}

#[test]
fn a_list_of_constants_is_an_axis() {
    let project = Project::new(&format!("{FRAGMENTS}constants = {{ GAIN = [0.25, 0.75], 7 = 3 }}"));
    let constants =
        "layout(constant_id = 0) const float GAIN = 1;\nlayout(constant_id = 7) const int N = 1;";
    assert_eq!(project.write("a.frag", fragment(constants, "GAIN * N")).bake(), [2, 0, 0, 0]);
    assert!(holds(&project.spirv("a.frag", &[]), 0.75));
    assert!(holds(&project.spirv("a.frag", &[("GAIN", "0.75")]), 2.25));
}

#[test]
fn a_shader_overrides_a_target_which_overrides_the_project() {
    let project = Project::new(
        "targets = ['spirv', 'msl']\ndefines = { V = 0.25 }\nmsl.defines = { V = 0.375 }\n\
         [[shader]]\npath = 'a.frag'\n\
         [[shader]]\npath = 'a.frag'\nname = 'own'\ndefines = { V = 0.625 }\n\
         spirv = { vulkan = '1.0', defines = { V = 0.75 } }",
    );
    assert_eq!(project.write("a.frag", fragment("", "V")).bake(), [4, 0, 0, 0]);
    let metal = |name| {
        let shader = project.library().find(name, "main", &[], Target::Msl).unwrap();
        String::from_utf8(shader.code().into()).unwrap()
    };
    assert!(holds(&project.spirv("a.frag", &[]), 0.25) && metal("a.frag").contains("0.375"));
    assert!(holds(&project.spirv("own", &[]), 0.75) && metal("own").contains("0.625"));
    assert_eq!(project.spirv("own", &[]).reflection().host.version, "1.0");
}

#[test]
fn the_target_flag_replaces_the_projects_list_and_narrows_a_shaders() {
    let project =
        Project::new(&format!("{FRAGMENTS}[[shader]]\npath = 'b.frag'\ntargets = ['spirv']"));
    project.write("a.frag", fragment("", "1")).write("b.frag", fragment("", "2"));
    project.run(&["build", "--target", "msl"]).exits(0);
    assert_eq!(listing(&project), ["a.frag:main msl"]);
}

#[test]
fn the_release_profile_strips_the_code_but_not_the_reflection() {
    let project = Project::new(FRAGMENTS);
    project.write("a.frag", fragment("", "1"));
    for (profile, has_names) in [("dev", true), ("release", false)] {
        project.run(&["--profile", profile]).exits(0);
        let shader = project.spirv("a.frag", &[]);
        assert_eq!(shader.code().windows(6).any(|text| text == b"colour"), has_names);
        assert_eq!(shader.reflection().outputs[0].name, "colour");
    }
}

#[test]
fn entries_and_stages_are_found_in_sources_and_names() {
    let project =
        Project::new("targets = ['spirv']\nhlsl.compiler = 'builtin'\n[[shader]]\npath = 's/*'");
    project.write("s/pragma.glsl", fragment("#pragma shader_stage(fragment)", "1"));
    project.write("s/blurCS.hlsl", "[numthreads(1, 1, 1)] void main() {}");
    project.write(
        "s/pair.hlsl",
        "[shader(\"vertex\")] float4 vs() : SV_Position { return 0; }\n\
         [shader(\"pixel\")] float4 ps() : SV_Target { return 1; }",
    );
    assert_eq!(project.bake(), [4, 0, 0, 0]);
    project.write("s/binary.spv", project.spirv("s/pragma.glsl", &[]).code()).run(&[]).exits(0);
    for (name, entry, stage) in [
        ("s/pragma.glsl", "main", Stage::Fragment),
        ("s/blurCS.hlsl", "main", Stage::Compute),
        ("s/pair.hlsl", "vs", Stage::Vertex),
        ("s/pair.hlsl", "ps", Stage::Fragment),
        ("s/binary.spv", "main", Stage::Fragment),
    ] {
        let shader = project.library().find(name, entry, &[], Target::Spirv).unwrap();
        assert_eq!(shader.reflection().stage, stage, "{name}");
    }
}

#[test]
fn a_file_that_cannot_be_planned_fails_alone() {
    for (file, exists, expected) in [
        ("gone.frag", false, "there is no file gone.frag"),
        ("common.h", true, "cannot tell the language of common.h"),
        ("common.glsl", true, "cannot tell the stage of common.glsl"),
    ] {
        let project = Project::new(&format!("{FRAGMENTS}[[shader]]\npath = '{file}'"));
        project
            .write(if exists { file } else { "other" }, "float f;")
            .write("a.frag", fragment("", "1"));
        let run = project.run(&[]);
        run.exits(1).says(expected).says("bake.toml:5:8").says("1 compiled, 0 cached, 1 failed");
    }
}
