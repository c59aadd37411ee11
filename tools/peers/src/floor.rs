//! The compilers with no cache, hashing or workers.

use std::sync::Mutex;
use std::{fs, io};

use anyhow::{Context, Result, bail};
use bake_cache::{Language, Target};
use bake_translator::{
    EmitOptions, Entry, Files, Front, FrontOptions, OptimiseOptions, Outcome, SHADER_MODEL, Source,
    VULKAN, Version, emit, hlsl_options, optimise,
};

use crate::{Task, timed};

struct Disk;

impl Files for Disk {
    fn read(&mut self, path: &str) -> io::Result<Option<Vec<u8>>> {
        Ok(fs::read(path).ok())
    }
}

/// Prints the time that each DXIL took to write.
pub fn run(tasks: &[Task], threads: usize) -> Result<()> {
    let queue = Mutex::new(tasks.iter());
    let work = || -> Result<Vec<f64>> {
        let mut front = std::mem::ManuallyDrop::new(Front::default());
        let tasks = std::iter::from_fn(|| queue.lock().ok()?.next());
        tasks.filter_map(|task| compile(&mut front, task).transpose()).collect()
    };
    let times = std::thread::scope(|scope| {
        let start = |_| std::thread::Builder::new().stack_size(64 << 20).spawn_scoped(scope, work);
        let threads = (0..threads).map(start).collect::<io::Result<Vec<_>>>()?;
        threads
            .into_iter()
            .map(|thread| thread.join().ok().context("a thread panicked")?)
            .collect::<Result<Vec<_>>>()
    });
    println!("{}", serde_json::to_string(&times?.concat())?);
    Ok(())
}

fn compile(front: &mut Front, task: &Task) -> Result<Option<f64>> {
    let Task { path, include, defines, arguments, versions, .. } = task;
    let (mut language, mut options) = (Language::Glsl, FrontOptions::default());
    options.values.set(VULKAN, [Version(1, versions.1)]);
    options.values.set(SHADER_MODEL, [Version(6, versions.0)]);
    if let Some(arguments) = arguments {
        let dxc = Front::find_dxc().ok().flatten().context("DXC was not found")?;
        (language, options.dxc) = (Language::Hlsl, Some(dxc));
        options.values.set(hlsl_options::ARGS, arguments);
    }
    let (include, defines) = (include.clone(), defines.clone());
    let source = Source { path: path.clone(), language, include, defines, include_once: false };
    let entry = Entry { name: task.entry.clone(), stage: task.stage };
    let text = value(front.preprocess(&source, &entry, &options, &mut Disk))?;
    let module = value(front.compile(&text, &entry, &options))?;
    let module =
        value(optimise(&module, &OptimiseOptions { optimize: true, constants: Vec::new() }))?;
    let [_, dxil, _] = [Target::Spirv, Target::Dxil, Target::Msl].map(|target| {
        let options = EmitOptions { target, values: options.values.clone(), ..Default::default() };
        let (time, artifact) = timed(|| emit(&module, &options, None));
        artifact.value.map(|_| time)
    });
    Ok(dxil)
}

fn value<T>(Outcome { value, diagnostics }: Outcome<T>) -> Result<T> {
    match value {
        Some(value) => Ok(value),
        None => bail!("{diagnostics:?}"),
    }
}
