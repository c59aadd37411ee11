//! Differences in SPIR-V, and the keys that remove them.

use super::{Comparison, Planted, argument, check_planted, dxc, edit, source};
use crate::project::{Project, fragment};

/// With these, `dxc` places and packs as bake does by default.
const AS_BAKE: &str = "-spirv -fspv-target-env=vulkan1.2 -fvk-use-dx-layout -fvk-t-shift 0 0 \
                       -fvk-s-shift 128 0 -fvk-b-shift 256 0 -fvk-u-shift 384 0";

#[rustfmt::skip]
const PLANTED: &[Planted] = &[
    edit("ps", "register(t0)", "register(t0, space2)", "binding: `albedo` moves from set 2, binding 0 to set 0, binding 0 [layout.NAME.set.0.bindings = ?]"),
    edit("ps", "register(s0)", "register(s3)", "binding: `bilinear` moves from set 0, binding 131 to set 0, binding 128 [hlsl.shifts.s = 131]"),
    edit("ps", "layers[4]", "layers[2]", "resource: `layers` was an array of 2 and is an array of 4"),
    edit("ps", "layers[4]", "layers[9]", "resource: `layers` was an array of 9 and is an array of 4").harmless(),
    edit("ps", "layers[1].Sample(bilinear, uv)", "1", "resource: `layers` is new: a texture at set 0, binding 1"),
    edit("ps", "albedo", "base", "resource: `base` is now called `albedo`").harmless(),
    edit("ps", "float4 colour : SV_Target0;", "float4 colour : SV_Target0; float4 glow : SV_Target1;", "render_target: the output `SV_Target1` is gone"),
    edit("ps", "float4 colour", "int4 colour", "render_target: the output `SV_Target0` was int4 and is float4"),
    edit("ps", "float3 normal : NORMAL, float2 uv : UV", "float2 uv : UV, float3 normal : NORMAL", "varying: the input `UV` moves from location 0 to location 1 [pipeline = ?]"),
    edit("ps", "float3 normal", "min16float3 normal", "precision: the precision was relaxed in places and is full").harmless(),
    edit("vs", "float bias; float spare;", "float spare; float bias;", "member: `bias` in `Camera` moves from byte 92 to 88"),
    edit("vs", "float bias; float spare;", "float bias; float4 spare;", "member: `spare` in `Camera` moves from byte 96 to 92, but the code does not use it").harmless(),
    edit("vs", "float bias", "int bias", "member: `bias` in `Camera` was int and is float"),
    edit("vs", "bias", "offset", "member: `bias` in `Camera` was called `offset`").harmless(),
    edit("vs", "uint bone", "float bone", "vertex_input: the input `BONE` was float and is uint"),
    edit("vs", "float3 position : POSITION, float3 normal : NORMAL", "float3 normal : NORMAL, float3 position : POSITION", "vertex_input: the input `NORMAL` moves from location 0 to location 1"),
    edit("vs", "float2 uv : UV;", "float2 uv : UV; float fog : FOG;", "varying: the output `FOG` is gone [pipeline = ?]"),
    edit("vs", "float2 uv : UV;", "float2 uv : UV; [[vk::builtin(\"PointSize\")]] float size : PSIZE;", "varying: the output `PointSize` is gone"),
    argument("vs", "-Zpr", "member: `view` in `Camera` was row-major and is column-major [hlsl.args = [\"-Zpr\"]]"),
    edit("cs", "(8, 8, 1)", "(64, 1, 1)", "stage: the workgroup size was 64 x 1 x 1 and is 8 x 8 x 1"),
    edit("cs", "float3 velocity;", "float3 velocity; float mass;", "member: the stride of `before` was 28 and is 24"),
    edit("cs", "RWStructuredBuffer<float4>", "RWBuffer<float4>", "resource: `after` was a storage texel buffer and is a storage buffer"),
    edit("cs", "[numthreads(8, 8, 1)] void main(uint index : SV_GroupIndex) {", "[[vk::constant_id(7)]] const uint FIRST = 1; [numthreads(8, 8, 1)] void main(uint index : SV_GroupIndex) { index += FIRST;", "constant: the host can no longer set `FIRST` [constants = ?]"),
    edit("cs", "float speed =", "float speed = WaveActiveSum(1.0 * index) +", "feature: the code no longer has `GroupNonUniformArithmetic`").harmless(),
    argument("cs", "-fspv-entrypoint-name=simulate", "entry_point: the entry point was called `simulate` and is `main` [entries = ?]"),
    argument("cs", "-fspv-target-env=vulkan1.1", "version: SPIR-V 1.3 is now 1.5, which is for Vulkan 1.2 [spirv.vulkan = \"1.1\"]"),
    argument("ps", "-fspv-target-env=vulkan1.3", "version: SPIR-V 1.6 is now 1.5, which is for Vulkan 1.2 [spirv.vulkan = \"1.3\"]").harmless(),
    Planted { arguments: "-fspv-preserve-bindings", ..edit("cs", "struct Particle", "Texture2D idle : register(t9); struct Particle", "resource: the old code declares resources that it never uses").harmless() },
];

