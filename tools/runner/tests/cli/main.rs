//! Runs the `bake-runner` program on folders of assembled shaders.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

/// A compute shader around `body`, which may write the uint at `%result`.
fn assembly(body: &str) -> String {
    format!(
        r#"OpCapability Shader
        OpCapability Int64
        OpCapability PhysicalStorageBufferAddresses
        OpMemoryModel PhysicalStorageBuffer64 GLSL450
        OpEntryPoint GLCompute %main "main" %buffer
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %buffer DescriptorSet 0
        OpDecorate %buffer Binding 0
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %ulong = OpTypeInt 64 0
        %block = OpTypeStruct %uint
        %to_block = OpTypePointer StorageBuffer %block
        %to_uint = OpTypePointer StorageBuffer %uint
        %address = OpTypePointer PhysicalStorageBuffer %uint
        %buffer = OpVariable %to_block StorageBuffer
        %zero = OpConstant %uint 0
        %one = OpConstant %uint 1
        %seven = OpConstant %uint 7
        %eight = OpConstant %uint 8
        %unmapped = OpConstant %ulong 16
        %main = OpFunction %void None %function
        %start = OpLabel
        %result = OpAccessChain %to_uint %buffer %zero
        {body}
        OpReturn
        OpFunctionEnd"#
    )
}

const SEVEN: &str = "OpStore %result %seven";
const EIGHT: &str = "OpStore %result %eight";
const COUNT: &str = "%old = OpAtomicIAdd %uint %result %one %zero %one";
const CRASH: &str = "%wild = OpConvertUToPtr %address %unmapped\nOpStore %wild %seven Aligned 4";

/// A folder that holds these shaders, or `None` if a judge is missing.
fn export(shaders: &[(&str, &str)]) -> Option<tempfile::TempDir> {
    let (tools, _) = (bake_judges::spirv_tools()?, bake_judges::vulkan()?);
    let member = json!({"name": "value", "offset": 0, "type": {"kind": "scalar", "scalar": "u32"}});
    let reflection = json!({"stage": "compute", "entry_point": "main", "resources": [{
        "name": "result", "kind": "storage_buffer", "count": "one", "access": "read_write",
        "set": 0, "binding": 0, "place": {"kind": "descriptor", "set": 0, "binding": 0},
        "block": {"name": "Result", "size": 4, "members": [member]},
    }]});
    let folder = tempfile::tempdir().unwrap();
    for (name, body) in shaders {
        let path = folder.path().join(name).with_added_extension("spv");
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, tools.assemble(&assembly(body), "vulkan1.2").unwrap()).unwrap();
        fs::write(path.with_added_extension("json"), reflection.to_string()).unwrap();
    }
    Some(folder)
}

#[track_caller]
fn check(folder: &Path, arguments: &str, status: i32, expected: &[&str]) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_bake-runner"));
    let finished = command.args(arguments.split(' ')).current_dir(folder).output().unwrap();
    let said = String::from_utf8([finished.stdout, finished.stderr].concat()).unwrap();
    assert_eq!(finished.status.code(), Some(status), "{said}");
    for part in expected {
        assert!(said.contains(part), "`{part}` is not in:\n{said}");
    }
}

#[test]
fn compare_gives_each_pair_its_verdict_and_outlives_a_crash() {
    let Some(folder) = export(&[
        ("left/blank", ""),
        ("right/blank", ""),
        ("left/crash", SEVEN),
        ("right/crash", CRASH),
        ("left/fault", SEVEN),
        ("right/fault", EIGHT),
        ("left/lonely", SEVEN),
        ("left/sound", SEVEN),
        ("right/sound", SEVEN),
    ]) else {
        return;
    };
    let expected = [
        "blank: blank.spv",
        "the driver crashed",
        "differs: fault.spv, with seed 0\n    `result`: 1 of 1 values differ; value 0 is 7 against 8",
        "1 agree, 1 differ, 1 failed, 0 unstable; not run: 1 blank, 0 unsupported, 1 unpaired",
    ];
    check(folder.path(), "compare left right", 1, &expected);
    check(folder.path(), "compare left right --only sound", 0, &["1 agree, 0 differ"]);
    check(folder.path(), "compare left right --only blank", 1, &["0 agree, 0 differ"]);
}

#[test]
fn both_sides_get_addresses_if_one_reflection_shows_them() {
    let Some(folder) = export(&[("left/a", SEVEN), ("right/a", SEVEN)]) else { return };
    for (side, features) in [("left", &["PhysicalStorageBufferAddresses"][..]), ("right", &[])] {
        let path = folder.path().join(side).join("a.spv.json");
        let mut reflection: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        reflection["host"] = json!({"version": "1.2", "features": features});
        let block = &mut reflection["resources"][0]["block"];
        block["size"] = json!(16);
        let far = json!({"name": "far", "offset": 8, "type": {"kind": "scalar", "scalar": "u64"}});
        block["members"].as_array_mut().unwrap().push(far);
        fs::write(path, reflection.to_string()).unwrap();
    }
    check(folder.path(), "compare left right", 0, &["1 agree, 0 differ"]);
    check(folder.path(), "compare right left", 0, &["1 agree, 0 differ"]);
}

#[test]
fn a_shader_that_takes_too_long_is_stopped() {
    let Some(folder) = export(&[("out/a", COUNT), ("out/b", COUNT)]) else { return };
    fs::write(folder.path().join("endless.toml"), "groups = [65535, 65535, 1]").unwrap();
    let expected = ["did not finish in time", "0 ran, 0 differ, 2 failed"];
    check(folder.path(), "run out --data endless.toml --timeout 1", 1, &expected);
}

#[test]
fn run_follows_a_data_file_and_refuses_a_misspelt_one() {
    let Some(folder) = export(&[("count", COUNT)]) else { return };
    for (data, status, expected) in [
        ("groups = [3, 2, 1]\nresources.result.values = [100]", 0, r#""values":[106]"#),
        ("resources.reslut.values = [1]", 2, "`reslut`, but the shader has only: result"),
        ("\ngruops = [1, 1, 1]", 2, "line 2"),
    ] {
        fs::write(folder.path().join("data.toml"), data).unwrap();
        check(folder.path(), "run count.spv --data data.toml", status, &[expected]);
    }
    check(folder.path(), "run count.spv --device nonesuch", 1, &["nonesuch"]);
}
