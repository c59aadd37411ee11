//! Where a compiler's SPIR-V differs from Direct3D in layout or names, or is refused.

use bake_interface::Stage::{Compute, Fragment, TessControl, Vertex};
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Decoration, Op};

use crate::project::{
    BUILTIN, HlslCompiler, Project, assert_says, back_end, hlsl_compilers, place, spirv_writers,
};

/// `body` is on line 3.
fn compute(globals: &str, body: &str, compiler: &HlslCompiler) -> Project {
    let source = format!(
        "{globals}\nRWStructuredBuffer<float4> o; [numthreads(1, 1, 1)] void main() {{\n{body}\n}}"
    );
    Project::new(&[("a.hlsl", source)]).with(compiler)
}

#[test]
fn members_have_direct3d_s_offsets() {
    let blocks: [(&str, &[u32]); 2] = [
        ("float2x2 m; float z;", &[0, 24]),
        ("float4 m : packoffset(c2); float z : packoffset(c0.z);", &[32, 8]),
    ];
    for compiler in spirv_writers() {
        for (members, offsets) in blocks {
            let globals = format!("cbuffer C {{ {members} }};");
            let module = compute(&globals, "o[0] = z;", &compiler).compile("a.hlsl", Compute);
            assert_eq!(module.offsets(module.content("C")), offsets, "{members}");
        }
    }
}

#[test]
fn a_buffer_of_matrices_holds_columns() {
    let globals = "#pragma pack_matrix(row_major)\nStructuredBuffer<float3x4> q;";
    for compiler in spirv_writers() {
        let module = compute(globals, "o[0] = q[0][1];", &compiler).compile("a.hlsl", Compute);
        // HLSL's columns are SPIR-V's rows.
        assert!(module.mentions(Decoration::RowMajor) && !module.mentions(Decoration::ColMajor));
    }
}

#[test]
fn booleans_are_recorded() {
    let globals = "struct S { uint n; bool2 b; }; cbuffer C { uint u; S s; bool on; };";
    for compiler in spirv_writers() {
        let module = compute(globals, "o[0] = on;", &compiler).compile("a.hlsl", Compute);
        let members = module.facts["booleans"].as_array().unwrap();
        assert_eq!(Vec::from_iter(members.iter().map(|member| &member[1])), [2, 1]);
    }
}

#[test]
fn wave_arithmetic_needs_no_vendor_s_extension() {
    for compiler in hlsl_compilers() {
        let module =
            compute("", "o[0] = WaveActiveSum(o[1]);", &compiler).compile("a.hlsl", Compute);
        assert!(module.mentions(Capability::GroupNonUniformArithmetic));
        assert!(!module.mentions(Capability::GroupNonUniformPartitionedEXT));
        assert!(!module.mentions(Operand::from("SPV_NV_shader_subgroup_partitioned")));
    }
}

#[test]
fn a_nested_array_s_elements_have_their_own_semantics() {
    let source = "struct Inner { float2 b[2] : B3; };
        struct Out { float4 p : SV_Position; Inner inner; };
        Out main() { return (Out)1; }";
    let mut project = Project::new(&[("a.hlsl", source)]).with(&BUILTIN);
    let module = project.compile("a.hlsl", Vertex);
    let semantics = module.facts["semantics"].as_object().unwrap().values();
    let mut semantics: Vec<_> = semantics.filter_map(|semantic| semantic.as_str()).collect();
    semantics.sort_unstable();
    assert_eq!(semantics, ["B3", "B4", "SV_Position"]);
}