#[test]
fn each_planted_difference_is_found_and_weighed() {
    check_planted("spirv", PLANTED, AS_BAKE);
}

#[test]
fn the_keys_that_are_named_remove_every_break_even_without_names() {
    let (Some(tools), project) = (bake_judges::spirv_tools(), Project::empty()) else { return };
    let arguments = "-spirv -fvk-t-shift 16 0 -fvk-s-shift 32 0 -fvk-u-shift 48 0";
    for stage in ["vs", "ps", "cs"] {
        let Some(code) = dxc(source(stage), &format!("{stage}_6_0"), arguments) else { return };
        let listing = tools.disassemble(&code).unwrap();
        let nameless = listing.lines().filter(|line| !line.contains("Name "));
        let code = tools.assemble(&Vec::from_iter(nameless).join("\n"), "spv1.0").unwrap();
        project.write(&format!("a_{stage}.hlsl"), source(stage));
        project.write(&format!("old/a_{stage}.spv"), code);
    }
    let shaders = "targets = ['spirv']\n[[shader]]\npath = '*.hlsl'\n";
    let first = Comparison::of(project.write("bake.toml", shaders), &["old"]).exits(1);
    let breaking = first.lines("difference").into_iter().filter(|line| line["breaks"] == true);
    let key = |fix: &serde_json::Value| {
        format!("{} = {}\n", fix["key"].as_str().unwrap(), fix["value"].as_str().unwrap())
    };
    let keys = std::collections::BTreeSet::from_iter(breaking.map(|line| key(&line["fix"])));
    let keys = String::from_iter(keys);
    assert_eq!(
        keys,
        "hlsl.packing = \"vulkan\"\nhlsl.shifts.b = 0\nhlsl.shifts.s = 32\nhlsl.shifts.t = 16\n\
         hlsl.shifts.u = 48\nspirv.vulkan = \"1.0\"\n"
    );
    let text = project.run(&["compare", "old"]).stdout;
    assert!(
        text.contains("Breaks a host: spirv binding, in 2 pairs; set `hlsl.shifts.t = 16`"),
        "{text}"
    );
    assert!(text.contains("is for Vulkan 1.2 (a_cs.spv, a_ps.spv, a_vs.spv)"), "{text}");
    Comparison::of(project.write("bake.toml", keys + shaders), &["old"]).exits(0);
}

/// Compares two fragment shaders in GLSL, by way of an exported folder without its reflections.
fn glsl(old: (&str, &str), new: (&str, &str), arguments: &[&str]) -> Comparison {
    let project = Project::new(crate::project::FRAGMENTS);
    project.write("a.frag", fragment(old.0, old.1)).run(&[]).exits(0);
    project.write("old/a.spv", project.spirv("a.frag", &[]).code());
    project.write("a.frag", fragment(new.0, new.1));
    Comparison::of(&project, &[&["old"], arguments].concat())
}

