//! Finds out what became of each output: from its judge if it was written, else from bake.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bake_interface::{Reflection, Stage, Target};
use bake_judges::{DxilValidator, MslChecker, SpirvTools, Verdict, Vkd3d, find};
use walkdir::WalkDir;

use super::report::{Fate, Group, Row};
use crate::bake::Messages;
use crate::sources::{self, Source};

enum Judge {
    Spirv(SpirvTools),
    Dxil(DxilValidator),
    Msl(MslChecker),
    Vkd3d(Vkd3d),
}

pub struct Judges(Vec<(Target, Judge)>);

struct Written {
    name: String,
    entry: String,
    path: PathBuf,
    reflection: Reflection,
}

/// The fate and its reason, by entry point.
type Fates<'a> = BTreeMap<&'a str, (Fate, String)>;

impl Judges {
    pub fn find(targets: &[Target]) -> Result<Self> {
        let judge = |target| match target {
            Target::Spirv => Ok(Judge::Spirv(find::spirv_tools()?)),
            Target::Dxil => Ok(Judge::Dxil(find::dxil_validator()?)),
            Target::Msl => Ok(Judge::Msl(find::msl_checker()?)),
            other => anyhow::bail!("{other} has no judge"),
        };
        let judges = targets.iter().map(|&target| Ok((target, judge(target)?)));
        Ok(Self(judges.collect::<Result<_>>()?))
    }

    /// vkd3d's reader alone. To it, a valid container is one that it can read.
    pub fn vkd3d() -> Result<Self> {
        Ok(Self(vec![(Target::Dxil, Judge::Vkd3d(find::vkd3d()?))]))
    }

    /// At least one row for each source and target, whatever bake says or fails to say.
    pub fn rows(&self, sources: &[Source], messages: &Messages, export: &Path) -> Result<Vec<Row>> {
        let written = written(export)?;
        let stages: BTreeMap<_, _> = written
            .iter()
            .map(|file| ((&*file.name, &*file.entry), file.reflection.stage))
            .collect();

        let mut rows = Vec::new();
        for &(target, ref judge) in &self.0 {
            let mut fates = explained(messages, target);
            let files: Vec<_> =
                written.iter().filter(|file| file.reflection.target == target).collect();
            for (file, verdict) in files.iter().zip(judge.verdicts(&files)) {
                let fate = match verdict {
                    Ok(()) => (Fate::Valid, String::new()),
                    Err(rejection) => (Fate::Invalid, rejection.0),
                };
                fates.entry(&file.name).or_default().insert(&file.entry, fate);
            }

            for source in sources {
                let silence = || [("main", (Fate::Failed, unreadable(messages, source)))].into();
                for (entry, (fate, reason)) in fates.remove(&*source.name).unwrap_or_else(silence) {
                    let group = group(stages.get(&(&*source.name, entry)), source);
                    let name = match entry {
                        "main" => source.name.clone(),
                        _ => format!("{}:{entry}", source.name),
                    };
                    rows.push(Row { name, target, group, fate, reason });
                }
            }
        }
        Ok(rows)
    }
}

impl Judge {
    fn verdicts(&self, files: &[&Written]) -> Vec<Verdict> {
        let paths: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
        match self {
            Self::Dxil(validator) => validator.validate_files(&paths),
            Self::Msl(checker) => checker.validate_files(&paths),
            Self::Vkd3d(vkd3d) => paths.iter().map(|path| vkd3d.read_file(path)).collect(),
            Self::Spirv(tools) => {
                // A module is held to what its reflection tells the host to turn on.
                let validate = |file: &&Written| {
                    let host = &file.reflection.host;
                    let environment = format!("vulkan{}", host.version);
                    let mut arguments = vec!["--target-env", &environment];
                    arguments.extend(host.scalar_block_layout.then_some("--scalar-block-layout"));
                    tools.validate_file(&file.path, &arguments)
                };
                files.iter().map(validate).collect()
            }
        }
    }
}

