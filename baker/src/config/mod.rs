//! `bake.toml`, read and checked. No source file is looked at here.

mod axes;
mod block;
mod budget;
mod documents;
mod layout;
mod mistake;
mod overrides;
mod pipeline;
mod profile;
mod remote;
mod rule;
mod schema;
mod scopes;
mod secrets;
mod settings;
mod shader;
mod space;
#[cfg(test)]
mod tests;
mod value;
mod variants;

use std::path::Path;
use std::sync::{Arc, LazyLock};

use bake_translator::keys::{Choices, Key, Kind, Names, key, words};
use bytesize::ByteSize;

pub use self::block::Block;
pub use self::budget::Limit;
use self::budget::ProjectBudget;
pub use self::documents::{Documents, ReadFile};
pub use self::layout::NamedLayout;
use self::mistake::Result;
pub use self::mistake::{Mistake, Span};
pub use self::pipeline::PipelineMember;
pub use self::profile::{Profile, ProfileName};
pub use self::remote::{Remote, is_server};
pub use self::schema::schema;
pub use self::secrets::has_login;
pub use self::settings::{COMPILER, ROOT_SIGNATURE, ROUTE, alternatives, definition};
use self::shader::Context;
pub use self::shader::{PathPattern, Written};
pub use self::space::{MAX_LISTED, Pattern, Space};
use self::value::{Table, Value};
pub use self::variants::Variants;

static PROJECT: LazyLock<Kind> = LazyLock::new(|| {
    let block = settings::table_of(&[shader::KEYS, axes::KEYS, settings::KEYS, &settings::TABLES]);
    let blocks = Kind::List(Box::leak(block.into()));
    let blocks = vec![
        key("shader", blocks, "The files to bake"),
        key("settings", blocks, "Keys that are added to the shaders whose files match"),
    ];
    settings::table_of(&[blocks.leak(), KEYS, settings::KEYS, &settings::TABLES])
});

#[rustfmt::skip]
const KEYS: &[Key] = &[
    key("import", Kind::List(&Kind::Text), "Other files of this form, such as a library's"),
    key("axes", axes::AXES, "Macros, each with a list of values, that shaders take by name"),
    key("pipeline", Kind::List(&pipeline::PIPELINE), "Stages that are checked against each other and linked"),
    key("layout", Kind::Map(Names::Any, &layout::LAYOUT), "Layouts by name, which move resources and make sets bindless"),
    key("profile", profile::PROFILES, "What each value of --profile means"),
    key("unsupported", Kind::Word(|| words(SKIPS)), "What becomes of a valid shader that a target cannot have").default("'error'"),
    key("cache", Kind::Table(&[CACHE]), "The folder that holds what was baked"),
    key("budget", budget::OF_PROJECT, "Limits that fail `bake pack`"),
    key("remote", remote::REMOTE, "A cache that the team shares, and a build farm"),
];

const SKIPS: Choices<bool> = &[("error", false), ("skip", true)];

#[rustfmt::skip]
const CACHE: &[Key] = &[
    key("max_size", Kind::Text, "Above this size, a bake drops what was used least recently").default("'2 GiB'"),
];

/// What the command line says of how to read the file.
#[derive(Default)]
pub struct Chosen {
    pub profile: ProfileName,
    /// The macros of `-D`.
    pub defines: Vec<(String, String)>,
}

pub struct Config {
    pub max_cache_size: ByteSize,
    pub remote: Remote,
    pub skip_unsupported: bool,
    pub profile: Profile,
    pub layouts: Vec<NamedLayout>,
    /// The `[[shader]]` blocks, as they are for a file that no `[[settings]]` matches.
    pub blocks: Vec<Arc<Block>>,
    /// The `[[settings]]` blocks.
    pub additions: Vec<Written>,
    pub pipelines: Vec<Vec<PipelineMember>>,
    budget: Arc<ProjectBudget>,
    scopes: Vec<scopes::Scope>,
    defines: Vec<(String, String)>,
}

impl Config {
    /// Reads a text that imports nothing.
    pub fn parse(text: &str, root: &Path, profile: ProfileName) -> Result<Self> {
        let documents = &mut Documents::new(String::new(), text.into());
        Self::load(documents, root, Chosen { profile, ..Chosen::default() }, &|_| Ok(None))
    }

    /// Adds the imported files to `documents`. `root` is the absolute path of the project's folder.
    pub fn load(
        documents: &mut Documents,
        root: &Path,
        chosen: Chosen,
        read: ReadFile,
    ) -> Result<Self> {
        let order = documents.import(0, root, read);
        let config = order.and_then(|order| Self::read(documents, &order, root, chosen));
        config.map_err(|mistake| documents.hide_secrets(mistake))
    }

