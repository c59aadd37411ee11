//! `bake init --from`, on build logs and `compile_commands.json`.

mod doubts;
mod forms;

use bake_cache::Target;

use crate::project::{Project, Run, files_in, fragment, holds};

/// It writes 1000 + A + 10 B, with 7 for a macro that is undefined.
const KNOBS: &str = "#ifndef A\n#define A 7\n#endif\n#ifndef B\n#define B 7\n#endif";

const HLSL: &str = "cbuffer C : register(b1) { float2 weights[2]; float bias; };\n\
    Texture2D t : register(t2);\n\
    #ifndef K\n#define K 0\n#endif\n\
    float4 vs(float4 p : P) : SV_Position { return p * bias; }\n\
    float4 ps() : SV_Target { return t[uint2(0, 0)] * (K + 0.5) + bias; }";

fn project() -> Project {
    let project = Project::empty();
    for file in ["s/a.frag", "s/b.frag", "s/post/c.frag"] {
        project.write(file, fragment(KNOBS, "1000 + A + 10 * B"));
    }
    project.write("s/lit.hlsl", HLSL);
    project
}

/// Converts the log. The bake after it must find all its work done.
fn convert(project: &Project, log: impl AsRef<[u8]>, options: &[&str]) -> Run {
    let run =
        project.write("build.log", log).json(&[&["init", "--from", "build.log"], options].concat());
    run.exits(0);
    println!("{}{}", run.stdout, project.text("bake.toml"));
    let [compiled, _, failed, _] = project.bake();
    assert_eq!([compiled, failed], [0, 0]);
    run
}

/// Runs the exports that `init` advised, and gives the files that they write into the log's folders.
fn exported(project: &Project, init: &Run) -> Vec<String> {
    for export in init.lines().last().unwrap()["exports"].as_array().unwrap() {
        let folder = format!("new/{}", export["folder"].as_str().unwrap());
        let mut words =
            vec!["export", &folder, "--no-json", "--pattern", export["pattern"].as_str().unwrap()];
        words.extend(export["target"].as_str().into_iter().flat_map(|target| ["--target", target]));
        std::fs::create_dir_all(project.path(folder.trim_end_matches("/."))).unwrap();
        project.run(&words).exits(0);
    }
    files_in(&project.path("new"))
}

fn file_holds(project: &Project, file: &str, value: f32) -> bool {
    project.read(&format!("new/{file}")).as_chunks().0.contains(&value.to_le_bytes())
}

fn warnings(run: &Run) -> Vec<String> {
    run.messages("warning").iter().map(|it| it["message"].as_str().unwrap().to_owned()).collect()
}

fn blocks(project: &Project) -> usize {
    project.text("bake.toml").matches("[[shader]]").count()
}

#[test]
fn permutations_become_variants_and_the_pattern_gives_each_file_its_code() {
    let (project, mut log, mut files) = (project(), String::new(), Vec::new());
    for name in ["post/c", "b", "a"] {
        for (a, b) in [(2, 1), (0, 0), (0, 1), (1, 0), (1, 1)] {
            let file = format!("out/{name}_a{a}_b{b}.spv");
            log += &format!("glslc -DA={a} -DB={b} s/{name}.frag -o {file}\n");
            files.push((file, (1000 + a + 10 * b) as f32));
        }
    }
    let run = convert(&project, log, &[]);
    assert_eq!((warnings(&run), blocks(&project)), (vec![], 1));
    assert!(project.text("bake.toml").contains("exclude = [{ A = 2, B = 0 }]"));
    assert!(holds(&project.spirv("post/c", &[]), 1000.0));
    assert_eq!(exported(&project, &run).len(), files.len());
    files.iter().for_each(|(file, value)| assert!(file_holds(&project, file, *value), "{file}"));
}

#[test]
fn a_zero_is_not_an_undefined_macro_and_a_usual_macro_reaches_no_other_shader() {
    let project = project();
    let log = "glslc -DB=1 -DA=0 s/a.frag -o o/zero.spv\nglslc -DB=1 s/a.frag -o o/unset.spv\n\
               glslc s/b.frag -o o/plain.spv";
    let run = convert(&project, log, &[]);
    assert!(project.text("bake.toml").contains("defines = { B = false }"));
    assert_eq!(exported(&project, &run), ["o/plain.spv", "o/unset.spv", "o/zero.spv"]);
    for (file, value) in [("o/zero.spv", 1010.0), ("o/unset.spv", 1017.0), ("o/plain.spv", 1077.0)]
    {
        assert!(file_holds(&project, file, value), "{file}");
    }
}

