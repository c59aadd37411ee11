//! `bake export`.

use std::fs;

use bake_cache::Reflection;

use crate::project::{FRAGMENTS, Project, files_in, fragment};

#[test]
fn files_are_named_by_shader_entry_and_variant() {
    let project = Project::new(
        "[[shader]]\npath = 'a.frag'\nname = 'post/blur'\nvariants = { WIDE = [true], TAPS = ['6/2'] }",
    );
    project.write("a.frag", fragment("", "TAPS"));
    assert_eq!(project.json(&["export", "out"]).exits(0).counts(), [3, 0, 0, 0]);
    let name = |end| format!("post/blur.main.WIDE=1.TAPS=6%2F2.{end}");
    let ends = ["dxil", "dxil.json", "metal", "metal.json", "spv", "spv.json"];
    assert_eq!(files_in(&project.path("out")), ends.map(name));

    let (shader, read) =
        (project.spirv("post/blur", &[]), |end| project.read(&format!("out/{}", name(end))));
    assert_eq!(read("spv"), shader.code());
    assert_eq!(
        &serde_json::from_slice::<Reflection>(&read("spv.json")).unwrap(),
        shader.reflection()
    );
}

#[test]
fn no_name_leads_out_of_the_folder() {
    let names = ["../up", "/root", "C:\\drive"];
    let blocks = names.map(|name| format!("[[shader]]\npath = 'a.frag'\nname = '{name}'\n"));
    let project = Project::new(&format!("targets = ['spirv']\n{}", blocks.concat()));
    project.write("a.frag", fragment("", "1")).run(&["export", "out/inner"]).exits(0);
    let mut files = files_in(&project.path("out"));
    files.retain(|file| file.ends_with(".spv"));
    assert_eq!(
        files,
        ["inner/C%3A%5Cdrive.main.spv", "inner/__/up.main.spv", "inner/root.main.spv"]
    );
}

#[test]
fn a_failed_shader_leaves_no_old_file_and_the_others_are_written() {
    let project = Project::new(FRAGMENTS);
    project.write("a.frag", fragment("", "1")).run(&["export", "out"]).exits(0);
    project
        .write("a.frag", "broken")
        .write("b.frag", fragment("", "2"))
        .run(&["export", "out"])
        .exits(1);
    assert_eq!(files_in(&project.path("out")), ["b.frag.main.spv", "b.frag.main.spv.json"]);
}

#[test]
fn what_cannot_be_written_is_an_error() {
    let project = Project::new(&format!("{FRAGMENTS}variants = {{ V = ['a', 'A'] }}"));
    project.write("a.frag", fragment("", "1"));
    project.run(&["export", "out"]).exits(1).says("would share the file a.frag.main.V=A.spv");
    project.run(&["export", "a.frag"]).exits(1).says("cannot make the folder a.frag");
}

#[test]
fn a_shader_whose_entry_points_are_unknown_leaves_no_old_file() {
    let project = Project::new(
        "targets = ['spirv']\nhlsl.compiler = 'builtin'\n\
         [[shader]]\npath = 'a_ps.hlsl'\nname = 'post/a'\nvariants = { N = [1, 2] }\n\
         [[shader]]\npath = 'b.frag'\nname = 'post/a.b'",
    );
    project.write("a_ps.hlsl", "float4 main() : SV_Target { return N; }");
    project.write("b.frag", fragment("", "1")).write("out/post/a.mine.N=1.spv", "the user's");
    project.run(&["export", "out"]).exits(0);
    assert_eq!(files_in(&project.path("out")).len(), 7);

    project.write("a_ps.hlsl", "#include \"absent.h\"").run(&[]).exits(1);
    project.run(&["export", "out"]).exits(1);
    assert_eq!(
        files_in(&project.path("out/post")),
        ["a.b.main.spv", "a.b.main.spv.json", "a.mine.N=1.spv"]
    );
}

#[test]
fn what_left_the_project_is_removed_and_nothing_else() {
    let block = "[[shader]]\npath = 'a.frag'\n";
    let project = Project::new(&format!("{block}name = 'old/a'\nvariants = {{ N = [1, 2] }}"));
    project.write("other.toml", format!("targets = ['spirv']\n{block}name = 'theirs'"));
    project.write("a.frag", fragment("", "1")).write("out/mine.spv", "the user's");
    project.run(&["export", "out"]).exits(0);
    project.run(&["export", "out", "--config", "other.toml"]).exits(0);

    project.write("bake.toml", block).run(&["export", "out", "--target", "spirv"]).exits(0);
    assert!(!project.path("out/old").exists());
    project.run(&["export", "out"]).exits(0);
    project.run(&["export", "out", "--target", "spirv"]).exits(0);
    assert!(project.path("out/a.frag.main.dxil").exists());

    project.write("bake.toml", format!("targets = ['spirv']\n{block}"));
    project.run(&["export", "out"]).exits(0);
    let left = [
        "a.frag.main.spv",
        "a.frag.main.spv.json",
        "mine.spv",
        "theirs.main.spv",
        "theirs.main.spv.json",
    ];
    assert_eq!(files_in(&project.path("out")), left);
}

