//! `bake pack`.

use std::fs;

use bake_cache::{Error, Library, Target};

use crate::project::{FRAGMENTS, Project, Run, files_in, fragment, holds};

const VARIANTS: &str = "[[shader]]\npath = 'a.frag'\nvariants = { X = [1, 2, 3] }\n\
                        [[shader]]\npath = 'b.frag'\n";

fn with_variants() -> Project {
    let project = Project::new(VARIANTS);
    project.write("a.frag", fragment("", "X + 0.5")).write("b.frag", fragment("", "9.5"));
    project
}

fn listing(library: &Library) -> Vec<String> {
    let spirv = library.outputs().filter(|output| output.target == Target::Spirv);
    let values = |variant: Vec<(&str, &str)>| String::from_iter(variant.into_iter().map(|it| it.1));
    spirv.map(|output| format!("{}{}", output.name, values(output.variant))).collect()
}

#[test]
fn an_archive_holds_the_release_bake() {
    let project = with_variants();
    let run = project.json(&["pack", "-o", "out é/game.shaders"]);
    assert_eq!(run.exits(0).counts(), [12, 0, 0, 0]);
    assert_eq!(run.lines()[0]["bytes"], project.read("out é/game.shaders").len());
    assert_eq!(files_in(&project.path("out é")), ["game.shaders"]);

    let archive = Library::open(project.path("out é/game.shaders")).unwrap();
    assert_eq!(project.json(&["--profile=release"]).counts(), [0, 12, 0, 0]);
    let cache = project.library();
    assert_eq!(Vec::from_iter(archive.outputs()), Vec::from_iter(cache.outputs()));
    for it in cache.outputs() {
        let [packed, cached] = [&archive, &cache]
            .map(|from| from.find(it.name, it.entry, &it.variant, it.target).unwrap());
        assert_eq!((packed.code(), packed.reflection()), (cached.code(), cached.reflection()));
    }
}

#[test]
fn two_checkouts_pack_the_same_bytes() {
    let archives = ["-j1", "-j5"].map(|jobs| {
        let project = with_variants();
        project.run(&["pack", "-o", "a", jobs]).exits(0);
        project.read("a")
    });
    assert_eq!(archives[0], archives[1]);
}

#[test]
fn one_target_can_be_packed_from_a_cache_of_all() {
    let project = with_variants();
    project.run(&["--profile=release"]).exits(0);
    project.run(&["pack", "-o", "a", "--target=dxil"]).exits(0);
    let archive = Library::open(project.path("a")).unwrap();
    assert_eq!(Vec::from_iter(archive.outputs().map(|it| it.target)), [Target::Dxil; 4]);
}

#[test]
fn a_failure_leaves_the_old_archive() {
    let project = with_variants();
    project.run(&["pack", "-o", "a"]).exits(0);
    let old = project.read("a");
    project.write("b.frag", fragment("", "nope"));
    project.run(&["pack", "-o", "a"]).exits(1).says("a was not written");
    assert_eq!(project.read("a"), old);

    project.write("b.frag", fragment("", "1")).write("out/folder/kept", "");
    project
        .run(&["pack", "-o", "out/folder"])
        .exits(2)
        .says("out/folder: it is not an ordinary file");
    assert_eq!(files_in(&project.path("out")), ["folder/kept"]);
}

#[test]
fn a_skipped_output_does_not_stop_it() {
    let project = Project::new("unsupported = 'skip'\n[[shader]]\npath = 'a.geom'");
    project.write(
        "a.geom",
        "#version 450\nlayout(points) in; layout(points, max_vertices = 1) out;\nvoid main() {}",
    );
    project.run(&["pack", "-o", "a"]).exits(0);
    let found = Library::open(project.path("a")).unwrap().find("a.geom", "main", &[], Target::Msl);
    assert!(matches!(found, Err(Error::NotBaked { .. })));
}

