//! Hashes a crate's code in its build script, so that cache keys change when the code does.
//!
//! Comments, doc comments, formatting and `#[cfg(test)]` modules are left out, because they cannot
//! change an output. This crate is an inner part of bake, and may change in any release.

use std::error::Error;
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};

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

/// The tokens as text. `tests` gets the name of each test module that has a file of its own.
fn code_of(tokens: TokenStream, tests: &mut Vec<String>) -> String {
    use TokenTree::{Group, Ident, Punct};
    let (tokens, mut code) = (Vec::from_iter(tokens), String::new());
    let is_comma = |token: &TokenTree| matches!(token, Punct(it) if it.as_char() == ',');
    let mut rest = &tokens[..];
    loop {
        rest = match rest {
            [] => return code,
            // The lexer turns a doc comment into `#[doc = "..."]` or `#![doc = "..."]`.
            [Punct(mark), Group(body), after @ ..]
            | [Punct(mark), Punct(_), Group(body), after @ ..]
                if mark.as_char() == '#' && body.to_string().starts_with("[doc =") =>
            {
                after
            }
            [Punct(_), Group(condition), Ident(keyword), Ident(name), end, after @ ..]
                if keyword == "mod" && condition.to_string().replace(' ', "") == "[cfg(test)]" =>
            {
                tests.extend(matches!(end, Punct(_)).then(|| name.to_string()));
                after
            }
            [token, after @ ..] => {
                code += &match token {
                    Group(group) => {
                        let inner = code_of(group.stream(), &mut Vec::new());
                        // rustfmt ends a wrapped list with a comma, which matters only in `(x,)`.
                        let may_be_tuple = group.delimiter() == Delimiter::Parenthesis
                            && group.stream().into_iter().filter(is_comma).count() == 1;
                        let inner =
                            inner.strip_suffix(", ").filter(|_| !may_be_tuple).unwrap_or(&inner);
                        format!("{:?}({inner}) ", group.delimiter())
                    }
                    // `&&` is not `& &`.
                    Punct(it)
                        if it.spacing() == Spacing::Joint
                            && !after.first().is_some_and(is_comma) =>
                    {
                        it.to_string()
                    }
                    _ => format!("{token} "),
                };
                after
            }
        };
    }
}
