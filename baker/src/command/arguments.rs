//! The commands and their flags.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bake_interface::Target;
use bytesize::ByteSize;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::compare::Compare;
use crate::config::{ProfileName, Remote, definition, has_login};
use crate::costs::ReportFiles;
use crate::export::Export;
use crate::generate::Generate;
use crate::init::Init;
use crate::layout::ShowLayout;
use crate::outputs::{Kind, Wanted};
use crate::pack::PackFiles;
use crate::plan::{Breadth, Demand, Used};
use crate::report::{Format, Message};
use crate::show::Show;
use crate::watch::Watch;
use crate::worker::Limits;

/// Bakes GLSL, HLSL and SPIR-V into SPIR-V, DXIL and MSL, in a cache that a game loads.
#[derive(Parser)]
#[command(name = "bake", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,

    /// The project file
    #[arg(long, global = true, value_name = "FILE", default_value = "bake.toml")]
    pub config: PathBuf,

    /// The cache's folder [default: .bake, beside the project file]
    #[arg(long, global = true, value_name = "DIR")]
    pub cache: Option<PathBuf>,

    /// The profile to bake with: dev, release or one of bake.toml's [default: release for pack, report and to compare with an archive, else dev]
    #[arg(long, global = true, value_name = "NAME", value_parser = name::<ProfileName>)]
    pub profile: Option<ProfileName>,

    /// Define a macro in every shader, as 1 if there is no value; repeatable
    #[arg(short = 'D', long = "define", global = true, value_name = "NAME[=VALUE]", value_parser = definition)]
    pub defines: Vec<(String, String)>,

    /// Bake for this target (spirv, dxil or msl) in place of the project's list; repeatable
    #[arg(long = "target", global = true, value_name = "TARGET")]
    pub targets: Vec<Target>,

    /// Bake only the variants that a game recorded in this log; repeatable
    #[arg(long, global = true, value_name = "LOG")]
    pub used: Vec<PathBuf>,

    /// Bake only each entry point's default variant, those that --used names, and under watch those that games request
    #[arg(long, global = true)]
    pub on_demand: bool,

    /// Choose the targets and Metal's SDK for this system: windows, macos, ios, ios-sim, linux, or another of Rust's names
    #[arg(long, global = true, value_name = "OS")]
    pub system: Option<String>,

    /// How many shaders to compile at once [default: the number of cores]
    #[arg(short, long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,

    /// Stop a compiler that takes longer than this over one step of one shader
    #[arg(long, global = true, value_name = "SECONDS", default_value_t = 120, value_parser = clap::value_parser!(u32).range(1..))]
    pub timeout: u32,

    /// Stop a compiler that takes more memory than this
    #[arg(long, global = true, value_name = "SIZE", default_value = "2GiB")]
    pub max_memory: ByteSize,

    /// Fail each output that has a warning
    #[arg(long, global = true)]
    pub deny_warnings: bool,

    /// Write a trace of where the time went, for ui.perfetto.dev
    #[arg(long, global = true, value_name = "FILE")]
    pub timings: Option<PathBuf>,

    /// How to write messages
    #[arg(long, global = true, value_enum, value_name = "FORMAT", default_value_t)]
    pub message_format: Format,

    /// Use no team's cache and no farm
    #[arg(long, global = true, env = "BAKE_OFFLINE", value_parser = clap::builder::FalseyValueParser::new())]
    pub offline: bool,

    #[command(flatten)]
    pub remote: Remote,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write a bake.toml for the shaders in a folder, or from a build log or a ShaderMake config
    Init(Init),
    /// Bake what changed (the default)
    Build {
        /// Bake only the shaders with these names or paths, which may be globs [default: all]
        #[arg(value_name = "NAME", conflicts_with_all = ["rust", "header"], value_parser = name::<String>)]
        names: Vec<String>,
        #[command(flatten)]
        extras: Extras,
    },
    /// Bake what changed, on every save
    Watch(Watch),
    /// Bake, then write each output and its reflection as files
    Export {
        #[command(flatten)]
        files: Export,
        #[command(flatten)]
        symbols: SymbolFolder,
        #[command(flatten)]
        extras: Extras,
    },
    /// Bake, then write an archive that a game ships
    Pack {
        #[command(flatten)]
        files: PackFiles,
        #[command(flatten)]
        symbols: SymbolFolder,
        #[command(flatten)]
        extras: Extras,
    },
    /// Bake, then write a page that shows where time, bytes and registers go
    Report(ReportFiles),
    /// Print entry points, variants, sizes and slow jobs, or one shader's reflection, text or code
    Show(Show),
    /// Say what a host would notice between the shaders that you ship today and bake's
    Compare(Compare),
    /// Print where each resource lives on each target
    Layout(ShowLayout),
    /// Say why each shader would be compiled, or last was
    Explain {
        /// A shader's name or path, or NAME:ENTRY [default: all]
        name: Option<String>,
        #[command(flatten)]
        symbols: SymbolFolder,
    },
    /// Check every blob in the cache
    Verify {
        /// Also compare every output with a clean bake's
        #[arg(long)]
        rebuild: bool,
        #[command(flatten)]
        symbols: SymbolFolder,
    },
    /// Drop from the cache what the last bake did not use
    Gc(super::gc::Gc),
    /// Fetch DXC, which compiles HLSL, into your data folder
    #[cfg(feature = "install")]
    Install(super::install::Install),
    /// Print the JSON Schema of bake.toml, for editors
    Schema,
    /// Print a script that completes bake's commands in a shell
    Completions { shell: clap_complete::Shell },
    #[command(name = crate::worker::WORKER_COMMAND, hide = true)]
    Worker { identity: String, memory: u64, root: PathBuf },
    #[command(name = crate::remote::BATCH_COMMAND, hide = true)]
    Batch { identity: String },
    #[command(name = crate::costs::GPU_COMMAND, hide = true)]
    Gpu { device: String, memory: u64 },
}

