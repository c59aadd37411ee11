//! A wave operation on the way out of a loop sees only the lanes that leave in the same turn.

use crate::harness::Source;

/// Runs `body` on four lanes, as GLSL and as HLSL. `v` is 0, 0, 1 and 1, and `t` is the lane.
fn check(functions: &str, body: &str, expected: [f64; 4]) {
    let glsl = format!(
        "#version 460
        #extension GL_KHR_shader_subgroup_arithmetic : require
        #extension GL_KHR_shader_subgroup_ballot : require
        #define sum subgroupAdd
        #define first subgroupBroadcastFirst
        layout(local_size_x = 4) in; layout(binding = 0) buffer results {{ uint o[4]; }};
        {functions}
        void main() {{ uint t = gl_LocalInvocationIndex, v = t / 2; {body} }}"
    );
    Source::new("loop.comp", glsl).check("groups = [1, 1, 1]", &[("results", &expected)]);
    check_hlsl(functions, body, expected);
}

fn check_hlsl(functions: &str, body: &str, expected: [f64; 4]) {
    let hlsl = format!(
        "#define sum WaveActiveSum
        #define first WaveReadLaneFirst
        RWStructuredBuffer<uint> o;
        {functions}
        [numthreads(4, 1, 1)] void main(uint t : SV_GroupIndex) {{ uint v = t / 2; {body} }}"
    );
    // From 6.6 on, DXC marks the lifetimes of variables, which changes how it merges blocks.
    for model in ["6.0", "6.6"] {
        let keys = format!("stage = 'compute'\ndxil.shader_model = '{model}'");
        let source = Source::new("loop.hlsl", &*hlsl).with(&keys).bound_only();
        source.check("groups = [1, 1, 1]\nresources.o.length = 4", &[("o", &expected)]);
    }
}

const IN_PAIRS: [f64; 4] = [20., 20., 21., 21.];

#[test]
fn before_a_break() {
    check("", "for (;;) if (v == first(v)) { o[t] = sum(10u) + first(v); break; }", IN_PAIRS);
}

#[test]
fn before_a_return() {
    check("", "for (;;) if (v == first(v)) { o[t] = sum(10u) + first(v); return; }", IN_PAIRS);
    let function = "uint f(uint v) { for (;;) if (v == first(v)) return sum(10u) + first(v); }";
    check(function, "o[t] = f(v);", IN_PAIRS);
}

#[test]
fn in_a_function_that_the_loop_calls() {
    let functions =
        "uint g(uint v) { return sum(10u) + first(v); } uint f(uint v) { return g(v); }";
    check(functions, "for (uint i = 0; ; i++) if (i == v) { o[t] = f(v); break; }", IN_PAIRS);
}

#[test]
fn before_a_return_from_a_switch_or_an_inner_loop_with_no_other_end() {
    let last = "o[t] = sum(10u) + first(v); return;";
    let body = format!("for (uint i = 0; ; i++) switch (int(i == v)) {{ case 1: {last} }}");
    check("", &body, IN_PAIRS);
    let inner = format!("for (uint j = 0; ; j++) if (j == o[0] / 1000u) {{ {last} }}");
    check("", &format!("for (uint i = 0; i < 9u; i++) if (i == v) {inner}"), IN_PAIRS);
}

#[test]
fn in_a_loop_that_carries_values_and_has_two_ways_out() {
    let body = "uint r = 0;
        for (uint i = 0; i < 4; i++) { r += sum(1u); if (i >= v) { r += sum(10u); break; } }
        o[t] = r + sum(100u);";
    check("", body, [424., 424., 426., 426.]);
}

/// DXC drops its own tie here, since the operand comes from outside the loop.
#[test]
fn before_a_break_with_an_operand_from_outside() {
    let body = "for (uint i = 0; i < 3u + o[t] / 1000u; i++) {
        if (i == v) { o[t] = sum(10u + v); break; } o[t] = sum(1u); }";
    check("", body, [20., 20., 22., 22.]);
}

