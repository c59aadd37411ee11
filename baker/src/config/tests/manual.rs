//! The configs that people read and copy.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use bake_judges::find::repository;
use walkdir::{DirEntry, WalkDir};

use super::super::PROJECT;
use super::declarations::keys;
use super::{fit_the_schema, parse};

/// The files below the repository's root that are not hidden or built.
fn files() -> impl Iterator<Item = PathBuf> {
    let is_ours = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        !name.starts_with('.') && name != "target"
    };
    let entries = WalkDir::new(repository()).min_depth(1).into_iter().filter_entry(is_ours);
    entries.map(|entry| entry.unwrap().into_path())
}

/// A page's `toml` blocks, but for those whose first line names another file: `# Cargo.toml`.
fn examples(page: &str) -> impl Iterator<Item = String> {
    let fences = page.split("```toml").skip(1).map(|rest| rest.split("```").next().unwrap());
    let blocks = fences.map(|fence| fence.split_once('\n').unwrap().1.trim());
    let is_config = |block: &&str| {
        let first = block.lines().next().unwrap();
        !(first.starts_with("# ") && first.ends_with(".toml")) || first.ends_with("bake.toml")
    };
    blocks.filter(is_config).map(|block| match block.contains("[[shader]]") {
        true => block.into(),
        false => format!("{block}\n[[shader]]\npath = 'a.frag'"),
    })
}

#[test]
fn every_config_in_the_repository_and_the_manual_is_accepted_and_fits_the_schema() {
    let mut configs = Vec::new();
    for path in files() {
        let text = || fs::read_to_string(&path).unwrap();
        if path.ends_with("bake.toml") || path.ends_with("examples/c/update.toml") {
            configs.push((path.clone(), text()));
        } else if path.extension().is_some_and(|extension| extension == "md") {
            configs.extend(examples(&text()).map(|example| (path.clone(), example)));
        }
    }
    for name in ["bake.toml", "README.md", "docs/configuration.md"] {
        assert!(configs.iter().any(|(path, _)| *path == repository().join(name)), "{name}");
    }
    for (path, text) in &configs {
        if let Err(mistake) = parse(text) {
            let cure = "start an example of another file with a line such as `# Cargo.toml`";
            panic!("{}: {} ({cure})\n{text}", path.display(), mistake.message);
        }
    }
    let texts: Vec<_> = configs.iter().map(|(_, text)| text.as_str()).collect();
    let Some(fits) = fit_the_schema(&texts) else { return };
    for ((path, text), fits) in configs.iter().zip(fits) {
        assert!(fits, "{} does not fit the schema:\n{text}", path.display());
    }
    println!("{} configs", configs.len());
}

#[test]
fn the_manual_mentions_every_key() {
    let page = fs::read_to_string(repository().join("docs/configuration.md")).unwrap();
    let code = page.split('`').skip(1).step_by(2);
    let is_gap = |letter: char| !letter.is_alphanumeric() && letter != '_';
    let words: BTreeSet<_> = code.flat_map(|code| code.split(is_gap)).collect();
    let names: BTreeSet<_> = keys(*PROJECT).iter().map(|key| key.name).collect();
    let missing: Vec<_> = names.difference(&words).collect();
    assert!(missing.is_empty(), "docs/configuration.md lacks {missing:?}");
}
