use bake_interface::Stage::{self, Compute, Fragment};
use bake_translator::{FoundEntry, Front, VULKAN, Version, hlsl_options};
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Decoration, ImageFormat, Op, StorageClass};

use crate::project::{
    BUILTIN, HlslCompiler, Project, assert_says, dxc, hlsl_compilers, place, spirv_writers,
};

fn project(source: &str, compiler: &HlslCompiler) -> Project {
    Project::new(&[("a.hlsl", source)]).with(compiler)
}

const BUFFERS: &str = "
    struct Tail { float2 a; float b; };
    cbuffer Rig { float taps[2]; float gain; float3x3 spin; float depth; row_major float3x4 bone; Tail tail; float last; };
    struct Mote { float3 place; float3 speed; float history[2]; };
    RWStructuredBuffer<Mote> motes;
    [numthreads(1, 1, 1)] void main() {
        Mote mote = motes[0];
        mote.speed = mul(spin, mul(bone, depth.xxxx)) * taps[1] * gain * tail.b * last;
        motes[1] = mote;
    }";

#[test]
fn both_compilers_pack_alike() {
    let layouts = [
        ("d3d", [0, 20, 32, 76, 80, 128, 140], [0, 12, 24], 32),
        ("vulkan", [0, 32, 48, 96, 112, 160, 176], [0, 16, 28], 48),
    ];
    for compiler in spirv_writers() {
        for (packing, rig, mote, stride) in layouts {
            let mut project = project(BUFFERS, &compiler);
            project.options.values.set(hlsl_options::PACKING, [packing]);
            let module = project.compile("a.hlsl", Compute);
            assert_eq!(module.offsets(module.content("Rig")), rig, "{compiler:?}");
            let array = module.content("motes").operands[0].unwrap_id_ref();
            assert_eq!(module.number(array, Decoration::ArrayStride), stride);
            let element = module.definition(module.definition(array).operands[0].unwrap_id_ref());
            assert_eq!(module.offsets(element), mote);
        }
    }
}

#[test]
fn push_constants_are_packed_as_a_constant_buffer() {
    let source = "
        struct Push { float2 a; float3 b; float c[2]; float d; };
        [[vk::push_constant]] ConstantBuffer<Push> push;
        struct Copy { float2 a; float3 b; float c[2]; float d; };
        RWStructuredBuffer<Copy> copies;
        [numthreads(1, 1, 1)] void main() { float c[2] = push.c; copies[0].c = c; }";
    for compiler in hlsl_compilers() {
        let module = project(source, &compiler).compile("a.hlsl", Compute);
        assert_eq!(module.offsets(module.content("push")), [0, 16, 32, 52]);
        let array = module.content("copies").operands[0].unwrap_id_ref();
        assert_eq!(module.number(array, Decoration::ArrayStride), 32);
    }
}

#[test]
fn packoffset_is_obeyed() {
    let source = "cbuffer C { float a : packoffset(c2.y); float b : packoffset(c3); };
        float main() : SV_Target { return a + b; }";
    for compiler in hlsl_compilers() {
        let module = project(source, &compiler).compile("a.hlsl", Fragment);
        assert_eq!(module.offsets(module.content("C")), [36, 48]);
    }
}

#[test]
fn discard_and_clip_demote() {
    let source =
        "float main(float x : X) : SV_Target { if (x < 1) discard; clip(x - 2); return ddx(x); }";
    for compiler in hlsl_compilers() {
        for minor in 0..=4 {
            let mut project = project(source, &compiler);
            project.options.values.set(VULKAN, [Version(1, minor)]);
            let module = project.compile("a.hlsl", Fragment);
            assert_eq!(module.all(Op::DemoteToHelperInvocation).count(), 2);
            assert!(!module.has(Op::Kill) && !module.has(Op::TerminateInvocation));
        }
    }
}

