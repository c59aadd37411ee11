//! What Metal needs, and what it lacks.

use bake_interface::{HelperKind, Language, Place, Stage, Target, Type};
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
    assert!(large.text().contains("device const void* spvDescriptorSet8Binding1 [[buffer(1)]]"));

    let mut shader = Shader::case(Stage::Fragment, "unsized-sampler-array.frag");
    let baked = shader.bake(Target::Msl);
    assert_eq!(baked.places(), ["Pick: buffer 0", "atlas: arguments 1 + arguments 2"]);
    assert!(baked.text().contains("Smplr [[buffer(2)]]"));
    shader.msl = Some(Version(2, 0));
    assert_says(&shader.refusal(Target::Msl), &["`atlas`", "version = \"3.0\""]);
}

#[test]
fn slots_are_saved_only_when_they_run_out() {
    let declare = |n| format!("layout(set = 1, binding = {n}) uniform sampler2D s{n};\n");
    let samplers = String::from_iter((0..17).map(declare));
    let reading = |used: std::ops::Range<u32>| {
        let reads = String::from_iter(used.map(|n| format!("c += texture(s{n}, uv);")));
        let main = format!(
            "layout(binding = 0) uniform Push {{ vec2 uv; }};
            layout(location = 0) out vec4 c; void main() {{ c = vec4(0); {reads} }}"
        );
        Shader::glsl(Stage::Fragment, &format!("{samplers}{main}"))
    };
    let places = |used| reading(used).bake(Target::Msl).places();
    assert_eq!(places(15..16), ["Push: buffer 0", "s15: texture 15 + sampler 15"]);
    assert_eq!(places(16..17), ["Push: buffer 0", "s16: texture 16 + sampler 0"]);
    let mut all = reading(0..17);
    let baked = all.bake(Target::Msl);
    assert_eq!(spell(baked.resource("Push").place), "buffer 1");
    assert_eq!(
        baked.resource("s16").sampler_place,
        Some(Place::ArgumentBufferMember { index: 0, id: 33 })
    );
    all.msl = Some(Version(2, 4));
    assert_says(&all.refusal(Target::Msl), &["argument buffer", "MSL 3.0"]);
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
        layout(location = 1) out vec4 _m2; layout(location = 2) out vec4 _m99999999999;
        void main() {
            vec3 rsqrt = powr * 2; half3 = pow(inversesqrt(rsqrt), powr); _m2 = _m99999999999 = vec4(1);
        }";
    for shader in Shader::glsl(Stage::Fragment, hides_a_function).both_ways() {
        shader.bake(Target::Msl);
    }
}

