//! `mediump` and the attributes of branches and loops reach the driver.

use crate::harness::{compute, fragment};

const ATTRIBUTES: &str = "EXT_control_flow_attributes";

#[test]
fn mediump_becomes_a_minimum_precision() {
    let shader =
        fragment("", "", "mediump vec2 m = p.xy; colour = vec4(sin(m.x) * m.y, p.z * p.w, 0, 0);");
    shader.shows(&["unary.f16(i32 13", "fmul fast half", "fmul fast float"]);
    shader.needs(0, &["MinimumPrecision"]);
}

#[test]
fn precise_arithmetic_and_true_halves_keep_their_width() {
    let body = "mediump vec2 m = p.xy; precise mediump float x = m.x * m.y; colour = vec4(x);";
    fragment("", "", body).needs(0, &[]);
    let body =
        "mediump vec2 m = p.xy; colour = vec4(m.x * m.y, float16_t(p.z) * float16_t(p.w), 0, 0);";
    let shader = fragment("EXT_shader_explicit_arithmetic_types", "", body);
    shader.shows(&["fmul fast half", "fmul fast float"]);
    shader.needs(2, &["NativeLowPrecision"]);
}

#[test]
fn a_loop_keeps_its_hint() {
    let with = |hint| {
        compute(ATTRIBUTES, "", &format!("{hint} for (uint i = 0; i < u[0]; i++) f[i] += 1;"))
    };
    with("[[unroll]]").shows(&[
        "!llvm.loop.unroll.disable",
        ", !llvm.loop !",
        "\"llvm.loop.unroll.full\"",
    ]);
    with("[[dont_unroll]]").shows(&[", !llvm.loop !", "\"llvm.loop.unroll.disable\""]);
    with("").shows(&["!llvm.loop"]);
}

#[test]
fn a_branch_keeps_its_hint_and_is_not_flattened_against_it() {
    let with = |hint, arm| {
        compute(ATTRIBUTES, "", &format!("float x = f[1]; {hint} if (u[0] > 0) {arm}; f[0] = x;"))
    };
    with("[[dont_flatten]]", "x = 2").shows(&["\"dx.controlflow.hints\", i32 1}", "!select"]);
    with("[[flatten]]", "f[2] = 2").shows(&["\"dx.controlflow.hints\", i32 2}"]);
    with("", "x = 2").shows(&["!dx.controlflow.hints", "select"]);
}
