//! Expressions and declarations that DXC's SPIR-V back end refuses, or gets wrong.

use super::case::{Buffers, Case, UNWRITTEN, floats};

#[test]
fn an_inout_argument_in_parentheses_is_copied_in_and_out() {
    Case::compute("inout-in-parentheses/main_cs.hlsl")
        .check(&[("o", &[UNWRITTEN])], &[("o", &floats([13.]))]);
}

#[test]
fn integer_matrices_are_compared() {
    // DXC folds the case's own comparison, so two others are made at run time.
    for (other, is_equal) in
        [("m", 1), ("int2x3(1, 2, 3, 4, 5, 6)", 1), ("int2x3(1, 2, 3, 4, 5, 7)", 0)]
    {
        Case::compute("matrix-compare/main.hlsl").replacing("== m", &format!("== {other}")).check(
            &[("given", &[1, 2, 3, 4, 5, 6]), ("result", &[UNWRITTEN])],
            &[("result", &[is_equal])],
        );
    }
}

#[test]
fn a_template_may_have_the_name_of_an_intrinsic() {
    Case::compute("template-named-like-intrinsic/main_cs.hlsl")
        .check(&[("o", &[UNWRITTEN])], &[("o", &floats([6.]))]);
}

#[test]
fn a_vector_constructor_converts_inside_another() {
    let [x, y] = floats([1.5, -2.5]);
    Case::compute("vector-cast-in-constructor/main_cs.hlsl").check(
        &[("data", &[x, y, u32::MAX, 3, UNWRITTEN, UNWRITTEN, UNWRITTEN])],
        &[("data", &floats([1., -2., -1., 3., 1., 2., 1.]))],
    );
}

#[test]
fn a_value_may_be_cast_to_void() {
    Case::compute("void-cast/a.hlsl").check(&[("o", &[UNWRITTEN])], &[("o", &floats([1.]))]);
}

#[test]
fn a_swizzled_literal_is_stored_as_two_words() {
    Case::compute("store2-literal-vector/a.hlsl")
        .check(&[("cells", &[UNWRITTEN; 3])], &[("cells", &[0, 0, UNWRITTEN])]);
}

fn check_static_in_cbuffer(check: fn(&Case, Buffers, Buffers)) {
    check(
        &Case::compute("static-in-cbuffer/main_cs.hlsl"),
        &[("Look", &floats([0., 1., 2., 3.])), ("data", &[UNWRITTEN; 3])],
        &[("data", &floats([0., 1., 7.]))],
    );
}

#[test]
fn a_static_constant_in_a_cbuffer_is_no_member() {
    check_static_in_cbuffer(Case::check);
}

#[test]
fn a_static_constant_in_a_cbuffer_is_no_member_with_the_builtin_compiler() {
    check_static_in_cbuffer(Case::run_by_the_builtin_compiler);
}
