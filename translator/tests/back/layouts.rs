//! HLSL's own heaps, and resources that are chosen at run time.

use bake_interface::{Language, Stage, Target};

use crate::shader::{Shader, assert_says, rule, spell};

/// What newer DXC writes for `ResourceDescriptorHeap[n]` and `SamplerDescriptorHeap[n]`: an unsized
/// array for each type, all on one binding.
const HEAPS: &str = r#"
    OpCapability Shader
    OpCapability RuntimeDescriptorArray
    OpMemoryModel Logical GLSL450
    OpEntryPoint Fragment %main "main" %colour %textures %buffers %samplers
    OpExecutionMode %main OriginUpperLeft
    OpName %textures "ResourceDescriptorHeap"
    OpName %buffers "ResourceDescriptorHeap"
    OpName %samplers "SamplerDescriptorHeap"
    OpDecorate %colour Location 0
    OpDecorate %textures DescriptorSet 0
    OpDecorate %textures Binding 0
    OpDecorate %buffers DescriptorSet 0
    OpDecorate %buffers Binding 0
    OpDecorate %samplers DescriptorSet 0
    OpDecorate %samplers Binding 1
    OpDecorate %pairs ArrayStride 8
    OpDecorate %Buffer Block
    OpMemberDecorate %Buffer 0 Offset 0
    OpMemberDecorate %Buffer 0 NonWritable
    %void = OpTypeVoid
    %action = OpTypeFunction %void
    %uint = OpTypeInt 32 0
    %float = OpTypeFloat 32
    %vec2 = OpTypeVector %float 2
    %vec4 = OpTypeVector %float 4
    %pairs = OpTypeRuntimeArray %vec2
    %Buffer = OpTypeStruct %pairs
    %Image = OpTypeImage %float 2D 2 0 0 1 Unknown
    %Sampler = OpTypeSampler
    %Both = OpTypeSampledImage %Image
    %Images = OpTypeRuntimeArray %Image
    %Buffers = OpTypeRuntimeArray %Buffer
    %Samplers = OpTypeRuntimeArray %Sampler
    %to_images = OpTypePointer UniformConstant %Images
    %to_buffers = OpTypePointer StorageBuffer %Buffers
    %to_samplers = OpTypePointer UniformConstant %Samplers
    %to_image = OpTypePointer UniformConstant %Image
    %to_sampler = OpTypePointer UniformConstant %Sampler
    %to_pair = OpTypePointer StorageBuffer %vec2
    %to_colour = OpTypePointer Output %vec4
    %zero = OpConstant %uint 0
    %three = OpConstant %uint 3
    %five = OpConstant %uint 5
    %nine = OpConstant %uint 9
    %colour = OpVariable %to_colour Output
    %textures = OpVariable %to_images UniformConstant
    %buffers = OpVariable %to_buffers StorageBuffer
    %samplers = OpVariable %to_samplers UniformConstant
    %main = OpFunction %void None %action
    %1 = OpLabel
    %2 = OpAccessChain %to_image %textures %three
    %3 = OpLoad %Image %2
    %4 = OpAccessChain %to_sampler %samplers %five
    %5 = OpLoad %Sampler %4
    %6 = OpAccessChain %to_pair %buffers %nine %zero %zero
    %7 = OpLoad %vec2 %6
    %8 = OpSampledImage %Both %3 %5
    %9 = OpImageSampleImplicitLod %vec4 %8 %7
    OpStore %colour %9
    OpReturn
    OpFunctionEnd"#;

#[test]
fn hlsls_heaps_are_bakes() {
    let Some(tools) = bake_judges::spirv_tools() else { return };
    let mut shader =
        Shader::new(Language::Spirv, Stage::Fragment, tools.assemble(HEAPS, "vulkan1.2").unwrap());
    shader.layout.heap_set = Some(3);
    for shader in shader.both_ways() {
        let heaps = shader.bake(Target::Spirv).reflection.heaps;
        assert_eq!(
            Vec::from_iter(heaps.iter().map(|heap| spell(heap.place))),
            ["3/0", "3/1", "3/5"]
        );
        let dxil = shader.bake(Target::Dxil);
        assert_eq!(dxil.reflection.tables, []);
        assert!(
            dxil.reflection
                .resources
                .iter()
                .all(|each| spell(each.place) == "heap" && !each.unordered_access)
        );
        for handle in ["i32 3, i1 false", "i32 5, i1 true", "i32 9, i1 false"] {
            assert!(
                dxil.disassembly()
                    .is_none_or(|text| text.contains(&format!("FromHeap(i32 218, {handle}")))
            );
        }
        let metal = shader.bake(Target::Msl);
        for element in ["bake_textures[3u]", "bake_samplers[5u]", "bake_heap_f32x2[9u]"] {
            assert!(metal.text().contains(element), "{}", metal.text());
        }
    }
}

#[test]
fn only_the_reader_gives_heaps_with_an_old_dxc() {
    let text = "float4 main() : SV_Target { Texture2D map = ResourceDescriptorHeap[3]; return map.Load(0); }";
    for mut shader in Shader::hlsl(Stage::Fragment, text) {
        if shader.front.dxc.is_some() {
            assert_eq!(shader.bake(Target::Spirv).reflection.heaps.len(), 1);
        }
        shader.front.values.set(bake_translator::hlsl_options::BACK_END, ["spirv"]);
        assert_says(&shader.refusal(Target::Spirv), &["ResourceDescriptorHeap", "1.8.2502"]);
    }
}

#[test]
fn only_a_heap_can_choose_between_resources() {
    let text = "Texture2D near : register(t0); Texture2D far : register(t1);
        float4 main(float depth : DEPTH) : SV_Target {
            Texture2D map = far;
            if (depth < 1) map = near;
            return map.Load(0);
        }";
    for shader in Shader::hlsl(Stage::Fragment, text).into_iter().flat_map(Shader::both_ways) {
        assert_says(
            &shader.refusal(Target::Spirv),
            &["chooses between bound resources", "bindless"],
        );
        let shader = shader.bindless(0, vec![rule("near", 0), rule("far", 1)]);
        for &target in Target::ALL {
            assert_eq!(shader.bake(target).reflection.tables[0].entries.len(), 2);
        }
    }
}
