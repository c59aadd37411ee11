//! Mistakes in `bake.toml` and on the command line.

use crate::project::{FRAGMENTS, Project, fragment, holds};

/// The mistake is on the last line of `config`.
#[track_caller]
fn check(config: &str, expected: &str) {
    let project = Project::new(config);
    let run = project.write("a.frag", fragment("", "1")).run(&[]);
    run.exits(2).says(&format!("bake.toml:{}:", config.lines().count())).says(expected);
}

#[track_caller]
fn check_in_block(lines: &str, expected: &str) {
    check(&format!("{FRAGMENTS}{lines}"), expected);
}

#[test]
fn a_mistake_at_the_top_points_at_its_line() {
    check("\ntargets = ]", "error");
    check("\nincludes = []", "did you mean `include`?");
    check("[hlsl]\ncompilr = 'dxc'", "did you mean `compiler`?");
    check("[hlsl]\nshifts = { t = -1 }", "`t` must be from 0");
    check("[hlsl]\npacking = 'vulcan'", "did you mean `vulkan`?");
    check("targets = ['metal']", "use one of spirv, dxil, msl");
    check("targets = 'spirv'", "takes a list");
    check("[spirv]\nvulkan = 1.2", "\"1.2\"");
    check("[dxil]\nshader_model = '5.0'", "cannot be \"5.0\"");
    check("[dxil]\nroute = 'fxc'", "cannot be \"fxc\"");
    check("[profile.relase]", "did you mean `release`?");
    check("[[pipelines]]", "unknown key `pipelines`");
    check("unsupported =\u{a0}'skip'", "U+00A0");
    check("[hlsl]\ninclude = []", "move it to the top of the file");
    check("[shader]", "start each shader with `[[shader]]`");
    check("defines = { 'A B' = 1 }", "cannot be the name of a macro");
    check("defines = { A = \"1\\n#error\" }", "must fit on one line");
    check("include = [\"shaders\\tone\"]", "write `/` for `\\`");
    check("targets = ['msl']", "lists no shader");
}

#[test]
fn a_mistake_in_a_block_points_at_its_line() {
    check("\n[[shader]]", "has no `path`");
    check("[[shader]]\npath = '*.vert'", "matches no file");
    check("[[shader]]\npath = '*.{frag'", "cannot expand");
    check_in_block("varients = {}", "did you mean `variants`?");
    check_in_block("entries = { main = 'pixel' }", "unknown stage `pixel`");
    check_in_block("entries = ['main']", "vs_main = \"vertex\"");
    check_in_block("variants = { A = [] }", "has no values");
    check_in_block("variants = { A = [false, 0] }", "has the value 0 twice");
    check_in_block("variants = { SKIN = [1] }\nexclude = [{ SKINN = 1 }]", "did you mean `SKIN`?");
    check_in_block("variants = { A = [1] }\nexclude = [{ A = 2 }]", "has no value 2");
    check_in_block("variants = { A = [1] }\nexclude = [{ A = 1 }]", "leaves no variant");
    check_in_block("constants = { A = 'x' }", "takes a number");
    check_in_block("layout = 'scene'", "there is no `[layout.scene]`");
    check_in_block("[[shader]]\npath = 'a.*'", "two outputs would be called `a.frag:main`");
}

#[test]
fn a_mistake_in_a_layout_points_at_its_line() {
    let rule = |rule, expected| {
        check(&format!("[layout.a.set.1]\nbindless = true\nbindings = [{{ {rule} }}]"), expected);
    };
    rule("name = 'x', heap = true, sized = true", "both `heap` and `sized`");
    rule("name = 'x', binding = 1, slot = 0", "by one of");
    rule("register = 'é1', slot = 0", "not a register");
    rule("name = 'x', slot = 0, dinamic = true", "did you mean `dynamic`?");
    rule("name = 'x', count = 0", "`count` must be at least 1");
    rule("name = 'x', sampler.anisotropy = 17", "must be from 2 to 16");
    rule("name = 'x', sampler = { filter = 'nearest', anisotropy = 2 }", "needs linear filters");
    check("[layout.a.set.1]\nargument_buffer = true\nplace.dxil = 't0'", "only a bindless set");
    check("[layout.a.set.one]", "not the number of a set");
    check("[layout.a]\nheap_set = 1\nset.1.bindless = true", "is also this layout's `heap_set`");
    check(
        "[layout.a.set.1]\nbindings = [{ name = 'x', slot = 0 }]",
        "give set 1 `bindless = true`",
    );
}

#[test]
fn a_constant_must_match_in_some_shader() {
    let project = Project::new(&format!("{FRAGMENTS}constants = {{ GAIN = 0.75 }}"));
    project.write("a.frag", fragment("", "1"));
    for _ in ["compiled", "cached"] {
        project.run(&[]).exits(2).says("bake.toml:4:15").says("constant `GAIN`");
    }
    project.write("b.frag", fragment("layout(constant_id = 0) const float GAIN = 1;", "GAIN"));
    project.run(&[]).exits(0);
    assert!(holds(&project.spirv("b.frag", &[]), 0.75));
}

#[test]
fn a_binding_rule_must_match_in_some_shader() {
    let project = Project::new(&format!(
        "{FRAGMENTS}layout = 'a'\n[layout.a.set.0]\nbindless = true\nbindings = [\n\
         {{ name = 'albedo', slot = 0 }},\n{{ name = 'normals', slot = 1 }},\n]"
    ));
    let sampling = |name: &str| {
        let declaration = format!("layout(binding = 5) uniform sampler2D {name};");
        fragment(&declaration, &format!("texture({name}, vec2(0))"))
    };
    let run = project.write("a.frag", sampling("albedo")).run(&[]);
    run.exits(2).says("bake.toml:9:1").says("matches no resource");
    assert!(!run.stderr.contains("bake.toml:8"));

    // A shader that fails may hold the match.
    assert!(!project.write("b.frag", "broken").run(&[]).exits(1).stderr.contains("matches no"));
    project.write("b.frag", sampling("normals")).run(&[]).exits(0);
    let place = project.spirv("b.frag", &[]).reflection().resource("normals").unwrap().place;
    assert_eq!(place, bake_cache::Place::Table { set: 0, slot: 1 });
}

#[test]
fn a_config_as_windows_saves_it_is_read() {
    let text =
        format!("\u{feff}{}", FRAGMENTS.replace("*.frag", ".\\é\\*.frag").replace('\n', "\r\n"));
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into_bytes(), utf16] {
        let project = Project::new("");
        project.write("bake.toml", bytes).write("é/a.frag", fragment("", "0.5")).run(&[]).exits(0);
        assert!(holds(&project.spirv("é/a.frag", &[]), 0.5));
    }
}

#[test]
fn bad_usage_exits_with_2() {
    let project = Project::new(FRAGMENTS);
    project.run(&["--config", "other.toml"]).exits(2).says("there is no file other.toml");
    project.run(&["watch", "--config", "other.toml"]).exits(2);
    project.run(&["--target", "metal"]).exits(2).says("spirv, dxil, msl");
    project.run(&["-j", "0"]).exits(2);
    project.run(&["export"]).exits(2);
    assert!(!project.path(".bake").exists());
}

#[test]
fn the_committed_schema_is_what_bake_prints() {
    // It needs no project.
    let run = Project::new("").run(&["schema"]);
    let file = bake_judges::find::repository().join("bake.schema.json");
    let json = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
    let is_current = json(&run.exits(0).stdout) == json(&std::fs::read_to_string(file).unwrap());
    assert!(is_current, "run `cargo run -- schema > bake.schema.json`");
}
