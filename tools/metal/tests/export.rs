//! The shaders beside this file, baked by the `bake` program of the same build.

use std::path::Path;
use std::process::Command;

const PROGRAM: &str = env!("CARGO_BIN_EXE_bake-metal");

#[test]
fn on_macos_apples_compiler_takes_the_export_and_elsewhere_is_missing() {
    let folder = tempfile::tempdir().unwrap();
    for file in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/shaders").read_dir().unwrap() {
        let file = file.unwrap();
        std::fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    let run = |program: &Path, arguments: &[&str]| {
        let output = Command::new(program).args(arguments).current_dir(&folder).output();
        let output = output.expect("no such program; run `cargo build` first");
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        (output.status.success(), said)
    };
    let (baked, said) = run(&Path::new(PROGRAM).with_file_name("bake"), &["export", "."]);
    assert!(baked, "{said}");

    let (passed, said) = run(Path::new(PROGRAM), &["."]);
    if cfg!(not(target_os = "macos")) {
        assert!(!passed && said.contains("only on macOS"), "{said}");
        return;
    }
    assert!(passed && said.contains("6 compiled"), "{said}");
    std::fs::write(folder.path().join("shadow.comp.main.metal"), "kernel void k(double x) {}")
        .unwrap();
    let (passed, said) = run(Path::new(PROGRAM), &["."]);
    assert!(!passed && said.contains("5 compiled, 1 failed"), "{said}");
}