#[test]
fn remainders_and_inequality_mean_what_they_do_in_direct3d() {
    let source =
        "float main(float x : X, int i : I) : SV_Target { return x != 1 ? fmod(x, 3) : i % 5; }";
    for compiler in spirv_writers() {
        let module = project(source, &compiler).compile("a.hlsl", Fragment);
        assert!([Op::FRem, Op::SRem, Op::FUnordNotEqual].into_iter().all(|op| module.has(op)));
    }
}

#[test]
fn image_formats_are_unknown_unless_stated_or_atomic() {
    let source = r#"
        RWTexture2D<unorm float4> colours[2];
        RWTexture2D<uint> plain;
        RWTexture2D<uint> counts;
        [[vk::image_format("rg16f")]] RWTexture2D<float2> stated;
        Buffer<float4> texels;
        void add(RWTexture2D<uint> to, uint2 at) { InterlockedAdd(to[at], plain[at]); }
        [numthreads(1, 1, 1)] void main(uint2 at : SV_DispatchThreadID) {
            add(counts, at);
            colours[at.x][at] = texels[0];
            stated[at] = float2(1, 2);
        }"#;
    for compiler in hlsl_compilers() {
        let module = project(source, &compiler).compile("a.hlsl", Compute);
        let formats = ["plain", "counts", "stated", "texels"]
            .map(|name| module.content(name).operands[6].unwrap_image_format());
        assert_eq!(
            formats,
            [ImageFormat::Unknown, ImageFormat::R32ui, ImageFormat::Rg16f, ImageFormat::Unknown]
        );
        let element = module.definition(module.content("colours").operands[0].unwrap_id_ref());
        assert_eq!(element.operands[6], Operand::ImageFormat(ImageFormat::Unknown));
        assert!(module.mentions(Capability::StorageImageReadWithoutFormat));
        assert_eq!(module.resource("colours")["normalisation"], "Unorm");
        assert!(module.resource("plain")["normalisation"].is_null());
    }
}

#[test]
fn every_varying_is_listed_with_its_semantic() {
    let source = "
        Texture2D map; SamplerState linear_sampler;
        struct Inner { float unused : Unused2; };
        struct In { float4 position : SV_Position; float2 uv : TexCoord3; Inner inner; };
        float4 fetch(Texture2D from, float2 uv) { return from.Sample(linear_sampler, uv); }
        float4 main(In input, out float depth : SV_Depth) : SV_Target1 { depth = 0; return fetch(map, input.uv); }";
    for compiler in hlsl_compilers() {
        let module = project(source, &compiler).compile("a.hlsl", Fragment);
        let entry = module.all(Op::EntryPoint).next().unwrap();
        let mut semantics = Vec::new();
        for (id, semantic) in module.facts["semantics"].as_object().unwrap() {
            assert!(entry.operands.contains(&Operand::IdRef(id.parse().unwrap())), "{semantic}");
            semantics.push(semantic.as_str().unwrap());
        }
        semantics.sort_unstable();
        assert_eq!(semantics, ["SV_Depth", "SV_Position", "SV_Target1", "TexCoord3", "Unused2"]);
        assert!(!module.has(Op::Extension) && !module.has(Op::DecorateString));
    }
}

#[test]
fn the_stage_and_spirv_macros_are_defined() {
    let source = "#if defined(__spirv__) && __SHADER_TARGET_STAGE == __SHADER_STAGE_COMPUTE && __SHADER_TARGET_MINOR == 6
        [numthreads(1, 1, 1)] void main() {}\n#endif";
    for compiler in hlsl_compilers() {
        assert!(project(source, &compiler).compile("a.hlsl", Compute).has(Op::EntryPoint));
    }
}

const SEVERAL: &str = r#"
    float helper() { return 1; }
    [shader("vertex")] float4 place() : SV_Position { return helper(); }
    #if 0
    [shader("compute")] void hidden() {}
    #endif
    [shader("pixel")] float4 shade() : SV_Target { return 2.5; }"#;

