//! The generated Rust and C, for a project with awkward names and layouts. Each program in `odd/`
//! states the names and offsets that it expects.

use std::fs;
use std::path::Path;
use std::process::Command;

use bake_judges::find::{self, repository};

use crate::game::{BAKE, Game, MODES};

const MAIN: &str = include_str!("odd/main.rs");

fn odd_game() -> Game {
    let game = Game::new(MODES[1], MAIN);
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/build_script/odd");
    for file in ["bake.toml", "blocks.comp", "packed.hlsl", "main.c"] {
        game.write(file, fs::read(folder.join(file)).unwrap());
    }
    game
}

#[test]
fn rust_gets_keys_slots_and_layouts() {
    let game = odd_game();
    assert_eq!(game.run(), "all is as stated");
    for (right, wrong, error) in
        [("Quality::High", "Quality::Ultra", "E0599"), ("type_: true", "typo: true", "E0560")]
    {
        game.write("src/main.rs", MAIN.replace(right, wrong));
        assert!(!game.build().says(error).has_succeeded);
    }
}

#[test]
fn c_and_cpp_get_the_same() {
    let (Some(_), Ok(clang)) = (bake_judges::msl_checker(), find::clang()) else { return };
    let game = odd_game();
    let run = |command: &mut Command| {
        let output = command.current_dir(game.path("")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    };
    run(Command::new(BAKE).args(["export", "out", "--header", "odd.h", "--target=spirv"]));
    for [language, standard] in
        [["-xc", "-std=c11"], ["-xc++", "-std=c++11"], ["-xc++", "-std=gnu++20"]]
    {
        let flags = [
            language,
            standard,
            "-Wall",
            "-Wextra",
            "-pedantic",
            "-Werror",
            "main.c",
            "-o",
            "check.exe",
            "-I",
        ];
        run(Command::new(&clang).args(flags).arg(repository().join("cache/c/include")));
        run(&mut Command::new(game.path("check.exe")));
    }
}
