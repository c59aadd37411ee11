//! What bake says of a shader.

use serde_json::json;

use crate::project::{FRAGMENTS, Project, fragment};

fn sixty_four_variants(header: &str) -> Project {
    let axes = ["A", "B", "C", "D", "E", "F"].map(|axis| format!("{axis} = [0, 1]")).join(", ");
    let project =
        Project::new(&format!("{FRAGMENTS}[[shader]]\npath = 'a.frag'\nvariants = {{ {axes} }}"));
    project.write("a.frag", fragment("#include \"outer.h\"", "A + 2*B + 4*C + 8*D + 16*E + 32*F"));
    project.write("outer.h", "#include \"inner.h\"\n").write("inner.h", header);
    project.write("good.frag", fragment("", "1"));
    project
}

#[test]
fn an_error_of_64_variants_prints_once_and_other_shaders_bake() {
    let run = sixty_four_variants("\nfloat f = missing;\n").run(&[]);
    run.exits(1).says("--> inner.h:2:11").says("2 | float f = missing;\n  |           ^^^^^^^");
    run.says("included from outer.h:1\n  = note: included from a.frag:2");
    run.says("in a.frag:main (all 64 variants)");
    run.says("65 outputs: 1 compiled, 0 cached, 64 failed, 0 skipped");
    assert_eq!(run.stderr.matches("error").count(), 1, "{}", run.stderr);
    assert!(
        run.stdout.is_empty() && !run.stderr.contains(['\x1b', '\r']),
        "no colour or bar in a pipe"
    );
}

#[test]
fn an_error_names_the_variants_that_have_it() {
    let project = sixty_four_variants("#if B && !E\nfloat f = missing;\n#endif\n");
    project.run(&[]).exits(1).says("in a.frag:main with B=1 E=0 (16 of 64 variants)");

    let run = project.json(&[]);
    assert_eq!(run.exits(1).counts(), [0, 49, 16, 0]);
    assert!(run.stderr.is_empty());
    let [error] = &run.messages("error")[..] else { panic!("{}", run.stdout) };
    let location =
        json!({"file": "inner.h", "line": 2, "column": 11, "text": "float f = missing;"});
    assert_eq!((&error["type"], &error["location"]), (&json!("diagnostic"), &location));
    assert_eq!(error["affected"][0]["common"], json!({"B": "1", "E": "0"}));
}

#[test]
fn a_warning_comes_back_on_a_hit_and_follows_its_line() {
    let project = Project::new(FRAGMENTS);
    let source = |gap: &str| fragment(&format!("{gap}#extension GL_NO_such_thing : enable"), "1");
    for (gap, line, counts) in
        [("", 2, [1, 0, 0, 0]), ("", 2, [0, 1, 0, 0]), ("\n\n", 4, [1, 0, 0, 0])]
    {
        let run = project.write("a.frag", source(gap)).json(&[]);
        assert_eq!(run.exits(0).counts(), counts);
        assert_eq!(run.messages("warning")[0]["location"]["line"], line);
        assert_eq!(run.messages("warning")[0]["unsupported"], false);
    }
}

#[test]
fn what_a_target_lacks_fails_or_is_skipped_with_one_warning() {
    let block =
        "targets = ['spirv', 'msl']\n[[shader]]\npath = 'a.geom'\nvariants = { N = [1, 2] }";
    let project = Project::new(block);
    project.write(
        "a.geom",
        "#version 450\nlayout(points) in;\nlayout(points, max_vertices = N) out;\n\
         void main() { gl_Position = vec4(1); EmitVertex(); }",
    );
    project.run(&[]).exits(1).says("for msl").says("unsupported = \"skip\"").says("2 failed");

    let run = project.write("bake.toml", format!("unsupported = 'skip'\n{block}")).json(&[]);
    assert_eq!(run.exits(0).counts(), [0, 2, 0, 2]);
    assert_eq!((run.messages("warning").len(), run.messages("error").len()), (1, 0));
    assert_eq!(run.messages("warning")[0]["unsupported"], true);
}

