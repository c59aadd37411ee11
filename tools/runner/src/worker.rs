//! Runs shaders in a child process, so that a driver's crash or hang costs only one of them.
//!
//! Requests and replies are JSON, one a line. Drivers print too, so a reply has a mark before it.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{env, io, thread};

use bake_judges::{Vulkan, find};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Data, Device, Error, Options, Outcome, Runner, Shader};

const MARK: &str = "bake-runner reply: ";
const START_TIMEOUT: Duration = Duration::from_secs(120);

/// A child process that runs shaders, and is replaced if it dies. The child is this program again,
/// with the arguments `worker` and a text that it must pass to [`serve`].
pub struct Worker {
    /// The device that it opened.
    pub device: Device,
    options: Options,
    lavapipe: Option<Vulkan>,
    process: Option<Process>,
}

/// What to run.
#[derive(Clone, Serialize, Deserialize)]
pub struct Subject {
    /// A file that `bake export` wrote.
    pub file: PathBuf,
    /// The bake through SPIR-V that this file from DXC is to imitate.
    pub model: Option<PathBuf>,
    /// The hull shader that this domain shader runs with.
    pub hull: Option<Box<Subject>>,
    /// The vertex shader that this hull shader runs with.
    pub vertex: Option<Box<Subject>>,
}

impl From<PathBuf> for Subject {
    fn from(file: PathBuf) -> Self {
        Self { file, model: None, hull: None, vertex: None }
    }
}

impl Subject {
    fn load(&self) -> Result<Shader, Error> {
        let mut shader = Shader::load(&self.file)?;
        if let Some(model) = &self.model {
            shader.imitate(&Shader::load(model)?.reflection);
        }
        Ok(shader)
    }

    fn run(&self, runner: &mut Runner, data: &Data) -> Result<Outcome, Error> {
        let shader = self.load()?;
        match &self.hull {
            Some(hull) if let Some(vertex) = &hull.vertex => {
                runner.run_tessellation([&vertex.load()?, &hull.load()?, &shader], data)
            }
            Some(hull) => runner.run_pair(&hull.load()?, &shader, data),
            None => runner.run(&shader, data),
        }
    }
}

#[derive(Serialize, Deserialize)]
enum Request<S, D> {
    Run(S, D),
    Create(Vec<PathBuf>),
}

struct Process {
    child: Child,
    replies: Receiver<String>,
}

fn broken(error: impl std::fmt::Display) -> Error {
    Error::Crashed(error.to_string())
}

impl Worker {
    /// Without `lavapipe`, the loader finds the system's drivers.
    pub fn start(options: Options, lavapipe: Option<Vulkan>) -> Result<Self, Error> {
        let mut worker = Self { device: Device::default(), options, lavapipe, process: None };
        worker.process = Some(worker.spawn()?);
        Ok(worker)
    }

    fn spawn(&mut self) -> Result<Process, Error> {
        let program = env::current_exe().map_err(broken)?;
        let mut command = Command::new(&program);
        if self.options.vkd3d {
            command = find::vkd3d()?.suite.loader();
            command.arg(program);
        }
        command.arg("worker").arg(serde_json::to_string(&self.options).map_err(broken)?);
        if let Some(lavapipe) = &self.lavapipe {
            command.envs(lavapipe.environment());
            // Otherwise a whole quad samples at the level that its first pixel asks for.
            command
                .env("GALLIVM_PERF", env::var_os("GALLIVM_PERF").unwrap_or("no_quad_lod".into()));
        }
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map_err(broken)?;
        let output = child.stdout.take().ok_or_else(|| broken("no pipe"))?;
        let (sender, replies) = mpsc::channel();
        thread::spawn(move || {
            for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
                let line = String::from_utf8_lossy(&line);
                match line.split_once(MARK) {
                    Some((_, reply)) => drop(sender.send(reply.to_string())),
                    None => eprintln!("{line}"),
                }
            }
        });
        let mut process = Process { child, replies };
        self.device = process.receive(START_TIMEOUT)?;
        Ok(process)
    }

    /// Runs one shader.
    pub fn run(&mut self, subject: &Subject, data: &Data) -> Result<Outcome, Error> {
        self.ask(&Request::Run(subject, data))
    }

    /// Does [`Runner::create`] with files that `bake export` wrote.
    pub fn create(&mut self, files: &[PathBuf]) -> Result<(), Error> {
        self.ask(&Request::Create(files.into()))
    }

    fn ask<T: DeserializeOwned>(&mut self, request: &Request<&Subject, &Data>) -> Result<T, Error> {
        let request =
            serde_json::to_string(request).map_err(|error| Error::Input(error.to_string()))?;
        let mut process = self.process.take().map_or_else(|| self.spawn(), Ok)?;
        let input = process.child.stdin.as_mut().ok_or_else(|| broken("no pipe"))?;
        input.write_all(format!("{request}\n").as_bytes()).map_err(broken)?;
        let result = process.receive(self.options.timeout);
        if !matches!(result, Err(Error::Hung | Error::Crashed(_) | Error::Vulkan(_))) {
            self.process = Some(process);
        }
        result
    }
}

impl Process {
    fn receive<T: DeserializeOwned>(&mut self, timeout: Duration) -> Result<T, Error> {
        match self.replies.recv_timeout(timeout) {
            Ok(reply) => serde_json::from_str(&reply).map_err(broken)?,
            Err(RecvTimeoutError::Timeout) => Err(Error::Hung),
            Err(RecvTimeoutError::Disconnected) => Err(broken(self.child.wait().map_err(broken)?)),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // It may have died already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn reply(result: Result<impl Serialize, Error>) {
    println!("{MARK}{}", serde_json::json!(result));
}

/// The child's side. It ends when its input closes.
pub fn serve(options: &str) -> Result<(), Error> {
    let mut runner = match Runner::open(serde_json::from_str(options).map_err(broken)?) {
        Ok(runner) => runner,
        Err(error) => {
            reply(Err::<(), _>(error));
            return Ok(());
        }
    };
    reply(Ok(Device { name: runner.device().into(), wave_width: runner.wave_width() }));
    for line in io::stdin().lines() {
        match serde_json::from_str(&line.map_err(broken)?).map_err(broken)? {
            Request::<Subject, Data>::Run(subject, data) => reply(subject.run(&mut runner, &data)),
            Request::Create(files) => {
                let shaders: Result<Vec<_>, _> = files.iter().map(|it| Shader::load(it)).collect();
                reply(shaders.and_then(|shaders| runner.create(&shaders)));
            }
        }
    }
    Ok(())
}
