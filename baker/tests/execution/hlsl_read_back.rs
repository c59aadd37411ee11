//! What the DXIL reader must work out again, since DXIL has only rows, offsets and lanes.

use bake_interface::Target;

use crate::harness::{CLEAR, Source, values};

fn compute(text: &str) -> Source {
    Source::new("a.hlsl", text).with("stage = 'compute'")
}

/// The row that an index gives could be in any of these arrays.
#[test]
fn a_run_time_index_finds_its_member_of_a_constant_buffer() {
    let text = "cbuffer C { float4 a[2]; uint4 b[2]; float4x4 m; float4 c[2]; uint which; };
        RWStructuredBuffer<float> o;
        [numthreads(2, 1, 1)] void main(uint t : SV_GroupIndex) {
            o[t] = a[t].y; o[2 + t] = b[1 - t].z; o[4 + t] = m[1][t + which]; o[6 + t] = c[t].w;
            o[8 + t] = t == which ? a[t].x : c[t].x;
        }";
    let data = "groups = [1, 1, 1]\nresources.o.length = 10\n[resources.C.members]
        a = [1, 2, 3, 4, 5, 6, 7, 8]\nb = [11, 12, 13, 14, 15, 16, 17, 18]\nwhich = [1]
        m = [0, 0, 0, 0, 21, 22, 23, 24, 0, 0, 0, 0, 0, 0, 0, 0]\nc = [31, 32, 33, 34, 35, 36, 37, 38]";
    let expected = [2., 6., 17., 13., 22., 23., 34., 38., 31., 5.];
    compute(text).check(data, &[("o", &expected)]);
}

#[test]
fn a_member_starts_in_the_padding_of_a_matrix() {
    let text = "cbuffer C { float2x2 m; float z; row_major float3x3 r; float w; };
        RWStructuredBuffer<float> o;
        [numthreads(2, 1, 1)] void main(uint t : SV_GroupIndex) {
            o[t] = m[t][1] + z; o[2 + t] = r[2][t + 1] + w;
        }";
    let data = "groups = [1, 1, 1]\nresources.o.length = 4\n[resources.C.members]
        m = [1, 2, 3, 4]\nz = [10]\nr = [0, 0, 0, 0, 0, 0, 5, 6, 7]\nw = [20]";
    compute(text).check(data, &[("o", &[12., 14., 26., 27.])]);
}

/// The buffer is declared once for each width, and a read must see the write through the other.
#[test]
fn a_raw_buffer_is_written_and_read_in_two_widths() {
    let text = "RWByteAddressBuffer o;
        [numthreads(1, 1, 1)] void main() {
            o.Store2(0, uint2(3, 4));
            o.Store<uint64_t>(8, o.Load<uint64_t>(0) * 2);
            o.Store(16, o.Load(12) + 1);
        }";
    compute(text)
        .check("groups = [1, 1, 1]\nresources.o.length = 5", &[("o", &[3., 4., 6., 8., 9.])]);
}

#[test]
fn a_quad_in_a_compute_shader_is_a_square() {
    let text = "RWStructuredBuffer<uint> o;
        [numthreads(4, 2, 1)] void main(uint2 at : SV_GroupThreadID) {
            o[at.y * 4 + at.x] = QuadReadAcrossY(at.y * 10 + at.x) * 100 + QuadReadAcrossX(at.x);
        }";
    let expected = [1001., 1100., 1203., 1302., 1., 100., 203., 302.];
    compute(text).check("groups = [1, 1, 1]\nresources.o.length = 8", &[("o", &expected)]);
}

#[test]
fn a_discarded_pixel_is_left_out_of_a_wave_s_sum() {
    let text = "float main(float4 p : SV_Position) : SV_Target {
        if (p.x > 1) discard;
        return WaveActiveSum(p.y) + 10 * WaveActiveCountBits(true);
    }";
    let source = Source::new("a.hlsl", text).with("stage = 'fragment'");
    source.check("size = [2, 2]", &[("location 0", &[22., CLEAR, 22., CLEAR])]);
}

/// DXC sums these turns by a formula, in integers of 33 bits.
#[test]
fn a_loop_is_counted_in_an_odd_number_of_bits() {
    let text = "RWStructuredBuffer<uint> o;
        [numthreads(1, 1, 1)] void main() {
            uint sum = 0, turns = o[0];
            for (uint i = 0; i < turns; i++) sum += i;
            o[0] = sum;
            for (uint j = 0; j < o[1]; j++) o[2] = o[2] * 10 + (j & 3);
        }";
    let data = "groups = [1, 1, 1]\nresources.o = { length = 3, values = [70000, 7, 0] }";
    compute(text).check(data, &[("o", &[2_449_965_000., 7., 123_012.])]);
}

