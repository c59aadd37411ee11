//! Moves what most shaders share to the top of the file, and leaves each block its differences.

use std::collections::{BTreeSet, HashSet};

use bake_interface::Target;
use indexmap::IndexMap;

use super::blocks::Shader;
use crate::init::axes::{self, Defines};
use crate::init::common::most_common;
use crate::init::draft::{Draft, Key};

/// The keys that may stand at the top, in the file's order, and the value that goes without saying.
const SHARED: [(&str, &str); 9] = [
    ("targets", ""),
    ("hlsl.args", "[]"),
    ("hlsl.shifts", ""),
    ("hlsl.packing", "\"d3d\""),
    ("spirv.vulkan", ""),
    ("spirv.vertex_ids", "\"d3d\""),
    ("spirv.flip_y", "false"),
    ("dxil.shader_model", ""),
    ("dxil.route", ""),
];

/// The macros to set on one target. `None` makes one undefined.
type Changes<'a> = IndexMap<&'a str, Option<&'a str>>;

pub fn add_blocks(shaders: &[Shader], draft: &mut Draft) {
    draft.shaders = shaders.iter().map(Shader::block).collect();
    for (name, default) in SHARED {
        let keys = draft.shaders.iter().flat_map(|block| &block.keys).filter(|it| it.name == name);
        let Some(mut top) = most_common(keys).map(|(key, _)| key.clone()) else { continue };
        // `--target` replaces the project's list, and only narrows a block's. So the project has them all.
        if name == "targets" {
            let families = shaders.iter().flat_map(|shader| &shader.families);
            let all = BTreeSet::from_iter(families.map(|family| family.recipe().target));
            top = Key::new(name, Vec::from_iter(all.iter().map(|target| target.name())), "");
        }
        draft.shaders.iter_mut().for_each(|block| block.keys.retain(|key| *key != top));
        draft.keys.extend(Some(top).filter(|key| key.value != default));
    }
    share_folders(shaders, draft);
    share_macros(shaders, draft);
}

/// A block's folders are searched before the project's. More folders after a command's own do no
/// harm, since it found all its headers without them.
fn share_folders(shaders: &[Shader], draft: &mut Draft) {
    let lists = shaders.iter().map(|shader| &shader.recipe().include[..]);
    let Some((top, _)) = most_common(lists.clone().filter(|it| !it.is_empty())) else { return };
    draft.keys.push(Key::new("include", top, ""));
    for (block, list) in draft.shaders.iter_mut().zip(lists) {
        let own = (0..list.len()).find(|&at| top.starts_with(&list[at..])).unwrap_or(list.len());
        block.keys.extend((own > 0).then(|| Key::new("include", &list[..own], "")));
    }
}

fn share_macros(shaders: &[Shader], draft: &mut Draft) {
    let mut by_target = IndexMap::<Target, Vec<&Defines>>::new();
    for family in shaders.iter().flat_map(|shader| &shader.families) {
        by_target.entry(family.recipe().target).or_default().push(&family.axes.fixed);
    }
    let top = IndexMap::from_iter(by_target.iter().map(|(&target, all)| (target, usual(all))));
    draft.keys.extend(keys(&top));
    for (block, shader) in draft.shaders.iter_mut().zip(shaders) {
        let changes = shader.families.iter().map(|family| {
            let (target, axes) = (family.recipe().target, &family.axes);
            let varied = HashSet::<_>::from_iter(axes.names.iter().map(String::as_str));
            let has = |name: &str| axes.fixed.contains_key(name) || varied.contains(name);
            let own = axes.fixed.iter().map(|(name, text)| (&**name, Some(&**text)));
            let own = own.filter(|(name, text)| top[&target].get(name) != Some(text));
            let unwanted = top[&target].keys().filter(|name| !has(name)).map(|&name| (name, None));
            (target, own.chain(unwanted).collect())
        });
        block.keys.splice(..0, keys(&changes.collect()));
    }
}

/// The macros that more than half of the shaders have, with the same text.
fn usual<'a>(all: &[&'a Defines]) -> Changes<'a> {
    let mut counts = IndexMap::<_, usize>::new();
    all.iter().copied().flatten().for_each(|pair| *counts.entry(pair).or_default() += 1);
    counts.retain(|_, count| *count * 2 > all.len());
    counts.into_keys().map(|(name, text)| (&**name, Some(&**text))).collect()
}

/// `defines` for what the targets agree on, and then each target's own.
fn keys(changes: &IndexMap<Target, Changes>) -> Vec<Key> {
    let mut common = changes[0].clone();
    common.retain(|name, text| changes.values().all(|other| other.get(name) == Some(text)));
    let agreed = HashSet::<_>::from_iter(common.keys().copied());
    let own = changes.iter().map(|(target, changes)| {
        let mut changes = changes.clone();
        changes.retain(|name, _| !agreed.contains(name));
        (if *target == Target::Spirv { "spirv.defines" } else { "dxil.defines" }, changes)
    });
    let tables = [("defines", common)].into_iter().chain(own).filter(|(_, it)| !it.is_empty());
    let table = |(key, changes): (_, Changes)| {
        Key::table(key, changes.into_iter().map(|(name, text)| (name, axes::value(text))))
    };
    tables.map(table).collect()
}
