//! Bakes seeded programs, runs them, and compares each bake with the CPU's answer.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use bake_generator::{Batch, PROFILES};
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
    let (validator, readback) = (find::dxil_validator()?, find::dxil_readback()?);
    let vulkan = bake_judges::vulkan().map_or_else(find::vulkan, Ok)?;
    let (loader, readback) = (Some(vulkan.loader), Some(readback));
    let mut runner = Runner::open(bake_runner::Options { loader, readback, ..Default::default() })?;
    let program = bake::program(options.bake.as_deref(), Profile::Dev)?;

    let scratch = bake::scratch()?;
    let project = options.keep.as_deref().unwrap_or(scratch.path());
    fs::create_dir_all(project)?;
    ensure!(fs::read_dir(project)?.next().is_none(), "give --keep an empty folder");
    let (first, end) = (u64::from(options.seed), u64::from(options.seed) + u64::from(options.count));
    let batch = |start| Batch::new(start..end.min(start + u64::from(options.batch)));
    let batches: Vec<Batch> = (first..end).step_by(options.batch as usize).map(batch).collect();
    bake_generator::write_project(project, &batches)?;
    for (profile, folder) in PROFILES {
        let messages = bake::run(&program, project, &["export", folder, "--profile", profile])?;
        println!("{folder}: {}", messages.summary);
        for error in messages.diagnostics.iter().filter(|each| each.is_error()) {
            println!("{}: {}", error.file.as_deref().unwrap_or_default(), error.message);
        }
    }

    let files = WalkDir::new(project).into_iter().map(|entry| Ok(entry?.into_path()));
    let mut files = files.collect::<Result<Vec<_>>>()?;
    files.retain(|path| path.extension().is_some_and(|extension| extension == "dxil"));
    let mut invalid = 0;
    for (file, verdict) in files.iter().zip(validator.validate_files(&files)) {
        if let Err(rejection) = verdict {
            println!("invalid: {}: {}", file.display(), rejection.0);
            invalid += 1;
        }
    }

    let mut wrong = BTreeSet::new();
    for batch in &batches {
        for mismatch in batch.check(&mut runner, project)? {
            println!("{mismatch}");
            wrong.insert(mismatch.seed);
        }
    }
    let (count, wrong, files) = (options.count as usize, wrong.len(), files.len());
    println!("{} of {count} programs agree in every bake", count - wrong);
    println!("{} of {files} DXIL files are valid", files - invalid);
    ensure!(wrong + invalid == 0, "to see one program alone: generated 1 --seed N --keep FOLDER");
    Ok(())
}
