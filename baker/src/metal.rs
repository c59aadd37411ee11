//! Runs Apple's Metal compiler.

use std::fs::{self, File};
use std::path::{self, Path};
use std::time::Duration;
use std::{env, io};

use bake_interface::HostNeeds;
use bake_translator::{Diagnostic, Outcome};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use subprocess::{Exec, ExitStatus, Redirection};

use crate::spawn::one_at_a_time;

/// For an executor that has no limit of its own.
pub const DEFAULT_TIME: Duration = Duration::from_secs(120);

const SOURCE: &str = "shader.metal";
const LIBRARY: &str = "shader.metallib";
const MAGIC: &[u8] = b"MTLB";

/// One error in a template can fill screens with notes.
const MOST_LINES: usize = 40;

/// Each MSL version, with the first macOS and iOS that have it.
const OLDEST_SYSTEMS: [(&str, &str, &str); 8] = [
    ("2.0", "10.13", "11.0"),
    ("2.1", "10.14", "12.0"),
    ("2.2", "10.15", "13.0"),
    ("2.3", "11.0", "14.0"),
    ("2.4", "12.0", "15.0"),
    ("3.0", "13.0", "16.0"),
    ("3.1", "14.0", "17.0"),
    ("3.2", "15.0", "18.0"),
];

/// The system that a library is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Sdk {
    Mac,
    Phone,
    Simulator,
}

impl Sdk {
    pub const ALL: [Self; 3] = [Self::Mac, Self::Phone, Self::Simulator];

    pub fn name(self) -> &'static str {
        match self {
            Self::Mac => "macosx",
            Self::Phone => "iphoneos",
            Self::Simulator => "iphonesimulator",
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Call {
    /// Gives what tells this compiler from others.
    Version { sdk: Sdk },
    /// Gives a library.
    Compile { sdk: Sdk, options: Vec<String>, source: ByteBuf },
}

pub fn options(sdk: Sdk, host: &HostNeeds) -> Vec<String> {
    let version = &host.version;
    // From 3.0, one language serves every system.
    let dialect = match sdk {
        _ if !version.starts_with('2') => "",
        Sdk::Mac => "macos-",
        Sdk::Phone | Sdk::Simulator => "ios-",
    };
    let mut options = vec![format!("-std={dialect}metal{version}")];
    // Without this, a library loads only on systems as new as the one that made it.
    let oldest = OLDEST_SYSTEMS.iter().find(|(first, ..)| first == version);
    options.extend(oldest.map(|(_, macos, ios)| match sdk {
        Sdk::Mac => format!("-mmacosx-version-min={macos}"),
        Sdk::Phone => format!("-mios-version-min={ios}"),
        Sdk::Simulator => format!("-mios-simulator-version-min={ios}"),
    }));
    options.extend(host.precise_math.then(|| "-fno-fast-math".into()));
    options.extend(host.preserve_invariance.then(|| "-fpreserve-invariance".into()));
    // The text is generated, so nobody can act on these.
    options.push("-Wno-unused".into());
    options
}

impl Call {
    pub fn run(&self, time: Duration) -> Outcome<ByteBuf> {
        let outcome = tempfile::tempdir().and_then(|folder| match self {
            Self::Version { sdk } => version(*sdk, folder.path(), time),
            Self::Compile { sdk, options, source } => {
                compile(*sdk, options, source, folder.path(), time)
            }
        });
        outcome.unwrap_or_else(|error| {
            Outcome::failed(match error.kind() {
                io::ErrorKind::TimedOut => Diagnostic::error(format!(
                    "Metal's compiler was stopped after {} s",
                    time.as_secs()
                ))
                .with_help("if it really needs more, raise `--timeout`"),
                _ => Diagnostic::error(format!("cannot run Metal's compiler: {error}")).with_help(
                    "`metallib = true` needs Xcode's `xcrun metal`, or BAKE_METAL set to the \
                     compiler; elsewhere, leave Metal out with `--target`",
                ),
            })
        })
    }
}

fn version(sdk: Sdk, folder: &Path, time: Duration) -> io::Result<Outcome<ByteBuf>> {
    let (status, printed) = run(command(sdk)?.arg("--version"), folder, time)?;
    // The compiler's folder gets a new name each time that macOS mounts it.
    let is_stable = |line: &&str| !line.starts_with("InstalledDir:") && !line.starts_with("xcrun");
    let lines = Vec::from_iter(printed.lines().filter(is_stable));
    if !status.success() || lines.is_empty() {
        return Err(io::Error::other(format!("it gave no version ({status})\n{printed}").trim()));
    }
    Ok(Outcome { value: Some(lines.join("\n").into_bytes().into()), diagnostics: Vec::new() })
}

fn compile(
    sdk: Sdk,
    options: &[String],
    source: &[u8],
    folder: &Path,
    time: Duration,
) -> io::Result<Outcome<ByteBuf>> {
    fs::write(folder.join(SOURCE), source)?;
    // The names are relative, to keep the folder out of the library and the messages.
    let (status, printed) =
        run(command(sdk)?.args(options).args([SOURCE, "-o", LIBRARY]), folder, time)?;
    let library = fs::read(folder.join(LIBRARY)).ok().filter(|bytes| bytes.starts_with(MAGIC));
    let diagnostic = match &library {
        _ if !status.success() => Diagnostic::error(format!("Metal's compiler failed ({status})")),
        None => Diagnostic::error("Metal's compiler wrote no library"),
        Some(_) => Diagnostic::warning("Metal's compiler has warnings"),
    };
    let value = library.filter(|_| status.success()).map(ByteBuf::from);
    let diagnostics = match (printed.is_empty(), &value) {
        (true, Some(_)) => Vec::new(),
        (true, None) => vec![diagnostic],
        (false, _) => vec![diagnostic.with_help(format!(
            "{SOURCE} is the text that `bake export` writes with `metallib = false`\n{printed}"
        ))],
    };
    Ok(Outcome { value, diagnostics })
}

fn command(sdk: Sdk) -> io::Result<Exec> {
    Ok(match env::var_os("BAKE_METAL").filter(|path| !path.is_empty()) {
        Some(path) => Exec::cmd(path::absolute(path)?),
        None => Exec::cmd("xcrun").args(["-sdk", sdk.name(), "metal"]),
    })
}

/// Gives the start of what it printed.
fn run(command: Exec, folder: &Path, time: Duration) -> io::Result<(ExitStatus, String)> {
    // Unlike a pipe, a file is not held up by a process that the compiler leaves behind.
    let log = folder.join("printed");
    let command = command.cwd(folder).stdin(Redirection::Null);
    let command = command.stdout(File::create(&log)?).stderr(Redirection::Merge);
    let job = one_at_a_time(|| command.start())?;
    let Some(status) = job.wait_timeout(time)? else {
        job.kill()?;
        return Err(io::ErrorKind::TimedOut.into());
    };
    let printed = fs::read(log)?;
    let printed = String::from_utf8_lossy(&printed);
    Ok((status, Vec::from_iter(printed.trim().lines().take(MOST_LINES)).join("\n")))
}
