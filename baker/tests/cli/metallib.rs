//! `metallib = true`, with a stand-in for Apple's compiler.

use bake_cache::{Library, Shader, Target};

use crate::project::{Project, Run, files_in, fragment};
use crate::stand_ins::XCRUN;

fn config(msl: &str) -> String {
    format!("targets = ['spirv', 'msl']\n[msl]\n{msl}\n[[shader]]\npath = 'a.*'\n")
}

fn project() -> Project {
    let project = Project::new(&config("metallib = true"));
    project.write("a.frag", fragment("", "0.25"));
    project
}

fn run(project: &Project, arguments: &[&str], variables: &[(&str, &str)]) -> Run {
    let mut command = project.command(arguments);
    command.env_remove("BAKE_METAL").env("PATH", XCRUN.parent().unwrap());
    Run::of(command.envs(variables.iter().copied()))
}

fn bake(project: &Project, variables: &[(&str, &str)]) -> [u64; 4] {
    run(project, &["--message-format=json"], variables).counts()
}

fn metal(library: &Library, name: &str) -> Shader {
    library.find(name, "main", &[], Target::Msl).unwrap()
}

/// The stand-in's arguments and input.
fn given(shader: &Shader) -> (&str, &str) {
    let library = std::str::from_utf8(shader.code()).unwrap();
    library.strip_prefix("MTLB\0").unwrap().split_once('\n').unwrap()
}

#[test]
fn the_loader_gets_a_library_of_the_text_and_can_tell_them_apart() {
    let project = project();
    assert_eq!(bake(&project, &[]), [2, 0, 0, 0]);
    let library = metal(&project.library(), "a.frag");
    let metallib = library.reflection().metallib.as_ref().unwrap();
    assert_eq!([&metallib.sdk, &metallib.compiler], ["macosx", "Stand-in metal version 1"]);
    assert_eq!(project.spirv("a.frag", &[]).reflection().metallib, None);

    project.write("bake.toml", config(""));
    assert_eq!(bake(&project, &[]), [0, 2, 0, 0]);
    let text = metal(&project.library(), "a.frag");
    assert_eq!(given(&library).1.as_bytes(), text.code());
    let mut reflection = library.reflection().clone();
    reflection.metallib = None;
    assert_eq!(&reflection, text.reflection());
}

#[test]
fn the_system_chooses_the_sdk() {
    let project = project();
    project.write("bake.toml", config("metallib = true\nsdk = 'iphonesimulator'"));
    for (system, sdk) in [
        ("ios", "iphoneos"),
        ("macos", "macosx"),
        ("ios-sim", "iphonesimulator"),
        ("linux", "iphonesimulator"),
    ] {
        run(&project, &["--target=msl", "--system", system], &[]).exits(0);
        let library = metal(&project.library(), "a.frag");
        assert!(given(&library).0.starts_with(&format!("-sdk {sdk} ")), "{system}");
    }
    for system in ["tvos", "visionos-sim", "ios-macabi"] {
        let run = run(&project, &["--system", system], &[]);
        run.exits(2).says(&format!("cannot make Metal libraries for {system}"));
    }
    run(&project, &["--target=spirv", "--system=tvos"], &[]).exits(0);
}

#[test]
fn the_options_follow_the_reflection_and_the_sdk() {
    let project = project();
    project.write(
        "a.vert",
        "#version 450\nlayout(location = 0) in vec4 p;\ninvariant gl_Position;\n\
         void main() { gl_Position = isnan(p.x) ? vec4(0) : p; }\n",
    );
    let files = "-Wno-unused shader.metal -o shader.metallib";
    for (settings, options) in [
        ("", "macosx metal -std=metal3.0 -mmacosx-version-min=13.0"),
        ("version = '2.4'", "macosx metal -std=macos-metal2.4 -mmacosx-version-min=12.0"),
        ("sdk = 'iphoneos'", "iphoneos metal -std=metal3.0 -mios-version-min=16.0"),
        (
            "sdk = 'iphonesimulator'\nversion = '2.3'",
            "iphonesimulator metal -std=ios-metal2.3 -mios-simulator-version-min=14.0",
        ),
    ] {
        project.write("bake.toml", config(&format!("metallib = true\n{settings}")));
        run(&project, &[], &[]).exits(0);
        let [plain, exact] = ["a.frag", "a.vert"].map(|name| metal(&project.library(), name));
        assert_eq!(given(&plain).0, format!("-sdk {options} {files}"));
        let flags = "-fno-fast-math -fpreserve-invariance";
        assert_eq!(given(&exact).0, format!("-sdk {options} {flags} {files}"));
    }
}

