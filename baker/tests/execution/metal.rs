//! What SPIRV-Cross would get wrong if bake did not change the module first.

use crate::harness::{Source, values, wrong};

fn counting(length: u32) -> Vec<u32> {
    (0..length).collect()
}

const EXTENSIONS: [&str; 11] = [
    "EXT_buffer_reference2",
    "EXT_demote_to_helper_invocation",
    "EXT_integer_dot_product",
    "EXT_scalar_block_layout",
    "EXT_shader_explicit_arithmetic_types",
    "EXT_shader_subgroup_extended_types_int64",
    "KHR_shader_subgroup_arithmetic",
    "KHR_shader_subgroup_ballot",
    "KHR_shader_subgroup_clustered",
    "KHR_shader_subgroup_shuffle",
    "KHR_shader_subgroup_vote",
];

pub fn of_stage(file: &str, text: &str) -> Source {
    let extensions = EXTENSIONS.map(|name| format!("#extension GL_{name} : require\n")).concat();
    Source::new(file, format!("#version 460\n{extensions}{text}"))
}

pub fn glsl(text: &str) -> Source {
    of_stage("main.comp", text)
}

/// The first numbers of a buffer of words, as floats.
fn floats(outcome: &bake_runner::Outcome, name: &str) -> Vec<f32> {
    values(outcome, name).into_iter().map(|word| f32::from_bits(word as u32)).collect()
}

#[test]
fn a_matrix_keeps_its_order_when_its_structure_is_copied() {
    let case = |file| Source::case("matrix-in-copied-structure", file);
    let data = |name| format!("groups = [1, 1, 1]\nresources.{name}.values = {:?}", counting(40));
    // Values fill a matrix row by row, so its first column is 0, 4, 8 and 12.
    case("rows.comp").check(&data("instances"), &[("result", &[0., 4., 8., 12.])]);
    for (file, name) in [("bindless_cs.hlsl", "instances"), ("bound_cs.hlsl", "Scene")] {
        case(file).check_with(&data(name), |_, outcome| {
            let found = floats(outcome, "result");
            Vec::from_iter((found[..4] != [0., 4., 8., 12.]).then(|| format!("{found:?}")))
        });
    }
}

#[test]
fn arrays_are_copied_between_packings() {
    let data = |given| {
        format!("groups = [1, 1, 1]\n[resources]\n{given}\nresult = {{ length = 1, values = [0] }}")
    };
    let case = |name| Source::case(name, "main.hlsl").with("stage = 'compute'");
    case("array-copied-between-packings").check(
        &data("Given.values = [1, 2, 3, 4, 5, 6, 7, 8]"),
        &[("result", &[0., 1., 2., 3., 4., 5., 6., 7., 8.])],
    );
    case("matrix-array-stored").check(
        &data("given.values = [1, 2, 3, 4, 5, 6]"),
        &[("result", &[1., 2., 3., 4., 5., 6., 4., 5., 6., 1., 2., 3.])],
    );
}

#[test]
fn a_loops_variables_change_together() {
    let text = "layout(binding = 0) buffer B { uint count, sum, older, newer, words[]; } b;
        void main() {
            uint sum = 0, older = 1, newer = 2;
            for (uint i = 0; i < b.count; i++) {
                sum += b.words[i];
                uint kept = older; older = newer; newer = kept;
            }
            b.sum = sum; b.older = older; b.newer = newer;
        }";
    glsl(text).check(
        "groups = [1, 1, 1]\nresources.b = { length = 4, values = [3, 0, 0, 0, 1, 20, 300, 4000] }",
        &[("b.sum", &[321.]), ("b.older", &[2.]), ("b.newer", &[1.])],
    );
}

