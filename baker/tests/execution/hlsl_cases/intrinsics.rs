//! Intrinsics that DXC's SPIR-V back end lacks, or gets wrong.

use super::case::{Case, UNWRITTEN, floats, wide};
use super::outputs::{assert_has, assert_lacks};

#[test]
fn add_uint64_carries_into_the_high_word() {
    let case = Case::compute("add-uint64/main.hlsl");
    // dxil-spirv writes invalid SPIR-V for DXC's `UAddc`, so DXC's own DXIL is only validated.
    let [_, by_the_writer] = case.sources();
    case.run_sources(
        &[by_the_writer],
        &[("given", &[u32::MAX, 0, 1, 0]), ("result", &[UNWRITTEN; 2])],
        &[("result", &[0, 1])],
    );
    let Some(outputs) = case.outputs() else { return };
    outputs.msl();
}

#[test]
fn asdouble_joins_each_component_of_a_vector() {
    let case = Case::compute("asdouble-vector/main.hlsl");
    let given = [0, 0, 0, 0x3FF0_0000, 0x4000_0000, 0x4008_0000];
    let doubles = wide(&[1., 2., 3.].map(f64::to_bits));
    case.run_without_metal(
        &[("given", &given), ("result", &[UNWRITTEN; 6])],
        &[("result", &doubles)],
    );
    let Some(outputs) = case.outputs() else { return };
    outputs.msl_unless_refused_for(&["64-bit floats"]);
}

#[test]
fn bits_are_counted_and_reversed_over_all_64() {
    Case::compute("bits-of-64/main.hlsl").check(
        &[("given", &wide(&[0x8000_0003_0000_0001])), ("result", &[UNWRITTEN; 2])],
        &[("result", &[4, 0xC000_0001])],
    );
}

#[test]
fn and_takes_boolean_matrices() {
    Case::compute("bool-matrix-and/main.hlsl").check(
        &[("given", &[1, 1, 0, 0, 1, 0, 1, 0]), ("result", &[UNWRITTEN; 4])],
        &[("result", &[1, 0, 0, 0])],
    );
}

#[test]
fn isnan_is_stored_straight_into_a_buffer() {
    Case::compute("isnan-into-buffer/main.hlsl").check(
        &[("given", &floats([f32::NAN, 1.])), ("result", &[UNWRITTEN; 2])],
        &[("result", &[1, 0])],
    );
}

#[test]
fn sign_takes_an_unsigned_number() {
    Case::compute("sign-of-uint/main.hlsl")
        .check(&[("given", &[9]), ("result", &[UNWRITTEN])], &[("result", &[1])]);
}

#[test]
fn a_negative_number_is_squared_by_multiplying() {
    let case = Case::compute("square-of-negative/main_cs.hlsl");
    case.run(&[("data", &floats([-3.]))], &[("data", &floats([9.]))]);
    let Some(outputs) = case.outputs() else { return };
    assert_lacks(&outputs.spirv(), " Pow ");
    assert_lacks(&outputs.msl(), "powr");
}

#[test]
fn atomics_on_a_raw_buffer_compare_all_64_bits() {
    let case = Case::compute("raw-atomic-64/main_cs.hlsl");
    let [small, large] = [0x1_0000_0009, 0x2_0000_0005];
    case.run_without_metal(
        &[("data", &wide(&[small, small, large]))],
        &[("data", &wide(&[large, small, large]))],
    );
    let Some(outputs) = case.outputs() else { return };
    if let Some(msl) = outputs.msl_unless_refused_for(&["64-bit atomic"]) {
        assert_has(&msl, "atomic_ulong");
    }
}

#[test]
fn floats_in_a_raw_buffer_are_exchanged_atomically() {
    Case::compute("raw-float-atomics/main_cs.hlsl")
        .check(&[("data", &floats([1.5, 0.]))], &[("data", &floats([2.5, 1.5]))]);
}

/// Metal may be refused only for one of `names`.
fn check_four_lanes(file: &str, expected: [u32; 4], names: &[&str]) {
    let case = Case::compute(&format!("newer-wave-intrinsics/{file}"));
    case.run(&[("data", &[UNWRITTEN; 4])], &[("data", &expected)]);
    let Some(outputs) = case.outputs() else { return };
    outputs.msl_unless_refused_for(names);
}

#[test]
fn wave_match_gives_the_lanes_with_the_same_value() {
    check_four_lanes("match_cs.hlsl", [3, 3, 12, 12], &["WaveMatch"]);
}

#[test]
fn a_multi_prefix_sum_starts_again_in_each_set_of_lanes() {
    check_four_lanes("prefix_cs.hlsl", [0, 1, 0, 3], &["WaveMultiPrefix"]);
}

#[test]
fn quad_any_reaches_all_four_lanes() {
    Case::compute("newer-wave-intrinsics/quad_cs.hlsl")
        .check(&[("data", &[UNWRITTEN; 4])], &[("data", &[1; 4])]);
}
