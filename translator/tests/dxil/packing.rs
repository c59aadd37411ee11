//! The writer passes HLSL's varyings in the rows and columns that DXC does.

use bake_interface::Stage;
use bake_translator::Route;
use fastrand::Rng;

use crate::harness::{Shader, signature_rows};

/// Compares the signatures that face another stage. The writer spells semantics in capitals.
#[track_caller]
fn assert_as_dxc(stage: Stage, text: &str, arguments: &[&str]) {
    let (Some(shader), Some(judge)) = (Shader::hlsl(stage, text), bake_judges::dxil_validator())
    else {
        return;
    };
    let titles: &[&str] = match stage {
        Stage::Vertex => &["Output"],
        Stage::Fragment => &["Input"],
        _ => &["Input", "Output", "Patch Constant", "Vertex Output", "Primitive Output"],
    };
    let [ours, theirs] = [Route::Spirv, Route::Dxc].map(|route| {
        let outcome = shader.clone().with_arguments(arguments).by(route).run();
        let code =
            outcome.value.unwrap_or_else(|| panic!("{:#?}\n{text}", outcome.diagnostics)).code;
        judge.validate(&code).unwrap_or_else(|why| panic!("{why:?}\n{text}"));
        let listing = judge.disassemble(&code);
        let rows = |title| {
            signature_rows(&listing, title).into_iter().map(move |row| format!("{title} {row}"))
        };
        let mut rows =
            Vec::from_iter(titles.iter().copied().flat_map(rows).map(|row| row.to_uppercase()));
        rows.sort();
        rows
    });
    assert!(!theirs.is_empty() && ours == theirs, "{ours:#?} against {theirs:#?} in\n{text}");
}

/// The fields of a structure, with a position somewhere among them.
fn random_fields(rng: &mut Rng, system_values: &[&str]) -> String {
    let mut fields = vec!["float4 position : SV_Position;".to_owned()];
    for at in 0..rng.usize(1..7) {
        let scalar = rng.choice(["float", "float", "float", "half", "int", "uint"]).unwrap();
        let modes = ["", "", "", "nointerpolation", "centroid", "noperspective", "sample"];
        let mode = if scalar.ends_with("int") { "" } else { rng.choice(modes).unwrap() };
        let (width, height) = (rng.u32(1..5), rng.u32(2..4));
        fields.push(match rng.u32(0..8) {
            0 => format!("{mode} {scalar}{width} v{at}[{height}] : V{at}_;"),
            1 => {
                let order = rng.choice(["", "row_major", "column_major"]).unwrap();
                format!("{mode} {order} {scalar}{height}x{} v{at} : V{at}_;", width.max(2))
            }
            _ => format!("{mode} {scalar}{width} v{at} : V{at}_{};", rng.u32(0..3)),
        });
    }
    fields.extend(system_values.iter().filter(|_| rng.u32(0..4) == 0).map(|&it| it.into()));
    rng.shuffle(&mut fields);
    fields.join("\n")
}

#[test]
fn seeded_signatures_are_packed_as_dxc_packs_them() {
    let of_vertices = [
        "uint layer : SV_RenderTargetArrayIndex;",
        "uint viewport : SV_ViewportArrayIndex;",
        "uint instance : SV_InstanceID;",
        "uint rate : SV_ShadingRate;",
        "float2 clipped : SV_ClipDistance0; float culled : SV_CullDistance0;",
    ];
    let of_pixels =
        [&of_vertices[..], &["uint id : SV_PrimitiveID;", "bool front : SV_IsFrontFace;"]].concat();
    let seeds = std::env::var("BAKE_TEST_SIGNATURES").map_or(24, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let rng = &mut Rng::with_seed(seed);
        let (stage, system_values, main) = match seed % 2 {
            0 => (Stage::Vertex, &of_vertices[..], "V main() { return (V)1; }"),
            _ => (
                Stage::Fragment,
                &of_pixels[..],
                "float4 main(V v) : SV_Target { return v.position; }",
            ),
        };
        let text = format!("struct V {{\n{}\n}};\n{main}", random_fields(rng, system_values));
        assert_as_dxc(stage, &text, &["-enable-16bit-types"]);
    }
}

const TYPES: &str = "
struct V {
    float2 uv : UV; nointerpolation float flat : FLAT; float3 far : SV_ClipDistance1;
    float4 position : SV_Position; float fog : FOG; float2 near : SV_ClipDistance0; float2x3 frame : FRAME;
};
struct Patch { float bias : BIAS; float edges[3] : SV_TessFactor; float2 spin[2] : SPIN; float inside : SV_InsideTessFactor; };
";