#[test]
fn the_built_in_compiler_names_what_it_would_get_wrong() {
    let refused = [
        ("o[0] = 1 << 31 > 0;", "too large"),
        ("o[0] /= 4294967295;", "too large"),
        ("o[0] = 100000 * 100000;", "too large"),
        ("o[0] = 5.5 % 2;", "floating-point literals"),
        ("static float1x3 m; m[0] = o[1].xyz; o[0] = m[0].y;", "`float1x3`"),
        ("int2x2 m = int2x2((int4)o[1]); o[0] = (m * m)[0].x;", "matrices of integers"),
        ("o[0] = (float2x2(1, 2, 3, 4) * float2x2(1, 2, 3, 4))[0].x;", "matrices of literals"),
    ];
    for (body, words) in refused {
        let error = compute("", body, &BUILTIN).error("a.hlsl", Compute);
        assert_says(&error, words);
        assert!(place(&error).starts_with("a.hlsl:3:"), "{body}");
        assert!(error.help.unwrap().contains("install DXC"));
    }
    let hash = "uint u = o[1].x; o[0] = u * 2654435761 >> 8 & 0xffffff00;";
    let module = compute("", hash, &BUILTIN).compile("a.hlsl", Compute);
    assert!(module.mentions(Operand::LiteralBit32(2_654_435_761)));
}

#[test]
fn a_raw_load_that_would_transpose_is_refused() {
    let Some(dxc) = back_end() else { return };
    let globals =
        "ByteAddressBuffer r; struct Rows { row_major float2x2 m; }; struct Plain { float2x2 m; };";
    for load in ["Load<float2x2>(0)", "Load<Rows>(0).m"] {
        let error =
            compute(globals, &format!("o[0] = r.{load}[1].x;"), &dxc).error("a.hlsl", Compute);
        assert_says(&error, "would transpose");
        assert_eq!(place(&error), "a.hlsl:3:10");
    }
    let plain = compute(globals, "o[0] = r.Load<Plain>(0).m[1].x;", &dxc).run("a.hlsl", Compute);
    assert!(plain.value.is_some());
}

#[test]
fn a_replaced_intrinsic_moves_no_message() {
    for compiler in hlsl_compilers() {
        let error =
            compute("", "o[0] = lit(1, 1, 1) + missing;", &compiler).error("a.hlsl", Compute);
        assert_eq!(place(&error), "a.hlsl:3:23");
    }
}

#[test]
fn recursion_and_a_missing_version_say_what_to_change() {
    let recursive =
        "#version 450\nvoid b(); void a() { b(); } void b() { a(); } void main() { a(); }";
    let files = [("a.frag", recursive), ("b.frag", "float4 main() : SV_Target { return 1; }")];
    assert_says(&Project::new(&files).error("a.frag", Fragment), "` calls `");
    let help = Project::new(&files).error("b.frag", Fragment).help.unwrap();
    assert!(help.contains("language = \"hlsl\""));
}

#[test]
fn a_raw_matrix_is_found_behind_any_name() {
    let Some(dxc) = back_end() else { return };
    let globals = "RWByteAddressBuffer r; \
        namespace N { struct Rows { row_major float2x2 m; }; struct Plain { float2x2 m; }; } \
        typedef float2x2 M; struct Aliased { row_major M m; }; struct Derived : N::Rows {}; \
        template<typename T> struct Box { T m; }; \
        template<typename T> T get() { return r.Load<T>(0); } \
        template<typename U> U relay() { return get<U>(); } \
        template<typename T> void put(T value) { r.Store<T>(0, value); }";
    let refused = [
        "o[0] = r.Load<N::Rows>(0).m[1].x;",
        "o[0] = r.Load<Aliased>(0).m[1].x;",
        "o[0] = r.Load<Derived>(0).m[1].x;",
        "o[0] = r.Load<Box<N::Rows> >(0).m.m[1].x;",
        "typedef float2x2 Local; o[0] = r.Load<Local>(0)[1].x;",
        "struct Local { row_major float2x2 m; }; o[0] = r.Load<Local>(0).m[1].x;",
        "o[0] = get<float2x2>()[1].x;",
        "o[0] = relay<M>()[1].x;",
        "float2x2 turned = float2x2(o[1]); put(turned);",
    ];
    for body in refused {
        assert_says(&compute(globals, body, &dxc).error("a.hlsl", Compute), "would transpose");
    }
    let accepted = "float2x2 k = r.Load<Box<float2x2> >(0).m + relay<N::Plain>().m;
        float4 v = get<float4>(); put(v); put<float2>(k[0]);";
    compute(globals, accepted, &dxc).compile("a.hlsl", Compute);
}

