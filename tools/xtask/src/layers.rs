//! Holds the source to the layers that `docs/architecture.md` draws.
//!
//! In `tests/`, it would make cargo replace the running xtask, which Windows does not allow.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex_lite::Regex;
use walkdir::WalkDir;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// A crate's code without comments and tests, by its path from `src`.
type Sources = BTreeMap<String, String>;

fn sources(folder: &str) -> Sources {
    let root = Path::new(ROOT).join(folder);
    let left_out = Regex::new(r"(?m)^\s*//.*|^#\[cfg\(test\)\]\nmod \w+ \{(?s:.*)").unwrap();
    let read = |file: walkdir::DirEntry| {
        let path = file.path().strip_prefix(&root).unwrap().to_str()?.replace('\\', "/");
        let is_test = path.split(['/', '.']).any(|part| part == "tests");
        let text =
            fs::read_to_string(file.path()).ok().filter(|_| path.ends_with(".rs") && !is_test)?;
        Some((path, left_out.replace_all(&text, "").into_owned()))
    };
    WalkDir::new(&root).into_iter().map(Result::unwrap).filter_map(read).collect()
}

/// For each crate that the page draws, the layer of each of its modules. The top one is 0.
fn drawn_layers() -> Vec<(String, BTreeMap<String, usize>)> {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with("Layers")).unwrap();
    let drawing = section.split("```").nth(1).unwrap().trim_start_matches("text\n");
    let of_crate = |paragraph: &str| {
        let mut lines = paragraph.lines();
        let folder = lines.next().unwrap().to_owned();
        let layers = lines.enumerate().flat_map(|(layer, line)| {
            line.split_whitespace().map(move |module| (module.to_owned(), layer))
        });
        (folder, layers.collect())
    };
    drawing.split("\n\n").map(of_crate).collect()
}

/// The first name of each path that starts at `text`, which follows a `::`.
fn first_names(text: &str) -> Vec<&str> {
    let name = |text: &str| text.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap();
    if !text.starts_with('{') {
        return vec![&text[..name(text)]];
    }
    let (mut names, mut depth) = (Vec::new(), 0);
    for (at, letter) in text.char_indices() {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        match (letter, depth, text[at + letter.len_utf8()..].trim_start()) {
            (_, 0, _) => break,
            ('{' | ',', 1, rest) => names.push(&rest[..name(rest)]),
            _ => {}
        }
    }
    names
}

/// The modules from the crate's root down to the file.
fn modules_of(path: &str) -> Vec<&str> {
    path.trim_end_matches(".rs").split('/').filter(|part| *part != "mod").collect()
}

/// Each use of a module that is not in a lower layer, and each module that the page has wrong.
fn faults(sources: &Sources, layers: &BTreeMap<String, usize>) -> Vec<String> {
    let mut owners: BTreeMap<&str, &str> = layers.keys().map(|it| (&**it, &**it)).collect();
    for found in
        Regex::new(r"use (?:self::)?(\w+)::([^;]*;)").unwrap().captures_iter(&sources["lib.rs"])
    {
        let [module, names] = [1, 2].map(|at| found.get(at).unwrap().as_str());
        let words = names.split(|it: char| !it.is_alphanumeric() && it != '_');
        for word in words.filter(|_| layers.contains_key(module)) {
            owners.entry(word).or_insert(module);
        }
    }
    let (mut faults, mut seen) = (Vec::new(), BTreeSet::new());
    let start = Regex::new(r"\b(crate::|(?:super::)+)").unwrap();
    for (path, text) in
        sources.iter().filter(|(path, _)| !["lib.rs", "main.rs"].contains(&&***path))
    {
        let modules = modules_of(path);
        seen.insert(modules[0]);
        let Some(layer) = layers.get(modules[0]) else {
            faults.push(format!("{path} is in no layer"));
            continue;
        };
        let from_root = start.find_iter(text).filter(|found| {
            found.as_str() == "crate::" || found.as_str().matches("super").count() == modules.len()
        });
        let names = from_root.flat_map(|found| first_names(&text[found.end()..]));
        for &used in names.filter(|name| !name.is_empty()).filter_map(|name| owners.get(name)) {
            if used != modules[0] && layers[used] <= *layer {
                faults.push(format!("{path} uses `{used}`, which is not below it"));
            }
        }
    }
    let gone = layers.keys().filter(|module| !seen.contains(module.as_str()));
    faults.extend(gone.map(|module| format!("there is no module `{module}`")));
    faults.dedup();
    faults
}

#[test]
fn each_module_uses_only_the_layers_below_it() {
    let drawn = drawn_layers();
    assert!(drawn.len() >= 4, "the page draws {} crates", drawn.len());
    for (folder, layers) in drawn {
        let faults = faults(&sources(&folder), &layers);
        assert!(faults.is_empty(), "in {folder}: {faults:#?}");
    }
}

#[test]
fn a_planted_circle_is_found_however_it_is_spelt() {
    let (folder, layers) = drawn_layers().into_iter().find(|it| it.0 == "translator/src").unwrap();
    for (file, planted, used) in [
        ("reflect/usage.rs", "use crate::passes::prune;", "passes"),
        ("reflect/usage.rs", "use crate::{spirv::{Id, Spirv}, passes};", "passes"),
        ("reflect/usage.rs", "fn f() { super::super::passes::prune::run() }", "passes"),
        ("back/mod.rs", "use super::emit::emit;", "emit"),
        ("passes/isolate.rs", "use crate::{Entry, Front};", "front"),
    ] {
        let mut sources = sources(&folder);
        sources.get_mut(file).unwrap().push_str(planted);
        assert_eq!(
            faults(&sources, &layers),
            [format!("{file} uses `{used}`, which is not below it")]
        );
    }
}

/// Of the baker's code, only these modules and the team's wire formats enter a cache key.
#[test]
fn the_code_that_shapes_records_uses_no_other() {
    let sources = sources("baker/src");
    let (_, layers) = drawn_layers().into_iter().find(|it| it.0 == "baker/src").unwrap();
    let keyed = ["files", "spawn", "metal", "job", "worker"];
    // Every other module is lifted to the top, where nothing may use it.
    let lifted = |(module, layer): (String, usize)| {
        let layer = if keyed.contains(&&*module) { layer } else { 0 };
        (module, layer)
    };
    let mut faults = faults(&sources, &layers.into_iter().map(lifted).collect());
    faults.retain(|fault| keyed.iter().any(|module| fault.starts_with(module)));
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn only_the_front_ends_name_a_language_and_only_the_back_ends_a_target() {
    let rules = [
        ("Language", r"front/"),
        // DXC's own output is DXIL, and SDL has a rule for each API.
        ("Target", r"back/\w+/|front/hlsl/direct\.rs|preset/"),
    ];
    for (name, folders) in rules {
        let [named, allowed] = [format!(r"\b{name}::[A-Z][a-z]"), format!("^({folders})")]
            .map(|pattern| Regex::new(&pattern).unwrap());
        for (path, text) in sources("translator/src") {
            assert!(allowed.is_match(&path) || !named.is_match(&text), "{path} names a {name}");
        }
    }
}
