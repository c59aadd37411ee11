//! Names and files that fit an engine's own loader.

use bake_cache::Target;

use crate::project::{Project, files_in, fragment};

const VERTEX: &str = "#version 450\nvoid main() { gl_Position = vec4(0); }\n";

fn project(config: &str) -> Project {
    let project = Project::new(&format!("targets = ['spirv', 'dxil']\n{config}"));
    project.write("src/red.frag", fragment("", "1")).write("src/sky/dome.vert", VERTEX);
    project
}

fn exported(project: &Project, flags: &[&str]) -> Vec<String> {
    project.run(&[&["export", "out"], flags].concat()).exits(0);
    files_in(&project.path("out"))
}

#[test]
fn a_glob_names_its_shaders_by_folder_file_and_stem() {
    for (name, expected) in [
        ("{stem}", ["dome", "red"]),
        ("{file}", ["dome.vert", "red.frag"]),
        ("{dir}/{stem}", ["red", "sky/dome"]),
        ("fx/{dir}_{stem}{other}", ["fx/red{other}", "fx/sky_dome{other}"]),
    ] {
        let project = project(&format!("[[shader]]\npath = 'src/**/*'\nname = '{name}'"));
        let flags = ["--pattern", "{name}", "--no-json", "--target", "spirv"];
        assert_eq!(exported(&project, &flags), expected);
        assert_eq!(
            project.read(&format!("out/{}", expected[0])),
            project.spirv(expected[0], &[]).code()
        );
    }
}

#[test]
fn a_pattern_spells_every_part_of_an_output() {
    let project = project(
        "[[shader]]\npath = 'src/**/*'\nname = '{stem}'\n\
         [[settings]]\npath = 'src/red.frag'\nvariants = { A = [1], B = ['x/y'] }",
    );
    let pattern = "{target}/{name}_{stage:hlsl}_{variant}.{ext}";
    let expected = [
        "dxil/dome_vs.dxil",
        "dxil/red_ps_A=1.B=x%2Fy.dxil",
        "spirv/dome_vs.spv",
        "spirv/red_ps_A=1.B=x%2Fy.spv",
    ];
    assert_eq!(exported(&project, &["--pattern", pattern, "--no-json"]), expected);

    let pattern = "{name}-{variant:A}.{entry}.{stage}.{stage:glsl}";
    let files = exported(&project, &["--pattern", pattern, "--target", "dxil"]);
    let (dome, red) = ("dome.main.vertex.vert", "red-1.main.fragment.frag");
    let json = |name| format!("{name}.json");
    assert_eq!(files, [dome, &json(dome), red, &json(red), expected[2], expected[3]]);
}

#[test]
fn a_bad_pattern_is_refused_before_anything_is_baked() {
    let project = project("[[shader]]\npath = 'src/*.frag'");
    for (pattern, words) in [
        ("{nmae}", "{name}"),
        ("../{name}", "inside"),
        ("/{name}", "inside"),
        ("{name", "`}`"),
        ("C:{name}", "':'"),
    ] {
        project.run(&["export", "out", "--pattern", pattern]).exits(2).says(words);
    }
    assert!(!project.path(".bake").exists());
}

#[test]
fn outputs_that_a_pattern_cannot_tell_apart_get_no_file() {
    let project = project("[[shader]]\npath = 'src/*.frag'\nname = 'red'\nvariants.A = [1, 2, 3]");
    let run = project.json(&["export", "out", "--pattern", "{name}.{ext}"]);
    let [error] = &run.exits(1).messages("error")[..] else { panic!("{}", run.stdout) };
    assert!(error["message"].as_str().unwrap().contains("`{variant}`"));
    assert!(files_in(&project.path("out")).is_empty());
}

#[test]
fn with_no_reflections_stale_files_still_go_and_the_users_stay() {
    let project = project("[[shader]]\npath = 'src/**/*'\nname = '{stem}'");
    let flags = ["--pattern", "{name}.cso", "--target", "dxil"];
    assert_eq!(exported(&project, &flags).len(), 4);
    let flags = [&flags[..], &["--no-json"]].concat();
    let export = || project.run(&[&["export", "out"], &flags[..]].concat());
    assert_eq!(exported(&project, &flags), ["dome.cso", "red.cso"]);

    project.write("src/red.frag", "broken");
    export().exits(1);
    assert_eq!(files_in(&project.path("out")), ["dome.cso"]);

    project.write("src/red.frag", fragment("", "1")).write("out/red.cso", "the old compiler's");
    export().exits(1).says("bake did not write red.cso");
    assert_eq!(project.text("out/red.cso"), "the old compiler's");

    std::fs::remove_file(project.path("out/red.cso")).unwrap();
    std::fs::remove_file(project.path("src/sky/dome.vert")).unwrap();
    project.write("out/dome.cso", "patched by hand");
    export().exits(0).says("dome.cso");
    assert_eq!(project.text("out/dome.cso"), "patched by hand");
}

