//! Specialisation constants.

use bake_interface::{Language, Stage, Target};
use bake_translator::{ConstantKey, ConstantValue, Setting};
use rspirv::spirv::{Decoration, Op};

use crate::shader::{Baked, Shader, assert_says};

fn name(name: &str) -> ConstantKey {
    ConstantKey::Name(name.into())
}

fn states(baked: &Baked) -> Vec<(u64, bool)> {
    baked.reflection.constants.iter().map(|constant| (constant.bits, constant.frozen)).collect()
}

#[test]
fn listed_constants_are_frozen_on_every_target() {
    for mut shader in Shader::case(Stage::Compute, "sizes-from-constants.comp").both_ways() {
        shader.optimise.constants = vec![
            (ConstantKey::Id(0), ConstantValue::Int(64)),
            (name("ROWS"), ConstantValue::Int(3)),
            (name("ABSENT"), ConstantValue::Int(3)),
        ];
        for &target in Target::ALL {
            let baked = shader.bake(target);
            assert_eq!(baked.reflection.workgroup_size, Some([64, 1, 1]));
            assert_eq!(states(&baked), [(64, true), (3, true)]);
            assert_eq!(baked.unmatched, [Setting::Constant(name("ABSENT"))]);
            assert_eq!(baked.warnings, []);
        }
        let module = shader.unjudged(Target::Spirv).module();
        assert!(!module.mentions(Decoration::SpecId) && module.all(Op::SpecConstantOp).is_empty());
        assert!(shader.unjudged(Target::Msl).text().contains("float, 192>"));
        assert!(
            shader.unjudged(Target::Dxil).disassembly().is_none_or(|text| text.contains("[192 x "))
        );
    }
}

#[test]
fn unlisted_sizes_stay_open_on_vulkan_alone() {
    let shader = Shader::case(Stage::Compute, "sizes-from-constants.comp");
    for &target in Target::ALL {
        let (baked, frozen) = (shader.bake(target), target != Target::Spirv);
        assert_eq!(baked.reflection.workgroup_size, Some([8, 1, 1]));
        assert_eq!(states(&baked), [(8, frozen), (2, frozen)]);
        assert_eq!(baked.warns("`ROWS` is frozen"), frozen);
    }
    assert!(shader.unjudged(Target::Msl).text().contains("float, 16>"));
}

const TYPES: &str = "
    layout(constant_id = 0) const bool ON = false;
    layout(constant_id = 1) const int STEP = 1;
    layout(constant_id = 2) const uint COUNT = 1;
    layout(constant_id = 3) const float GAIN = 1;
    layout(location = 0) out vec4 colour;
    void main() { colour = vec4(ON, STEP, COUNT, GAIN); }";

#[test]
fn other_constants_are_metals_function_constants() {
    let baked = Shader::glsl(Stage::Fragment, TYPES).bake(Target::Msl);
    assert!(baked.text().contains("[[function_constant(3)]]"));
    assert!(states(&baked).iter().all(|&(_, frozen)| !frozen));
}

#[test]
fn a_value_must_fit_its_constant() {
    let with = |constant: &str, value| {
        let mut shader = Shader::glsl(Stage::Fragment, TYPES);
        shader.optimise.constants = vec![(name(constant), value)];
        shader
    };
    assert_eq!(
        states(&with("STEP", ConstantValue::Int(-2)).bake(Target::Spirv))[1],
        (0xffff_fffe, true)
    );
    assert_eq!(
        states(&with("GAIN", ConstantValue::Int(2)).bake(Target::Spirv))[3],
        (0x4000_0000, true)
    );
    for (constant, value) in [
        ("ON", ConstantValue::Int(2)),
        ("STEP", ConstantValue::Float(0.5)),
        ("COUNT", ConstantValue::Int(-1)),
        ("GAIN", ConstantValue::Float(1e300)),
    ] {
        let refusal = with(constant, value).refusal(Target::Spirv);
        assert_says(&refusal, &[constant, "cannot hold"]);
        assert_eq!(refusal.setting, Some(Setting::Constant(name(constant))));
    }
}

