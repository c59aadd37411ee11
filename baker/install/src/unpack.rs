//! Takes the libraries and the licences out of a release's archive.
//!
//! Each is written straight into one folder under its own name, so no path in the archive decides
//! where a file goes.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use crate::{Error, Release};

/// Gives the names of the files, which together may have `most_bytes`.
pub fn unpack(
    release: &Release,
    archive: &File,
    folder: &Path,
    most_bytes: u64,
) -> Result<Vec<String>, Error> {
    let (mut names, mut left) = (BTreeSet::new(), most_bytes);
    let mut keep = |path: &str, contents: &mut dyn Read| {
        let Some(name) = wanted_name(release, path) else { return Ok(()) };
        let mut file = File::create(folder.join(&name))?;
        let length = io::copy(&mut contents.take(left.saturating_add(1)), &mut file)?;
        let too_large = || io::Error::other(format!("it holds more than {most_bytes} bytes"));
        left = left.checked_sub(length).ok_or_else(too_large)?;
        names.insert(name);
        file.sync_all()
    };
    let read = if release.file.ends_with(".zip") { read_zip } else { read_tar };
    let fault = |reason| Error::Unpack { file: release.file.into(), reason };
    read(archive, &mut keep).map_err(|error| fault(error.to_string()))?;
    match release.libraries.iter().find(|path| !names.contains(file_name(path))) {
        Some(missing) => Err(fault(format!("it has no file {missing}"))),
        None => Ok(Vec::from_iter(names)),
    }
}

/// Is given each plain file's path and contents.
type Visit<'a> = &'a mut dyn FnMut(&str, &mut dyn Read) -> io::Result<()>;

fn read_zip(archive: &File, visit: Visit) -> io::Result<()> {
    let mut archive = zip::ZipArchive::new(BufReader::new(archive))?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        if entry.is_file() {
            let path = String::from_utf8_lossy(entry.name_raw()).into_owned();
            visit(&path, &mut entry)?;
        }
    }
    Ok(())
}

fn read_tar(archive: &File, visit: Visit) -> io::Result<()> {
    for entry in tar::Archive::new(flate2::read::MultiGzDecoder::new(archive)).entries()? {
        let mut entry = entry?;
        if entry.header().entry_type().is_file() {
            let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            visit(&path, &mut entry)?;
        }
    }
    Ok(())
}

/// Archives made on Windows may have `\`, and others a leading `./` or one enclosing folder.
fn wanted_name(release: &Release, path: &str) -> Option<String> {
    let path = format!("/{}", path.replace('\\', "/"));
    let name = file_name(&path);
    let is_library = release.libraries.iter().any(|library| path.ends_with(&format!("/{library}")));
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let is_licence = ["license", "licence", "thirdpartynotice"]
        .iter()
        .any(|start| name.to_ascii_lowercase().starts_with(start));
    (is_library || is_licence && is_plain).then(|| name.into())
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
