//! What a patch does to the archive that it is for.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bake_cache::write::archive::Summary;
use bake_cache::{Error, Library, Shader};
use bake_interface::Target;
use serde::Serialize;
use serde_json::json;

use super::{Printer, Refusal, Show, refusal};
use crate::report::{Message, aligned};

const GIVE_BASE: &str = "give `--base` for the archive, and again for each earlier patch";

/// How many of an entry point's outputs meet each fate.
#[derive(Default, Serialize)]
struct Row<'a> {
    name: &'a str,
    entry: &'a str,
    added: usize,
    changed: usize,
    removed: usize,
}

impl Printer<'_> {
    /// Lists the patch's changes, unless a part of one output is wanted. Gives the patched archive,
    /// if there is more to show of that.
    pub(super) fn of_patch(
        &self,
        path: &Path,
        asked: &[Target],
    ) -> Result<Option<Library>, Refusal> {
        let Show { base, reflection, code, preprocessed, .. } = self.show;
        let (patch, wants_part) =
            (Summary::open(path).map_err(refusal)?, *reflection || *code || *preprocessed);
        let bases = if base.is_empty() { bases_beside(path, &patch) } else { Some(base.clone()) };
        let Some(bases) = bases else {
            let lack = format!("the archive that {} is for is not beside it", path.display());
            if wants_part {
                return Err(Message::error(lack).with_help(GIVE_BASE).into());
            }
            self.print_contents(&patch)?;
            self.reporter.note(format!("{lack}; to see more, {GIVE_BASE}"));
            return Ok(None);
        };
        let mut new = mounted(&bases).map_err(refusal)?;
        new.mount(path).and_then(|()| new.verify()).map_err(refusal)?;
        if wants_part {
            return Ok(Some(new));
        }
        let old = mounted(&bases).map_err(refusal)?;
        let rows = self.changes(&old, &new, asked).map_err(refusal)?;
        let cells = |Row { name, entry, added, changed, removed }: &Row| {
            let counts = [added, changed, removed].map(usize::to_string);
            Vec::from_iter([format!("{name}:{entry}")].into_iter().chain(counts))
        };
        let heading = ["entry point", "added", "changed", "removed"].map(String::from).into();
        let table = aligned(&Vec::from_iter([heading].into_iter().chain(rows.iter().map(cells))));
        let bases = Vec::from_iter(bases.iter().map(|it| it.display().to_string()));
        let text = format!("a patch for {}\n{table}", bases.join(" with "));
        self.reporter.result(&text, json!({ "type": "patch", "bases": bases, "entries": rows }));
        Ok(None)
    }

    /// The code needs the base's dictionaries, so only the tables can be read.
    fn print_contents(&self, patch: &Summary) -> Result<(), Refusal> {
        let mut entries = patch.entries().map_err(refusal)?;
        entries.retain(|&(name, entry, _)| self.is_wanted(&[name], entry));
        let (mut lines, mut rows) =
            (vec![vec!["entry point".into(), "outputs".into()]], Vec::new());
        for (name, entry, count) in entries {
            lines.push(vec![format!("{name}:{entry}"), count.to_string()]);
            rows.push(json!({ "name": name, "entry": entry, "outputs": count }));
        }
        let text = format!("a patch\n{}", aligned(&lines));
        self.reporter.result(&text, json!({ "type": "patch", "bases": [], "entries": rows }));
        Ok(())
    }

    fn changes<'a>(
        &self,
        old: &'a Library,
        new: &'a Library,
        asked: &[Target],
    ) -> Result<Vec<Row<'a>>, Error> {
        let mut outputs = BTreeMap::<_, [bool; 2]>::new();
        for (side, library) in [old, new].into_iter().enumerate() {
            for bake_cache::Output { name, entry, variant, target, .. } in library.outputs() {
                let is_asked = asked.is_empty() || asked.contains(&target);
                if is_asked && self.is_wanted(&[name], entry) && self.has_values(&variant) {
                    outputs.entry((name, entry, variant, target)).or_default()[side] = true;
                }
            }
        }
        let mut rows = BTreeMap::new();
        for ((name, entry, variant, target), sides) in outputs {
            let find = |library: &Library| library.find(name, entry, &variant, target);
            let is_same =
                |a: Shader, b: Shader| a.code() == b.code() && a.reflection() == b.reflection();
            if sides == [true; 2] && is_same(find(old)?, find(new)?) {
                continue;
            }
            let row = rows.entry((name, entry)).or_insert(Row { name, entry, ..Row::default() });
            *match sides {
                [false, _] => &mut row.added,
                [_, false] => &mut row.removed,
                _ => &mut row.changed,
            } += 1;
        }
        Ok(rows.into_values().collect())
    }
}

fn mounted(files: &[PathBuf]) -> Result<Library, Error> {
    let mut library = Library::open(&files[0])?;
    files[1..].iter().try_for_each(|patch| library.mount(patch))?;
    Ok(library)
}

/// The archive and the earlier patches that `patch` is for, if its folder has them all.
fn bases_beside(path: &Path, patch: &Summary) -> Option<Vec<PathBuf>> {
    let folder = Path::new(".").join(path.parent()?);
    let files = folder.read_dir().ok()?.flatten().map(|it| path.with_file_name(it.file_name()));
    let mut files = Vec::from_iter(files.filter(|file| file.is_file()));
    files.sort();
    let summary = |file| Summary::open(file).ok().map(|it| (it.id(), (file, it.base())));
    let mut by_id =
        BTreeMap::from_iter(files.iter().rev().map(PathBuf::as_path).filter_map(summary));
    let (mut bases, mut wanted) = (Vec::new(), patch.base());
    while let Some(id) = wanted {
        let (file, base) = by_id.remove(&id)?;
        bases.insert(0, file.to_owned());
        wanted = base;
    }
    Some(bases).filter(|bases| !bases.is_empty())
}
