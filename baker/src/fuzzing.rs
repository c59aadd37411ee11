//! The ways in for `tools/fuzz`. Each panics at a fault, and says whether the input was taken.

use std::path::Path;

use bake_cache::write::Axis;

use crate::config::{Config, Space};
use crate::init::{log, shadermake};
use crate::plan::Used;
use crate::report::ConfigText;

/// The first line is ShaderMake's command line. What is taken must give a `bake.toml` that parses.
pub fn shadermake(input: &[u8]) -> bool {
    let (first, config) = input.split_at(input.iter().position(|&byte| byte == b'\n').unwrap_or(0));
    let words = Vec::from_iter(String::from_utf8_lossy(first).split_whitespace().map(String::from));
    let root = &std::env::current_dir().expect("there is a working folder");
    let Ok(draft) = shadermake::convert_bytes(Path::new("S.cfg"), config, &words, root) else {
        return false;
    };
    let text = draft.text(&draft.shaders);
    assert!(toml::de::DeTable::parse(&text).is_ok(), "{text}");
    Config::parse(&text, root, Default::default()).is_ok_and(|config| {
        assert_eq!(config.blocks.len(), draft.shaders.len(), "{text}");
        true
    })
}

/// The log's sources are looked for in `root`. What is taken must give a `bake.toml` that parses.
pub fn build_log(input: &[u8], root: &Path) -> bool {
    let text = ConfigText::new("build.log".into(), crate::files::text(input));
    let Ok(calls) = log::find(&text.text) else { return false };
    let Ok(draft) = log::convert(&root.join("build.log"), &text, calls, &[], root) else {
        return false;
    };
    let text = draft.text(&draft.shaders);
    assert!(toml::de::DeTable::parse(&text).is_ok(), "{text}");
    true
}

/// Variants are baked if and only if some line names one.
pub fn use_log(input: &[u8]) -> bool {
    let mut used = Used::default();
    if used.add("log", input).is_err() {
        return false;
    }
    let axis = |name: &str, values: [&str; 2]| Axis {
        name: name.into(),
        values: values.map(String::from).into(),
    };
    let space = Space::new(vec![axis("FOG", ["0", "1"]), axis("MODE", ["low", "high"])], []);
    let named = used.named("pbr", Some("main"), &space).expect("four variants are few");
    assert!(named.variants.iter().all(|&variant| variant < 4));
    let stale = used.stale(&named.lines.into_iter().collect());
    assert_eq!(named.variants.is_empty(), stale.len() == used.lines().len());
    true
}