/// The outputs that bake says it did not make, by name. An error outweighs a refusal.
fn explained(messages: &Messages, target: Target) -> BTreeMap<&str, Fates<'_>> {
    let mut fates = BTreeMap::<_, Fates>::new();
    let errors = messages.diagnostics.iter().filter(|each| each.is_error());
    let refusals = messages.diagnostics.iter().filter(|each| each.is_refusal());
    for diagnostic in errors.chain(refusals) {
        let fate = if diagnostic.is_error() { Fate::Failed } else { Fate::Refused };
        for affected in diagnostic.affected.iter().filter(|each| each.targets.contains(&target)) {
            let Some(entry) = &affected.entry else { continue };
            let entries = fates.entry(&*affected.name).or_default();
            entries.entry(entry).or_insert_with(|| (fate, diagnostic.message.clone()));
        }
    }
    fates
}

/// Why bake could not tell which outputs a source has.
fn unreadable(messages: &Messages, source: &Source) -> String {
    let mut errors = messages.diagnostics.iter().filter(|each| each.is_error());
    let error = errors.find(|each| each.affected.iter().any(|one| one.name == source.name));
    let unknown = "its entry points were not found; use --keep, and run bake there to see why";
    error.map_or(unknown, |error| &error.message).into()
}

/// Every `NAME.ENTRY.EXTENSION` under `export`.
fn written(export: &Path) -> Result<Vec<Written>> {
    let mut files = Vec::new();
    for entry in export.exists().then(|| WalkDir::new(export)).into_iter().flatten() {
        let path = entry?.into_path();
        let name = sources::relative(&path, export)?;
        let stem = |target: &Target| name.strip_suffix(target.extension())?.strip_suffix('.');
        let Some(stem) = Target::ALL.iter().find_map(stem).filter(|_| path.is_file()) else {
            continue;
        };
        let failure = || format!("{name} has no entry point's name or no reflection");
        let (name, entry) = stem.rsplit_once('.').with_context(failure)?;
        let json = fs::read(path.with_added_extension("json")).with_context(failure)?;
        let reflection = serde_json::from_slice(&json).with_context(failure)?;
        files.push(Written { name: name.into(), entry: entry.into(), path, reflection });
    }
    Ok(files)
}

fn group(stage: Option<&Stage>, source: &Source) -> Group {
    let is_common = |stage| matches!(stage, Stage::Vertex | Stage::Fragment | Stage::Compute);
    match stage.copied().map(is_common).or(source.has_common_stage()) {
        Some(true) => Group::Common,
        Some(false) => Group::Other,
        None => Group::Unknown,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bake::Summary;

    #[test]
    fn a_bad_file_is_invalid_and_a_missing_one_has_failed() {
        let Some(tools) = bake_judges::spirv_tools() else { return };
        let export = tempfile::tempdir().unwrap();
        let reflection = r#"{ "target": "spirv", "host": { "version": "1.2" } }"#;
        fs::write(export.path().join("bad.vert.main.spv"), "not a module").unwrap();
        fs::write(export.path().join("bad.vert.main.spv.json"), reflection).unwrap();

        let sources = ["bad.vert", "lost.geom"];
        let sources = sources.map(|name| Source { name: name.into(), path: name.into() });
        let summary = Summary { compiled: 1, cached: 0, failed: 0, skipped: 0, remote_runs: 0 };
        let messages = Messages { diagnostics: Vec::new(), summary };
        let judges = Judges(vec![(Target::Spirv, Judge::Spirv(tools))]);
        let rows = judges.rows(&sources, &messages, export.path()).unwrap();

        let rows: Vec<_> = rows.iter().map(|row| (&*row.name, row.group, row.fate)).collect();
        let bad = ("bad.vert", Group::Common, Fate::Invalid);
        assert_eq!(rows, [bad, ("lost.geom", Group::Other, Fate::Failed)]);
    }
}
