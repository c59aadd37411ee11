//! Runs MSL on the CPU: clang compiles it as C++, with a stand-in for Metal's library.
//!
//! Each thread is a coroutine. It sends a [`message::Message`] for all that it cannot do alone,
//! such as to read an argument, to sample, or to wait for its SIMD group. None of this is Apple's.

mod declaration;
mod entry;
mod group;
#[allow(unsafe_code)]
mod lane;
mod memory;
mod message;
mod raster;
mod sampler;
mod sampling;
mod stages;
mod tessellation;
mod text;
mod texture;

use std::time::{Duration, Instant};

use bake_judges::{MslCompiler, find};
pub use entry::{Entry, Port, Role};

use self::group::Machine;
use self::lane::Program;
use self::memory::Memory;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::job::metal::Pass;

/// A shader is often run again with other data, so this many stay loaded.
const KEPT_PROGRAMS: usize = 4;

pub struct Cpu {
    /// The lanes of a SIMD group. They are as many as the Vulkan device's, so that the two agree.
    simd_width: u32,
    timeout: Duration,
    compiler: Option<MslCompiler>,
    /// The latest programs, each with its source.
    programs: Vec<(String, Program)>,
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::Metal(error.to_string())
}

impl Cpu {
    pub fn new(simd_width: u32, timeout: Duration) -> Self {
        Self { simd_width, timeout, compiler: None, programs: Vec::new() }
    }

    /// Runs the passes in order, and gives the bytes of the job's buffers.
    pub fn execute(&mut self, job: &Job, passes: &[Pass]) -> Result<Vec<Vec<u8>>> {
        let mut arena = Vec::new();
        let memory = Memory::new(job, &mut arena);
        let deadline = Instant::now() + self.timeout;
        for pass in passes {
            let simd_width = self.simd_width;
            let program = self.program(&pass.entry.source)?;
            stages::run(&Machine { program, job, pass, memory: &memory, simd_width, deadline })?;
        }
        Ok(memory.contents())
    }

    fn program(&mut self, source: &str) -> Result<&Program> {
        let known = self.programs.iter().position(|(text, _)| text == source);
        let latest = match known {
            Some(index) => self.programs.remove(index),
            None => (source.into(), self.compile(source)?),
        };
        self.programs.insert(0, latest);
        self.programs.truncate(KEPT_PROGRAMS);
        Ok(&self.programs[0].1)
    }

    fn compile(&mut self, source: &str) -> Result<Program> {
        let compiler = match &mut self.compiler {
            Some(compiler) => compiler,
            none => none.insert(MslCompiler::new(find::clang()?).map_err(failed)?),
        };
        let folder = tempfile::tempdir().map_err(failed)?;
        let (input, output) = (folder.path().join("shader.cpp"), folder.path().join("shader.so"));
        std::fs::write(&input, source).map_err(failed)?;
        compiler
            .build(&input, &output)
            .map_err(|why| failed(format!("it does not compile: {why}")))?;
        Program::load(&output).map_err(failed)
    }
}