#[test]
fn push_constants_addresses_and_constants_are_compared() {
    let text = |members: &str, id: u32, pushed: &str| {
        format!(
            "#extension GL_EXT_buffer_reference : require
             layout(buffer_reference) readonly buffer Light {{ {members} }};
             layout(constant_id = {id}) const float GAIN = 2;
             layout(push_constant) uniform Draw {{ Light light; {pushed} }};"
        )
    };
    let (old, new) =
        (text("float near, far;", 1, "float a, b;"), text("float far, near;", 2, "float b, a;"));
    let value = "light.far * GAIN * b";
    assert_eq!(
        glsl((&old, value), (&new, value), &[]).exits(1).differences("a.spv", true),
        [
            "member: `b` in the push constants moves from byte 12 to 8",
            "member: `far` in `Light` moves from byte 4 to 0",
            "member: `near` in `Light` moves from byte 0 to 4",
            "constant: the id of `GAIN` was 1 and is 2",
        ]
    );
    let longer = text("float near, far;", 1, "float a, b, c;");
    assert_eq!(
        glsl((&old, value), (&longer, value), &[]).differences("a.spv", true),
        ["member: the push constants grow from 16 to 20 bytes"]
    );
}

#[test]
fn the_same_bytes_under_other_declarations_break_nothing() {
    let old = "layout(binding = 0) uniform Material { vec4 tint; };
               layout(binding = 1) uniform sampler2D albedo;";
    let new = "layout(binding = 0) uniform Material { vec3 rgb; float alpha; };
               layout(binding = 1) uniform texture2D albedo; layout(binding = 1) uniform sampler near;";
    let old = (old, "tint * texture(albedo, vec2(0))");
    glsl(old, (new, "vec4(rgb, alpha) * texture(sampler2D(albedo, near), vec2(0))"), &[]).exits(0);
    let cube = old.0.replace("sampler2D", "samplerCube");
    assert_eq!(
        glsl(old, (&cube, "texture(albedo, tint.xyz)"), &[]).differences("a.spv", true),
        ["resource: `albedo` was a 2D view of float and is a cube view of float"]
    );
}

#[test]
fn a_new_capability_breaks_unless_the_host_has_its_feature() {
    let declared = "layout(location = 0) in float x;";
    let (old, new) = ((declared, "x"), (declared, "sqrt(double(x)) + dFdxFine(x)"));
    let comparison = glsl(old, new, &[]).exits(1);
    assert_eq!(
        comparison.differences("a.spv", true),
        ["feature: the code now has `Float64`, which needs `shaderFloat64`"]
    );
    assert!(comparison.differences("a.spv", false)[0].contains("`DerivativeControl`"));
    glsl(old, new, &["--host-has", "shaderFloat64"]).exits(0);
    glsl(old, new, &["--host-has", "shaderInt64"]).exits(1);
}

#[test]
fn varyings_that_a_pipeline_moves_together_break_nothing() {
    let swapped = source("vs").replace(
        "float3 normal : NORMAL; float2 uv : UV;",
        "float2 uv : UV; float3 normal : NORMAL;",
    );
    let Some(old) = dxc(&swapped, "vs_6_6", AS_BAKE) else { return };
    let shaders = "targets = ['spirv']\n[[shader]]\npath = '*.hlsl'\n";
    let project = Project::new(shaders);
    project.write("a_vs.hlsl", source("vs")).write("b_ps.hlsl", source("ps"));
    Comparison::of(project.write("old/a_vs.spv", old), &["old"]).exits(1);
    project
        .write("bake.toml", format!("{shaders}[[pipeline]]\nshaders = ['a_vs.hlsl', 'b_ps.hlsl']"));
    let notes = Comparison::of(&project, &["old"]).exits(0).differences("a_vs.spv", false);
    assert!(notes.iter().any(|it| it.contains("`UV` moves from location 0 to location 1, but")));
}

