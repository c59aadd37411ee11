//! Bakes a folder of other people's shaders, and has the outside judges check every file written.

mod judge;
mod report;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bake_interface::{Language, Target};
use regex_lite::Regex;
use toml::{Table, Value, toml};

use crate::bake::{self, Profile};
use crate::sources::{self, Source};
use report::Fate;

#[derive(Clone, clap::Args)]
pub struct Options {
    /// Its shaders are baked, at any depth
    folder: PathBuf,
    /// glsl, hlsl, or spirv for the .spv files
    #[arg(long, default_value = "glsl")]
    language: Language,
    /// Only shaders whose path inside the folder matches this regular expression
    #[arg(long)]
    filter: Option<Regex>,
    /// spirv, dxil or msl (repeatable) [default: all three]
    #[arg(long)]
    target: Vec<Target>,
    /// A folder to search for includes (repeatable)
    #[arg(long, short = 'I', value_name = "FOLDER")]
    include: Vec<PathBuf>,
    /// A macro to define (repeatable)
    #[arg(long, short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// The HLSL compiler
    #[arg(long, default_value = "dxc", value_parser = ["dxc", "builtin"])]
    compiler: String,
    /// How HLSL becomes DXIL
    #[arg(long, default_value = "spirv", value_parser = ["auto", "spirv", "dxc"])]
    route: String,
    /// An argument for DXC (repeatable)
    #[arg(long, allow_hyphen_values = true, value_name = "ARGUMENT")]
    dxc_arg: Vec<String>,
    /// HLSL's register shifts, or one number for all four
    #[arg(long, value_delimiter = ',', value_name = "T,S,B,U")]
    shifts: Vec<u32>,
    /// HLSL's buffer packing
    #[arg(long, default_value = "d3d", value_parser = ["d3d", "vulkan"])]
    packing: String,
    /// DXIL's shader model, such as 6.0 [default: bake's]
    #[arg(long, value_name = "MODEL")]
    shader_model: Option<String>,
    /// The Vulkan version, such as 1.1 [default: bake's]
    #[arg(long, value_name = "VERSION")]
    vulkan: Option<String>,
    /// Also count the containers that vkd3d reads, which must be of shader model 6.0
    #[arg(long, requires = "shader_model")]
    vkd3d: bool,
    /// Sets to make bindless, with default slots
    #[arg(long, value_delimiter = ',', value_name = "SETS")]
    bindless: Vec<u32>,
    /// Vulkan's set of heaps, with --bindless
    #[arg(long, default_value_t = 7, value_name = "SET")]
    heap_set: u32,
    /// Make a pipeline of the stages that share a name, such as X.vert and X.frag
    #[arg(long)]
    pairs: bool,
    /// Keep bake.toml, the cache and the export in this folder, which must be empty or kept before
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    /// Name every shader under each reason, and not only the first few
    #[arg(long, short)]
    verbose: bool,
    /// The bake program [default: a dev build]
    #[arg(long, value_name = "PATH")]
    bake: Option<PathBuf>,
}

const LINKED: [&str; 7] = [".vert", ".tesc", ".tese", ".geom", ".task", ".mesh", ".frag"];

/// The first line of a kept `bake.toml`, by which we know that its folder is ours to overwrite.
const BANNER: &str = "# Written by `cargo xtask corpus`.\n";

pub fn run(options: &Options) -> Result<()> {
    let sources = sources::find(&options.folder, options.language, options.filter.as_ref())?;
    let is_chosen = |target: &Target| options.target.is_empty() || options.target.contains(target);
    let targets: Vec<_> = Target::ALL.iter().copied().filter(is_chosen).collect();
    let judges = judge::Judges::find(&targets)?;
    let second_reader = options.vkd3d.then(judge::Judges::vkd3d).transpose()?;
    if options.language == Language::Hlsl && options.compiler == "dxc" {
        bake_judges::find::dxc()?;
    }
    let program = bake::program(options.bake.as_deref(), Profile::Dev)?;

    let scratch = bake::scratch()?;
    let project = prepare(options.keep.as_deref().unwrap_or(scratch.path()))?;
    let config = toml::to_string(&config(options, &sources, &targets, &project)?)?;
    fs::write(project.join("bake.toml"), format!("{BANNER}{config}"))?;

    eprintln!("baking {} {} files", sources.len(), options.language);
    let messages = bake::run(&program, &project, &["export", "export"])?;
    eprintln!("judging: {}", messages.summary);
    let rows = judges.rows(&sources, &messages, &project.join("export"))?;
    print!("{}", report::text(&rows, options.verbose));
    if let Some(vkd3d) = second_reader {
        let rows = vkd3d.rows(&sources, &messages, &project.join("export"))?;
        print!("\n{}", report::vkd3d_text(&rows, options.verbose));
    }

    let count = |fate| rows.iter().filter(|row| row.fate == fate).count();
    let (written, invalid) = (count(Fate::Valid) + count(Fate::Invalid), count(Fate::Invalid));
    let baked = messages.summary.compiled + messages.summary.cached;
    ensure!(written == baked, "bake made {baked} outputs, but {written} were found to judge");
    let (skipped, refused) = (messages.summary.skipped, count(Fate::Refused));
    ensure!(refused == skipped, "bake skipped {skipped} outputs, but gave a reason for {refused}");
    ensure!(invalid == 0, "{invalid} of the {written} files written are invalid");
    Ok(())
}

