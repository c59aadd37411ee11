//! Which version of MSL a shader gets, and what its fences become.

use bake_interface::{Stage, Target};
use bake_translator::Version;

use crate::shader::{Shader, assert_says};

const DECLARATIONS: &str = "#extension GL_KHR_memory_scope_semantics : require
    #extension GL_KHR_shader_subgroup_basic : require
    #extension GL_ARB_fragment_shader_interlock : enable
    #extension GL_EXT_buffer_reference : require
    layout(binding = 0) buffer Plain { uint words[]; };
    layout(binding = 1) coherent buffer Seen { uint seen; mat2 turn; };
    layout(binding = 2, r32ui) uniform uimage2D heads;
    layout(push_constant) uniform Push { uint n; };";

/// The fences and barriers of a text, in order.
fn orders(text: &str) -> String {
    let order = |line: &str| match line.trim().split_once('(')?.0 {
        "atomic_thread_fence" => Some("fence"),
        "threadgroup_barrier" => Some("barrier"),
        _ => None,
    };
    Vec::from_iter(text.lines().filter_map(order)).join(" ")
}

#[test]
fn a_shader_gets_the_lowest_version_that_is_right_and_a_lower_one_is_refused() {
    use Stage::{Compute, Fragment};
    const ON_BUFFERS: &str = "gl_ScopeDevice, gl_StorageSemanticsBuffer";
    let interlocked =
        |body| format!("beginInvocationInterlockARB(); {body} endInvocationInterlockARB();");
    for (stage, body, version, expected, needs) in [
        (Compute, "words[0] = 1;", "3.0", "", ""),
        (Compute, "words[0] = 1; memoryBarrierBuffer(); barrier();", "3.0", "barrier", ""),
        (Compute, "words[0] = 1; groupMemoryBarrier(); words[1] = 1;", "3.0", "barrier", ""),
        (
            Compute,
            "for (uint i = 0; i < n; i++) { words[i]++; memoryBarrier(); barrier(); }",
            "3.0",
            "barrier",
            "",
        ),
        (Compute, "imageAtomicAdd(heads, ivec2(0), 1);", "3.1", "", "`heads`"),
        (Compute, "seen = 1; turn *= turn;", "3.2", "", "coherent `Seen`"),
        (
            Compute,
            "if (words[0] == 1) { words[1] = 1; groupMemoryBarrier(); }",
            "3.2",
            "fence",
            "fence",
        ),
        (
            Compute,
            "if (words[0] == 1) return; words[1] = 1; groupMemoryBarrier();",
            "3.2",
            "fence",
            "fence",
        ),
        (
            Compute,
            "atomicAdd(words[0], 1); memoryBarrier(); atomicAdd(words[1], 1);",
            "3.2",
            "fence",
            "fence",
        ),
        (
            Compute,
            "seen = 1; memoryBarrier(); barrier();",
            "3.2",
            "fence barrier fence",
            "coherent",
        ),
        (
            Compute,
            "words[0] = 1; memoryBarrierShared(); subgroupBarrier();",
            "3.2",
            "fence fence",
            "fence",
        ),
        (
            Compute,
            &format!("seen = 1; atomicStore(words[0], 1u, {ON_BUFFERS}, gl_SemanticsRelease);"),
            "3.2",
            "fence",
            "coherent",
        ),
        (
            Compute,
            &format!("seen = atomicLoad(words[0], {ON_BUFFERS}, gl_SemanticsAcquire);"),
            "3.2",
            "fence",
            "coherent",
        ),
        (
            Fragment,
            "for (uint i = 0; i < n; i++) { atomicOr(words[i], 1); memoryBarrier(); }",
            "3.2",
            "fence",
            "fence",
        ),
        (Fragment, "if (n > 0) { atomicOr(words[0], 1); memoryBarrier(); }", "3.0", "", ""),
        (Fragment, &interlocked("seen++; memoryBarrier();"), "3.0", "", ""),
        (
            Fragment,
            &interlocked("seen++; memoryBarrier(); atomicOr(words[0], 1);"),
            "3.2",
            "fence",
            "coherent",
        ),
        (Fragment, "words[0] = 1; memoryBarrier(); words[1] = 1;", "3.0", "", ""),
        (Fragment, "seen = 1; memoryBarrier(); turn[0][0] = 1;", "3.2", "fence", "coherent"),
    ] {
        let shader = Shader::glsl(stage, &format!("{DECLARATIONS} void main() {{ {body} }}"));
        for mut shader in shader.both_ways() {
            let baked = shader.bake(Target::Msl);
            let found = (&*baked.reflection.host.version, &*orders(baked.text()));
            assert_eq!(found, (version, expected), "{body}\n{}", baked.text());
            if version != "3.0" {
                shader.msl = Some(Version(3, 0));
                assert_says(&shader.refusal(Target::Msl), &[needs, &format!("MSL {version}")]);
            }
        }
    }
}

#[test]
fn a_barrier_orders_the_memory_of_the_fences_beside_it() {
    let text = format!(
        "{DECLARATIONS} shared uint kept;
        void main() {{ kept = words[n]; words[1] = 1; memoryBarrierBuffer(); barrier(); words[2] = kept; }}"
    );
    let baked = Shader::glsl(Stage::Compute, &text).bake(Target::Msl);
    assert!(
        baked.text().contains("(mem_flags::mem_device | mem_flags::mem_threadgroup);"),
        "{}",
        baked.text()
    );
}

#[test]
fn coherence_reaches_every_access_however_it_is_declared() {
    let blocks =
        "layout(binding = 3) buffer Part { uint plain; coherent uint flag; vec4 unused; } part;
        layout(binding = 4) coherent buffer Wide { vec4 lanes; } wide;
        layout(buffer_reference) buffer Behind { uint plain; coherent uint flag; };
        layout(buffer_reference) coherent buffer Whole { uint flag; };
        layout(binding = 5) uniform Addresses { Behind behind; Whole whole; uint other; };";
    for model in ["", "#pragma use_vulkan_memory_model\n"] {
        let bake = |body| {
            let text = format!("{model}{DECLARATIONS} {blocks} void main() {{ {body} }}");
            Shader::glsl(Stage::Compute, &text).bake(Target::Msl)
        };
        for body in [
            "seen = 1;",
            "part.flag = 1;",
            "wide.lanes[n] = 1;",
            "behind.flag = 1;",
            "whole.flag = 1;",
        ] {
            let baked = bake(body);
            let text = baked.text();
            assert_eq!(baked.reflection.host.version, "3.2", "{model}{text}");
            assert!(
                text.contains("coherent device") && !text.contains("((device"),
                "{model}{text}"
            );
        }
        assert_eq!(bake("words[0] = other;").reflection.host.version, "3.0", "{model}");
    }
}
