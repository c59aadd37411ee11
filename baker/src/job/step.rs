//! One call of the translator as plain data, and the seam at which it can run anywhere.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bake_cache::write::Hash;
use bake_interface::Target;
use bake_translator::{
    Artifact, Diagnostic, EmitOptions, Entry, Files, Front, FrontOptions, Located, OptimiseOptions,
    Optimised, Outcome, Setting, Source, Symbols,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};

use crate::files::spelling::{self, Speller};
use crate::files::{self, FileState, Manifest};
use crate::metal;

/// Each `input` is the step before's product, which only the translator looks into.
#[derive(Clone, Serialize, Deserialize)]
pub enum Step {
    Entries {
        source: Source,
        options: FrontOptions,
    },
    Preprocess {
        source: Source,
        entry: Entry,
        options: FrontOptions,
    },
    Compile {
        input: ByteBuf,
        entry: Entry,
        options: FrontOptions,
    },
    Optimise {
        input: ByteBuf,
        options: OptimiseOptions,
    },
    Describe {
        input: ByteBuf,
    },
    Emit {
        input: ByteBuf,
        options: EmitOptions,
        linkage: Option<ByteBuf>,
    },
    /// Several [`Emit`](Self::Emit) steps in one message. Its product is a [`Timed`] reply for each.
    EmitAll {
        input: ByteBuf,
        emits: Vec<(EmitOptions, Option<ByteBuf>)>,
    },
    Disassemble {
        target: Target,
        code: ByteBuf,
    },
    Metal(metal::Call),
    DxcVersion(PathBuf),
    Validate {
        dxc: PathBuf,
        container: ByteBuf,
    },
}

impl Step {
    pub(crate) fn preprocesses(&self) -> bool {
        matches!(
            self,
            Self::Entries { .. }
                | Self::Preprocess { .. }
                | Self::DxcVersion(_)
                | Self::Metal(metal::Call::Version { .. })
        )
    }

    /// The step's name in a trace, and what a message says that it was doing to a file.
    pub(crate) fn words(&self) -> (String, String) {
        let (name, activity) = match self {
            Self::Entries { .. } => ("find entry points", "looking for entry points in"),
            Self::Preprocess { .. } => ("preprocess", "preprocessing"),
            Self::Compile { .. } => ("compile", "compiling"),
            Self::Optimise { .. } => ("optimise", "optimising"),
            Self::Describe { .. } => ("read the interface", "reading the interface of"),
            Self::Emit { options, .. } => {
                let target = options.target;
                return (format!("write {target}"), format!("writing {target} for"));
            }
            Self::EmitAll { .. } => ("write the targets", "writing the targets of"),
            Self::Disassemble { .. } => ("disassemble", "disassembling"),
            Self::Metal(_) => ("Apple's compiler", "compiling"),
            Self::DxcVersion(_) => ("load DXC", "loading"),
            Self::Validate { .. } => ("validate", "validating"),
        };
        (name.into(), activity.into())
    }
}

pub struct Reply {
    /// The hashes are of the very bytes that the compiler was given.
    pub(crate) reads: Manifest,
    pub(crate) outcome: Outcome<ByteBuf>,
    /// How long the step ran, without its wait for a worker.
    pub(crate) time: Duration,
}

/// The product of [`Step::Preprocess`].
#[derive(Serialize, Deserialize)]
pub struct Text {
    /// A hash of the code alone, without comments, file names or line positions.
    pub code_hash: Hash,
    pub input: ByteBuf,
}

/// The product of [`Step::Emit`].
#[derive(Serialize, Deserialize)]
pub struct Emitted {
    pub code: ByteBuf,
    pub reflection_json: String,
    pub symbols: Option<Symbols>,
    pub unmatched: Vec<Setting>,
}

/// A step's outcome, and how long the step took.
pub type Timed<T> = (Outcome<T>, Duration);

/// Runs a step, as [`Executor::run`] does.
pub type RunStep<'a> = dyn Fn(&Step) -> Result<Reply, Crash> + Sync + 'a;

/// A step that gave no reply. It is never cached.
#[derive(Clone, Debug)]
pub struct Crash {
    /// Follows "the compiler": "crashed (signal: 6)".
    pub what: String,
    pub help: Option<String>,
    /// The files that the step had read, so that a watcher tries again when one of them changes.
    pub(crate) reads: Manifest,
}

impl Crash {
    pub fn new(what: String, help: Option<String>) -> Self {
        Self { what, help, reads: Manifest::new() }
    }

    /// As an error about a tool that was given no source file.
    pub(super) fn of(self, tool: &str) -> Diagnostic {
        Diagnostic { help: self.help, ..Diagnostic::error(format!("{tool} {}", self.what)) }
    }
}

/// Runs steps: in other processes, or on other machines.
/// As many threads call it at once as there are jobs.
pub trait Executor: Send + Sync {
    fn run(&self, step: &Step) -> Result<Reply, Crash>;

    /// Unloads the compilers, since a library of theirs has changed on disk.
    fn restart(&self);

    /// Says that no step is running or expected. The system takes a while to free a worker's memory.
    fn wind_down(&self) {}

    /// The flag that makes steps give up with a [`Crash`], if this executor can stop them.
    fn cancel_flag(&self) -> super::Cancel {
        super::Cancel::default()
    }
}

/// The compilers themselves, which can abort or hang.
pub struct Compilers {
    front: Front,
    root: PathBuf,
}

impl Compilers {
    pub fn new(root: PathBuf) -> Self {
        Self { front: Front::default(), root }
    }

