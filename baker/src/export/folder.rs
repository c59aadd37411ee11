//! Writes and removes one output's files, and no file of the user's.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use bake_cache::write::{Hash, State, Store};
use bake_interface::Reflection;

use crate::files;
use crate::outputs::export_list::{json_of, library_of, names_of};
use crate::outputs::{Draft, Outputs};

pub struct Folder<'a> {
    pub path: &'a Path,
    pub store: &'a Store,
    pub outputs: &'a Outputs,
    /// What any project has exported here. A Metal library is listed as its text.
    pub listed: HashSet<String>,
}

/// An output whose paths may be written.
pub struct File {
    name: String,
    /// For MSL, the name of the text if this is a library, and the other way round.
    other_form: Option<String>,
    code: Hash,
    reflection: Hash,
}

impl File {
    pub fn names(self) -> [String; 2] {
        [json_of(&self.name), self.name]
    }
}

impl Folder<'_> {
    pub fn holds(&self, name: &str) -> bool {
        names_of(name).any(|name| self.path.join(name).is_file())
    }

    /// A user's own file, such as a library compiled from the text, has no reflection beside it.
    fn is_ours(&self, name: &str) -> bool {
        let reflection = || files::read(&self.path.join(json_of(name))).ok().flatten();
        self.listed.contains(name)
            || reflection().is_some_and(|json| serde_json::from_slice::<Reflection>(&json).is_ok())
    }

    fn blob(&self, hash: &Hash) -> io::Result<Vec<u8>> {
        self.store.blob(hash).ok_or_else(|| io::Error::other("the cache is damaged; bake again"))
    }

    fn reflection(&self, hash: &Hash) -> io::Result<Reflection> {
        Ok(serde_json::from_slice(&self.blob(hash)?)?)
    }

    pub fn check(&self, name: &str, state: State<Hash>) -> io::Result<File> {
        let State::Baked { code, reflection } = state else {
            return Err(io::Error::other("it is not baked"));
        };
        let (name, other_form) = match library_of(name) {
            Some(library) if self.reflection(&reflection)?.metallib.is_some() => {
                (library, Some(name.into()))
            }
            library => (name.into(), library),
        };
        let is_ours = self.is_ours(&name);
        for path in [&name, &json_of(&name)].map(|name| self.path.join(name)) {
            self.outputs.check_free(&path)?;
            let is_same = || files::read(&path).ok().flatten() == self.store.blob(&code);
            let is_foreign =
                |old: fs::Metadata| !old.is_file() || !is_ours && old.len() > 0 && !is_same();
            if path.metadata().is_ok_and(is_foreign) {
                let name = path.file_name().unwrap_or_default().display();
                return Err(io::Error::other(format!(
                    "bake did not write {name}; move it away, or give the shader another `name`"
                )));
            }
        }
        Ok(File { name, other_form, code, reflection })
    }

    /// An unchanged file keeps its time, so that build systems downstream stay idle.
    pub fn write(&self, file: &File) -> io::Result<()> {
        let json = serde_json::to_string_pretty(&self.reflection(&file.reflection)?)? + "\n";
        // Both are written before either is renamed, so that a full disk leaves a pair that fits.
        let drafts = [
            Draft::new(&self.path.join(json_of(&file.name)), json.as_bytes())?,
            Draft::new(&self.path.join(&file.name), &self.blob(&file.code)?)?,
        ];
        drafts.into_iter().flatten().try_for_each(Draft::finish)?;
        file.other_form.iter().try_for_each(|name| self.remove_form(name))
    }

    /// Removes an old output, which would pass for its source's code, and any folder that this empties.
    pub fn remove(&self, name: &str) -> io::Result<()> {
        if !self.holds(name) {
            return Ok(());
        }
        library_of(name).iter().try_for_each(|library| self.remove_form(library))?;
        self.remove_form(name)?;
        let mut inner = Path::new(name).ancestors().skip(1).filter(|it| *it != Path::new(""));
        let _ = inner.try_for_each(|inner| fs::remove_dir(self.path.join(inner)));
        Ok(())
    }

    fn remove_form(&self, name: &str) -> io::Result<()> {
        let paths = [name, &json_of(name)].map(|name| self.path.join(name));
        if !paths[1].is_file() || !self.is_ours(name) {
            return Ok(());
        }
        let is_free = |path: &&PathBuf| path.is_file() && self.outputs.check_free(path).is_ok();
        paths.iter().filter(is_free).try_for_each(fs::remove_file)
    }
}
