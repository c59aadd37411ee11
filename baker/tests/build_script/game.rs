//! A crate in a temporary folder.
//!
//! Its build script only starts this test program again, in which `build_script` calls `bake-build`.
//! Cargo hears all that it would, and no compiler is built a second time.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, fs};

use bake_judges::find::repository;
use tempfile::TempDir;

pub const BAKE: &str = env!("CARGO_BIN_EXE_bake");

/// A game that has this file bakes on demand.
pub const ON_DEMAND_LOG: &str = "used.log";

#[derive(Clone, Copy)]
pub struct Mode {
    /// Empty for the bundled one.
    pub program: &'static str,
    pub embed: bool,
    /// With its ABI after a dash, if it has one.
    pub system: &'static str,
}

pub const MODES: [Mode; 2] = [
    Mode { program: "", embed: true, system: "linux" },
    Mode { program: BAKE, embed: true, system: "linux" },
];

#[test]
#[ignore = "it is the build script of the other tests' crates"]
fn build_script() {
    println!();
    let build = bake_build::Build::new("bake.toml").embed(env::var("EMBED").unwrap() == "true");
    match Path::new(ON_DEMAND_LOG).exists() {
        true => build.on_demand().used(ON_DEMAND_LOG).run().unwrap(),
        false => build.run().unwrap(),
    }
}

/// All games share a target folder and their program's name, so they take turns.
static TURN: Mutex<()> = Mutex::new(());

pub struct Game {
    folder: TempDir,
    _turn: MutexGuard<'static, ()>,
}

pub struct Built {
    pub has_succeeded: bool,
    pub is_script_run: bool,
    printed: String,
}

fn target_folder() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("games")
}

impl Game {
    pub fn new(Mode { program, embed, system }: Mode, main: &str) -> Self {
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let game =
            Self { folder: tempfile::Builder::new().prefix("game é ").tempdir().unwrap(), _turn };
        let manifest = format!(
            "[package]\nname = 'game'\nedition = '2021'\n[dependencies]\nbake-cache.path = '{}'\n\
             [profile.dev]\ndebug = false\nincremental = false",
            repository().join("cache").display()
        );
        let (system, abi) = system.split_once('-').unwrap_or((system, ""));
        let script = format!(
            r#"fn main() {{
                let status = std::process::Command::new({:?})
                    .args(["--ignored", "--nocapture", "build_script"])
                    .envs([("BAKE", {program:?}), ("EMBED", "{embed}"), ("CARGO_CFG_TARGET_OS", {system:?})])
                    .env("CARGO_CFG_TARGET_ABI", {abi:?})
                    .status();
                assert!(status.unwrap().success());
            }}"#,
            env::current_exe().unwrap()
        );
        game.write("Cargo.toml", manifest).write("build.rs", script).write("src/main.rs", main);
        game.write("Cargo.lock", fs::read(repository().join("Cargo.lock")).unwrap());
        game
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    pub fn write(&self, file: &str, bytes: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), bytes).unwrap();
        self
    }

    pub fn files(&self) -> Vec<PathBuf> {
        let found = walkdir::WalkDir::new(&self.folder).sort_by_file_name().into_iter();
        found.map(|found| found.unwrap().into_path()).collect()
    }

    pub fn build(&self) -> Built {
        let mut cargo = Command::new(env!("CARGO"));
        cargo
            .args(["build", "--offline", "--verbose", "--color=never", "--target-dir"])
            .arg(target_folder());
        let output = cargo.current_dir(&self.folder).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stderr).into_owned();
        let is_script = |line: &str| {
            line.contains("Running")
                && line.contains("game-")
                && line.contains("build-script-build")
        };
        Built {
            has_succeeded: output.status.success(),
            is_script_run: printed.lines().any(is_script),
            printed,
        }
    }

    /// Builds it, and gives what it prints.
    #[track_caller]
    pub fn run(&self) -> String {
        let output = Command::new(self.build().program()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().into()
    }
}

impl Built {
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.printed.contains(text), "no `{text}` in:\n{}", self.printed);
        self
    }

    #[track_caller]
    pub fn program(&self) -> PathBuf {
        assert!(self.has_succeeded, "{}", self.printed);
        target_folder().join("debug/game")
    }
}
