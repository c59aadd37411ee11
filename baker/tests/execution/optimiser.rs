//! Plain code that SPIRV-Tools' passes get wrong, or take too long over.

use crate::harness::Source;

const NEVER: &str = "bool never(int turn) { uint flags = 0u; return bool(flags); }";

/// One turn sets `mask` to what the inner loop leaves in `bit`.
const LOOPS: &str = "int base = 0, bit = 0, mask = 0;
    for (int turn = 0; turn < turns; turn++) {
        if (never(0)) {
            if (never(turn)) continue;
            break;
        } else {
            mask = base;
            for (int step = 0; step < 2; step++) bit = 4;
            mask = bit | mask;
        }
    }";

#[test]
fn a_store_after_an_inner_loop_beside_a_dead_branch() {
    let glsl = format!(
        "#version 450
        layout(local_size_x = 1) in; layout(binding = 0) buffer results {{ int o[1]; }};
        {NEVER}
        void main() {{ int turns = int(gl_NumWorkGroups.x); {LOOPS} o[0] = mask; }}"
    );
    Source::new("loops.comp", glsl).check("groups = [1, 1, 1]", &[("results", &[4.])]);
}

/// A resource as an argument has DXC run those passes itself.
#[test]
fn the_same_in_hlsl_that_needs_legalising() {
    for attribute in ["", "[noinline]"] {
        let hlsl = format!(
            "RWStructuredBuffer<int> o;
            {NEVER}
            {attribute} int next(int n) {{ return n + 1; }}
            void put(RWStructuredBuffer<int> to, int turns) {{ {LOOPS} to[0] = mask; }}
            [numthreads(1, 1, 1)] void main(uint t : SV_GroupIndex) {{ put(o, next(t)); }}"
        );
        let source = Source::new("loops.hlsl", hlsl).with("stage = 'compute'");
        source.check("groups = [1, 1, 1]\nresources.o.length = 1", &[("o", &[4.])]);
    }
}

#[test]
fn a_lerp_of_half_constants() {
    let hlsl = "RWStructuredBuffer<float> o;
        [numthreads(1, 1, 1)] void main() {
            half2 mixed = lerp(half2(1, 2), half2(3, 6), half2(0.5, 0.25));
            o[0] = mixed.x; o[1] = mixed.y;
        }";
    let settings = "stage = 'compute'\nhlsl.args = ['-enable-16bit-types']";
    let source = Source::new("lerp.hlsl", hlsl).with(settings);
    source.check("groups = [1, 1, 1]\nresources.o.length = 2", &[("o", &[2., 3.])]);
}

/// The run of calls is cut into several blocks, of which the last feeds the `&&` and the loop.
#[test]
fn hundreds_of_calls_in_a_row() {
    let glsl = format!(
        "#version 450
        layout(local_size_x = 1) in; layout(binding = 0) buffer results {{ int o[1]; }};
        int next(int n) {{ return n + 1; }}
        void main() {{
            int n = int(gl_NumWorkGroups.x);
            for (int turn = 0; turn < 2; turn++) {{ {} if (n > 300 && next(n) > 0) n *= 2; }}
            o[0] = n;
        }}",
        "n = next(n);".repeat(200)
    );
    Source::new("calls.comp", glsl).check("groups = [1, 1, 1]", &[("results", &[802.])]);
}

/// So large a module gets other passes. `n` goes up by ones to 700, and then by twos.
#[test]
fn a_thousand_branches() {
    let steps = (1..=1000).map(|step| format!("if (n == {step}) n = abs(n) + 1 + {step} / 700;\n"));
    let glsl = format!(
        "#version 450
        layout(local_size_x = 1) in; layout(binding = 0) buffer results {{ int o[1]; }};
        void main() {{ int n = int(gl_NumWorkGroups.x); {} o[0] = n; }}",
        String::from_iter(steps)
    );
    Source::new("branches.comp", glsl)
        .bound_only()
        .check("groups = [1, 1, 1]", &[("results", &[1002.])]);
}

/// Before it is legalised, DXC's module loads such an image as another type than it declares.
#[test]
fn the_same_beside_an_image_with_a_stated_format() {
    let hlsl = format!(
        "RWStructuredBuffer<int> o;
        [[vk::image_format(\"rgba16f\")]] RWTexture2D<float4> picture;
        {NEVER}
        void put(RWStructuredBuffer<int> to, int turns) {{ {LOOPS} to[0] = mask; }}
        [numthreads(1, 1, 1)] void main(uint t : SV_GroupIndex) {{
            put(o, t + 1);
            if (picture[uint2(t, t)].x > 65536) o[0] = 0;
        }}"
    );
    let source = Source::new("loops.hlsl", hlsl).with("stage = 'compute'");
    source.check("groups = [1, 1, 1]\nresources.o.length = 1", &[("o", &[4.])]);
}
