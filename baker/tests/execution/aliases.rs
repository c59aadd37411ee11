//! Buffers that share a binding, and so one argument on Metal.

use crate::metal::glsl;

/// `declarations` has an `a` and a `b` on binding 0, whose floats count from 1.
fn check(declarations: &str, found: &str, expected: &[f64]) {
    let text = format!(
        "#extension GL_EXT_nonuniform_qualifier : require
        {declarations}
        layout(binding = 1) buffer Result {{ vec2 found; }} result;
        void main() {{ uint i = gl_WorkGroupID.x; result.found = vec2({found}); }}"
    );
    let values = "{ values = [1, 2, 3, 4, 5, 6, 7, 8] }";
    let data = format!("groups = [1, 1, 1]\n[resources]\na = {values}\nb = {values}");
    glsl(&text).bound_only().check(&data, &[("result", expected)]);
}

#[test]
fn arrays_of_uniform_buffers_share_a_binding() {
    for length in ["", "2"] {
        let declarations = format!(
            "layout(binding = 0) uniform A {{ vec4 v; }} a[{length}];
            layout(binding = 0) uniform B {{ vec2 x, y; }} b[{length}];"
        );
        check(&declarations, "a[i].v.y, b[i + 1].y.x", &[2., 7.]);
    }
}

#[test]
fn one_buffer_on_an_arrays_binding_is_its_first_element() {
    for kind in ["uniform", "readonly buffer"] {
        let declarations = format!(
            "layout(binding = 0) {kind} A {{ vec4 v; }} a;
            layout(binding = 0) {kind} B {{ vec2 x, y; }} b[2];
            float second() {{ return a.v.y; }}"
        );
        check(&declarations, "second(), b[i + 1].y.x", &[2., 7.]);
    }
}
