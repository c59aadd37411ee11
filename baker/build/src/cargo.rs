//! Turns bake's JSON into instructions for cargo.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum JsonLine {
    Diagnostic { severity: String, rendered: String },
    Inputs { files: Vec<PathBuf>, missing: Vec<PathBuf>, folders: Vec<PathBuf> },
}

pub fn relay(json: &str, out: &Path) {
    for line in json.lines().filter_map(|line| serde_json::from_str(line).ok()) {
        match line {
            JsonLine::Diagnostic { severity, rendered } => match rendered.split_once(": ") {
                Some((_, text)) if severity != "note" => report(&severity, text),
                _ => eprintln!("{rendered}"),
            },
            JsonLine::Inputs { files, missing, folders } => {
                files.iter().for_each(|file| watch(file));
                watch_for_new_files(missing.iter().chain(&folders), out);
            }
        }
    }
}

/// Prints a warning or error. Each line gets the prefix, so none passes for another instruction.
fn report(severity: &str, text: &str) {
    let kind = if severity == "error" { "error" } else { "warning" };
    text.lines().for_each(|line| println!("cargo::{kind}={line}"));
}

/// Has cargo watch `path`, or its nearest ancestor that can be written on one line.
pub fn watch(path: &Path) {
    let fits_a_line = |text: &&str| !text.contains('\n') && text.trim_end() == *text;
    let nearest = path.ancestors().filter_map(Path::to_str).find(fits_a_line);
    println!("cargo::rerun-if-changed={}", nearest.unwrap_or("."));
}

/// Watches the nearest existing folder of each path, since cargo takes a missing path as changed.
/// Cargo scans a whole folder, so one that holds `out` changes on every build and gets a warning.
fn watch_for_new_files<'a>(paths: impl Iterator<Item = &'a PathBuf>, out: &Path) {
    let folders =
        BTreeSet::from_iter(paths.filter_map(|path| path.ancestors().find(|it| it.is_dir())));
    let real_out = out.canonicalize().unwrap_or_else(|_| out.into());
    for folder in folders {
        if folder.canonicalize().is_ok_and(|folder| real_out.starts_with(folder)) {
            let text = format!(
                "a new file in {} could change the shaders, and that folder holds cargo's output, so \
                 this runs on every build\nkeep shaders and `include` folders in a folder of their own",
                folder.display()
            );
            report("warning", &text);
            watch(&out.join("never written"));
        } else {
            watch(folder);
        }
    }
}
