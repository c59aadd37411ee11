//! Builds `tools/fuzz` with coverage counters, and runs it on each target.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow, ensure};
use bake_interface::Stage;
use bake_judges::find;
use walkdir::WalkDir;

use crate::bake::{self, Profile};
use crate::programs::{self, cargo, step};

const TARGETS: [&str; 7] =
    ["preprocessor", "shadermake", "build-log", "use-log", "spirv", "dxil", "archive"];

/// The SPIR-V target starts from the GLSL in these folders, and the DXIL target from the HLSL.
const SHADERS: [&str; 3] =
    ["baker/tests/execution/shaders", "baker/tests/cases", "translator/tests/cases/back"];

#[derive(clap::Args)]
pub struct Options {
    /// Run only these [default: all]
    #[arg(value_parser = TARGETS)]
    targets: Vec<String>,
    /// How long each runs
    #[arg(long, default_value_t = 600)]
    seconds: u32,
    /// The bake program, which makes the first modules [default: a dev build]
    #[arg(long, value_name = "PATH")]
    bake: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    ensure!(cfg!(unix), "the fuzzer runs on Linux and macOS");
    let mut build = cargo();
    build.args([
        "build",
        "--locked",
        "--workspace",
        "--bin=bake-fuzz",
        "--features=bake-fuzz/libfuzzer",
    ]);
    build.env("RUSTC_WORKSPACE_WRAPPER", find::repository().join("tools/fuzz/instrument"));
    step("build", || programs::run(&mut build))?;

    let is_wanted =
        |name: &&str| options.targets.is_empty() || options.targets.iter().any(|it| it == name);
    for name in TARGETS.into_iter().filter(is_wanted) {
        // What it finds stays here, for the next run to go on from.
        let folder = find::repository().join("target/fuzz").join(name);
        fs::create_dir_all(folder.join("corpus"))?;
        let seeds = seeds(name, &folder, options)?;
        // From nothing, the fuzzer would never get past the first check of a format.
        ensure!(fs::read_dir(&seeds)?.next().is_some(), "`{name}` has no seeds");
        let mut fuzzer = Command::new(programs::built_bake()?.with_file_name("bake-fuzz"));
        fuzzer.env("BAKE_FUZZ", name).current_dir(&folder).arg("corpus").arg(seeds);
        fuzzer.arg(format!("-max_total_time={}", options.seconds));
        fuzzer.args(["-timeout=20", "-print_final_stats=1", "-verbosity=0", "-print_funcs=0"]);
        step(name, || programs::run(&mut fuzzer))?;
    }
    Ok(())
}

fn seeds(target: &str, folder: &Path, options: &Options) -> Result<PathBuf> {
    let repository = find::repository();
    match target {
        "archive" => return Ok(repository.join("cache/tests/fixtures")),
        "dxil" => return dxil_seeds(folder.join("seeds")),
        "spirv" => {}
        _ => return Ok(repository.join("tools/fuzz/seeds").join(target)),
    }
    let mut config = String::from("targets = ['spirv']\nprofile.dev.optimize = false\n");
    for shaders in SHADERS {
        let glob =
            repository.join(shaders).join("**/*.{vert,frag,comp,geom,tesc,tese,mesh,rgen,rchit}");
        config += &format!("[[shader]]\npath = {:?}\n", glob.display().to_string());
    }
    fs::write(folder.join("bake.toml"), config)?;
    bake::run(
        &bake::program(options.bake.as_deref(), Profile::Dev)?,
        folder,
        &["export", "seeds"],
    )?;
    for found in WalkDir::new(folder.join("seeds")) {
        let path = found?.into_path();
        if path.extension().is_some_and(|extension| extension == "json") {
            fs::remove_file(path)?;
        }
    }
    Ok(folder.join("seeds"))
}

/// Each file as each stage that DXC takes it for, in the form that `tools/fuzz/src/dxil.rs` reads.
fn dxil_seeds(folder: PathBuf) -> Result<PathBuf> {
    const PROFILES: [(Stage, &str); 3] =
        [(Stage::Compute, "cs_6_7"), (Stage::Fragment, "ps_6_7"), (Stage::Vertex, "vs_6_7")];
    fs::create_dir_all(&folder)?;
    let path = find::dxc().map_err(|missing| anyhow!("{missing}"))?;
    let dxc = Box::leak(Box::new(hassle_rs::Dxc::new(Some(path))?));
    let (compiler, library) = (dxc.create_compiler()?, dxc.create_library()?);
    let files = SHADERS.iter().flat_map(|it| WalkDir::new(find::repository().join(it))).flatten();
    let sources = files.filter(|it| it.path().extension().is_some_and(|it| it == "hlsl"));
    for (number, file) in sources.enumerate() {
        // The blob only points to these bytes.
        let bytes = fs::read(file.path())?;
        let text = library.create_blob_with_encoding(&bytes)?;
        for (stage, profile) in PROFILES {
            let compile = |argument| {
                let done = compiler.compile(&text, "a", "main", profile, &[argument], None, &[]);
                Some(done.ok()?.get_result().ok()?.to_vec::<u8>())
            };
            let Some((container, source)) = compile("-O3").zip(compile("-fcgl")) else { continue };
            let Ok(size) = u16::try_from(container.len()) else { continue };
            let index = Stage::ALL.iter().take_while(|&&it| it != stage).count() as u8;
            let seed = [&[5, index], &size.to_le_bytes(), &container[..], &source].concat();
            fs::write(folder.join(format!("{number}-{profile}")), seed)?;
        }
    }
    Ok(folder)
}
