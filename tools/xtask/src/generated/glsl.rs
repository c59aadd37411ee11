//! Holds the SPIR-V and DXIL of seeded GLSL to the CPU's answer.

use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};
use bake_generator::glsl;
use bake_judges::find;
use bake_runner::Runner;
use walkdir::WalkDir;

use super::Options;
use crate::bake;

pub fn run(options: &Options, seeds: Range<u64>, program: &Path, project: &Path) -> Result<()> {
    let native = glsl::Native { dxc: find::dxil_validator()?, clang: find::clang()? };
    let readback = find::dxil_readback()?;
    let vulkan = bake_judges::vulkan().map_or_else(find::vulkan, Ok)?;
    let (loader, readback) = (Some(vulkan.loader), Some(readback));
    let mut runner = Runner::open(bake_runner::Options { loader, readback, ..Default::default() })?;
    let export = |project: &Path, arguments: &[&str]| {
        let messages = bake::run(program, project, arguments)?;
        for error in messages.diagnostics.iter().filter(|each| each.is_error()) {
            let names: Vec<_> = error.affected.iter().map(|each| &*each.name).collect();
            println!("{}: {}", names.join(", "), error.message);
        }
        Ok(())
    };
    let report =
        glsl::check(seeds, options.batch.unwrap_or(5), project, (&mut runner, &native), &export)?;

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
