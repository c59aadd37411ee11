//! The `create` command.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use bake_interface::{Stage, Target};
use bake_runner::{Error, Shader};

use super::report::{Tally, Verdict};
use super::{Common, folder};

#[derive(clap::Args)]
pub struct Options {
    /// An exported folder
    path: PathBuf,
    /// Creates a pipeline of the graphics stages that share a name, such as X.vert and X.frag
    #[arg(long)]
    pairs: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(Options { path, pairs, common }: &Options) -> Result<ExitCode, Error> {
    let mut pipelines = BTreeMap::<PathBuf, Vec<PathBuf>>::new();
    for file in folder::list(path, Some(Target::Spirv), &common.only)? {
        use Stage::{Fragment, Geometry, Mesh, Task, TessControl, TessEval, Vertex};
        let whole = path.join(&file);
        let stage = Shader::load(&whole)?.reflection.stage;
        if !pairs {
            pipelines.insert(file, vec![whole]);
        } else if matches!(
            stage,
            Vertex | TessControl | TessEval | Geometry | Task | Mesh | Fragment
        ) {
            let name = file.with_file_name(file.file_prefix().unwrap_or_default());
            pipelines.entry(name).or_default().push(whole);
        }
    }
    pipelines.retain(|_, files| !pairs || files.len() > 1);
    let (mut worker, mut tally) = (common.worker()?, Tally::new("created"));
    for (name, files) in pipelines {
        let made = worker.create(&files);
        tally.add(&name, made.map_or_else(|it| Verdict::of_error(&name, it), |()| Verdict::Good));
    }
    Ok(tally.finish(&format!("on {}", worker.device.name)))
}
