//! The ways out of a loop with wave operations seem to lead back into it, as in DXC's output.

use bake_interface::Stage;

use crate::harness::{Shader, compute, fragment};

const WAVES: &str = "KHR_shader_subgroup_ballot KHR_shader_subgroup_quad";
const HELD: [&str; 2] = [
    "@dx.break.cond = internal constant [1 x i32] zeroinitializer",
    "load i32, i32* getelementptr inbounds ([1 x i32], [1 x i32]* @dx.break.cond, i32 0, i32 0)",
];

#[test]
fn a_quad_operation_stays_before_each_way_out() {
    for exit in ["break", "return", "discard"] {
        let body = format!(
            "for (int i = 0; ; i++) if (i > p.x) {{ u = subgroupQuadSwapHorizontal(i); {exit}; }}"
        );
        fragment(WAVES, "layout(binding = 0) buffer U { int u; };", &body).shows(&HELD);
    }
}

#[test]
fn work_that_relies_on_a_uniform_value_stays() {
    let body = "uint v = u[gl_LocalInvocationIndex];
        for (;;) { uint s = subgroupBroadcastFirst(v); if (s == v) { f[s] = 1; break; } }";
    compute(WAVES, "", body).shows(&HELD);
}

#[test]
fn a_wave_operation_stays_before_a_hit_is_ignored() {
    let text = "layout(binding = 0) buffer U { int u; };
        void main() { for (int i = 0; ; i++) if (i > gl_PrimitiveID) {
            u = subgroupBroadcastFirst(i); ignoreIntersectionEXT; } }";
    Shader::glsl(Stage::AnyHit, &format!("EXT_ray_tracing {WAVES}"), text).shows(&HELD);
}

#[test]
fn other_loops_are_left_alone() {
    let after = "uint i = 0; for (; ; i++) if (u[i] == 0) { f[i] = 1; break; }
        u[0] = subgroupBroadcastFirst(i);";
    let no_break = "for (uint i = 0; i < u[0]; i++) f[i] = subgroupBroadcastFirst(f[i]);";
    for body in [after, no_break] {
        compute(WAVES, "", body).shows(&["!dx.break.cond"]);
    }
}
