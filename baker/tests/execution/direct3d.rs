//! What Direct3D 12 needs in another form than Vulkan does still gives the source's numbers.

use bake_interface::Target;
use bake_runner::Data;

use crate::harness::{Exported, Source, read, runner, values};

#[test]
fn a_table_of_halves_is_indexed() {
    Source::case("half-table", "main.comp")
        .check("groups = [1, 1, 1]\nresources.Result.length = 3", &[("Result", &[1., 2., 3.])]);
}

#[test]
fn a_typed_buffer_takes_a_64_bit_atomic() {
    Source::new("main.hlsl", read("cases/typed-atomic-64/main.hlsl"))
        .without_metal()
        .with("stage = 'compute'")
        .check(
            "groups = [1, 1, 1]\n[resources]
            given = { length = 1, values = [21474836487] }
            result = { length = 1, values = [0] }",
            &[("result", &[21_474_836_487.])],
        );
}

#[test]
fn push_constants_are_indexed_at_run_time() {
    Source::case("push-constant-dynamic-index", "corners.vert").check(
        "first_vertex = 2\ninstances = 1
        push_constants.values = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]",
        &[("Position", &[9., 10., 11., 12., 13., 14., 15., 16., 1., 2., 3., 4.])],
    );
    let text = "#version 460
        layout(local_size_x = 2) in;
        struct Light { float range; vec2 ends[2]; };
        layout(push_constant) uniform Push { float first; Light lights[2]; layout(row_major) mat2 turn; };
        layout(binding = 0) buffer Sums { vec4 sums[2]; };
        void main() {
            int i = int(gl_LocalInvocationIndex);
            sums[i] = vec4(lights[i].range, lights[1 - i].ends[i][i], lights[(-i) + 1].ends[1].x, turn[i][1 - i]);
        }";
    let data = "groups = [1, 1, 1]
        push_constants.members = { first = [0], lights = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10], turn = [11, 12, 13, 14] }";
    // The matrix is given row by row.
    Source::new("main.comp", text).check(data, &[("Sums", &[1., 7., 9., 13., 6., 5., 4., 12.])]);
}

#[test]
fn mediump_arithmetic_keeps_small_and_large_constants() {
    let text = "#version 460
        layout(local_size_x = 1) in;
        layout(binding = 0) buffer Data { mediump float a, b; mediump vec4 result; };
        void main() {
            mediump float x = a * b + 0.5;
            result = vec4(x, max(a - a, 0.00001) * 100000.0, clamp(x, 0.0, 1.0), dot(vec2(a, b), vec2(b)));
        }";
    Source::new("main.comp", text).check(
        "groups = [1, 1, 1]\nresources.Data.members = { a = [1.5], b = [2] }",
        &[("Data.a", &[1.5]), ("Data.b", &[2.]), ("Data.result", &[3.5, 1., 1., 7.])],
    );
}

#[test]
fn highp_arithmetic_stays_wide_when_it_is_merged_with_mediump() {
    let text = "#version 460
        layout(local_size_x = 1) in;
        layout(binding = 0) buffer Data { float far, result; };
        layout(constant_id = 0) const bool SHIFTS = true;
        layout(binding = 1) buffer Late { float late; };
        void main() {
            mediump float near = far - 4096.0, chosen = SHIFTS ? far - 4096.0 : 0.0;
            result = near + 0.5;
            late = chosen + 0.25;
        }";
    Source::new("main.comp", text).check(
        "groups = [1, 1, 1]\nresources.Data.values = [4097.25, 0]",
        &[("Data.far", &[4097.25]), ("Data.result", &[1.75]), ("Late", &[1.5])],
    );
}

#[test]
fn debug_information_changes_no_number() {
    let text = "#version 460
        layout(location = 0) out vec2 colour;
        void main() { for (int i = 1; i < 4; i++) colour = vec2(i, gl_FragCoord.x); }";
    let Some(mut runner) = runner() else { return };
    let config = "profile.dev.debug = true\n[[shader]]\nname = 'shader'\npath = 'main.frag'";
    let exported = Exported::new(&[("main.frag", text)], config);
    let mut data = Data::default();
    data.size = [1, 1];
    for target in [Target::Spirv, Target::Dxil] {
        let outcome = runner.run(&exported.shader("shader.main", target), &data).unwrap();
        assert_eq!(values(&outcome, "location 0"), [3., 0.5], "{target}");
    }
}
