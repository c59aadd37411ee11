//! Turns users' names into identifiers.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};

/// Gives each thing of a scope an identifier of its own.
///
/// Where several fold to one, all get a suffix. If the first kept the plain one, adding a shader
/// could hand it to another without a word.
#[derive(Default)]
pub struct Names(RefCell<HashMap<(String, String), BTreeSet<String>>>);

impl Names {
    /// Runs `write` until it has met every clash.
    pub fn settle<T>(write: impl Fn(&Self) -> T) -> T {
        let names = Self::default();
        let claims = || names.0.borrow().values().map(BTreeSet::len).sum::<usize>();
        loop {
            let before = claims();
            let written = write(&names);
            if claims() == before {
                return written;
            }
        }
    }

    /// `identity` tells this thing from every other of the scope.
    pub fn claim(&self, scope: &str, mut wanted: String, identity: &str) -> String {
        let mut claims = self.0.borrow_mut();
        loop {
            let claimants = claims.entry((scope.into(), wanted.clone())).or_default();
            claimants.insert(identity.into());
            if claimants.len() == 1 {
                return wanted;
            }
            let hash = blake3::hash(identity.as_bytes()).to_hex();
            wanted = format!("{}_{}", wanted.trim_end_matches('_'), &hash[..6]);
        }
    }
}

pub fn snake(name: &str) -> String {
    with_first_letter(ascii(name).to_snake_case(), "n")
}

pub fn shouty(name: &str) -> String {
    with_first_letter(ascii(name).to_shouty_snake_case(), "N")
}

pub fn camel(name: &str) -> String {
    with_first_letter(ascii(name).to_upper_camel_case(), "N")
}

/// An axis's value: `HIGH` gives `High`, and `-0.5` gives `NMinus0_5`.
pub fn value(text: &str) -> String {
    match text.chars().all(|letter| letter.is_ascii_digit() || ".-".contains(letter)) {
        true => format!("N{}", text.replace('-', "Minus").replace('.', "_")),
        false => camel(text),
    }
}

fn ascii(name: &str) -> String {
    name.replace(|letter: char| !letter.is_ascii(), " ")
}

fn with_first_letter(word: String, letter: &str) -> String {
    let has_one = word.starts_with(|first: char| first.is_ascii_alphabetic());
    if has_one { word } else { format!("{letter}{word}") }
}

/// `reserved` is a list of words with spaces between them.
pub fn avoiding(reserved: &str, word: String) -> String {
    if reserved.split_ascii_whitespace().any(|other| other == word) { word + "_" } else { word }
}
