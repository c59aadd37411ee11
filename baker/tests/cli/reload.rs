//! What `Library::poll` tells a running game.

use std::fs;

use bake_cache::{ChangeKind, Event, Library, Target};

use crate::cache::two_shaders;
use crate::project::{FRAGMENTS, Project, eventually, fragment, holds};
use crate::watcher::{Watcher, save};

/// A line for each event.
fn news(library: &mut Library) -> Vec<String> {
    let line = |event| match event {
        Event::Changed { changes, .. } => {
            let each = changes.iter().map(|change| format!("{} {:?}", change.name, change.kind));
            Vec::from_iter(each).join(", ")
        }
        Event::Failed { diagnostics, .. } => {
            let first = &diagnostics[0];
            assert!(first.to_string().contains(&first.message));
            format!("failed at {}:{}", first.file.as_ref().unwrap(), first.line.unwrap())
        }
        other => format!("{other:?}"),
    };
    library.poll().into_iter().map(line).collect()
}

fn has(library: &Library, name: &str, value: f32) -> bool {
    holds(&library.find(name, "main", &[], Target::Spirv).unwrap(), value)
}

#[test]
fn each_kind_of_change_is_told_once_and_old_shaders_stay() {
    let project = two_shaders(FRAGMENTS);
    let watcher = Watcher::start(&project);
    let mut library = project.library();
    let old = library.find("a.frag", "main", &[], Target::Spirv).unwrap();
    let mut after = |file, text: &str| {
        save(&project, file, text);
        watcher.round();
        let told = news(&mut library);
        assert_eq!(library.poll(), []);
        told
    };
    assert_eq!(after("knob.h", "#define KNOB 0.75\n"), ["a.frag Code"]);
    assert_eq!(after("knob.h", "#define KNOB 0.75 // larger\n"), [""; 0]);
    let input = "layout(location = 0) in float shade;";
    assert_eq!(after("b.frag", &fragment(input, "shade")), ["b.frag Interface"]);
    assert_eq!(after("c.frag", &fragment("", "1")), ["c.frag Added"]);
    assert_eq!(after("bake.toml", &FRAGMENTS.replace('*', "[ab]")), ["c.frag Removed"]);
    assert!(holds(&old, 0.25) && has(&library, "a.frag", 0.75));
}

#[test]
fn a_failed_save_is_told_and_so_is_its_end() {
    let project = two_shaders(FRAGMENTS);
    let watcher = Watcher::start(&project);
    let mut library = project.library();
    save(&project, "b.frag", fragment("", "nope"));
    watcher.round();
    assert_eq!(news(&mut library), ["failed at b.frag:4"]);
    assert_eq!(news(&mut project.library()), ["failed at b.frag:4"]);
    assert!(has(&library, "b.frag", 0.125));

    save(&project, "b.frag", fragment("", "0.5"));
    watcher.round();
    assert_eq!(news(&mut library), ["b.frag Code", "Recovered"]);

    save(&project, "bake.toml", "\ntargets = 3");
    assert!(eventually(|| news(&mut library) == ["failed at bake.toml:2"]));
    assert!(has(&library, "b.frag", 0.5));
}

#[test]
fn a_stage_waits_for_its_broken_partner() {
    let project = Project::new(
        "targets = ['spirv']\n[[shader]]\npath = 'a.*'\n[[pipeline]]\nshaders = ['a.vert', 'a.frag']",
    );
    let vertex = "#version 450\n#include \"knob.h\"\nvoid main() { gl_Position = vec4(KNOB); }\n";
    project.write("a.vert", vertex).write("a.frag", fragment("#include \"knob.h\"", "KNOB * GAIN"));
    project.write("knob.h", "#define KNOB 0.25\n#define GAIN 1\n");
    let watcher = Watcher::start(&project);
    let mut library = project.library();

    save(&project, "knob.h", "#define KNOB 0.75\n");
    watcher.round();
    assert_eq!(news(&mut library), ["failed at a.frag:4"]);
    assert!(has(&library, "a.vert", 0.25));

    save(&project, "knob.h", "#define KNOB 0.75\n#define GAIN 1\n");
    watcher.round();
    assert_eq!(news(&mut library), ["a.frag Code, a.vert Code", "Recovered"]);
    assert!(has(&library, "a.vert", 0.75) && has(&library, "a.frag", 0.75));
}