#[test]
fn every_stage_packs_as_dxc_does() {
    let geometry = "struct Sided { V v; bool front : SV_IsFrontFace; uint id : SV_PrimitiveID; };
        [maxvertexcount(1)] void main(point V v[1], inout PointStream<Sided> stream) {
            Sided sided = { v[0], true, 7 }; stream.Append(sided);
        }";
    let hull = "Patch constants(InputPatch<V, 3> v) { return (Patch)v[1].fog; }
        [domain(\"tri\")] [partitioning(\"integer\")] [outputtopology(\"triangle_cw\")]
        [outputcontrolpoints(3)] [patchconstantfunc(\"constants\")]
        V main(InputPatch<V, 3> v, uint i : SV_OutputControlPointID) { V own = v[i]; own.fog *= 2; return own; }";
    let domain = "[domain(\"tri\")] V main(Patch patch, const OutputPatch<V, 3> v) {
            V own = v[1]; own.uv += patch.spin[1] * patch.edges[2]; return own;
        }";
    let mesh = "struct Corner { float2 uv : UV; float4 position : SV_Position; float fog : FOG; };
        struct Face { float3 normal : NORMAL; uint unwritten : SV_PrimitiveID; };
        [outputtopology(\"triangle\")] [numthreads(3, 1, 1)]
        void main(uint i : SV_GroupIndex, out vertices Corner corners[3], out primitives Face faces[1], out indices uint3 triangles[1]) {
            SetMeshOutputCounts(3, 1); corners[i] = (Corner)1; triangles[0] = uint3(0, 1, 2); faces[0].normal = 1;
        }";
    for (stage, main) in [
        (Stage::Vertex, "V main(float x : X) { return (V)x; }"),
        (Stage::Fragment, "float3 main(V v) : SV_Target { return v.far + v.near.y + v.frame[1]; }"),
        (Stage::Geometry, geometry),
        (Stage::TessControl, hull),
        (Stage::TessEval, domain),
        (Stage::Mesh, mesh),
    ] {
        assert_as_dxc(stage, &format!("{TYPES}{main}"), &[]);
    }
}

/// The signature of a square matrix is the same either way, so only the code shows its orientation.
#[test]
fn a_matrix_lies_as_its_declaration_says() {
    // Scalars are counted four to a row: 9 is column 1 of row 2, and 6 is column 2 of row 1.
    for (order, arguments, scalar) in [
        ("", &[][..], 9),
        ("row_major", &[], 6),
        ("", &["-Zpr"], 6),
        ("column_major", &["-Zpr"], 9),
    ] {
        let read = &format!("output 0 depends on inputs: {{ {scalar} }}");
        let text = format!("float main({order} float3x3 m : M) : SV_Target {{ return m[1][2]; }}");
        let Some(shader) = Shader::hlsl(Stage::Fragment, &text) else { return };
        for route in [Route::Spirv, Route::Dxc] {
            shader.clone().with_arguments(arguments).by(route).shows(&[read]);
        }
    }
}

#[test]
fn stated_locations_keep_their_rows() {
    let text = "float2 main([[vk::location(3)]] float a : A, [[vk::location(1)]] float b : B) : SV_Target {
            return float2(a, b);
        }";
    let Some(shader) = Shader::hlsl(Stage::Fragment, text) else { return };
    shader.by(Route::Auto).shows(&["B 0 x 2 NONE", "A 0 x 4 NONE"]);
}

#[test]
fn what_dxc_refuses_still_gets_a_valid_signature() {
    let attachment = "[[vk::input_attachment_index(0)]] SubpassInput colour;
        float4 main(float2 uv : UV) : SV_Target { return colour.SubpassLoad() * uv.x; }";
    let signed_layer = "struct V { float4 p : SV_Position; int layer : SV_RenderTargetArrayIndex; };
        [maxvertexcount(1)] void main(point float4 p[1] : SV_Position, inout PointStream<V> stream) {
            V v = { p[0], 1 }; stream.Append(v);
        }";
    for (stage, text, rows) in [
        (Stage::Fragment, attachment, ["SV_Position 0 xyzw 0", "UV 0 xy 1"]),
        (Stage::Geometry, signed_layer, ["SV_Position 0 xyzw 0", "0 x 1 RTINDEX uint"]),
    ] {
        let Some(shader) = Shader::hlsl(stage, text) else { return };
        shader.by(Route::Auto).shows(&rows);
    }
}
