//! Differences in DXIL, and the keys that remove them.

use super::{Comparison, Planted, argument, check_planted, dxc, edit, source};
use crate::project::Project;

#[rustfmt::skip]
const PLANTED: &[Planted] = &[
    edit("ps", "register(t0)", "register(t0, space2)", "binding: `albedo` moves from t0, space2 to t0, space0 [layout.NAME.set.0.bindings = ?]"),
    edit("ps", "layers[4]", "layers[2]", "resource: `layers` was an array of 2 and is an array of 4"),
    edit("ps", "layers[1].Sample(bilinear, uv)", "1", "resource: `layers` is new: a texture at t1, space0"),
    edit("ps", "albedo", "base", "resource: `base` is now called `albedo`").harmless(),
    edit("ps", "float4 colour : SV_Target0;", "float4 colour : SV_Target0; float4 glow : SV_Target1;", "render_target: the output `SV_Target1` is gone"),
    edit("ps", "float3 normal : NORMAL, float2 uv : UV", "float2 uv : UV, float3 normal : NORMAL", "varying: the input `UV0` moves from row 1 to row 2 [pipeline = ?]"),
    edit("ps", "float3 normal", "nointerpolation float3 normal", "varying: the input `NORMAL0` was flat and is smooth").harmless(),
    edit("ps", "float shade = normal.x * normal.y", "min16float shade = (min16float)normal.x * (min16float)normal.y", "precision: the precision was minimum precision in places and is full").harmless(),
    edit("ps", "Targets main", "[RootSignature(\"DescriptorTable(SRV(t0, numDescriptors = 5)), StaticSampler(s0)\")] Targets main", "root_signature: the code no longer has a root signature [dxil.root_signature = true]"),
    edit("vs", "float bias; float spare;", "float spare; float bias;", "member: `bias` in `Camera` moves from byte 92 to 88"),
    edit("vs", "float bias; float spare;", "float bias; float4 spare;", "member: `spare` in `Camera` moves from byte 96 to 92, but the code does not use it").harmless(),
    edit("vs", "bias", "offset", "member: `bias` in `Camera` was called `offset`").harmless(),
    edit("vs", "uint bone", "float bone", "vertex_input: the input `BONE0` was float and is uint"),
    edit("vs", ": BONE", ": JOINT", "vertex_input: the input `BONE0` is new"),
    edit("vs", ": POSITION, float3 normal : NORMAL, uint bone : BONE", ": TEXCOORD0, float3 normal : TEXCOORD1, uint bone : TEXCOORD2", "vertex_input: the input `BONE0` is new [dxil.vertex_semantics = \"location\"]"),
    edit("vs", ": BONE", ": BONE, float2 extra : EXTRA", "vertex_input: the input `EXTRA0` is gone").harmless(),
    argument("vs", "-Zpr", "member: `view` in `Camera` was row-major and is column-major [hlsl.args = [\"-Zpr\"]]"),
    Planted { arguments: "-Qstrip_reflect", ..edit("vs", "float bias; float spare;", "float spare; float bias;", "member: the code reads other bytes of `Camera` than it did") },
    Planted { arguments: "-Qstrip_reflect", ..edit("ps", "register(s0)", "register(s3)", "binding: `bilinear` moves from s3, space0 to s0, space0 [layout.NAME.set.0.bindings = ?]") },
    argument("vs", "-Qstrip_reflect", "unchecked: the old code does not list a buffer's members").harmless(),
    edit("cs", "(8, 8, 1)", "(64, 1, 1)", "stage: the workgroup size was 64 x 1 x 1 and is 8 x 8 x 1"),
    edit("cs", "[numthreads", "[WaveSize(32)] [numthreads", "stage: the wave size was 32 and is not stated"),
    edit("cs", "float3 velocity;", "float3 velocity; float mass;", "member: the stride of `before` was 28 and is 24"),
    edit("cs", "float3 position; float3 velocity;", "float3 velocity; float3 position;", "member: `velocity` in `before` moves from byte 0 to 12"),
    edit("cs", "RWStructuredBuffer<float4>", "RWBuffer<float4>", "resource: `after` was a storage texel buffer and is a structured buffer"),
    edit("cs", "float speed =", "float speed = after.IncrementCounter() +", "resource: `after` no longer needs a counter").harmless(),
    argument("cs", "-DMODEL=6_0", "version: the shader model was 6.0 and is 6.6 [dxil.shader_model = \"6.0\"]"),
    argument("cs", "-DMODEL=6_7", "version: the shader model was 6.7 and is 6.6 [dxil.shader_model = \"6.7\"]").harmless(),
];

#[test]
fn each_planted_difference_is_found_and_weighed() {
    check_planted("dxil", PLANTED, "");
}

