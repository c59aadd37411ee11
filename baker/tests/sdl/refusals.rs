//! What SDL3 cannot bind, and what it must be asked for.

use crate::judged::run;
use crate::project::{Project, Run, fragment};

fn bake(file: &str, source: &str, block: &str) -> Run {
    let config = format!("preset = 'sdl3'\n[[shader]]\npath = '{file}'\n{block}");
    run(Project::new("").write(file, source), "auto", &config)
}

#[test]
fn a_resource_that_sdl_cannot_bind_is_named() {
    for (declaration, value, problem, cure) in [
        (
            "layout(push_constant) uniform P { float x; } it;",
            "it.x",
            "no push constants",
            "uniform buffer",
        ),
        (
            "layout(binding = 0) uniform sampler2D it[2];",
            "texture(it[int(gl_FragCoord.x)], vec2(0))",
            "each index must be a constant",
            "layers",
        ),
        (
            "layout(binding = 0) uniform sampler2D it[17];",
            "texture(it[1], vec2(0))",
            "too few slots",
            "layers",
        ),
        (
            "#extension GL_EXT_nonuniform_qualifier : require\nlayout(binding = 0) uniform sampler2D it[];",
            "texture(it[int(gl_FragCoord.x)], vec2(0))",
            "no bindless",
            "layers",
        ),
        (
            "layout(binding = 0) uniform samplerBuffer it;",
            "texelFetch(it, 0)",
            "no texel buffers",
            "storage buffer",
        ),
        (
            "layout(binding = 0, input_attachment_index = 0) uniform subpassInput it;",
            "subpassLoad(it)",
            "no input attachments",
            "later pass",
        ),
        (
            "layout(binding = 0) buffer B { int n; } it;",
            "atomicAdd(it.n, 1)",
            "only its compute",
            "compute pass",
        ),
        (
            "layout(binding = 0) uniform U { vec4 v[257]; } it;",
            "it.v[256]",
            "4112 bytes",
            "storage buffer",
        ),
        (
            "layout(binding = 0) buffer B { float v[]; } it;",
            "it.v.length()",
            "tell Metal",
            "uniform buffer",
        ),
        (
            "layout(binding = 0, rgba8) uniform readonly imageCube it;",
            "imageLoad(it, ivec3(0))",
            "cube image",
            "sample it",
        ),
    ] {
        bake("a.frag", &fragment(declaration, value), "")
            .exits(1)
            .says("`it`")
            .says(problem)
            .says(cure);
    }
}

#[test]
fn slots_run_out_where_sdls_do() {
    let with = |count: u32| {
        let blocks =
            (0..count).map(|n| format!("layout(binding = {n}) uniform U{n} {{ float x{n}; }};\n"));
        let sum: Vec<_> = (0..count).map(|n| format!("x{n}")).collect();
        bake("a.frag", &fragment(&blocks.collect::<String>(), &sum.join(" + ")), "")
    };
    with(4).exits(0);
    with(5).exits(1).says("binds 4 uniform buffers in a stage, and `U4` is past them");
}

#[test]
fn other_stages_and_built_ins_are_named() {
    let geometry =
        "#version 450\nlayout(points) in;\nlayout(points, max_vertices = 1) out;\nvoid main() {}";
    bake("a.geom", geometry, "").exits(1).says("SDL3 has no geometry shaders");
    let vertex = "#version 460\nvoid main() { gl_Position = vec4(gl_DrawID); }";
    bake("a.vert", vertex, "").exits(1).says("does not supply the built-in DrawIndex");
    let compute = "#version 450\nlayout(binding = 0) buffer B { uint n; };\nvoid main() { n = gl_NumWorkGroups.x; }";
    bake("a.comp", compute, "").exits(1).says("gl_NumWorkGroups");
    bake("a.comp", compute, "targets = ['spirv', 'msl']").exits(0);
}

#[test]
fn a_counter_has_no_raw_view() {
    let Some(_) = bake_judges::dxc() else { return };
    let source = "AppendStructuredBuffer<uint> found;\n[numthreads(1, 1, 1)] void main() { found.Append(1); }";
    bake("a.comp.hlsl", source, "").exits(1).says("`found`: its buffers have no counters");
    bake("a.comp.hlsl", source, "preset = 'none'\ndxil.buffers = 'raw'")
        .exits(1)
        .says("`found` has a counter");
}

#[test]
fn keys_that_contradict_the_preset_are_mistakes() {
    let source = "float4 main() : SV_Target { return 1; }";
    let with = |block| bake("a.frag.hlsl", source, block);
    with("dxil.buffers = 'source'").exits(2).says("needs `buffers = \"raw\"`");
    with("layout = 'l'\n[layout.l.set.0]\nbindless = true")
        .exits(2)
        .says("the layout `l` places resources");
    with("layout = 'l'\n[layout.l]\nvaryings = ['UV']").exits(0);
    if bake_judges::dxc().is_some() {
        with("dxil.route = 'dxc'").says("cannot apply a `preset`");
    }
}

#[test]
fn a_vulkan_feature_and_a_renumbered_semantic_are_warnings() {
    let Some(_) = bake_judges::dxc() else { return };
    let source =
        "RWTexture2D<float4> image;\n[numthreads(1, 1, 1)] void main() { image[uint2(0, 0)] = 1; }";
    bake("a.comp.hlsl", source, "")
        .exits(0)
        .says("needs StorageImageWriteWithoutFormat")
        .says("vk::image_format");
    let source =
        "float4 main(float4 a : TEXCOORD0, float4 b : TEXCOORD3) : SV_Position { return a + b; }";
    bake("a.vert.hlsl", source, "").exits(0).says("TEXCOORD3 is at location 1");
}