#[test]
fn a_run_time_component_of_a_vector_is_not_taken_for_an_element_of_an_array() {
    let text = "struct S { uint list[3]; uint2 pair; }; StructuredBuffer<S> given;
        RWStructuredBuffer<uint> o;
        [numthreads(2, 1, 1)] void main(uint t : SV_GroupIndex) { o[t] = given[0].pair[t]; }";
    let data =
        "groups = [1, 1, 1]\nresources.o.length = 2\nresources.given.values = [1, 2, 3, 4, 5]";
    compute(text).check(data, &[("o", &[4., 5.])]);
}

/// DXC 1.8 writes past an array here, which only its validator notices.
#[test]
fn dxil_that_is_not_valid_is_not_read() {
    let text = "cbuffer C { float4x3 m; }; RWStructuredBuffer<float> o;
        [numthreads(4, 1, 1)] void main(uint t : SV_GroupIndex) { o[t] = m[t].z; }";
    let data = "groups = [1, 1, 1]\nresources.o.length = 4
        resources.C.values = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]";
    compute(text).check(data, &[("o", &[3., 6., 9., 12.])]);
}

#[test]
fn a_local_array_of_resources_leaves_no_variable() {
    let text = "RWStructuredBuffer<uint> o[2][2];
        [numthreads(2, 1, 1)] void main(uint t : SV_GroupIndex) {
            RWStructuredBuffer<uint> both[2] = o[1];
            both[NonUniformResourceIndex(t)][0] = t + 5;
        }";
    let data = "groups = [1, 1, 1]\nresources.o.length = 1";
    compute(text).check(data, &[("o[2]", &[5.]), ("o[3]", &[6.])]);
}

/// The stage at the other end may come from another compiler. In SPIR-V a matrix goes by HLSL's rows,
/// and in DXIL by its columns.
#[test]
fn a_payload_is_laid_out_alike_whichever_way_it_is_compiled() {
    let text = "struct P { float2x3 m; int2 i; }; groupshared P p;
        [numthreads(1, 1, 1)] void main() {
            p.m = float2x3(1, 2, 3, 4, 5, 6); p.i = int2(-1, 7);
            DispatchMesh(1, 1, 1, p);
        }";
    for way in ["", "hlsl.back_end = 'spirv'", "dxil.route = 'dxc'"] {
        let source = Source::new("a.hlsl", text).with(&format!("stage = 'task'\n{way}"));
        source.check_with("groups = [1, 1, 1]", |shader, outcome| {
            let expected = match shader.reflection.target {
                Target::Spirv => [1., 2., 3., 4., 5., 6., -1., 7.],
                _ => [1., 4., 2., 5., 3., 6., -1., 7.],
            };
            let found = values(outcome, "payload");
            Vec::from_iter((found != expected).then(|| format!("the payload is {found:?}")))
        });
    }
}

/// DXC makes a table of each component and field, and leaves out those that are not read.
#[test]
fn a_constant_table_that_dxc_split_gives_each_component() {
    let text = "struct S { float a; float b; float c; float d; float e; };
        static const float4 v[3] = { float4(1, 2, 0, 4), float4(5, 6, 0, 8), float4(9, 10, 0, 12) };
        static const int3 w[2] = { int3(-1, -2, -3), int3(-4, -5, -6) };
        static const S s[2] = { { 21, 22, 23, 24, 25 }, { 26, 27, 28, 29, 30 } };
        RWStructuredBuffer<float> o;
        [numthreads(2, 1, 1)] void main(uint t : SV_GroupIndex) {
            o[t] = v[t].x + v[t + 1].y * 100 + v[t].z;
            o[2 + t] = v[2 - t].w;
            o[4 + t] = t ? w[t].x : w[t].z;
            o[6 + t] = s[t].a + s[t].b + s[t].c + s[t].d + s[1 - t].e * 100;
            o[8 + t] = v[t][t];
        }";
    let expected = [601., 1005., 12., 8., -3., -4., 3090., 2610., 1., 6.];
    compute(text).check("groups = [1, 1, 1]\nresources.o.length = 10", &[("o", &expected)]);
}

#[test]
fn an_or_is_a_sum_only_where_no_bit_is_shared() {
    let text = "RWStructuredBuffer<uint> o;
        [numthreads(2, 1, 1)] void main(uint t : SV_GroupIndex) {
            o[t] = (t << 2) | 3; o[2 + t] = (t << 2) | 5; o[4 + t] = (t * 6 + 4) | 3;
        }";
    let expected = [3., 7., 5., 5., 7., 11.];
    compute(text).check("groups = [1, 1, 1]\nresources.o.length = 6", &[("o", &expected)]);
}