#[test]
fn a_loops_only_continue_skips_the_rest_of_its_body() {
    let text = "layout(binding = 0) buffer B { uint by_if, by_switch, words[4]; } b;
        void main() {
            for (uint i = 0; i < b.words[3]; i++) {
                if (b.words[i] < 5) continue;
                b.by_if = b.words[i];
                break;
            }
            for (uint i = 0; i < b.words[3]; i++) {
                switch (b.words[i]) {
                    case 1: continue;
                    case 2: b.by_switch += 100; break;
                }
                b.by_switch += i;
                break;
            }
        }";
    // dxil-spirv cannot read these loops back.
    glsl(text).metal_only().check(
        "groups = [1, 1, 1]\nresources.b.values = [0, 0, 1, 2, 7, 4]",
        &[("b.by_if", &[7.]), ("b.by_switch", &[101.])],
    );
}

#[test]
fn a_continue_passes_through_a_switch_with_only_a_default() {
    let text = "layout(binding = 0) buffer B { uint sum, words[4]; } b;
        void main() {
            for (uint i = 0; i < b.words[3]; i++) {
                switch (i) { default: if (b.words[i] > 5) break; continue; }
                b.sum += b.words[i];
            }
        }";
    glsl(text).metal_only().check(
        "groups = [1, 1, 1]\nresources.b.values = [0, 1, 20, 300, 4]",
        &[("b.sum", &[320.])],
    );
}

#[test]
fn signed_integers_wrap_around() {
    let text = "layout(binding = 0) buffer B { int most, least; ivec2 pair; uint16_t small; } b;
        void main() {
            b.pair = b.pair * 65536 - b.least;
            b.most += 1; b.least = -b.least; b.small *= b.small;
        }";
    let least = f64::from(i32::MIN);
    glsl(text).check(
        "groups = [1, 1, 1]\nresources.b.values = [2147483647, -2147483648, 65537, 1, 65535]",
        &[("b.most", &[least]), ("b.pair", &[least + 65536.; 2]), ("b.small", &[1.])],
    );
}

#[test]
fn the_opcode_decides_a_remainders_sign() {
    let pairs = [(11, 4), (-11, 4), (11, -4), (-11, -4)];
    let given = pairs.map(|(a, b): (i32, i32)| [a, b, 0, 0, 0, 0, 0, 0].map(i32::cast_unsigned));
    let results = pairs.map(|(a, b)| {
        let modulus = (a % b + b) % b;
        let [x, y] = [a, b].map(i32::cast_unsigned);
        let words =
            [a, b, a / b, a % b, modulus].map(i32::cast_unsigned).into_iter().chain([x % y]);
        Vec::from_iter(words.map(f64::from).chain([a % b, modulus].map(f64::from)))
    });
    Source::case("remainders-of-unsigned-types", "main.spv").check(
        &format!(
            "groups = [1, 1, 1]\nresources.rows = {{ length = 4, values = {:?} }}",
            given.as_flattened()
        ),
        &[("rows", &results.concat())],
    );
}

#[test]
fn arrays_of_arrays_keep_their_strides() {
    let text =
        "layout(binding = 0, std140) uniform A { float one[1][2]; float16_t small[2][2]; } a;
        layout(binding = 1, scalar) buffer B { vec3 rows[1][2]; } b;
        void main() { b.rows[0][1] = vec3(a.one[0][1], a.small[0][1], a.small[1][0]); }";
    glsl(text).check(
        "groups = [1, 1, 1]\nresources = { a.values = [1, 2, 3, 4, 5, 6], b.values = [0] }",
        &[("b", &[0., 0., 0., 2., 4., 5.])],
    );
}

#[test]
fn a_double_that_is_never_read_keeps_its_neighbours_in_place() {
    let text = "struct Clock { float step; double seconds; dmat2 drift; float rate; };
        layout(binding = 0) uniform A { Clock clocks[2]; dvec3 origin; float last; } a;
        layout(binding = 1) buffer B { vec3 found; } b;
        void main() { b.found = vec3(a.clocks[1].step, a.clocks[1].rate, a.last); }";
    glsl(text).check(
        &format!("groups = [1, 1, 1]\nresources.a.values = {:?}", counting(18)),
        &[("b", &[7., 13., 17.])],
    );
}

