//! What the module keeps of HLSL on its way through DXIL.

use bake_interface::Stage::{self, Compute, Fragment, Miss};
use bake_translator::hlsl_options::ARGS;
use bake_translator::{SHADER_MODEL, VULKAN};
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Decoration, LoopControl, Op, SelectionControl};

use crate::project::{Module, Project, assert_says, dxc, place};

/// `None` if DXC is missing.
fn project(source: &str) -> Option<Project> {
    Some(Project::new(&[("a.hlsl", source)]).with(&dxc()?))
}

fn compile(source: &str, stage: Stage) -> Option<Module> {
    let module = project(source)?.compile("a.hlsl", stage);
    assert_eq!(module.facts["is_read_back"], true);
    Some(module)
}

fn is_decorated(module: &Module, op: Op, decoration: Decoration) -> bool {
    let wanted = |id| [Operand::IdRef(id), decoration.into()];
    let has = |id| module.all(Op::Decorate).any(|inst| inst.operands == wanted(id));
    module.has(op) && module.all(op).all(|inst| has(inst.result_id.unwrap()))
}

#[test]
fn hints_are_kept() {
    let source = "RWStructuredBuffer<uint> o; [numthreads(1, 1, 1)] void main() {
        [loop] for (uint i = 0; i < 3; i++) { [branch] if (o[i] > 1) o[i] = 0; } }";
    let Some(module) = compile(source, Compute) else { return };
    assert!(module.mentions(LoopControl::DONT_UNROLL));
    assert!(module.mentions(SelectionControl::DONT_FLATTEN));
}

#[test]
fn a_flattened_index_stays_non_uniform() {
    let source = "Texture2D grid[2][3];
        float4 main(uint2 at : AT) : SV_Target { return grid[NonUniformResourceIndex(at.y)][1][at]; }";
    let Some(module) = compile(source, Fragment) else { return };
    assert!(module.mentions(Decoration::NonUniform));
    let plain = compile(&source.replace("NonUniformResourceIndex", ""), Fragment).unwrap();
    assert!(!plain.mentions(Decoration::NonUniform));
}

#[test]
fn only_precise_arithmetic_may_not_be_fused() {
    let source = "float2 main(float3 v : V) : SV_Target {
        precise float kept = v.x - v.y; return float2(kept, v.z * v.z); }";
    let Some(module) = compile(source, Fragment) else { return };
    assert!(is_decorated(&module, Op::FSub, Decoration::NoContraction));
    assert!(!is_decorated(&module, Op::FMul, Decoration::NoContraction));
}

#[test]
fn members_keep_their_names_and_a_bit_field_has_its_own() {
    let source = "struct Mote { float3 place; uint kind : 3; uint age : 29; };
        StructuredBuffer<Mote> motes; cbuffer Look { float4x4 view; };
        float4 main() : SV_Target { return mul(view, motes[0].place.xyzz) * motes[1].age; }";
    let Some(module) = compile(source, Fragment) else { return };
    assert!(["place", "kind", "view"].map(|name| module.mentions(name)) == [true; 3]);
    assert!(module.has(Op::TypeMatrix));
}

#[test]
fn with_debug_an_instruction_has_its_line_in_its_header() {
    let main = "#include \"v.h\"\nfloat main(float x : X) : SV_Target { return twice(x); }";
    let files = [("a.hlsl", main), ("v.h", "\n\nfloat twice(float x) {\n  return x * 2.5;\n}")];
    let Some(dxc) = dxc() else { return };
    let mut project = Project::new(&files).with(&dxc);
    project.options.debug = true;
    let module = project.compile("a.hlsl", Fragment);
    let header = module.all(Op::String).find(|inst| inst.operands[0] == "v.h".into()).unwrap();
    let line = [Operand::IdRef(header.result_id.unwrap()), 4_u32.into()];
    assert!(module.all(Op::Line).any(|inst| inst.operands.starts_with(&line)));
}

#[test]
fn a_tie_to_a_loop_leaves_no_vote_behind() {
    let source = "RWStructuredBuffer<uint> o;
        template<typename T> T f(T v) { for (;;) if (v == WaveReadLaneFirst(v)) return WaveActiveSum(v); }
        [numthreads(4, 1, 1)] void main(uint t : SV_GroupIndex) { o[t] = f(t) + f(t * 0.5); }";
    let Some(module) = compile(source, Compute) else { return };
    assert!(!module.mentions(Capability::GroupNonUniformVote) && module.diagnostics.is_empty());
}

#[test]
fn what_spirv_lacks_is_named_with_its_line() {
    let head = "Texture2D t; SamplerState s; FeedbackTexture2D<SAMPLER_FEEDBACK_MIN_MIP> map;";
    for (statement, name) in [
        ("map.WriteSamplerFeedback(t, s, p); return 0;", "sampler feedback"),
        ("return GetRenderTargetSampleCount();", "`GetRenderTargetSampleCount`"),
    ] {
        let source = format!("{head}\nfloat main(float2 p : P) : SV_Target {{\n{statement} }}");
        let Some(mut project) = project(&source) else { return };
        let error = project.error("a.hlsl", Fragment);
        assert_says(&error, name);
        assert!(place(&error).starts_with("a.hlsl:3:"), "{error:?}");
    }
}

