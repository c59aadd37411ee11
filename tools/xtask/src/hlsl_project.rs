//! Reads a `bake.toml` of HLSL, so that DXC can be given the same work as bake.
//!
//! A key that DXC's side could not follow is an error, since the comparison would be unfair.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bake_cache::{Library, Shader, Stage, Target};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use crate::sources;

pub struct Project {
    written: Table,
    root: PathBuf,
    keys: Keys,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    include: Vec<String>,
    defines: Table,
    hlsl: Hlsl,
    spirv: Spirv,
    dxil: Dxil,
    shader: Vec<Block>,
    pipeline: Vec<Pipeline>,
    #[serde(rename = "targets")]
    _targets: IgnoredAny,
    #[serde(rename = "unsupported")]
    _unsupported: IgnoredAny,
    #[serde(rename = "msl")]
    _msl: IgnoredAny,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Block {
    name: Option<String>,
    path: String,
    entries: BTreeMap<String, Stage>,
    variants: BTreeMap<String, Vec<Value>>,
    include: Vec<String>,
    defines: Table,
    hlsl: Hlsl,
    spirv: Spirv,
    dxil: Dxil,
    #[serde(rename = "msl")]
    _msl: IgnoredAny,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Hlsl {
    args: Option<Vec<String>>,
    shifts: BTreeMap<String, u32>,
    packing: Option<String>,
    #[serde(rename = "compiler")]
    _compiler: IgnoredAny,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Spirv {
    vulkan: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Dxil {
    shader_model: Option<String>,
    #[serde(rename = "route")]
    _route: IgnoredAny,
}

#[derive(Deserialize)]
struct Pipeline {
    shaders: Vec<String>,
}

/// One entry point in one variant. It is written as `bake-peers` reads it.
#[derive(Clone, Serialize)]
pub struct Task {
    path: PathBuf,
    entry: String,
    pub stage: Stage,
    include: Vec<PathBuf>,
    defines: BTreeMap<String, String>,
    pub arguments: Vec<String>,
    /// The minor versions of the shader model and of Vulkan.
    versions: (u32, u32),
    #[serde(skip)]
    pub shifts: BTreeMap<String, u32>,
    #[serde(skip)]
    name: String,
    #[serde(skip)]
    variant: Table,
    /// Which `[[shader]]` block it comes from.
    #[serde(skip)]
    block: usize,
}

impl Task {
    /// As `bake export` would name it.
    pub fn label(&self) -> String {
        let axes = self.variant.iter().map(|(axis, value)| format!(".{axis}={}", text(value)));
        format!("{}.{}{}", self.name, self.entry, String::from_iter(axes))
    }

    pub fn output(&self, library: &Library, target: Target) -> Option<Shader> {
        let values = Vec::from_iter(self.variant.values().map(text));
        let axes = self.variant.keys().zip(&values).map(|(axis, value)| (&**axis, &**value));
        library.find(&self.name, &self.entry, &Vec::from_iter(axes), target).ok()
    }

    /// Whether `exclude` would remove both or neither.
    pub fn shares_variant(&self, other: &Self) -> bool {
        (self.block, &self.variant) == (other.block, &other.variant)
    }
}

impl Project {
    pub fn read(config: &Path) -> Result<Self> {
        let config = sources::real(config)?;
        let text = fs::read_to_string(&config)?;
        let keys = toml::from_str(&text).context("DXC cannot be given this project's work")?;
        let root = config.parent().context("the project has no folder")?.into();
        Ok(Self { written: text.parse()?, root, keys })
    }

    pub fn tasks(&self) -> Result<Vec<Task>> {
        let mut tasks = Vec::new();
        for (index, block) in self.keys.shader.iter().enumerate() {
            ensure!(!block.entries.is_empty(), "`{}` must list its `entries`", block.path);
            let mut variants = vec![Table::new()];
            for (axis, values) in &block.variants {
                let with = |variant: &Table, value: &Value| {
                    variant.clone().into_iter().chain([(axis.clone(), value.clone())]).collect()
                };
                let pairs =
                    variants.iter().flat_map(|it| values.iter().map(move |value| (it, value)));
                variants = pairs.map(|(variant, value)| with(variant, value)).collect();
            }
            for entry in &block.entries {
                for variant in &variants {
                    tasks.push(self.task(index, entry, variant.clone())?);
                }
            }
        }
        Ok(tasks)
    }

    fn task(
        &self,
        index: usize,
        (entry, &stage): (&String, &Stage),
        variant: Table,
    ) -> Result<Task> {
        let (keys, block) = (&self.keys, &self.keys.shader[index]);
        let packing = block.hlsl.packing.as_ref().or(keys.hlsl.packing.as_ref());
        ensure!(packing.is_none_or(|it| it == "d3d"), "DXC is given only Direct3D's packing");
        let minor = |own: &Option<String>, shared: &Option<String>, default: &str| {
            let version = own.as_deref().or(shared.as_deref()).unwrap_or(default);
            let minor = version.split_once('.').and_then(|(_, minor)| minor.parse::<u32>().ok());
            minor.with_context(|| format!("`{version}` is no version"))
        };
        let model = minor(&block.dxil.shader_model, &keys.dxil.shader_model, "6.6")?;
        // Vulkan 1.4 has no newer SPIR-V than 1.3.
        let vulkan = minor(&block.spirv.vulkan, &keys.spirv.vulkan, "1.2")?.min(3);

        let mut defines =
            BTreeMap::from_iter(keys.defines.iter().chain(&block.defines).chain(&variant));
        defines.retain(|_, value| value.as_bool() != Some(false));
        let defaults = [("t", 0), ("s", 128), ("b", 256), ("u", 384)];
        let mut shifts = BTreeMap::from(defaults.map(|(letter, shift)| (letter.into(), shift)));
        shifts.extend(keys.hlsl.shifts.clone().into_iter().chain(block.hlsl.shifts.clone()));
        Ok(Task {
            path: sources::real(&self.root.join(&block.path))?,
            entry: entry.clone(),
            stage,
            include: block
                .include
                .iter()
                .chain(&keys.include)
                .map(|it| self.root.join(it))
                .collect(),
            defines: defines.into_iter().map(|(name, value)| (name.clone(), text(value))).collect(),
            arguments: block.hlsl.args.clone().or(keys.hlsl.args.clone()).unwrap_or_default(),
            versions: (model, vulkan),
            shifts,
            name: block.name.as_ref().unwrap_or(&block.path).clone(),
            variant,
            block: index,
        })
    }

    /// Writes into `folder` a `bake.toml` with only the variants of `kept`, and `tasks.json`.
    pub fn write(&self, folder: &Path, kept: &[Task]) -> Result<()> {
        let moved = |paths: &[String]| -> Result<Value> {
            let paths = Vec::from_iter(paths.iter().map(|path| self.root.join(path)));
            Ok(sources::include_paths(&paths, folder)?.into())
        };
        let all = self.tasks()?;
        let mut blocks = Vec::new();
        for (index, block) in self.keys.shader.iter().enumerate() {
            let Some(task) = kept.iter().find(|task| task.block == index) else { continue };
            let mut copy: Table = self.written["shader"][index].clone().try_into()?;
            copy.insert("name".into(), task.name.clone().into());
            copy.insert("path".into(), sources::relative(&task.path, folder)?.into());
            copy.insert("include".into(), moved(&block.include)?);
            let own = all.iter().filter(|it| it.block == index && it.entry == task.entry);
            let gone = own.filter(|it| !kept.iter().any(|other| it.shares_variant(other)));
            copy.insert("exclude".into(), Vec::from_iter(gone.map(|it| it.variant.clone())).into());
            blocks.push(copy);
        }
        let mut project = self.written.clone();
        project.insert("include".into(), moved(&self.keys.include)?);
        project.insert("shader".into(), blocks.into());
        project.insert("pipeline".into(), self.pipelines(kept).into());
        fs::write(folder.join("bake.toml"), project.to_string())?;
        Ok(fs::write(folder.join("tasks.json"), serde_json::to_string(kept)?)?)
    }

    /// Those whose stages are all kept. A stage is named by its shader's name, since paths change.
    fn pipelines(&self, kept: &[Task]) -> Vec<Table> {
        let renamed = |stage: &String| {
            kept.iter().find_map(|task| {
                let names = [&task.name, &self.keys.shader[task.block].path];
                let mut rests = names.into_iter().filter_map(|name| stage.strip_prefix(name));
                let rest =
                    rests.find(|it| it.is_empty() || it.strip_prefix(':') == Some(&task.entry))?;
                Some(format!("{}{rest}", task.name))
            })
        };
        let whole = |pipeline: &Pipeline| {
            let stages: Vec<String> =
                pipeline.shaders.iter().map(renamed).collect::<Option<_>>()?;
            Some(Table::from_iter([("shaders".into(), stages.into())]))
        };
        self.keys.pipeline.iter().filter_map(whole).collect()
    }
}

/// A value as a macro or an axis has it.
fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Boolean(is_on) => u8::from(*is_on).to_string(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn project(folder: &Path, text: &str) -> Result<Project> {
        ["a.hlsl", "b.hlsl"].iter().try_for_each(|name| fs::write(folder.join(name), ""))?;
        fs::write(folder.join("bake.toml"), text)?;
        Project::read(&folder.join("bake.toml"))
    }

    const TWO_STAGES: &str = "defines = { FOG = true }\n\
        [[shader]]\npath = 'a.hlsl'\nentries = { main = 'vertex' }\nvariants = { FOG = [false, true] }\n\
        [[shader]]\npath = 'b.hlsl'\nentries = { main = 'fragment' }\ndxil.shader_model = '6.2'\n\
        [[pipeline]]\nshaders = ['a.hlsl', 'b.hlsl:main']";

    #[test]
    fn each_variant_is_a_task_with_the_settings_that_bake_gives_it() {
        let folder = tempfile::tempdir().unwrap();
        let tasks = project(folder.path(), TWO_STAGES).unwrap().tasks().unwrap();
        let found =
            tasks.iter().map(|it| (it.label(), it.defines.contains_key("FOG"), it.versions));
        let expected = [
            ("a.hlsl.main.FOG=0".into(), false, (6, 2)),
            ("a.hlsl.main.FOG=1".into(), true, (6, 2)),
            ("b.hlsl.main".into(), true, (2, 2)),
        ];
        assert_eq!(Vec::from_iter(found), expected);
    }

    #[test]
    fn a_copy_excludes_the_variants_and_pipelines_that_are_left_out() {
        let [folder, other] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let project = project(folder.path(), TWO_STAGES).unwrap();
        let tasks = project.tasks().unwrap();
        let copy = |kept| -> Table {
            project.write(&sources::real(other.path()).unwrap(), kept).unwrap();
            fs::read_to_string(other.path().join("bake.toml")).unwrap().parse().unwrap()
        };
        let both = copy(&tasks[1..]);
        assert_eq!(both["shader"][0]["exclude"].to_string(), "[{ FOG = false }]");
        assert_eq!(both["pipeline"], project.written["pipeline"]);
        assert_eq!(copy(&tasks[..2])["pipeline"].to_string(), "[]");
    }

    #[test]
    fn a_key_that_dxc_would_not_follow_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        for key in ["flip_y = true", "hlsl.packing = 'vulkan'", "spirv.defines = { A = 1 }"] {
            let read = project(folder.path(), &format!("{key}\n{TWO_STAGES}"));
            assert!(read.and_then(|project| project.tasks()).is_err(), "{key}");
        }
    }
}