#[test]
fn more_samplers_than_metal_has_slots_for_are_all_read() {
    let declare = |n| format!("layout(binding = {n}) uniform sampler2D t{n};\n");
    let reads =
        Vec::from_iter((0..20).map(|n| format!("b.at[{n}] = textureLod(t{n}, vec2(0.5), 0).x;")));
    let text = format!(
        "{}layout(binding = 20) buffer B {{ float at[]; }} b;
        void main() {{ {} b.at[20] = b.at.length(); }}",
        String::from_iter((0..20).map(declare)),
        reads.concat(),
    );
    let textures = String::from_iter((0..20).map(|n| format!("t{n}.values = [{n}]\n")));
    let expected = Vec::from_iter((0..20).chain([21]).map(f64::from));
    glsl(&text)
        .bound_only()
        .check(&format!("[resources]\nb.length = 21\n{textures}"), &[("b", &expected)]);
}

#[test]
fn booleans_keep_their_places_in_arrays_structures_and_shared_memory() {
    let text = "layout(binding = 0) buffer B { uint one; uvec4 found[2]; } b;
        struct S { bvec3 v; bool list[2]; };
        const S FIXED = S(bvec3(false, true, false), bool[](true, false));
        shared bvec4 lone;
        shared S held[2];
        void main() {
            lone = bvec4(false); lone.y = true;
            held[b.one] = FIXED; held[1].v.z = b.one == 1;
            barrier();
            S copy = held[b.one];
            bool list[2] = copy.list;
            b.found = uvec4[](uvec4(lone), uvec4(copy.v, list[b.one - 1]));
        }";
    glsl(text).check(
        "groups = [1, 1, 1]\nresources.b.values = [1]",
        &[("b.found", &[0., 1., 0., 0., 0., 1., 1., 1.])],
    );
}

#[test]
fn wide_and_dot_products_wrap_around() {
    let text = "layout(binding = 0) buffer B { ivec2 given, high, low; int dot; } b;
        void main() {
            imulExtended(b.given, ivec2(-283, 77), b.high, b.low);
            b.dot = dotEXT(b.given, ivec2(7, 2));
        }";
    let given = [1 << 30, -(1_i64 << 30) - 1];
    let products = [given[0] * -283, given[1] * 77];
    glsl(text).metal_only().check(
        &format!("groups = [1, 1, 1]\nresources.b.members.given = {given:?}"),
        &[
            ("b.high", &products.map(|it| (it >> 32) as f64)),
            ("b.low", &products.map(|it| f64::from(it as i32))),
            ("b.dot", &[f64::from((given[0] * 7 + given[1] * 2) as i32)]),
        ],
    );
}

#[test]
fn halves_are_inverted_and_a_precise_product_keeps_its_sign() {
    let text = "layout(binding = 0) buffer B { vec4 given, inverted; float steep; uint sign; } b;
        void main() {
            b.inverted = vec4(inverse(f16mat2(b.given)));
            b.steep = tanh(float16_t(b.given.x * 100));
            precise float zero = -b.given.x * b.given.y;
            b.sign = floatBitsToUint(zero) >> 31;
        }";
    let source = glsl(text).metal_only();
    source.check_with(
        "groups = [1, 1, 1]\nresources.b.members.given = [2, 0, 1, 4]",
        |shader, outcome| {
            assert!(!str::from_utf8(&shader.code).unwrap().contains("fast::tanh"));
            wrong(
                outcome,
                &[("b.inverted", &[0.5, 0., -0.125, 0.25]), ("b.steep", &[1.]), ("b.sign", &[1.])],
            )
            .collect()
        },
    );
}

