//! Folds the blocks of files that are baked and named alike into one.

use std::collections::HashSet;
use std::path::Path;

use indexmap::{IndexMap, IndexSet};

use super::common::most_common;
use super::draft::{Block, Key};
use super::globs::{self, Cover, Coverer};
use crate::plan::glob::{self, Globber, PathSet};

/// Fewer files than this are listed, if they have settings of their own.
const LEAST_FOR_A_GLOB: usize = 4;

/// How many characters a `[[settings]]` block must save.
const LEAST_SAVING: usize = 100;

pub struct Grouped {
    pub shaders: Vec<(Cover, Block)>,
    pub settings: Option<(Cover, Block)>,
}

/// What the files of one block share.
#[derive(PartialEq, Eq, Hash)]
struct Kind<'a> {
    /// Without its path. Its name has `{file}` or `{stem}` where it can.
    block: Block,
    /// The folder that the names' folders start at, if they repeat the sources'.
    mirrored: Option<&'a str>,
}

fn folder_and_file(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |at| at + 1))
}

pub fn group(blocks: &[Block], root: &Path) -> Grouped {
    let mirrored = most_common(blocks.iter().filter_map(mirrored_folder)).map(|(folder, _)| folder);
    let mut alike = IndexMap::<Kind, Vec<&Block>>::new();
    blocks.iter().for_each(|block| alike.entry(kind(block, mirrored)).or_default().push(block));
    let is_plain = |Kind { block, .. }: &Kind| {
        *block == Block { name: block.name.clone(), ..Block::default() }
    };
    let is_listed = |kind: &Kind, files: &[&Block]| match is_plain(kind) {
        true => files.len() == 1 && kind.block.name.is_some(),
        // Only a glob's `{dir}` gives names in several folders.
        false => files.len() < LEAST_FOR_A_GLOB && (kind.mirrored.is_none() || files.len() == 1),
    };
    alike.sort_by_cached_key(|kind, files| is_listed(kind, files));

    let listed =
        alike.iter().filter(|(kind, files)| is_listed(kind, files)).flat_map(|(_, files)| files);
    let listed = listed.map(|block| &*block.path).collect();
    let mut coverer = Coverer::new(Globber::new(root, "bake.toml".as_ref()), listed);
    let covers = alike
        .values()
        .map(|files| coverer.cover(&Vec::from_iter(files.iter().map(|it| &*it.path))));
    let covers = Vec::from_iter(covers);
    let listed = HashSet::<&String>::from_iter(covers.iter().flat_map(|cover| &cover.paths));

    let mut grouped = Vec::new();
    for ((kind, files), cover) in alike.iter().zip(&covers) {
        // Every glob skips a file that any block lists in full, so this block must list it too.
        let also = files.iter().map(|block| &block.path).filter(|path| listed.contains(path));
        let paths = IndexSet::<_>::from_iter(cover.paths.iter().chain(also));
        match &files[..] {
            [only] if paths.contains(&only.path) => grouped.push((only.cover(), (*only).clone())),
            _ => grouped.extend(with_names(kind, paths, &cover.except, root)),
        }
    }
    Grouped { settings: share_variants(&mut grouped, blocks), shaders: grouped }
}

fn variant_keys(block: &Block) -> Vec<Key> {
    block
        .keys
        .iter()
        .filter(|key| matches!(key.name, "variants" | "switches" | "exclude"))
        .cloned()
        .collect()
}

/// Moves the commonest variants into a `[[settings]]` block, if that is shorter and reaches no other shader.
fn share_variants(grouped: &mut [(Cover, Block)], blocks: &[Block]) -> Option<(Cover, Block)> {
    let all = grouped.iter().map(|(_, block)| variant_keys(block));
    let (keys, count) = most_common(all.filter(|keys| !keys.is_empty()))?;
    let sharing = grouped.iter().filter(|(_, block)| variant_keys(block) == keys);
    let paths = Vec::from_iter(IndexSet::<_>::from_iter(sharing.flat_map(|it| it.0.paths.clone())));
    let saved = (count - 1) * keys.iter().map(|key| key.value.len()).sum::<usize>();
    let reach = PathSet::new(paths.iter().map(String::as_str));
    let mut others = blocks.iter().filter(|block| variant_keys(block) != keys);
    if saved < paths.concat().len() + LEAST_SAVING
        || others.any(|it| !reach.matches(&it.path).is_empty())
    {
        return None;
    }
    for (_, block) in grouped.iter_mut().filter(|(_, block)| variant_keys(block) == keys) {
        block.keys.retain(|key| !keys.contains(key));
    }
    Some((Cover { paths, except: Vec::new() }, Block { keys, ..Block::default() }))
}

/// `s/` for the source `s/post/blur.hlsl` with the name `post/blur`.
fn mirrored_folder(block: &Block) -> Option<&str> {
    let own = Some(folder_and_file(block.name.as_ref()?).0).filter(|it| !it.is_empty())?;
    let above = folder_and_file(&block.path).0.strip_suffix(own)?;
    Some(above).filter(|it| it.is_empty() || it.ends_with('/'))
}