#[test]
fn marked_functions_are_the_entry_points() {
    for compiler in hlsl_compilers() {
        let mut project = project(SEVERAL, &compiler);
        let expected = [("place", Stage::Vertex), ("shade", Fragment)];
        let expected =
            expected.map(|(name, stage)| FoundEntry { name: name.into(), stage: Some(stage) });
        assert_eq!(project.entries("a.hlsl").value.unwrap(), expected);
        assert_says(&project.error("a.hlsl", Fragment), "it has `place`, `shade`");
        project.entry = "shade";
        let module = project.compile("a.hlsl", Fragment);
        assert!(module.has_float(2.5) && module.diagnostics.is_empty());
        assert_says(&project.error("a.hlsl", Stage::Vertex), "declared as a fragment shader");
    }
}

#[test]
fn each_entry_of_a_library_counts_its_own_resources() {
    let source = r#"
        struct Payload { float4 colour; };
        Texture2D sky; Texture2D ground;
        [shader("miss")] void up(inout Payload p) { p.colour = sky[uint2(0, 0)]; }
        [shader("miss")] void down(inout Payload p) { p.colour = ground[uint2(0, 0)]; }"#;
    let mut builtin = project(source, &BUILTIN);
    assert_says(&builtin.error("a.hlsl", Stage::Miss), "install DXC");
    let Some(dxc) = dxc() else { return };
    let mut project = project(source, &dxc);
    project.entry = "down";
    let module = project.compile("a.hlsl", Stage::Miss);
    assert_eq!((module.register("sky"), module.binding("ground")), (None, (0, 1)));
}

#[test]
fn what_spirv_cannot_carry_is_not_dropped_in_silence() {
    let main = "[numthreads(1, 1, 1)] void main() {}";
    for compiler in spirv_writers() {
        for (head, at) in [
            ("[WaveOpsIncludeHelperLanes]", "a.hlsl:1:2"),
            ("[Shader(\"node\")]", "a.hlsl:1:2"),
            ("RaytracingPipelineConfig config = { 1 };", "a.hlsl:1:26"),
            ("FeedbackTexture2D<SAMPLER_FEEDBACK_MIN_MIP> map;", "a.hlsl:1:45"),
        ] {
            let error = project(&format!("{head}\n{main}"), &compiler).error("a.hlsl", Compute);
            assert_says(&error, "route = \"dxc\"");
            assert_eq!(place(&error), at);
        }
    }
}

#[test]
fn the_same_source_gives_the_same_bytes() {
    for compiler in hlsl_compilers() {
        let [first, second] =
            [(); 2].map(|()| project(BUFFERS, &compiler).run("a.hlsl", Compute).value.unwrap());
        assert_eq!(first, second);
    }
}

#[test]
fn dxc_is_named_by_version_and_commit() {
    let not_a_library = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("Cargo.toml");
    assert_says(&Front::default().dxc_version(&not_a_library).diagnostics[0], "BAKE_DXC");
    let Some(path) = bake_judges::dxc() else { return };
    let version = Front::default().dxc_version(&path).value.unwrap();
    let (numbers, commit) = version.split_once(' ').unwrap();
    assert_eq!(
        numbers.split('.').filter_map(|number| number.parse::<u32>().ok()).count(),
        4,
        "{version}"
    );
    assert!(u64::from_str_radix(commit.trim_matches(['(', ')']), 16).is_ok(), "{version}");
}

#[test]
fn a_plain_structure_can_be_the_push_constants() {
    let source = "struct Push { float tint; };\n[[vk::push_constant]] Push push;
        float main() : SV_Target { return push.tint; }";
    for compiler in spirv_writers() {
        let module = project(source, &compiler).compile("a.hlsl", Fragment);
        assert_eq!(
            module.definition(module.variable("push")).operands[0],
            StorageClass::PushConstant.into()
        );
        assert!(module.facts["resources"].as_object().unwrap().is_empty());
    }
}

#[test]
fn the_builtin_compiler_refuses_a_system_value_that_it_does_not_know() {
    let source = "float3 main(float3 weights : SV_Barycentrics) : SV_Target { return weights; }";
    assert_says(&project(source, &BUILTIN).error("a.hlsl", Fragment), "SV_Barycentrics");
}
