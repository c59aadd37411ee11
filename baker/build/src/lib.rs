//! Bakes shaders from a build script, for `bake_cache::include_shaders!` to take in.
//!
//! ```no_run
//! fn main() -> Result<(), bake_build::Error> {
//!     bake_build::Build::new("bake.toml").run()
//! }
//! ```

#![deny(missing_docs)]
#![allow(clippy::needless_doctest_main)]

mod cargo;
mod program;

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::{env, fmt, fs};

pub use bake_interface::Target;

/// A bake from a build script.
#[derive(Clone, Debug)]
#[must_use = "call `run`"]
pub struct Build {
    config: PathBuf,
    module: String,
    targets: Vec<Target>,
    embed: Option<bool>,
    used: Vec<PathBuf>,
    is_on_demand: bool,
    program: Option<PathBuf>,
}

/// Why a bake failed. Cargo has been given the shaders' own errors.
pub struct Error(String);

impl Build {
    /// `config` is the project file, from the package's folder.
    pub fn new(config: impl Into<PathBuf>) -> Self {
        Self {
            config: config.into(),
            module: "shaders".into(),
            targets: Vec::new(),
            embed: None,
            used: Vec::new(),
            is_on_demand: false,
            program: None,
        }
    }

    /// Bakes for this target; call it again to add more. By default it bakes for those of the
    /// project's targets that cargo's target system can run.
    pub fn target(mut self, target: Target) -> Self {
        self.targets.push(target);
        self
    }

    /// Whether the program holds an archive of release shaders, as it does in cargo's release
    /// profile. If not, it reads them from the target folder and reloads them from `bake watch`.
    pub fn embed(self, embed: bool) -> Self {
        Self { embed: Some(embed), ..self }
    }

    /// Embeds only the variants in this log from `Library::record_use`; call it again to add logs.
    pub fn used(mut self, log: impl Into<PathBuf>) -> Self {
        self.used.push(log.into());
        self
    }

    /// Bakes only each entry point's default variant and those of [`used`](Self::used), and generates
    /// structures for those alone. A debug build requests the rest of `bake watch --on-demand`, and a
    /// build that embeds needs a log.
    pub fn on_demand(self) -> Self {
        Self { is_on_demand: true, ..self }
    }

    /// The name that `include_shaders!` is given, in place of `shaders`.
    pub fn module(self, name: &str) -> Self {
        Self { module: name.into(), ..self }
    }

    /// Runs this `bake` program, even with the `bundled` feature.
    pub fn program(self, path: impl Into<PathBuf>) -> Self {
        Self { program: Some(path.into()), ..self }
    }

    /// Bakes, tells cargo what to watch and what went wrong, and generates the module.
    pub fn run(self) -> Result<(), Error> {
        if self.module.is_empty()
            || self.module.contains(|it: char| it != '_' && !it.is_alphanumeric())
        {
            return Err(Error(format!("{:?} cannot name a module", self.module)));
        }
        let out = PathBuf::from(variable("OUT_DIR")?);
        let folder = out.join("bake").join(&self.module);
        let config = path::absolute(&self.config).map_err(Error::about(&self.config))?;
        let embed = self.embed.unwrap_or(variable("PROFILE")? == "release");

        if embed && self.is_on_demand && self.used.is_empty() {
            return Err(Error(
                "a program that embeds its shaders cannot request more; name them with `used`"
                    .into(),
            ));
        }

        let mut arguments = vec![OsString::from(if embed { "pack" } else { "build" })];
        arguments.extend(["--message-format=json".into(), "--list-inputs".into()]);
        arguments.extend(self.is_on_demand.then(|| "--on-demand".into()));
        let mut add = |flag: &str, value: OsString| arguments.extend([flag.into(), value]);
        add("--config", config.clone().into());
        add("--cache", folder.join("cache").into());
        add("--rust", folder.join("items.rs").into());
        add("--jobs", variable("NUM_JOBS")?);
        add("--system", system()?);
        for target in &self.targets {
            add("--target", target.name().into());
        }
        if embed {
            add("--output", folder.join("archive").into());
        }
        if embed || self.is_on_demand {
            for log in &self.used {
                cargo::watch(log);
                add("--used", path::absolute(log).map_err(Error::about(log))?.into());
            }
        }
        let (has_succeeded, json) = program::run(self.program, arguments)?;
        cargo::relay(&json, &out);
        if !has_succeeded {
            return Err(Error(format!("the shaders of {} did not bake", config.display())));
        }

        let opening = match embed {
            true => "from_bytes(include_bytes!(\"archive\").as_slice())".into(),
            false => format!(
                "open_until_baked({:?}, {:?})",
                text(&folder.join("cache"))?,
                text(&config.with_file_name(".bake"))?
            ),
        };
        let module = format!(
            "/// Opens the shaders that the build script baked.\n\
             pub fn open() -> ::core::result::Result<::bake_cache::Library, ::bake_cache::Error> {{\n    \
             ::bake_cache::Library::{opening}\n}}\n\ninclude!(\"items.rs\");\n"
        );
        let path = folder.join("mod.rs");
        fs::write(&path, module).map_err(Error::about(&path))
    }
}

fn variable(name: &str) -> Result<OsString, Error> {
    env::var_os(name)
        .ok_or_else(|| Error(format!("{name} is not set; call this from a build script")))
}

/// Cargo's target system. Apple's simulators and Mac Catalyst need Metal libraries of their own.
fn system() -> Result<OsString, Error> {
    let mut system = variable("CARGO_CFG_TARGET_OS")?;
    if let Ok(abi @ ("sim" | "macabi")) = env::var("CARGO_CFG_TARGET_ABI").as_deref() {
        system.push(format!("-{abi}"));
    }
    Ok(system)
}

fn text(path: &Path) -> Result<&str, Error> {
    path.to_str().ok_or_else(|| Error(format!("the path {} is not Unicode", path.display())))
}

impl Error {
    fn about(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |error| Self(format!("cannot use {}: {error}", path.display()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// As `Display`, since this is what a failing `main` prints.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