#[test]
fn an_option_that_a_shader_refuses_is_shown_in_the_config() {
    let project = Project::new(&format!("{FRAGMENTS}constants = {{ N = 0.5 }}"));
    project.write("a.frag", fragment("layout(constant_id = 0) const int N = 1;", "N"));
    project.run(&[]).exits(1).says("bake.toml:4:15").says("in a.frag:main");
}

#[test]
fn paths_are_shown_from_the_working_folder() {
    let project = Project::new("");
    project.write("game/bake.toml", FRAGMENTS).write("game/a.frag", fragment("", "missing"));
    let shown = format!("--> game{}a.frag:4:", std::path::MAIN_SEPARATOR);
    project.run(&["--config", "game/bake.toml"]).exits(1).says(&shown);
    assert!(project.path("game/.bake/index").exists());
}

#[test]
fn a_headers_error_prints_once_for_all_its_shaders() {
    let project = Project::new(FRAGMENTS);
    for name in ["a.frag", "b.frag"] {
        project.write(name, fragment("#include \"common.h\"", "1"));
    }
    let run = project.write("common.h", "float f = missing;\n").run(&[]);
    run.exits(1).says("included from a.frag:2").says("in a.frag:main").says("in b.frag:main");
    assert_eq!(run.stderr.matches("error").count(), 1, "{}", run.stderr);
}

#[test]
fn an_error_before_the_entry_points_are_known_names_its_shaders() {
    let project = Project::new(
        "hlsl.compiler = 'builtin'\n[[shader]]\npath = '*.hlsl'\nvariants = { N = [1, 2] }\n\
         [[shader]]\npath = 'absent.hlsl'\nentries = { go = 'compute' }",
    );
    project.write("a.hlsl", "#include \"common.h\"").write("b.hlsl", "#include \"common.h\"");
    let run = project.write("common.h", "#include \"absent.h\"").json(&[]);
    let affected = |error: &serde_json::Value| {
        let each = error["affected"].as_array().unwrap().iter();
        Vec::from_iter(each.map(|one| json!([one["name"], one["entry"], one["variants"]])))
    };
    assert_eq!(
        json!(Vec::from_iter(run.exits(1).messages("error").iter().map(affected))),
        json!([[["absent.hlsl", "go", 1]], [["a.hlsl", null, 2], ["b.hlsl", null, 2]]])
    );
}

#[test]
fn the_short_form_is_one_line_for_each_place() {
    let project = Project::new(&format!("{FRAGMENTS}variants = {{ FOG = [false, true] }}"));
    project.write("a.frag", fragment("#include \"fog.h\"", "1"));
    project.write("fog.h", "#ifdef FOG\nfloat x = nope;\n#endif\n");
    let run = project.run(&["--message-format", "short"]);
    let lines: Vec<_> = run.exits(1).stderr.lines().collect();
    assert_eq!(
        lines[..2],
        [
            "fog.h:2:11: error: `nope`: undeclared identifier [in a.frag:main with FOG=1]",
            "a.frag:2:10: note: included from here"
        ]
    );
    assert!(lines.len() == 3 && lines[2].starts_with("2 outputs"), "{lines:?}");
}

#[test]
fn denied_warnings_fail_their_outputs_also_from_the_cache() {
    let project = Project::new(FRAGMENTS);
    project.write("a.frag", fragment("#extension GL_NO_such : enable", "1"));
    project.write("b.frag", fragment("", "2"));
    assert_eq!(project.json(&[]).exits(0).messages("warning").len(), 1);
    assert_eq!(project.json(&["--deny-warnings"]).exits(1).counts(), [0, 1, 1, 0]);
    project
        .run(&["pack", "-o", "game", "--deny-warnings"])
        .exits(1)
        .says("because of `--deny-warnings`");
    assert!(!project.path("game").exists());
    assert_eq!(project.bake(), [0, 2, 0, 0]);
}

#[test]
fn a_skip_is_not_denied() {
    let project =
        Project::new("unsupported = 'skip'\ntargets = ['msl']\n[[shader]]\npath = 'a.geom'");
    project.write(
        "a.geom",
        "#version 450\nlayout(points) in;\nlayout(points, max_vertices = 1) out;\nvoid main() {}",
    );
    assert_eq!(project.json(&["--deny-warnings"]).exits(0).counts(), [0, 0, 0, 1]);
}