#[test]
fn a_negative_layer_is_the_first_and_a_1d_texture_takes_its_offset() {
    let text = "layout(binding = 0) uniform sampler2DArray layers;
        layout(binding = 1) uniform sampler1D line;
        layout(binding = 2) buffer B { float given; vec3 found; } b;
        void main() {
            b.found = vec3(
                textureLod(layers, vec3(0.5, 0.5, b.given), 0).x,
                textureLodOffset(line, 0.125, 0, 2).x,
                textureProjLodOffset(line, vec2(1.75, 2), 0, -2).x);
        }";
    glsl(text).check(
        "groups = [1, 1, 1]\n[resources]\nb.values = [-2]
        layers = { size = [1, 1, 2], format = 'r32f', values = [10, 20] }
        line = { size = [4, 1, 1], format = 'r32f', filter = 'nearest', values = [1, 2, 3, 4] }",
        &[("b.found", &[10., 3., 2.])],
    );
}

#[test]
fn a_coherent_buffer_stays_so_for_a_component_and_a_whole_structure() {
    let text = "struct S { uvec2 pair; uint list[2]; };
        layout(binding = 0) coherent buffer B { S items[2]; } b;
        void main() { S copy = b.items[0]; copy.pair += b.items[1].pair.y; b.items[1] = copy; }";
    glsl(text).check_with(
        &format!("groups = [1, 1, 1]\nresources.b.values = {:?}", counting(8)),
        |shader, outcome| {
            assert!(!String::from_utf8_lossy(&shader.code).contains("((device uint*)&"));
            wrong(outcome, &[("b", &[0., 1., 2., 3., 5., 6., 2., 3.])]).collect()
        },
    );
}

#[test]
fn names_keep_clear_of_those_that_spirv_cross_makes() {
    let text = "layout(location = 0) flat in float a[2];
        layout(location = 2) flat in float a_0;
        layout(location = 0) out vec4 main0_out;
        layout(constant_id = 0) const float M_PI_F = 3;
        layout(binding = 0) uniform sampler2D map;
        layout(binding = 1) uniform U { float FLT_MAX; } mapSmplr;
        int mask() { return gl_SampleMaskIn[0]; }
        void main() {
            main0_out = vec4(a[0], a_0, M_PI_F * mapSmplr.FLT_MAX * mask(), textureLod(map, vec2(0), 0).x);
        }";
    of_stage("main.frag", text).check(
        "size = [1, 1]\ninputs = { 0 = [[1]], 2 = [[2]] }\nresources = { map.values = [7], mapSmplr.values = [2] }",
        &[("location 0", &[1., 2., 6., 7.])],
    );
}

#[test]
fn a_long_structure_is_copied_without_being_taken_apart() {
    let text = "struct Light { mat2 turn; vec4 colour; };
        struct Lights { Light all[6000]; vec4 last; };
        layout(binding = 0) readonly buffer A { Lights given; } a;
        layout(binding = 1) buffer B { Lights copy; } b;
        layout(binding = 2) buffer C { float picked; } c;
        void main() { b.copy = a.given; Light light = b.copy.all[5999]; c.picked = light.turn[1][0] + light.colour.w; }";
    let data = "groups = [1, 1, 1]\nresources.a.values = [0, 1, 2, 3, 4, 5, 6, 70]";
    glsl(text).bound_only().metal_only().check_with(data, |shader, outcome| {
        assert!(shader.code.len() < 10_000);
        let found = values(outcome, "c");
        Vec::from_iter((found != [71.]).then(|| format!("{found:?}")))
    });
}

#[test]
fn an_array_of_buffers_keeps_the_strides_that_metal_has_too() {
    let text =
        "layout(binding = 0) buffer B { f16mat2 turns[2]; vec2 rows[1][2]; float sum; } b[2];
        void main() { b[0].sum = float(b[1].turns[1][1].y) + b[1].rows[0][1].x; }";
    glsl(text).bound_only().check(
        &format!("groups = [1, 1, 1]\nresources.b.values = {:?}", counting(26)),
        &[("b[0].sum", &[20. + 23.])],
    );
}
