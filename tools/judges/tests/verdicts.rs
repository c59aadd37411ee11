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