/// The differences that break a host, between DXC's code for `old` and bake's for `new`.
fn breaks(old: &str, profile: &str, new: &str, keys: &str) -> Option<Vec<String>> {
    let project = Project::new(&format!("targets = ['dxil']\n[[shader]]\npath = 'a.hlsl'\n{keys}"));
    project.write("a.hlsl", new).write("old/a.cso", dxc(old, profile, "")?);
    let comparison = Comparison::of(&project, &["old"]);
    let names =
        comparison.lines("pair").into_iter().map(|it| it["old"].as_str().unwrap().to_owned());
    let found = Vec::from_iter(names.flat_map(|name| comparison.differences(&name, true)));
    comparison.exits(i32::from(!found.is_empty()));
    Some(found)
}

#[test]
fn what_bakes_own_writer_gives_is_held_to_dxcs() {
    for (stage, name) in [("vs", "vertex"), ("ps", "fragment"), ("cs", "compute")] {
        let keys = format!("stage = '{name}'\ndxil.route = 'spirv'");
        let Some(found) = breaks(source(stage), &format!("{stage}_6_6"), source(stage), &keys)
        else {
            return;
        };
        assert_eq!(found, [""; 0]);
    }
    let with = |stage, profile, keys| breaks(source(stage), profile, source(stage), keys).unwrap();
    assert_eq!(
        with("cs", "cs_6_6", "stage = 'compute'\ndxil.buffers = 'raw'")[0],
        "resource: `after` was a structured buffer and is a raw buffer [dxil.buffers = \"source\"]"
    );
    assert_eq!(
        with("vs", "vs_6_6", "stage = 'vertex'\nhlsl.packing = 'vulkan'"),
        ["member: `bias` in `Camera` moves from byte 88 to 96 [hlsl.packing = \"d3d\"]"]
    );
}

#[test]
fn root_signatures_are_compared_by_what_they_mean() {
    let signed =
        |signature: &str| format!("[RootSignature(\"{signature}\")] [numthreads").to_owned();
    let text = |signature| source("cs").replace("[numthreads", &signed(signature));
    let old = text("DescriptorTable(SRV(t0), UAV(u0))");
    let against = |new, route| {
        breaks(&old, "cs_6_6", &text(new), &format!("stage = 'compute'\ndxil.route = '{route}'"))
    };
    let Some(found) = against("DescriptorTable(SRV(t0), UAV(u0, offset = 1))", "dxc") else {
        return;
    };
    assert_eq!(found, [""; 0]);
    assert_eq!(
        against("DescriptorTable(UAV(u0), SRV(t0))", "dxc").unwrap(),
        [
            "root_signature: parameter 0: was a table of 1 from t0, space0 at 0; 1 from u0, space0 at 1, \
          visible to all; is a table of 1 from u0, space0 at 0; 1 from t0, space0 at 1, visible to all"
        ]
    );
    assert_eq!(
        against("DescriptorTable(SRV(t0), UAV(u0))", "spirv").unwrap(),
        ["root_signature: the code no longer has a root signature [dxil.route = \"dxc\"]"]
    );
}

#[test]
fn a_new_feature_flag_breaks() {
    let waves = source("cs").replace("* speed", "* WaveActiveSum(speed)");
    let Some(found) = breaks(source("cs"), "cs_6_6", &waves, "stage = 'compute'") else { return };
    assert_eq!(found, ["feature: the code now needs `WaveOps`"]);
}

#[test]
fn a_library_pairs_whole_or_by_its_entry_points() {
    let text = "struct Payload { float4 colour; };
        RWTexture2D<float4> image : register(u0);
        [shader(\"raygeneration\")] void trace() { image[DispatchRaysIndex().xy] = 1; }
        [shader(\"miss\")] void sky(inout Payload payload) { payload.colour = 1; }";
    let whole = "stage = 'library'\ndxil.route = 'dxc'";
    let Some(found) = breaks(text, "lib_6_6", text, "") else { return };
    assert_eq!(found, [""; 0]);
    let larger = text.replace("float4 colour;", "float4 colour; float depth;");
    for keys in ["", whole] {
        let found = breaks(text, "lib_6_6", &larger, keys).unwrap();
        assert_eq!(found, ["stage: the size of the ray payload was 16 and is 20"]);
    }
    let renamed = breaks(text, "lib_6_6", &text.replace("sky", "dome"), whole).unwrap();
    assert_eq!(renamed, ["entry_point: `sky` is no longer exported"]);
    let configured = format!("{text} RaytracingPipelineConfig config = {{ 1 }};");
    assert_eq!(breaks(&configured, "lib_6_6", &configured, whole).unwrap(), [""; 0]);
    assert_eq!(
        breaks(&configured, "lib_6_6", text, "").unwrap()[0],
        "entry_point: `config` is no longer exported [stage = \"library\"]"
    );
}
