//! `bake layout`, the check of a layout's tables, and what the loader makes of a layout for a host.

mod clashes;
mod comments;
mod direct3d;
mod vulkan;

use std::collections::BTreeMap;

use bake_cache::{Place, Reflection, Shader, Target};
use serde_json::json;

use crate::project::{Project, fragment};

const BINDLESS: &str = "[layout.scene.set.0]\nbindless = true\n";

/// The files that `pattern` matches, all under the layout `scene`.
fn head(pattern: &str) -> String {
    format!("[hlsl]\ncompiler = 'builtin'\n[[shader]]\npath = '{pattern}'\nlayout = 'scene'\n")
}

fn vertex(before: &str, value: &str) -> String {
    format!("#version 450\n{before}\nvoid main() {{ gl_Position = vec4({value}); }}\n")
}

fn outputs(project: &Project, target: Target) -> Vec<Shader> {
    let library = project.library();
    let wanted = library.outputs().filter(|output| output.target == target);
    wanted.map(|it| library.find(it.name, it.entry, &it.variant, target).unwrap()).collect()
}

fn reflections(project: &Project) -> Vec<Reflection> {
    project.run(&[]).exits(0);
    let all = Target::ALL.iter().flat_map(|&target| outputs(project, target));
    all.map(|shader| shader.reflection().clone()).collect()
}

/// Replaces all after `head` with the proposed table, and gives that.
fn paste(project: &Project, head: &str) -> String {
    let table = project.run(&["layout", "--toml"]).exits(0).stdout.clone();
    println!("{table}");
    project.write("bake.toml", format!("{head}{table}"));
    table
}

/// The slot of each resource in a table, by shader and name.
fn slots(project: &Project) -> BTreeMap<String, u32> {
    project.run(&[]).exits(0);
    let library = project.library();
    let mut slots = BTreeMap::new();
    for output in library.outputs() {
        let shader = library.find(output.name, output.entry, &[], output.target).unwrap();
        for resource in &shader.reflection().resources {
            if let Place::Table { slot, .. } = resource.place {
                slots.insert(format!("{} {}", output.name, resource.name), slot);
            }
        }
    }
    slots
}

const LIT: &str = "
    layout(set = 0, binding = 1) uniform sampler2D albedo;
    layout(set = 1, binding = 0) uniform Camera { vec4 eye; } camera;
    layout(set = 1, binding = 2) uniform sampler2D shadows[2];";
const LIT_VALUE: &str = "texture(albedo, camera.eye.xy) + texture(shadows[1], vec2(0))";

#[test]
fn places_are_listed_for_each_target_and_nothing_is_published() {
    let project = Project::new(&format!(
        "{}[layout.scene]\nheap_set = 4\n{BINDLESS}[[shader]]\npath = 'x.vert'",
        head("a.frag")
    ));
    project.write("a.frag", fragment(LIT, LIT_VALUE)).write("x.vert", vertex("", "1"));

    let run = project.run(&["layout", "scene"]);
    let row = run.exits(0).stdout.lines().find(|line| line.contains("camera")).unwrap();
    let cells: Vec<_> = row.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect();
    let expected = ["set 1, binding 0", "b0, space1", "buffer 1", "a.frag:main"];
    assert_eq!(cells[2..], expected, "{}", run.stdout);
    assert!(!project.path(".bake/index").exists());

    let run = project.json(&["layout", "a.frag"]);
    assert_eq!(run.counts(), [0, 3, 0, 0]);
    let albedo = &run.lines()[0]["rows"][0];
    assert_eq!(albedo["name"], "albedo");
    assert_eq!(albedo["places"]["msl"]["place"], json!({ "kind": "table", "set": 0, "slot": 1 }));
    assert!(project.run(&["layout"]).stdout.contains("shader x.vert\n  no resources"));
    project.run(&["layout", "scen"]).exits(2).says("did you mean `scene`?");
}

#[test]
fn a_pasted_table_keeps_every_place_when_the_source_moves() {
    let head = head("*.frag");
    let project = Project::new(&format!("{head}[layout.scene]\nheap_set = 4\n{BINDLESS}"));
    project.write("a.frag", fragment(LIT, LIT_VALUE));
    let before = reflections(&project);
    let table = paste(&project, &head);
    assert_eq!(reflections(&project), before);
    assert_eq!(paste(&project, &head), table);

    let moved = LIT.replace("binding = ", "binding = 1");
    let earlier = "layout(set = 1, binding = 5) uniform sampler2D unused;";
    project.write("a.frag", fragment(&format!("{earlier}{moved}"), LIT_VALUE));
    let places = |all: &[Reflection]| {
        Vec::from_iter(
            all.iter().flat_map(|it| &it.resources).map(|it| (it.place, it.sampler_place)),
        )
    };
    assert_eq!(places(&reflections(&project)), places(&before));
}

