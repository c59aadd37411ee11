//! Compares an archive with its code compressed blob by blob, and a patch with its base.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bake_cache::Library;

use crate::bake::{self, Profile};
use crate::bench::bake_file;
use crate::reload::SHADER;
use crate::{programs, sources};

#[derive(clap::Args)]
pub struct Options {
    /// Its vertex, fragment and compute GLSL shaders are packed for all three targets
    folder: PathBuf,
    /// A folder to search for includes (repeatable)
    #[arg(long, short = 'I', value_name = "FOLDER")]
    include: Vec<PathBuf>,
    /// The bake program [default: a dev build]
    #[arg(long, value_name = "PATH")]
    bake: Option<PathBuf>,
    /// Another bake program, whose archive is compared for size and for the time of its look-ups
    #[arg(long, value_name = "PATH")]
    before: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let sources = sources::common_glsl(&options.folder, None)?;
    let program = bake::program(options.bake.as_deref(), Profile::Dev)?;
    let scratch = bake::scratch()?;
    let project = &sources::real(scratch.path())?;
    let include = sources::include_paths(&options.include, project)?;
    let config = bake_file(&sources, include, project)?;
    let pack = |config: &str, arguments: &[&str]| -> Result<usize> {
        fs::write(project.join("bake.toml"), config)?;
        let summary = bake::run(&program, project, &[&["pack", "-o"], arguments].concat())?.summary;
        ensure!(summary.failed == 0, "{summary}");
        Ok(fs::read(project.join(arguments[0]))?.len())
    };

    let archive = pack(&config, &["base"])?;
    let library = Library::open(project.join("base"))?;
    let (mut blobs, mut outputs) = (HashMap::new(), 0);
    for it in library.outputs() {
        let shader = library.find(it.name, it.entry, &it.variant, it.target)?;
        blobs.insert(
            shader.hash(),
            [shader.code().len(), zstd::bulk::compress(shader.code(), 19)?.len()],
        );
        outputs += 1;
    }
    let [raw, alone] = [0, 1].map(|at| blobs.values().map(|sizes| sizes[at]).sum::<usize>());
    let percent = |part: usize, whole: usize| 100.0 * part as f64 / whole as f64;
    println!("{outputs} outputs, with {} distinct code blobs of {raw} bytes", blobs.len());
    println!("  each under zstd -19  {alone:9}");
    println!("  the whole archive    {archive:9}  {:.1}% of that", percent(archive, alone));

    // The new text has nothing in common with the old, which is the worst that an edit can do.
    let mut edited: toml::Table = config.parse()?;
    let first = edited.get_mut("shader").and_then(|all| all.get_mut(0)?.as_table_mut());
    let first = first.context("the folder has no shader")?;
    first.extend([("path".into(), "edited.frag".into()), ("stage".into(), "fragment".into())]);
    fs::write(project.join("edited.frag"), SHADER.0)?;
    let patch = pack(&edited.to_string(), &["patch", "--base", "base"])?;
    println!("  one shader's patch   {patch:9}  {:.2}% of the archive", percent(patch, archive));

    fs::write(project.join("bake.toml"), config)?;
    options.before.iter().try_for_each(|before| compare(&sources::real(before)?, project))
}

fn compare(before: &Path, project: &Path) -> Result<()> {
    fs::remove_dir_all(project.join(".bake"))?;
    let summary = bake::run(before, project, &["pack", "-o", "before"])?.summary;
    ensure!(summary.failed == 0, "{summary}");
    println!("  the archive before   {:9}", fs::metadata(project.join("before"))?.len());
    let mut lookups = programs::cargo();
    lookups.args(["run", "--release", "--package", "bake-cache", "--example", "lookups", "--"]);
    let status = lookups.args(["before", "base"].map(|name| project.join(name))).status()?;
    ensure!(status.success(), "cannot time the look-ups");
    Ok(())
}