#[test]
fn in_a_branch_before_a_break() {
    let body = "uint r = 0;
        for (;;) if (v == first(v)) { if (t != 0) r = sum(10u); r += sum(1u); break; }
        o[t] = r;";
    check("", body, [2., 12., 22., 22.]);
}

#[test]
fn in_nested_loops() {
    let inner = "for (;;) if (t == first(t)) { r = sum(10u); break; }";
    let body = format!(
        "uint r = 0; for (;;) if (v == first(v)) {{ {inner} r += sum(1u); break; }} o[t] = r;"
    );
    check("", &body, [12.; 4]);
    let body = "for (uint i = 0; i < 2; i++) for (uint j = 0; j < 2; j++)
        if (i + j == v) { o[t] = sum(10u) + first(v); return; }";
    check("", body, IN_PAIRS);
}

/// An optimiser sees that such a turn is the last, and lets it jump past the loop's test.
#[test]
fn in_a_turn_that_makes_the_loops_test_fail() {
    let turn = "{ if (v == first(v)) { o[t] = sum(10u) + first(v); done = true; } }";
    check("", &format!("bool done = false; while (!done) {turn}"), IN_PAIRS);
    check("", &format!("bool done = false; do {turn} while (!done);"), IN_PAIRS);
    check("", &format!("for (bool done = false; !done; ) {turn}"), IN_PAIRS);
    let body =
        "for (uint i = 0; i < 90u; i++) if (i == v) { o[t] = sum(10u) + first(v); i = 99u; }";
    check("", body, IN_PAIRS);
}

#[test]
fn in_the_last_turn_of_a_count_that_differs_between_lanes() {
    let last = "o[t] = sum(10u) + first(v);";
    check("", &format!("for (uint i = v; i < 4u; i++) if (i == 3u) {last}"), IN_PAIRS);
    let body =
        format!("const uint n = v + 1u; for (uint i = 0; i < n; i++) if (i + 1u >= n) {last}");
    check("", &body.replace("const ", ""), IN_PAIRS);
    check("", &body, IN_PAIRS);
}

#[test]
fn in_a_function_that_is_the_loops_test() {
    let function = "bool waits(uint v, inout uint r) {
        if (v != first(v)) return true; r = sum(10u) + first(v); return false; }";
    check(function, "uint r = 0; while (waits(v, r)) {} o[t] = r;", IN_PAIRS);
}

#[test]
fn with_a_test_that_hlsl_alone_allows_in_either_version() {
    let hlsl = "RWStructuredBuffer<uint> o;
        struct Lane {
            uint v, left;
            void run(uint t) {
                for (uint unused = 0; unused++, left ? 1.5 : 0.0; )
                    if (v == WaveReadLaneFirst(v)) { o[t] = WaveActiveSum(10u) + WaveReadLaneFirst(v); left = 0; }
            }
        };
        [numthreads(4, 1, 1)] void main(uint t : SV_GroupIndex) { Lane lane = { t / 2, 1 }; lane.run(t); }";
    for version in [2018, 2021] {
        let keys = format!("stage = 'compute'\nhlsl.args = ['-HV', '{version}']");
        let source = Source::new("loop.hlsl", hlsl).with(&keys).bound_only();
        source.check("groups = [1, 1, 1]\nresources.o.length = 4", &[("o", &IN_PAIRS)]);
    }
}

const TURN: &str = "if (v == first(v)) { o[t] = sum(10u) + first(v); done = true; }";

#[test]
fn with_a_test_that_declares_a_variable() {
    check_hlsl("", &format!("bool done = false; while (bool waits = !done) {TURN}"), IN_PAIRS);
    let body = format!("for (bool done = false; const float left = done ? 0 : 0.5; ) {TURN}");
    check_hlsl("", &body, IN_PAIRS);
    let body = format!("bool done = false; while (State state = done ? DONE : WAITS) {TURN}");
    check_hlsl("enum State { DONE, WAITS };", &body, IN_PAIRS);
}

