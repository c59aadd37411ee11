//! `route = "dxc"`: HLSL straight to DXC.

use bake_cache::Target;
use bake_judges::DxilValidator;
use serde_json::{Value, json};

use crate::project::{Project, Run};

const HEAD: &str = "targets = ['dxil']\n[dxil]\nroute = 'dxc'\nshader_model = '6.8'\n";

/// A project with one shader, `a.hlsl`, and the judge of what it bakes.
struct Direct {
    project: Project,
    validator: DxilValidator,
}

impl Direct {
    fn new(block: &str, source: &str) -> Option<Self> {
        let project = Project::new(&format!("{HEAD}[[shader]]\npath = 'a.hlsl'\n{block}"));
        project.write("a.hlsl", source);
        Some(Self { project, validator: bake_judges::dxil_validator()? })
    }

    fn run(&self, arguments: &[&str]) -> Run {
        Run::of(self.project.command(arguments).env("BAKE_DXC", bake_judges::dxc().unwrap()))
    }

    fn counts(&self) -> [u64; 4] {
        self.run(&["--message-format=json"]).counts()
    }

    /// The listing of a valid, signed output, and its reflection.
    fn output(&self, entry: &str) -> (String, Value) {
        let run = self.run(&[]);
        assert!(!run.exits(0).stderr.contains("warning"), "{}", run.stderr);
        let shader = self.project.library().find("a.hlsl", entry, &[], Target::Dxil).unwrap();
        self.validator.validate(shader.code()).unwrap();
        (self.validator.disassemble(shader.code()), json!(shader.reflection()))
    }
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|item| item["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {list}"))
}

fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

const RESOURCES: &str = "
struct Light { float3 position; row_major float2x3 frame; double power; float2 tail[3]; bool on; };
cbuffer Camera : register(b1, space2) { float a[2]; float b; float4x3 view; Light lights[2]; };
struct Tint { float4 colour; uint index; };
ConstantBuffer<Tint> tint : register(b3);
cbuffer same : register(b5) { Tint same; };
[[vk::push_constant]] ConstantBuffer<Tint> pushed : register(b4);
StructuredBuffer<Light> many : register(t1);
AppendStructuredBuffer<uint2> found : register(u2);
RWByteAddressBuffer raw : register(u3);
RWTexture2DArray<int> image : register(u4);
Buffer<float4> texels : register(t2);
TextureCube cubes[2][3] : register(t4);
Texture2DMS<uint> all_samples[] : register(t0, space5);
Texture2D unused : register(t20);
SamplerState plain : register(s1);
float4 main(float4 p : SV_Position, float2 uv : TEXCOORD3, uint i : INDEX) : SV_Target1 {
    found.Append(i);
    raw.Store(0, i);
    image[uint3(i, 0, 0)] = 1;
    return b + same.colour + tint.colour + pushed.colour + many[i].position.x + texels[i] + uv.x + p.x
        + cubes[i][1].Sample(plain, p.xyz) + all_samples[i].Load(0, 0);
}";

#[test]
fn resources_are_reflected_as_on_the_other_route() {
    let Some(direct) = Direct::new("stage = 'fragment'", RESOURCES) else { return };
    let (_, ours) = direct.output("main");
    let config = String::from_utf8(direct.project.read("bake.toml")).unwrap();
    direct.project.write("bake.toml", config.replace("'dxc'", "'spirv'"));
    let (_, theirs) = direct.output("main");

    // The two compilers name types differently, and SPIR-V stores a `bool` as a `uint`.
    fn layout(value: &Value) -> Value {
        match value {
            Value::Object(fields) => {
                let kept = fields
                    .iter()
                    .filter(|(key, _)| *key != "name" || fields.contains_key("offset"));
                kept.map(|(key, value)| (key.clone(), layout(value))).collect()
            }
            Value::Array(items) => items.iter().map(layout).collect(),
            _ if value == "bool" => json!("u32"),
            _ => value.clone(),
        }
    }
    assert_eq!(column(&ours["resources"], "name"), column(&theirs["resources"], "name"));
    assert_eq!(ours["resources"].as_array().unwrap().len(), 11);
    for resource in ours["resources"].as_array().unwrap() {
        let name = resource["name"].as_str().unwrap();
        assert_eq!(layout(resource), layout(named(&theirs["resources"], name)), "{name}");
    }
    assert_eq!(layout(&ours["push_constants"]), layout(&theirs["push_constants"]));
    for list in ["inputs", "outputs"] {
        for key in ["semantic", "builtin", "type"] {
            assert_eq!(column(&ours[list], key), column(&theirs[list], key));
        }
    }
    assert_eq!(ours["outputs"][0]["location"], 1);
    let camera = &named(&ours["resources"], "Camera")["block"]["members"];
    assert_eq!(column(camera, "offset"), json!([0, 20, 32, 80]));
    assert_eq!(named(&ours["resources"], "many")["view"]["stride"], 80);
}

