//! Bakes seeded programs, runs them, and compares each bake with the CPU's answer.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bake_judges::find;
use bake_runner::Runner;
use walkdir::WalkDir;

use crate::bake::{self, Profile};

#[derive(clap::Args)]
pub struct Options {
    /// How many programs to make
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    count: u32,
    /// The first program's seed
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// How many programs share a shader
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    batch: u32,
    /// Keep the sources and their bakes in this folder, which must be empty
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    /// The bake program [default: a dev build]
    #[arg(long, value_name = "PATH")]
    bake: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let native = bake_generator::Native { dxc: find::dxil_validator()?, clang: find::clang()? };
    let readback = find::dxil_readback()?;
    let vulkan = bake_judges::vulkan().map_or_else(find::vulkan, Ok)?;
    let (loader, readback) = (Some(vulkan.loader), Some(readback));
    let mut runner = Runner::open(bake_runner::Options { loader, readback, ..Default::default() })?;
    let program = bake::program(options.bake.as_deref(), Profile::Dev)?;

    let scratch = bake::scratch()?;
    let project = options.keep.as_deref().unwrap_or(scratch.path());
    fs::create_dir_all(project)?;
    ensure!(fs::read_dir(project)?.next().is_none(), "give --keep an empty folder");
    let (first, end) =
        (u64::from(options.seed), u64::from(options.seed) + u64::from(options.count));
    let export = |project: &Path, arguments: &[&str]| {
        let messages = bake::run(&program, project, arguments)?;
        for error in messages.diagnostics.iter().filter(|each| each.is_error()) {
            let names: Vec<_> = error.affected.iter().map(|each| &*each.name).collect();
            println!("{}: {}", names.join(", "), error.message);
        }
        Ok(())
    };
    let report =
        bake_generator::check(first..end, options.batch, project, (&mut runner, &native), &export)?;

    let files = WalkDir::new(project).into_iter().map(|entry| Ok(entry?.into_path()));
    let mut files = files.collect::<Result<Vec<_>>>()?;
    files.retain(|path| path.extension().is_some_and(|extension| extension == "dxil"));
    let mut invalid = 0;
    for (file, verdict) in files.iter().zip(native.dxc.validate_files(&files)) {
        if let Err(rejection) = verdict {
            println!("invalid: {}: {}", file.display(), rejection.0);
            invalid += 1;
        }
    }

    for (word, programs) in
        [("wrong", &report.wrong), ("misread", &report.misread), ("unread", &report.unread)]
    {
        for (seed, fault) in programs {
            println!(
                "{word}: program {seed}: {}",
                fault.lines().take(2).collect::<Vec<_>>().join(" ")
            );
        }
    }
    let (wrong, unread, files) = (report.wrong.len(), report.unread.len(), files.len());
    let misread = report.misread.len();
    let agree = options.count as usize - wrong - unread - misread;
    println!("{agree} programs agree in all four bakes, and {wrong} are wrong");
    println!(
        "the DXIL of the others is right on the CPU: dxil-spirv failed on {unread}, and misread {misread}"
    );
    println!("{} of {files} DXIL files are valid", files - invalid);
    ensure!(wrong + invalid == 0, "to see one program alone: generated 1 --seed N --keep FOLDER");
    Ok(())
}
