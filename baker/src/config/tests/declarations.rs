//! What is declared of each key is so.

use std::collections::BTreeSet;

use bake_translator::keys::{Key, Kind};

use super::super::{Config, PROJECT, ProfileName, schema};
use super::{every_key, from_toml, parse, to_toml, values};

/// Each key at any depth. A key that tables share comes once for each.
pub fn keys(kind: Kind) -> Vec<&'static Key> {
    let declared = kind.keys().flat_map(|key| [key].into_iter().chain(keys(key.kind)));
    match kind {
        Kind::List(item) | Kind::OneOrList(item) | Kind::Map(_, item) => {
            declared.chain(keys(*item)).collect()
        }
        _ => declared.collect(),
    }
}

/// What tells one declaration from another.
fn identity(key: &Key) -> (&'static str, &'static str) {
    (key.name, key.about)
}

#[test]
fn the_config_that_is_changed_has_every_key() {
    let config = every_key();
    let mut missing: BTreeSet<_> = keys(*PROJECT).into_iter().map(identity).collect();
    for (pointer, kind) in values(&config) {
        let table = config.pointer(&pointer).unwrap();
        for key in kind.keys().filter(|key| table.get(key.name).is_some()) {
            missing.remove(&identity(key));
        }
    }
    assert!(missing.is_empty(), "every_key.toml lacks {missing:?}");
}

/// Has each table in which a key has a default.
const UNSTATED: &str = "
    shader = [{ path = 'a.frag' }]
    hlsl.shifts = {}
    spirv = {}
    dxil = {}
    msl = {}
    cache = {}
    remote.cache = 'team'
    profile = { dev = {}, release = {} }
    layout.a.set.0.bindings = [{ name = 'a', sampler = {} }]
";

fn meaning(text: &str) -> String {
    let read = |profile| {
        let config = Config::parse(text, "".as_ref(), profile).unwrap();
        let Config { max_cache_size, skip_unsupported, profile, layouts, blocks, remote, .. } =
            config;
        let remote = (
            remote.writes(),
            remote.instance(),
            remote.uses_local_cores(),
            remote.most_actions(),
            remote.timeout(),
        );
        let mut settings = blocks[0].settings.clone();
        settings.stated.clear();
        // Like `stated`, this only notes that the key was written.
        settings.has_own_targets = false;
        let layout = &layouts[0].layout;
        format!(
            "{:?}",
            (max_cache_size.as_u64(), skip_unsupported, profile, layout, settings, remote)
        )
    };
    read(ProfileName::default()) + &read(ProfileName::release())
}

#[test]
fn stating_a_default_changes_nothing() {
    let unstated = from_toml(UNSTATED);
    let with_defaults = keys(*PROJECT).into_iter().filter(|key| key.default.is_some());
    let mut untried: BTreeSet<_> = with_defaults.map(identity).collect();
    for (pointer, kind) in values(&unstated) {
        for key in kind.keys() {
            let Some(default) = schema::default(key) else { continue };
            let mut stated = unstated.clone();
            stated.pointer_mut(&pointer).unwrap()[key.name] = default;
            assert_eq!(meaning(&to_toml(&stated)), meaning(UNSTATED), "{pointer}/{}", key.name);
            untried.remove(&identity(key));
        }
    }
    assert!(untried.is_empty(), "UNSTATED has no table for {untried:?}");
}

#[test]
fn a_required_key_cannot_be_left_out() {
    let original = every_key();
    for (pointer, kind) in values(&original) {
        for key in kind.keys().filter(|key| key.is_required) {
            let mut config = original.clone();
            config.pointer_mut(&pointer).unwrap().as_object_mut().unwrap().remove(key.name);
            assert!(parse(&to_toml(&config)).is_err(), "{pointer}/{}", key.name);
        }
    }
}
