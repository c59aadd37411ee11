//! Runs bake: the bundled one, or an installed program.

use std::env::{self, consts::EXE_SUFFIX};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Error, cargo};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Runs bake, and gives whether it succeeded and the JSON that it printed.
pub fn run(program: Option<PathBuf>, arguments: Vec<OsString>) -> Result<(bool, String), Error> {
    for name in ["BAKE", "BAKE_DXC", "BAKE_METAL", "DEVELOPER_DIR", "VULKAN_SDK"] {
        println!("cargo::rerun-if-env-changed={name}");
    }
    match program.or_else(|| env::var_os("BAKE").filter(|it| !it.is_empty()).map(PathBuf::from)) {
        Some(program) => installed(&program, arguments),
        #[cfg(feature = "bundled")]
        None => {
            let ran = bake_cli::run_bundled(arguments).map_err(|error| Error(error.to_string()))?;
            Ok((ran.0 == bake_cli::Status::Success, ran.1))
        }
        #[cfg(not(feature = "bundled"))]
        None => installed("bake".as_ref(), arguments),
    }
}

fn installed(program: &Path, arguments: Vec<OsString>) -> Result<(bool, String), Error> {
    let cure =
        format!("install bake {VERSION} and name it in `BAKE`, or turn on the feature `bundled`");
    let program = locate(program)
        .ok_or_else(|| Error(format!("there is no program {}; {cure}", program.display())))?;
    cargo::watch(&program);
    let run = |arguments| {
        let output = Command::new(&program).args(arguments).stderr(Stdio::inherit()).output();
        let output = output.map_err(Error::about(&program))?;
        Ok((output.status.success(), String::from_utf8_lossy(&output.stdout).into_owned()))
    };
    let (_, version) = run(vec!["--version".into()])?;
    let version = version.trim();
    if version != format!("bake {VERSION}") {
        return Err(Error(format!("{} says that it is {version:?}; {cure}", program.display())));
    }
    run(arguments)
}

/// Finds the program's file, which cargo must watch so that an update of bake rebuilds the shaders.
fn locate(program: &Path) -> Option<PathBuf> {
    let folders = match program.components().count() {
        1 => env::split_paths(&env::var_os("PATH")?).collect(),
        _ => vec![PathBuf::new()],
    };
    // On Windows, a file without the suffix is a script for some other shell.
    let names =
        [EXE_SUFFIX, ""].map(|suffix| OsString::from_iter([program.as_os_str(), suffix.as_ref()]));
    folders
        .iter()
        .flat_map(|folder| names.iter().map(|name| folder.join(name)))
        .find(|path| path.is_file())
}