#[test]
fn a_library_is_compiled_again_for_an_edit_or_another_compiler_and_for_nothing_else() {
    let project = project();
    bake(&project, &[]);
    assert_eq!(bake(&project, &[("STAND_IN", "refuse")]), [0, 2, 0, 0]);

    let newer = [("STAND_IN_VERSION", "2")];
    let explained = run(&project, &["explain"], &newer).stdout;
    assert!(explained.contains("would be compiled"), "{explained}");
    assert!(explained.contains("Apple's Metal compiler changed"), "{explained}");
    assert_eq!(bake(&project, &newer), [1, 1, 0, 0]);
    run(&project, &["--target=spirv"], &newer).exits(0);
    assert!(metal(&project.library(), "a.frag").reflection().metallib.is_some());

    project.write("a.frag", fragment("", "0.75"));
    assert_eq!(bake(&project, &newer), [2, 0, 0, 0]);
    assert!(given(&metal(&project.library(), "a.frag")).1.contains("0.75"));
    run(&project, &["gc"], &newer).exits(0);
    assert_eq!(bake(&project, &newer), [0, 2, 0, 0]);
}

#[test]
fn failures_are_shown_and_tried_again_and_warnings_are_kept() {
    let project = project();
    for (mode, said) in [
        ("refuse", "shader.metal:7:2: error: a refusal"),
        ("text", "wrote no library"),
        ("no toolchain", "missing Metal Toolchain"),
    ] {
        run(&project, &[], &[("STAND_IN", mode)])
            .exits(1)
            .says(said)
            .says("a.frag")
            .says("1 failed");
        assert!(project.library().find("a.frag", "main", &[], Target::Msl).is_err());
    }
    run(&project, &["--timeout=2"], &[("STAND_IN", "hang")]).exits(1).says("stopped after 2 s");
    for mode in ["warn", ""] {
        run(&project, &[], &[("STAND_IN", mode)]).exits(0).says("3:1: warning: a doubt");
    }
}

#[test]
fn without_xcrun_only_metal_fails_and_a_variable_names_the_compiler() {
    let project = project();
    let nowhere = project.path("nowhere");
    let bare = ("PATH", nowhere.to_str().unwrap());
    run(&project, &[], &[bare]).exits(1).says("BAKE_METAL").says("1 failed");
    run(&project, &["--target=spirv"], &[bare]).exits(0);
    run(&project, &["layout"], &[bare]).exits(0);

    run(&project, &[], &[bare, ("BAKE_METAL", XCRUN.to_str().unwrap())]).exits(0);
    assert!(given(&metal(&project.library(), "a.frag")).0.starts_with("-std=metal3.0 "));
}

#[test]
fn export_leaves_only_the_current_form() {
    let project = project();
    let export = |msl, mode| {
        project.write("bake.toml", config(msl));
        run(&project, &["export", "out", "--target=msl"], &[("STAND_IN", mode)]);
        files_in(&project.path("out"))
    };
    let text = ["a.frag.main.metal", "a.frag.main.metal.json"];
    let library = ["a.frag.main.metallib", "a.frag.main.metallib.json"];
    assert_eq!(export("", ""), text);
    assert_eq!(export("metallib = true", ""), library);
    assert_eq!(
        project.read("out/a.frag.main.metallib"),
        metal(&project.library(), "a.frag").code()
    );
    assert_eq!(export("", ""), text);
    assert_eq!(export("metallib = true", ""), library);
    assert!(export("metallib = true\nversion = '3.1'", "refuse").is_empty());
    project.write("out/a.frag.main.metallib", "the user's own");
    assert_eq!(export("", ""), [text[0], text[1], library[0]]);
}