#[test]
fn what_dxil_cannot_say_goes_to_dxc_s_back_end() {
    let main = "float main() : SV_Target { return size; }";
    let constant = format!("[[vk::constant_id(0)]] const int size = 3; {main}");
    let Some(mut project) = project(&constant) else { return };
    assert!(project.compile("a.hlsl", Fragment).has(Op::SpecConstant));

    project.files.insert("a.hlsl".into(), format!("int size; {main}").into());
    project.options.values.set(ARGS, ["-fvk-use-scalar-layout"]);
    let module = project.run("a.hlsl", Fragment).value.unwrap();
    assert!(module["compiler"].as_str().unwrap().contains("since `args` has `-fvk-use-scalar"));
}

#[test]
fn a_subobject_does_not_stop_a_ray_tracing_stage() {
    let source = r#"RaytracingPipelineConfig config = { 1 }; struct P { float x; };
        [shader("miss")] void main(inout P p) { p.x = 2.5; }"#;
    assert!(compile(source, Miss).is_none_or(|module| module.has_float(2.5)));
}

#[test]
fn an_empty_constant_buffer_keeps_its_binding() {
    let source = "cbuffer Frame {}; cbuffer Draw { float4 tint; };
        float4 main() : SV_Target { return tint; }";
    assert!(compile(source, Fragment).is_none_or(|module| module.binding("Draw") == (0, 257)));
}

#[test]
fn a_stated_location_is_never_dropped() {
    for input in [
        "typedef struct { [[vk::location(5)]] float a : A; } In; float main(In i)",
        "struct In { [[vk::location(5)]] float a; }; float main(In i : A)",
        "struct In { [[vk::location(5)]] float a : A; }; float main(In i)",
    ] {
        let source = format!("{input} : SV_Target {{ return i.a; }}");
        let Some(mut project) = project(&source) else { return };
        let module = project.compile("a.hlsl", Fragment);
        let stated = [Decoration::Location.into(), 5_u32.into()];
        assert!(module.all(Op::Decorate).any(|inst| inst.operands[1..] == stated), "{input}");
    }
}

#[test]
fn a_mesh_shader_s_locations_follow_its_parameters() {
    let source = r#"struct V { float4 p : SV_Position; float2 uv : UV; }; struct P { float3 c : C; };
        [outputtopology("line")] [numthreads(1, 1, 1)]
        void main(out primitives P p[1], out vertices V v[1], out indices uint2 x[1]) {
            SetMeshOutputCounts(1, 1); v[0] = (V)1; x[0] = 0; p[0].c = 3; }"#;
    let Some(module) = compile(source, Stage::Mesh) else { return };
    let location = |name| module.number(module.variable(name), Decoration::Location);
    assert_eq!(["out.var.C", "out.var.UV"].map(location), [0, 1]);
}

#[test]
fn a_version_that_is_too_low_is_the_user_s_to_raise() {
    let Some(mut waves) =
        project("float main(float x : X) : SV_Target { return WaveActiveSum(x); }")
    else {
        return;
    };
    waves.options.values.set(VULKAN, ["1.0"]);
    assert_says(&waves.error("a.hlsl", Fragment), "`vulkan`");

    let text = "struct P { uint n; }; [numthreads(1, 1, 1)] void main() { P p = { 1 }; DispatchMesh(1, 1, 1, p); }";
    let mut task = project(text).unwrap();
    task.options.values.set(SHADER_MODEL, ["6.0"]);
    assert_says(&task.error("a.hlsl", Stage::Task), "`shader_model`");
}

#[test]
fn a_resource_in_a_structure_is_read_at_the_latest_shader_model() {
    let source =
        "struct M { Texture2D map; } m; float4 main() : SV_Target { return m.map.Load(0); }";
    let Some(mut project) = project(source) else { return };
    project.options.values.set(SHADER_MODEL, ["6.8"]);
    assert_eq!(project.compile("a.hlsl", Fragment).binding("m.map"), (0, 0));
}

#[test]
fn a_loop_with_waves_is_still_unrolled() {
    let source =
        "RWStructuredBuffer<uint> o; [numthreads(4, 1, 1)] void main(uint t : SV_GroupIndex) {
        [unroll] for (uint i = 0; ; i++) {
            if (i == 3) break;
            if (i == t) { o[t] = WaveActiveSum(t); return; }
        } }";
    let Some(module) = compile(source, Compute) else { return };
    assert_eq!(
        (module.all(Op::GroupNonUniformIAdd).count(), module.has(Op::LoopMerge)),
        (3, false)
    );
}

#[test]
fn frac_stays_one_instruction_beside_unsized_arrays() {
    let source = "Texture2D first[]; Texture2D second[];
        float4 main(uint i : I) : SV_Target { return frac(first[i].Load(0).x + second[i].Load(0).x); }";
    let Some(module) = compile(source, Fragment) else { return };
    assert_eq!((module.all(Op::ExtInst).count(), module.has(Op::FSub)), (1, false));
}
