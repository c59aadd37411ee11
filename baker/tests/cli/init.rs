//! `bake init` on a folder.

use bake_cache::{Stage, Target};

use crate::project::{Project, files_in, fragment, holds};

const PIXEL: &str = "float4 main() : SV_Target { return 1; }";

/// Runs `init` and `bake`, and gives each entry point with its stage.
fn baked(project: &Project) -> Vec<String> {
    project.run(&["init"]).exits(0);
    println!("{}", project.text("bake.toml"));
    assert_eq!(project.json(&[]).exits(0).counts()[0], 0, "the trial's work is kept");
    let library = project.library();
    let outputs = library.outputs().filter(|output| output.target == Target::Spirv);
    let stage =
        |name, entry| library.find(name, entry, &[], Target::Spirv).unwrap().reflection().stage;
    outputs.map(|it| format!("{}:{} {}", it.name, it.entry, stage(it.name, it.entry))).collect()
}

#[test]
fn an_empty_folder_gets_a_starter_and_nothing_is_overwritten() {
    let project = Project::empty();
    assert_eq!(
        baked(&project),
        ["shaders/triangle.frag:main fragment", "shaders/triangle.vert:main vertex"]
    );
    project.write("bake.toml", "mine").run(&["init"]).exits(2).says("exists already");
    assert_eq!(project.text("bake.toml"), "mine");

    project.run(&["init", "new game", "--target", "msl"]).exits(0);
    let files = ["bake.toml", "shaders/triangle.frag", "shaders/triangle.vert"];
    let mut made = files_in(&project.path("new game"));
    made.retain(|file| !file.starts_with(".bake/"));
    assert_eq!(made, files);
    assert_eq!(project.json(&["--config", "new game/bake.toml"]).counts(), [0, 2, 0, 0]);
}

#[test]
fn a_shader_with_an_unusual_extension_gets_no_triangle() {
    let vertex = "#version 450\nvoid main() { gl_Position = vec4(1); }";
    let project = Project::empty();
    project.write("s/b.vp", vertex).write("s/b.fp", fragment("", "1"));
    assert_eq!(baked(&project), ["s/b.fp:main fragment", "s/b.vp:main vertex"]);

    let project = Project::empty();
    project.write("s/b.odd", vertex).run(&["init"]).exits(1).says("s/b.odd").says("its extension");
    assert!(!project.path("shaders").exists());
    project.write("s/a.vert", vertex).run(&["init"]).exits(0).says("s/b.odd");
}

#[test]
fn an_ignored_file_in_the_triangles_way_is_named() {
    let project = Project::empty();
    project.write(".gitignore", "shaders").write("shaders/triangle.frag", "mine");
    project.run(&["init"]).exits(1).says("shaders/triangle.frag exists already");
    assert_eq!(files_in(&project.path("shaders")), ["triangle.frag"]);
}

#[test]
fn a_mistyped_path_makes_no_folder() {
    let project = Project::empty();
    project.run(&["init", "typo/dir"]).exits(2).says("there is no folder");
    assert!(!project.path("typo").exists());
}

#[test]
fn headers_and_build_products_are_told_from_shaders() {
    let project = Project::empty();
    project.write("s/a.frag", fragment("#include <lib/knob.glsl>\n#include \"part.frag\"", "KNOB"));
    project.write("s/part.frag", "float part;").write("s/unused.glsl", "float f() { return 1.0; }");
    project
        .write("inc/lib/knob.glsl", "#define KNOB 0.25")
        .write("s/deep/b.frag", fragment("", "1"));
    project.write("s/blur.glsl", "#version 450\nlayout(local_size_x = 8) in;\nvoid main() {}");
    project.write("s/sky.vs", "#version 450\nvoid main() {}").write("s/Tool.fs", "let x = 1");
    project.write("s/a.frag.spv", "old").write("s/odd [1].frag", fragment("", "1"));
    project.write(".gitignore", "build/").write("build/copy.frag", "broken");
    project.write("s/given.spv", include_bytes!("../cases/signed-remainder/main.spv"));
    assert_eq!(
        baked(&project),
        [
            "s/a.frag:main fragment",
            "s/blur.glsl:main compute",
            "s/deep/b.frag:main fragment",
            "s/given.spv:main compute",
            "s/odd [1].frag:main fragment",
            "s/sky.vs:main vertex"
        ]
    );
    assert!(holds(&project.spirv("s/a.frag", &[]), 0.25));
}

