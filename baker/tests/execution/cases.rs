//! Inputs modelled on bug reports against other shader tools.

use crate::harness::{Source, read};

#[test]
fn images_that_share_a_heap_are_each_read_and_written_as_declared() {
    Source::new("main.comp", read("cases/shared-heap-decorations/main.comp")).check(
        "groups = [1, 1, 1]
        [resources]
        first = { size = [1, 1, 1], values = [-1] }
        second = { size = [1, 1, 1], values = [-2] }
        source = { size = [1, 1, 1], values = [3] }
        total = { size = [1, 1, 1], values = [40] }",
        &[("first", &[3.]), ("second", &[6.]), ("total", &[43.])],
    );
}

/// Runs the case with `corner` at each location, and this in place of its instance index.
fn check_corner_everywhere(index: &str, values: [f64; 3]) {
    let text = read("cases/input-signature-gap/main.vert").replace("gl_InstanceIndex", index);
    for location in 0..16 {
        let text = text.replace("location = 1", &format!("location = {location}"));
        let [a, b, c] = values;
        Source::new("main.vert", text).check(
            &format!(
                "first_vertex = 20\nfirst_instance = 50\ninstances = 1
                inputs.{location} = [[1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 11, 12]]"
            ),
            &[("Position", &[3., 4., a, 4., 7., 8., b, 8., 11., 12., c, 12.])],
        );
    }
}

#[test]
fn an_input_after_a_gap_is_not_the_instance_index() {
    check_corner_everywhere("gl_InstanceIndex", [50.; 3]);
}

#[test]
fn an_input_after_a_gap_is_not_the_vertex_index() {
    check_corner_everywhere("gl_VertexIndex", [20., 21., 22.]);
}

#[test]
fn an_input_after_a_gap_is_neither_index() {
    check_corner_everywhere("gl_VertexIndex + gl_InstanceIndex", [70., 71., 72.]);
}

#[test]
fn an_input_after_a_gap_loads_with_no_index() {
    check_corner_everywhere("0", [0.; 3]);
}
