//! `bake show`.

use serde_json::json;

use crate::project::{Project, Run, fragment};

fn project() -> Project {
    let project = Project::new(
        "[[shader]]\npath = 'a.frag'\nname = 'a'\nvariants = { N = [3, 4], IDLE = [false, true] }\n\
         [[shader]]\npath = 'b.frag'",
    );
    project.write("a.frag", fragment("", "N")).write("b.frag", fragment("", "1"));
    project
}

#[test]
fn a_project_and_its_archive_list_their_variants_and_idle_axes() {
    let project = project();
    project.run(&["pack", "-o", "game.shaders"]).exits(0);
    let size = |n| project.spirv("a", &[("N", n)]).code().len();
    for (arguments, slow_jobs) in
        [(&["show", "--profile=release"][..], 3), (&["show", "game.shaders"], 0)]
    {
        let overview = project.json(arguments).exits(0).lines().remove(0);
        assert_eq!((&overview["outputs"], &overview["distinct"]), (&json!(15), &json!(9)));
        let a = &overview["entries"][0];
        assert_eq!(
            [&a["variants"], &a["distinct"], &a["idle_axes"]],
            [&json!(4), &json!(2), &json!(["IDLE"])]
        );
        assert_eq!(a["bytes"]["spirv"], size("3") + size("4"));
        assert_eq!(overview["slowest"].as_array().unwrap().len(), slow_jobs);
        assert!(
            project
                .run(arguments)
                .stdout
                .contains("IDLE changes nothing in a on spirv, dxil, msl;")
        );
    }
}

#[test]
fn one_output_shows_its_text_code_and_reflection() {
    let project = project();
    let show =
        |more: &[&str]| project.run(&[&["show", "a:main"], more].concat()).exits(0).stdout.clone();
    assert!(show(&["--preprocessed"]).contains("vec4(3)"));
    assert!(
        show(&["--preprocessed", "--variant", "N=4", "--variant", "IDLE=true"]).contains("vec4(4)")
    );
    assert!(show(&["--code"]).contains("OpConstant %float 3"));
    assert!(show(&["--code", "--target", "msl", "--variant", "N=4"]).contains("float4(4.0)"));
    let reflection: bake_cache::Reflection =
        serde_json::from_str(&show(&["--reflection", "--target=dxil"])).unwrap();
    assert_eq!(reflection.outputs[0].semantic.as_deref(), Some("SV_Target0"));

    project.run(&["pack", "-o", "game.shaders"]).exits(0);
    let packed = project.run(&["show", "game.shaders", "a", "--code", "--target=msl"]);
    assert!(packed.exits(0).stdout.contains("float4(3.0)"));
    if let Some(dxc) = bake_judges::dxc() {
        let dxil = Run::of(
            project.command(&["show", "a", "--code", "--target=dxil"]).env("BAKE_DXC", dxc),
        );
        assert!(dxil.exits(0).stdout.contains("dx.op.storeOutput"));
    }
}

#[test]
fn the_text_of_a_shader_that_fails_is_shown_and_a_wrong_name_is_not() {
    let project = project();
    project.write("b.frag", fragment("#define X nope", "X"));
    assert!(
        project.run(&["show", "b.frag", "--preprocessed"]).exits(0).stdout.contains("vec4(nope)")
    );
    project.run(&["show", "b.farg"]).exits(2).says("did you mean `b.frag`?");
    project.run(&["show", "a", "--code", "--variant", "N=5"]).exits(1).says("no output matches");
    project.run(&["show", "bake.toml"]).exits(2).says("no shader or archive");
    assert!(!project.run(&["show", "a", "--variant", "N=3"]).stdout.contains("changes nothing"));
}

#[test]
fn a_patch_lists_its_changes_and_shows_its_code_over_its_bases() {
    let project = project();
    project.run(&["pack", "-o", "out/game.shaders"]).exits(0);
    let config = project.text("bake.toml").replace(", IDLE = [false, true]", "");
    project.write("b.frag", fragment("", "7"));
    project.run(&["pack", "-o", "out/one.shaders", "--base", "out/game.shaders"]).exits(0);
    project
        .write("bake.toml", config.replace("b.frag", "c.frag"))
        .write("c.frag", fragment("", "9"));
    let bases = ["--base", "out/game.shaders", "--base", "out/one.shaders"];
    project.run(&[&["pack", "-o", "two.shaders"][..], &bases].concat()).exits(0);
    let show = |arguments: &[&str]| {
        project.json(&[&["show"], arguments].concat()).exits(0).lines().remove(0)
    };
    let row = |name, [added, changed, removed]: [u32; 3]| json!({ "name": name, "entry": "main", "added": added, "changed": changed, "removed": removed });

    assert_eq!(show(&["out/one.shaders"])["entries"], json!([row("b.frag", [0, 3, 0])]));
    assert!(
        show(&["out/one.shaders", "b.frag", "--code"])["text"]
            .as_str()
            .unwrap()
            .contains("%float 7")
    );
    let changes = json!([row("a", [6, 0, 12]), row("b.frag", [0, 0, 3]), row("c.frag", [3, 0, 0])]);
    assert_eq!(show(&[&["two.shaders"][..], &bases].concat())["entries"], changes);

    let alone = show(&["two.shaders"]);
    let counts = alone["entries"].as_array().unwrap().iter().map(|row| &row["outputs"]);
    assert_eq!(Vec::from_iter(counts), [6, 0, 3]);
    project.run(&["show", "two.shaders", "c.frag", "--code"]).exits(1).says("give `--base`");
    project
        .run(&["show", "two.shaders", "--base", "out/game.shaders"])
        .exits(1)
        .says("is a patch for");
    project
        .run(&["show", "out/game.shaders", "--base", "out/game.shaders"])
        .exits(1)
        .says("whole archive");

    project.write("out/two.shaders", project.read("two.shaders"));
    let beside = show(&["out/two.shaders"]);
    assert_eq!((&beside["entries"], beside["bases"].as_array().unwrap().len()), (&changes, 2));
}
