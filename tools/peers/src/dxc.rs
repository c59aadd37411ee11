//! DXC as a build would call it, with its own optimiser and validator.

use std::{fs, io};

use anyhow::{Context, Result, bail};
use bake_cache::Stage;
use bake_translator::Front;
use hassle_rs::{Dxc, DxcIncludeHandler};

use crate::{Task, timed};

struct Disk;

impl DxcIncludeHandler for Disk {
    fn load_source(&mut self, name: String) -> Option<String> {
        Some(String::from_utf8_lossy(&fs::read(name).ok()?).into())
    }
}

/// Answers each line with the time that it took.
pub fn serve(tasks: &[Task]) -> Result<()> {
    let path = Front::find_dxc().ok().flatten().context("DXC was not found")?;
    let dxc = Box::leak(Box::new(Dxc::new(Some(path))?));
    let (compiler, library) = (dxc.create_compiler()?, dxc.create_library()?);
    for line in io::stdin().lines() {
        let line = line?;
        let (index, target) = line.split_once(' ').context("a line needs two words")?;
        let task = &tasks[index.parse::<usize>()?];
        let (model, vulkan) = task.versions;
        let mut arguments = task.arguments.clone().unwrap_or_default();
        arguments.extend(task.include.iter().map(|folder| format!("-I{folder}")));
        arguments.extend(task.defines.iter().map(|(name, value)| format!("-D{name}={value}")));
        if target == "spirv" {
            let environment = format!("-fspv-target-env=vulkan1.{vulkan}");
            arguments.extend(["-spirv".into(), "-fvk-use-dx-layout".into(), environment]);
        }
        let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
        let profile = format!("{}_6_{model}", profile(task.stage));
        let text = Disk.load_source(task.path.clone()).context("cannot read a source")?;
        let source = library.create_blob_with_encoding_from_str(&text)?;
        let (time, result) = timed(|| {
            compiler.compile(
                &source,
                &task.path,
                &task.entry,
                &profile,
                &arguments,
                Some(&mut Disk),
                &[],
            )
        });
        match result {
            Ok(done) => {
                fs::write(format!("peer/{index}.{target}"), done.get_result()?.to_vec::<u8>())?
            }
            Err((done, _)) => {
                bail!("{}", library.get_blob_as_string(&done.get_error_buffer()?.into())?)
            }
        }
        println!("{time}");
    }
    Ok(())
}

fn profile(stage: Stage) -> &'static str {
    match stage {
        Stage::Vertex => "vs",
        Stage::Fragment => "ps",
        Stage::Compute => "cs",
        Stage::Geometry => "gs",
        Stage::TessControl => "hs",
        Stage::TessEval => "ds",
        Stage::Task => "as",
        Stage::Mesh => "ms",
        _ => "lib",
    }
}
