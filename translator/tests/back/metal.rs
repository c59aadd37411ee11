//! What Metal needs, and what it lacks.

use bake_interface::{Language, Stage, Target};
use bake_translator::{Severity, Version};

use crate::shader::{Shader, assert_says, case_text, spell};

#[test]
fn a_buffers_index_does_not_depend_on_what_is_used() {
    let shader = Shader::case(Stage::Vertex, "buffers-of-two-sets.vert");
    assert_eq!(shader.bake(Target::Msl).places(), ["Skin: buffer 0", "View: buffer 1"]);
    let text = String::from_utf8(case_text("buffers-of-two-sets.vert")).unwrap();
    let baked = Shader::new(Language::Glsl, Stage::Vertex, text.replace("#ifndef", "#ifdef"))
        .bake(Target::Msl);
    assert_eq!(baked.places(), ["View: buffer 1"]);
    assert_eq!(spell(baked.reflection.push_constants.unwrap().place), "buffer 30");
}

#[test]
fn large_and_unsized_arrays_get_argument_buffers() {
    let large = Shader::case(Stage::Fragment, "large-texture-array.frag").bake(Target::Msl);
    assert_eq!(large.places(), ["Pick: buffer 0", "atlas: arguments 1", "smoothing: sampler 0"]);
    assert!(large.text().contains("device const void* spvDescriptorSet0Binding1 [[buffer(1)]]"));

    let mut shader = Shader::case(Stage::Fragment, "unsized-sampler-array.frag");
    let baked = shader.bake(Target::Msl);
    assert_eq!(baked.places(), ["Pick: buffer 0", "atlas: arguments 1 + arguments 2"]);
    assert!(baked.text().contains("Smplr [[buffer(2)]]"));
    shader.msl = Version(2, 0);
    assert_says(&shader.refusal(Target::Msl), &["`atlas`", "version = \"3.0\""]);
}

#[test]
fn a_resource_past_the_last_slot_is_refused() {
    let samplers: String =
        (0..17).map(|n| format!("layout(binding = {n}) uniform sampler2D s{n};\n")).collect();
    let reading = |n: u32| {
        let main = format!(
            "layout(location = 0) out vec4 c; void main() {{ c = texture(s{n}, vec2(0)); }}"
        );
        Shader::glsl(Stage::Fragment, &format!("{samplers}{main}"))
    };
    assert_eq!(reading(15).bake(Target::Msl).places(), ["s15: texture 15 + sampler 15"]);
    assert_says(&reading(16).refusal(Target::Msl), &["16 sampler slots", "`s16`"]);
}

#[test]
fn names_keep_clear_of_metals() {
    for shader in Shader::case(Stage::Fragment, "metal-keywords.frag").both_ways() {
        let baked = shader.bake(Target::Msl);
        assert_eq!(baked.reflection.entry_point, "main0");
        assert!(baked.text().contains(" main0("));
        assert_eq!(baked.resource("vertex").block.as_ref().unwrap().members[0].name, "constant");
        assert_eq!(spell(baked.resource("texture2d").place), "texture 0");
    }
    let hides_a_function = "layout(location = 0) in vec3 powr; layout(location = 0) out vec3 half3;
        void main() { vec3 rsqrt = powr * 2; half3 = pow(inversesqrt(rsqrt), powr); }";
    for shader in Shader::glsl(Stage::Fragment, hides_a_function).both_ways() {
        shader.bake(Target::Msl);
    }
}

#[test]
fn discard_leaves_the_shader() {
    let in_a_function = "layout(location = 0) out float c;
        void test(float x) { if (x < 1) discard; }
        void main() { test(gl_FragCoord.x); c = 1; }";
    let shaders = [
        Shader::case(Stage::Fragment, "discard-before-loop.frag"),
        Shader::glsl(Stage::Fragment, in_a_function),
    ];
    for shader in shaders.into_iter().flat_map(Shader::both_ways) {
        let baked = shader.bake(Target::Msl);
        let (_, after) = baked.text().split_once("discard_fragment();").unwrap();
        assert!(after.trim_start().starts_with("return out;"), "{}", baked.text());
    }
}

#[test]
fn a_vec3_takes_twelve_bytes() {
    let baked = Shader::case(Stage::Compute, "row-major-and-vec3.comp").bake(Target::Msl);
    assert!(baked.text().contains("packed_float3 centre;"), "{}", baked.text());
}

#[test]
fn the_reflection_says_which_options_the_host_must_set() {
    let host = |text| Shader::glsl(Stage::Vertex, text).bake(Target::Msl).reflection.host;
    let plain = host("void main() { gl_Position = vec4(1); }");
    assert!(!plain.preserve_invariance && !plain.precise_math);
    let exact = host(
        "invariant gl_Position; layout(location = 0) in float x;
        void main() { gl_Position = vec4(isnan(x)); }",
    );
    assert!(exact.preserve_invariance && exact.precise_math);
}

#[test]
fn what_metal_lacks_is_refused_by_name() {
    let refused = [
        (
            Stage::Geometry,
            "layout(points) in; layout(points, max_vertices = 1) out; void main() {}",
            "geometry stage",
        ),
        (
            Stage::Compute,
            "layout(binding = 0) buffer B { double d; }; void main() { d *= 3; }",
            "64-bit floats",
        ),
        (
            Stage::Compute,
            "layout(binding = 0, r32ui) uniform uimage2D heads; void main() { imageAtomicAdd(heads, ivec2(0), 1); }",
            "`heads` needs MSL 3.1",
        ),
        (
            Stage::Fragment,
            "#extension GL_EXT_fragment_shading_rate : require\nlayout(location = 0) out int c; void main() { c = gl_ShadingRateEXT; }",
            "ShadingRateKHR",
        ),
    ];
    for (stage, text, what) in refused {
        let refusal = Shader::glsl(stage, text).refusal(Target::Msl);
        assert_eq!(refusal.severity, Severity::Unsupported);
        assert_says(&refusal, &[what]);
    }
}

#[test]
fn an_old_metal_cannot_both_store_and_rasterise() {
    let text =
        "layout(binding = 0) buffer B { int n; }; void main() { n = 1; gl_Position = vec4(1); }";
    let mut shader = Shader::glsl(Stage::Vertex, text);
    assert!(shader.bake(Target::Msl).text().contains("[[position]]"));
    shader.msl = Version(2, 0);
    assert_says(&shader.refusal(Target::Msl), &["both a position and a resource", "2.2"]);
}
