//! `bake.toml` and the fragments that it imports, as texts.

use std::collections::HashSet;
use std::io;
use std::path::Path;

use relative_path::RelativePath;
use toml::de::DeTable;

use super::mistake::{Mistake, Result, Span};
use super::value::{Origin, Table};
use super::{PROJECT, secrets};

/// Bounds the work when links make endless new paths.
const MAX_DOCUMENTS: usize = 256;

/// Gives a file's bytes by its path from the project's folder, or `None` if it is not there.
pub type ReadFile<'a> = &'a dyn Fn(&str) -> io::Result<Option<Vec<u8>>>;

#[derive(Clone)]
pub struct Document {
    /// Its path from the project's folder.
    pub file: String,
    pub text: String,
    pub origin: Origin,
    /// The indices of the documents that import it.
    importers: Vec<usize>,
}

/// The project's own file, and then each fragment before those that it imports.
#[derive(Clone)]
pub struct Documents(pub Vec<Document>);

impl Document {
    pub(super) fn parse(&self) -> Result<DeTable<'_>> {
        let moved = |mistake: Mistake| mistake.moved_by(self.origin.start);
        let unreadable = |error| secrets::hide_unknown(&self.text, bad_syntax(&self.text, &error));
        let table = DeTable::parse(&self.text).map_err(unreadable).map_err(moved)?.into_inner();
        secrets::refuse(&table).map_err(moved)?;
        Ok(table)
    }
}

impl Documents {
    pub fn new(file: String, text: String) -> Self {
        Self(vec![Document { file, text, origin: Origin::default(), importers: Vec::new() }])
    }

    /// Reads what the document at `index` imports. Gives all their indices, and then its own.
    pub(super) fn import(
        &mut self,
        index: usize,
        root: &Path,
        read: ReadFile,
    ) -> Result<Vec<usize>> {
        let mut order = Vec::new();
        for (file, span, is_outside) in self.imports(index, root)? {
            if self.above(index).into_iter().any(|importer| self.0[importer].file == file) {
                return Err(Mistake::new(&span, format!("{file} imports itself")));
            }
            if let Some(known) = self.0.iter_mut().find(|known| known.file == file) {
                known.importers.push(index);
                continue;
            }
            if self.0.len() == MAX_DOCUMENTS {
                let message = format!("more than {MAX_DOCUMENTS} files are imported");
                return Err(Mistake::new(&span, message));
            }
            let unreadable = |error| Mistake::new(&span, format!("cannot read {file}: {error}"));
            let bytes = read(&file).map_err(unreadable)?.ok_or_else(|| {
                Mistake::new(&span, format!("there is no file {file}"))
                    .with_help("name a `.toml` file, by its path from this file's folder")
            })?;
            let last = &self.0[self.0.len() - 1];
            let folder = RelativePath::new(&file).parent().map(|it| it.to_string());
            let origin = Origin {
                start: last.origin.start + last.text.len() + 1,
                folder: folder.unwrap_or_default(),
                is_outside,
            };
            let text = encoding_rs::UTF_8.decode(&bytes).0.into();
            self.0.push(Document { file, text, origin, importers: vec![index] });
            order.extend(self.import(self.0.len() - 1, root, read)?);
        }
        order.push(index);
        Ok(order)
    }

    fn imports(&self, index: usize, root: &Path) -> Result<Vec<(String, Span, bool)>> {
        let document = &self.0[index];
        // Most projects import nothing, and are then parsed only once.
        if !document.text.contains("import") {
            return Ok(Vec::new());
        }
        let parsed = document.parse()?;
        let items = Table::document(&parsed, *PROJECT, &document.origin)?.list("import")?;
        items.iter().map(|it| Ok((it.path(root)?, it.span(), it.is_outside(root)?))).collect()
    }

    /// The document at `index`, and all that import it, directly or not.
    pub(super) fn above(&self, index: usize) -> HashSet<usize> {
        let (mut found, mut next) = (HashSet::new(), vec![index]);
        while let Some(index) = next.pop() {
            if found.insert(index) {
                next.extend(&self.0[index].importers);
            }
        }
        found
    }

    /// Hides the mistake's line if it may hold a secret.
    pub(super) fn hide_secrets(&self, mistake: Mistake) -> Mistake {
        let holder = self.0.iter().rfind(|it| it.origin.start <= mistake.span.start);
        let Document { text, origin, .. } = holder.expect("the first document starts at 0");
        let inside = Mistake::new(&(mistake.span.start - origin.start..0), "");
        let hidden_from = secrets::hide(text, inside).moved_by(origin.start).shown_until;
        Mistake { shown_until: hidden_from.or(mistake.shown_until), ..mistake }
    }
}

fn bad_syntax(text: &str, error: &toml::de::Error) -> Mistake {
    let mistake = Mistake::new(&error.span().unwrap_or_default(), error.message());
    // Text pasted from a web page has spaces and quotes that only look like TOML's.
    match text.get(mistake.span.start..).and_then(|rest| rest.chars().next()) {
        Some(odd) if !odd.is_ascii() => mistake.with_help(format!(
            "the character here is U+{:04X}; TOML takes only plain spaces and quotes",
            u32::from(odd)
        )),
        _ if text.get(..mistake.span.start).is_some_and(|before| before.ends_with('\\')) => {
            mistake.with_help("write `/` for `\\`, or put the path in single quotes")
        }
        _ => mistake,
    }
}
