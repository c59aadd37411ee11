//! Faults planted in right MSL, each of which the run on the CPU must see.

use bake_interface::Target;
use bake_runner::{Data, Tolerance};

use crate::harness::{Source, runner};

/// Each fault is the right text, the wrong one, and part of what the runner must then say.
fn assert_seen(source: &Source, faults: &[(&str, &str, &str)]) {
    let (Some(mut runner), Some(bakes)) = (runner(), source.bakes()) else { return };
    let of =
        |target| bakes.iter().map(|it| &it.shader).filter(move |it| it.reflection.target == target);
    let data = Data::default();
    let expected = runner.run(of(Target::Spirv).next().unwrap(), &data).unwrap();
    for &(right, wrong, said) in [&[("", "", "")], faults].concat().iter() {
        let has_it = |code: &[u8]| str::from_utf8(code).unwrap().contains(right);
        let mut shader = of(Target::Msl).find(|it| has_it(&it.code)).expect(right).clone();
        shader.code = str::from_utf8(&shader.code).unwrap().replacen(right, wrong, 1).into();
        let found = match runner.run(&shader, &data) {
            Ok(outcome) => String::from_iter(
                expected
                    .differences(&outcome, Tolerance::default())
                    .iter()
                    .map(ToString::to_string),
            ),
            Err(error) => error.to_string(),
        };
        assert!(found.contains(said) && found.is_empty() == said.is_empty(), "{wrong}: {found}");
    }
}

#[test]
fn faults_in_a_kernel_are_seen() {
    let text = "#version 460
        #extension GL_KHR_shader_subgroup_arithmetic : require
        layout(local_size_x = 32) in;
        layout(binding = 0, row_major) readonly buffer A { vec3 scale; float bias; mat2x3 turn; uint words[]; } a;
        layout(binding = 1) buffer B { uint total; int wrapped; vec3 turned; uint lanes[]; } b;
        shared uint passed[32];
        void main() {
            uint id = gl_LocalInvocationIndex, own = a.words[gl_GlobalInvocationID.x];
            passed[id] = own + id;
            barrier();
            uint sum = 0;
            for (uint turn = 0; turn < own % 4; turn++) sum += subgroupExclusiveAdd(own);
            b.lanes[gl_GlobalInvocationID.x] = sum + 1000 * passed[31 - id];
            atomicMax(b.total, sum);
            b.wrapped = int(a.words[0]) + 2147483647;
            b.turned = a.turn * a.scale.zx + a.bias;
        }";
    let faults = [
        ("packed_float3 scale", "float3 scale", "takes"),
        ("float3x2 turn", "float2x2 turn", "does not compile"),
        ("a.scale[2], a.scale[0]", "a.scale[0], a.scale[2]", "`b.turned`"),
        ("threadgroup_barrier(mem_flags::mem_threadgroup);", "", "`b.lanes`"),
        ("threadgroup_barrier(", "if (gl_LocalInvocationIndex) threadgroup_barrier(", "only part"),
        ("simd_prefix_exclusive_sum", "simd_prefix_inclusive_sum", "`b.lanes`"),
        ("atomic_fetch_max", "atomic_fetch_add", "`b.total`"),
        ("+ 2147483647u", "+ (int(gl_LocalInvocationIndex) + 2147483647)", "overflows"),
        ("b.turned =", "*(device float4*)&b.wrapped = float4(0); b.turned =", "not aligned"),
        ("[[buffer(1)]]", "[[buffer(5)]]", "nothing at buffer 5"),
        ("[[buffer(28)]]", "[[buffer(27)]]", "nothing at buffer 27"),
        ("bake_table0.at[0u].y", "0u", "`b.turned`"),
        ("[[thread_position_in_grid]]", "[[thread_position_in_threadgroup]]", "`b.lanes`"),
    ];
    assert_seen(&Source::new("main.comp", text), &faults);
}

#[test]
fn faults_in_a_fragment_function_are_seen() {
    let text = "#version 460
        layout(binding = 0) uniform sampler2D first;
        layout(binding = 1) uniform samplerCube second;
        layout(location = 0) in vec3 uv;
        layout(location = 1) flat in float tint;
        layout(location = 0) out vec4 colour;
        void main() {
            colour = texture(first, uv.xy * 8, 0.5) + textureLod(second, uv, 1) * tint + dFdx(uv.z);
            if (gl_FragCoord.x > 12) discard;
        }";
    let faults = [
        (", bias(0.5)", "", "`location 0`"),
        ("level(1.0)", "level(0.0)", "`location 0`"),
        ("dfdx", "dfdy", "`location 0`"),
        (", flat]]", "]]", "`location 0`"),
        ("[[user(locn0)]]", "[[user(locn0), center_no_perspective]]", "`location 0`"),
        ("discard_fragment();", "", "`location 0`"),
        ("first [[texture(0)]]", "first [[texture(1)]]", "another type"),
        ("[[sampler(1)]]", "[[sampler(2)]]", "the host put none"),
        ("bake_table0.at[1u].x", "bake_table0.at[0u].x", "another type"),
    ];
    assert_seen(&Source::new("main.frag", text), &faults);
}

#[test]
fn faults_in_a_vertex_function_are_seen() {
    let text = "#version 460
        layout(location = 0) in vec4 corner;
        layout(location = 1) out float instance;
        void main() { gl_Position = corner; instance = gl_InstanceIndex; }";
    let faults = [
        ("[[attribute(0)]]", "[[attribute(1)]]", "`Position`"),
        ("[[instance_id]]", "[[vertex_id]]", "`location 1`"),
        ("[[user(locn1)]]", "[[user(locn0)]]", "`location 1`"),
    ];
    assert_seen(&Source::new("main.vert", text), &faults);
}
