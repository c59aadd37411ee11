//! `bake-build` and the generated code, in crates that cargo really builds.

mod game;
mod generated;

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use game::{BAKE, Game, MODES, Mode, ON_DEMAND_LOG};

const GLOB: &str = "include = ['override', 'engine']\n[[shader]]\npath = 'shaders/*.frag'\n";

/// Prints each output with the quarters that it holds; with an argument, again after a change.
const LISTER: &str = r#"bake_cache::include_shaders!(mod shaders);
fn main() {
    let mut library = shaders::open().unwrap();
    for round in 0..std::env::args().count() {
        let start = std::time::Instant::now();
        while round > 0 && library.poll().is_empty() {
            assert!(start.elapsed().as_secs() < 60);
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        let found = library.outputs().filter(|it| round == 0 || it.target == bake_cache::Target::Spirv);
        let found = found.map(|it| {
            let shader = library.find(it.name, it.entry, &[], it.target).unwrap();
            let held = [0.25_f32, 0.5, 0.75].into_iter().filter(|it| shader.words().contains(&it.to_bits()));
            format!("{} {} {:?}", it.name, it.target, Vec::from_iter(held))
        });
        println!("{}", Vec::from_iter(found).join("; "));
    }
}"#;

fn fragment(value: &str) -> String {
    format!(
        "#version 450\n#include \"a.h\"\nlayout(location = 0) out float c;\nvoid main() {{ c = {value}; }}\n"
    )
}

fn lister(mode: Mode) -> Game {
    let game = Game::new(mode, LISTER);
    game.write("bake.toml", GLOB).write("shaders/a.frag", fragment("KNOB"));
    game.write("override/other.h", "").write("engine/a.h", "#include \"deep/b.h\"\n");
    game.write("engine/deep/b.h", "#define KNOB 0.25\n");
    game
}

#[test]
fn cargo_bakes_again_just_when_something_changed() {
    for mode in MODES {
        let game = lister(mode);
        let before = game.files();
        assert_eq!(game.run(), "shaders/a.frag spirv [0.25]");
        assert_eq!(game.files(), before, "the build wrote into the package");
        game.write("notes.txt", "");
        assert!(!game.build().is_script_run);

        // This run compiles nothing, and must still name every header.
        game.write("bake.toml", format!("{GLOB}# edited"));
        assert!(game.build().is_script_run);
        game.write("engine/deep/b.h", "#define KNOB 0.5\n");
        assert_eq!(game.run(), "shaders/a.frag spirv [0.5]");

        game.write("shaders/b.frag", fragment("0.75"));
        assert_eq!(game.run(), "shaders/a.frag spirv [0.5]; shaders/b.frag spirv [0.75]");
        assert!(!game.build().is_script_run);
    }
}

#[test]
fn a_header_that_appears_shadows_another() {
    for mode in MODES {
        let game = Game::new(mode, LISTER);
        let case = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/header-shadows-another");
        let read = |file| fs::read(format!("{case}/{file}")).unwrap();
        game.write(
            "bake.toml",
            "include = ['s/game', 's/engine']\n[[shader]]\npath = 's/main.frag'",
        );
        game.write("s/main.frag", read("main.frag"))
            .write("s/engine/knobs.glsl", read("engine/knobs.glsl"));
        assert_eq!(game.run(), "s/main.frag spirv [0.25]");
        assert!(!game.build().is_script_run);
        game.write("s/game/knobs.glsl", read("override.txt"));
        assert_eq!(game.run(), "s/main.frag spirv [0.75]");
        fs::remove_file(game.path("s/game/knobs.glsl")).unwrap();
        assert_eq!(game.run(), "s/main.frag spirv [0.25]");
    }
}

#[test]
fn diagnostics_become_cargo_s() {
    for mode in MODES {
        let game = lister(mode);
        game.write("shaders/a.frag", fragment("nope"));
        let built = game.build();
        assert!(!built.has_succeeded);
        built.says("error: game@0.0.0: `nope`: undeclared identifier").says("a.frag:4:19");

        game.write("engine/a.h", "#extension GL_EXT_none : warn\n")
            .write("shaders/a.frag", fragment("0.5"));
        assert!(game.build().says("warning: game@0.0.0: ").says("GL_EXT_none").has_succeeded);
    }
}

#[test]
fn a_debug_build_follows_the_watcher_but_not_an_old_bake() {
    let game = lister(Mode { embed: false, ..MODES[0] });
    let bake =
        || assert!(Command::new(BAKE).current_dir(game.path("")).status().unwrap().success());
    bake();
    game.write("engine/deep/b.h", "#define KNOB 0.5\n");
    let mut running =
        Command::new(game.build().program()).arg("again").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(running.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "shaders/a.frag spirv [0.5]");
    game.write("engine/deep/b.h", "#define KNOB 0.75\n");
    bake();
    assert_eq!(lines.next().unwrap(), "shaders/a.frag spirv [0.75]");
    assert!(running.wait().unwrap().success());
}

#[test]
fn keys_request_the_variants_that_a_build_on_demand_lacks() {
    let main = r#"bake_cache::include_shaders!(mod shaders);
    fn main() {
        let (mut library, target) = (shaders::open().unwrap(), bake_cache::Target::Spirv);
        let logged = shaders::a::Main { a39: true, ..Default::default() };
        let shader = library.wait_key(logged, target, std::time::Duration::ZERO).unwrap();
        assert!(shader.words().contains(&2.25_f32.to_bits()));
        let other = library.request_key(shaders::a::Main { a0: true, ..logged }, target);
        println!("{:?}", other.map(|shader| shader.is_some()).ok());
    }"#;
    let axes = String::from_iter((0..40).map(|axis| format!("variants.A{axis} = [0, 1]\n")));
    let values = (0..40).map(|axis| format!(r#""A{axis}":"{}""#, u8::from(axis == 39)));
    let line = format!(
        r#"{{"name":"a","entry":"main","variant":{{{}}}}}"#,
        Vec::from_iter(values).join(",")
    );
    for (embed, other) in [(false, "Some(false)"), (true, "None")] {
        let game = Game::new(Mode { embed, ..MODES[1] }, main);
        game.write("bake.toml", format!("[[shader]]\nname = 'a'\npath = 'shaders/a.frag'\n{axes}"));
        game.write("shaders/a.frag", fragment("0.25 + 2 * A39")).write("shaders/a.h", "");
        assert_eq!(game.write(ON_DEMAND_LOG, &line).run(), other);
        assert_eq!(game.path(".bake").exists(), !embed, "a request goes to the watcher's folder");
    }
}

#[test]
fn targets_follow_the_system() {
    let cases = [
        ("windows", "", "spirv [0.25]; shaders/a.frag dxil []"),
        ("ios", "", "msl []"),
        ("macos", "targets = ['spirv']\n", "spirv [0.25]"),
    ];
    for (system, targets, expected) in cases {
        let game = lister(Mode { system, ..MODES[0] });
        game.write("bake.toml", format!("{targets}{GLOB}"));
        assert_eq!(game.run(), format!("shaders/a.frag {expected}"));
    }
}

#[test]
fn a_mac_s_metal_library_is_not_embedded_for_another_system() {
    let game = lister(Mode { system: "tvos-sim", ..MODES[0] });
    game.write("bake.toml", format!("msl.metallib = true\n{GLOB}"));
    assert!(!game.build().says("cannot make Metal libraries for tvos-sim").has_succeeded);
}

#[test]
fn another_version_of_bake_is_refused() {
    lister(Mode { program: env!("CARGO"), ..MODES[0] }).build().says("says that it is \"cargo ");
    lister(Mode { program: "no-such-bake", ..MODES[0] })
        .build()
        .says("there is no program no-such-bake");
}
