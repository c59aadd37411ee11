//! What Metal's runtime asks of a shader, and of the stages of a pipeline together.

use bake_cache::{HelperKind, Shader, Target, Type};

use crate::project::{Project, Run};

pub fn bake(project: &Project) -> Run {
    Run::of(project.command(&["build"]).envs(bake_judges::find::dxc().map(|it| ("BAKE_DXC", it))))
}

/// The entry point's MSL, which the judge must accept.
#[track_caller]
pub fn judged(project: &Project, name: &str, entry: &str) -> (Shader, String) {
    let shader = project.library().find(name, entry, &[], Target::Msl).unwrap();
    let text = String::from_utf8(shader.code().into()).unwrap();
    if let Some(judge) = bake_judges::msl_checker() {
        assert_eq!(judge.validate(shader.code()), Ok(()), "{text}");
    }
    (shader, text)
}

#[track_caller]
pub fn assert_has(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in {text}");
    }
}

#[test]
fn every_colour_has_four_channels_and_keeps_its_reflected_type() {
    let config = "targets = ['msl']\nhlsl.compiler = 'builtin'\n[[shader]]\npath = '*.{frag,hlsl}'";
    let project = Project::from_case("msl-narrow-colours", config);
    bake(&project).exits(0);
    for name in ["rgb.frag", "rgb_ps.hlsl"] {
        let (shader, text) = judged(&project, name, "main");
        let colour = text.lines().find(|line| line.contains("[[color(0)]]")).unwrap();
        assert!(colour.trim().starts_with("float4 "), "{text}");
        assert!(matches!(shader.reflection().outputs[0].ty, Type::Vector { length: 3, .. }));
    }
    let parts = [
        "int4 ids_1 [[color(1)]]",
        "float4 red [[color(2)]]",
        "half4 small [[color(3)]]",
        "float4(red, 0.0, blue_and_alpha)",
        "uint4(mask, 0u, 0u, 1u)",
    ];
    assert_has(&judged(&project, "parts.frag", "main").1, &parts);
    let sources = ["float4 colour [[color(0), index(0)]]", "float4 weight [[color(0), index(1)]]"];
    assert_has(&judged(&project, "dual_source.frag", "main").1, &sources);
}

#[test]
fn a_bound_block_is_as_large_as_its_structure() {
    let project = Project::from_case("msl-padded-blocks", "[[shader]]\npath = '*.{frag,comp}'");
    project.run(&["build", "--header=g.h"]).exits(0);
    let sizes = |name, target| {
        let shader = project.library().find(name, "main", &[], target).unwrap();
        let resources = shader.reflection().resources.iter().flat_map(|it| &it.block);
        let pushed = shader.reflection().push_constants.iter().map(|it| &it.block);
        Vec::from_iter(resources.chain(pushed).map(|block| block.size))
    };
    assert_eq!(sizes("fade.frag", Target::Msl), [32, 32]);
    assert_eq!(sizes("fade.frag", Target::Spirv), [20, 20]);
    assert_eq!(sizes("shapes.comp", Target::Msl), [32, 20, 48, 48, 48, 36, 24, 32]);
    // One structure serves every target, and Vulkan takes no bytes past its push constants.
    let generated = ["_Push) == 20", "_Fog) == 20", "_Unsized) == 4,"];
    assert_has(&project.text("g.h"), &generated);
}

const STAGES: &str = "targets = ['msl']\n[[shader]]\npath = '*.{vert,frag}'\n";
const PIPELINE: &str = "[[pipeline]]\nshaders = ['screen.vert', 'eyes.frag']\n";

fn takes_views(shader: &Shader) -> bool {
    shader.reflection().helpers.iter().any(|helper| helper.kind == HelperKind::ViewRange)
}

#[test]
fn a_vertex_shader_draws_the_views_that_its_fragment_shader_reads() {
    let project = Project::from_case("msl-view-index-in-fragment", STAGES);
    bake(&project).exits(0).says("cannot see its vertex shader").says("[[pipeline]]");
    project.write("bake.toml", format!("{STAGES}{PIPELINE}"));
    assert!(!bake(&project).exits(0).stderr.contains("warning"));
    let (vertex, text) = judged(&project, "screen.vert", "main");
    assert!(takes_views(&vertex));
    assert_has(&text, &["[[render_target_array_index]]", "% spvViewMask[1]"]);

    project.write("plain.frag", "#version 460\nvoid main() {}");
    let both = format!("{STAGES}{PIPELINE}{}", PIPELINE.replace("eyes", "plain"));
    bake(project.write("bake.toml", both)).exits(1).says("several views").says("another `name`");
}

