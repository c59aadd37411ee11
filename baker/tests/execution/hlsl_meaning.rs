//! HLSL that a compiler's own SPIR-V gets wrong. The numbers are those that Direct3D defines.

use bake_interface::{ResourceKind, Scalar, Type};

use self::Compilers::{Both, Dxc};
use crate::harness::Source;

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
