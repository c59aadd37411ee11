#[test]
fn the_example_loads_its_shader() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_bake-example-build-script"))
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && text.starts_with("ps_main has "), "{text}");
    assert!(text.contains("a material has 24 bytes"), "{text}");
    assert!(text.contains("[[0, 0, 0, 0, 0, 1, 0, 0], [7, 0, 0, 0, 0, 0, 0, 0]]"), "{text}");
}
