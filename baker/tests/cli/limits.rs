//! Input past a limit fails its own shader, and the rest is baked.

use crate::project::{FRAGMENTS, Project, fragment, holds};

#[track_caller]
fn refuses(project: &Project, expected: &str) {
    project.write("good.frag", fragment("", "0.25"));
    project
        .run(&["-j1", "--max-memory=200MiB"])
        .exits(1)
        .says(expected)
        .says("1 compiled, 0 cached, 1 failed");
    assert!(holds(&project.spirv("good.frag", &[]), 0.25));
}

#[test]
fn an_include_cycle() {
    let project = Project::new(FRAGMENTS);
    project.write("a.h", "#include \"b.h\"\n").write("b.h", "#include \"a.h\"\n");
    refuses(project.write("bad.frag", fragment("#include \"a.h\"", "1")), "a.h");
}

#[test]
fn a_macro_that_explodes() {
    let doublings = (1..40).map(|level| format!("#define M{level} M{0} M{0}\n", level - 1));
    let macros =
        format!("#define M0 {}\n{}", "long_name ".repeat(64), String::from_iter(doublings));
    let project = Project::new(FRAGMENTS);
    refuses(
        project.write("bad.frag", fragment(&macros, "M39")),
        "memory limit of 50.0 MiB while preprocessing bad.frag",
    );
}

#[test]
fn two_to_the_forty_variants() {
    let axes = Vec::from_iter((0..40).map(|axis| format!("A{axis} = [0, 1]"))).join(", ");
    let project =
        Project::new(&format!("{FRAGMENTS}[[shader]]\npath = 'bad.frag'\nvariants = {{ {axes} }}"));
    refuses(project.write("bad.frag", fragment("", "1")), "past 262144 variants");
}

#[test]
fn a_source_that_is_too_large() {
    let project = Project::new(FRAGMENTS);
    std::fs::File::create(project.path("bad.frag")).unwrap().set_len(65 << 20).unwrap();
    refuses(&project, "larger than the limit of 64 MiB");
}