#[test]
fn the_users_own_keys_are_kept_and_metal_is_pinned_whole_or_not_at_all() {
    let head = head("*.frag");
    let project = Project::new(&format!(
        "{head}[layout.scene]\nheap_set = 4\nplaces = {{ resource_heap = {{ msl = 12 }} }}\n\
         {BINDLESS}start = {{ push_constant = 0 }}\n\
         bindings = [{{ binding = 1, sampler = {{ filter = 'nearest' }} }}]"
    ));
    let shadows_alone = LIT.lines().last().unwrap();
    let earlier = "layout(set = 1, binding = 1) uniform sampler2D first;";
    project.write("a.frag", fragment(LIT, LIT_VALUE));
    let value = "texture(first, vec2(0)) + texture(shadows[0], vec2(0))";
    project.write("b.frag", fragment(&format!("{earlier}{shadows_alone}"), value));
    let before = reflections(&project);
    assert!(paste(&project, &head).contains("Metal's indices are left ranked"));
    assert_eq!(reflections(&project), before);
}

#[test]
fn registers_arrays_and_lengths_get_slots_that_suit_every_shader() {
    let head = head("s/*");
    let project = Project::new(&format!("{head}{BINDLESS}"));
    let hlsl = "Texture2D glow : register(t0); SamplerState smooth_ : register(s0);
        float4 main() : SV_Target { return glow.Sample(smooth_, 0); }";
    project.write("s/a_ps.hlsl", hlsl);
    let layers = |length| format!("layout(binding = 0) uniform sampler2D layers[{length}];");
    let rest = "layout(binding = 1) readonly buffer Lights { vec4 all[]; } lights;
        layout(binding = 2) uniform sampler2D unused;";
    let value = "texture(layers[1], vec2(lights.all.length()))";
    project.write("s/b.frag", fragment(&(layers(2) + rest), value));
    project.write("s/c.frag", fragment(&layers(4), "texture(layers[3], vec2(0))"));
    project.run(&[]).exits(1);
    let index = project.read(".bake/index");

    let table = paste(&project, &head);
    assert_eq!(project.read(".bake/index"), index);
    assert!(table.contains("{ name = \"lights\", slot = 4, sized = true },  # was at 1"));
    let expected = [
        ("s/a_ps.hlsl glow", 7),
        ("s/a_ps.hlsl smooth_", 8),
        ("s/b.frag layers", 0),
        ("s/b.frag lights", 4),
        ("s/c.frag layers", 0),
    ];
    assert_eq!(slots(&project), expected.map(|(name, slot)| (name.into(), slot)).into());
}

#[test]
fn one_name_on_two_bindings_in_two_stages_stays_two_resources() {
    let head = head("a.*");
    let project = Project::new(&format!("{head}{BINDLESS}"));
    let block = |binding| format!("layout(binding = {binding}) uniform U {{ vec4 v; }} ubo;");
    project
        .write("a.vert", vertex(&block(0), "ubo.v"))
        .write("a.frag", fragment(&block(1), "ubo.v"));
    let before = slots(&project);
    paste(&project, &head);
    assert_eq!(slots(&project), before);
}

#[test]
fn unsized_arrays_go_last_and_all_but_one_get_a_count() {
    let head = head("a.frag");
    let project = Project::new(&format!("{head}{BINDLESS}"));
    let declarations = "#extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 0) uniform sampler2D flat_maps[];
        layout(binding = 1) uniform samplerCube cubes[];
        layout(binding = 2) uniform U { int n; } u;";
    let value = "texture(flat_maps[u.n], vec2(0)) + texture(cubes[u.n], vec3(1))";
    project.write("a.frag", fragment(declarations, value));
    paste(&project, &head);
    let expected = [("a.frag cubes", 1027), ("a.frag flat_maps", 3), ("a.frag u", 2)];
    assert_eq!(slots(&project), expected.map(|(name, slot)| (name.into(), slot)).into());
}

#[test]
fn a_name_that_no_entry_can_settle_is_an_error() {
    let project = Project::new(&format!("{}{BINDLESS}", head("*.frag")));
    project.write("a.frag", fragment("layout(binding = 0) uniform U { vec4 v; } x;", "x.v"));
    project.write(
        "b.frag",
        fragment("layout(binding = 0) uniform sampler2D x;", "texture(x, vec2(0))"),
    );
    let run = project.run(&["layout", "--toml"]);
    run.exits(2)
        .says("the uniform buffer `x` (set 0, binding 0) of a.frag:main")
        .says("rename one");
}

#[test]
fn what_the_proposed_table_does_not_cure_is_an_error() {
    let project = Project::new(&format!("msl.version = '2.4'\n{}{BINDLESS}", head("a.frag")));
    project.write("a.frag", fragment(LIT, LIT_VALUE));
    project.run(&["layout", "--toml"]).exits(1).says("with the proposed table").says("MSL 3.0");
}

#[test]
fn a_shaders_name_stays_text() {
    let head = "[[shader]]\npath = 'a.frag'\nname = 'é \"a\"].x # \\'\n";
    let project = Project::new(head);
    project.write("a.frag", fragment(LIT, LIT_VALUE));
    let before = reflections(&project);
    paste(&project, &format!("{head}layout = 'é \"a\"].x # \\'\n"));
    assert_eq!(reflections(&project), before);
}