    /// `on_read` hears of each look at a file as it happens, since the step may never end.
    pub(crate) fn run(
        &mut self,
        step: &Step,
        on_read: &mut dyn FnMut(&str, FileState),
    ) -> Outcome<ByteBuf> {
        let front = &mut self.front;
        let mut files = RecordedFiles { root: &self.root, on_read, speller: Speller::default() };
        match step {
            Step::Entries { source, options } => {
                encoded(front.entries(source, options, &mut files))
            }
            Step::Preprocess { source, entry, options } => {
                let Outcome { value, diagnostics } =
                    front.preprocess(source, entry, options, &mut files);
                let value = value.map(|text| Text {
                    code_hash: blake3::hash(&super::encode(&text.deciding_parts().map(Bytes::new)))
                        .into(),
                    input: encode(&text),
                });
                encoded(Outcome { value, diagnostics })
            }
            Step::Compile { input, entry, options } => {
                from_input(input, |input| front.compile(&input, entry, options))
            }
            Step::Optimise { input, options } => {
                from_input(input, |input| bake_translator::optimise(&input, options))
            }
            Step::Describe { input } => {
                from_input(input, |input| bake_translator::describe(&input))
            }
            Step::Emit { input, options, linkage } => {
                from_input(input, |input| emit(&input, options, linkage))
            }
            Step::EmitAll { input, emits } => from_input(input, |input| {
                let timed = |(options, linkage): &_| {
                    let started = Instant::now();
                    (encoded(emit(&input, options, linkage)), started.elapsed())
                };
                let all: Vec<Timed<ByteBuf>> = emits.iter().map(timed).collect();
                // For a watcher, which shows the first error early.
                let diagnostics =
                    all.iter().flat_map(|(outcome, _)| outcome.diagnostics.clone()).collect();
                Outcome { value: Some(all), diagnostics }
            }),
            Step::Disassemble { target, code } => {
                encoded(bake_translator::disassemble(front, *target, code))
            }
            Step::Metal(call) => call.run(metal::DEFAULT_TIME),
            Step::DxcVersion(path) => encoded(front.dxc_version(path)),
            Step::Validate { dxc, container } => encoded(front.validate_dxil(dxc, container)),
        }
    }
}

/// The reply to a [`Step::Entries`] that is not worth a message to a worker.
pub fn obvious_entries(root: &Path, source: &Source, options: &FrontOptions) -> Option<Reply> {
    let mut reads = Manifest::new();
    let on_read = &mut |path: &str, state| reads.push((path.into(), state));
    let files = &mut RecordedFiles { root, on_read, speller: Speller::default() };
    let found = Front::obvious_entries(source, options, files)?;
    Some(Reply {
        reads,
        outcome: Outcome { value: Some(encode(&found)), diagnostics: Vec::new() },
        time: Duration::ZERO,
    })
}

fn emit(input: &Optimised, options: &EmitOptions, linkage: &Option<ByteBuf>) -> Outcome<Emitted> {
    match linkage.as_deref().map(|bytes| decode(bytes)).transpose() {
        Ok(linkage) => emitted(bake_translator::emit(input, options, linkage)),
        Err(error) => Outcome::failed(*error),
    }
}

fn emitted(Outcome { value, diagnostics }: Outcome<Artifact>) -> Outcome<Emitted> {
    let value = value.map(|artifact| Emitted {
        code: artifact.code.into(),
        reflection_json: serde_json::to_string(&artifact.reflection)
            .expect("reflection serialises"),
        symbols: artifact.symbols,
        unmatched: artifact.unmatched,
    });
    Outcome { value, diagnostics }
}

/// Products are MessagePack, since the reflection inside them needs a format that names fields.
pub fn decode<T: DeserializeOwned>(product: &[u8]) -> Result<T, Box<Diagnostic>> {
    rmp_serde::from_slice(product).map_err(|error| {
        Diagnostic::internal(format!("cannot read a step's product: {error}")).into()
    })
}

pub fn encode<T: Serialize>(product: &T) -> ByteBuf {
    rmp_serde::to_vec_named(product).expect("plain data serialises").into()
}

fn encoded<T: Serialize>(outcome: Outcome<T>) -> Outcome<ByteBuf> {
    Outcome { value: outcome.value.as_ref().map(encode), diagnostics: outcome.diagnostics }
}

fn from_input<I: DeserializeOwned, T: Serialize>(
    input: &[u8],
    step: impl FnOnce(I) -> Outcome<T>,
) -> Outcome<ByteBuf> {
    decode(input).map_or_else(|error| Outcome::failed(*error), |input| encoded(step(input)))
}

struct RecordedFiles<'a> {
    root: &'a Path,
    on_read: &'a mut dyn FnMut(&str, FileState),
    speller: Speller,
}

impl Files for RecordedFiles<'_> {
    fn read(&mut self, path: &str) -> io::Result<Option<Vec<u8>>> {
        let read = files::read(&self.root.join(path));
        (self.on_read)(path, FileState::of(&read));
        read
    }

    fn locate(&mut self, path: &str) -> Option<Located> {
        let found = self.speller.locate(self.root, path);
        (self.on_read)(&format!("{}{path}", spelling::MARK), spelling::state(found.as_ref()));
        found
    }

    fn follow_link(&mut self, folder: &str) -> Option<String> {
        let real = spelling::follow_link(self.root, folder);
        let path = format!("{}{folder}", spelling::LINK_MARK);
        (self.on_read)(&path, spelling::link_state(real.as_deref()));
        real
    }
}