#[test]
fn a_swizzle_of_constants_survives() {
    let shader = Shader::glsl(
        Stage::Fragment,
        "layout(constant_id = 0) const int A = 3;
        const ivec3 TURNED = ivec3(A, 5, 7).zxy;
        layout(location = 0) out ivec3 colour;
        void main() { colour = TURNED; }",
    );
    for shader in shader.both_ways() {
        for &target in Target::ALL {
            assert_eq!(shader.bake(target).reflection.constants[0].bits, 3);
        }
    }
}

#[test]
fn an_operation_on_constants_of_the_wrong_type_is_refused() {
    let Some(tools) = bake_judges::spirv_tools() else { return };
    let shader = |operation: &str| {
        let text = format!(
            "OpCapability Shader
            OpMemoryModel Logical GLSL450
            OpEntryPoint Fragment %main \"main\" %colour
            OpExecutionMode %main OriginUpperLeft
            OpDecorate %colour Location 0
            OpDecorate %n SpecId 0
            %void = OpTypeVoid
            %action = OpTypeFunction %void
            %uint = OpTypeInt 32 0
            %uvec2 = OpTypeVector %uint 2
            %output = OpTypePointer Output %uint
            %colour = OpVariable %output Output
            %n = OpSpecConstant %uint 3
            %pair = OpSpecConstantComposite %uvec2 %n %n
            %value = OpSpecConstantOp %uint {operation}
            %main = OpFunction %void None %action
            %start = OpLabel
            OpStore %colour %value
            OpReturn
            OpFunctionEnd"
        );
        Shader::new(Language::Spirv, Stage::Fragment, tools.assemble(&text, "vulkan1.2").unwrap())
    };
    shader("CompositeExtract %pair 1").bake(Target::Dxil);
    for operation in ["IMul %pair %n", "CompositeExtract %pair 2", "CompositeExtract %n 0"] {
        assert_says(&shader(operation).refusal(Target::Dxil), &["not valid SPIR-V"]);
    }
}

#[test]
fn a_constant_may_fold_into_a_narrow_store() {
    for (bits, extension) in [(8, "8bit"), (16, "16bit")] {
        let text = format!(
            "#extension GL_EXT_shader_{extension}_storage : require
            layout(constant_id = 0) const bool ON = false;
            layout(binding = 0) buffer Narrow {{ uint{bits}_t numbers[]; }};
            void main() {{
                uint at = gl_GlobalInvocationID.x, value = 7;
                if (ON) value = uint(numbers[at + 1]);
                numbers[at] = uint{bits}_t(value);
            }}"
        );
        let mut shader = Shader::glsl(Stage::Compute, &text);
        assert_eq!(states(&shader.bake(Target::Dxil)), [(0, true)]);
        shader.optimise.constants = vec![(name("ON"), ConstantValue::Bool(false))];
        let features = shader.bake(Target::Spirv).reflection.host.features;
        assert!(features.contains(&format!("Int{bits}")), "{features:?}");
    }
}

#[test]
fn a_constant_of_zero_may_size_an_array_that_is_then_unused() {
    let text = "layout(constant_id = 0) const int LIGHTS = 2;
        layout(binding = 0) uniform sampler2D cookies[LIGHTS];
        layout(location = 0) out vec4 colour;
        void main() {
            colour = vec4(1);
            for (int i = 0; i < LIGHTS; i++) colour += texture(cookies[i], gl_FragCoord.xy);
        }";
    let mut shader = Shader::glsl(Stage::Fragment, text);
    shader.optimise.constants = vec![(name("LIGHTS"), ConstantValue::Int(0))];
    for &target in Target::ALL {
        assert_eq!(shader.bake(target).reflection.resources, []);
    }
}

#[test]
fn a_member_inside_an_array_that_a_constant_sizes_is_refused() {
    let text = "layout(constant_id = 0) const int LIGHTS = 2;
        layout(binding = 0) uniform Lights { vec4 lights[LIGHTS * 4]; vec4 ambient; };
        layout(location = 0) out vec4 colour;
        void main() { colour = ambient + lights[int(gl_FragCoord.x)]; }";
    for &target in Target::ALL {
        let refusal = Shader::glsl(Stage::Fragment, text).refusal(target);
        assert_says(&refusal, &["after `lights`", "last member"]);
    }
}
