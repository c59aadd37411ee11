//! Finds the shaders in a folder, and lists them for a `bake.toml`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bake_interface::Language;
use regex_lite::Regex;
use toml::Table;
use walkdir::WalkDir;

const COMMON_STAGES: [&str; 3] = ["vert", "frag", "comp"];
const OTHER_STAGES: [&str; 11] =
    ["geom", "tesc", "tese", "task", "mesh", "rgen", "rchit", "rahit", "rmiss", "rint", "rcall"];

pub struct Source {
    /// Its path inside the folder, with `/`.
    pub name: String,
    pub path: PathBuf,
}

impl Source {
    /// Whether its name says that it is a vertex, fragment or compute shader, if it gives a stage.
    pub fn has_common_stage(&self) -> Option<bool> {
        self.stage().map(|stage| COMMON_STAGES.contains(&stage))
    }

    /// The extension that gives its stage.
    pub fn stage(&self) -> Option<&str> {
        self.extensions().find(|extension| is_stage(extension))
    }

    fn is_in(&self, language: Language) -> bool {
        match (self.extensions().next(), language) {
            (Some("spv"), Language::Spirv) | (Some("hlsl"), Language::Hlsl) => true,
            (Some("glsl"), Language::Glsl) => self.stage().is_some(),
            (Some(last), Language::Glsl | Language::Hlsl) => is_stage(last),
            _ => false,
        }
    }

    /// From the last to the first.
    fn extensions(&self) -> impl Iterator<Item = &str> {
        let file = self.name.rsplit('/').next().unwrap_or_default();
        file.split_once('.').into_iter().flat_map(|(_, extensions)| extensions.rsplit('.'))
    }

    /// Its `[[shader]]` block, for a `bake.toml` in `project`.
    pub fn block(&self, project: &Path) -> Result<Table> {
        let fields = [("name", self.name.clone()), ("path", relative(&self.path, project)?)];
        Ok(fields.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }
}

fn is_stage(extension: &str) -> bool {
    COMMON_STAGES.contains(&extension) || OTHER_STAGES.contains(&extension)
}

pub fn find(folder: &Path, language: Language, filter: Option<&Regex>) -> Result<Vec<Source>> {
    let folder = &real(folder)?;
    let mut sources = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let path = entry?.into_path();
        let source = Source { name: relative(&path, folder)?, path };
        let is_wanted = filter.is_none_or(|filter| filter.is_match(&source.name));
        if source.path.is_file() && source.is_in(language) && is_wanted {
            sources.push(source);
        }
    }
    ensure!(!sources.is_empty(), "no {language} shader in {} matches", folder.display());
    Ok(sources)
}

/// An absolute path with no links in it, so that `..` leads where it seems to.
pub fn real(path: &Path) -> Result<PathBuf> {
    path.canonicalize().with_context(|| format!("cannot find {}", path.display()))
}

/// The way from `base` to `path`, with `/`. Both must be [`real`].
pub fn relative(path: &Path, base: &Path) -> Result<String> {
    let way = pathdiff::diff_paths(path, base).unwrap_or(path.into());
    let text = way.to_str().with_context(|| format!("{} is not Unicode", way.display()))?;
    Ok(if text.is_empty() { ".".into() } else { text.replace(std::path::MAIN_SEPARATOR, "/") })
}

/// The vertex, fragment and compute GLSL shaders below `folder`, on which figures are measured.
pub fn common_glsl(folder: &Path, filter: Option<&Regex>) -> Result<Vec<Source>> {
    let mut sources = find(folder, Language::Glsl, filter)?;
    sources.retain(|source| source.has_common_stage() == Some(true));
    Ok(sources)
}

/// Folders from the command line, as a `bake.toml` in `project` names them.
pub fn include_paths(folders: &[PathBuf], project: &Path) -> Result<Vec<String>> {
    folders.iter().map(|folder| relative(&real(folder)?, project)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_takes_its_own_files_and_no_includes() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("x.vert")).unwrap();
        for name in ["a.frag", "a.frag.spv", "b.rgen.glsl", "c.hlsl", "vert", "x.vert/shared.glsl"]
        {
            std::fs::write(folder.path().join(name), "").unwrap();
        }
        let names = |language| -> Vec<_> {
            let sources = find(folder.path(), language, None).unwrap();
            sources.into_iter().map(|source| source.name).collect()
        };
        assert_eq!(names(Language::Glsl), ["a.frag", "b.rgen.glsl"]);
        assert_eq!(names(Language::Hlsl), ["a.frag", "c.hlsl"]);
        assert_eq!(names(Language::Spirv), ["a.frag.spv"]);
    }
}
