//! What lanes compute together must stay where the source has it, in MSL too.

use crate::harness::{Source, read};
use crate::metal::{glsl, of_stage};

#[test]
fn a_wave_operation_stays_out_of_the_choice_that_uses_it() {
    let text = "layout(local_size_x = 4) in;
        layout(binding = 0) buffer B { vec3 found[4]; } b;
        void main() {
            uint lane = gl_LocalInvocationIndex;
            float sum = subgroupAdd(1.0), last = subgroupShuffle(float(lane), 3);
            bvec2 flags = subgroupShuffle(bvec2(lane == 3, true), 3);
            b.found[lane] = vec3(lane == 1 ? sum : 0, lane == 2 ? last : 0, lane == 0 && all(flags));
        }";
    glsl(text)
        .check("groups = [1, 1, 1]", &[("b", &[0., 0., 1., 4., 0., 0., 0., 3., 0., 0., 0., 0.])]);
}

#[test]
fn a_derivative_stays_out_of_a_choice_and_of_a_stores_guard() {
    let text = "layout(location = 0) out vec2 colour;
        layout(binding = 0) uniform sampler2D map;
        layout(binding = 1) buffer B { float stored[4]; } b;
        void main() {
            ivec2 pixel = ivec2(gl_FragCoord.xy);
            float slope = dFdx(3 * gl_FragCoord.x), texel = texture(map, gl_FragCoord.xy / 2).x;
            colour = vec2(pixel.x == 0 ? slope : 0, pixel.y == 0 ? texel : 0);
            if (pixel == ivec2(1)) demote;
            b.stored[pixel.x + 2 * pixel.y] = dFdy(5 * gl_FragCoord.y);
        }";
    // A pixel covers two texels, so the second level is read.
    let texels = [[1; 16].as_slice(), &[2; 4]].concat();
    of_stage("main.frag", text).check(
        &format!(
            "size = [2, 2]\nresources.b.values = [0]
            resources.map = {{ size = [4, 4, 1], levels = 2, format = 'r32f', values = {texels:?} }}"
        ),
        &[("location 0", &[3., 2., 0., 2., 3., 0., -77., -77.]), ("b", &[5., 5., 5., 0.])],
    );
}

#[test]
fn a_lane_that_is_not_there_does_not_win_a_clustered_maximum() {
    let text = "layout(local_size_x = 4) in;
        layout(binding = 0) buffer B { float found[2]; } b;
        void main() {
            uint lane = gl_LocalInvocationIndex;
            if (lane % 2 == 0) b.found[lane / 2] = subgroupClusteredMax(-1.0 - lane, 2);
        }";
    glsl(text).check("groups = [1, 1, 1]", &[("b", &[-1., -3.])]);
}

#[test]
fn waves_take_64_bit_integers() {
    let text = "layout(local_size_x = 4) in;
        layout(binding = 0) readonly buffer A { int64_t at[]; } a;
        layout(binding = 1) buffer B { int64_t sum, least, most, last; } b;
        void main() {
            int64_t own = a.at[gl_LocalInvocationIndex];
            b.sum = subgroupAdd(own); b.least = subgroupMin(own); b.most = subgroupMax(own);
            b.last = subgroupShuffle(own, 3);
        }";
    let given: [i64; 4] = [(5 << 32) + 0xffff_fff0, -(1 << 40), (5 << 32) + 7, -(1 << 40) + 1];
    let [sum, least, most, last] =
        [given.iter().sum(), given[1], given[0], given[3]].map(|it: i64| [it as f64]);
    glsl(text).check(
        &format!("groups = [1, 1, 1]\nresources.a = {{ length = 4, values = {given:?} }}"),
        &[("b.sum", &sum), ("b.least", &least), ("b.most", &most), ("b.last", &last)],
    );
}

#[test]
fn one_thread_alone_may_reach_a_fence() {
    Source::new("main_cs.hlsl", read("cases/fence-in-branch/main_cs.hlsl")).check(
        "groups = [2, 1, 1]\nresources.data = { length = 3, values = [7] }",
        &[("data", &[9., 0., 1.])],
    );
}
