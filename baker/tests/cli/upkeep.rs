//! `bake explain`, `bake verify`, `bake gc` and the size limit.

use std::fs;

use crate::cache::two_shaders;
use crate::project::{FRAGMENTS, Project, files_in, fragment, holds};

#[track_caller]
fn explains(project: &Project, name: &str, verdict: &str, reasons: &[&str]) {
    let run = project.json(&["explain", name]);
    let [line] = &run.exits(0).lines()[..] else { panic!("{}", run.stdout) };
    assert_eq!((&line["verdict"], &line["reasons"]), (&verdict.into(), &reasons.into()));
}

fn size(project: &Project) -> u64 {
    let length = |file: &String| project.read(&format!(".bake/{file}")).len() as u64;
    files_in(&project.path(".bake")).iter().map(length).sum()
}

#[test]
fn explain_says_why_a_shader_would_be_and_then_was_compiled() {
    let project = two_shaders(FRAGMENTS);
    explains(&project, "a.frag", "would_compile", &["no earlier bake of it is on record"]);
    project.bake();
    explains(&project, "a.frag:main", "was_compiled", &["it was new"]);

    project.write("knob.h", "#define KNOB 0.75\n");
    explains(&project, "a.frag", "would_compile", &["knob.h changed"]);
    assert!(holds(&project.spirv("a.frag", &[]), 0.25));
    assert_eq!(project.bake(), [1, 1, 0, 0]);
    explains(&project, "a.frag", "was_compiled", &["knob.h changed"]);

    project.write("knob.h", "#define KNOB 0.75 // A remark.\n");
    explains(&project, "a.frag", "would_reuse", &["knob.h changed"]);
    project.bake();
    explains(&project, "a.frag", "was_reused", &["knob.h changed"]);

    let text = project.run(&["explain"]).exits(0).stdout.clone();
    assert!(
        text.contains("b.frag:main (spirv) is up to date; it was compiled because\n  it was new"),
        "{text}"
    );
    project.run(&["explain", "a.farg"]).exits(2).says("the nearest is `a.frag`");
}

#[test]
fn explain_names_the_option_and_the_header_that_shadows() {
    let config = format!("include = ['game', 'engine']\n{FRAGMENTS}");
    let project = Project::from_case("header-shadows-another", &config);
    project.bake();
    project.write("game/knobs.glsl", project.read("override.txt"));
    let appeared = "game/knobs.glsl appeared, where an include had looked in vain";
    explains(&project, "main.frag", "would_compile", &[appeared]);
    project.bake();
    explains(&project, "main.frag", "was_compiled", &[appeared]);

    project.write("bake.toml", format!("defines.FOG = 2\nprofile.dev.optimize = false\n{config}"));
    let reasons = ["`defines.FOG` went from unset to \"2\"", "`optimize` went from true to false"];
    explains(&project, "main.frag", "would_compile", &reasons);
}

#[test]
fn explain_names_each_key_as_bake_toml_has_it() {
    let config = |before: &str, after: &str| {
        format!("{before}\n[[shader]]\npath = 'a.frag'\nlayout = 'all'\n{after}\n[layout.all]")
    };
    let project = Project::new(&config("", "constants = { GAIN = [1.5] }"));
    let declarations = "layout(constant_id = 0) const float GAIN = 1;\nlayout(binding = 0) uniform U { float x; };";
    project.write("a.frag", fragment(declarations, "GAIN * x")).run(&[]).exits(0);
    let base = project.text("bake.toml");
    for (before, after, expected) in [
        ("profile.dev.debug = true", "", &["`debug` went from false to true"][..]),
        ("include_once = true", "", &["`include_once` went from false to true"]),
        ("msl.flip_y = true", "", &["`msl.flip_y` went from false to true"]),
        ("spirv.vulkan = '1.3'", "", &["`spirv.vulkan` went from \"1.2\" to \"1.3\""]),
        ("", "heap_set = 3", &["its layout's `heap_set` went from unset to 3"]),
        ("", "set.0.bindless = true", &["its layout's `set.0.bindless` went from unset to true"]),
        ("", "places.push_constants.msl = 9", &["its layout's `places` changed"]),
        (
            "",
            "set.0.bindings = [{ name = 'U', msl = 2 }]",
            &["its layout's `set.0.bindings` changed"],
        ),
    ] {
        project.write("bake.toml", format!("{before}\n{base}\n{after}"));
        assert_eq!(project.json(&["explain"]).lines()[0]["reasons"], serde_json::json!(expected));
    }
    let release = project.write("bake.toml", &base).json(&["explain", "--profile=release"]);
    assert_eq!(release.lines()[0]["reasons"][0], "the profile now strips names, as `release` does");
    project.write("bake.toml", config("preset = 'sdl3'", "constants = { GAIN = [1.5] }"));
    assert!(project.run(&["explain"]).stdout.contains("`preset` went from \"none\" to \"sdl3\""));
}