#[test]
fn an_input_attachment_is_read_in_the_layer_that_is_drawn() {
    let fragment =
        "#version 460\nlayout(binding = 0, input_attachment_index = 0) uniform subpassInput before;
        layout(location = 0) out vec4 colour;\nvoid main() { colour = subpassLoad(before); }";
    for (extension, statement, layer) in [
        ("GL_EXT_multiview", "gl_Position = vec4(gl_ViewIndex);", Some("gl_ViewIndex)")),
        ("GL_ARB_shader_viewport_layer_array", "gl_Layer = gl_InstanceIndex;", Some("gl_Layer)")),
        ("GL_EXT_multiview", "gl_Position = vec4(1);", None),
    ] {
        let project = Project::new(&format!("{STAGES}{PIPELINE}"));
        let vertex = format!(
            "#version 460\n#extension {extension} : require\nvoid main() {{ {statement} }}"
        );
        bake(project.write("screen.vert", vertex).write("eyes.frag", fragment)).exits(0);
        let (shader, text) = judged(&project, "eyes.frag", "main");
        assert_has(&text, layer.as_slice());
        assert_eq!(text.contains("texture2d_array"), layer.is_some());
        assert_eq!(
            shader.reflection().resources[0].image.as_ref().unwrap().arrayed,
            layer.is_some()
        );
    }
}

#[test]
fn sdl3_gets_no_function_constant() {
    let config = "preset = 'sdl3'\ntargets = ['msl']\n[[shader]]\npath = 'gain.frag'";
    let project = Project::from_case("sdl-open-constant", config);
    bake(&project)
        .exits(0)
        .says("`GAIN` is frozen at its default: SDL3 sets no function constants");
    let (shader, text) = judged(&project, "gain.frag", "main");
    assert!(shader.reflection().constants[0].frozen && !text.contains("function_constant"));
    assert_has(&text, &["* 2.0"]);
}

#[test]
fn sdl3_cannot_set_compile_options_unless_bake_makes_the_library() {
    let config = "preset = 'sdl3'\ntargets = ['msl']\n[[shader]]\npath = 'steady.vert'";
    let project = Project::from_case("sdl-compile-options", config);
    bake(&project).exits(0).says("fast math off and invariance").says("`metallib = true`");
    project.write("bake.toml", format!("msl.metallib = true\n{config}"));
    let run = Run::of(project.command(&["build"]).env("BAKE_METAL", &*crate::stand_ins::XCRUN));
    assert!(!run.exits(0).stderr.contains("warning"), "{}", run.stderr);
}

#[test]
fn a_double_is_padding_until_it_is_read_and_then_its_line_is_named() {
    let Some(_) = bake_judges::dxc() else { return };
    let config = "targets = ['msl']\n[[shader]]\npath = 'a.hlsl'\nstage = 'fragment'";
    let project = Project::from_case("unread-double", config);
    bake(&project).exits(0);
    judged(&project, "a.hlsl", "main");
    let reading = project.text("a.hlsl").replace("return tint", "return tint * (float)seconds");
    // The second time, the refusal comes from the cache and the line has moved.
    for (before, line) in [("", "a.hlsl:1:"), ("// A note.\n\n", "a.hlsl:3:")] {
        project.write("a.hlsl", format!("{before}{reading}"));
        bake(&project).exits(1).says("the code reads `seconds`").says(line);
    }
}

#[test]
fn unused_declarations_take_no_slots_that_are_needed() {
    let project =
        Project::from_case("unused-samplers", "targets = ['msl']\n[[shader]]\npath = 'a.frag'");
    bake(&project).exits(0);
    assert_has(&judged(&project, "a.frag", "main").1, &["[[texture(19)]]", "[[sampler(0)]]"]);
}

#[test]
fn a_set_that_overflows_leaves_a_measured_buffer_out_and_gets_no_pins() {
    let Some(dxc) = bake_judges::dxc() else { return };
    let project = Project::new("targets = ['msl']\n[[shader]]\npath = 'a.hlsl'\nstage = 'compute'");
    let buffers = String::from_iter((0..20).map(|n| format!("StructuredBuffer<uint> b{n};\n")));
    let sum = String::from_iter((0..20).map(|n| format!(" + b{n}[0]")));
    let main = format!(
        "uint n, stride; queue.GetDimensions(n, stride); queue[queue.IncrementCounter()] = n{sum};"
    );
    project.write(
        "a.hlsl",
        format!("{buffers}RWStructuredBuffer<uint> queue;\n[numthreads(1, 1, 1)] void main() {{ {main} }}"),
    );
    bake(&project).exits(0);
    assert_has(&judged(&project, "a.hlsl", "main").1, &["b19 [[id(19)]]", "queue [[buffer("]);
    let proposal = Run::of(project.command(&["layout", "--toml"]).env("BAKE_DXC", dxc));
    assert_has(&proposal.exits(0).stdout, &["Metal's indices are left ranked"]);
}

#[test]
fn a_shading_rate_output_is_refused_by_name() {
    let Some(_) = bake_judges::dxc() else { return };
    let config = "targets = ['msl']\n[[shader]]\npath = 'main.hlsl'\nstage = 'vertex'";
    bake(&Project::from_case("shading-rate-output", config)).exits(1).says("the shading rate");
}
