//! Installs the last commit and depends on it, from outside the checkout and its cargo settings.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use bake_cache::{Library, Target};
use bake_judges::find::repository;

use crate::bench::timed;
use crate::{bake, programs};

const PACKAGES: [&str; 11] = [
    "bake-fingerprint",
    "bake-interface",
    "bake-spirv",
    "bake-dxil",
    "bake-translator",
    "bake-cache",
    "bake-cache-c",
    "bake-gpu",
    "bake-install",
    "bake-cli",
    "bake-build",
];

const CONFIG: &str = "[[shader]]\nname = 'tint'\npath = 'shaders/tint.frag'\nvariants = { FADED = [false, true] }\ndefines = { FADE = 0.5 }";
const SHADER: &str = include_str!("../../../examples/c/tint.frag");
const SCRIPT: &str =
    "fn main() -> Result<(), bake_build::Error> { bake_build::Build::new(\"bake.toml\").run() }";
const GAME: &str = "bake_cache::include_shaders!(mod shaders);
fn main() {
    let library = shaders::open().unwrap();
    let target = library.outputs().next().unwrap().target;
    let [plain, faded] = [false, true].map(|faded| library.get(shaders::tint::Main { faded }, target).unwrap());
    assert_ne!(plain.code(), faded.code());
}";

#[derive(clap::Args)]
pub struct Options {
    /// Which to check [default: all]. Each but `installed` compiles the C++ libraries.
    #[arg(value_enum)]
    routes: Vec<Route>,
    /// The program for `installed` [default: the one from `git` or `packages`]
    #[arg(long, value_name = "PATH")]
    bake: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Route {
    /// cargo install --git
    Git,
    /// cargo install, from the crates that cargo package makes
    Packages,
    /// A new crate whose build script runs an installed bake
    Installed,
    /// A new crate whose build script holds the compilers
    Bundled,
}

pub fn run(options: &Options) -> Result<()> {
    let all = <Route as clap::ValueEnum>::value_variants();
    let scratch = tempfile::tempdir()?;
    let url = format!("file:///{}", repository().display().to_string().trim_start_matches('/'));
    let mut program = options.bake.as_deref().map(std::path::absolute).transpose()?;
    for &route in if options.routes.is_empty() { all } else { &options.routes } {
        let folder = &scratch.path().join(format!("{route:?}"));
        fs::create_dir_all(folder.join("shaders"))?;
        fs::write(folder.join("bake.toml"), CONFIG)?;
        fs::write(folder.join("shaders/tint.frag"), SHADER)?;
        let mut command = match route {
            Route::Git => install(folder, &["--locked", "--git", &url, "bake-cli"]),
            Route::Packages => from_packages(folder)?,
            Route::Installed => {
                game(folder, &url, Some(program.as_ref().context("give `--bake`")?))?
            }
            Route::Bundled => game(folder, &url, None)?,
        };
        let (seconds, ()) = timed(|| programs::run(&mut command))?;
        if matches!(route, Route::Git | Route::Packages) {
            let installed =
                program.insert(folder.join("bin/bake").with_extension(env::consts::EXE_EXTENSION));
            let summary = bake::run(installed, folder, &["pack", "-o", "archive"])?.summary;
            ensure!(summary.compiled == 6, "{summary}");
            Library::open(folder.join("archive"))?.find("tint", "main", &[], Target::Dxil)?;
        }
        println!("{route:?} works, after a build of {seconds:.0} s");
    }
    Ok(())
}

/// Cargo as a user has it: our `.cargo/config.toml` set this process's `CXXFLAGS`.
fn cargo(folder: &Path) -> Command {
    let mut command = programs::cargo();
    command
        .current_dir(folder)
        .env_remove("CXXFLAGS")
        .env_remove("CARGO_TARGET_DIR")
        .env_remove("BAKE");
    command
}

fn install(folder: &Path, source: &[&str]) -> Command {
    let mut command = cargo(folder);
    command.args(["install", "--quiet", "--root", "."]).args(source);
    command
}

/// Unpacks the packages, which then stand in for a registry's.
fn from_packages(folder: &Path) -> Result<Command> {
    let mut package = programs::cargo();
    package
        .args(["package", "--quiet", "--no-verify", "--exclude-lockfile", "--target-dir"])
        .arg(folder);
    programs::run(package.args(PACKAGES.iter().flat_map(|name| ["--package", name])))?;
    let unpacked = |name| format!("{name}-{}", env!("CARGO_PKG_VERSION"));
    let mut command = install(folder, &["--path", &unpacked("bake-cli")]);
    for name in PACKAGES {
        let file = format!("package/{}.crate", unpacked(name));
        programs::run(Command::new("tar").args(["xzf", &file]).current_dir(folder))?;
        command.arg(format!("--config=patch.crates-io.{name}.path='{}'", unpacked(name)));
    }
    Ok(command)
}

fn game(folder: &Path, url: &str, program: Option<&PathBuf>) -> Result<Command> {
    let manifest = format!(
        "[package]\nname = 'game'\nedition = '2024'\n[dependencies]\nbake-cache.git = '{url}'\n\
         [build-dependencies]\nbake-build = {{ git = '{url}', default-features = {} }}",
        program.is_none()
    );
    fs::create_dir(folder.join("src"))?;
    for (file, text) in [("Cargo.toml", &*manifest), ("build.rs", SCRIPT), ("src/main.rs", GAME)] {
        fs::write(folder.join(file), text)?;
    }
    let mut command = cargo(folder);
    command.args(["run", "--quiet"]).envs(program.map(|path| ("BAKE", path)));
    Ok(command)
}
