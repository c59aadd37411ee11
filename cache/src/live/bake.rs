//! One bake as a game sees it: an index, and the blobs that it names.

use std::path::PathBuf;

use bake_interface::{Reflection, Target};

use crate::format::Hash;
use crate::format::blob::Blob;
use crate::format::index::{EntryPoint, Index, State, VariantNumber, named_choices};
use crate::lookup::Query;
use crate::used::Use;
use crate::{Diagnostic, Error, Output, Shader};

/// Gives the blobs of one index, for as long as it lives.
pub trait Blobs: Send + Sync {
    /// Unpacked and checked.
    fn read(&self, blob: &Blob) -> Result<Vec<u8>, Error>;
    fn check(&self, blob: &Blob) -> Result<(), Error>;
}

pub struct Bake {
    pub index: Index,
    pub blobs: Box<dyn Blobs>,
    /// Names the index in errors.
    pub path: PathBuf,
}

/// What a bake has for one output of an entry point that it knows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Found {
    /// The code and the reflection, as indices into the blobs.
    Baked([u32; 2]),
    Failed,
    Skipped,
    Excluded,
    NoTarget,
    /// A watcher would bake it, if it were asked.
    Unbaked,
}

impl Bake {
    pub fn watcher(&self) -> Option<u64> {
        Some(self.index.notes.partial.as_ref()?.watcher?.id)
    }

    /// The entry point and variant that `query` names.
    pub fn resolve(&self, query: &Query) -> Result<(&EntryPoint<u32>, VariantNumber), Error> {
        let Some(entry) = self.index.entry(query.name, query.entry) else {
            let names = self.index.entries.iter().map(|other| (&*other.name, &*other.entry));
            return Err(query.no_entry("cache", names.collect()));
        };
        Ok((entry, query.number(&entry.axes)?))
    }

    /// The entry point and variant that a watcher would bake for `used`, whose axes may be older.
    pub fn nearest(&self, used: &Use) -> Option<(&EntryPoint<u32>, VariantNumber)> {
        let entry = self.index.entry(&used.name, &used.entry)?;
        Some((entry, used.number(&entry.axes)?))
    }

    pub fn found(&self, entry: &EntryPoint<u32>, variant: VariantNumber, target: Target) -> Found {
        let Some(list) = entry.targets.iter().find(|list| list.target == target.name()) else {
            return Found::NoTarget;
        };
        let place = list.variants.binary_search_by_key(&variant, |&(number, _)| number);
        match place.map(|place| list.variants[place].1) {
            Ok(State::Baked { code, reflection } | State::Outdated { code, reflection }) => {
                Found::Baked([code, reflection])
            }
            Ok(State::Failed) => Found::Failed,
            Ok(State::Skipped) => Found::Skipped,
            Err(_) if self.excludes(entry, variant) => Found::Excluded,
            Err(_) if self.is_unplanned(&entry.name) => Found::Failed,
            Err(_) => Found::Unbaked,
        }
    }

    /// Whether the shader failed before its entry points were known.
    pub fn is_unplanned(&self, name: &str) -> bool {
        self.index.entry(name, "").is_some()
    }

    /// For a variant that the index lacks.
    fn excludes(&self, entry: &EntryPoint<u32>, variant: VariantNumber) -> bool {
        let Some(partial) = &self.index.notes.partial else { return true };
        let rules = partial.exclusions.get(&(entry.name.clone(), entry.entry.clone()));
        let named = named_choices(&entry.axes, variant);
        rules.into_iter().flatten().any(|rule| rule.excludes(&named))
    }

    pub fn hashes(&self, blobs: [u32; 2]) -> [Hash; 2] {
        blobs.map(|number| self.index.blobs[number as usize].hash)
    }

    /// The shader, or else the error of a look-up.
    pub fn shader(
        &self,
        query: &Query,
        entry: &EntryPoint<u32>,
        variant: VariantNumber,
    ) -> Result<Shader, Error> {
        let described = || query.described(&entry.axes, variant);
        Err(match self.found(entry, variant, query.target) {
            Found::Baked(blobs) => return self.read(blobs),
            Found::Failed => query.failed(described()),
            Found::Skipped => query.skipped(described()),
            Found::Excluded => {
                Error::NotFound { message: described() + " is excluded in bake.toml" }
            }
            Found::NoTarget => query.no_target(entry.targets.iter().map(|list| &*list.target)),
            Found::Unbaked => {
                let cure = "run `bake`, or `bake watch --on-demand` and `request` it";
                Error::NotBaked { message: format!("{} is not baked yet; {cure}", described()) }
            }
        })
    }

    fn read(&self, blobs: [u32; 2]) -> Result<Shader, Error> {
        let [code, reflection] = blobs.map(|number| &self.index.blobs[number as usize]);
        let reflection: Reflection = serde_json::from_slice(&self.blobs.read(reflection)?)
            .map_err(|_| Error::damaged(&self.path))?;
        Ok(Shader::new(&self.blobs.read(code)?, Some(code.hash), reflection.into()))
    }

    /// The errors that are about this variant. If it fails for another's sake, that is all of them.
    pub fn errors_of(&self, name: &str, entry: &str, variant: VariantNumber) -> Vec<Diagnostic> {
        let notes = &self.index.notes;
        let causes = notes.partial.iter().flat_map(|partial| &partial.causes);
        let own = causes.filter(|cause| cause.is_about(name, entry, variant));
        let own = Vec::from_iter(own.filter_map(|cause| notes.errors.get(cause.error)).cloned());
        if own.is_empty() { notes.errors.clone() } else { own }
    }

    pub fn verify(&self) -> Result<(), Error> {
        self.index.blobs.iter().try_for_each(|blob| self.blobs.check(blob))
    }

    pub fn outputs(&self) -> impl Iterator<Item = Output<'_>> {
        let baked = self.index.outputs().filter(|(.., state)| state.blobs().is_some());
        baked.map(|(entry, target, variant, _)| Output {
            name: &entry.name,
            entry: &entry.entry,
            variant: named_choices(&entry.axes, variant),
            target,
        })
    }
}
