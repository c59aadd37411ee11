//! `bake.toml`, read and checked. No source file is looked at here.

mod layout;
mod pipeline;
mod remote;
mod rule;
mod schema;
mod secrets;
mod settings;
mod shader;
#[cfg(test)]
mod tests;
mod value;
mod variants;

use std::path::Path;
use std::sync::LazyLock;

use bake_translator::keys::{Choices, Key, Kind, Names, flag, key, words};
use bytesize::ByteSize;
use toml::de::DeTable;

pub use self::layout::NamedLayout;
pub use self::pipeline::PipelineMember;
pub use self::remote::{Remote, is_server};
pub use self::schema::schema;
pub use self::secrets::has_login;
pub use self::settings::{COMPILER, ROOT_SIGNATURE, ROUTE, Settings, alternatives};
pub use self::shader::Block;
pub use self::value::{Mistake, Span};
use self::value::{Result, Table, Value};

static PROJECT: LazyLock<Kind> = LazyLock::new(|| {
    let shader = settings::table_of(&[shader::KEYS, settings::KEYS, &settings::TABLES]);
    let shaders = key("shader", Kind::List(Box::leak(shader.into())), "The files to bake");
    settings::table_of(&[vec![shaders.required()].leak(), KEYS, settings::KEYS, &settings::TABLES])
});

#[rustfmt::skip]
const KEYS: &[Key] = &[
    key("pipeline", Kind::List(&pipeline::PIPELINE), "Stages that are checked against each other and linked"),
    key("layout", Kind::Map(Names::Any, &layout::LAYOUT), "Layouts by name, which move resources and make sets bindless"),
    key("profile", Kind::Table(&[PROFILES]), "What each value of --profile means"),
    key("unsupported", Kind::Word(|| words(SKIPS)), "What becomes of a valid shader that a target cannot have").default("'error'"),
    key("cache", Kind::Table(&[CACHE]), "The folder that holds what was baked"),
    key("remote", remote::REMOTE, "A cache that the team shares, and a build farm"),
];

const SKIPS: Choices<bool> = &[("error", false), ("skip", true)];

#[rustfmt::skip]
const CACHE: &[Key] = &[
    key("max_size", Kind::Text, "Above this size, a bake drops what was used least recently").default("'2 GiB'"),
];

const PROFILES: &[Key] = &[
    key("dev", Kind::Table(&[PROFILE]), "The default profile; names stay in the code"),
    key("release", Kind::Table(&[PROFILE]), "Names leave the code, unless `debug` is set"),
];

const PROFILE: &[Key] = &[
    flag("debug", "Embed the source and its lines"),
    key("optimize", Kind::Boolean, "Run the optimiser").default("true"),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum ProfileName {
    /// Optimised, with names kept
    #[default]
    Dev,
    /// Optimised, with names taken out of the code
    Release,
}

#[derive(Clone, Copy, Debug)]
pub struct Profile {
    pub debug: bool,
    pub optimize: bool,
    pub strip: bool,
    /// Whether DXIL's debug information goes to PDBs. The command line decides it.
    pub symbols: bool,
}

pub struct Config {
    pub max_cache_size: ByteSize,
    pub remote: Remote,
    pub skip_unsupported: bool,
    pub profile: Profile,
    pub layouts: Vec<NamedLayout>,
    pub blocks: Vec<Block>,
    pub pipelines: Vec<Vec<PipelineMember>>,
}

impl Config {
    /// `root` is the absolute path of the file's folder.
    pub fn parse(text: &str, root: &Path, profile: ProfileName) -> Result<Self> {
        Self::read(text, root, profile).map_err(|mistake| secrets::hide(text, mistake))
    }

    fn read(text: &str, root: &Path, profile: ProfileName) -> Result<Self> {
        let unreadable = |error| secrets::hide_unknown(text, bad_syntax(text, &error));
        let document = DeTable::parse(text).map_err(unreadable)?;
        secrets::refuse(document.get_ref())?;
        let table = Table::document(document.get_ref(), *PROJECT)?;

        let settings = Settings::default().overridden_by(&table, root)?;
        let skip_unsupported = table.read("unsupported", |it| it.choice(SKIPS))?.unwrap_or(false);

        let size = |value: &Value| {
            let help = "write a size such as \"500 MiB\" or \"2 GB\"";
            let text = value.text().map_err(|mistake| mistake.with_help(help))?;
            text.parse().map_err(|_| value.mistake("this is not a size").with_help(help))
        };
        let max_cache_size = table.table("cache")?.read("max_size", size)?;
        let max_cache_size = max_cache_size.unwrap_or(ByteSize::gib(2));

        let remote = Remote::read(&table.table("remote")?, root)?;

        let profiles = table.table("profile")?;
        let dev = read_profile(&profiles, "dev", false)?;
        let release = read_profile(&profiles, "release", true)?;
        let profile = if profile == ProfileName::Dev { dev } else { release };

        let layouts = table.pairs("layout")?;
        let layouts = layouts.iter().map(NamedLayout::read).collect::<Result<Vec<_>>>()?;
        let blocks = table.blocks("shader")?;
        let blocks = blocks.iter().map(|block| Block::read(block, &settings, &layouts, root));
        let blocks = blocks.collect::<Result<Vec<_>>>()?;
        if blocks.is_empty() {
            return Err(Mistake::new(&(0..0), "this project lists no shader")
                .with_help("add `[[shader]]`, and under it `path = \"shaders/*.frag\"`"));
        }
        let pipelines = table.blocks("pipeline")?;
        let pipelines = pipelines.iter().map(|block| pipeline::read(block, root));
        let pipelines = pipelines.collect::<Result<_>>()?;
        Ok(Self { max_cache_size, remote, skip_unsupported, profile, layouts, blocks, pipelines })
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

fn read_profile(profiles: &Table, name: &str, strips: bool) -> Result<Profile> {
    let table = profiles.table(name)?;
    let debug = table.flag("debug")?;
    let optimize = table.read("optimize", Value::boolean)?.unwrap_or(true);
    Ok(Profile { debug, optimize, strip: strips && !debug, symbols: false })
}