#[test]
fn in_an_unrolled_loop_that_a_flag_ends() {
    for body in [
        format!("[unroll] for (uint i = 0; i < 3u && !done; i++) {TURN}"),
        format!("[unroll] for (uint i = 0; i < 3u; i++) {{ {TURN} if (done) break; }}"),
        format!("[unroll] for (uint i = 0; i < 3u; i++) {{ {TURN} if (done) return; }}"),
        format!("[unroll] for (uint i = 0; ; i++) {{ {TURN} if (done || i == 2u) break; }}"),
        format!("[unroll(3)] while (!done) {TURN}"),
        format!("[unroll(3)] do {TURN} while (!done);"),
    ] {
        check_hlsl("", &format!("bool done = false; {body}"), IN_PAIRS);
    }
}

#[test]
fn in_a_function_that_ends_an_unrolled_loop() {
    let function = "bool waits(uint v, inout uint r) {
        if (v != first(v)) return true; r = sum(10u) + first(v); return false; }";
    for body in [
        "[unroll] for (uint i = 0; i < 3u; i++) if (!waits(v, r)) break;",
        "[unroll] for (uint i = 0; i < 3u && waits(v, r); i++) {}",
        "[unroll(3)] while (waits(v, r)) {}",
    ] {
        check_hlsl(function, &format!("uint r = 0; {body} o[t] = r;"), IN_PAIRS);
    }
}

#[test]
fn before_the_exit_of_an_unrolled_loop() {
    let last = "o[t] = sum(10u) + first(v);";
    for body in [
        format!("[unroll] for (uint i = 0; i < 3u; i++) if (i == v) {{ {last} break; }}"),
        format!("[unroll] for (uint i = 0; i < 3u; i++) if (i == v) {{ {last} return; }}"),
        format!(
            "[unroll] for (uint i = 0; i < 3u; i++) if (i == v) {{ {last} if (t < 9u) break; }}"
        ),
    ] {
        check_hlsl("", &body, IN_PAIRS);
    }
}

/// DXC takes only a constant as a texel's offset, so these loops must stay unrolled.
#[test]
fn an_unrolled_loop_keeps_its_count() {
    let turn = "if (o[t] > 99u) o[t] = image.Load(0, int2(i, 0));";
    let turn = format!("{turn} if (i == v) {{ o[t] = sum(10u) + first(v); done = true; }}");
    for body in [
        format!("[unroll] for (i = 0; i < n; i += 1) {{ {turn} if (done) break; }}"),
        format!("[unroll] while (i < n) {{ {turn} i++; }}"),
        format!("[unroll] for (; i < min(most, 4u); i = i + 1) {{ {turn} if (done) break; }}"),
        format!("[unroll] for (; ; i++) {{ if (i == n) break; {turn} }}"),
    ] {
        let functions = format!(
            "Texture2D<uint> image; static uint most = 3;
            void run(uint t, uint v, uint n) {{ uint i = 0; bool done = false; {body} }}"
        );
        check_hlsl(&functions, "run(t, v, 3);", IN_PAIRS);
    }
}

/// The last two lanes would be done in their second turn.
#[test]
fn an_unrolled_loop_ends_after_the_turns_that_it_states() {
    let function = "bool waits(uint t) { if (t > 9u) return o[t] > 0u; return true; }";
    for body in [
        format!("[unroll(1)] while (!done) {TURN}"),
        format!("[unroll(1)] do {TURN} while (!done);"),
        format!(
            "switch (t / 9) {{ case 0: o[t] = 7; [unroll(1)] while (!done) {TURN} break; default: o[t] = 0; }}"
        ),
        format!("if (t < 9u) [unroll(1)] while (!done && waits(t)) {{ {TURN} }} else o[t] = 0;"),
    ] {
        let body = format!("bool done = false; o[t] = 7; {body}");
        check_hlsl(function, &body, [20., 20., 7., 7.]);
    }
}
