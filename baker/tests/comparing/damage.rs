//! Old files that are damaged, or made to do harm.

use super::{Comparison, dxc, source};
use crate::project::{FRAGMENTS, Project, fragment};

/// It has one sound pair, so only the other files can fail it.
fn project() -> Project {
    let project = Project::new(FRAGMENTS);
    project.write("a.frag", fragment("", "1")).run(&[]).exits(0);
    project.write("old/a.spv", project.spirv("a.frag", &[]).code());
    project
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_fails() {
    let project = project();
    let code = project.read("old/a.spv");
    let shader_model_5 = bake_interface::container::assemble(&[(*b"SHEX", &[0; 8])]);
    let files: [(&str, &[u8]); 4] = [
        ("cut.bin", &code[..code.len() - 6]),
        ("empty.spv", b""),
        ("fxc.cso", &shader_model_5),
        ("header.cso", b"DXBC"),
    ];
    files.iter().for_each(|(name, bytes)| _ = project.write(&format!("old/{name}"), bytes));
    let comparison = Comparison::of(&project, &["old", "--partial"]).exits(1);
    assert_eq!((comparison.errors().len(), comparison.pairs().len()), (files.len(), 1));
    assert!(comparison.errors().iter().zip(files).all(|(error, (name, _))| error.contains(name)));

    project.run(&["compare", "nowhere"]).exits(1).says("cannot read nowhere");
    project.run(&["compare", "a.frag"]).exits(1).says("a.frag");
    project
        .write("bare/readme.txt", "")
        .run(&["compare", "bare"])
        .exits(1)
        .says("no SPIR-V or DXIL");
}

#[test]
fn types_without_end_are_refused() {
    let Some(tools) = bake_judges::spirv_tools() else { return };
    let doubling = (1..40).map(|it| format!("%t{it} = OpTypeStruct %t{0} %t{0}\n", it - 1));
    let cases = [
        ("cycle", "Uniform", "%t39 = OpTypeStruct %t39".into()),
        ("doubling", "Uniform", String::from_iter(doubling)),
        ("endless", "Uniform", "%t39 = OpTypeRuntimeArray %t39".into()),
        ("locations", "Input", "%n = OpConstant %t0 4000000000\n%t39 = OpTypeArray %t0 %n".into()),
        ("operation", "Input", "!0x00050034 %t0 %n !43 !1\n%t39 = OpTypeVector %t0 2".into()),
    ];
    let project = project();
    for (name, class, types) in &cases {
        let text = format!(
            "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint Fragment %main \"main\" %v
             %void = OpTypeVoid\n%function = OpTypeFunction %void\n%t0 = OpTypeInt 32 0\n{types}
             %pointer = OpTypePointer {class} %t39\n%v = OpVariable %pointer {class}
             %main = OpFunction %void None %function\n%start = OpLabel\nOpReturn\nOpFunctionEnd"
        );
        project.write(&format!("old/{name}.spv"), tools.assemble(&text, "spv1.0").unwrap());
    }
    let errors = Comparison::of(&project, &["old", "--partial"]).exits(1).errors();
    assert_eq!(errors.len(), cases.len());
    assert!(errors.iter().zip(cases).all(|(error, (name, ..))| error.contains(name)));
}

#[test]
fn no_change_of_a_few_bytes_crashes_it() {
    const COPIES: usize = 300;
    let project = Project::new("targets = ['spirv', 'dxil']\n[[shader]]\npath = '*.hlsl'");
    let mut random = fastrand::Rng::with_seed(18);
    for stage in ["vs", "ps", "cs"] {
        project.write(&format!("a_{stage}.hlsl"), source(stage));
        for (form, arguments) in ["-spirv", "", "-Qstrip_reflect"].into_iter().enumerate() {
            let Some(code) = dxc(source(stage), &format!("{stage}_6_0"), arguments) else { return };
            for copy in 0..COPIES {
                let mut code = code.clone();
                for _ in 0..random.usize(1..4) {
                    let at = random.usize(4..code.len());
                    code[at] ^= 1 << random.u8(..8);
                }
                project.write(&format!("old/{form}-{copy}/a_{stage}.o"), code);
            }
        }
    }
    let run = project.json(&["compare", "old"]);
    assert_eq!((run.status, &*run.stderr), (1, ""));
    let comparison = Comparison(run);
    assert!(comparison.errors().len() > COPIES && comparison.pairs().len() > COPIES);
}
