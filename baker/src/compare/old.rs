//! The shaders that a host has today: a folder of files from any compiler, or an archive.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use bake_cache::Library;
use bake_interface::{Reflection, Target};
use bake_translator::target_of_code;
use rayon::prelude::*;
use walkdir::WalkDir;

use super::code::Code;
use crate::files;
use crate::report::label;
use crate::shadermake_blob::{self, Macros};

#[derive(Default)]
pub struct Old {
    pub files: Vec<OldFile>,
    /// A message for each file that could not be read.
    pub errors: Vec<String>,
    archive: Option<Library>,
}

pub struct OldFile {
    /// Its path inside the folder, with `/`, or an archive's name for it.
    pub path: String,
    pub target: Target,
    /// Its key, if it is one permutation in a blob of ShaderMake's.
    pub macros: Option<Macros>,
    pub origin: Origin,
}

pub enum Origin {
    Folder(Box<Code>),
    /// Its code is unpacked when it is compared, since an archive may be vast.
    Archive {
        name: String,
        entry: String,
        variant: Vec<(String, String)>,
    },
}

/// A whole file, or one of its entry points. Both are indices.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct OldShader {
    pub file: usize,
    pub entry: Option<usize>,
}

impl Old {
    /// `targets` are those to keep, unless it is empty.
    pub fn read(path: &Path, targets: &[Target]) -> Result<Self, String> {
        let is_wanted = |it| it != Target::Msl && (targets.is_empty() || targets.contains(&it));
        match path.metadata() {
            Ok(found) if found.is_dir() => Ok(Self::of_folder(path, is_wanted)),
            Ok(found) if found.is_file() => {
                Self::of_archive(path, is_wanted).map_err(|error| error.to_string())
            }
            Ok(_) => Err(format!("{} is neither a folder nor an archive", path.display())),
            Err(error) => Err(format!("cannot read {}: {error}", path.display())),
        }
    }

    fn of_archive(
        path: &Path,
        is_wanted: impl Fn(Target) -> bool,
    ) -> Result<Self, bake_cache::Error> {
        let archive = Library::open(path)?;
        archive.verify()?;
        let file = |bake_cache::Output { name, entry, variant, target, .. }| OldFile {
            path: label(name, entry, variant.iter().copied()),
            target,
            macros: None,
            origin: Origin::Archive {
                name: name.into(),
                entry: entry.into(),
                variant: variant.iter().map(|&(axis, value)| (axis.into(), value.into())).collect(),
            },
        };
        let files = archive.outputs().filter(|it| is_wanted(it.target)).map(file).collect();
        Ok(Self { files, errors: Vec::new(), archive: Some(archive) })
    }

    fn of_folder(folder: &Path, is_wanted: impl Fn(Target) -> bool + Sync) -> Self {
        let (mut old, mut paths) = (Self::default(), Vec::new());
        let is_hidden = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".");
        let walk = WalkDir::new(folder).sort_by_file_name().into_iter();
        for found in walk.filter_entry(|it| it.depth() == 0 || !is_hidden(it.file_name())) {
            match found {
                // This follows a link to a file, and passes over pipes and devices.
                Ok(found) if found.path().is_file() => paths.push(found.into_path()),
                Ok(_) => {}
                Err(error) => old.errors.push(error.to_string()),
            }
        }
        let read = |path: &std::path::PathBuf| {
            let unreadable = |why| format!("cannot read {}: {why}", path.display());
            let codes = read_file(path, &is_wanted).map_err(unreadable)?;
            let parts = path.strip_prefix(folder).unwrap_or(path).iter();
            let path = Vec::from_iter(parts.map(|it| it.to_string_lossy())).join("/");
            let file = |(macros, code): (_, Code)| {
                let (path, target) = (path.clone(), code.contract.target);
                OldFile { path, target, macros, origin: Origin::Folder(Box::new(code)) }
            };
            Ok(Vec::from_iter(codes.into_iter().map(file)))
        };
        for file in paths.par_iter().map(read).collect::<Vec<_>>() {
            match file {
                Ok(file) => old.files.extend(file),
                Err(error) => old.errors.push(error),
            }
        }
        old
    }

    pub fn targets(&self) -> BTreeSet<Target> {
        self.files.iter().map(|file| file.target).collect()
    }

    pub fn label(&self, shader: OldShader) -> String {
        let file = &self.files[shader.file];
        let entry = match (&file.origin, shader.entry) {
            (Origin::Folder(code), Some(entry)) if code.contract.entries.len() > 1 => {
                format!(":{}", code.contract.entries[entry].name)
            }
            _ => String::new(),
        };
        let macros = file.macros.iter().flatten().map(|(name, value)| format!(" {name}={value}"));
        format!("{}{entry}{}", file.path, String::from_iter(macros))
    }

    pub fn with_code<T>(&self, file: usize, look: impl FnOnce(&Code) -> T) -> Result<T, String> {
        let OldFile { path, target, origin, .. } = &self.files[file];
        let (name, entry, variant) = match origin {
            Origin::Folder(code) => return Ok(look(code)),
            Origin::Archive { name, entry, variant } => (name, entry, variant),
        };
        let archive = self.archive.as_ref().expect("the file is from an archive");
        let variant = Vec::from_iter(variant.iter().map(|(axis, value)| (&**axis, &**value)));
        let shader = archive.find(name, entry, &variant, *target).map_err(|it| it.to_string())?;
        let code = Code::read(shader.code(), Some(shader.reflection().clone()));
        let code = code.and_then(|code| code.ok_or("it is not code".into()));
        code.map(|code| look(&code))
            .map_err(|why| format!("cannot read {path} in the archive: {why}"))
    }
}

/// The file's code for the wanted targets: none if it is no shader, and several if it is a blob.
fn read_file(
    path: &Path,
    is_wanted: impl Fn(Target) -> bool,
) -> Result<Vec<(Option<Macros>, Code)>, String> {
    let mut start = Vec::new();
    let read_start = |file: File| file.take(4).read_to_end(&mut start);
    File::open(path).and_then(read_start).map_err(|error: io::Error| error.to_string())?;
    let bytes = || files::read(path).map(Option::unwrap_or_default).map_err(|it| it.to_string());
    let has_extension = |it: &Target| path.extension() == Some(it.extension().as_ref());
    match target_of_code(&start) {
        Some(target) if is_wanted(target) => {
            let code = Code::read(&bytes()?, exported_reflection(path, target))?;
            Ok(Vec::from_iter(code.map(|code| (None, code))))
        }
        None if start == shadermake_blob::MAGIC => {
            let (bytes, mut codes) = (bytes()?, Vec::new());
            for (macros, code) in
                shadermake_blob::permutations(&bytes).ok_or("the blob is damaged")?
            {
                if is_wanted(target_of_code(code).ok_or("the blob holds no SPIR-V or DXIL")?) {
                    codes.extend(Code::read(code, None)?.map(|code| (Some(macros), code)));
                }
            }
            Ok(codes)
        }
        None if Target::ALL.iter().any(|it| is_wanted(*it) && has_extension(it)) => {
            Err("it does not start as SPIR-V or DXIL does".into())
        }
        _ => Ok(Vec::new()),
    }
}

/// What `bake export` wrote beside the file, if it did.
fn exported_reflection(path: &Path, target: Target) -> Option<Reflection> {
    let json = files::read(&path.with_added_extension("json")).ok()??;
    let reflection: Reflection = serde_json::from_slice(&json).ok()?;
    (reflection.version > 0 && reflection.target == target).then_some(reflection)
}