#[test]
fn a_list_that_points_out_of_the_folder_removes_nothing_there() {
    let project = Project::new(FRAGMENTS);
    project.write("a.frag", fragment("", "1")).write("keep.spv", "");
    project.write("out/.bake-export", r#"{"../bake.toml": ["../keep.spv", "gone.spv"]}"#);
    project.write("keep.spv.json", "").write("out/gone.spv.json", "");
    project.write("out/gone.spv", "").run(&["export", "out"]).exits(0);
    assert!(project.path("keep.spv").exists() && !project.path("out/gone.spv").exists());
}

#[test]
fn a_mistyped_glob_and_a_failure_remove_no_file_that_is_still_wanted() {
    let project = Project::new(FRAGMENTS);
    project.write("a.frag", fragment("", "1")).write("b.frag", "broken");
    project.write("out/b.frag.main.spv", "the user's").run(&["export", "out"]).exits(1);
    project.write("bake.toml", FRAGMENTS.replace("frag", "frg")).run(&["export", "out"]).exits(2);
    let kept = ["a.frag.main.spv", "a.frag.main.spv.json", "b.frag.main.spv"];
    assert_eq!(files_in(&project.path("out")), kept);
}

#[test]
fn a_project_that_was_moved_still_removes_its_own_files() {
    let machine = Project::empty();
    machine.write("one/bake.toml", FRAGMENTS).write("one/a.frag", fragment("", "1"));
    machine.write("one/b.frag", fragment("", "2"));
    machine.run(&["export", "out", "--config", "one/bake.toml"]).exits(0);
    fs::rename(machine.path("one"), machine.path("two")).unwrap();
    fs::remove_file(machine.path("two/b.frag")).unwrap();
    machine.run(&["export", "out", "--config", "two/bake.toml"]).exits(0);
    assert_eq!(files_in(&machine.path("out")), ["a.frag.main.spv", "a.frag.main.spv.json"]);

    // A fresh clone under another name cannot be told from another project, so its files are named.
    machine.write("three/bake.toml", FRAGMENTS).write("three/a.frag", fragment("", "1"));
    machine.write("two/b.frag", fragment("", "2"));
    machine.run(&["export", "out", "--config", "two/bake.toml"]).exits(0);
    machine.run(&["export", "out", "--config", "three/bake.toml"]).exits(0).says("b.frag.main.spv");
}

#[test]
fn a_broken_source_loses_the_files_of_every_target() {
    let project = Project::new("[[shader]]\npath = 'a.frag'");
    project.write("a.frag", fragment("", "1")).run(&["export", "out"]).exits(0);
    project.write("a.frag", "broken").run(&["export", "out", "--target", "spirv"]).exits(1);
    assert_eq!(files_in(&project.path("out")), [""; 0]);
}

#[test]
fn beside_a_mistake_in_the_project_failed_files_go_and_doubtful_ones_are_named() {
    let project =
        Project::new(&format!("hlsl.compiler = 'builtin'\n{FRAGMENTS}[[shader]]\npath = '*.hlsl'"));
    project.write("p_ps.hlsl", "float4 main() : SV_Target { return 1; }");
    project.write("a.frag", fragment("", "1")).run(&["export", "out"]).exits(0);
    fs::remove_file(project.path("a.frag")).unwrap();
    let run = project.write("p_ps.hlsl", "#include \"absent.h\"").run(&["export", "out"]);
    run.exits(2).says("may be stale: a.frag.main.spv");
    assert_eq!(files_in(&project.path("out")), ["a.frag.main.spv", "a.frag.main.spv.json"]);
}

#[test]
fn a_glob_does_not_match_the_projects_own_exports() {
    let project = Project::new(FRAGMENTS);
    project.write("a.frag", fragment("", "1")).run(&[]).exits(0);
    project.write("a.spv", project.spirv("a.frag", &[]).code());
    project.write("bake.toml", "targets = ['spirv']\n[[shader]]\npath = '**/*.spv'");
    for _ in 0..3 {
        project.run(&["export", "out"]).exits(0);
        assert_eq!(files_in(&project.path("out")), ["a.spv.main.spv", "a.spv.main.spv.json"]);
    }
}

#[test]
fn a_stale_file_whose_reflection_is_gone_is_named_by_every_export() {
    let project = Project::new(FRAGMENTS);
    project.write("a.frag", fragment("", "1")).write("b.frag", fragment("", "2"));
    project.run(&["export", "out"]).exits(0);
    for file in ["b.frag", "out/b.frag.main.spv.json"] {
        fs::remove_file(project.path(file)).unwrap();
    }
    for _ in 0..2 {
        project.run(&["export", "out"]).exits(0).says("no shader that baked: b.frag.main.spv");
    }
}
