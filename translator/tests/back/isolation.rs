//! An output holds only what its entry point uses.

use bake_interface::{Language, Stage, Target};
use bake_translator::Severity;
use rspirv::spirv::{BuiltIn, Op};

use crate::shader::{Shader, assert_says, case_text};

fn entry(module: &[u8], name: &str, stage: Stage) -> Shader {
    let mut shader = Shader::new(Language::Spirv, stage, module);
    shader.entry.name = name.into();
    shader
}

#[test]
fn each_entry_point_keeps_its_own_resources() {
    let module = case_text("two-entry-points.spv");
    for &target in Target::ALL {
        for shader in entry(&module, "shade", Stage::Fragment).both_ways() {
            let reflection = shader.bake(target).reflection;
            let bindings: Vec<_> =
                reflection.resources.iter().map(|r| (r.set, r.binding)).collect();
            assert_eq!(bindings, [(0, 2)]);
            assert_eq!(reflection.inputs, []);
        }
        for shader in entry(&module, "place", Stage::Vertex).both_ways() {
            let reflection = shader.bake(target).reflection;
            assert_eq!(reflection.resources, []);
            assert_eq!(reflection.outputs.len(), 1);
        }
    }
}

#[test]
fn the_order_of_entry_points_and_decorations_does_not_matter() {
    let Some(tools) = bake_judges::spirv_tools() else { return };
    let text = String::from_utf8(case_text("two-entry-points.spvasm")).unwrap();
    let mut lines: Vec<_> = text.lines().collect();
    let original = tools.assemble(&text, "vulkan1.0").unwrap();
    lines[2..4].reverse();
    lines[5..12].rotate_left(3);
    lines[5..12].reverse();
    let shuffled = tools.assemble(&lines.join("\n"), "vulkan1.0").unwrap();
    for (name, stage) in [("shade", Stage::Fragment), ("place", Stage::Vertex)] {
        for &target in Target::ALL {
            let expected = entry(&original, name, stage).unjudged(target).reflection;
            assert_eq!(entry(&shuffled, name, stage).bake(target).reflection, expected);
        }
    }
}

#[test]
fn a_built_in_that_is_never_read_leaves_no_trace() {
    for shader in Shader::case(Stage::Vertex, "unread-built-in.vert").both_ways() {
        assert!(!shader.bake(Target::Spirv).module().mentions(BuiltIn::SubgroupLtMask));
        assert!(!shader.bake(Target::Msl).text().contains("Subgroup"));
        let dxil = shader.bake(Target::Dxil).reflection;
        assert_eq!((dxil.inputs, dxil.host.features), (vec![], vec![]));
    }
}

#[test]
fn nor_does_any_other_built_in() {
    let subgroups =
        "gl_SubgroupSize; gl_SubgroupInvocationID; gl_SubgroupEqMask; gl_SubgroupGeMask;
        gl_SubgroupGtMask; gl_SubgroupLeMask.x;";
    let stages = [
        (
            Stage::Vertex,
            "gl_VertexIndex; gl_InstanceIndex; gl_BaseVertex; gl_BaseInstance; gl_DrawID; gl_ViewIndex; gl_Position = vec4(1);",
        ),
        (
            Stage::Fragment,
            "gl_FragCoord.w; gl_FrontFacing; gl_PointCoord; gl_SampleID; gl_SamplePosition; gl_SampleMaskIn[0]; gl_HelperInvocation; gl_PrimitiveID; gl_Layer; gl_ViewportIndex; gl_ViewIndex;",
        ),
        (
            Stage::Compute,
            "gl_NumWorkGroups; gl_WorkGroupID.y; gl_LocalInvocationID; gl_GlobalInvocationID; gl_LocalInvocationIndex; gl_NumSubgroups; gl_SubgroupID;",
        ),
    ];
    for (stage, reads) in stages {
        let text = format!(
            "#extension GL_KHR_shader_subgroup_ballot : require
            #extension GL_EXT_multiview : require
            void main() {{ {subgroups} {reads} }}"
        );
        for shader in Shader::glsl(stage, &text).both_ways() {
            for &target in Target::ALL {
                let reflection = shader.bake(target).reflection;
                assert_eq!(
                    (reflection.inputs, reflection.helpers),
                    (vec![], vec![]),
                    "{stage} {target}"
                );
            }
        }
    }
}

#[test]
fn an_input_keeps_its_location_beside_built_ins() {
    let text = String::from_utf8(case_text("input-after-a-gap.vert")).unwrap();
    for location in [0, 1, 7, 15] {
        let text = text.replace("location = 1", &format!("location = {location}"));
        let shader = Shader::new(Language::Glsl, Stage::Vertex, text);
        for &target in Target::ALL {
            let inputs = shader.bake(target).reflection.inputs;
            let found: Vec<_> = inputs.iter().map(|i| (i.location, i.builtin.as_deref())).collect();
            assert_eq!(found, [(Some(location), None), (None, Some("InstanceIndex"))]);
        }
        assert!(
            shader
                .unjudged(Target::Msl)
                .text()
                .contains(&format!("corner [[attribute({location})]]"))
        );
    }
}

