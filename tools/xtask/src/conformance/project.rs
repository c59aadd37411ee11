//! Writes the tests as one project of bake's, and bakes each of them in several ways.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Result, ensure};
use bake_interface::{Place, ResourceKind, Target};
use bake_runner::Shader;
use clap::ValueEnum;
use toml::{Table, Value, toml};

use super::suite::Test;
use crate::{bake, sources};

/// The first line of a kept `bake.toml`, by which we know that its folder is ours to overwrite.
const BANNER: &str = "# Written by `cargo xtask conformance`.\n";

/// The slots that a table keeps for an unsized array.
const UNSIZED_COUNT: u32 = 256;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Column {
    /// DXC's own DXIL, as dxil-spirv reads it
    Dxc,
    /// bake's SPIR-V
    Bound,
    /// bake's SPIR-V, with every set bindless
    Bindless,
    /// The DXIL of bake's own writer, as dxil-spirv reads it
    Writer,
    /// bake's MSL, on the CPU
    Msl,
    /// bake's MSL, with every set bindless
    MslBindless,
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

impl Column {
    pub fn target(self) -> Target {
        match self {
            Self::Dxc | Self::Writer => Target::Dxil,
            Self::Bound | Self::Bindless => Target::Spirv,
            Self::Msl | Self::MslBindless => Target::Msl,
        }
    }

    fn is_bindless(self) -> bool {
        matches!(self, Self::Bindless | Self::MslBindless)
    }

    /// The name of a test's shader, and the start of its file's.
    fn name(self, test: &Test) -> String {
        format!("{}/{self}", test.name)
    }
}

pub struct Project {
    folder: PathBuf,
    program: PathBuf,
    jobs: String,
    /// Why bake wrote no file, by the shader's name.
    refusals: BTreeMap<String, String>,
}

impl Project {
    pub fn new(folder: &Path, program: PathBuf, jobs: usize) -> Result<Self> {
        fs::create_dir_all(folder)?;
        let config = fs::read_to_string(folder.join("bake.toml")).unwrap_or_default();
        let is_ours = config.starts_with(BANNER) || fs::read_dir(folder)?.next().is_none();
        ensure!(is_ours, "{} holds other files; give --keep an empty folder", folder.display());
        // No older file may pass for a result.
        for export in ["export", "bindless"].map(|name| folder.join(name)) {
            if export.exists() {
                fs::remove_dir_all(export)?;
            }
        }
        let (folder, jobs) = (sources::real(folder)?, jobs.to_string());
        fs::write(folder.join("bake.toml"), BANNER)?;
        Ok(Self { folder, program, jobs, refusals: BTreeMap::new() })
    }

    pub fn bake(&mut self, tests: &[Test], columns: &[Column]) -> Result<()> {
        for test in tests {
            for (name, text) in &test.files {
                let is_inside =
                    Path::new(name).components().all(|it| matches!(it, Component::Normal(_)));
                ensure!(is_inside, "{} has a section named {name}", test.name);
                let path = self.folder.join("tests").join(&test.name).join(name);
                path.parent().map(fs::create_dir_all).transpose()?;
                fs::write(path, text)?;
            }
        }
        // DXC's container has the root signature, and the bound bake lists the resources of a table.
        let (bindless, mut bound): (Vec<_>, Vec<_>) =
            columns.iter().partition(|it| it.is_bindless());
        bound.extend([Column::Dxc].into_iter().chain(bindless.first().map(|_| Column::Bound)));
        bound.sort();
        bound.dedup();
        self.export(tests, &bound, "bake.toml", "export")?;
        if !bindless.is_empty() {
            self.export(tests, &bindless, "bindless.toml", "bindless")?;
        }
        for test in tests {
            let config = self.config(std::slice::from_ref(test), Column::value_variants(), true)?;
            fs::write(self.folder.join("tests").join(&test.name).join("bake.toml"), config)?;
        }
        Ok(())
    }

    fn export(&mut self, tests: &[Test], columns: &[Column], file: &str, into: &str) -> Result<()> {
        fs::write(self.folder.join(file), self.config(tests, columns, false)?)?;
        let arguments = ["export", into, "--config", file, "-j", &self.jobs];
        let messages = bake::run(&self.program, &self.folder, &arguments)?;
        for error in
            messages.diagnostics.iter().filter(|it| it.is_error() && it.affected.is_empty())
        {
            eprintln!("{file}: {}", error.message);
        }
        self.refusals.extend(messages.first_errors());
        Ok(())
    }

    pub fn file(&self, test: &Test, column: Column) -> PathBuf {
        let export = if column.is_bindless() { "bindless" } else { "export" };
        let extension = column.target().extension();
        let file = format!("{}.{}.{extension}", column.name(test), test.compile.entry);
        self.folder.join(export).join(file)
    }

    /// A bake, or the message that came in its place.
    pub fn shader(&self, test: &Test, column: Column) -> Result<Shader, String> {
        Shader::load(&self.file(test, column)).map_err(|error| {
            self.refusals.get(&column.name(test)).cloned().unwrap_or(error.to_string())
        })
    }

    /// `is_alone` is for the file in a test's own folder.
    fn config(&self, tests: &[Test], columns: &[Column], is_alone: bool) -> Result<String> {
        let (mut blocks, mut layouts) = (Vec::new(), Table::new());
        for (test, &column) in tests.iter().flat_map(|it| columns.iter().map(move |to| (it, to))) {
            let mut block = block(test, column);
            if is_alone {
                block.extend(
                    toml! { name = (column.to_string()) path = (test.compile.source.as_str()) },
                );
            }
            if column.is_bindless() {
                block.insert("layout".into(), test.name.clone().into());
                layouts.insert(test.name.clone(), self.layout(test).into());
            }
            blocks.push(Value::from(block));
        }
        let config = toml! { spirv = { vulkan = "1.3" } shader = blocks layout = layouts };
        Ok(format!("{BANNER}{}", toml::to_string(&config)?))
    }

    /// Gives a slot to each resource in use. A shader that cannot be bound may still be bindless.
    fn layout(&self, test: &Test) -> Table {
        let shader = self.shader(test, Column::Bound).or_else(|_| self.shader(test, Column::Dxc));
        let resources = shader.map(|it| it.reflection.resources).unwrap_or_default();
        let mut sets: BTreeMap<u32, (u32, Vec<Table>)> = [(0, Default::default())].into();
        for resource in resources.iter().filter(|it| it.place != Place::Heap) {
            let (slot, entries) = sets.entry(resource.set).or_default();
            let mut entry = toml! { name = (resource.name.as_str()) slot = (*slot) };
            let is_sized = resource.kind == ResourceKind::StorageBuffer;
            entry.extend(is_sized.then(|| ("sized".into(), true.into())));
            let count = resource.count.fixed();
            entry.extend(count.is_none().then(|| ("count".into(), UNSIZED_COUNT.into())));
            *slot += count.unwrap_or(UNSIZED_COUNT) << u32::from(is_sized);
            entries.push(entry);
        }
        let set = |(number, (_, entries)): (u32, (u32, Vec<Table>))| {
            (number.to_string(), toml! { bindless = true bindings = entries }.into())
        };
        toml! { set = (Table::from_iter(sets.into_iter().map(set))) }
    }
}

fn block(test: &Test, column: Column) -> Table {
    let compile = &test.compile;
    let has = |wanted: &str| compile.arguments.iter().any(|argument| argument == wanted);
    let packing = if test.is_vulkan_only && !has("-fvk-use-dx-layout") { "vulkan" } else { "d3d" };
    // Arguments for Vulkan make DXC's SPIR-V mean what its DXIL does, which bake must do unasked.
    let is_passed = |argument: &&String| {
        let is_for_vulkan = argument.starts_with("-fvk-") || argument.starts_with("-fspv-");
        !is_for_vulkan || (test.is_vulkan_only && *argument != "-fvk-use-dx-layout")
    };
    let arguments = Vec::from_iter(compile.arguments.iter().filter(is_passed).cloned());
    let defines = compile.defines.iter().map(|it| it.split_once('=').unwrap_or((it, "1")));
    let defines: Table = defines.map(|(name, value)| (name.into(), value.into())).collect();
    let entries = Table::from_iter([(compile.entry.clone(), "compute".into())]);
    let model = compile.profile.trim_start_matches("cs_").replace('_', ".");
    let mut dxil = toml! { shader_model = model };
    let route = if column == Column::Dxc { "dxc" } else { "spirv" };
    dxil.extend((column.target() == Target::Dxil).then(|| ("route".into(), route.into())));
    toml! {
        name = (column.name(test))
        path = (format!("tests/{}/{}", test.name, compile.source))
        language = "hlsl"
        targets = [(column.target().name())]
        entries = entries
        defines = defines
        hlsl = { compiler = "dxc", packing = packing, args = arguments }
        dxil = dxil
    }
}
