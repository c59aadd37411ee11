//! What Direct3D or the writer lacks is refused by name.

use bake_interface::Stage;

use crate::harness::{Shader, compute, fragment};

#[test]
fn a_refusal_has_its_line_when_the_module_does() {
    let mut shader = compute("EXT_shader_realtime_clock", "", "\nu[0] = clockRealtime2x32EXT().x;");
    shader.debug = true;
    let refusal = shader.is_refused("OpReadClockKHR");
    assert_eq!(refusal.location.map(|location| location.line), Some(5));
}

#[test]
fn sizes_past_direct3d_s_limits() {
    compute("", "shared float s[8193];", "s[u[0]] = 1; f[0] = s[u[1]];")
        .is_refused("32768 bytes of workgroup memory");
    compute("", "layout(binding = 2) uniform C { vec4 c[4097]; };", "f[0] = c[u[0]].x;")
        .is_refused("larger than 64 KiB");
    compute("", "", "float a[300000]; a[u[0]] = 1; f[0] = a[u[1]];")
        .is_refused("more than 262144 parts");
    Shader::glsl(
        Stage::Compute,
        "",
        "layout(local_size_x = 64, local_size_y = 32) in; void main() {}",
    )
    .is_refused("a workgroup of 64×32×1");
    fragment("", "layout(location = 28) in vec4 q;", "colour = q;").is_refused("location 28");
}

#[test]
fn a_loop_that_never_ends() {
    compute("", "", "for (;;) atomicAdd(u[0], 1);").is_refused("a loop that never ends");
}

#[test]
fn an_instruction_that_direct3d_lacks() {
    compute("EXT_shader_realtime_clock", "", "u[0] = clockRealtime2x32EXT().x;")
        .is_refused("OpReadClockKHR");
}

#[test]
fn a_counter_that_goes_both_ways() {
    let text = "RWStructuredBuffer<uint> b;
        [numthreads(1, 1, 1)] void main() { b[b.IncrementCounter()] = b.DecrementCounter(); }";
    let Some(shader) = Shader::hlsl(Stage::Compute, text) else { return };
    shader.is_refused("both up and down");
}
