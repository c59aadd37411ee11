//! HLSL keeps Direct3D's meaning. These check the code; `baker/tests/execution` runs it.

use bake_interface::{Stage, Target};
use rspirv::dr::Operand;
use rspirv::spirv::{GlslStd450Op, Op};

use crate::shader::{Shader, assert_says, case_text};

#[test]
fn min_and_max_drop_a_nan() {
    for shader in Shader::hlsl(Stage::Compute, case_text("nan-min-max.hlsl")) {
        let module = shader.bake(Target::Spirv).module();
        let calls = |op: GlslStd450Op| module.mentions(Operand::LiteralExtInstInteger(op as u32));
        assert!(
            [GlslStd450Op::NMin, GlslStd450Op::NMax, GlslStd450Op::NClamp].into_iter().all(calls)
        );
        assert!(
            ![GlslStd450Op::FMin, GlslStd450Op::FMax, GlslStd450Op::FClamp].into_iter().any(calls)
        );
        let metal = shader.bake(Target::Msl);
        assert!(metal.text().contains("precise::min") && !metal.text().contains("fast::m"));
    }
}

#[test]
fn ids_leave_out_their_base() {
    let text = "float4 main(uint v : SV_VertexID, uint i : SV_InstanceID) : SV_Position { return v + 2 * i; }";
    for shader in Shader::hlsl(Stage::Vertex, text) {
        let builtins = |target| {
            let inputs = shader.bake(target).reflection.inputs;
            Vec::from_iter(inputs.into_iter().filter_map(|input| input.builtin))
        };
        let with_bases = ["BaseInstance", "BaseVertex", "InstanceIndex", "VertexIndex"];
        assert_eq!(builtins(Target::Spirv), with_bases);
        assert_eq!(builtins(Target::Msl), with_bases);
        assert_eq!(builtins(Target::Dxil), with_bases[2..]);
    }
}

#[test]
fn w_is_inverted_only_where_it_is_read() {
    for (swizzle, divisions) in [("xyzw", 1), ("xyzx", 0)] {
        let text =
            format!("float4 main(float4 at : SV_Position) : SV_Target {{ return at.{swizzle}; }}");
        for shader in Shader::hlsl(Stage::Fragment, text) {
            assert_eq!(shader.bake(Target::Spirv).module().all(Op::FDiv).len(), divisions);
            assert!(
                shader.bake(Target::Dxil).disassembly().is_none_or(|text| !text.contains("fdiv"))
            );
        }
    }
}

#[test]
fn an_unread_input_stays_in_direct3ds_signature_alone() {
    let text = "float4 main(float3 place : POSITION, float2 uv : TEXCOORD3) : SV_Position { return uv.xyxy; }";
    for shader in Shader::hlsl(Stage::Vertex, text) {
        let semantics = |target| {
            let inputs = shader.bake(target).reflection.inputs;
            Vec::from_iter(
                inputs.into_iter().map(|input| (input.semantic.unwrap(), input.location.unwrap())),
            )
        };
        assert_eq!(semantics(Target::Dxil), [("POSITION0".into(), 0), ("TEXCOORD3".into(), 1)]);
        assert_eq!(semantics(Target::Spirv), [("TEXCOORD3".into(), 1)]);
    }
}

#[test]
fn printing_is_dropped_with_a_warning() {
    let text = "#extension GL_EXT_debug_printf : require\nvoid main() { debugPrintfEXT(\"%u\", gl_LocalInvocationIndex); }";
    let mut shader = Shader::glsl(Stage::Compute, text);
    shader.strip = true;
    for &target in Target::ALL {
        assert_eq!(shader.bake(target).warns("debugPrintf"), target != Target::Spirv);
    }
    assert!(shader.unjudged(Target::Spirv).module().mentions("%u"));
}

#[test]
fn a_sample_mask_has_the_bits_that_its_language_gives_it() {
    let is_limited = |shader: &Shader| {
        let dxil = shader.bake(Target::Dxil).disassembly();
        let in_metal = shader.bake(Target::Msl).text().contains(") & (1 << ");
        let in_dxil = |text: String| text.contains("= shl i32 1, %") && text.contains("= and i32");
        assert_eq!(dxil.map_or(in_metal, in_dxil), in_metal);
        in_metal
    };
    for (cause, runs_for_each) in
        [("gl_SampleID", true), ("gl_SamplePosition.x", true), ("each", true), ("1", false)]
    {
        let text = format!(
            "layout(location = 0) sample in float each; layout(location = 0) out uvec2 target;
            void main() {{ target = uvec2(gl_SampleMaskIn[0], {cause}); }}"
        );
        assert_eq!(is_limited(&Shader::glsl(Stage::Fragment, &text)), runs_for_each, "{cause}");
    }
    let text = "uint2 main(uint mask : SV_Coverage, uint index : SV_SampleIndex) : SV_Target {
        return uint2(mask, index); }";
    assert!(!Shader::hlsl(Stage::Fragment, text).iter().any(is_limited));
}

#[test]
fn vulkan_refuses_hlsl_that_needs_the_coverage_of_other_samples() {
    let shaders = |body: &str| {
        let text = format!(
            "uint main(uint mask : SV_Coverage, uint index : SV_SampleIndex,
                       out uint kept : SV_Coverage) : SV_Target {{ kept = ~0u; {body} }}"
        );
        let mut shaders = Shader::hlsl(Stage::Fragment, text);
        if let Some(mut shader) = shaders.get(1).cloned() {
            shader.front.values.set(bake_translator::hlsl_options::BACK_END, ["spirv"]);
            shaders.push(shader);
        }
        shaders
    };
    let of_others = [
        "return countbits(mask) + index;",
        "return mask >> index;",
        "kept = mask << 1; return index;",
    ];
    for shader in of_others.into_iter().flat_map(shaders) {
        assert_says(&shader.refusal(Target::Spirv), &["SV_Coverage", "1u << sample_index"]);
    }
    let of_own = [
        "return mask & (1u << index);",
        "return mask >> index & 1;",
        "kept = mask & 5; return index;",
    ];
    for mut shader in of_own.into_iter().flat_map(shaders) {
        for optimize in [true, false] {
            shader.optimise.optimize = optimize;
            shader.bake(Target::Spirv);
        }
    }
}
