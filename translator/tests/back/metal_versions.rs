//! Which version of MSL a shader gets, and what its fences become.

use bake_interface::{Stage, Target};
use bake_translator::Version;

use crate::shader::{Shader, assert_says};

const DECLARATIONS: &str = "layout(binding = 0) buffer Plain { uint words[]; };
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
fn vulkans_memory_model_keeps_its_coherence() {
    let text = format!(
        "#pragma use_vulkan_memory_model\n#extension GL_KHR_memory_scope_semantics : require
        {DECLARATIONS} void main() {{ seen = 1; }}"
    );
    let baked = Shader::glsl(Stage::Compute, &text).bake(Target::Msl);
    assert!(
        baked.reflection.host.version == "3.2" && baked.text().contains("coherent device"),
        "{}",
        baked.text()
    );
}
