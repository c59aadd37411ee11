//! Shaders that the DXIL writer or the HLSL front end has to put another way.

use crate::harness::Source;

#[test]
fn a_control_point_comes_from_another_invocation_s() {
    let text = "#version 450
        layout(vertices = 2) out;
        layout(location = 0) in float height[];
        layout(location = 0) out vec2 point[];
        void main() {
            float own = 2 * height[gl_InvocationID];
            point[gl_InvocationID].x = own;
            barrier();
            point[gl_InvocationID].y = 10 * point[1 - gl_InvocationID].x + own;
            if (gl_InvocationID > 0) return;
            gl_TessLevelOuter[0] = gl_TessLevelOuter[1] = gl_TessLevelInner[0] = 1;
            gl_TessLevelOuter[2] = gl_TessLevelOuter[3] = gl_TessLevelInner[1] = 1;
        }";
    Source::new("late.tesc", text).with("dxil.patch_vertices = 2").check(
        "patch_vertices = 2\ninputs.height = [[1], [2], [3], [4]]",
        &[
            ("location 0", &[2., 42., 4., 24., 6., 86., 8., 68.]),
            ("TessLevelOuter", &[1.; 8]),
            ("TessLevelInner", &[1.; 4]),
        ],
    );
}

#[test]
fn the_root_of_a_double_is_right_to_its_last_digits() {
    let text = "#version 450
        layout(local_size_x = 4) in;
        layout(binding = 0) buffer Numbers { double numbers[4]; };
        void main() {
            double x = numbers[gl_LocalInvocationIndex], root = sqrt(x);
            numbers[gl_LocalInvocationIndex] = abs(root * root - x) <= x * 1e-15lf ? root : -1;
        }";
    Source::new("roots.comp", text).without_metal().check(
        "groups = [1, 1, 1]\nresources.Numbers.values = [0, 2.25, 1e30, 49]",
        &[("Numbers", &[0., 1.5, 1e15, 7.])],
    );
}

#[test]
fn a_column_major_input_takes_a_column_from_each_location() {
    let text = "float4 main(float2x2 m : M, row_major float2x2 r : R) : SV_Position {
            return float4(m[0], r[0]);
        }";
    let data = "instances = 1
        inputs.0 = [[1, 2], [1, 2], [1, 2]]
        inputs.1 = [[3, 4], [3, 4], [3, 4]]
        inputs.2 = [[5, 6], [5, 6], [5, 6]]";
    Source::new("matrices.vert.hlsl", text)
        .with_both_compilers()
        .check(data, &[("Position", [[1., 3., 5., 6.]; 3].as_flattened())]);
}
