//! HLSL that a compiler's own SPIR-V gets wrong. The numbers are those that Direct3D defines.

use bake_interface::{ResourceKind, Scalar, Type};

use self::Compilers::{Both, Dxc};
use crate::harness::{Source, values};

#[derive(PartialEq)]
enum Compilers {
    Dxc,
    Both,
}

/// Runs `body` on one thread. It has `v`, which is (1, 2, 3, 4), and fills `results`.
fn check(compilers: Compilers, (globals, body): (&str, &str), data: &str, expected: &[f64]) {
    let text = format!(
        "{globals}
        StructuredBuffer<float4> given; RWStructuredBuffer<float4> results;
        [numthreads(1, 1, 1)] void main() {{ float4 v = given[0]; {body} }}"
    );
    let data = format!(
        "groups = [1, 1, 1]\nresources.given.values = [1, 2, 3, 4]
        resources.results.length = {}\n{data}",
        expected.len() / 4
    );
    let source = Source::new("meaning.hlsl", text).with("stage = 'compute'").bound_only();
    let source = if compilers == Both { source.with_both_compilers() } else { source };
    let source = if body.contains("double") { source.without_metal() } else { source };
    source.check(&data, &[("results", expected)]);
}

#[test]
fn a_star_between_matrices_multiplies_components() {
    let globals = "static const float2x2 K = float2x2(1, 2, 3, 4);";
    let body = "float2x2 m = float2x2(v), n = mul(m, m) * m; m *= m; float2x2 k = K * K;
        results[0] = float4(n[0], n[1]); results[1] = float4(m[0], k[1]);";
    check(Both, (globals, body), "", &[7., 20., 45., 88., 1., 4., 9., 16.]);
}

#[test]
fn intrinsics_give_what_direct3d_does() {
    // The reference's bytes are 2, 0, 5 and 1, and the source's are 1 to 8. A zero is left out.
    let body = "float e; float mantissa = frexp(-v.z, e); int k = -v.z;
        results[0] = lit(v.x, 0.5, v.z);
        results[1] = msad4(0x01050001 + (uint)v.x, uint2(0x04030201, 0x08070605), uint4(0, 10, 20, 30));
        results[2] = float4(mantissa, e, ldexp(v.z, v.y), sign(-v.x) / 2);
        results[3] = float4(fmod(-5.5, 2.0), mad(k, k, k), countbits(k) / -1, WavePrefixSum(v.w));";
    let expected =
        [[1., 1., 0.125, 1.], [6., 15., 26., 39.], [0.75, 2., 12., 0.], [-1.5, 6., 0., 0.]];
    check(Both, ("", body), "", expected.as_flattened());
}

#[test]
fn an_unsigned_number_is_its_own_absolute_value() {
    let body = "uint u = (int)-v.x; results[0] = abs(u) >> 28;";
    check(Dxc, ("", body), "", &[15.; 4]);
}

#[test]
fn a_compound_assignment_converts_last() {
    let body =
        "int4 n = v * 10; n.x *= 0.5; n[1] /= 2.5; n.z -= v.x / 2; n.w += v.x > 0 ? -0.5 : 9;
        results[0] = n;";
    check(Both, ("", body), "", &[5., 8., 29., 39.]);
}

#[test]
fn output_arguments_are_copied() {
    let globals = "static float total = 1; groupshared float common[2];
        void add(inout float p) { p += 1; total += 10; p += total; }
        void share(out float p) { p = 5; common[1] = 7; }
        void both(inout float p, inout float q) { p += 1; q += 10; }";
    let body = "add(total); share(common[1]); float t = v.x; both(t, t);
        results[0] = float4(total, common[1], t, 0);";
    check(Both, (globals, body), "", &[13., 5., 11., 0.]);
}

#[test]
fn buffers_give_their_sizes_in_bytes() {
    let globals = "struct Part { float3 p; float3x3 m; }; StructuredBuffer<Part> parts; ByteAddressBuffer raw;";
    let body =
        "uint count, stride, bytes; parts.GetDimensions(count, stride); raw.GetDimensions(bytes);
        results[0] = float4(count, stride, bytes, v.x);";
    let data = "resources.parts.length = 5\nresources.raw.length = 8";
    check(Both, (globals, body), data, &[5., 48., 32., 1.]);
}

