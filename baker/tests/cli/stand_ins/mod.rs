//! Stand-ins for other people's compilers.
//!
//! Each is compiled when a test first needs it. Under Wine there is no rustc, so the cross build
//! makes them as cargo's examples, and names their folder in `BAKE_STAND_INS`.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use crate::project::Run;

pub static DXC: LazyLock<PathBuf> =
    LazyLock::new(|| built("dxc", "cdylib", &format!("{DLL_PREFIX}dxc{DLL_SUFFIX}")));

pub static XCRUN: LazyLock<PathBuf> =
    LazyLock::new(|| built("xcrun", "bin", &format!("xcrun{EXE_SUFFIX}")));

fn built(name: &str, crate_type: &str, file: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("stand-in é");
    fs::create_dir_all(&folder).unwrap();
    let output = folder.join(file);
    if let Some(ready) = env::var_os("BAKE_STAND_INS") {
        fs::copy(Path::new(&ready).join(file), &output).unwrap();
        return output;
    }
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/stand_ins");
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "--crate-type", crate_type, "-o"]).arg(&output);
    Run::of(rustc.arg(sources.join(name).with_extension("rs"))).exits(0);
    output
}
