//! Writes and removes one output's files, and no file of the user's.

use std::path::{Path, PathBuf};
use std::{fs, io};

use bake_cache::write::{Hash, Store};
use bake_interface::Reflection;

use super::files::{Content, Planned};
use super::shadermake;
use crate::files;
use crate::outputs::export_list::{Files, Mark, json_of, library_of, names_of};
use crate::outputs::{Draft, Outputs};
use crate::shadermake_blob;

pub struct Folder<'a> {
    pub path: &'a Path,
    pub store: &'a Store,
    pub outputs: &'a Outputs,
    /// What any project has exported here. A Metal library is listed as its text.
    pub listed: Files,
    pub writes_reflections: bool,
}

/// An output whose paths may be written.
pub struct File<'a> {
    name: String,
    /// For MSL, the name of the text if this is a library, and the other way round.
    other_form: Option<String>,
    pub listed_as: String,
    content: &'a Content,
    /// `None` if none is written.
    reflection: Option<Hash>,
    pub mark: Option<Mark>,
}

impl File<'_> {
    pub fn names(&self) -> impl Iterator<Item = String> + use<> {
        self.reflection.map(|_| json_of(&self.name)).into_iter().chain([self.name.clone()])
    }
}

impl Folder<'_> {
    pub fn holds(&self, name: &str) -> bool {
        names_of(name).any(|name| self.path.join(name).is_file())
    }

    /// A user's own file, such as a library compiled from the text, has no reflection beside it.
    fn is_ours(&self, name: &str) -> bool {
        self.listed.contains_key(name) || self.has_reflection(name)
    }

    /// Every key of a reflection has a default, so the user's own JSON would parse as one too.
    fn has_reflection(&self, name: &str) -> bool {
        let json = files::read(&self.path.join(json_of(name))).ok().flatten().unwrap_or_default();
        let keys = ["version", "target", "stage", "language", "compiler", "entry_point"];
        let json: serde_json::Value = serde_json::from_slice(&json).unwrap_or_default();
        keys.iter().all(|key| json.get(key).is_some())
    }

    /// Whether the file has the bytes that an export gave the one listed as `name`.
    fn is_as_written(&self, name: &str, path: &Path) -> bool {
        let mark = self.listed.get(name).and_then(Option::as_ref);
        mark.is_some_and(|mark| fs::read(path).is_ok_and(|bytes| digest(&bytes) == mark.blake3))
    }

    fn blob(&self, hash: &Hash) -> io::Result<Vec<u8>> {
        self.store.blob(hash).ok_or_else(|| io::Error::other("the cache is damaged; bake again"))
    }

    fn reflection(&self, hash: &Hash) -> io::Result<Reflection> {
        Ok(serde_json::from_slice(&self.blob(hash)?)?)
    }

    fn bytes(&self, content: &Content) -> io::Result<Vec<u8>> {
        match content {
            Content::Code { code, .. } => self.blob(code),
            Content::Blob { permutations, array } => {
                let all = permutations.iter().map(|(key, code)| Ok((&**key, self.blob(code)?)));
                let blob = shadermake_blob::join(&all.collect::<io::Result<Vec<_>>>()?);
                Ok(match array {
                    Some(array) => shadermake::header(array, &blob).into(),
                    None => blob,
                })
            }
        }
    }

    pub fn check<'a>(&self, planned: &Planned, content: &'a Content) -> io::Result<File<'a>> {
        let Planned { name: listed, output, .. } = planned;
        let reflection = match content {
            Content::Code { reflection, .. } => Some(*reflection),
            Content::Blob { .. } => None,
        };
        let (name, other_form) = match (library_of(listed), reflection) {
            (Some(library), Some(it)) if self.reflection(&it)?.metallib.is_some() => {
                (library, Some(listed.clone()))
            }
            (library, _) => (listed.clone(), library),
        };
        let reflection = reflection.filter(|_| self.writes_reflections);
        let mark = (reflection.is_none() || listed != output).then(|| self.bytes(content));
        let mark = mark.transpose()?.map(|it| Mark { output: output.clone(), blake3: digest(&it) });
        let is_ours = self.is_ours(&name) || self.is_as_written(listed, &self.path.join(&name));
        let file = File { name, other_form, listed_as: listed.clone(), content, reflection, mark };
        let had_json = self.listed.get(&file.name).is_some_and(Option::is_none);
        let json =
            reflection.map(|_| (json_of(&file.name), had_json || self.has_reflection(&file.name)));
        for (path, is_ours) in [(file.name.clone(), is_ours)].into_iter().chain(json) {
            let path = self.path.join(path);
            self.outputs.check_free(&path)?;
            let is_same = || files::read(&path).ok().flatten() == self.bytes(content).ok();
            let is_foreign =
                |old: fs::Metadata| !old.is_file() || !is_ours && old.len() > 0 && !is_same();
            if path.metadata().is_ok_and(is_foreign) {
                let name = path.file_name().unwrap_or_default().display();
                return Err(io::Error::other(format!(
                    "bake did not write {name}; move it away, or give the shader another `name`"
                )));
            }
        }
        Ok(file)
    }

    /// An unchanged file keeps its time, so that build systems downstream stay idle.
    pub fn write(&self, file: &File) -> io::Result<()> {
        let json_path = self.path.join(json_of(&file.name));
        // Both are written before either is renamed, so that a full disk leaves a pair that fits.
        let mut drafts = Vec::new();
        if let Some(reflection) = &file.reflection {
            let json = serde_json::to_string_pretty(&self.reflection(reflection)?)? + "\n";
            drafts.push(Draft::new(&json_path, json.as_bytes())?);
        } else if self.has_reflection(&file.name) && self.outputs.check_free(&json_path).is_ok() {
            // An earlier export's would go stale.
            fs::remove_file(&json_path)?;
        }
        drafts.push(Draft::new(&self.path.join(&file.name), &self.bytes(file.content)?)?);
        drafts.into_iter().flatten().try_for_each(Draft::finish)?;
        let Some(other) = &file.other_form else { return Ok(()) };
        self.remove_form(other, &file.listed_as)
    }

    /// Removes an old output, which would pass for its source's code, and any folder that this empties.
    pub fn remove(&self, name: &str) -> io::Result<()> {
        if !self.holds(name) {
            return Ok(());
        }
        library_of(name).iter().try_for_each(|library| self.remove_form(library, name))?;
        self.remove_form(name, name)?;
        let mut inner = Path::new(name).ancestors().skip(1).filter(|it| *it != Path::new(""));
        let _ = inner.try_for_each(|inner| fs::remove_dir(self.path.join(inner)));
        Ok(())
    }

    fn remove_form(&self, name: &str, listed_as: &str) -> io::Result<()> {
        let paths = [name, &json_of(name)].map(|name| self.path.join(name));
        let is_marked = self.listed.get(listed_as).is_some_and(Option::is_some);
        let ours = match () {
            () if self.has_reflection(name) => &paths[..],
            () if is_marked && self.is_as_written(listed_as, &paths[0]) => &paths[..1],
            () if !is_marked && paths[1].is_file() && self.is_ours(name) => &paths[..],
            () => return Ok(()),
        };
        let is_free = |path: &&PathBuf| path.is_file() && self.outputs.check_free(path).is_ok();
        ours.iter().filter(is_free).try_for_each(fs::remove_file)
    }
}

fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].into()
}
