//! Fragments of `bake.toml`.

use crate::project::{Project, fragment, holds};

const LIBRARY: &str = "include = ['headers']\ndefines = { TINT = 0.5, GAIN = 1 }\naxes.TAPS = [3, 5]\n\
    include_once = true\n[[shader]]\npath = '*.frag'\nname = 'lib/{stem}'\naxes = ['TAPS']\n\
    [[settings]]\npath = '../../**'\ndefines.OWN = 1\n";

fn project(more: &str) -> Project {
    let project = Project::new(&format!(
        "targets = ['spirv']\nimport = ['third party/blur/shaders.toml']\n{more}\n[[shader]]\npath = 'a.frag'\n"
    ));
    let twice = "#include <tint.h>\n#include <tint.h>\n#ifndef OWN\n#error\n#endif";
    project
        .write("third party/blur/shaders.toml", LIBRARY)
        .write("third party/blur/headers/tint.h", "float tint() { return TINT * GAIN; }")
        .write("third party/blur/wide.frag", fragment(twice, "tint() * TAPS"))
        .write("a.frag", fragment("#include <tint.h>\n#ifdef OWN\n#error\n#endif", "tint()"));
    project
}

#[test]
fn a_library_brings_its_shaders_headers_and_macros() {
    let project = project("");
    assert_eq!(project.json(&[]).exits(0).counts(), [3, 0, 0, 0]);
    assert!(holds(&project.spirv("lib/wide", &[("TAPS", "5")]), 2.5));
    assert!(holds(&project.spirv("a.frag", &[]), 0.5));

    // Its `include_once` is its own.
    project.write("a.frag", fragment("#include <tint.h>\n#include <tint.h>", "tint()"));
    assert_eq!(project.bake(), [0, 2, 1, 0]);
}

#[test]
fn the_project_configures_a_library() {
    let project = project(
        "defines.TINT = 0.25\naxes.TAPS = [7]\n[[settings]]\npath = '**/wide.frag'\ndefines.GAIN = 2",
    );
    assert_eq!(project.json(&[]).exits(0).counts(), [2, 0, 0, 0]);
    assert!(holds(&project.spirv("lib/wide", &[]), 3.5));
}

#[test]
fn every_shader_sees_the_macros_of_the_library_that_configures_another() {
    for imports in ["'outer.toml'", "'inner.toml', 'outer.toml'", "'outer.toml', 'inner.toml'"] {
        let project = Project::new(&format!(
            "targets = ['spirv']\nimport = [{imports}]\n[[shader]]\npath = 'a.frag'"
        ));
        project
            .write("outer.toml", "import = ['inner.toml']\ndefines.X = 0.5")
            .write("inner.toml", "defines.X = 0.25\n[[shader]]\npath = 'b.frag'")
            .write("a.frag", fragment("", "X"))
            .write("b.frag", fragment("", "X"));
        project.run(&[]).exits(0);
        assert!(
            ["a.frag", "b.frag"].iter().all(|it| holds(&project.spirv(it, &[]), 0.5)),
            "{imports}"
        );
    }
}

#[test]
fn an_imported_file_is_an_input_however_it_is_saved() {
    let project = project("");
    assert!(project.run(&["build", "--list-inputs"]).exits(0).stdout.contains("shaders.toml"));
    let saved = format!("\u{feff}{}", LIBRARY.replace("0.5", "0.75").replace('\n', "\r\n"));
    project.write("third party/blur/shaders.toml", saved).run(&[]).exits(0);
    assert!(holds(&project.spirv("a.frag", &[]), 0.75));
}

#[test]
fn a_librarys_pipeline_names_its_own_files() {
    let project = Project::new("targets = ['spirv']\nimport = ['lib/a.toml', 'lib/b.toml']");
    let input = "layout(location = 3) in float fog;";
    project
        .write("lib/a.toml", "import = ['b.toml']\n[[pipeline]]\nshaders = ['a.vert', 'a.frag']")
        .write("lib/b.toml", "[[shader]]\npath = 'a.{vert,frag}'")
        .write("lib/a.vert", "#version 450\nvoid main() { gl_Position = vec4(0); }")
        .write("lib/a.frag", fragment(input, "fog"));
    project.run(&[]).exits(1).says("fog");
}

#[test]
fn a_mistake_is_shown_in_its_own_file() {
    for (text, place, words) in [
        ("\n[[shader]]\npth = 'a'", "lib/a.toml:3:1", "did you mean `path`?"),
        ("\n\n[[shader]\n", "lib/a.toml:3:", "expected"),
        ("[[shader]]\npath = '*.vert'", "lib/a.toml:2:8", "`lib/*.vert` matches no file"),
        ("import = ['none.toml']", "lib/a.toml:1:11", "there is no file lib/none.toml"),
        ("import = ['../bake.toml']", "lib/a.toml:1:11", "imports itself"),
        ("[remote]\ncache = 'theirs'", "lib/a.toml:1", "an imported file cannot have `remote`"),
        ("flip_y = true", "lib/a.toml:1:1", "it lists none"),
        ("[layout.scene]", "lib/a.toml:1:9", "another file has a layout `scene`"),
    ] {
        let project =
            Project::new("import = ['lib/a.toml']\n[layout.scene]\n[[shader]]\npath = 'a.frag'");
        project.write("a.frag", fragment("", "1")).write("lib/a.toml", text);
        project.run(&[]).exits(2).says(place).says(words);
    }
    let project = Project::new("import = ['a.toml']");
    let run = project.write("a.toml", "\n[remote]\ntoken = 'hunter2'").run(&[]);
    assert!(!run.exits(2).says("a.toml:3").stderr.contains("hunter2"));
}