#[test]
fn a_users_own_json_is_not_taken_for_a_reflection() {
    let project = project("[[shader]]\npath = 'src/*.frag'\nname = 'red'");
    let flags = ["export", "out", "--pattern", "{name}", "--target", "spirv"];
    let material = r#"{ "blend": "add", "stage": "fragment" }"#;
    project.write("out/red.json", material);
    project.run(&flags).exits(1).says("bake did not write red.json");
    project.run(&[&flags[..], &["--no-json"]].concat()).exits(0);
    project.run(&flags).exits(1).says("bake did not write red.json");
    project.write("out/red", "the user's").write("src/red.frag", "broken").run(&flags).exits(1);
    assert_eq!([project.text("out/red"), project.text("out/red.json")], ["the user's", material]);
}

/// Each key and its code, as ShaderMake's `ShaderBlob.cpp` lays them out.
fn permutations(blob: &[u8]) -> Vec<(&str, &[u8])> {
    let (mut rest, mut all) = (blob.strip_prefix(b"NVSP").unwrap(), Vec::new());
    while let Some((sizes, body)) = rest.split_first_chunk::<8>() {
        let size = |at: usize| u32::from_le_bytes(sizes[at..at + 4].try_into().unwrap()) as usize;
        let (key, body) = body.split_at(size(0));
        all.push((str::from_utf8(key).unwrap(), &body[..size(4)]));
        rest = &body[size(4)..];
    }
    assert!(rest.is_empty());
    all
}

const BLOBS: &str = "defines.EVERYWHERE = 1\n[[shader]]\npath = 'src/sky/*.vert'\n\
    [[shader]]\npath = 'src/red.frag'\nname = 'post/red.ps'\ndefines.MID = 7\nvariants = { Z = [1, 2], A = [3] }";

#[test]
fn a_shadermake_blob_has_each_variant_under_its_own_macros() {
    let project = project(BLOBS);
    project.write("src/red.frag", fragment("", "Z"));
    let expected =
        ["post/red.ps.dxil", "post/red.ps.spirv", "src/sky/dome.dxil", "src/sky/dome.spirv"];
    assert_eq!(exported(&project, &["--format", "shadermake"]), expected);
    assert_eq!(
        project.read("out/src/sky/dome.spirv"),
        project.spirv("src/sky/dome.vert", &[]).code()
    );
    let find =
        |z| project.library().find("post/red.ps", "main", &[("Z", z)], Target::Dxil).unwrap();
    let (one, two) = (find("1"), find("2"));
    let blob = project.read("out/post/red.ps.dxil");
    assert_eq!(permutations(&blob), [("A=3 MID=7 Z=1", one.code()), ("A=3 MID=7 Z=2", two.code())]);

    exported(&project, &["--format", "shadermake", "--unsorted-keys"]);
    assert_eq!(permutations(&project.read("out/post/red.ps.dxil"))[0].0, "Z=1 A=3 MID=7");

    exported(&project, &["--format", "shadermake-header"]);
    let header = project.text("out/post/red.ps.dxil.h");
    let numbers = header.strip_prefix("const uint8_t g_red_ps_dxil[] = {").unwrap();
    let numbers = numbers.strip_suffix("};\n").unwrap().split(',');
    assert_eq!(Vec::from_iter(numbers.map(|it| it.trim().parse::<u8>().unwrap())), blob);
}

#[test]
fn an_undefined_macro_is_found_as_0_and_by_its_absence() {
    let project =
        project("[[shader]]\npath = 'src/red.frag'\nvariants = { A = [false, true], B = [1] }");
    exported(&project, &["--format", "shadermake"]);
    let blob = project.read("out/src/red.spirv");
    assert_eq!(
        Vec::from_iter(permutations(&blob).iter().map(|it| it.0)),
        ["A=0 B=1", "B=1", "A=1 B=1"]
    );
}

#[test]
fn a_blob_goes_when_one_of_its_variants_fails() {
    let project = project(BLOBS);
    exported(&project, &["--format", "shadermake"]);
    project.write("src/red.frag", fragment("#if Z == 2\n#error no\n#endif", "1"));
    project.run(&["export", "out", "--format", "shadermake"]).exits(1);
    assert_eq!(files_in(&project.path("out")), ["src/sky/dome.dxil", "src/sky/dome.spirv"]);
}
