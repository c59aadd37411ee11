//! Joins each shader's targets into one block, and keeps the names of the others apart.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use bake_interface::{Language, Stage};
use indexmap::{IndexMap, IndexSet};

use super::compiles::Recipe;
use super::dxc::{changes_meaning, is_fine_point};
use super::families::Family;
use super::names::Named;
use crate::init::draft::{Block, Key};
use crate::plan::naming;
use crate::report::{Message, first_few};

pub struct Shader<'a> {
    pub name: String,
    /// One for each target. All have the same variants.
    pub families: Vec<Cow<'a, Family>>,
}

pub fn join_targets(named: Vec<Named>) -> Vec<Shader> {
    let (mut joined, mut copies) = (IndexMap::<_, Shader>::new(), HashMap::new());
    for Named { name, family } in named {
        let Recipe { source, language, entry, target, include, arguments, .. } =
            family.recipe().clone();
        let mut meaning = Vec::from_iter(arguments.into_iter().filter(|it| changes_meaning(it)));
        meaning.sort();
        let shared =
            (name.clone(), source, language, entry, include, meaning, family.axes.keys.clone());
        let copy = copies.entry((shared.clone(), target)).or_insert(0);
        *copy += 1;
        let shader = joined.entry((shared, *copy)).or_insert(Shader { name, families: Vec::new() });
        shader.families.push(family);
    }
    let mut shaders = Vec::from_iter(joined.into_values());
    shaders.iter_mut().for_each(|it| it.families.sort_by_key(|family| family.recipe().target));
    shaders
}

/// A warning of the arguments that only one target had, since a block has one list for all.
pub fn one_sided_arguments(shaders: &[Shader]) -> Option<Message> {
    let one_sided = shaders.iter().flat_map(|shader| {
        let lists = shader.families.iter().map(|family| &family.recipe().arguments);
        let all = lists.clone().flatten().filter(|argument| is_fine_point(argument));
        all.filter(move |argument| !lists.clone().all(|list| list.contains(argument)))
    });
    let names =
        IndexSet::<_>::from_iter(one_sided.map(|argument| format!("`{}`", argument.join(" "))));
    let message = format!("every target now gets {}", Vec::from_iter(names.clone()).join(", "));
    (!names.is_empty()).then(|| Message::error(message).with_help("the targets share `hlsl.args`"))
}

/// Two blocks may share a name only if their entry points differ. Gives a warning if any was renamed.
pub fn rename_namesakes(shaders: &mut [Shader]) -> Option<Message> {
    let identity = |shader: &Shader| {
        let entry = shader.recipe().entry.as_ref().map_or("main", |entry| &entry.name);
        (shader.name.clone(), entry.to_owned())
    };
    let taken = HashSet::<_>::from_iter(shaders.iter().map(|it| it.name.clone()));
    let (mut uses, mut renamed) = (HashMap::new(), Vec::new());
    for shader in shaders {
        let count = uses.entry(identity(shader)).or_insert(0);
        *count += 1;
        if *count > 1 {
            while taken.contains(&format!("{}.{count}", shader.name)) {
                *count += 1;
            }
            shader.name += &format!(".{count}");
            renamed.push(shader.name.as_str());
        }
    }
    (!renamed.is_empty()).then(|| {
        let message =
            format!("some commands cannot share a name, so there is {}", first_few(&renamed, 5));
        let help =
            "their options or variants differ, or a macro is 0 in one and undefined in another";
        Message::error(message).with_help(help)
    })
}

impl Shader<'_> {
    pub fn recipe(&self) -> &Recipe {
        self.families[0].recipe()
    }

    /// Its block, with every key that bears on it but `include` and `defines`.
    pub fn block(&self) -> Block {
        let Recipe { source, language, entry, .. } = self.recipe();
        let mut block = Block {
            path: source.clone(),
            name: Some(self.name.clone()).filter(|name| name != source),
            language: Some(*language).filter(|&it| naming::language(source) != Some(it)),
            keys: self.families[0].axes.keys.clone(),
            ..Block::default()
        };
        match entry {
            Some(entry) if entry.stage == Stage::Library => block.stage = Some(entry.stage),
            // Without `entries`, bake would take all the entry points that the HLSL marks.
            Some(entry) if *language == Language::Hlsl => block.entries.push(entry.clone()),
            Some(entry) if naming::stage(source) != Some(entry.stage) => {
                block.stage = Some(entry.stage)
            }
            _ => {}
        }
        let recipes = || self.families.iter().map(|family| family.recipe());
        block.set(Key::new("targets", Vec::from_iter(recipes().map(|it| it.target.name())), ""));
        // DXIL comes last, so its shader model wins. That of SPIR-V means nothing to a host.
        recipes().flat_map(|it| &it.keys).for_each(|key| block.set(key.clone()));
        if *language == Language::Hlsl {
            let arguments = IndexSet::<_>::from_iter(recipes().flat_map(|it| &it.arguments));
            block.set(Key::new("hlsl.args", Vec::from_iter(arguments.into_iter().flatten()), ""));
        }
        block
    }
}
