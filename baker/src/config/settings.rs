//! The keys that stand at the top of `bake.toml`, and that a shader may override.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use bake_interface::Target;
use bake_translator::{HlslOptions, Packing, Preset, Route, Version};
use relative_path::{PathExt, RelativePath};

use super::key::Kind::{Boolean, List, Map, Number, Scalar, Text, Word};
use super::key::{Choices, Key, Kind, NUMBER, Names, flag, key, words};
use super::value::{Mistake, Result, Span, Table, Value};
use crate::metal::Sdk;

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    key("targets", List(&TARGET), "The targets to bake for").default("['spirv', 'dxil', 'msl']"),
    key("preset", Word(|| words(PRESETS)), "Place resources as a host library requires").default("'none'"),
    key("include", List(&Text), "Folders searched, in order, after the including file's own"),
    key("defines", DEFINES, "Macros: true is defined as 1, and false is left undefined"),
    flag("flip_y", "Negate Y before rasterising"),
    key("hlsl", Kind::Table(&[HLSL]), "How HLSL is compiled"),
    key("spirv", Kind::Table(&[SPIRV, EACH_TARGET]), "Settings of the SPIR-V target"),
    key("dxil", Kind::Table(&[DXIL, EACH_TARGET]), "Settings of the DXIL target"),
    key("msl", Kind::Table(&[MSL, EACH_TARGET]), "Settings of the MSL target"),
];

#[rustfmt::skip]
const HLSL: &[Key] = &[
    key("compiler", Word(|| words(COMPILERS)), "With auto, DXC if it is found, else the built-in compiler").default("'auto'"),
    key("args", List(&Text), "Arguments passed to DXC"),
    key("shifts", Kind::Table(&[SHIFTS]), "Added to a register to give its Vulkan binding"),
    key("packing", Word(|| words(PACKINGS)), "How buffers are packed: vulkan is for code written against DXC's Vulkan default").default("'d3d'"),
];

const SHIFTS: &[Key] = &[
    key("t", NUMBER, "Added to each t register").default("0"),
    key("s", NUMBER, "Added to each s register").default("128"),
    key("b", NUMBER, "Added to each b register").default("256"),
    key("u", NUMBER, "Added to each u register").default("384"),
];

#[rustfmt::skip]
const SPIRV: &[Key] = &[
    key("vulkan", Word(|| VULKAN_VERSIONS.into()), "The Vulkan version; a preset may change the default").default("'1.2'"),
];

#[rustfmt::skip]
const DXIL: &[Key] = &[
    key("shader_model", Word(|| SHADER_MODELS.into()), "Also HLSL's profile for every target; a preset may change the default").default("'6.6'"),
    key("route", Word(|| words(ROUTES)), "With dxc, DXC writes the DXIL, from HLSL alone").default("'spirv'"),
    key("buffers", Word(|| words(BUFFERS)), "With raw, HLSL's structured buffers take raw views").default("'source'"),
    key("vertex_semantics", Word(|| words(SEMANTICS)), "With location, HLSL's vertex inputs become TEXCOORD and their location").default("'source'"),
    key("patch_vertices", Number(1, 32), "The vertices in each patch that a GLSL tessellation control shader is given"),
];

#[rustfmt::skip]
const MSL: &[Key] = &[
    key("version", Word(|| MSL_VERSIONS.into()), "The version of Metal's language").default("'3.0'"),
    flag("metallib", "Have Apple's compiler turn the text into a library"),
    key("sdk", Word(|| Sdk::ALL.map(Sdk::name).into()), "The system that a Metal library is for").default("'macosx'"),
];

const EACH_TARGET: &[Key] = &[
    key("defines", DEFINES, "Macros for this target alone"),
    key("flip_y", Boolean, "Negate Y before rasterising, on this target alone"),
];

const TARGET: Kind = Word(|| Target::ALL.iter().map(|target| target.name()).collect());
const DEFINES: Kind = Map(Names::Macros, &Scalar);