#[test]
fn a_member_may_lie_in_a_matrix_s_padding() {
    let globals = "struct Inner { row_major float2x2 pair[2]; float y; };
        cbuffer Rig { row_major float4x3 m; float z; Inner inner; float w; };
        struct Push { row_major float2x3 p; float q; };
        [[vk::push_constant]] ConstantBuffer<Push> push;";
    let body = "results[0] = float4(m[(int)v.z], z); results[1] = float4(mul(v, m), w);
        Inner copy = inner; results[2] = float4(copy.pair[(int)v.x][1], copy.y, push.p[1].z + push.q);";
    let counting: Vec<u32> = (1..=23).collect();
    let data = format!(
        "resources.Rig.values = {counting:?}\npush_constants.values = {:?}",
        &counting[..7]
    );
    let expected = [10., 11., 12., 13., 70., 80., 90., 23., 20., 21., 22., 13.];
    check(Both, (globals, body), &data, &expected);
}

#[test]
fn a_matrix_with_a_member_in_its_padding_is_reflected_as_declared() {
    let text = "cbuffer Rig { row_major float4x3 m; float z; bool on; };
        float4 main() : SV_Target { return float4(m[3], z) * on; }";
    let source = Source::new("rig.hlsl", text).with("stage = 'fragment'").bound_only();
    for bake in source.with_both_compilers().bakes().into_iter().flatten() {
        let rig = &bake.shader.reflection.resources[0];
        let members = &rig.block.as_ref().unwrap().members;
        assert_eq!(rig.kind, ResourceKind::UniformBuffer);
        assert_eq!(Vec::from_iter(members.iter().map(|member| member.offset)), [0, 60, 64]);
        assert!(matches!(members[0].ty, Type::Matrix { rows: 4, columns: 3, row_major: true, .. }));
        assert_eq!(members[2].ty, Type::Scalar { scalar: Scalar::Bool });
    }
}

#[test]
fn a_boolean_may_follow_a_matrix_of_one_row() {
    let source =
        ("cbuffer Rig { float1x3 row; bool on; };", "results[0] = float4(row[0], on) * v;");
    let data = "resources.Rig.members = { row = [5, 6, 7], on = [1] }";
    check(Dxc, source, data, &[5., 12., 21., 4.]);
}

#[test]
fn any_scalar_fills_a_matrix() {
    let globals = "typedef float2x2 M; typedef M Again; static const int N = 5;
        static const M K = (M)(N + 1); struct Holder { float4x4 m; int n; };";
    let casts = [
        ("(float4x4)0", 0.),
        ("(float2x2)1", 1.),
        ("(Again)-2", -2.),
        ("(float3x2)3u", 3.),
        ("(half2x2)true", 1.),
        ("(double2x2)4", 4.),
        ("(matrix<float, 2, 3>)N", 5.),
        ("K", 6.),
        ("(M)(N >= 2)", 1.),
        ("(M)(int)-7.5", -7.),
        ("(M)(N) - (M)2", 3.),
        ("(M)7 / 2", 3.5),
        ("(M)2.5e-1 + (M).5", 0.75),
        ("(M)max(N, 8)", 8.),
        ("(M)int2(8, 9).y", 9.),
        ("(M)(int)v.z", 3.),
        ("(M)v", 3.),
        ("(M)float3x3(v, v, 0)", 4.),
        ("(M)mul(M(v), M(v))", 15.),
        ("((Holder)2).m", 2.),
    ];
    let lines = casts.iter().enumerate();
    let body: String =
        lines.map(|(at, (cast, _))| format!("results[{at}] = (float)({cast})[1][0];\n")).collect();
    check(Both, (globals, &body), "", casts.map(|(_, value)| [value; 4]).as_flattened());
}

#[test]
fn a_gather_with_four_offsets_takes_each_component_from_its_own_footprint() {
    // A texel holds 1 + x + 16y. With no offset, the footprint is (0, 1), (1, 1), (1, 0), (0, 0).
    let globals = "Texture2D<float4> map; SamplerState plain;
        Texture2D<float> depths; SamplerComparisonState less;";
    let body = "float2 uv = float2(1.0 / 16, 1.0 / 4); int2 none = 0;
        results[0] = map.GatherRed(plain, uv, int2(0, 0), int2(0, 0), int2(0, 0), int2(0, 0));
        results[1] = map.GatherRed(plain, uv, int2(1, 0), int2(0, 1), int2(12, 0), int2(3, 2));
        results[2] = map.GatherRed(plain, uv, int2(v.x, 0), int2(0, v.x), none, int2(v.zy));
        results[3] = depths.GatherCmpRed(less, 0.5, 0.5, int2(0, 0), int2(0, 0), int2(0, 0), int2(0, 0));";
    let data = format!(
        "resources.map = {{ format = 'r32f', size = [16, 4, 1], levels = 1, values = {:?} }}
        resources.depths = {{ size = [2, 2, 1], levels = 1, values = [0.25, 0.75, 0.75, 0.25] }}",
        Vec::from_iter(1..=64)
    );
    let expected =
        [[17., 18., 2., 1.], [18., 34., 14., 36.], [18., 34., 2., 36.], [1., 0., 1., 0.]];
    check(Both, (globals, body), &data, expected.as_flattened());
}