/// Exports the folder's HLSL as DXIL by each route, and returns the two folders. `scratch` holds
/// them unless the options keep them.
pub fn export_both_routes(options: &Options, scratch: &Path) -> Result<[PathBuf; 2]> {
    let sources = sources::find(&options.folder, Language::Hlsl, options.filter.as_ref())?;
    let program = bake::program(options.bake.as_deref(), Profile::Dev)?;
    let export = |route: &str| -> Result<PathBuf> {
        let options = Options { route: route.into(), language: Language::Hlsl, ..options.clone() };
        let project = prepare(&options.keep.as_deref().unwrap_or(scratch).join(route))?;
        let config = toml::to_string(&config(&options, &sources, &[Target::Dxil], &project)?)?;
        fs::write(project.join("bake.toml"), format!("{BANNER}{config}"))?;
        let messages = bake::run(&program, &project, &["export", "export"])?;
        println!("route = \"{route}\": {}", messages.summary);
        Ok(project.join("export"))
    };
    Ok([export("spirv")?, export("dxc")?])
}

/// Makes the folder ready for a new export, in which no older file may pass for a result.
fn prepare(folder: &Path) -> Result<PathBuf> {
    fs::create_dir_all(folder)?;
    let config = fs::read_to_string(folder.join("bake.toml")).unwrap_or_default();
    ensure!(
        config.starts_with(BANNER) || fs::read_dir(folder)?.next().is_none(),
        "{} holds other files; give --keep an empty folder",
        folder.display()
    );
    if folder.join("export").exists() {
        fs::remove_dir_all(folder.join("export"))?;
    }
    sources::real(folder)
}

fn config(
    options: &Options,
    sources: &[Source],
    targets: &[Target],
    project: &Path,
) -> Result<Table> {
    let targets: Vec<_> = targets.iter().map(|target| target.name()).collect();
    let include = sources::include_paths(&options.include, project)?;
    let defines = options.define.iter().map(|text| text.split_once('=').unwrap_or((text, "1")));
    let defines: Table = defines.map(|(name, value)| (name.into(), value.into())).collect();

    let mut blocks = Vec::new();
    for source in sources {
        let mut block = source.block(project)?;
        block.insert("language".into(), options.language.name().into());
        if !options.bindless.is_empty() {
            block.insert("layout".into(), "corpus".into());
        }
        blocks.push(Value::from(block));
    }
    let mut config = toml! {
        targets = targets
        unsupported = "skip"
        include = include
        defines = defines
        shader = blocks
    };

    let mut dxil = Table::new();
    dxil.extend(options.shader_model.as_deref().map(|it| ("shader_model".into(), it.into())));
    if options.language == Language::Hlsl {
        config.insert("hlsl".into(), hlsl(options)?.into());
        dxil.insert("route".into(), options.route.as_str().into());
    }
    config.insert("dxil".into(), dxil.into());
    if let Some(version) = options.vulkan.as_deref() {
        config.insert("spirv".into(), Table::from_iter([("vulkan".into(), version.into())]).into());
    }
    if options.pairs {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for source in sources.iter().filter(|it| LINKED.iter().any(|end| it.name.contains(end))) {
            by_name.entry(source.name.split('.').next()).or_default().push(source.name.as_str());
        }
        let stages = by_name.into_values().filter(|stages| stages.len() > 1);
        let pipelines = Vec::from_iter(stages.map(|stages| toml! { shaders = stages }));
        config.insert("pipeline".into(), pipelines.into());
    }
    if !options.bindless.is_empty() {
        let bindless = |set: &u32| (set.to_string(), toml! { bindless = true }.into());
        let sets: Table = options.bindless.iter().map(bindless).collect();
        let heap_set = options.heap_set;
        config.extend(toml! { layout = { corpus = { heap_set = heap_set, set = sets } } });
    }
    Ok(config)
}

fn hlsl(options: &Options) -> Result<Table> {
    let mut table = toml! {
        compiler = (options.compiler.as_str())
        packing = (options.packing.as_str())
        args = (options.dxc_arg.clone())
    };
    let [t, s, b, u] = match options.shifts[..] {
        [] => return Ok(table),
        [all] => [all; 4],
        [t, s, b, u] => [t, s, b, u],
        _ => anyhow::bail!("--shifts takes one number, or four: T,S,B,U"),
    };
    table.extend(toml! { shifts = { t = t, s = s, b = b, u = u } });
    Ok(table)
}
