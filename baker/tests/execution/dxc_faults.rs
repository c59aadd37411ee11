//! Code of which DXC's own DXIL or SPIR-V gives wrong numbers, unless bake steers it.

use crate::harness::{Source, values};

/// Runs `body` on four lanes. `t` is the lane, and its answer is `r`.
fn check(declarations: &str, body: &str, data: &str, expected: [f64; 4]) {
    let text = format!(
        "{declarations}
        RWStructuredBuffer<float> o;
        [numthreads(4, 1, 1)] void main(uint t : SV_GroupIndex) {{ float r = 0; {body} o[t] = r; }}"
    );
    let data = format!("groups = [1, 1, 1]\nresources.o.length = 4\n{data}");
    for keys in ["", "dxil.route = 'spirv'"] {
        let source = Source::new("a.hlsl", &*text).with(&format!("stage = 'compute'\n{keys}"));
        source.bound_only().check(&data, &[("o", &expected)]);
    }
}

#[test]
fn an_unrolled_loop_takes_the_first_of_two_ways_out() {
    for hint in ["[unroll]", ""] {
        let body = format!(
            "{hint} for (uint i = 0; i < 2; i++) if (t != i) {{
                if (t & 2) break;
                if (t & 1) {{ r += 10; break; }}
            }}"
        );
        check("", &body, "", [0., 10., 0., 0.]);
    }
}

#[test]
fn frac_of_a_negative_constant_is_its_distance_from_the_floor() {
    check("", "float x = -0.25; r = frac(x) + t;", "", [0.75, 1.75, 2.75, 3.75]);
    let in_a_vector = "float2 v = frac(float2(t * -0.125, -1.25)); r = v.x + 4 * v.y;";
    check("", in_a_vector, "", [3., 3.875, 3.75, 3.625]);
    let unrolled = "[unroll] for (int i = -1; i < 2; i++) r = r * 8 + frac(i * 0.25) * t;";
    check("", unrolled, "", [0., 48.25, 96.5, 144.75]);
    let times_zero = "r = frac(t * SPEED - 0.25);";
    check("static const float SPEED = 0;", times_zero, "", [0.75; 4]);
    let chained =
        "float x = 1.125; r = frac(x); r = ::frac(r - 0.5) + frac((-0.25).xx * (x - 0.125)).y;";
    check("", chained, "", [1.375; 4]);
    check("", "if (t == 0) r = frac(t - 0.25);", "", [0.75, 0., 0., 0.]);
    check("", "r = frac(t % 1 - 0.25);", "", [0.75; 4]);
}

#[test]
fn frac_of_a_literal_keeps_the_precision_of_its_use() {
    let body = "double wide = frac(-0.1); float x = -0.25; r = frac(x) + (wide > 0.899999999L);";
    check("", body, "", [1.75; 4]);
}

#[test]
fn frac_is_right_in_a_function_that_some_calls_give_a_constant() {
    let declarations = "#pragma pack_matrix(row_major)
        struct Phase { float x; };
        Phase frac(Phase phase) { phase.x += 100; return phase; }
        static Phase start = { -0.25 };
        template<typename T> T wrap(T x) { return frac(x); }";
    let body = "float2x2 m = { -0.125, 0, 0, t };
        r = wrap(start.x) + wrap(t * -0.25) + wrap(m)[0][0] + wrap(start).x;";
    check(declarations, body, "", [101.375, 102.125, 101.875, 101.625]);
    let converting = "template<typename T> float wrap(T x) { return frac(x); }";
    check(converting, "r = wrap(-0.25f) + wrap(t) + wrap((min16float)-0.125);", "", [1.625; 4]);
}

#[test]
fn a_matrix_with_one_column_in_a_constant_buffer_gives_each_of_its_rows() {
    let declarations = "struct S { float4x1 m; float row(uint i) { return m[i]; } };
        cbuffer C { S s; };
        float row(S given, uint i) { return given.m[i].x; }";
    let data = "resources.C.bytes = [[0, 0, 128, 63, 0, 0, 0, 64, 0, 0, 64, 64, 0, 0, 128, 64]]";
    for body in [
        "r = s.m[t];",
        "r = s.row(t);",
        "r = row(s, t);",
        "S own = s; r = (own.m[t])[0];",
        "float2 both = { s.m[t], 0 }; r = both.x;",
    ] {
        check(declarations, body, data, [1., 2., 3., 4.]);
    }
}

#[test]
fn a_vector_of_literals_is_stored_as_words() {
    let text = "RWByteAddressBuffer o;
        [numthreads(1, 1, 1)] void main(uint t : SV_GroupIndex) {
            o.Store<uint64_t2>(24, (3).xx);
            o.Store(20, 4);
            o.Store(12, (1).xx);
            o.Store3(0, t ? 9 : (2).xxx);
        }";
    let source = Source::new("a.hlsl", text).with("stage = 'compute'").bound_only();
    let expected = [2., 2., 2., 1., 1., 4., 3., 0., 3., 0.];
    source.check("groups = [1, 1, 1]\nresources.o.length = 10", &[("o", &expected)]);
}