#[test]
fn a_constant_that_is_not_static_is_the_host_s_to_set() {
    let globals =
        "const float given_one = 2, second = 3; const float bare; static const float own = 4;";
    let body = "results[0] = float4(given_one, second, bare, own) * v;";
    check(Both, (globals, body), "resources.'$Globals'.values = [5, 6, 7]", &[5., 12., 21., 16.]);
}

#[test]
fn a_wave_compares_vectors_component_by_component() {
    let text = "RWStructuredBuffer<float4> results;
        [numthreads(2, 1, 1)] void main(uint t : SV_GroupIndex) {
            results[t] = WaveActiveAllEqual(uint4(1, t, 2, t));
            results[t + 2] = float4(WaveActiveAllEqual(float2(t, 3)), WaveActiveAllEqual(t), WaveActiveAllEqual(t < 2));
        }";
    let expected = [[1., 0., 1., 0.], [1., 0., 1., 0.], [0., 1., 0., 1.], [0., 1., 0., 1.]];
    let source = Source::new("wave.hlsl", text).with("stage = 'compute'").bound_only();
    let data = "groups = [1, 1, 1]\nresources.results.length = 4";
    source.with_both_compilers().check(data, &[("results", expected.as_flattened())]);
}

#[test]
fn a_pixel_reads_its_coverage() {
    let entries = [
        "float4 main(uint c : SV_Coverage) : SV_Target { return c + 2; }",
        "float4 main(const uint c : SV_Coverage, out uint o : SV_Coverage) : SV_Target { o = c; return c + 2; }",
        "float4 main(inout uint c : SV_Coverage) : SV_Target { return c + 2; }",
        "struct In { float4 p : SV_Position; uint c : SV_Coverage; };
        struct Out { float4 colour : SV_Target; uint c : SV_Coverage; };
        Out main(In i) { Out o; o.colour = i.c + 4 * i.p.x; o.c = i.c; return o; }",
    ];
    for text in entries {
        let source = Source::new("coverage.hlsl", text).with("stage = 'fragment'");
        source.with_both_compilers().check(
            "size = [1, 1]\ninputs.Position = [[-1, -1, 0, 1], [3, -1, 0, 1], [-1, 3, 0, 1]]",
            &[("location 0", &[3.; 4])],
        );
    }
}

#[test]
fn a_patch_constant_function_reads_the_output_patch() {
    let text = r#"struct Point { float height : HEIGHT; };
        struct Patch { float edges[3] : SV_TessFactor; float inside : SV_InsideTessFactor; };
        Patch constants(const OutputPatch<Point, 3> made) {
            Patch patch;
            for (int i = 0; i < 3; i++) patch.edges[i] = made[i].height;
            patch.inside = made[0].height + made[2].height;
            return patch;
        }
        [domain("tri")] [partitioning("integer")] [outputtopology("triangle_cw")]
        [outputcontrolpoints(3)] [patchconstantfunc("constants")]
        Point main(CONST InputPatch<Point, 3> given, CONST uint id : SV_OutputControlPointID, uint patch : SV_PrimitiveID) {
            Point made; made.height = given[id].height * 2 + patch; return made;
        }"#;
    for qualifier in ["", "const"] {
        let source = Source::new("patch.tesc.hlsl", text.replace("CONST", qualifier));
        let data = "patch_vertices = 3\ninputs.0 = [[1], [2], [4], [5], [6], [7]]";
        source.with_both_compilers().check_with(data, |_, outcome| {
            // A triangle leaves the last of each patch's four levels unused.
            let levels = values(outcome, "TessLevelOuter");
            let edges = Vec::from_iter(levels.chunks(levels.len() / 2).map(|patch| &patch[..3]));
            Vec::from_iter((edges != [[2., 4., 8.], [11., 13., 15.]]).then(|| format!("{edges:?}")))
        });
    }
}

#[test]
fn an_inner_index_stays_in_its_element() {
    let globals = "struct S { float w[4]; }; StructuredBuffer<S> s;";
    let body = "int j = -v.x; results[0] = float4(s[0].w[j + 4], s[1].w[2 * j + 4], s[j + 2].w[j + 1], 0);";
    let data = "resources.s.values = [1, 2, 3, 4, 5, 6, 7, 8]";
    check(Both, (globals, body), data, &[4., 7., 5., 0.]);
}