#[test]
fn members_of_a_block_are_varyings_of_their_own() {
    let shader = Shader::glsl(
        Stage::Vertex,
        "layout(location = 2) out Surface { mat3 frame; vec2 uv[2]; float fog; } surface;
        layout(location = 0) out vec4 never_written;
        void main() { surface.fog = 1; gl_Position = vec4(0); }",
    );
    let outputs = shader.bake(Target::Spirv).reflection.outputs;
    let found: Vec<_> = outputs.iter().map(|each| (each.name.as_str(), each.location)).collect();
    let expected = [
        ("never_written", Some(0)),
        ("surface.frame", Some(2)),
        ("surface.uv", Some(5)),
        ("surface.fog", Some(7)),
        ("gl_Position", None),
    ];
    assert_eq!(found, expected);
}

#[test]
fn stripping_takes_names_from_the_code_alone() {
    let mut shader = Shader::case(Stage::Vertex, "buffers-of-two-sets.vert");
    shader.front.debug = true;
    assert_ne!(shader.bake(Target::Spirv).module().all(Op::Line).len(), 0);
    shader.strip = true;
    for &target in Target::ALL {
        let baked = shader.bake(target);
        assert_eq!(baked.resource("View").block.as_ref().unwrap().members[0].name, "to_clip");
        for name in ["View", "to_clip", "zoom"] {
            assert!(
                !baked.code.windows(name.len()).any(|bytes| bytes == name.as_bytes()),
                "{target} has {name}"
            );
        }
    }
}

#[test]
fn an_invalid_module_is_refused_with_the_validators_reason() {
    let Some(tools) = bake_judges::spirv_tools() else { return };
    let text = String::from_utf8(case_text("two-entry-points.spvasm")).unwrap();
    let module =
        tools.assemble(&text.replace("OpStore %colour %7", "OpStore %colour %zero"), "vulkan1.0");
    let refusal = entry(&module.unwrap(), "place", Stage::Vertex).refusal(Target::Dxil);
    assert_says(&refusal, &["not valid SPIR-V", "OpStore"]);

    let module = tools.assemble(&text, "vulkan1.3").unwrap();
    assert_says(
        &entry(&module, "place", Stage::Vertex).refusal(Target::Spirv),
        &["later `vulkan`"],
    );
}

#[test]
fn an_initialised_depth_needs_its_execution_mode() {
    let Some(tools) = bake_judges::spirv_tools() else { return };
    let text = r#"OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %main "main" %depth
        OpExecutionMode %main OriginUpperLeft
        OpDecorate %depth BuiltIn FragDepth
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %float = OpTypeFloat 32
        %half = OpConstant %float 0.5
        %to_float = OpTypePointer Output %float
        %depth = OpVariable %to_float Output %half
        %main = OpFunction %void None %function
        %start = OpLabel
        OpReturn
        OpFunctionEnd"#;
    let shader = entry(&tools.assemble(text, "vulkan1.0").unwrap(), "main", Stage::Fragment);
    assert_says(&shader.refusal(Target::Spirv), &["initialiser", "DepthReplacing"]);
}

#[test]
fn a_module_that_only_glslang_knows_goes_to_spirv_as_it_is() {
    let shader = Shader::glsl(
        Stage::Compute,
        "#extension GL_EXT_descriptor_heap : require
        #extension GL_EXT_nonuniform_qualifier : require
        layout(descriptor_heap) buffer Counts { uint count; } counts[];
        layout(set = 1, binding = 0) uniform Step { uint step; };
        void main() { counts[1].count = step; }",
    );
    assert!(shader.unjudged(Target::Spirv).warns("SPV_EXT_descriptor_heap"));
    assert_eq!(shader.refusal(Target::Dxil).severity, Severity::Unsupported);
    shader.clone().bindless(0, vec![]).unjudged(Target::Spirv);
    assert_eq!(shader.bindless(1, vec![]).refusal(Target::Spirv).severity, Severity::Unsupported);
}

#[test]
fn types_past_the_limits_are_refused() {
    let nest = |depth: u32, members: &str| {
        let layers = (1..=depth).map(|n| format!("struct S{n} {{ S{} {members}; }};\n", n - 1));
        let layers: String = layers.collect();
        let text = format!(
            "struct S0 {{ float a; }};\n{layers}shared S{depth} s; void main() {{ s{}.a = 1; }}",
            ".a".repeat(depth as usize)
        );
        Shader::glsl(Stage::Compute, &text)
    };
    nest(31, "a").bake(Target::Spirv);
    assert_says(&nest(32, "a").refusal(Target::Spirv), &["`S32`", "32 deep"]);
    assert_says(&nest(16, "a, b").refusal(Target::Spirv), &["100000 members"]);
}

#[test]
fn a_group_may_repeat_a_decoration() {
    let Some(tools) = bake_judges::spirv_tools() else { return };
    let text = String::from_utf8(case_text("two-entry-points.spvasm")).unwrap();
    let grouped = "OpDecorate %group Binding 2\n%group = OpDecorationGroup\nOpGroupDecorate %group %tint\nOpGroupDecorate %group %tint";
    let module =
        tools.assemble(&text.replace("OpDecorate %tint Binding 2", grouped), "vulkan1.0").unwrap();
    assert_eq!(
        entry(&module, "shade", Stage::Fragment).bake(Target::Spirv).places(),
        ["set0_binding2: 0/2"]
    );
}