    fn read(documents: &Documents, order: &[usize], root: &Path, chosen: Chosen) -> Result<Self> {
        let parsed = documents.0.iter().map(|it| it.parse()).collect::<Result<Vec<_>>>()?;
        let tables = parsed.iter().zip(&documents.0);
        let tables = tables.map(|(parsed, it)| Table::document(parsed, *PROJECT, &it.origin));
        let tables = tables.collect::<Result<Vec<_>>>()?;
        let project = &tables[0];

        let (profile, macros) = profile::read(project, &chosen.profile)?;
        let mut config = Self {
            scopes: scopes::read((documents, order), &tables, &macros, root)?,
            skip_unsupported: project.read("unsupported", |it| it.choice(SKIPS))?.unwrap_or(false),
            max_cache_size: project
                .table("cache")?
                .read("max_size", size)?
                .unwrap_or(ByteSize::gib(2)),
            remote: Remote::read(&project.table("remote")?, root)?,
            layouts: read_layouts(&tables)?,
            budget: ProjectBudget::read(project, documents)?.into(),
            profile,
            defines: chosen.defines,
            blocks: Vec::new(),
            additions: Vec::new(),
            pipelines: Vec::new(),
        };

        let (axes, mut shaders) = (&axes::read_shared(&tables)?, Vec::new());
        for (rank, &document) in order.iter().enumerate() {
            let context = Context { layouts: &config.layouts, axes, root, document, rank };
            for block in tables[document].blocks("shader")? {
                shaders.push(Arc::new(Written::read(&block, &context)?));
            }
            for block in tables[document].blocks("settings")? {
                let mut written = Written::read(&block, &context)?;
                written.overrides.adds_to_lists = true;
                config.additions.push(written);
            }
            for block in tables[document].blocks("pipeline")? {
                config.pipelines.push(pipeline::read(&block, root)?);
            }
        }
        config.add_blocks(&shaders)?;
        Ok(config)
    }

    fn add_blocks(&mut self, shaders: &[Arc<Written>]) -> Result<()> {
        if shaders.is_empty() {
            return Err(Mistake::new(&(0..0), "this project lists no shader")
                .with_help("add `[[shader]]`, and under it `path = \"shaders/*.frag\"`"));
        }
        let added = || self.additions.iter().map(|it| &it.variants);
        for shader in shaders {
            shader.variants.check_rules("shader", added().chain([&shader.variants]))?;
            self.blocks.push(self.merge(shader, &[])?.into());
        }
        let all = || added().chain(shaders.iter().map(|it| &it.variants));
        added().try_for_each(|keys| keys.check_rules("project", all()))
    }

    fn merge(&self, shader: &Arc<Written>, added: &[&Written]) -> Result<Block> {
        let settings = self.scopes[shader.document].settings.clone();
        Block::merge(shader, added, settings, &self.layouts, &self.defines, self.budget.clone())
    }

    /// A `[[settings]]` block reaches the shaders of its own file, and of those that it imports.
    pub fn reaches(&self, addition: usize, block: &Block) -> bool {
        self.scopes[block.written.document].chain.contains(&self.additions[addition].document)
    }

    /// `block` with these of the `additions`. If they do not fit each other, its shaders fail.
    pub fn with_additions(&self, block: &Block, additions: &[usize]) -> Block {
        let added = Vec::from_iter(additions.iter().map(|&index| &self.additions[index]));
        self.merge(&block.written, &added).unwrap_or_else(|mistake| block.refused(mistake))
    }

    pub fn may_embed_root_signature(&self) -> bool {
        self.blocks.iter().any(|block| block.settings.embeds_root_signature())
            || self.additions.iter().any(|it| it.overrides.stated(ROOT_SIGNATURE).is_some())
    }
}

fn size(value: &Value) -> Result<ByteSize> {
    let help = "write a size such as \"500 MiB\" or \"2 GB\"";
    let text = value.text().map_err(|mistake| mistake.with_help(help))?;
    text.parse().map_err(|_| value.mistake("this is not a size").with_help(help))
}

fn read_layouts(tables: &[Table]) -> Result<Vec<NamedLayout>> {
    let (mut layouts, mut names) = (Vec::new(), std::collections::HashSet::new());
    for table in tables {
        for pair in table.pairs("layout")? {
            if !names.insert(pair.key) {
                let message = format!("another file has a layout `{}` too", pair.key);
                return Err(pair.key_mistake(message).with_help("rename one of them"));
            }
            layouts.push(NamedLayout::read(&pair)?);
        }
    }
    Ok(layouts)
}
