//! What SPIRV-Cross would get wrong if bake did not change the module first.

use crate::harness::{Source, read, values};

fn counting(length: u32) -> Vec<u32> {
    (0..length).collect()
}

fn glsl(text: &str) -> Source {
    let extensions = [
        "scalar_block_layout",
        "shader_explicit_arithmetic_types",
        "shader_subgroup_extended_types_int64",
    ];
    let extensions =
        extensions.map(|name| format!("#extension GL_EXT_{name} : require\n")).concat();
    Source::new("main.comp", format!("#version 460\n{extensions}{text}"))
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
fn a_read_through_an_address_stays_before_the_writes_after_it() {
    let hlsl = Source::new("main_cs.hlsl", read("cases/swap-by-address/main_cs.hlsl"));
    for source in [Source::case("swap-by-address", "main.comp"), hlsl] {
        let unswapped = std::cell::OnceCell::new();
        let name = |outcome: &bake_runner::Outcome| {
            outcome.outputs.keys().find(|it| it.contains("address")).cloned()
        };
        // With no groups, the words stay as they were seeded.
        source.check_with("addresses = true\nseed = 1\ngroups = [0, 1, 1]", |_, outcome| {
            unswapped.get_or_init(|| values(outcome, &name(outcome).unwrap()));
            Vec::new()
        });
        source.check_with("addresses = true\nseed = 1\ngroups = [1, 1, 1]", |_, outcome| {
            let (mut wanted, found) =
                (unswapped.get().unwrap().clone(), values(outcome, &name(outcome).unwrap()));
            assert_ne!(wanted[0], wanted[1]);
            wanted.swap(0, 1);
            Vec::from_iter(
                (found != wanted).then(|| format!("{:?}, not {:?}", &found[..2], &wanted[..2])),
            )
        });
    }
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
fn waves_take_64_bit_integers() {
    let text = "#extension GL_KHR_shader_subgroup_arithmetic : require
        #extension GL_KHR_shader_subgroup_shuffle : require
        layout(local_size_x = 4) in;
        layout(binding = 0) readonly buffer A { int64_t at[]; } a;
        layout(binding = 1) buffer B { int64_t sum, least, most, last; } b;
        void main() {
            int64_t own = a.at[gl_LocalInvocationIndex];
            b.sum = subgroupAdd(own); b.least = subgroupMin(own); b.most = subgroupMax(own);
            b.last = subgroupShuffle(own, 3);
        }";
    let given: [i64; 4] = [(5 << 32) + 0xffff_fff0, -(1 << 40), (5 << 32) + 7, -(1 << 40) + 1];
    let [sum, least, most, last] =
        [given.iter().sum(), given[1], given[0], given[3]].map(|it: i64| [it as f64]);
    glsl(text).check(
        &format!("groups = [1, 1, 1]\nresources.a = {{ length = 4, values = {given:?} }}"),
        &[("b.sum", &sum), ("b.least", &least), ("b.most", &most), ("b.last", &last)],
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
fn one_thread_alone_may_reach_a_fence() {
    Source::new("main_cs.hlsl", read("cases/fence-in-branch/main_cs.hlsl")).check(
        "groups = [2, 1, 1]\nresources.data = { length = 3, values = [7] }",
        &[("data", &[9., 0., 1.])],
    );
}
