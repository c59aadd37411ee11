//! The hashes of an install's files, by which the next install knows that it has nothing to do.
//!
//! The receipt has the archive's hash on its first line, and then `HASH  NAME` for each file.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::Release;

const NAME: &str = "receipt.txt";

pub fn write(folder: &Path, release: &Release, names: &[String]) -> io::Result<()> {
    fs::write(folder.join(NAME), text(folder, release, names.iter().map(String::as_str))?)
}

/// Whether `folder` has this release, with every file as it was unpacked.
pub fn holds(folder: &Path, release: &Release) -> bool {
    let Ok(written) = fs::read_to_string(folder.join(NAME)) else { return false };
    let names = written.lines().filter_map(|line| Some(line.split_once("  ")?.1));
    let is_listed = |library: &&str| names.clone().any(|name| library.ends_with(name));
    release.libraries.iter().all(is_listed)
        && text(folder, release, names).is_ok_and(|now| now == written)
}

fn text<'a>(
    folder: &Path,
    release: &Release,
    names: impl Iterator<Item = &'a str>,
) -> io::Result<String> {
    let mut text = format!("{}\n", release.sha256);
    for name in names {
        text += &format!("{}  {name}\n", sha256(File::open(folder.join(name))?)?);
    }
    Ok(text)
}

pub fn sha256(file: impl Read) -> io::Result<String> {
    let (mut reader, mut hasher) = (BufReader::with_capacity(1 << 16, file), Sha256::new());
    while let bytes @ [_, ..] = reader.fill_buf()? {
        let length = bytes.len();
        hasher.update(bytes);
        reader.consume(length);
    }
    Ok(hex::encode(hasher.finalize()))
}
