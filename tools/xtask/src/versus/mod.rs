//! Compares bake's DXIL with DXC's own, as a host sees them and by size.

mod listing;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bake_interface::{Place, PushConstants, Reflection};
use bake_judges::find;
use listing::{Binding, Listing};
use walkdir::WalkDir;

use crate::{bake, corpus, sources};

/// The one difference that docs/placement.md promises. DXC gives such a buffer, or `$Globals`, the
/// first free `b` register.
const PROMISED: &str =
    "push constants or a shader record with no register, which bake puts in space1000";

pub fn run(options: &corpus::Options) -> Result<()> {
    let validator = find::dxil_validator()?;
    let scratch = bake::scratch()?;
    let folders = corpus::export_both_routes(options, scratch.path())?;
    let [ours, theirs] = [containers(&folders[0])?, containers(&folders[1])?];
    for (side, only) in [("bake", ours.difference(&theirs)), ("DXC", theirs.difference(&ours))] {
        only.for_each(|name| println!("only {side} wrote {name}"));
    }

    let mut by_kind = BTreeMap::<&str, Vec<String>>::new();
    let (mut sizes, mut equal, mut unequal) = (Vec::new(), 0, 0);
    for name in ours.intersection(&theirs) {
        let read =
            |folder: &Path| Listing::read(&validator.disassemble(&fs::read(folder.join(name))?));
        let (ours, theirs) = (read(&folders[0])?, read(&folders[1])?);
        let found = differences(&ours, &theirs, &moved(&folders, name)?);
        equal += usize::from(found.is_empty());
        unequal += usize::from(found.iter().any(|&(kind, _)| kind != PROMISED));
        for (kind, detail) in found {
            by_kind.entry(kind).or_default().push(format!("{name}: {detail}"));
        }
        let ratio = ours.instructions as f64 / theirs.instructions as f64;
        sizes.push((ratio, ours.instructions, theirs.instructions, name));
    }
    for (kind, all) in &by_kind {
        println!("\n{kind}: {}", all.len());
        all.iter().for_each(|line| println!("    {line}"));
    }

    ensure!(!sizes.is_empty(), "no shader was written by both");
    sizes.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (count, median) =
        (sizes.len(), (sizes[sizes.len() / 2].0 + sizes[(sizes.len() - 1) / 2].0) / 2.);
    println!("\nbake has {median:.3} times DXC's instructions at the median; the worst:");
    for (ratio, ours, theirs, name) in sizes.iter().take(5) {
        println!("    {ratio:.2} ({ours} against {theirs}): {name}");
    }
    let promised = count - equal - unequal;
    println!(
        "of {count} shaders, {equal} have DXC's bindings and vertex inputs, {promised} differ only \
         in what bake puts in space1000, and {unequal} differ otherwise"
    );
    ensure!(unequal == 0, "{unequal} shaders do not look to a host as DXC's do");
    Ok(())
}

/// The registers of push constants and shader records by each route, where bake chose its own.
fn moved(folders: &[PathBuf; 2], name: &str) -> Result<Vec<[String; 2]>> {
    let read = |folder: &PathBuf| -> Result<Reflection> {
        Ok(serde_json::from_slice(&fs::read(folder.join(name).with_added_extension("json"))?)?)
    };
    let (ours, theirs) = (read(&folders[0])?, read(&folders[1])?);
    let pair = |own: &PushConstants| {
        let inline = theirs.push_constants.iter().chain(&theirs.shader_record);
        let inline = inline.filter(|it| it.name == own.name).map(|it| it.place);
        let buffers = [&*own.name, "$Globals"].map(|name| theirs.resource(name));
        match (own.place, inline.chain(buffers.iter().flatten().map(|it| it.place)).next()?) {
            (Place::Register(own), Place::Register(other)) if own.space == 1000 => {
                Some([own, other].map(|register| register.to_string()))
            }
            _ => None,
        }
    };
    Ok(ours.push_constants.iter().chain(&ours.shader_record).filter_map(pair).collect())
}

fn containers(folder: &Path) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for entry in folder.exists().then(|| WalkDir::new(folder)).into_iter().flatten() {
        let name = sources::relative(entry?.path(), folder)?;
        names.extend(name.ends_with(".dxil").then_some(name));
    }
    Ok(names)
}

/// Each difference's kind, and what it is. Resources are matched by register.
fn differences(
    ours: &Listing,
    theirs: &Listing,
    moved: &[[String; 2]],
) -> Vec<(&'static str, String)> {
    let at = |listing: &Listing, register: &str| -> Option<Binding> {
        listing.bindings.values().find(|it| it.register == register).cloned()
    };
    let mut found = Vec::new();
    for (name, own) in &ours.bindings {
        let detail = format!("`{name}` at {}", own.register);
        match at(theirs, &own.register) {
            Some(other) if other == *own => {}
            Some(other) => found.push(("another view", format!("{own:?} against {other:?}"))),
            None => match moved.iter().find(|[ours, _]| *ours == own.register) {
                Some([_, other]) => found.push((PROMISED, format!("{detail}, against {other}"))),
                None => found.push(("only bake uses a register", detail)),
            },
        }
    }
    for Binding { register, .. } in theirs.bindings.values() {
        if at(ours, register).is_none() && moved.iter().all(|[_, theirs]| theirs != register) {
            found.push(("only DXC uses a register", register.clone()));
        }
    }
    if ours.inputs != theirs.inputs {
        found.push((
            "other vertex inputs",
            format!("{:?} against {:?}", ours.inputs, theirs.inputs),
        ));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_difference_is_told_apart() {
        let listing = |name: &str, register: &str, stride, input: &str| {
            let binding =
                Binding { register: register.into(), count: 1, kind: None, stride, counter: false };
            let bindings = [(name.into(), binding)].into();
            Listing { bindings, inputs: vec![input.into()], instructions: 1 }
        };
        let kinds = |ours, theirs| -> Vec<_> {
            differences(&ours, &theirs, &[]).into_iter().map(|(kind, _)| kind).collect()
        };
        let usual = || listing("a", "t0, space0", Some(12), "NORMAL");
        assert!(kinds(usual(), usual()).is_empty());
        assert_eq!(
            kinds(usual(), listing("a", "t0, space0", Some(16), "NORMAL")),
            ["another view"]
        );
        assert_eq!(
            kinds(usual(), listing("b", "b0, space0", None, "COLOR")),
            ["only bake uses a register", "only DXC uses a register", "other vertex inputs"]
        );
    }
}