#[test]
fn every_stage_is_valid_and_signed() {
    let source = r#"
struct V { float4 p : SV_Position; };
struct Factors { float edges[3] : SV_TessFactor; float inside : SV_InsideTessFactor; float f : F; };
struct [raypayload] P { float4 c : read(caller) : write(caller, miss, closesthit, anyhit); };
struct A { float2 uv; };
struct [raypayload] Wide { float a : read(caller) : write(caller); double b[2] : read(caller) : write(caller); };
RaytracingAccelerationStructure scene : register(t0, space1);
RWStructuredBuffer<float> o;
groupshared A task;
[shader("vertex")] V vs(float4 p : POSITION) { V v = { p }; return v; }
[shader("pixel")] float4 ps() : SV_Target { return 1; }
[shader("compute")] [numthreads(2, 3, 4)] void cs() { o[0] = 1; }
[shader("geometry")] [maxvertexcount(1)] void gs(point V v[1], inout PointStream<V> s) { s.Append(v[0]); }
Factors factors() { return (Factors)1; }
[shader("hull")] [domain("tri")] [partitioning("integer")] [outputtopology("triangle_cw")]
[outputcontrolpoints(3)] [patchconstantfunc("factors")]
V hs(InputPatch<V, 3> v, uint i : SV_OutputControlPointID) { return v[i]; }
[shader("domain")] [domain("tri")] V ds(Factors f, OutputPatch<V, 3> v) { return v[0]; }
[shader("amplification")] [numthreads(5, 1, 1)] void as() { task.uv = 0; DispatchMesh(1, 1, 1, task); }
[shader("mesh")] [outputtopology("triangle")] [numthreads(3, 2, 1)]
void ms(out vertices V v[3], out indices uint3 i[1]) { SetMeshOutputCounts(3, 1); v[0].p = 1; i[0] = 0; }
[shader("raygeneration")] void rg() { Wide w = (Wide)0; TraceRay(scene, 0, 1, 0, 0, 0, (RayDesc)1, w); o[1] = w.a + (float)w.b[1]; }
[shader("miss")] void miss(inout P p) { p.c = 1; }
[shader("closesthit")] void ch(inout P p, A a) { p.c = a.uv.x; }
[shader("anyhit")] void ah(inout P p, A a) { p.c = a.uv.y; }
[shader("intersection")] void is() { A a = (A)0; ReportHit(1, 0, a); }
[shader("callable")] void call(inout A a) { a.uv = 1; }"#;
    let Some(direct) = Direct::new("", source) else { return };
    assert_eq!(direct.counts(), [14, 0, 0, 0]);
    for entry in ["vs", "ps", "gs", "miss", "ch", "ah", "is", "call"] {
        assert_eq!(direct.output(entry).1["entry_point"], entry);
    }
    for (entry, size) in [("cs", [2, 3, 4]), ("as", [5, 1, 1]), ("ms", [3, 2, 1])] {
        assert_eq!(direct.output(entry).1["workgroup_size"], json!(size));
    }
    assert_eq!(named(&direct.output("hs").1["outputs"], "F0")["type"]["scalar"], "f32");
    assert_eq!(named(&direct.output("ds").1["inputs"], "F0")["type"]["scalar"], "f32");
    for (entry, sizes) in [
        ("rg", json!([24, null])),
        ("ch", json!([16, 8])),
        ("is", json!([null, 8])),
        ("call", json!([null, null])),
    ] {
        let host = &direct.output(entry).1["host"];
        assert_eq!(json!([host["payload_size"], host["attribute_size"]]), sizes, "{entry}");
    }
    let (listing, reflection) = direct.output("rg");
    assert!(listing.contains("?rg@") && !listing.contains("?miss@"));
    assert_eq!(
        reflection["resources"][0]["register"],
        json!({"class": "u", "index": 0, "space": 0})
    );
}