#[derive(clap::Args)]
pub struct SymbolFolder {
    /// Bake the DXIL with PDBs for PIX, which `pack` and `export` write into this folder
    #[arg(long = "symbols", value_name = "DIR")]
    path: Option<PathBuf>,
}

/// What the commands that bake once can give beside their result.
#[derive(Clone, Default, clap::Args)]
pub struct Extras {
    #[command(flatten)]
    pub generate: Generate,
    /// Print the files and folders that the bake depended on
    #[arg(long)]
    pub list_inputs: bool,
    /// Write them as a rule for make or ninja
    #[arg(long, value_name = "FILE")]
    pub depfile: Option<PathBuf>,
    /// That rule's target, which is touched when the bake succeeds [default: the depfile]
    #[arg(long, value_name = "FILE", requires = "depfile")]
    pub stamp: Option<PathBuf>,
}

impl Arguments {
    /// CI systems make an unset variable empty, so that counts as unset, unless it turns a server off.
    pub fn read(words: Vec<OsString>) -> Result<Self, clap::Error> {
        let command = Self::command().mut_args(|flag| {
            let is_empty =
                flag.get_env().and_then(std::env::var_os).is_some_and(|it| it.is_empty());
            let is_address = matches!(flag.get_long(), Some("remote-cache" | "remote-execute"));
            // `--help` would print each variable's value, and a secret may be in the wrong one.
            if is_empty && !is_address { flag.env(None) } else { flag.hide_env_values(true) }
        });
        let matches = command.clone().try_get_matches_from(&words).map_err(without_secrets)?;
        let mut arguments = Self::from_arg_matches(&matches)?;
        // A list after the command's name takes the place of the one before it, in clap.
        let at_name = |at: &usize| words[*at].to_str() == matches.subcommand_name();
        let before = |at: usize| command.clone().try_get_matches_from(&words[..at]).ok();
        if let Some(before) = (2..words.len()).filter(at_name).find_map(before) {
            let Self { defines, targets, used, .. } = Self::from_arg_matches(&before)?;
            if defines != arguments.defines {
                arguments.defines.splice(..0, defines);
            }
            if used != arguments.used {
                arguments.used.splice(..0, used);
            }
            arguments.targets.extend(Vec::from_iter(
                targets.into_iter().filter(|it| !arguments.targets.contains(it)),
            ));
        }
        if arguments.cache.as_ref().is_some_and(|cache| has_login(&cache.to_string_lossy())) {
            let message = "`--cache` takes a folder; give a server to `--remote-cache`, and a password in BAKE_REMOTE_TOKEN";
            return Err(Self::command().error(ErrorKind::InvalidValue, message));
        }
        if arguments.pack_files().is_some() && arguments.on_demand && arguments.used.is_empty() {
            let message =
                "nothing can be baked for an archive later; name its variants with `--used LOG`";
            return Err(Self::command().error(ErrorKind::MissingRequiredArgument, message));
        }
        Ok(arguments)
    }

    pub fn demand(&self) -> Result<Demand, Box<Message>> {
        let breadth = match (self.on_demand, self.used.is_empty()) {
            (true, _) => Breadth::Defaults,
            (false, false) => Breadth::Nothing,
            (false, true) => Breadth::All,
        };
        // Generated code declares the buffers of every variant, and must not change with a log.
        let generates = !Extras::of(self.command.as_ref()).generate.is_empty();
        Ok(Demand {
            breadth,
            prefers_all: (generates || self.report_files().is_some()) && !self.on_demand,
            used: Used::read(&self.used)?,
            values: match &self.command {
                Some(Command::Show(show)) => show.variant.clone(),
                _ => Vec::new(),
            },
        })
    }

