//! `--used` compiles only what a log names, and gives what a whole bake does.

use bake_cache::{Error, Library, Target};

use crate::model::outputs;
use crate::project::{Project, files_in, fragment, holds};

/// `A0 = [0, 1], A1 = [0, 1]` and so on.
pub fn switches(count: usize) -> String {
    Vec::from_iter((0..count).map(|axis| format!("A{axis} = [0, 1]"))).join(", ")
}

fn line(name: &str, variant: &[(&str, &str)]) -> String {
    let variant = std::collections::BTreeMap::from_iter(variant.iter().copied());
    format!("{}\n", serde_json::json!({ "name": name, "entry": "main", "variant": variant }))
}

fn one_shader(axes: &str, value: &str) -> Project {
    let config = format!("targets = ['spirv']\n[[shader]]\nname = 'a'\npath = 'a.frag'\n{axes}");
    let project = Project::new(&config);
    project.write("a.frag", fragment("", value));
    project
}

#[test]
fn an_axis_is_not_called_idle_for_the_variants_that_a_log_names() {
    let project = one_shader("variants = { N = [0, 1, 2] }", "N == 2");
    project.write("used.log", line("a", &[("N", "0")]) + &line("a", &[("N", "1")]));
    project.run(&["pack", "-o", "x.shaders", "--used=used.log"]).exits(0);
    for subject in ["--used=used.log", "x.shaders"] {
        let row = &project.json(&["show", subject]).exits(0).lines()[0]["entries"][0];
        assert_eq!([&row["variants"], &row["distinct"]], [2, 1]);
        assert_eq!(row["idle_axes"], serde_json::json!([]));
    }
}

#[test]
fn one_line_compiles_one_variant_of_sixteen() {
    let project =
        one_shader("variants = { A = [0, 1, 2, 3], B = [0, 1, 2, 3] }", "A * 4 + B + 0.5");
    let (named, other) = ([("A", "1"), ("B", "2")], [("A", "2")]);
    project.write("used.log", line("a", &named));
    assert_eq!(
        project.json(&["pack", "-o", "x.shaders", "--used", "used.log"]).counts(),
        [1, 0, 0, 0]
    );
    let archive = Library::open(project.path("x.shaders")).unwrap();
    assert!(holds(&archive.find("a", "main", &named, Target::Spirv).unwrap(), 6.5));
    assert_eq!(archive.outputs().count(), 1);

    assert_eq!(project.json(&["build", "--used", "used.log"]).counts(), [1, 0, 0, 0]);
    let missing = project.library().find("a", "main", &other, Target::Spirv).unwrap_err();
    assert!(matches!(missing, Error::NotBaked { .. }), "{missing}");

    // Neither a longer log nor a whole bake is taken for the bake before it.
    project.write("used.log", line("a", &named) + &line("a", &other));
    assert_eq!(project.json(&["--used", "used.log"]).counts(), [4, 1, 0, 0]);
    assert_eq!(project.bake(), [11, 5, 0, 0]);
}

#[test]
fn a_hundred_axes_are_baked_and_packed_without_a_list() {
    let project = one_shader(&format!("variants = {{ {} }}", switches(100)), "A0 + 2 * A99 + 0.5");
    let names = Vec::from_iter((0..100).map(|axis| format!("A{axis}")));
    let all = Vec::from_iter(names.iter().map(|name| (&**name, "1")));
    project.write("used.log", line("a", &all));
    project.run(&[]).says("past 262144 variants").says("--on-demand").exits(1);

    assert_eq!(
        project.json(&["pack", "-o", "x.shaders", "--used", "used.log"]).counts(),
        [1, 0, 0, 0]
    );
    for library in [project.library(), Library::open(project.path("x.shaders")).unwrap()] {
        assert!(holds(&library.find("a", "main", &all, Target::Spirv).unwrap(), 3.5));
        library.find("a", "main", &all[..64], Target::Spirv).unwrap_err();
        assert_eq!(Vec::from_iter(library.outputs().map(|it| it.variant)), [&all[..]]);
    }

    project.write("used.log", line("a", &all) + &line("a", &all[..2]));
    project
        .run(&["--used", "used.log"])
        .says("used.log:2")
        .says("axis that it leaves out")
        .exits(1);
    project.run(&["pack", "-o", "x.shaders", "--on-demand"]).says("--used LOG").exits(2);
}

#[test]
fn more_variants_than_can_be_numbered_are_refused() {
    let project = one_shader(&format!("variants = {{ {} }}", switches(128)), "1");
    project.run(&["--on-demand"]).says("`A127` takes this shader to 2^128 variants").exits(1);
}

#[test]
fn a_stage_is_linked_as_in_a_whole_bake_although_the_log_lacks_its_partner() {
    let config = "
        targets = ['spirv', 'msl']
        [[shader]]
        path = 'a.vert'
        variants = { WIDE = [0, 1], SKIN = [0, 1] }
        exclude = [{ WIDE = 1, SKIN = 0 }]
        [[shader]]
        path = 'a.frag'
        variants = { FOG = [0, 1], WIDE = [0, 1] }
        [[pipeline]]
        shaders = ['a.vert', 'a.frag']";
    let project = Project::new(config);
    // On Metal, the fragment shader must read as long a vector as its partner writes.
    let vertex = "#version 450\n#if WIDE\n#define T vec4\n#else\n#define T vec3\n#endif\n\
        layout(location = 0) out T near;\nvoid main() { near = T(SKIN); gl_Position = vec4(1); }\n";
    project.write("a.vert", vertex);
    project.write("a.frag", fragment("layout(location = 0) in vec3 near;", "near, FOG"));
    project.write("used.log", line("a.frag", &[("FOG", "1"), ("WIDE", "1")]));

    let run = project.json(&["--used", "used.log"]);
    assert_eq!((run.counts(), run.messages("warning").len()), ([4, 0, 0, 0], 0));
    let some = outputs(&project.library());
    project.json(&["pack", "-o", "x.shaders", "--used", "used.log"]).exits(0);
    let archive = Library::open(project.path("x.shaders")).unwrap();
    assert_eq!(Vec::from_iter(archive.outputs().map(|it| it.name)), ["a.frag"; 2]);

    std::fs::remove_dir_all(project.path(".bake")).unwrap();
    project.bake();
    let all = outputs(&project.library());
    assert!(some.iter().all(|(output, hash)| all[output] == *hash));
    let msl =
        |wide| project.library().find("a.frag", "main", &[("WIDE", wide)], Target::Msl).unwrap();
    assert_ne!(msl("0").code(), msl("1").code());
}

