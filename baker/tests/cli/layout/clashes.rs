//! Slots that shaders disagree about.

use super::{BINDLESS, head, paste, vertex};
use crate::project::{Project, fragment};

const BLOCK: &str = "layout(binding = 0) uniform U { vec4 v; } camera;";
const PIPELINE: &str = "[[pipeline]]\nshaders = ['a.vert', 'a.frag']\n";

/// `camera` on binding 0 of a vertex shader, and a fragment shader.
fn project(pipeline: &str, bindings: &str, declaration: &str, value: &str) -> Project {
    let project =
        Project::new(&format!("{}{pipeline}{BINDLESS}bindings = [\n{bindings}]", head("a.*")));
    project
        .write("a.vert", vertex(BLOCK, "camera.v"))
        .write("a.frag", fragment(declaration, value));
    project
}

fn with_texture(pipeline: &str, bindings: &str, binding: u32) -> Project {
    let declaration = format!("layout(binding = {binding}) uniform sampler2D albedo;");
    project(pipeline, bindings, &declaration, "texture(albedo, vec2(0))")
}

/// The error is at `line`, comes again from the cache, and the proposed table cures it.
#[track_caller]
fn refused(project: &Project, pipeline: &str, line: &str, words: &[&str]) {
    for _ in 0..2 {
        let errors = project.json(&[]).exits(2).messages("error");
        assert_eq!(errors.len(), 1, "{errors:?}");
        assert!(errors[0]["location"]["text"].as_str().unwrap().contains(line), "{errors:?}");
        let message = errors[0]["message"].as_str().unwrap();
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    }
    paste(project, &(head("a.*") + pipeline));
    project.run(&[]).exits(0);
}

#[test]
fn unrelated_shaders_may_use_an_unlisted_slot_as_they_like() {
    with_texture("", "", 0).run(&[]).exits(0);
}

#[test]
fn the_stages_of_a_pipeline_may_not() {
    let words = ["two kinds", "`camera` (set 0, binding 0) of a.vert:main", "`albedo`"];
    refused(&with_texture(PIPELINE, "", 0), PIPELINE, "[layout.scene.set.0]", &words);
}

#[test]
fn a_listed_slot_has_one_kind() {
    let project = with_texture("", "{ binding = 0, slot = 3 },\n", 0);
    refused(&project, "", "binding = 0", &["slot 3", "two kinds", "`camera`", "`albedo`"]);
}

#[test]
fn an_unlisted_resource_may_not_lie_in_a_listed_range() {
    let bindings = "{ name = 'camera', slot = 1, count = 2, sized = true },\n";
    with_texture("", bindings, 5).run(&[]).exits(0);
    refused(&with_texture("", bindings, 4), "", "'camera'", &["slot 4", "taken twice"]);
}

#[test]
fn two_names_share_a_listed_slot_unless_one_draw_reads_both() {
    let bindings = "{ name = 'camera', slot = 0 },\n{ name = 'fog', slot = 0 },\n";
    let fog = "layout(binding = 1) uniform U { vec4 v; } fog;";
    project("", bindings, fog, "fog.v").run(&[]).exits(0);
    refused(&project(PIPELINE, bindings, fog, "fog.v"), PIPELINE, "'fog'", &["in one pipeline"]);
}

#[test]
fn stages_may_call_one_binding_by_two_names() {
    let view = BLOCK.replace("camera", "view");
    project(PIPELINE, "{ name = 'camera', slot = 0 },\n", &view, "view.v").run(&[]).exits(0);
}

#[test]
fn an_array_may_not_reach_another_stages_slot() {
    let array = "layout(binding = 0) uniform sampler2D maps[3];";
    let project = project(PIPELINE, "", array, "texture(maps[2], vec2(0))");
    project.write("a.vert", vertex(&BLOCK.replace("= 0", "= 2"), "camera.v"));
    refused(&project, PIPELINE, "set.0", &["slot 2", "`maps[3]`"]);
}

#[test]
fn a_slot_has_one_view_on_direct3d() {
    let bindings = "{ name = 'a', slot = 4, access = 'read' },\n{ name = 'b', slot = 4 },\n";
    let buffer = |name| format!("layout(binding = 0) readonly buffer B {{ vec4 v; }} {name};");
    let project = project("", bindings, &buffer("a"), "a.v");
    project.write("a.vert", vertex(&buffer("b"), "b.v"));
    refused(&project, "", "'b'", &["an SRV and a UAV"]);
}

#[test]
fn an_edit_after_a_clean_bake_is_checked() {
    let project = with_texture(PIPELINE, "", 1);
    project.run(&[]).exits(0);
    project.write("a.vert", vertex(&BLOCK.replace("= 0", "= 1"), "camera.v"));
    project.run(&[]).exits(2).says("slot 1");
}