const PRESETS: Choices<Option<Preset>> = &[("none", None), ("sdl3", Some(Preset::Sdl3))];
const COMPILERS: Choices<CompilerChoice> = &[
    ("auto", CompilerChoice::Auto),
    ("builtin", CompilerChoice::Builtin),
    ("dxc", CompilerChoice::Dxc),
];
const PACKINGS: Choices<Packing> = &[("d3d", Packing::D3d), ("vulkan", Packing::Vulkan)];
const ROUTES: Choices<Route> = &[("spirv", Route::Spirv), ("dxc", Route::Dxc)];
const BUFFERS: Choices<bool> = &[("source", false), ("raw", true)];
const SEMANTICS: Choices<bool> = &[("source", false), ("location", true)];
const VULKAN_VERSIONS: &[&str] = &["1.0", "1.1", "1.2", "1.3", "1.4"];
const SHADER_MODELS: &[&str] = &["6.0", "6.1", "6.2", "6.3", "6.4", "6.5", "6.6", "6.7", "6.8"];
const MSL_VERSIONS: &[&str] = &["2.0", "2.1", "2.2", "2.3", "2.4", "3.0", "3.1", "3.2"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompilerChoice {
    Auto,
    Builtin,
    Dxc,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub targets: Vec<Target>,
    pub include: Vec<String>,
    pub defines: BTreeMap<Target, BTreeMap<String, String>>,
    pub compiler: CompilerChoice,
    pub compiler_span: Span,
    /// Its `compiler` is set when the choice above is resolved.
    pub hlsl: HlslOptions,
    pub vulkan: Version,
    pub shader_model: Version,
    pub route: Route,
    pub route_span: Span,
    pub msl_version: Version,
    pub metallib: bool,
    pub sdk: Sdk,
    /// The targets that negate Y.
    pub flip_y: BTreeSet<Target>,
    pub patch_vertices: Option<u32>,
    pub preset: Option<Preset>,
    /// As stated; a preset turns both on by itself.
    pub raw_buffers: bool,
    pub semantics_by_location: bool,
    /// A version that the file states outlasts a preset's default.
    pub(super) stated_vulkan: Option<Version>,
    pub(super) stated_shader_model: Option<Version>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            targets: Target::ALL.into(),
            include: Vec::new(),
            defines: Target::ALL.iter().map(|&target| (target, BTreeMap::new())).collect(),
            compiler: CompilerChoice::Auto,
            compiler_span: 0..0,
            hlsl: HlslOptions::default(),
            vulkan: default_versions(None).0,
            shader_model: default_versions(None).1,
            route: Route::Spirv,
            route_span: 0..0,
            msl_version: Version(3, 0),
            metallib: false,
            sdk: Sdk::Mac,
            flip_y: BTreeSet::new(),
            patch_vertices: None,
            preset: None,
            raw_buffers: false,
            semantics_by_location: false,
            stated_vulkan: None,
            stated_shader_model: None,
        }
    }
}

/// Vulkan's version and the shader model.
fn default_versions(preset: Option<Preset>) -> (Version, Version) {
    match preset {
        Some(Preset::Sdl3) => (Version(1, 0), Version(6, 0)),
        None => (Version(1, 2), Version(6, 6)),
    }
}

impl Settings {
    pub fn version(&self, target: Target) -> Version {
        match target {
            Target::Dxil => self.shader_model,
            Target::Msl => self.msl_version,
            _ => self.vulkan,
        }
    }

    pub fn route(&self, target: Target) -> Route {
        if target == Target::Dxil { self.route } else { Route::Spirv }
    }

    pub(super) fn overridden_by(mut self, table: &Table, root: &Path) -> Result<Self> {
        table.update("targets", &mut self.targets, targets)?;
        let include = table.list("include")?;
        let include = include.iter().map(|folder| path(folder, root));
        self.include.splice(..0, include.collect::<Result<Vec<_>>>()?);
        self.read_hlsl(&table.table("hlsl")?)?;

        let spirv = table.table("spirv")?;
        let dxil = table.table("dxil")?;
        let msl = table.table("msl")?;
        self.read_preset(table, &spirv, &dxil)?;
        if let Some(value) = dxil.get("route") {
            self.route = value.choice(ROUTES)?;
            self.route_span = value.span();
        }
        msl.update("version", &mut self.msl_version, version)?;
        msl.update("metallib", &mut self.metallib, Value::boolean)?;
        msl.update("sdk", &mut self.sdk, |value| {
            value.choice(&Sdk::ALL.map(|sdk| (sdk.name(), sdk)))
        })?;
        dxil.update("patch_vertices", &mut self.patch_vertices, |value| value.number().map(Some))?;

        for (target, own) in [(Target::Spirv, spirv), (Target::Dxil, dxil), (Target::Msl, msl)] {
            match own.read("flip_y", Value::boolean)?.or(table.read("flip_y", Value::boolean)?) {
                Some(true) => self.flip_y.extend([target]),
                Some(false) => self.flip_y.retain(|&other| other != target),
                None => {}
            }
            let defines = self.defines.entry(target).or_default();
            for define in table.pairs("defines")?.iter().chain(&own.pairs("defines")?) {
                let name = macro_name(define)?;
                match define.scalar()?.definition() {
                    Some(text) => defines.insert(name.into(), text),
                    None => defines.remove(name),
                };
            }
        }
        Ok(self)
    }