#[test]
fn a_constant_that_only_an_unbaked_variant_has_is_no_mistake() {
    let project = one_shader("variants = { FOG = [0, 1] }\nconstants = { DENSITY = 0.5 }", "1");
    let constant = "#if FOG\nlayout(constant_id = 0) const float DENSITY = 1.0;\n#else\n#define DENSITY 0\n#endif";
    project.write("a.frag", fragment(constant, "DENSITY"));
    assert_eq!(project.json(&["--on-demand"]).exits(0).counts(), [1, 0, 0, 0]);
}

#[test]
fn generated_code_does_not_change_with_a_log() {
    let project = one_shader("variants = { FOG = [0, 1] }", "1");
    let block =
        "layout(binding = 0) uniform Air {\n#if FOG\nfloat density;\n#endif\nfloat light; };";
    project.write("a.frag", fragment(block, "light")).write("used.log", line("a", &[("FOG", "1")]));
    project.run(&["build", "--rust", "all.rs"]).exits(0);
    project.run(&["pack", "-o", "x.shaders", "--used", "used.log", "--rust", "some.rs"]).exits(0);
    assert_eq!(project.text("some.rs"), project.text("all.rs"));
    assert_eq!(Library::open(project.path("x.shaders")).unwrap().outputs().count(), 1);

    project.run(&["build", "--on-demand", "--rust", "default.rs"]).exits(0);
    let default = project.text("default.rs");
    assert!(default.contains("pub fog: bool") && !default.contains("density"), "{default}");
}

#[test]
fn an_embedded_root_signature_still_follows_from_every_variant() {
    let config = "targets = ['dxil']\ndxil.root_signature = true\n[layout.l]\n\
        [[shader]]\nname = 'a'\npath = 'a.frag'\nlayout = 'l'\nvariants = { FOG = [0, 1] }";
    let project = Project::new(config);
    let block = "#if FOG\nlayout(binding = 0) uniform Air { float light; };\n#else\n#define light 1\n#endif";
    project.write("a.frag", fragment(block, "light"));
    project.run(&["--on-demand"]).exits(0);
    let some = outputs(&project.library());
    project.bake();
    assert_eq!(some, outputs(&project.library()));

    project.write("bake.toml", config.replace("FOG = [0, 1]", &switches(30)));
    project.run(&["--on-demand"]).says("an embedded root signature follows from every").exits(1);
}

#[test]
fn stages_that_a_third_entry_point_leaves_unpaired_are_so_with_a_log_too() {
    let block = "[[shader]]\nname = 'a'\npath = 'a.hlsl'\nvariants.X = [0, 1]\n";
    let project = Project::new(&format!(
        "hlsl.compiler = 'builtin'\n{block}entries = {{ vs = 'vertex', main = 'fragment' }}\n\
         {block}entries = {{ other = 'fragment' }}\nexclude = [{{ X = 1 }}]"
    ));
    let source = "struct Out { float4 at : SV_Position; float a : A; float b : B; };\n\
        Out vs() { Out o = { (float4)0, 1, X }; return o; }\n\
        float4 main(float b : B) : SV_Target { return b; }\n\
        float4 other(float a : A) : SV_Target { return a; }\n";
    let named = line("a", &[("X", "1")]);
    project.write("a.hlsl", source).write("used.log", named.replace("main", "vs") + &named);
    project.run(&["--used", "used.log"]).says("pairs with no variant").exits(0);
    let some = outputs(&project.library());
    project.bake();
    let all = outputs(&project.library());
    assert!(some.len() == 6 && some.iter().all(|(output, hash)| all[output] == *hash));
}

#[test]
fn entry_points_are_found_although_the_default_variant_does_not_compile() {
    let project = Project::new(
        "targets = ['spirv']\nhlsl.compiler = 'builtin'\n\
         [[shader]]\nname = 'a'\npath = 'a_ps.hlsl'\nvariants.S = [0, 1]",
    );
    project
        .write("a_ps.hlsl", "#if !S\n#error\n#endif\nfloat4 main() : SV_Target { return 0.25; }");
    project.write("used.log", line("a", &[("S", "1")]));
    assert_eq!(project.json(&["--on-demand", "--used", "used.log"]).counts(), [1, 0, 1, 0]);
}

#[test]
fn export_and_show_take_single_variants() {
    let project = one_shader("variants.A = [0, 1, 2]", "A + 0.25");
    project.write("used.log", line("a", &[("A", "1")]));
    project.run(&["export", "out", "--used", "used.log", "--header", "a.h"]).exits(0);
    let exported = files_in(&project.path("out")).into_iter().filter(|it| it.ends_with(".spv"));
    assert_eq!(Vec::from_iter(exported), ["a.main.A=1.spv"]);

    let shown = project.run(&["show", "a", "--on-demand", "--variant", "A=2", "--code"]);
    assert!(shown.exits(0).stdout.contains("2.25"), "{}", shown.stdout);
}
