use bake_interface::Stage::{Compute, Fragment, Vertex};
use bake_translator::FoundEntry;

use crate::project::{Project, assert_says};

const TWO_ENTRIES: &[u8] = include_bytes!("../cases/front/two-entry-points.spv");

#[test]
fn every_entry_point_is_found_in_either_byte_order() {
    let swapped: Vec<u8> =
        TWO_ENTRIES.chunks(4).flat_map(|word| word.iter().rev().copied()).collect();
    let mut project = Project::new(&[("little.spv", TWO_ENTRIES), ("big.spv", &swapped)]);
    project.entry = "place";
    let expected = [("shade", Fragment), ("place", Vertex)];
    let expected =
        expected.map(|(name, stage)| FoundEntry { name: name.into(), stage: Some(stage) });
    assert_eq!(project.entries("big.spv").value.unwrap(), expected);
    assert_eq!(
        project.compile("big.spv", Vertex).words,
        project.compile("little.spv", Vertex).words
    );
}

#[test]
fn a_wrong_entry_point_is_told_the_right_ones() {
    let mut project = Project::new(&[("a.spv", TWO_ENTRIES)]);
    assert_says(&project.error("a.spv", Vertex), "`shade`, `place`");
    project.entry = "place";
    assert_says(&project.error("a.spv", Compute), "declared as a vertex shader");
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    for length in 4..TWO_ENTRIES.len() {
        let mut project = Project::new(&[("a.spv", &TWO_ENTRIES[..length])]);
        project.entry = "shade";
        assert_says(&project.error("a.spv", Fragment), "cut short");
    }
}

#[test]
fn other_files_are_refused() {
    for text in ["", "; SPIR-V\nOpCapability Shader"] {
        assert_says(
            &Project::new(&[("a.spv", text)]).error("a.spv", Vertex),
            "not a SPIR-V binary",
        );
    }
}

/// A front end is given only the keys that it lists, and step 2 reads this one for every language.
#[test]
fn every_language_lists_the_vulkan_version() {
    use bake_translator::{LanguageInfo, VULKAN};
    for &language in bake_interface::Language::ALL {
        let mut keys = LanguageInfo::of(language).keys.iter().copied().flatten();
        assert!(keys.any(|key| key.name == VULKAN.name), "{language}");
    }
}