#[test]
fn a_vector_of_literals_with_fractions_is_stored_as_floats() {
    let text = "RWByteAddressBuffer o;
        [numthreads(1, 1, 1)] void main() { o.Store(8, 7); o.Store(12, 7); o.Store(0, (1.5).xx); }";
    let source = Source::new("a.hlsl", text).with("stage = 'compute'").bound_only();
    let bits = f64::from(1.5_f32.to_bits());
    source.check("groups = [1, 1, 1]\nresources.o.length = 4", &[("o", &[bits, bits, 7., 7.])]);
}

#[test]
fn a_store_to_an_address_converts_to_the_type_that_it_names() {
    let text = "struct Push { uint64_t words; }; [[vk::push_constant]] Push push;
        RWStructuredBuffer<uint> five;
        RWStructuredBuffer<float> found;
        uint64_t word(uint index) { return push.words + 4 * index; }
        template<typename T, typename U> void put(uint index, U value) {
            vk::RawBufferStore<T>(word(index), value);
        }
        struct Own {
            template<typename T> static void RawBufferStore(uint64_t at, float value) {
                vk::RawBufferStore<>(at, value + sizeof(T));
            }
        };
        [numthreads(1, 1, 1)] void main() {
            uint n = five[0];
            for (uint i = 0; i < 16; i++) vk::RawBufferStore(word(i), -1.0);
            vk::RawBufferStore<float>(word(0), n);
            vk::RawBufferStore<float3>(word(1), n + max(1, n),
                #pragma message(\"a, b\")
                4);
            vk::RawBufferStore<vector<float,
                2> >(word(4), 7);
            put<float>(6, n > 1);
            put<float>(7, -int(n));
            vk::RawBufferStore<float>(word(8), float2(n + 1, 99));
            Own::RawBufferStore<uint>(word(10), n + 0.5);
            (vk::RawBufferStore<float, 4>)(word(11), n);
            vk::RawBufferStore<uint>(word(12), n + 0.5);
            vk::RawBufferStore(word(12), float(vk::RawBufferLoad<uint>(word(12))));
            vk::RawBufferStore(word(13), (3.0).xx);
            for (uint at = 0; at < 16; at++) found[at] = vk::RawBufferLoad<float>(word(at));
        }";
    let data = format!(
        "groups = [1, 1, 1]\naddresses = true\n[resources]\nfive.values = [5]\nfound.values = {:?}",
        [0; 16]
    );
    let stored = [5., 10., 10., 10., 7., 7., 1., -5., 6., -1., 9.5, 5., 5., 3., 3., -1.];
    Source::new("main_cs.hlsl", text).check_with(&data, |_, outcome| {
        let found = &values(outcome, "found")[..16];
        Vec::from_iter((found != stored).then(|| format!("{found:?}")))
    });
}

#[test]
fn a_constant_buffer_is_stored_to_an_address_as_its_structure() {
    let text = "struct Push { uint64_t words; }; [[vk::push_constant]] Push push;
        struct Pair { float first, second; }; ConstantBuffer<Pair> pair;
        [numthreads(1, 1, 1)] void main() { vk::RawBufferStore<Pair>(push.words, pair); }";
    let data = "groups = [1, 1, 1]\naddresses = true\nresources.pair.values = [2, 3]";
    Source::new("main_cs.hlsl", text).check_with(data, |_, outcome| {
        let found = &values(outcome, "push address 0")[..2];
        let stored = [2_f32, 3.].map(|it| f64::from(it.to_bits()));
        Vec::from_iter((found != stored).then(|| format!("{found:?}")))
    });
}

#[test]
fn a_method_that_is_named_frac_keeps_its_own_body() {
    let own = "struct Own { static float frac(float x) { return 2 * x; } };";
    check(own, "float x = -0.25; r = Own::frac(x) + frac(x) + t;", "", [0.25, 1.25, 2.25, 3.25]);
}

#[test]
fn a_matrix_alone_behind_an_address_lies_by_rows() {
    let text = "struct Push { uint64_t words; }; [[vk::push_constant]] Push push;
        struct Holder { row_major float2x3 wide; };
        RWStructuredBuffer<float> found;
        [numthreads(1, 1, 1)] void main() {
            for (uint i = 0; i < 32; i++) vk::RawBufferStore<float>(push.words + 4 * i, i);
            float4x4 square = vk::RawBufferLoad<float4x4>(push.words + 4);
            float3x2 narrow = vk::RawBufferLoad<float3x2>(push.words);
            float2x3 wide = vk::RawBufferLoad<float2x3>(push.words);
            float2x3 member = vk::RawBufferLoad<Holder>(push.words).wide;
            vk::RawBufferStore<float3x2>(push.words, narrow + 100);
            found[0] = square[1][2];
            found[1] = square[3][3];
            found[2] = narrow[2][1];
            found[3] = vk::RawBufferLoad<float>(push.words + 16);
            found[4] = wide[1][0];
            found[5] = member[1][0];
        }";
    let data = "groups = [1, 1, 1]\naddresses = true\nresources.found.values = [0, 0, 0, 0, 0, 0]";
    // DXC itself lays out the member, and the matrix alone must match it.
    for (keys, second_row) in [("", 3.), ("hlsl.packing = 'vulkan'", 4.)] {
        Source::new("main_cs.hlsl", text).with(keys).check_with(data, |_, outcome| {
            let found = &values(outcome, "found")[..6];
            let wanted = [7., 16., 5., 104., second_row, second_row];
            Vec::from_iter((found != wanted).then(|| format!("{keys}: {found:?}")))
        });
    }
}
