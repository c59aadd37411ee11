//! Small edits of one shader that keep most of its interface, and the like edits that are harmless.

use super::{Comparison, dxc};
use crate::project::Project;

/// A source with `$` in it, what the old and the new have there, and a part of a difference that
/// breaks a host. That is empty if nothing may break.
type Case = (&'static str, &'static str, &'static str, &'static str);

fn check(project: &Project, cases: &[Case], profile: &str) {
    let comparison = Comparison::of(project, &["old", "--profile", profile]);
    assert_eq!(comparison.pairs().len(), cases.len());
    let fault = |(index, (_, old, new, expected)): (usize, &Case)| {
        let found = comparison.differences(&format!("case{index}.o"), true);
        let is_right = match *expected {
            "" => found.is_empty(),
            _ => found.iter().any(|it| it.contains(expected)),
        };
        (!is_right).then(|| format!("`{old}` to `{new}` in {profile}: {found:?}"))
    };
    let faults = Vec::from_iter(cases.iter().enumerate().filter_map(fault));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Each source starts with its extension. The old files are bake's, without reflections.
fn glsl(cases: &[Case], old_profile: &str) {
    let project = Project::new("targets = ['spirv']\n[[shader]]\npath = 'case*'\n");
    let write = |index: usize, source: &str, part: &str| {
        let (extension, source) = source.split_once(' ').unwrap();
        let name = format!("case{index}.{extension}");
        project.write(&name, format!("#version 450\n{}", source.replace('$', part)));
        name
    };
    let names = Vec::from_iter(cases.iter().enumerate().map(|(at, it)| write(at, it.0, it.1)));
    project.run(&["--profile", old_profile]).exits(0);
    for (index, name) in names.iter().enumerate() {
        project.write(&format!("old/case{index}.o"), project.spirv(name, &[]).code());
        write(index, cases[index].0, cases[index].2);
    }
    check(&project, cases, "dev");
}

/// Pixel and geometry shaders, whose old files are DXC's.
fn hlsl(cases: &[Case], target: &str, arguments: &str) {
    let project = Project::new(&format!(
        "targets = ['{target}']\nhlsl.shifts = {{ t = 0, s = 0, b = 0, u = 0 }}\n\
         [[shader]]\npath = '*.hlsl'\n"
    ));
    for (index, (source, old, new, _)) in cases.iter().enumerate() {
        let profile = if source.contains("maxvertexcount") { "gs" } else { "ps" };
        let code = dxc(&source.replace('$', old), &format!("{profile}_6_6"), arguments);
        let Some(code) = code else { return };
        project.write(&format!("old/case{index}.o"), code);
        project.write(&format!("case{index}_{profile}.hlsl"), source.replace('$', new));
    }
    check(&project, cases, "dev");
    check(&project, cases, "release");
}

const VULKAN: &str = "-spirv -fspv-target-env=vulkan1.2 -fvk-use-dx-layout";

#[test]
#[rustfmt::skip]
fn hlsl_buffers_samplers_and_primitives_are_compared_on_both_targets() {
    const BUFFER: &str = "StructuredBuffer<$> s : register(t0);
        float4 main(nointerpolation uint i : I) : SV_Target { return s[i].x; }";
    const ANY: &str = "Texture2D t : register(t0); $
        float4 main(float2 uv : UV) : SV_Target { return VALUE; }";
    const STREAM: &str = "struct V { float4 p : SV_Position; };
        [maxvertexcount(3)] void main(point V v[1], inout $Stream<V> s) { s.Append(v[0]); }";
    let cases = [
        (BUFFER, "float4", "float2", "the stride of `s` was 16 and is 8"),
        (BUFFER, "uint", "uint4", "the stride of `s` was 4 and is 16"),
        (BUFFER, "uint3", "uint4", "the stride of `s` was 12 and is 16"),
        (BUFFER, "uint", "float", "was uint[] and is float[]"),
        (BUFFER, "uint3", "uint3", ""),
        (BUFFER, "uint", "int", ""),
        (ANY, "cbuffer C : register(b1) { float4 tint, fog; };\n#define VALUE tint",
            "cbuffer C : register(b1) { float4 tint, glow, fog; };\n#define VALUE glow", "`glow` in `C` is new"),
        (ANY, "SamplerState s : register(s1);\n#define VALUE t.Sample(s, uv)",
            "SamplerComparisonState s : register(s1);\n#define VALUE t.SampleCmp(s, uv, 0)", "was a sampler and is a comparison sampler"),
        (ANY, "ByteAddressBuffer b : register(t1);\n#define VALUE b.Load(4)",
            "ByteAddressBuffer b : register(t1);\n#define VALUE b.Load<float4>(16)", ""),
        (STREAM, "Triangle", "Point", "the output primitive was triangles and is points"),
        (STREAM, "Line", "Line", ""),
    ];
    hlsl(&cases, "spirv", VULKAN);
    hlsl(&cases, "dxil", "");
}

#[test]
#[rustfmt::skip]
fn a_raw_buffer_has_no_stride_or_type_to_differ_in() {
    const SOURCE: &str = "$\nfloat4 main(nointerpolation uint i : I) : SV_Target { return VALUE; }";
    const RAW: &str = "ByteAddressBuffer b : register(t0);\n#define VALUE b.Load4(i)";
    hlsl(&[
        (SOURCE, RAW, "StructuredBuffer<float4> b : register(t0);\n#define VALUE b[i]", ""),
        (SOURCE, "StructuredBuffer<uint4> b : register(t0);\n#define VALUE b[i]", RAW, ""),
    ], "spirv", VULKAN);
}

#[test]
#[rustfmt::skip]
fn layouts_are_compared_with_or_without_names() {
    const ARRAY: &str = "frag layout(binding = 0) buffer B { $ v[]; }; layout(location = 0) out vec4 o;
        void main() { o = vec4(v[int(gl_FragCoord.x)][0]); }";
    const BLOCK: &str = "frag layout($ }; layout(location = 0) out vec4 o; void main() { o = vec4(id); }";
    let cases = [
        (ARRAY, "vec2", "vec4", "was 8 and is 16"),
        (ARRAY, "uvec4", "uvec2", "was 16 and is 8"),
        (ARRAY, "vec4", "mat4", "was 16 and is 64"),
        (ARRAY, "vec4", "vec3", ""),
        (BLOCK, "binding = 0) uniform U { uint id;", "binding = 0) uniform U { mat4 m; uint id;", "`id`"),
        (BLOCK, "binding = 0) uniform U { uvec4 id;", "binding = 0) uniform U { vec4 id;", "was uint4 and is float4"),
        (BLOCK, "binding = 0) uniform U { vec4 rgb;\n#define id rgb\n", "binding = 0) uniform U { vec3 rgb; float id;", ""),
        (BLOCK, "push_constant) uniform U { uint id;", "push_constant) uniform U { float id;", "was uint and is float"),
        (BLOCK, "push_constant) uniform U { layout(offset = 64) vec4 id;", "push_constant) uniform U { mat4 m; vec4 id;", "started at byte 64 and start at 0"),
    ];
    glsl(&cases, "dev");
    glsl(&cases, "release");
}

#[test]
#[rustfmt::skip]
fn what_the_old_code_only_declared_still_has_its_place() {
    const SOURCE: &str = "$\nfloat4 main() : SV_Target { return VALUE; }";
    const IDLE: &str = "[[vk::constant_id(0)]] const int A = 1;\n#define VALUE 0";
    hlsl(&[
        (SOURCE, "Texture2D a : register(t0); Texture2D b : register(t1);\n#define VALUE a.Load(0)",
            "Texture2D a : register(t1); Texture2D b : register(t0);\n#define VALUE b.Load(0)", "`b` moves from set 0, binding 1 to set 0, binding 0"),
        (SOURCE, IDLE, "[[vk::constant_id(0)]] const float B = 1;\n#define VALUE B", "`A` was int and is float"),
        (SOURCE, IDLE, "[[vk::constant_id(1)]] const int A = 1;\n#define VALUE A", "the id of `A` was 0 and is 1"),
        (SOURCE, IDLE, "[[vk::constant_id(0)]] const int A = 1;\n#define VALUE A", ""),
    ], "spirv", &format!("{VULKAN} -O0 -fspv-preserve-bindings"));
}

#[test]
#[rustfmt::skip]
fn modes_samplers_and_outputs_of_glsl_are_compared() {
    const GROUP: &str = "comp layout($) in; layout(binding = 0) buffer B { uint v[]; };
        void main() { v[gl_GlobalInvocationID.x] = 1; }";
    const SHADOW: &str = "frag layout(location = 0) out vec4 o; layout(binding = 0) uniform sampler2D$(0))); }";
    const PLAIN: &str = " s; void main() { o = vec4(texture(s, vec2";
    const COMPARING: &str = "Shadow s; void main() { o = vec4(texture(s, vec3";
    const TARGETS: &str = "frag layout(location = 0) out vec4 o[2]; void main() { o[0] = vec4(1); $ }";
    const FEEDBACK: &str = "vert layout(location = 0, $) out vec4 a; void main() { a = vec4(1); }";
    const POINTS: &str = "tese layout(triangles $) in; void main() { gl_Position = gl_TessCoord.xyzz; }";
    glsl(&[
        (GROUP, "local_size_x_id = 0, local_size_y_id = 1", "local_size_x_id = 1, local_size_y_id = 0", "width was 0 and is 1"),
        (GROUP, "local_size_x_id = 0", "local_size_y_id = 0", "width was 0 and is not stated"),
        (GROUP, "local_size_x = 8", "local_size_x = 8, local_size_x_id = 0", ""),
        (SHADOW, PLAIN, COMPARING, "was a sampler and is a comparison sampler"),
        (SHADOW, COMPARING, PLAIN, "was a comparison sampler and is a sampler"),
        (TARGETS, "o[1] = vec4(1);", "", "the output `o` is gone"),
        (TARGETS, "o[1] = vec4(1);", "o = vec4[](vec4(0), vec4(1));", ""),
        (FEEDBACK, "xfb_offset = 0", "xfb_buffer = 1, xfb_offset = 0", "of 16 in buffer 1"),
        (FEEDBACK, "xfb_offset = 0, xfb_stride = 32", "xfb_offset = 16", "at byte 16 of 32"),
        (FEEDBACK, "xfb_offset = 0", "xfb_offset = 0, xfb_stride = 32", "at byte 0 of 32"),
        (FEEDBACK, "xfb_offset = 0", "xfb_offset = 0, xfb_stride = 16", ""),
        (POINTS, "", ", point_mode", "the point mode was not stated and is on"),
    ], "dev");
}