#[test]
fn a_gather_with_four_offsets_is_mapped_only_if_each_footprint_is() {
    let Some(dxc) = back_end() else { return };
    let body = "uint status; o[0] = t.GatherRed(s, 0.5, int2(1, 0), int2(0, 1), int2(2, 0), int2(0, 2), status);
        o[1] = CheckAccessFullyMapped(status);";
    let module = compute("Texture2D t; SamplerState s;", body, &dxc).compile("a.hlsl", Compute);
    assert_eq!(module.all(Op::ImageSparseGather).count(), 4);
    assert_eq!(module.all(Op::ImageSparseTexelsResident).count(), 4);
}

#[test]
fn a_cast_of_a_matrix_costs_no_arithmetic() {
    let body = "o[0].xyz = mul((float3x3)world, o[1].xyz);";
    let module = compute("float4x4 world;", body, &BUILTIN).compile("a.hlsl", Compute);
    assert!(!module.has(Op::MatrixTimesScalar) && !module.has(Op::VectorTimesScalar));
}

#[test]
fn an_ignored_initialiser_is_pointed_out() {
    let mut project = compute("const float h = 2;", "o[0] = h;", &BUILTIN);
    let said = project.compile("a.hlsl", Compute).diagnostics;
    assert_says(&said[0], "static const");
    assert_eq!(place(&said[0]), "a.hlsl:1:13");
    let mut project = compute("typedef const float C; C h = 2;", "o[0] = h;", &BUILTIN);
    assert_says(&project.error("a.hlsl", Compute), "`const` is in a `typedef`");
}

#[test]
fn an_output_patch_that_cannot_be_worked_out_again_is_refused() {
    let cases = [
        ("uint id : SV_OutputControlPointID", "count(); return given[id];", "writes a global"),
        ("Ids ids", "return given[ids.id];", "is in a structure"),
    ];
    for (parameter, body, words) in cases {
        let source = format!(
            r#"struct P {{ float h : H; }}; struct Ids {{ uint id : SV_OutputControlPointID; }};
            struct C {{ float e[3] : SV_TessFactor; float i : SV_InsideTessFactor; }};
            RWStructuredBuffer<uint> counts; void count() {{ counts[0] += 1; }}
            C constants(OutputPatch<P, 3> made) {{ return (C)made[1].h; }}
            [domain("tri")] [partitioning("integer")] [outputtopology("triangle_cw")]
            [outputcontrolpoints(3)] [patchconstantfunc("constants")]
            P main(InputPatch<P, 3> given, {parameter}) {{ {body} }}"#
        );
        let mut project = Project::new(&[("a.hlsl", source)]).with(&BUILTIN);
        let error = project.error("a.hlsl", TessControl);
        assert_says(&error, words);
        assert_eq!(place(&error), "a.hlsl:7:15");
    }
}

#[test]
fn a_bracket_that_hides_entry_points_is_an_error() {
    let entry = |name| format!("[shader(\"compute\")] [numthreads(1, 1, 1)] void {name}() {{}}");
    let broken = [("void f() { if (true) { }", 10), ("float a[2;", 8), ("void f() { g(1; }", 13)];
    for compiler in hlsl_compilers() {
        for (line, column) in broken {
            let source = format!("{}\n{line}\n{}", entry("first"), entry("second"));
            let found = Project::new(&[("a.hlsl", source)]).with(&compiler).entries("a.hlsl");
            assert!(found.value.is_none(), "{line}");
            assert_says(&found.diagnostics[0], "is not closed");
            assert_eq!(place(&found.diagnostics[0]), format!("a.hlsl:2:{column}"));
        }
    }
}