#[test]
fn what_spirv_cannot_carry_is_kept() {
    let compute = |attribute: &str, globals: &str, body: &str| {
        format!(
            "RWStructuredBuffer<uint> o : register(u0); {globals}\n\
             {attribute} [shader(\"compute\")] [numthreads(32, 1, 1)] void main() {{ {body} }}"
        )
    };
    let feedback = "FeedbackTexture2D<SAMPLER_FEEDBACK_MIN_MIP> map; Texture2D t; SamplerState s;";
    let helper_lanes = "[shader(\"pixel\")] [WaveOpsIncludeHelperLanes]\n\
                        float main(float x : X) : SV_Target { return WaveActiveSum(x); }";
    let planes = "float4 plane; [shader(\"vertex\")] [clipplanes(plane)]\n\
                  float4 main(float4 p : P) : SV_Position { return p; }";
    let heap = "Buffer<uint> b = ResourceDescriptorHeap[3]; o[0] = b[0];";
    for (source, in_listing, in_reflection) in [
        (compute("[WaveSize(32)]", "", "o[0] = WaveGetLaneCount();"), "i32 23, ", "WaveOps"),
        (
            compute("", feedback, "map.WriteSamplerFeedbackLevel(t, s, 0, 0);"),
            "fbtex2d",
            r#""name":"map""#,
        ),
        (compute("", "", heap), "createHandleFromHeap", r#""kind":"resources""#),
        (helper_lanes.into(), "waveops-include-helper-lanes", "WaveOps"),
        (planes.into(), "SV_ClipDistance", "ClipDistance"),
    ] {
        let Some(direct) = Direct::new("", &source) else { return };
        let (listing, reflection) = direct.output("main");
        assert!(listing.contains(in_listing), "{listing}");
        assert!(reflection.to_string().contains(in_reflection), "{reflection}");
    }

    let rooted = compute("[RootSignature(\"UAV(u0)\")]", "", "o[0] = 1;");
    let Some(direct) = Direct::new("", &rooted) else { return };
    direct.run(&["export", "out", "--profile", "release"]).exits(0);
    let container = direct.project.read("out/a.hlsl.main.dxil");
    direct.validator.validate(&container).unwrap();
    assert!(container.windows(4).any(|tag| tag == b"RTS0"));
}

#[test]
fn nodes_subobjects_and_exported_functions_make_a_library() {
    let node = |name| {
        format!(
            "[shader(\"node\")] [NodeLaunch(\"broadcasting\")] [NodeDispatchGrid(1, 1, 1)]\n\
             [numthreads(4, 1, 1)] void {name}() {{ o[0] = 1; }}\n"
        )
    };
    let ray = "[shader(\"raygeneration\")] void trace() { o[0] = 1; }";
    for (block, source, exports, in_listing) in [
        ("", node("second") + &node("first"), json!(["first", "second"]), "@first"),
        (
            "",
            format!("GlobalRootSignature root = {{ \"UAV(u0)\" }}; {ray}"),
            json!(["trace"]),
            "GlobalRootSignature root",
        ),
        ("", "export void fill(uint i) { o[i] = 1; }".into(), json!(["fill"]), "?fill@"),
        ("stage = 'library'", ray.into(), json!(["trace"]), "?trace@"),
    ] {
        let Some(direct) = Direct::new(block, &format!("RWBuffer<uint> o;\n{source}")) else {
            return;
        };
        let (listing, reflection) = direct.output("library");
        assert!(listing.contains(in_listing), "{listing}");
        assert_eq!((&reflection["stage"], &reflection["exports"]), (&json!("library"), &exports));
        assert_eq!(reflection["resources"][0]["place"]["index"], 0);
    }
}

const COLOUR: &str = "
#ifdef __spirv__
#define VALUE 3
#else
#define VALUE 5
#endif
float main() : SV_Target { return VALUE; }";

#[test]
fn only_dxil_takes_the_route_and_is_cached_by_its_text() {
    let block = "stage = 'fragment'\ntargets = ['spirv', 'dxil']\n\
                 hlsl.args = ['-fvk-bind-globals', '1', '2', '-HV', '2021']";
    let Some(direct) = Direct::new(block, COLOUR) else { return };
    assert_eq!(direct.counts(), [2, 0, 0, 0]);
    assert!(direct.output("main").0.contains("float 5.0"));
    assert!(crate::project::holds(&direct.project.spirv("a.hlsl", &[]), 3.0));

    direct.project.write("a.hlsl", format!("// A comment.\n{COLOUR}"));
    assert_eq!(direct.counts(), [0, 2, 0, 0]);
    direct.project.write("a.hlsl", COLOUR.replace('5', "7"));
    assert_eq!(direct.counts(), [1, 1, 0, 0]);
    assert!(direct.output("main").0.contains("float 7.0"));
}

#[test]
fn errors_follow_the_lines_of_the_source() {
    let Some(direct) = Direct::new("stage = 'fragment'", "#include \"b.h\"\n") else { return };
    for (blank_lines, place) in [("", "b.h:1:"), ("\n\n", "b.h:3:")] {
        direct
            .project
            .write("b.h", format!("{blank_lines}float main() : SV_Target {{ return x; }}"));
        direct.run(&[]).exits(1).says("undeclared identifier 'x'").says(place);
    }
    direct.project.write("b.h", format!("[[vk::constant_id(0)]] const int N = 1;{COLOUR}"));
    direct.run(&[]).exits(1).says("no specialisation constants").says("b.h:1:");
    // Only DXC's validator objects to this.
    direct.project.write("b.h", "Texture2D a : register(t0); groupshared float g;\nfloat main(uint i : I) : SV_Target { g += i; return g; }");
    direct.run(&[]).exits(1).says("hread");
}

#[test]
fn what_the_route_cannot_do_is_an_error_at_its_line() {
    for (block, says, line) in [
        ("language = 'glsl'", "takes only HLSL", 3),
        ("hlsl.compiler = 'builtin'", "cannot use the built-in compiler", 8),
        ("layout = 'l'\n[layout.l]", "cannot give a.hlsl the layout `l`", 3),
        ("constants = { N = 1 }", "has no specialisation constants", 8),
    ] {
        let Some(direct) = Direct::new(&format!("stage = 'fragment'\n{block}"), COLOUR) else {
            return;
        };
        direct.run(&[]).exits(1).says(says).says(&format!("bake.toml:{line}:"));
    }
    let Some(direct) = Direct::new("stage = 'fragment'\nhlsl.args = ['-Vd']", COLOUR) else {
        return;
    };
    direct.run(&[]).exits(1).says("only validated code");
    let Some(direct) = Direct::new("stage = 'library'\ndxil.route = 'spirv'", COLOUR) else {
        return;
    };
    direct.run(&[]).exits(1).says("cannot carry a whole library");
}

#[test]
fn the_route_never_falls_back_on_the_built_in_compiler() {
    let project = Project::new(&format!("{HEAD}[[shader]]\npath = 'a_ps.hlsl'"));
    let Some(mut command) = project.write("a_ps.hlsl", COLOUR).command_without_dxc(&[]) else {
        return;
    };
    Run::of(&mut command).exits(1).says("needs DXC, which was not found");
}