#[test]
fn many_files_become_few_globs() {
    let Some(_) = bake_judges::dxc() else { return };
    let project = Project::empty();
    for folder in ["a", "b", "c/d"] {
        project.write(&format!("s/{folder}/x.frag"), fragment("", "1"));
        project.write(&format!("s/{folder}/x.vert"), "#version 450\nvoid main() {}");
        project.write(&format!("s/{folder}/blurPS.hlsl"), PIXEL);
        project.write(&format!("s/{folder}/common.hlsl"), "float4 tint() { return 1; }");
    }
    project.write("s/a/x.comp", "#version 450\nvoid main() {}");
    assert_eq!(baked(&project).len(), 10);
    let config = project.text("bake.toml");
    let paths = Vec::from_iter(config.lines().filter(|line| line.starts_with("path")));
    assert_eq!(paths, [r#"path = ["s/**/*.{comp,frag,vert}", "s/**/*PS.hlsl"]"#]);
}

#[test]
fn a_glob_names_its_few_exceptions_and_no_list_of_last_words() {
    let project = Project::empty();
    for name in ["make_args", "do_blit", "blur_r", "blur_x", "sky"] {
        let compute =
            "#version 450\n#pragma shader_stage(compute)\n#include \"common.glsl\"\nvoid main() {}";
        project.write(&format!("s/{name}.glsl"), compute);
    }
    project.write("s/common.glsl", "float f;");
    assert_eq!(baked(&project).len(), 5);
    assert!(
        project.text("bake.toml").contains("path = \"s/*.glsl\"\nexcept = \"s/common.glsl\"\n")
    );
}

#[test]
fn macros_and_folders_come_from_the_command_line() {
    let project = Project::empty();
    project.write("game/a.frag", fragment("#include <knob.h>", "KNOB * SCALE"));
    project.write("game/old/knob.h", "#define KNOB 1").write("sdk/knob.h", "#define KNOB 0.25");
    project.run(&["init", "game", "-I", "typo"]).exits(2).says("there is no folder typo");
    project.run(&["init", "game", "-I", "sdk", "-D", "SCALE=3"]).exits(0);
    project.run(&["--config", "game/bake.toml", "--cache", ".bake"]).exits(0);
    assert!(holds(&project.spirv("a.frag", &[]), 0.75));
}

#[test]
fn the_macro_that_most_failures_lack_is_named() {
    let shared =
        "#ifdef DEBUG\n#endif\n#ifndef IN_SHADER\ntypedef int count;\n#endif\n#ifdef FOG\n#endif";
    for (header, value, lacking) in [(shared, "1", "IN_SHADER"), ("", "LIGHTS.x.y", "LIGHTS")] {
        let project = Project::empty();
        project.write("shared.h", header).write("c.frag", fragment("", "nope"));
        for file in ["a.frag", "b.frag"] {
            project.write(file, fragment("#include \"shared.h\"", value));
        }
        let said = format!("2 of the 3 failing shader(s) lack the macro `{lacking}`");
        project.run(&["init"]).exits(0).says(&said);
        assert!(!project.text("bake.toml").contains("defines"));
    }
}

#[test]
fn files_in_another_language_are_named_and_get_no_triangle() {
    let project = Project::empty();
    project.write("a.wgsl", "").write("b.slang", "").write("c.slang", "").write("d.metal", "");
    let before = project.snapshot();
    let run = project.run(&["init"]);
    run.exits(1).says("this is WGSL").says("b.slang").says("so is c.slang").says("d.metal");
    assert_eq!(project.snapshot(), before);
}

#[test]
fn headers_with_no_guards_are_taken_once() {
    let Some(_) = bake_judges::dxc() else { return };
    let twice = "#include \"common.h\"\n#include \"lights.h\"\n";
    for (file, source, common) in [
        (
            "a.hlsl",
            format!("{twice}float4 main() : SV_Target {{ return float16_t(1); }}"),
            "struct V { float p; };",
        ),
        ("a.frag", fragment(twice, "f()"), "float f() { return 1.0; }"),
        ("a.frag", fragment(twice, "1"), "layout(binding = 0) uniform U { float x; };"),
    ] {
        let project = Project::empty();
        project
            .write(file, source)
            .write("common.h", common)
            .write("lights.h", "#include \"common.h\"");
        assert_eq!(baked(&project).len(), 1);
        assert!(project.text("bake.toml").contains("include_once = true"));
    }
}

#[test]
fn hlsl_entry_points_are_found_by_their_signatures() {
    let Some(_) = bake_judges::dxc() else { return };
    let project = Project::empty();
    project.write("types.hlsli", "struct V { float4 p : SV_Position; float2 uv : UV; };");
    project.write(
        "lit.hlsl",
        "#include \"types.hlsli\"\nV place(float4 p : P) { V v = (V)0; v.p = p; return v; }\n\
         V VSMain(float4 p : P) { return place(p); }\nfloat4 PSMain(V v) : SV_Target { return v.uv.x; }\n\
         #if NEVER\nfloat4 Debug(V v) : SV_Target { return 1; }\n#endif",
    );
    project.write("sortXCS.hlsl", "#define N 8\n#include \"body.hlsli\"");
    project.write("body.hlsli", "[numthreads(N, 1, 1)] void main() {}");
    project
        .write("sortCS_wide.hlsl", "#define N 64\n#include \"body.hlsli\"")
        .write("old.frag", PIXEL);
    assert_eq!(
        baked(&project),
        [
            "lit.hlsl:PSMain fragment",
            "lit.hlsl:VSMain vertex",
            "old.frag:main fragment",
            "sortCS_wide.hlsl:main compute",
            "sortXCS.hlsl:main compute"
        ]
    );
    assert!(project.text("bake.toml").contains("# lit.hlsl: `Debug` is an entry point only under"));
}

#[test]
fn each_shader_gets_the_header_nearest_to_it_and_a_tie_is_not_guessed() {
    let project = Project::empty();
    for (game, knob) in [("one", "0.25"), ("two", "0.75")] {
        project.write(&format!("{game}/src/a.frag"), fragment("#include \"knob.h\"", "KNOB"));
        project.write(&format!("{game}/inc/knob.h"), format!("#define KNOB {knob}"));
    }
    project.write("torn.frag", fragment("#include \"knob.h\"", "KNOB"));
    project.run(&["init"]).exits(0).says("cannot tell which file `#include \"knob.h\"` means");
    assert_eq!(project.bake()[2], 3);
    assert!(holds(&project.spirv("one/src/a.frag", &[]), 0.25));
    assert!(holds(&project.spirv("two/src/a.frag", &[]), 0.75));
}

#[test]
fn what_cannot_be_placed_or_baked_is_named() {
    let project = Project::empty();
    project.write("vague.glsl", "#version 450\nvoid main() {}");
    project
        .run(&["init"])
        .exits(1)
        .says("cannot tell this shader's stage")
        .says("no shader could be placed");

    project.write("good.frag", fragment("", "1")).write("bad.frag", fragment("", "nope"));
    let lines = project.json(&["init"]).exits(0).lines();
    let last = lines.last().unwrap();
    assert_eq!(
        (&last["unplaced"][0], &last["failing"][0]),
        (&"vague.glsl".into(), &"bad.frag".into())
    );
    assert_eq!(project.bake(), [0, 3, 3, 0]);
}

#[test]
fn versions_rise_only_for_the_shaders_that_need_them() {
    let project = Project::empty();
    let atomics = "#version 450\nlayout(binding = 0, r32ui) uniform uimage2D i;\n\
                   void main() { imageAtomicAdd(i, ivec2(0), 1u); }";
    let lines =
        "#version 450\nlayout(points) in;\nlayout(points, max_vertices = 1) out;\nvoid main() {}";
    project.write("count.comp", atomics).write("a.frag", fragment("", "1")).write("a.geom", lines);
    baked(&project);
    assert_eq!(project.bake(), [0, 8, 0, 1]);
    let version = |name| {
        project
            .library()
            .find(name, "main", &[], Target::Msl)
            .unwrap()
            .reflection()
            .host
            .version
            .clone()
    };
    assert_eq!([version("a.frag"), version("count.comp")], ["3.0", "3.1"]);
}

#[test]
fn hlsl_gets_the_options_that_it_was_written_for() {
    let Some(dxc) = bake_judges::dxc() else { return };
    let project = Project::empty();
    let head = "cbuffer C : register(b0) { float x; }\nTexture2D t : register(t1);\n\
                float4 main([[vk::location(0)]] float4 p : P) : SV_Target";
    project.write("old_ps.hlsl", format!("{head} {{ return p > x ? t[p.xy] : 1; }}"));
    project.write("half_ps.hlsl", format!("{head} {{ return float16_t(x); }}"));
    for command in ["init", "build"] {
        crate::project::Run::of(project.command(&[command]).env("BAKE_DXC", &dxc)).exits(0);
    }
    assert!(!project.text("bake.toml").contains("compiler ="));
    let old = project.spirv("old_ps.hlsl", &[]);
    assert_eq!(old.reflection().stage, Stage::Fragment);
    assert_eq!(Vec::from_iter(old.reflection().resources.iter().map(|it| it.binding)), [0, 1]);
}

#[test]
fn a_word_in_the_name_yields_to_the_text() {
    let Some(_) = bake_judges::dxc() else { return };
    let project = Project::empty();
    project.write("resolveMS.hlsl", PIXEL).write("blur_vert.glsl", fragment("", "1"));
    project.write("glow_vert_9.glsl", fragment("", "gl_FragCoord"));
    assert_eq!(baked(&project), ["glow_vert_9.glsl:main fragment", "resolveMS.hlsl:main fragment"]);
    assert!(
        project.text("bake.toml").contains("# blur_vert.glsl: cannot tell this shader's stage")
    );
}

#[test]
fn no_entry_point_is_dropped_in_silence() {
    let Some(_) = bake_judges::dxc() else { return };
    let project = Project::empty();
    project.write("base.hlsl", PIXEL).write("two.hlsl", "#define K 2\n#include \"base.hlsl\"");
    project.write("common_ps.hlsl", "float4 shade() : SV_Target { return K; }");
    project.write(
        "lit_ps.hlsl",
        "#define K 1\n#include \"common_ps.hlsl\"\nfloat4 main() : SV_Target { return shade(); }",
    );
    project.write(
        "split.hlsl",
        "#ifdef A\nfloat4 VS(float4 p : P) : SV_Position {\n#else\nfloat4 VS(float4 p : Q) : SV_Position {\n#endif\n\
         return p; }\nfloat4 PS() : SV_Target { return 1; }\nvoid Cut(float2 uv : UV) { clip(uv); }",
    );
    project.write("macro.hlsl", "#define GROUP [numthreads(1, 1, 1)]\nGROUP void run() {}");
    assert_eq!(
        baked(&project),
        [
            "base.hlsl:main fragment",
            "lit_ps.hlsl:main fragment",
            "split.hlsl:PS fragment",
            "split.hlsl:VS vertex",
            "two.hlsl:main fragment"
        ]
    );
    for said in [
        "split.hlsl: `Cut` may be",
        "macro.hlsl: found no entry point",
        "common_ps.hlsl: this is taken for a header",
    ] {
        assert!(project.text("bake.toml").contains(said), "{said}");
    }
}
