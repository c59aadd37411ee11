//! Where a compiler's SPIR-V differs from Direct3D in layout or names, or is refused.

use bake_interface::Stage::{Compute, Fragment, Vertex};
use bake_translator::HlslCompiler;
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Decoration};

use crate::project::{Project, assert_says, dxc, hlsl_compilers, place};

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
    for compiler in hlsl_compilers() {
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
    for compiler in hlsl_compilers() {
        let module = compute(globals, "o[0] = q[0][1];", &compiler).compile("a.hlsl", Compute);
        // HLSL's columns are SPIR-V's rows.
        assert!(module.mentions(Decoration::RowMajor) && !module.mentions(Decoration::ColMajor));
    }
}

#[test]
fn booleans_are_recorded() {
    let globals = "struct S { uint n; bool2 b; }; cbuffer C { uint u; S s; bool on; };";
    for compiler in hlsl_compilers() {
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
    let mut project = Project::new(&[("a.hlsl", source)]).with(&HlslCompiler::Builtin);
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
        let error = compute("", body, &HlslCompiler::Builtin).error("a.hlsl", Compute);
        assert_says(&error, words);
        assert!(place(&error).starts_with("a.hlsl:3:"), "{body}");
        assert!(error.help.unwrap().contains("install DXC"));
    }
    let hash = "uint u = o[1].x; o[0] = u * 2654435761 >> 8 & 0xffffff00;";
    let module = compute("", hash, &HlslCompiler::Builtin).compile("a.hlsl", Compute);
    assert!(module.mentions(Operand::LiteralBit32(2_654_435_761)));
}

#[test]
fn a_raw_load_that_would_transpose_is_refused() {
    let Some(dxc) = dxc() else { return };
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