    pub fn pack_files(&self) -> Option<&PackFiles> {
        if let Some(Command::Pack { files, .. }) = &self.command { Some(files) } else { None }
    }

    pub fn report_files(&self) -> Option<&ReportFiles> {
        if let Some(Command::Report(files)) = &self.command { Some(files) } else { None }
    }

    pub fn limits(&self) -> Limits {
        Limits { time: Duration::from_secs(self.timeout.into()), memory: self.max_memory }
    }

    pub fn job_count(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        self.jobs.map_or_else(cores, usize::from)
    }

    pub fn shader_names(&self) -> &[String] {
        if let Some(Command::Build { names, .. }) = &self.command { names } else { &[] }
    }

    pub fn symbol_folder(&self) -> Option<&Path> {
        match &self.command {
            Some(
                Command::Export { symbols, .. }
                | Command::Pack { symbols, .. }
                | Command::Explain { symbols, .. }
                | Command::Verify { symbols, .. },
            ) => symbols.path.as_deref(),
            _ => None,
        }
    }

    /// The files to write, but for an export's.
    pub fn outputs(&self) -> Vec<Wanted> {
        let Extras { generate, depfile, stamp, .. } = Extras::of(self.command.as_ref());
        let all = [
            ("-o", Kind::Archive, self.pack_files().map(|files| files.output.clone())),
            ("-o", Kind::Report, self.report_files().map(|files| files.output.clone())),
            ("--rust", Kind::Code, generate.rust),
            ("--header", Kind::Code, generate.header),
            ("--timings", Kind::Timings, self.timings.clone()),
            ("--stamp", Kind::Stamp, stamp.filter(|stamp| Some(stamp) != depfile.as_ref())),
            ("--depfile", Kind::Depfile, depfile),
        ];
        all.into_iter()
            .filter_map(|(flag, kind, path)| Some(Wanted { flag, kind, path: path? }))
            .collect()
    }

    /// The files to read that the command line names.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let packed = self.pack_files().into_iter().flat_map(|it| &it.base);
        let compared = self.report_files().into_iter().flat_map(|it| &it.base);
        [&self.config]
            .into_iter()
            .chain(packed)
            .chain(compared)
            .chain(&self.used)
            .cloned()
            .collect()
    }
}

/// An unknown name would be quoted in an error, so one that may hold a password is refused here.
fn name<T: From<String>>(text: &str) -> Result<T, &'static str> {
    if has_login(text) {
        Err("this is an address, and not a name")
    } else {
        Ok(text.to_owned().into())
    }
}

/// Usage errors quote what was given, and end up in logs.
fn without_secrets(mut error: clap::Error) -> clap::Error {
    use ContextKind::{InvalidArg, InvalidSubcommand, InvalidValue};
    let is_remote =
        error.get(InvalidArg).is_some_and(|flag| flag.to_string().starts_with("--remote-"));
    for kind in [InvalidArg, InvalidSubcommand, InvalidValue] {
        let text = error.get(kind).map(ToString::to_string).unwrap_or_default();
        if has_login(&text) || is_remote && kind == InvalidValue && !text.is_empty() {
            error.insert(kind, ContextValue::String("…".into()));
            error.remove(ContextKind::Suggested);
        }
    }
    error
}

impl Extras {
    pub fn of(command: Option<&Command>) -> Self {
        use Command::{Build, Export, Pack};
        match command {
            Some(Build { extras, .. } | Export { extras, .. } | Pack { extras, .. }) => {
                extras.clone()
            }
            _ => Self::default(),
        }
    }
}

/// `--from` takes all the words after it, so bake's own flags among them are moved before it.
pub fn own_flags_first(mut words: Vec<OsString>) -> Vec<OsString> {
    let Some(from) = words.iter().position(|word| word == "--from") else { return words };
    let command = Arguments::command();
    let (mut rest, mut foreign) = (words.split_off(from).into_iter(), Vec::new());
    while let Some(word) = rest.next() {
        let text = word.to_string_lossy().into_owned();
        let name = text.split('=').next().unwrap_or_default();
        let own = command.get_arguments().find(|flag| {
            flag.get_long().is_some_and(|long| name == format!("--{long}"))
                || flag.get_short().is_some_and(|short| name == format!("-{short}"))
        });
        // ShaderMake's `-D` may list several values, so it stays with the other options.
        let Some(own) = own.filter(|own| own.get_short() != Some('D')) else {
            foreign.push(word);
            continue;
        };
        words.push(word);
        if own.get_action().takes_values() && !own.is_require_equals_set() && name == text {
            words.extend(rest.next());
        }
    }
    [words, foreign].concat()
}
