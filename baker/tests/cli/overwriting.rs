//! bake destroys no file that it did not write.

use std::fs;

use crate::project::{FRAGMENTS, Project, Run, fragment};

/// Each command line that writes the file that follows it.
const WRITERS: [&[&str]; 6] = [
    &["build", "--header"],
    &["build", "--rust"],
    &["build", "--timings"],
    &["build", "--depfile"],
    &["build", "--depfile", "other.d", "--stamp"],
    &["pack", "-o"],
];

fn project() -> Project {
    let project = Project::new(FRAGMENTS);
    project.write("a.frag", fragment("#include \"knob.h\"\n#include \"empty.h\"", "KNOB"));
    project.write("knob.h", "#define KNOB 1\n").write("empty.h", "");
    project
}

fn write(project: &Project, writer: &[&str], file: &str) -> Run {
    project.run(&[writer, &[file]].concat())
}

#[test]
fn inputs_and_the_users_files_are_refused() {
    let project = project();
    project.write("mine.rs", "pub fn mine() {}\n").write("other.json", r#"{"traceEvents":[{}]}"#);
    project.write("Makefile", "all: a.o\n\tcc a.o\n").write("sub/.keep", "");
    let before = project.snapshot();
    for writer in WRITERS {
        for file in before.keys().map(String::as_str).chain(["sub", "sub/../knob.h"]) {
            if file != "sub/.keep" {
                write(&project, writer, file).exits(2).says("would overwrite");
            }
        }
        write(&project, writer, ".bake/index").exits(2).says("belongs to the cache");
    }
    assert_eq!(project.snapshot(), before);
}

#[test]
fn a_writer_replaces_its_own_kind_of_file_and_no_other() {
    let project = project();
    let own = |at: usize| format!("out/{at}");
    for value in ["1", "2"] {
        project.write("knob.h", format!("#define KNOB {value}\n"));
        for (at, writer) in WRITERS.iter().enumerate() {
            write(&project, writer, &own(at)).exits(0);
        }
    }
    let before = project.snapshot();
    for (writer, file) in [(0, 2), (1, 5), (2, 0), (3, 5), (4, 0), (4, 5), (5, 1), (5, 3)] {
        write(&project, WRITERS[writer], &own(file)).exits(2).says("that bake wrote");
    }
    assert_eq!(project.snapshot(), before);
}

#[test]
fn two_outputs_in_one_place_are_refused() {
    let project = project();
    let before = project.snapshot();
    for line in [
        "pack -o game.shaders --depfile game.d --stamp game.shaders",
        "build --header s.h --depfile s.d --stamp ./s.h",
        "build --header s.h --rust new/../s.h",
        "pack -o s --timings s",
    ] {
        project.run(&Vec::from_iter(line.split(' '))).exits(2).says("it is also the file of");
    }
    assert_eq!(project.snapshot(), before);
}

#[test]
fn an_export_spares_the_users_files() {
    let project = project();
    for name in ["out/a.frag.main.spv", "out/a.frag.main.spv.json"] {
        project.write(name, "mine").run(&["export", "out"]).exits(1).says("bake did not write");
        assert_eq!(project.text(name), "mine");
        fs::remove_file(project.path(name)).unwrap();
    }
}

#[test]
fn an_export_neither_replaces_nor_removes_a_source() {
    let project = project();
    project.run(&["export", "."]).exits(0);
    let (source, code) = ("a.frag.main.spv", project.read("a.frag.main.spv"));
    let config =
        |name| format!("targets = ['spirv']\n[[shader]]\npath = '{source}'\nname = '{name}'");
    project.write("bake.toml", config("a.frag"));
    project.run(&["export", ".", "--profile=release"]).exits(1).says("the bake reads it");
    project.write("bake.toml", config("sky")).run(&["export", "."]).exits(0);
    assert_eq!(project.read(source), code);
}

#[test]
fn a_hard_link_to_an_output_keeps_the_old_bytes() {
    let project = project();
    for (command, file) in
        [(&["export", "out"][..], "out/a.frag.main.spv"), (&["pack", "-o", "s"], "s")]
    {
        project.write("knob.h", "#define KNOB 1\n").run(command).exits(0);
        let (old, kept) = (project.read(file), format!("{file}.kept"));
        fs::hard_link(project.path(file), project.path(&kept)).unwrap();
        project.write("knob.h", "#define KNOB 2\n").run(command).exits(0);
        assert!(project.read(&kept) == old && project.read(file) != old, "{file}");
    }
}

#[test]
fn a_folder_with_anothers_files_is_no_cache() {
    for name in ["1.pack", "index", "journal", "settled"] {
        let project = project();
        project.write(&format!("assets/{name}"), "The user's own bytes.\n".repeat(100));
        let before = project.snapshot();
        for command in ["build", "gc", "verify"] {
            let run = project.run(&[command, "--cache", "assets"]);
            assert_ne!(run.says("bake did not write it").status, 0);
        }
        assert_eq!(project.snapshot(), before);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_failed_write_is_an_error() {
    let project = project();
    for line in ["show a.frag --code --target spirv", "layout --toml", "completions bash"] {
        let mut command = project.command(&Vec::from_iter(line.split(' ')));
        let full = fs::File::options().write(true).open("/dev/full").unwrap();
        Run::of(command.stdout(full)).exits(1).says("standard output");
    }
}
