//! `precise`, halves and minimum precision.

use bake_interface::Target;

use super::case::{Buffers, Case, floats};
use super::outputs::{Outputs, assert_has, assert_lacks};

#[test]
fn dot2add_sums_in_32_bits() {
    Case::compute("dot2add-overflow/main_cs.hlsl")
        .with_16_bit_types()
        .check(&[("data", &floats([60_000., 0.5]))], &[("data", &floats([120_000.5, 0.5]))]);
}

#[test]
fn min16float_keeps_its_lower_precision_on_every_target() {
    let case = Case::new("min16float-widened/a.hlsl", "fragment");
    let Some(outputs) = case.outputs() else { return };
    assert_has(&outputs.dxil(), "fmul fast half");
    assert_has(&outputs.spirv(), "RelaxedPrecision");
    assert_has(&outputs.msl(), "half");
}

/// 1e8 + 1 rounds to 1e8, so only a compiler that cancels the two terms gives 1.
fn check_absorbed_sum(check: fn(&Case, Buffers, Buffers)) {
    let case = Case::compute("precise-through-call/main_cs.hlsl");
    check(&case, &[("data", &floats([1e8, 1.]))], &[("data", &floats([0., 1.]))]);
}

#[test]
fn precise_keeps_the_rounding_in_a_called_function() {
    check_absorbed_sum(Case::check);
}

#[test]
fn precise_keeps_the_rounding_in_a_called_function_with_the_builtin_compiler() {
    check_absorbed_sum(Case::run_by_the_builtin_compiler);
}

fn assert_all_precise(outputs: &Outputs) {
    assert_lacks(&outputs.dxil(), " fast ");
    let spirv = outputs.spirv();
    let is_arithmetic =
        |op: &str| ["OpFAdd", "OpFMul", "OpDot"].contains(&op) || op.contains("Times");
    let results = Vec::from_iter(spirv.lines().filter_map(|line| {
        let (result, rest) = line.trim().split_once(" = ")?;
        is_arithmetic(rest.split(' ').next()?).then_some(result)
    }));
    assert!(!results.is_empty(), "{spirv}");
    for result in results {
        assert_has(&spirv, &format!("OpDecorate {result} NoContraction"));
    }
    outputs.msl();
    assert!(outputs.reflection(Target::Msl).host.precise_math);
}

fn check_precise_position(setting: &str) {
    let case = Case::new("precise-through-call/place_vs.hlsl", "vertex").with(setting);
    case.outputs().iter().for_each(assert_all_precise);
}

#[test]
fn a_precise_position_covers_the_arithmetic_of_a_called_function() {
    ["dxil.route = 'dxc'", "dxil.route = 'spirv'"].into_iter().for_each(check_precise_position);
}

#[test]
fn a_precise_position_covers_the_arithmetic_of_a_called_function_with_the_builtin_compiler() {
    check_precise_position("hlsl.compiler = 'builtin'");
}
