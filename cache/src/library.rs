//! An open cache.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use bake_interface::Target;

use crate::format::blob::Pack;
use crate::format::index::{self, Index};
use crate::{Error, Shader, lookup};

/// The shaders of one bake. A bake that runs later, or meanwhile, does not disturb it; open the
/// folder again to see what that made.
pub struct Library {
    index_path: PathBuf,
    index: Index,
    packs: BTreeMap<u32, Pack>,
}

/// The name of one output, as [`Library::find`] takes it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output<'a> {
    /// The shader's name.
    pub name: &'a str,
    /// The entry point's name in the source.
    pub entry: &'a str,
    /// Every axis and its value, in the order of `bake.toml`.
    pub variant: Vec<(&'a str, &'a str)>,
    /// The target.
    pub target: Target,
}

impl Library {
    /// Opens a `.bake` folder. It writes nothing and takes no lock.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = folder.as_ref();
        let index_path = folder.join(index::FILE);
        let bytes = fs::read(&index_path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => {
                Error::NoCache { path: folder.into() }
            }
            _ => Error::io(&index_path)(error),
        })?;
        let index = Index::decode(&bytes, &index_path)?;
        let numbers: BTreeSet<u32> = index.blobs.iter().map(|blob| blob.pack).collect();
        let packs = numbers.into_iter().map(|number| Ok((number, Pack::open(folder, number)?)));
        Ok(Self { packs: packs.collect::<Result<_, Error>>()?, index_path, index })
    }

    /// Reads, checks and unpacks one output.
    ///
    /// `variant` pairs axes with values, in any order, and an axis that it leaves out has its
    /// default. `false` and `true` may be spelled so, or as `0` and `1`.
    pub fn find(
        &self,
        name: &str,
        entry: &str,
        variant: &[(&str, &str)],
        target: Target,
    ) -> Result<Shader, Error> {
        let [code, reflection] = lookup::find(&self.index.entries, name, entry, variant, target)?
            .map(|number| &self.index.blobs[number as usize]);
        let json = self.packs[&reflection.pack].read(reflection)?;
        let reflection =
            serde_json::from_slice(&json).map_err(|_| Error::damaged(&self.index_path))?;
        Ok(Shader::new(&self.packs[&code.pack].read(code)?, code.hash, reflection))
    }

    /// Every output that [`find`](Self::find) can give, by name and then entry.
    pub fn outputs(&self) -> impl Iterator<Item = Output<'_>> {
        self.index.entries.iter().flat_map(|entry| {
            let known = entry.targets.iter().filter_map(|outputs| {
                Some((outputs.target.parse::<Target>().ok()?, &outputs.variants))
            });
            known.flat_map(move |(target, variants)| {
                let baked = variants.iter().filter(|(_, state)| state.blobs().is_some());
                baked.map(move |&(variant, _)| Output {
                    name: &entry.name,
                    entry: &entry.entry,
                    variant: index::named_choices(&entry.axes, variant),
                    target,
                })
            })
        })
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Library").field("index", &self.index_path).finish_non_exhaustive()
    }
}
