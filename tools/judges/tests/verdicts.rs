//! Each judge accepts good code and rejects bad, so that the checks built on it can fail.

use std::process::Command;

const COMPUTE: &str = r#"
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main"
    OpExecutionMode %main LocalSize 1 1 1
    %void = OpTypeVoid
    %signature = OpTypeFunction %void
    %main = OpFunction %void None %signature
    %start = OpLabel
    OpReturn
    OpFunctionEnd
"#;

#[test]
fn spirv_val_tells_valid_from_invalid() {
    let Some(tools) = bake_judges::spirv_tools() else { return };
    let module = tools.assemble(COMPUTE, "vulkan1.2").unwrap();
    tools.validate(&module).unwrap();
    assert!(tools.disassemble(&module).unwrap().contains("LocalSize 1 1 1"));

    let sizeless = COMPUTE.replace("OpExecutionMode %main LocalSize 1 1 1", "");
    let rejection = tools.validate(&tools.assemble(&sizeless, "vulkan1.2").unwrap()).unwrap_err();
    assert!(rejection.0.contains("LocalSize"), "{rejection}");
}

#[test]
fn the_dxil_validator_rejects_what_is_no_container() {
    let Some(validator) = bake_judges::dxil_validator() else { return };
    validator.validate(b"DXBC, and nothing more").unwrap_err();
}

#[test]
fn the_msl_checker_gives_each_file_its_own_verdict() {
    let Some(checker) = bake_judges::msl_checker() else { return };
    let folder = tempfile::tempdir().unwrap();
    let paths = [("good é.metal", "1.0"), ("bad one.metal", "nothing")].map(|(name, value)| {
        let path = folder.path().join(name);
        let source =
            format!("kernel void k(device float* out [[buffer(0)]]) {{ *out = {value}; }}");
        std::fs::write(&path, source).unwrap();
        path
    });
    let verdicts = checker.validate_files(&paths);
    assert_eq!(verdicts[0], Ok(()));
    assert!(verdicts[1].as_ref().unwrap_err().0.contains("'nothing'"), "{verdicts:?}");
}

#[test]
fn a_missing_judge_is_a_named_skip_and_in_ci_a_failure() {
    let test = "the_dxil_validator_rejects_what_is_no_container";
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("skipped");
    let passes = |ci| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.arg(test).env("BAKE_DXC", folder.path().join("absent"));
        command.env("CI", ci).env(bake_judges::SKIP_LOG, &log).output().unwrap().status.success()
    };
    assert!(passes("false"));
    assert_eq!(std::fs::read_to_string(&log).unwrap(), format!("{test}\tDXC\n"));
    assert!(!passes("true"));
}

const METAL: &str = "using namespace metal;
    struct V { float4 p [[position]]; };
    struct P { uint id [[primitive_id]]; };
    struct B { float4 v; float4x4 m; };
    using M = mesh<V, P, 3, 1, topology::triangle>;
    [[object]] void o(mesh_grid_properties g, object_data uint& p [[payload]]) {
        g.set_threadgroups_per_grid(uint3(p));
    }
    [[mesh]] void m(M out, const object_data uint& q [[payload]], uint t [[thread_index_in_threadgroup]]) {
        out.set_vertex(t, V{});
    }
    kernel void k(texture2d<uint, access::read_write, memory_coherence_device> i [[texture(0)]],
                  coherent device B& b [[buffer(0)]], volatile device B& c [[buffer(1)]]) {
        raytracing::intersection_query<raytracing::instancing, raytracing::triangle_data> r;
        c.v = b.v + c.v + r.get_committed_triangle_barycentric_coord().x;
        i.atomic_fetch_add(uint2(0), uint4(1));
    }";

#[test]
fn the_msl_checker_knows_meshes_ray_queries_and_texture_atomics() {
    let Some(checker) = bake_judges::msl_checker() else { return };
    let faults = [
        ("", "", ""),
        ("p [[position]]", "p", "need [[position]]"),
        ("[[primitive_id]]", "[[point_size]]", "wrong one of a mesh's two types"),
        ("P, 3, 1", "P, 300, 1", "too large"),
        ("const object_data", "object_data", "only an object function writes"),
        ("object_data uint& p", "device uint& p", "reference to object_data"),
        ("[[thread_index_in_threadgroup]]", "[[vertex_id]]", "not for a mesh function"),
        ("void k(", "void k(mesh_grid_properties g, ", "not for a kernel function"),
        ("V{}", "P{}", "no viable conversion"),
        (", raytracing::triangle_data", "", "barycentric"),
        ("read_write", "read", "atomic_fetch_add"),
        ("b.v +", "(c.m * b.v) +", "volatile"),
    ];
    let folder = tempfile::tempdir().unwrap();
    let write = |(index, (right, wrong, _)): (usize, &(&str, &str, &str))| {
        let path = folder.path().join(index.to_string());
        std::fs::write(&path, METAL.replacen(right, wrong, 1)).unwrap();
        path
    };
    let paths: Vec<_> = faults.iter().enumerate().map(write).collect();
    let verdicts = checker.for_version("3.2").validate_files(&paths);
    assert_eq!(verdicts[0], Ok(()));
    for (verdict, (_, wrong, reason)) in verdicts.into_iter().zip(faults).skip(1) {
        let rejection = verdict.expect_err(wrong);
        assert!(rejection.0.contains(reason), "{wrong}: {rejection}");
    }
}

#[test]
fn the_msl_checker_tells_any_two_address_spaces_apart() {
    let Some(checker) = bake_judges::msl_checker() else { return };
    let spaces = ["thread", "device", "constant", "threadgroup", "object_data"];
    let folder = tempfile::tempdir().unwrap();
    let pairs = Vec::from_iter(spaces.iter().flat_map(|from| spaces.map(|to| (*from, to))));
    let write = |(from, to): &(&str, &str)| {
        let path = folder.path().join(format!("{from}-{to}"));
        let text = format!(
            "struct S {{ float4 v; }};\nfloat4 read(const {to} S& s) {{ S copy = s; return copy.v; }}\n\
             float4 pass(const {from} S& s) {{ return read(s); }}\nkernel void k() {{}}"
        );
        std::fs::write(&path, text).unwrap();
        path
    };
    let verdicts = checker.validate_files(&Vec::from_iter(pairs.iter().map(write)));
    for ((from, to), verdict) in pairs.into_iter().zip(verdicts) {
        assert_eq!(verdict.is_ok(), from == to, "from {from} to {to}: {verdict:?}");
    }
}

#[test]
fn the_msl_checker_keeps_each_feature_to_its_version() {
    let Some(checker) = bake_judges::msl_checker() else { return };
    let incoherent = METAL.replace(", memory_coherence_device", "");
    let passes = |version, text: &str| {
        checker.clone().for_version(version).validate(text.as_bytes()).is_ok()
    };
    assert!(!passes("3.1", &incoherent) && !passes("3.1", &METAL.replace("coherent ", "")));
    let atomics_alone = incoherent.replace("coherent ", "");
    assert!(passes("3.1", &atomics_alone) && !passes("3.0", &atomics_alone));
}
