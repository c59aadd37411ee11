//! Has Apple's compiler judge the MSL in a folder that `bake export` wrote.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use bake_interface::{HostNeeds, Reflection};
use clap::Parser;
use walkdir::WalkDir;

/// Gives each MSL file that `bake export` wrote to `xcrun metal`, with the options in its reflection
#[derive(Parser)]
struct Options {
    /// The exported folder
    folder: PathBuf,
}

fn main() -> Result<()> {
    let Options { folder } = Options::parse();
    ensure!(
        cfg!(target_os = "macos"),
        "`xcrun metal` is only on macOS; copy the exported folder there, and run this on it"
    );
    let scratch = tempfile::tempdir()?;
    let (mut compiled, mut failed) = (0, 0);
    for entry in WalkDir::new(&folder).sort_by_file_name() {
        let path = entry?.into_path();
        if !path.is_file() || path.extension().is_none_or(|extension| extension != "metal") {
            continue;
        }
        let mut command = Command::new("xcrun");
        command.args(["-sdk", "macosx", "metal", "-c"]).args(arguments(&reflection(&path)?.host));
        command.arg(std::path::absolute(&path)?).arg("-o").arg(scratch.path().join("shader.air"));
        let output = command.output().context("cannot run xcrun; install Xcode")?;
        if output.status.success() {
            compiled += 1;
        } else {
            failed += 1;
            println!("FAILED {}\n{}", path.display(), String::from_utf8_lossy(&output.stderr));
        }
    }
    println!("{compiled} compiled, {failed} failed");
    ensure!(failed == 0, "Apple's compiler refused {failed} of the shaders");
    ensure!(compiled > 0, "{} has no .metal file; fill it with `bake export`", folder.display());
    Ok(())
}

fn reflection(source: &Path) -> Result<Reflection> {
    let path = source.with_extension("metal.json");
    let read = || -> Result<Reflection> { Ok(serde_json::from_slice(&fs::read(&path)?)?) };
    read().with_context(|| format!("cannot read {}", path.display()))
}

fn arguments(host: &HostNeeds) -> Vec<String> {
    // From 3.0, one language serves every Apple system.
    let system = if host.version.starts_with('2') { "macos-" } else { "" };
    let flags = [
        (host.precise_math, "-fno-fast-math"),
        (host.preserve_invariance, "-fpreserve-invariance"),
    ];
    let flags = flags.into_iter().filter(|(is_needed, _)| *is_needed).map(|(_, flag)| flag.into());
    [format!("-std={system}metal{}", host.version)].into_iter().chain(flags).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_options_follow_the_reflection() {
        let arguments = |json| super::arguments(&serde_json::from_str(json).unwrap()).join(" ");
        assert_eq!(arguments(r#"{"version": "2.4"}"#), "-std=macos-metal2.4");
        assert_eq!(
            arguments(r#"{"version": "3.1", "precise_math": true, "preserve_invariance": true}"#),
            "-std=metal3.1 -fno-fast-math -fpreserve-invariance"
        );
    }
}
