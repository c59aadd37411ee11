//! Hashes a crate's code in its build script, so that cache keys change when the code does.
//!
//! Comments, doc comments, formatting and `#[cfg(test)]` modules are left out, because they cannot
//! change an output. This crate is an inner part of bake, and may change in any release.

use std::error::Error;
use std::fs;
use std::path::Path;

use proc_macro2::TokenTree::{self, Group, Ident, Punct};
use proc_macro2::{Delimiter, Spacing, TokenStream};

#[cfg(test)]
mod tests;

/// Hashes the `.rs` and `.toml` files at or below `paths`, which start at `root`, and asks cargo to
/// rerun the build script when one changes. A missing path is an error.
pub fn hash(root: &Path, paths: &[&str]) -> Result<String, Box<dyn Error>> {
    let (mut files, mut test_modules) = (Vec::new(), Vec::new());
    for path in paths {
        println!("cargo::rerun-if-changed={path}");
        for entry in walkdir::WalkDir::new(root.join(path)).sort_by_file_name() {
            let path = entry?.into_path();
            let read = || fs::read_to_string(&path).map(|text| text.replace("\r\n", "\n"));
            let mut tests = Vec::new();
            let code = match path.extension().and_then(|extension| extension.to_str()) {
                Some("rs") => code_of(read()?.parse()?, &mut tests),
                Some("toml") => {
                    read()?.split_inclusive('\n').filter(|line| !line.starts_with('#')).collect()
                }
                // Editors and file managers leave other files about, which differ between machines.
                _ => continue,
            };
            let is_root = ["mod.rs", "lib.rs"].iter().any(|name| path.ends_with(name));
            let folder = if is_root { path.with_file_name("") } else { path.with_extension("") };
            test_modules.extend(tests.iter().map(|name| folder.join(name)));
            files.push((path, code));
        }
    }
    let mut hasher = blake3::Hasher::new();
    for (path, code) in files {
        if !test_modules.iter().any(|module| path.with_extension("").starts_with(module)) {
            let name = path.strip_prefix(root)?.to_string_lossy().replace('\\', "/");
            hasher.update(format!("{name}\0{code}\0").as_bytes());
        }
    }
    Ok(hasher.finalize().to_hex()[..32].into())
}

/// The tokens as text. `tests` gets the name of each test module.
fn code_of(tokens: TokenStream, tests: &mut Vec<String>) -> String {
    let (tokens, mut code) = (Vec::from_iter(tokens), String::new());
    let mut rest = &tokens[..];
    while let [first, others @ ..] = rest {
        rest = match rest {
            // The lexer turns a doc comment into `#[doc = "..."]` or `#![doc = "..."]`.
            [Punct(it), Group(body), after @ ..]
            | [Punct(it), Punct(_), Group(body), after @ ..]
                if it.as_char() == '#' && body.to_string().starts_with("[doc =") =>
            {
                after
            }
            [Punct(_), Group(condition), Ident(keyword), Ident(name), _body, after @ ..]
                if keyword == "mod" && condition.to_string().replace(' ', "") == "[cfg(test)]" =>
            {
                tests.push(name.to_string());
                after
            }
            _ => {
                code += &text_of(first, others.first());
                others
            }
        };
    }
    code
}

fn text_of(token: &TokenTree, next: Option<&TokenTree>) -> String {
    let is_comma = |token: &TokenTree| matches!(token, Punct(it) if it.as_char() == ',');
    match token {
        Group(group) => {
            let (inner, kind) = (code_of(group.stream(), &mut Vec::new()), group.delimiter());
            // rustfmt ends a wrapped list with a comma, which matters only in `(x,)`.
            let commas = group.stream().into_iter().filter(is_comma).count();
            let may_be_tuple = kind == Delimiter::Parenthesis && commas == 1;
            let trimmed = inner.strip_suffix(", ").filter(|_| !may_be_tuple);
            format!("{kind:?}({}) ", trimmed.unwrap_or(&inner))
        }
        // `&&` is not `& &`.
        Punct(it) if it.spacing() == Spacing::Joint && !next.is_some_and(is_comma) => {
            it.to_string()
        }
        _ => format!("{token} "),
    }
}
