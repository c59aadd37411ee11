//! HLSL for which glslang's own SPIR-V does not give Direct3D's result.

use bake_interface::Target;

use crate::harness::{Exported, Source};

/// Runs `body` on one thread. It has `v`, which is (1, 2, 3, 35), and fills `results`.
fn check(globals: &str, body: &str, expected: &[f64]) {
    let text = format!(
        "{globals}
        StructuredBuffer<uint4> given; RWStructuredBuffer<int4> results;
        [numthreads(1, 1, 1)] void main() {{ uint4 v = given[0]; {body} }}"
    );
    let data = format!(
        "groups = [1, 1, 1]\nresources.given.values = [1, 2, 3, 35]\nresources.results.length = {}",
        expected.len() / 4
    );
    let source = Source::new("builtin.hlsl", text).with("stage = 'compute'").bound_only();
    source.with_the_builtin_compiler().check(&data, &[("results", expected)]);
}

#[test]
fn a_static_variable_starts_as_zero() {
    let globals = "struct Pair { int a; bool b; };
        static uint total; static float4 sums[3]; static Pair pair; static uint next = total + 5;
        int count() { static int calls; return ++calls; }";
    let body = "count(); sums[v.y].y = 9;
        results[0] = int4(total + 1, sums[v.x].y + 2, pair.a + pair.b + next, count());";
    check(globals, body, &[1., 2., 5., 2.]);
}

#[test]
fn a_shift_uses_the_low_bits_of_its_count() {
    let body = "uint n = v.y; n <<= 33;
        results[0] = int4(v.x << 35, 1u << 35, -64 >> v.w, n);
        results[1] = int4(v.xy << v.w, (v.xy * 16) >> uint2(1, 34));";
    check("", body, &[8., 8., -8., 4., 8., 16., 8., 8.]);
}

#[test]
fn a_negative_number_has_a_square() {
    let body = "float3 x = -(float3)v.xyz; results[0] = int4(pow(x, 2), pow(x.z, 2.0));";
    check("", body, &[1., 4., 9., 9.]);
}

#[test]
fn an_output_argument_in_parentheses_is_copied() {
    let globals =
        "static float total = 1; void add(inout float p) { p += 1; total += 10; p += total; }";
    check(globals, "add((total)); results[0] = total * v.x;", &[13.; 4]);
}

#[test]
fn conversions_and_tests_of_vectors_keep_their_meaning() {
    let body = "float2 at = float2(1.5, -2.5) * v.x; uint2 bits = uint2(0, 4) - v.x;
        results[0] = int4(float2(int2(at)) * 2, float2(int2(bits)));
        results[1] = int4(isnan(asfloat(uint2(0x7fc00000u, 0) + v.x)), sign(v.w), sign(bits.x));";
    check("", body, &[2., -4., -1., 3., 1., 0., 1., 1.]);
}

#[test]
fn precise_reaches_into_called_functions() {
    let globals = "float absorbed(float large, float small) { return (large + small) - large; }";
    let body = "precise float kept = absorbed(1e8 * v.x, v.x); results[0] = int4(kept, v.xyz);";
    check(globals, body, &[0., 1., 2., 3.]);
}

#[test]
fn a_precise_member_makes_what_it_comes_from_precise() {
    let text = "cbuffer View { float4x4 toClip; float3 scale; float3 shift; };
        struct Placed { precise float4 at : SV_Position; };
        float4 place(float3 at) { return mul(toClip, float4(at * scale + shift, 1)); }
        Placed main(float3 at : POSITION) { Placed placed; placed.at = place(at); return placed; }";
    let config = "hlsl.compiler = 'builtin'\n[[shader]]\nname = 'place'\npath = 'place_vs.hlsl'";
    let exported = Exported::new(&[("place_vs.hlsl", text)], config);
    let Some(validator) = bake_judges::dxil_validator() else { return };
    let listing = validator.disassemble(&exported.shader("place.main", Target::Dxil).code);
    assert!(listing.contains("fmul") && !listing.contains(" fast "), "{listing}");
}