#[test]
fn a_uniform_buffer_shares_a_storage_buffers_argument() {
    for (length, index) in [("", ""), ("[2]", "[1]")] {
        let text = format!(
            "layout(binding = 0) uniform A {{ float x; }} a{length};
            layout(binding = 0) buffer B {{ float x, y; }} b{length};
            void main() {{ b{index}.y = a{index}.x; }}"
        );
        for shader in Shader::glsl(Stage::Compute, &text).both_ways() {
            let baked = shader.bake(Target::Msl);
            assert_eq!(baked.resource("a").place, baked.resource("b").place);
            assert!(!baked.text().contains("constant A"), "{}", baked.text());
        }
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
fn overloads_keep_apart() {
    let text = "layout(binding = 0) uniform sampler2D plain;
        layout(binding = 1) uniform sampler2DShadow shadow;
        layout(location = 0) out float c;
        float read(sampler2D s) { return texture(s, vec2(0)).x; }
        float read(sampler2DShadow s) { return texture(s, vec3(0)); }
        void main() { c = read(plain) + read(shadow); }";
    let [_, unoptimised] = Shader::glsl(Stage::Fragment, text).both_ways();
    assert!(unoptimised.bake(Target::Msl).text().contains("read_overload1("));
}

#[test]
fn a_vec3_takes_twelve_bytes_and_a_row_major_matrix_keeps_its_order() {
    let offsets = [("pose", 0), ("centre", 48), ("radius", 60), ("basis", 64), ("weight", 112)];
    let shader = Shader::case(Stage::Compute, "row-major-and-vec3.comp");
    for target in [Target::Spirv, Target::Dxil, Target::Msl] {
        let block = shader.bake(target).resource("Bodies").block.clone().unwrap();
        let Type::Array { element, stride: 128, .. } = &block.members[0].ty else {
            panic!("{block:?}")
        };
        let Type::Struct(body) = &**element else { panic!("{element:?}") };
        let found: Vec<_> = body.members.iter().map(|it| (it.name.as_str(), it.offset)).collect();
        assert_eq!(found, offsets);
    }
    for shader in shader.both_ways() {
        let mut text = shader.bake(Target::Msl).text().to_owned();
        // Metal's three columns of four are the source's three rows.
        assert!(text.contains("].pose = transpose(float4x3("), "{text}");
        for (member, offset) in offsets {
            text +=
                &format!("static_assert(__builtin_offsetof(Body, {member}) == {offset}, \"\");\n");
        }
        text += "static_assert(sizeof(Body) == 128 && sizeof(Body::centre) == 12, \"\");
            static_assert(__is_same(decltype(Body::pose), float3x4), \"\");";
        let Some(checker) = bake_judges::msl_checker() else { return };
        checker.validate(text.as_bytes()).unwrap();
    }
}

#[test]
fn the_draw_index_has_a_buffer_that_the_reflection_names() {
    let text =
        "layout(binding = 0) uniform B { vec4 p; }; void main() { gl_Position = p * gl_DrawID; }";
    let baked = Shader::glsl(Stage::Vertex, text).bake(Target::Msl);
    let [helper] = &baked.reflection.helpers[..] else { panic!("{:?}", baked.reflection.helpers) };
    assert_eq!((helper.kind, spell(helper.place)), (HelperKind::DrawIndex, "buffer 1".into()));
    assert!(baked.text().contains("spvDrawIndex [[buffer(1)]]"), "{}", baked.text());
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
            "#extension GL_EXT_shader_image_int64 : require\n#extension GL_ARB_gpu_shader_int64 : require\nlayout(binding = 0, r64ui) uniform u64imageBuffer b; void main() { imageStore(b, 0, u64vec4(1)); }",
            "64-bit texels",
        ),
        (
            Stage::Vertex,
            "layout(location = 28) in mat4 m; void main() { gl_Position = m[0]; }",
            "attribute `m`",
        ),
        (
            Stage::Vertex,
            "#extension GL_ARB_gpu_shader_int64 : require\nlayout(location = 0) out int64_t n; void main() { n = 1; }",
            "64-bit varying `n`",
        ),
        (
            Stage::Compute,
            "#extension GL_EXT_shader_atomic_float : require\nshared float sum; void main() { atomicAdd(sum, 1.0); }",
            "floats in threadgroup memory",
        ),
        (
            Stage::Fragment,
            "#extension GL_EXT_fragment_shading_rate : require\nlayout(location = 0) out int c; void main() { c = gl_ShadingRateEXT; }",
            "ShadingRateKHR",
        ),
        (Stage::Vertex, "void main() { gl_CullDistance[0] = 1; }", "CullDistance"),
        (
            Stage::Fragment,
            "layout(binding = 0) uniform sampler1DShadow s; void main() { gl_FragDepth = texture(s, vec3(0)); }",
            "comparison in a 1D texture",
        ),
        (
            Stage::Compute,
            "layout(binding = 0, rgba8) uniform image2DMS i; void main() { imageStore(i, ivec2(0), 1, vec4(1)); }",
            "multisampled image",
        ),
        (
            Stage::Compute,
            "#extension GL_EXT_shader_realtime_clock : require\nlayout(binding = 0) buffer B { uvec2 t; }; void main() { t = clockRealtime2x32EXT(); }",
            "shader clocks",
        ),
        (Stage::TessEval, "layout(triangles) in; void main() {}", "tess_eval stage"),
        (Stage::Miss, "#extension GL_EXT_ray_tracing : require\nvoid main() {}", "miss stage"),
    ];
    for (stage, text, what) in refused {
        let refusal = Shader::glsl(stage, text).refusal(Target::Msl);
        assert_eq!(refusal.severity, Severity::Unsupported);
        assert_says(&refusal, &[what]);
    }
}

#[test]
fn a_matrixs_address_is_refused_where_it_would_lose_the_layout() {
    let Some(tools) = bake_judges::spirv_tools() else { return };
    // A column's address serves as well as its matrix's, unless the matrix is row-major.
    for (rows, order, stride, part, is_refused) in [
        (2, "ColMajor", 8, "%at_matrix %block %zero", false),
        (2, "ColMajor", 16, "%at_matrix %block %zero", true),
        (2, "RowMajor", 8, "%at_matrix %block %zero", true),
        (3, "ColMajor", 16, "%at_matrix %block %zero", true),
        (3, "ColMajor", 16, "%at_column %block %zero %zero", false),
        (2, "RowMajor", 8, "%at_column %block %zero %zero", true),
    ] {
        let text = format!(
            r#"OpCapability Shader
            OpCapability Int64
            OpCapability PhysicalStorageBufferAddresses
            OpMemoryModel PhysicalStorageBuffer64 GLSL450
            OpEntryPoint GLCompute %main "main"
            OpExecutionMode %main LocalSize 1 1 1
            OpMemberDecorate %Block 0 Offset 0
            OpMemberDecorate %Block 0 {order}
            OpMemberDecorate %Block 0 MatrixStride {stride}
            OpMemberDecorate %Block 1 Offset 32
            %void = OpTypeVoid
            %function = OpTypeFunction %void
            %float = OpTypeFloat 32
            %uint = OpTypeInt 32 0
            %ulong = OpTypeInt 64 0
            %column = OpTypeVector %float {rows}
            %matrix = OpTypeMatrix %column 2
            %Block = OpTypeStruct %matrix %ulong
            %at_block = OpTypePointer PhysicalStorageBuffer %Block
            %at_matrix = OpTypePointer PhysicalStorageBuffer %matrix
            %at_column = OpTypePointer PhysicalStorageBuffer %column
            %at_ulong = OpTypePointer PhysicalStorageBuffer %ulong
            %zero = OpConstant %uint 0
            %one = OpConstant %uint 1
            %address = OpConstant %ulong 256
            %main = OpFunction %void None %function
            %start = OpLabel
            %block = OpConvertUToPtr %at_block %address
            %part = OpAccessChain {part}
            %number = OpConvertPtrToU %ulong %part
            %kept = OpAccessChain %at_ulong %block %one
            OpStore %kept %number Aligned 8
            OpReturn
            OpFunctionEnd"#
        );
        let module = tools.assemble(&text, "vulkan1.2").unwrap();
        let shader = Shader::new(Language::Spirv, Stage::Compute, module);
        if is_refused {
            assert_says(&shader.refusal(Target::Msl), &["the buffer address of a matrix"]);
        } else {
            shader.bake(Target::Msl);
        }
    }
}

#[test]
fn an_old_metal_cannot_both_store_and_rasterise() {
    let text =
        "layout(binding = 0) buffer B { int n; }; void main() { n = 1; gl_Position = vec4(1); }";
    let mut shader = Shader::glsl(Stage::Vertex, text);
    assert!(shader.bake(Target::Msl).text().contains("[[position]]"));
    shader.msl = Some(Version(2, 0));
    assert_says(&shader.refusal(Target::Msl), &["both a position and a resource", "2.2"]);
}

#[test]
fn a_gather_with_four_offsets_becomes_four_gathers() {
    for (gather, call) in [
        ("combined, uv", ".gather("),
        ("sampler2D(image, filtering), uv", ".gather("),
        ("sampler2DShadow(image, comparing), uv, 0.5", ".gather_compare("),
    ] {
        let text = format!(
            "layout(binding = 0) uniform sampler2D combined; layout(binding = 1) uniform texture2D image;
            layout(binding = 2) uniform sampler filtering; layout(binding = 3) uniform samplerShadow comparing;
            layout(location = 0) in vec2 uv; layout(location = 0) out vec4 c;
            const ivec2 offsets[4] = {{ {{0, 1}}, {{1, 0}}, {{2, 3}}, {{-4, 5}} }};
            void main() {{ c = textureGatherOffsets({gather}, offsets); }}"
        );
        let bound = Shader::glsl(Stage::Fragment, &text);
        for shader in [bound.clone(), bound.bindless(0, vec![])].map(Shader::both_ways).concat() {
            let baked = shader.bake(Target::Msl);
            let calls: Vec<_> = baked.text().split(call).skip(1).collect();
            assert_eq!(calls.len(), 4, "{}", baked.text());
            for (call, offset) in calls.iter().zip(["(0, 1)", "(1, 0)", "(2, 3)", "(-4, 5)"]) {
                assert!(call.contains(offset) && call.contains(").w"), "{}", baked.text());
            }
        }
    }
}