#[test]
fn names_that_no_pattern_gives_are_told_and_can_be_kept() {
    let log = "glslc s/a.frag -o a.spv\nglslc -DA s/a.frag -o a_fog.spv\n\
               glslc -DB s/a.frag -o a_skin.spv\nglslc -DA -DB s/a.frag -o a_all.spv";
    let folded = project();
    let run = convert(&folded, log, &[]);
    assert!(warnings(&run)[0].starts_with("no pattern gives 4 of the log's 4 files"));
    assert!(holds(&folded.spirv("a", &[("A", "1"), ("B", "0")]), 1071.0));
    assert_eq!(exported(&folded, &run).len(), 4);

    let kept = project();
    let run =
        convert(&kept, log.replace("-DA", "-DA=1").replace("-DB", "-DB=1"), &["--keep-names"]);
    assert_eq!(exported(&kept, &run), ["a.spv", "a_all.spv", "a_fog.spv", "a_skin.spv"]);
    assert!(file_holds(&kept, "a_fog.spv", 1071.0));
}

#[test]
fn files_that_are_named_after_their_macros_become_a_switch() {
    let project = project();
    let log = "glslc s/a.frag -o a.spv\nglslc -DB=1 s/a.frag -o a_B.spv\nglslc -DB=1 -DA=1 s/a.frag -o a_B_A.spv";
    let run = convert(&project, log, &[]);
    assert!(project.text("bake.toml").contains(r#"switches = { FEATURES = ["", "B", "B A"] }"#));
    assert_eq!(exported(&project, &run).len(), 3);
    for (file, value) in [("a.spv", 1077.0), ("a_B.spv", 1017.0), ("a_B_A.spv", 1011.0)] {
        assert!(file_holds(&project, file, value), "{file}");
    }
}

#[test]
fn one_source_in_a_glob_and_in_a_block_of_its_own_is_baked_by_both() {
    let (project, mut log) = (project(), String::from("glslc -DA=1 s/a.frag -o o/special.spv\n"));
    project.write("s/unused.frag", "broken");
    for name in ["a", "b", "d", "e", "f"] {
        project.write(&format!("s/{name}.frag"), fragment(KNOBS, "A"));
        log += &format!("glslangValidator -V s/{name}.frag -o o/{name}.frag.spv\n");
    }
    let run = convert(&project, log, &[]);
    assert!(project.text("bake.toml").contains("except = \"s/unused.frag\""));
    assert_eq!((exported(&project, &run).len(), blocks(&project)), (6, 2));
}

/// The binding of `t` and the offset of `bias`.
fn interface(project: &Project, name: &str, target: Target) -> (u32, u32) {
    let shader = project.library().find(name, "ps", &[], target).unwrap();
    let all = &shader.reflection().resources;
    let buffer = serde_json::to_value(all.iter().find(|it| it.name == "C").unwrap()).unwrap();
    let bias = &buffer["block"]["members"][1]["offset"];
    (all.iter().find(|it| it.name == "t").unwrap().binding, bias.as_u64().unwrap() as u32)
}

#[test]
fn dxcs_defaults_hold_where_the_log_says_nothing() {
    let Some(_) = bake_judges::dxc() else { return };
    let project = project();
    let log = "dxc -spirv -T ps_6_0 -E ps s/lit.hlsl -Fo vk/plain.spv\n\
        dxc -T ps_6_2 -E ps s/lit.hlsl -Fo dx/plain.cso\n\
        dxc -spirv -T ps_6_0 -E ps -fvk-use-dx-layout -fvk-t-shift 100 all s/lit.hlsl -Fo vk/shifted.spv \
        -fspv-target-env=vulkan1.3";
    let run = convert(&project, log, &[]);
    assert_eq!(interface(&project, "plain", Target::Spirv), (2, 32));
    assert_eq!(interface(&project, "plain", Target::Dxil).1, 24);
    assert_eq!(interface(&project, "shifted", Target::Spirv), (102, 24));
    let version = |name, target| {
        project.library().find(name, "ps", &[], target).unwrap().reflection().host.version.clone()
    };
    let versions = [("plain", Target::Spirv), ("plain", Target::Dxil), ("shifted", Target::Spirv)];
    assert_eq!(versions.map(|(name, target)| version(name, target)), ["1.0", "6.2", "1.3"]);
    assert_eq!(exported(&project, &run), ["dx/plain.cso", "vk/plain.spv", "vk/shifted.spv"]);
}

#[test]
fn targets_share_a_block_and_keep_their_own_macros() {
    let Some(_) = bake_judges::dxc() else { return };
    let (project, mut log) = (project(), String::new());
    for stage in ["vs", "ps"] {
        log += &format!("dxc -T {stage}_6_0 -E {stage} s/lit.hlsl -Fo o/dxil/lit_{stage}.dxil\n");
        log += &format!(
            "dxc -T {stage}_6_0 -E {stage} s/lit.hlsl -Fo o/spirv/lit_{stage}.spv -spirv -D K=41\n"
        );
    }
    let run = convert(&project, log, &[]);
    assert_eq!(run.lines().last().unwrap()["exports"][0]["pattern"], "{target}/{name}.{ext}");
    assert_eq!((exported(&project, &run).len(), blocks(&project)), (4, 2));
    assert!(file_holds(&project, "o/spirv/lit_ps.spv", 41.5));
    let text = project.run(&["show", "lit_ps", "--preprocessed", "--target", "dxil"]).stdout;
    assert!(text.contains("(0 + 0.5)"), "{text}");
}

#[test]
fn a_shader_is_exported_only_for_the_targets_that_it_had() {
    let Some(_) = bake_judges::dxc() else { return };
    let project = project();
    let log = "glslc s/a.frag -o o/a.spv\nglslc s/b.frag -o o/b.spv\ndxc -T ps_6_0 -E ps s/lit.hlsl -Fo o/lit.cso";
    let run = convert(&project, log, &[]);
    assert_eq!(exported(&project, &run), ["o/a.spv", "o/b.spv", "o/lit.cso"]);
}

#[test]
fn targets_that_differ_in_meaning_stay_apart() {
    let Some(_) = bake_judges::dxc() else { return };
    let log = "dxc -T ps_6_0 -E ps s/lit.hlsl -Fo o/lit.dxil\n\
               dxc -T ps_6_0 -E ps s/lit.hlsl -Fo o/lit.spv -spirv -Zpr -fvk-use-dx-position-w";
    let said = warnings(&convert(&project(), log, &[]));
    assert!(said[0].ends_with("so there is lit.2"), "{said:?}");
    let project = project();
    let run = convert(&project, log, &["--keep-names"]);
    assert_eq!(
        (exported(&project, &run).join(" "), warnings(&run)),
        ("o/lit.dxil o/lit.spv".into(), vec![])
    );
}

#[test]
fn a_librarys_entry_points_are_all_baked() {
    let Some(_) = bake_judges::dxc() else { return };
    let rays = "struct P { float x; };\n[shader(\"raygeneration\")] void cast() {}\n\
                [shader(\"miss\")]\nvoid sky(inout P p) { p.x = 1; }";
    let line = |entry| {
        format!(
            "dxc -spirv -fspv-target-env=vulkan1.2 -T lib_6_3 -E {entry} rays.hlsl -Fo {entry}.spv\n"
        )
    };
    for (log, files) in [
        (line("cast") + &line("sky"), "cast.spv sky.spv"),
        (line("cast"), "cast.cast.spv cast.sky.spv"),
        ("dxc -T lib_6_3 rays.hlsl -Fo rays.bin".into(), "rays.bin"),
    ] {
        let project = project();
        let run = convert(project.write("rays.hlsl", rays), log, &[]);
        assert_eq!(exported(&project, &run).join(" "), files);
    }
}

#[test]
fn variants_that_several_blocks_share_are_written_once() {
    let (project, mut log) = (project(), String::new());
    let long = "AN_OPTION_WITH_A_NAME_AS_LONG_AS_THOSE_THAT_A_VENDORS_LIBRARY_HAS";
    for (version, a) in ["1.0", "1.1", "1.2"].into_iter().flat_map(|it| [(it, 0), (it, 1)]) {
        log += &format!(
            "glslc --target-env=vulkan{version} -DA={a} -D{long}={a} s/a.frag -o {version}/a_{a}{a}.spv\n"
        );
    }
    let run = convert(&project, log + "glslc s/b.frag -o b.spv", &[]);
    assert_eq!(project.text("bake.toml").matches("[0, 1]").count(), 2);
    assert_eq!((exported(&project, &run).len(), warnings(&run)), (7, vec![]));
}

#[test]
fn each_flag_that_is_lost_is_named_once() {
    let Some(_) = bake_judges::dxc() else { return };
    let project = project();
    let log = "dxc -T ps_6_0 -E ps s/lit.hlsl -Fo a.spv -spirv -WX -novel 3 -Fd a.pdb -fvk-t-shift 5 0 \
        -fvk-t-shift 6 1 -D F(x)=x -Zi -I gone\n\
        dxc -T vs_6_0 -E vs s/lit.hlsl -Fo b.spv -spirv -WX -Fd b.pdb -nologo -O3\n\
        glslc s/a.frag -o c.spv -fauto-bind-uniforms\nfxc /T ps_5_0 s/lit.hlsl\ndxc @gone.rsp";
    let said = warnings(&convert(&project, log, &[]));
    let lost = [
        "-WX",
        "-novel 3",
        "-Fd a.pdb",
        "-fvk-t-shift 6 1",
        "-D F(x)=x",
        "-Zi",
        "-I gone",
        "-fauto-bind-uniforms",
    ];
    lost.iter()
        .for_each(|it| assert!(said.contains(&format!("`{it}` was not carried over")), "{it}"));
    let others = [
        "`-fvk-t-shift 5 0` and its kin",
        "the commands of fxc",
        "cannot read `@gone.rsp`",
        "without `-fvk-use-dx-position-w`",
    ];
    others.iter().for_each(|start| assert!(said.iter().any(|it| it.starts_with(start)), "{start}"));
    assert_eq!(said.len(), lost.len() + others.len());
}

#[test]
fn a_header_may_include_what_lies_beside_the_source() {
    let project = project();
    project.write("inc/outer.h", "#include \"inner.h\"").write("s/inner.h", "#define K 0.25");
    project.write("s/a.frag", fragment("#include \"outer.h\"", "K * L"));
    convert(&project, "glslangValidator -V s/a.frag -o a.spv", &["-I", "inc", "-D", "L=3"]);
    assert!(holds(&project.spirv("a", &[]), 0.75));
}

#[test]
fn a_log_of_thousands_of_variants_is_one_block() {
    let (project, mut log) = (project(), String::new());
    for number in (0..4096).filter(|number| number & 3 != 1) {
        let macros =
            String::from_iter((0..12).map(|bit| format!(" -DM{bit}={}", number >> bit & 1)));
        log += &format!("[{number}/4096] glslc{macros} s/a.frag -o o/a_{number:012b}.spv\n");
    }
    let run = convert(&project, log, &[]);
    assert_eq!((warnings(&run), blocks(&project), project.bake()[1]), (vec![], 1, 3072));
    assert!(project.text("bake.toml").contains("exclude = [{ M0 = 1, M1 = 0 }]"));
}

#[test]
fn vertex_ids_keep_the_meaning_that_the_log_gave_them() {
    let Some(_) = bake_judges::dxc() else { return };
    for (flag, subtracts) in [("", false), ("-fvk-support-nonzero-base-instance", true)] {
        let project = project();
        project
            .write("s/v.hlsl", "float4 main(uint i : SV_InstanceID) : SV_Position { return i; }");
        convert(&project, format!("dxc -T vs_6_0 s/v.hlsl -Fo o/v.spv -spirv {flag}"), &[]);
        let features = project.spirv("v", &[]).reflection().host.features.clone();
        assert_eq!(features.contains(&"DrawParameters".into()), subtracts);
    }
}