#[test]
fn a_buffer_that_bake_declares_as_rows_of_words_is_compared_by_its_members() {
    let text = "cbuffer Clock : register(b0) { double time; uint2 ticks; float a; float b; };
                float4 main() : SV_Position { return ticks.xyxy * a + (float)time * b; }";
    let Some(old) = dxc(text, "vs_6_6", AS_BAKE) else { return };
    let project = Project::new("targets = ['spirv']\n[[shader]]\npath = 'a_vs.hlsl'");
    project.write("old/a_vs.spv", old).write("a_vs.hlsl", text);
    assert!(project.run(&["show", "a_vs.hlsl", "--code"]).stdout.contains("\"rows\""));
    Comparison::of(&project, &["old"]).exits(0);
    project.write("a_vs.hlsl", text.replace("float a; float b;", "float b; float a;"));
    assert_eq!(
        Comparison::of(&project, &["old"]).differences("a_vs.spv", true),
        [
            "member: `a` in `Clock` moves from byte 16 to 20",
            "member: `b` in `Clock` moves from byte 20 to 16"
        ]
    );
}

#[test]
fn ids_that_lose_the_draws_bases_break_although_the_host_has_the_feature() {
    let source = "float4 main(uint draw : SV_InstanceID) : SV_Position { return draw; }";
    let Some(old) = dxc(source, "vs_6_0", AS_BAKE) else { return };
    let config = "targets = ['spirv']\n[[shader]]\npath = 'a_vs.hlsl'\n";
    let project = Project::new(config);
    project.write("a_vs.hlsl", source).write("old/a.spv", old);
    let found = Comparison::of(&project, &["old", "--host-has=shaderDrawParameters"]).exits(1);
    let words = "vertex_input: `SV_InstanceID` now leaves out the draw's base [spirv.vertex_ids = \"vulkan\"]";
    assert_eq!(found.differences("a.spv", true), [words]);
    Comparison::of(&project, &["old", "--host-has=shaderDrawParameters,zeroBases"]).exits(0);
    project.write("bake.toml", format!("{config}spirv.vertex_ids = 'vulkan'"));
    Comparison::of(&project, &["old"]).exits(0);
}

const RAYS: &str = "RaytracingAccelerationStructure scene : register(t0);\nstruct Hit { float t; };\n\
    [shader(\"raygeneration\")] void cast() { Hit hit = (Hit)0; TraceRay(scene, 0, 255, 0, 0, 0, (RayDesc)0, hit); }\n\
    [shader(\"miss\")] void lost(inout Hit hit) { hit.t = 1; }";

#[test]
fn a_library_for_each_entry_point_pairs_only_the_one_that_its_name_gives() {
    let Some(old) = dxc(RAYS, "lib_6_3", AS_BAKE) else { return };
    let config = "targets = ['spirv']\n[[shader]]\npath = 'a.hlsl'\n";
    let project = Project::new(config);
    project.write("a.hlsl", RAYS).write("old/cast.spv", &old).write("old/lost.spv", &old);
    let arguments = ["old", "--pattern={entry}.spv"];
    assert_eq!(Comparison::of(&project, &arguments).exits(0).pairs().len(), 2);

    std::fs::remove_file(project.path("old/lost.spv")).unwrap();
    project.write("bake.toml", format!("{config}stage = 'ray_gen'"));
    assert_eq!(Comparison::of(&project, &arguments).exits(1).unpaired("old"), ["cast.spv:lost"]);
}

#[test]
fn a_ray_tracing_stage_asks_for_no_ray_queries_that_it_lacks() {
    let Some(_) = bake_judges::dxc() else { return };
    let project = Project::new(
        "targets = ['spirv']\nhlsl.back_end = 'spirv'\n[profile.plain]\noptimize = false\n\
         [[shader]]\npath = 'a.hlsl'\nentries.cast = 'ray_gen'",
    );
    for profile in ["dev", "plain"] {
        project.write("a.hlsl", RAYS).run(&["--profile", profile]).exits(0);
        let shader =
            project.library().find("a.hlsl", "cast", &[], bake_cache::Target::Spirv).unwrap();
        assert_eq!(shader.reflection().host.features, ["RayTracingKHR"], "{profile}");
    }
}
