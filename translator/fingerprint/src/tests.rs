use super::*;

const LIB: &str = "//! A crate.
mod inner;
/// A help text.
fn scale(a: u32, b: Option<u32>) -> (u32,) { say(\"// twice\", a && b, b?); (a * 2,) }
#[cfg(test)]
mod tests;
#[cfg(test)]
mod more { fn check() {} }
struct Fields { #[cfg(test)] probe: u8, kept: u8 }
";

const FILES: [(&str, &str); 7] = [
    ("Cargo.toml", "# A remark.\nversion = '1'\n"),
    ("src/lib.rs", LIB),
    ("src/tests.rs", "fn first() {}"),
    ("src/tests/cases.rs", "fn second() {}"),
    ("src/inner.rs", "mod tests; #[cfg(test)] mod trials;"),
    ("src/inner/tests.rs", "fn depth() {}"),
    ("src/inner/trials/mod.rs", "fn third() {}"),
];

fn hash_after(from: &str, to: &str) -> String {
    assert!(FILES.iter().any(|(_, text)| text.contains(from)), "no file has {from}");
    let root = tempfile::tempdir().unwrap();
    for (name, text) in FILES {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text.replace(from, to)).unwrap();
    }
    hash(root.path(), &["Cargo.toml", "src"]).unwrap()
}

#[test]
fn comments_formatting_and_tests_keep_the_hash() {
    for (from, to) in [
        ("A crate.", "Another\n//! crate."),
        ("/// A help text.", "/** Other words. */"),
        ("/// A help text.", ""),
        ("mod inner;", "mod /* why */ inner; // And why."),
        ("A remark.", "Another.\n# And more."),
        ("\n", "\r\n"),
        ("(a: u32, b: Option<u32>)", "(\n    a: u32,\n    b: Option<u32>,\n)"),
        ("b?)", "b?,\n)"),
        ("kept: u8 }", "kept: u8,\n}"),
        ("check", "other"),
        ("first", "other"),
        ("second", "other"),
        ("third", "other"),
    ] {
        assert_eq!(hash_after(from, to), hash_after("", ""), "{from} to {to}");
    }
}

#[test]
fn code_and_strings_change_the_hash() {
    for (from, to) in [
        ("* 2", "* 3"),
        ("// twice", "// thrice"),
        ("// twice", "//  twice"),
        ("&&", "& &"),
        ("(a * 2,)", "(a * 2)"),
        ("(a * 2,)", "[a * 2,]"),
        ("mod inner;", "#[cfg(unix)] mod inner;"),
        ("#[cfg(test)]\nmod more", "#[cfg(not(test))]\nmod more"),
        ("kept", "other"),
        ("depth", "other"),
        ("'1'", "'2'"),
    ] {
        assert_ne!(hash_after(from, to), hash_after("", ""), "{from} to {to}");
    }
}

#[test]
fn a_missing_path_is_an_error() {
    assert!(hash(tempfile::tempdir().unwrap().path(), &["src"]).is_err());
}