#[test]
fn a_patch_has_the_format_of_its_base() {
    let project = Project::new(FRAGMENTS);
    project.write("a.frag", fragment("", "1.5"));
    project.write("old", include_bytes!("../../../cache/tests/fixtures/archive-1/base.shaders"));
    project.run(&["pack", "-o", "patch", "--base=old"]).exits(0);
    project.run(&["pack", "-o", "whole"]).exits(0);
    let format = |name| fs::read(project.path(name)).unwrap()[8];
    assert_eq!(["old", "patch", "whole"].map(format), [1, 1, 2]);

    let mut library = Library::open(project.path("old")).unwrap();
    library.mount(project.path("patch")).unwrap();
    assert_eq!(listing(&library), ["a.frag"]);
    assert!(holds(&library.find("a.frag", "main", &[], Target::Spirv).unwrap(), 1.5));
}

#[test]
fn patches_stack() {
    let project = Project::new(FRAGMENTS);
    project.write("a.frag", fragment("", "1.5")).write("b.frag", fragment("", "2.5"));
    project.run(&["pack", "-o", "base"]).exits(0);
    project.write("a.frag", fragment("", "3.5"));
    let run = project.json(&["pack", "-o", "one", "--base=base"]);
    assert_eq!(run.exits(0).lines()[0]["outputs"], 1);
    fs::rename(project.path("b.frag"), project.path("c.frag")).unwrap();
    let run = project.json(&["pack", "-o", "two", "--base=base", "--base=one"]);
    assert_eq!(run.exits(0).lines()[0]["distinct"], 0);

    let mut library = Library::open(project.path("base")).unwrap();
    assert!(matches!(library.mount(project.path("two")), Err(Error::WrongBase { .. })));
    library.mount(project.path("one")).unwrap();
    library.mount(project.path("two")).unwrap();
    assert_eq!(listing(&library), ["a.frag", "c.frag"]);
    for (name, value) in [("a.frag", 3.5), ("c.frag", 2.5)] {
        assert!(holds(&library.find(name, "main", &[], Target::Spirv).unwrap(), value));
    }

    project.run(&["pack", "-o", "./base", "--base=base"]).exits(2).says("the bake reads it");
    project.run(&["pack", "-o", "x", "--base=one"]).exits(1).says("one is a patch");
    project.run(&["pack", "-o", "x", "--base=none"]).exits(1).says("no archive none");
    project.run(&["pack", "-o", "x", "--base=a.frag"]).exits(1).says("not a shader archive");
}

#[test]
fn a_log_chooses_the_variants() {
    let project = with_variants();
    project.bake();
    let mut game = project.library();
    game.record_use(fs::File::create(project.path("log")).unwrap());
    game.find("a.frag", "main", &[("X", "2")], Target::Dxil).unwrap();
    let kept = |logs: &[&str]| -> (Run, Vec<String>) {
        let run = project.run(&[&["pack", "-o", "a"], logs].concat());
        (run, listing(&Library::open(project.path("a")).unwrap()))
    };
    assert_eq!(kept(&["--used=log"]).1, ["a.frag2"]);

    let line = |rest: &str| format!("{{\"entry\":\"main\",\"name\":{rest}}}\r\n\r\n");
    let lines = [r#""b.frag","variant":{"GONE":"1"}"#, r#""a.frag","variant":{"X":"4"}"#];
    project.write("edited", format!("\u{feff}{}", lines.map(line).concat()));
    let (run, names) = kept(&["--used=log", "--used=edited"]);
    run.exits(0).says("warning: edited:3 names a.frag:main X=4");
    assert_eq!(names, ["a.frag2", "b.frag"]);

    project.write("flag", line(r#""a.frag","variant":{"X":"true"}"#));
    assert_eq!(kept(&["--used=flag"]).1, ["a.frag1"]);

    project.write("bake.toml", VARIANTS.replace("3] }", "3], NEW = [7, 8] }"));
    assert_eq!(kept(&["--used=log"]).1, ["a.frag27", "a.frag28"]);

    project.write("empty", "").write("cut", "\n{\"name\":");
    kept(&["--used=empty"]).0.exits(1).says("name no variant");
    kept(&["--used=cut"]).0.exits(1).says("cut:2 is not a line");
}