#[test]
fn verify_finds_damage_in_each_file_and_bake_with_gc_mends_it() {
    let project = two_shaders(FRAGMENTS);
    project.run(&["verify"]).exits(1).says("holds no baked shaders");
    assert!(!project.path(".bake").exists());
    project.bake();
    for file in ["1.pack", "index", "journal"] {
        project.run(&["verify"]).exits(0);
        let mut bytes = project.read(&format!(".bake/{file}"));
        *bytes.last_mut().unwrap() ^= 1;
        project.write(&format!(".bake/{file}"), bytes);
        project.run(&["verify"]).exits(1).says(&format!("{file} is damaged"));
        project.run(&[]).exits(0);
        project.run(&["gc"]).exits(0);
    }
    project.run(&["verify"]).exits(0);

    let mut pack = project.read(".bake/4.pack");
    pack[0] ^= 1;
    project.write(".bake/4.pack", pack).run(&["verify"]).exits(1).says("4.pack is damaged");
    project.run(&["gc"]).exits(0);
    project.run(&["verify"]).exits(0);
}

#[test]
fn verify_rebuild_names_what_differs_from_a_clean_bake() {
    let project = two_shaders(FRAGMENTS);
    project.bake();
    let counts = || {
        let last = project.json(&["verify", "--rebuild"]).lines().pop().unwrap();
        [&last["compared"], &last["different"]].map(|count| count.as_u64().unwrap())
    };
    assert_eq!(counts(), [2, 0]);
    project.write("knob.h", "#define KNOB 0.75\n");
    assert_eq!(counts(), [2, 1]);
    project.run(&["verify", "--rebuild"]).exits(1).says("a.frag:main (spirv) differs");
    assert!(holds(&project.spirv("a.frag", &[]), 0.25));
}

#[test]
fn gc_drops_the_least_recently_used_and_spares_an_open_library() {
    let project = Project::new(FRAGMENTS);
    let compiled = |value| project.write("a.frag", fragment("", value)).bake()[0];
    assert_eq!(compiled("0.25"), 1);
    let (open, one) = (project.library(), size(&project));
    assert_eq!(["0.5", "0.75", "0.25", "0.125"].map(compiled), [1, 1, 0, 1]);

    project.run(&["gc", &format!("--keep={}", 2 * one + one / 4)]).exits(0);
    assert!(holds(&open.find("a.frag", "main", &[], bake_cache::Target::Spirv).unwrap(), 0.25));
    if cfg!(windows) {
        // Outside NTFS, a removed pack stays until the game closes it.
        drop(open);
    }
    assert!(size(&project) <= 2 * one + one / 4);
    assert_eq!(["0.125", "0.25", "0.5"].map(compiled), [0, 0, 1]);

    project.run(&["gc"]).exits(0);
    assert!(holds(&project.spirv("a.frag", &[]), 0.5));
    assert_eq!(["0.5", "0.25"].map(compiled), [0, 1]);
}

#[test]
fn gc_keeps_what_the_index_names_when_the_journal_is_gone() {
    let project = two_shaders(FRAGMENTS);
    project.bake();
    fs::remove_file(project.path(".bake/journal")).unwrap();
    project.run(&["gc"]).exits(0);
    assert!(holds(&project.spirv("a.frag", &[]), 0.25));
}

#[test]
fn the_size_limit_holds_and_never_costs_the_current_shaders() {
    let project = Project::new(&format!("cache.max_size = '8 KiB'\n{FRAGMENTS}"));
    for value in 2..12 {
        project.write("a.frag", fragment("", &value.to_string())).bake();
        assert!(size(&project) <= 8 << 10);
    }
    assert!(!project.path(".bake/1.pack").exists());
    project.write("bake.toml", format!("cache.max_size = '1 B'\n{FRAGMENTS}"));
    project.run(&[]).exits(0).says("more than `cache.max_size`");
    assert_eq!(project.bake(), [0, 1, 0, 0]);
    assert!(holds(&project.spirv("a.frag", &[]), 11.0));

    project.write("bake.toml", format!("cache.max_size = 'lots'\n{FRAGMENTS}"));
    project.run(&[]).exits(2).says("this is not a size");
}