fn kind<'a>(block: &Block, mirrored: Option<&'a str>) -> Kind<'a> {
    let settings = Block { path: String::new(), ..block.clone() };
    let Some(name) = &block.name else { return Kind { block: settings, mirrored: None } };
    let ((folder, file), (own_folder, own)) = (folder_and_file(&block.path), folder_and_file(name));
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    let own = match own.contains(file) {
        true => own.replacen(file, "{file}", 1),
        false => own.replacen(stem, "{stem}", 1),
    };
    let mirrored = mirrored.filter(|above| folder.strip_prefix(above) == Some(own_folder));
    let name = if mirrored.is_some() { own } else { format!("{own_folder}{own}") };
    Kind { block: Block { name: Some(name), ..settings }, mirrored }
}

/// `{dir}` starts at a glob's own folder, so paths in different folders may need different blocks.
fn with_names(
    kind: &Kind,
    paths: IndexSet<&String>,
    except: &[String],
    root: &Path,
) -> Vec<(Cover, Block)> {
    let mut by_name = IndexMap::<_, Vec<String>>::new();
    for path in paths {
        let is_glob = glob::is_glob(root, path);
        let folder = if is_glob { glob::base(path) } else { folder_and_file(path).0 };
        let above = kind.mirrored.and_then(|above| folder.strip_prefix(above));
        by_name.entry(above).or_default().push(path.clone());
    }
    let block = |(above, paths): (Option<&str>, Vec<String>)| {
        let is_deep = above.is_some() && paths.iter().any(|path| path.contains("**"));
        let start = format!("{}{}", above.unwrap_or(""), if is_deep { "{dir}/" } else { "" });
        let name = kind.block.name.as_ref().map(|name| format!("{start}{name}"));
        let is_near = |other: &&String| {
            paths.iter().any(|it| it.contains('*') && other.starts_with(glob::base(it)))
        };
        let except = globs::joined(except.iter().filter(is_near).cloned().collect());
        (Cover { paths: globs::joined(paths), except }, Block { name, ..kind.block.clone() })
    };
    by_name.into_iter().map(block).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::config::Config;
    use crate::init::draft::Draft;
    use crate::plan::find_sources;

    /// Each shader's name, path and folders.
    fn shaders(text: &str, root: &Path) -> Vec<(String, String, String)> {
        let config = Config::parse(text, root, Default::default()).unwrap();
        let globber = Globber::new(root, "bake.toml".as_ref());
        let found = find_sources(&config, root, &[], |pattern| globber.expand(pattern));
        assert!(found.mistakes.is_empty(), "{text}");
        let all = found.shaders.into_iter();
        let mut all =
            Vec::from_iter(all.map(|it| (it.name, it.path, it.block.settings.include.concat())));
        all.sort();
        all
    }

    #[test]
    fn grouped_blocks_give_the_same_shaders_under_the_same_names() {
        let parts: [&[&str]; 4] = [
            &["", "s/", "s/", "s/", "s/a/", "s/a/b/", "s/c/", "s/.hidden/", "t [1]/"],
            &["sky", "ffx_blur", "ffx_sort", "ffx_é", "sea", "a,b"],
            &["CS", "_CS", "CS_wide", "_ps", ".frag", ""],
            &[".hlsl", ".hlsl", ".hlsl", ".comp"],
        ];
        for seed in 0..400 {
            let (random, folder) =
                (&mut fastrand::Rng::with_seed(seed), tempfile::tempdir().unwrap());
            let (root, mut blocks) = (folder.path(), IndexSet::new());
            let parts = parts.map(|all| random.choose_multiple(all, 1 + seed as usize % 5));
            let odds = [(); 3].map(|()| random.f32().powi(3));
            for _ in 0..random.usize(1..60) {
                let path = String::from_iter(parts.iter().map(|it| *it[random.usize(..it.len())]));
                fs::create_dir_all(root.join(folder_and_file(&path).0)).unwrap();
                fs::write(root.join(&path), "").unwrap();
                let names = [
                    None,
                    Some(path.trim_start_matches("s/").to_owned() + "_x"),
                    Some(folder_and_file(&path).1.into()),
                ];
                for (name, odds) in names.into_iter().zip(odds) {
                    let keys = Vec::from_iter(
                        (random.f32() < odds).then(|| Key::new("include", ["i"], "")),
                    );
                    let block = Block { path: path.clone(), name, keys, ..Block::default() };
                    blocks
                        .extend((blocks.is_empty() || random.f32() > odds * 2.0).then_some(block));
                }
            }
            let (blocks, draft) = (Vec::from_iter(blocks), Draft::default());
            let text = draft.grouped_text(&group(&blocks, root));
            assert_eq!(shaders(&text, root), shaders(&draft.text(&blocks), root), "{seed}\n{text}");
        }
    }
}
