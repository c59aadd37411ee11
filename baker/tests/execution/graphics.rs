use crate::harness::{CLEAR, Source};

/// A triangle with no perspective, on which `uv` runs from 0 to 1 across the picture.
const FLAT: &str = "inputs.Position = [[-1, -1, 0, 1], [3, -1, 0, 1], [-1, 3, 0, 1]]
    inputs.0 = [[0, 0], [2, 0], [0, 2]]";

#[test]
fn varyings_are_interpolated_and_discard_keeps_the_pixel() {
    let (clear, clear_bits) = (CLEAR, ((CLEAR as f32).to_bits() as i32).into());
    let colours = [[1., 1.5, 4., 4.], [1.5, 2.5, 4., 4.], [2.5, 3.5, 4., 4.], [clear; 4]];
    Source::shader("varyings.frag").check(
        &format!(
            "{FLAT}
            size = [2, 2]
            inputs.2 = [[-10, 20], [0, 0], [0, 0]]
            inputs.5 = [[1, 2]]
            inputs.6 = [[3, 4]]
            inputs.7 = [[8]]"
        ),
        &[
            ("location 0", colours.as_flattened()),
            ("location 2", &[-10., 20., -9., 20., -10., 21., clear_bits, clear_bits]),
        ],
    );
}

#[test]
fn perspective_and_depth_follow_vulkan() {
    // The one pixel's centre has the weights 1/2, 1/4 and 1/4, and the corners' w are 1, 2 and 4.
    let inverse_w = 0.5 + 0.25 / 2. + 0.25 / 4.;
    Source::shader("perspective.frag").check(
        "size = [1, 1]
        inputs.Position = [[-1, -1, 0, 1], [6, -2, 2, 2], [-4, 12, 2, 4]]
        inputs.corrected = [[0], [8], [16]]
        inputs.straight = [[0], [8], [16]]",
        &[("location 0", &[2. / inverse_w, 6., inverse_w]), ("FragDepth", &[0.1875])],
    );
}

#[test]
fn lights_shade_a_texture_over_an_input_attachment() {
    // The first light gives 5 × 0.6, the second faces away, and the third is past the count.
    Source::shader("lighting.frag").check(
        &format!(
            "{FLAT}
            size = [2, 2]
            inputs.normal = [[3, 0, 4]]
            [resources]
            scene.values = [2,  1, 0, 0, 5,  0, 0, -1, 7,  0, 0, 1, 9]
            albedo = {{ format = 'r32f', size = [2, 2, 1], values = [1, 2, 3, 4] }}
            glow = {{ format = 'r32f', values = [100, 200, 300, 400] }}"
        ),
        &[("location 0", &[103., 206., 309., 412.])],
    );
}

#[test]
fn hlsl_pairs_textures_with_the_right_samplers() {
    Source::shader("material.hlsl").with("stage = 'fragment'").check(
        &format!(
            "{FLAT}
            size = [2, 1]
            inputs.1 = [[42], [0], [0]]
            push_constants.values = [2, 0.5]
            [resources]
            maps = {{ format = 'r32f', size = [2, 1, 1], values = [1, 2, 10, 20] }}
            clamped.address = 'clamp'
            repeated.address = 'repeat'"
        ),
        &[("location 0", &[2.5, 10.5, 2.5, 20.5]), ("location 1", &[42., 0., 42., 1.])],
    );
}

#[test]
fn vertex_indices_include_their_base() {
    let positions = [[12., 26., 30., 1.], [16., 32., 30., 1.], [20., 38., 30., 1.]];
    Source::shader("indices.vert").check(
        "first_vertex = 5
        first_instance = 7
        instances = 2
        inputs.position = [[1, 2], [3, 4], [5, 6]]
        inputs.offsets = [[100, -100]]
        resources.camera.values = [2, 0, 0, 10,  0, 3, 0, 20,  0, 0, 1, 30,  0, 0, 0, 1]",
        &[
            ("Position", &positions.as_flattened().repeat(2)),
            (
                "location 1",
                &[105., -93., 106., -93., 107., -93., 105., -92., 106., -92., 107., -92.],
            ),
            ("location 2", &[2., 4., 6., 2., 4., 6.]),
            ("location 3", &[1., 3., 5., 1., 3., 5.]),
        ],
    );
}

#[test]
fn the_second_source_of_a_blend_is_the_second() {
    let glsl = "#version 450
        layout(location = 0, index = 1) out vec4 second;
        layout(location = 0, index = 0) out vec4 first;
        void main() { first = vec4(1, 2, 3, 4); second = vec4(0, 0.25, 0.5, 1); }";
    let blended = [1., 2. + CLEAR / 4., 3. + CLEAR / 2., 4. + CLEAR];
    Source::new("main.frag", glsl).check("size = [1, 1]", &[("location 0", &blended)]);
}

#[test]
fn outputs_keep_their_components_across_a_gap() {
    let glsl = "#version 450
        layout(location = 2, component = 1) out float first;
        layout(location = 2, component = 3) out float second;
        void main() { first = 5.0; second = 7.0; }";
    Source::new("main.vert", glsl)
        .check("instances = 1", &[("location 2", &[0., 5., 0., 7.].repeat(3))]);
}

#[test]
fn an_entry_point_may_have_any_name() {
    Source::new("main.hlsl", "float shade() : SV_Target { return 3; }")
        .with("entries.shade = 'fragment'")
        .entry("shade")
        .check("size = [1, 1]", &[("location 0", &[3.])]);
}

#[test]
fn a_point_coordinate_is_the_centre() {
    let glsl = "#version 450
        layout(location = 0) out vec2 target;
        void main() { target = gl_PointCoord * vec2(2, 6); }";
    Source::new("main.frag", glsl).check("size = [1, 1]", &[("location 0", &[1., 3.])]);
}