    /// `preset`, and the keys that it decides or gives defaults to.
    fn read_preset(&mut self, table: &Table, spirv: &Table, dxil: &Table) -> Result<()> {
        table.update("preset", &mut self.preset, |value| value.choice(PRESETS))?;
        spirv.update("vulkan", &mut self.stated_vulkan, |value| version(value).map(Some))?;
        dxil.update("shader_model", &mut self.stated_shader_model, |value| {
            version(value).map(Some)
        })?;
        let (vulkan, shader_model) = default_versions(self.preset);
        self.vulkan = self.stated_vulkan.unwrap_or(vulkan);
        self.shader_model = self.stated_shader_model.unwrap_or(shader_model);

        let has_preset = self.preset.is_some();
        for (key, field, choices) in [
            ("buffers", &mut self.raw_buffers, BUFFERS),
            ("vertex_semantics", &mut self.semantics_by_location, SEMANTICS),
        ] {
            let (needed, _) = choices[1];
            dxil.update(key, field, |value| match value.choice(choices)? {
                false if has_preset => Err(value
                    .mistake(format!("`preset = \"sdl3\"` needs `{key} = \"{needed}\"`"))
                    .with_help("remove this key")),
                chosen => Ok(chosen),
            })?;
        }
        Ok(())
    }

    fn read_hlsl(&mut self, table: &Table) -> Result<()> {
        if let Some(value) = table.get("compiler") {
            self.compiler = value.choice(COMPILERS)?;
            self.compiler_span = value.span();
        }
        table.update("args", &mut self.hlsl.args, |value| {
            value.list()?.iter().map(|argument| Ok(argument.text()?.into())).collect()
        })?;
        table.update("packing", &mut self.hlsl.packing, |value| value.choice(PACKINGS))?;
        let shifts = table.table("shifts")?;
        shifts.update("t", &mut self.hlsl.shifts.t, Value::number)?;
        shifts.update("s", &mut self.hlsl.shifts.s, Value::number)?;
        shifts.update("b", &mut self.hlsl.shifts.b, Value::number)?;
        shifts.update("u", &mut self.hlsl.shifts.u, Value::number)
    }
}

fn targets(value: &Value) -> Result<Vec<Target>> {
    let mut targets = value.list()?.iter().map(Value::named).collect::<Result<Vec<_>>>()?;
    targets.sort();
    targets.dedup();
    if targets.is_empty() {
        return Err(value.mistake("`targets` is empty").with_help("list spirv, dxil or msl"));
    }
    Ok(targets)
}

fn version(value: &Value) -> Result<Version> {
    let known = value.kind.words();
    let help = || format!("use one of \"{}\"", known.join("\", \""));
    let text = value.text().map_err(|mistake| mistake.with_help(help()))?;
    match *text.as_bytes() {
        [major, b'.', minor] if known.contains(&text) => {
            Ok(Version((major - b'0').into(), (minor - b'0').into()))
        }
        _ => Err(value.mistake(format!("`{}` cannot be \"{text}\"", value.key)).with_help(help())),
    }
}

pub(super) fn macro_name<'a>(pair: &Value<'a>) -> Result<&'a str> {
    let name = pair.key;
    let starts_well = name.starts_with(|first: char| !first.is_ascii_digit());
    if starts_well && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_') {
        return Ok(name);
    }
    Err(Mistake::new(&pair.key_span, format!("`{name}` cannot be the name of a macro"))
        .with_help("use letters, digits and `_`, and do not start with a digit"))
}

/// A path from `root`, with `/`. An absolute one is made relative, to keep it out of the keys.
pub(super) fn path(value: &Value, root: &Path) -> Result<String> {
    let text = value.text()?.replace('\\', "/");
    // In double quotes, the `\t` of `shaders\tonemap.frag` is a tab.
    if text.contains(char::is_control) {
        return Err(value
            .mistake("this path has a control character")
            .with_help("write `/` for `\\`"));
    }
    let relative = if Path::new(&text).is_absolute() {
        // Windows has no relative path to another drive.
        let Ok(relative) = Path::new(&text).relative_to(root) else { return Ok(text) };
        relative.normalize()
    } else {
        RelativePath::new(&text).normalize()
    };
    Ok(if relative.as_str().is_empty() { ".".into() } else { relative.into_string() })
}