#[test]
fn a_plain_bake_that_fails_or_a_lost_cache_takes_nothing_away() {
    let project = two_shaders(FRAGMENTS);
    project.bake();
    let mut library = project.library();
    project.write("knob.h", "#define KNOB 0.75\n").write("b.frag", fragment("", "nope")).bake();
    assert_eq!(news(&mut library), ["failed at b.frag:4"]);
    assert!(has(&library, "a.frag", 0.25) && has(&library, "b.frag", 0.125));

    fs::remove_file(project.path(".bake/index")).unwrap();
    assert_eq!(library.poll(), []);
    project.write("b.frag", fragment("", "0.125")).bake();
    let events = library.poll();
    let [Event::Changed { changes, .. }, Event::Recovered] = &events[..] else {
        panic!("{events:?}")
    };
    assert_eq!(Vec::from_iter(changes.iter().map(|change| change.kind)), [ChangeKind::Code]);
    assert!(has(&library, "a.frag", 0.75));
}

const MARKED: &str = "[shader(\"vertex\")] float4 vs() : SV_Position { return 1; }
[shader(\"pixel\")] float4 ps() : SV_Target { return 0.5; }\n";

#[test]
fn a_source_that_hides_its_entry_points_takes_none_away() {
    let Some(_) = bake_judges::dxc() else { return };
    let project = Project::new("targets = ['spirv']\n[[shader]]\npath = 'a_ps.hlsl'");
    let broken = [
        MARKED.replacen('}', "", 1),
        "#include \"typo.h\"\n".to_owned() + MARKED,
        "// gone".into(),
    ];
    project.write("a_ps.hlsl", MARKED).bake();
    let mut library = project.library();
    let mut only_failed = || {
        assert!(matches!(library.poll()[..], [Event::Failed { .. }]));
        library.find("a_ps.hlsl", "ps", &[], Target::Spirv).unwrap();
    };
    for text in &broken {
        project.write("a_ps.hlsl", text).bake();
        only_failed();
    }
    project.write("a_ps.hlsl", &broken[1]).bake();
    let found = project.library().find("a_ps.hlsl", "ps", &[], Target::Spirv);
    assert!(matches!(found, Err(bake_cache::Error::NotBaked { .. })));

    let watcher = Watcher::start(project.write("a_ps.hlsl", MARKED));
    for text in &broken {
        save(&project, "a_ps.hlsl", text);
        watcher.round();
        only_failed();
        project.library().find("a_ps.hlsl", "ps", &[], Target::Spirv).unwrap();
    }
}

#[test]
fn last_good_code_outlives_a_plain_bake_a_lost_journal_and_a_new_axis() {
    let project = two_shaders(FRAGMENTS);
    let watcher = Watcher::start(&project);
    let mut library = project.library();
    let mut others_reload = |value: f32| {
        save(&project, "knob.h", format!("#define KNOB {value}\n"));
        assert!(eventually(|| {
            library.poll();
            has(&library, "a.frag", value)
        }));
        assert!(has(&project.library(), "b.frag", 0.125));
    };
    save(&project, "b.frag", fragment("", "nope"));
    watcher.round();
    project.bake();
    others_reload(0.75);
    fs::remove_file(project.path(".bake/journal")).unwrap();
    others_reload(0.375);

    save(&project, "b.frag", fragment("", "0.125 + EXTRA"));
    let block = "[[shader]]\npath = 'b.frag'\nvariants = { EXTRA = ['0', 'nope'] }";
    save(&project, "bake.toml", format!("{FRAGMENTS}{block}"));
    others_reload(0.625);
}
