//! `bake watch --on-demand`, and a game that requests variants through the folder.

use std::fs;
use std::time::Duration;

use bake_cache::{ChangeKind, Error, Event, Library, Shader, Target};

use crate::game::{PATIENCE, poll_until};
use crate::project::{Project, files_in, fragment, holds};
use crate::used::switches;
use crate::watcher::{Watcher, save};

/// Its value tells the first and the last axis apart. `A1` and `A2` together do not compile.
fn source(base: f32) -> String {
    fragment("#if A1 && A2\n#error no such mix\n#endif", &format!("{base:?} + A0 + 2 * A39"))
}

fn config(axes: usize) -> String {
    format!(
        "targets = ['spirv']\n[[shader]]\nname = 'a'\npath = 'a.frag'\nvariants = {{ {} }}\n\
         exclude = [{{ A3 = 1, unless = {{ A4 = 1 }} }}]\n[[shader]]\npath = 'b.frag'\n",
        switches(axes)
    )
}

fn project() -> Project {
    let project = Project::new(&config(40));
    project.write("a.frag", source(0.25)).write("b.frag", fragment("", "0.5"));
    project
}

pub fn start(project: &Project, flags: &[&str]) -> Watcher {
    let watcher = Watcher::of(project.command(&["watch", "--on-demand"]).args(flags));
    watcher.round();
    watcher
}

fn on(axes: &[&'static str]) -> Vec<(&'static str, &'static str)> {
    axes.iter().map(|&axis| (axis, "1")).collect()
}

fn request(library: &Library, axes: &[&'static str]) -> Result<Option<Shader>, Error> {
    library.request("a", "main", &on(axes), Target::Spirv)
}

pub fn wait(library: &mut Library, axes: &[&'static str]) -> Result<Shader, Error> {
    library.wait("a", "main", &on(axes), Target::Spirv, PATIENCE)
}

/// Each change's kind, and the axes that are on.
fn changes(events: &[Event]) -> Vec<(ChangeKind, String)> {
    let changes = events.iter().flat_map(|event| match event {
        Event::Changed { changes, .. } => &changes[..],
        _ => &[],
    });
    let axes = |variant: &[(String, String)]| {
        Vec::from_iter(variant.iter().filter(|it| it.1 == "1").map(|it| &*it.0)).join(" ")
    };
    changes.map(|change| (change.kind, axes(&change.variant))).collect()
}

pub fn has(axes: &'static [&str], value: f32) -> impl Fn(&Library, &[Event]) -> bool {
    move |library, _| holds(&library.find("a", "main", &on(axes), Target::Spirv).unwrap(), value)
}

#[test]
fn a_request_is_baked_reported_and_logged() {
    let project = project();
    let watcher = Watcher::of(&mut project.command(&["watch", "--on-demand"]));
    assert_eq!(watcher.round(), [2, 0, 0, 0]);
    let mut library = project.library();
    library.record_use(fs::File::create(project.path("game.log")).unwrap());
    assert!(request(&library, &["A39"]).unwrap().is_none());
    let events = poll_until(&mut library, |_, events| !events.is_empty());
    assert_eq!(changes(&events), [(ChangeKind::Added, "A39".into())]);
    assert!(holds(&request(&library, &["A39"]).unwrap().unwrap(), 2.25));
    assert_eq!(watcher.round(), [1, 2, 0, 0]);

    assert_eq!(project.text(".bake/used.log"), project.text("game.log"));
    drop(watcher);
    let packed = project.json(&["pack", "-o", "x.shaders", "--used", ".bake/used.log"]);
    assert_eq!(packed.exits(0).counts(), [1, 0, 0, 0]);
    let mut archive = Library::open(project.path("x.shaders")).unwrap();
    assert!(holds(&wait(&mut archive, &["A39"]).unwrap(), 2.25));
    assert!(matches!(request(&archive, &["A0"]), Err(Error::NotFound { .. })));
}

#[test]
fn what_the_project_cannot_have_is_refused_at_once() {
    let project = project();
    project.run(&["--on-demand"]).exits(0);
    let mut library = project.library();
    let refusal = |axes| request(&library, axes).unwrap_err().to_string();
    assert!(refusal(&["A40"]).contains("has no axis A40"));
    assert!(refusal(&["A3"]).ends_with("is excluded in bake.toml"));
    library.request("a", "main", &[], Target::Msl).unwrap_err();
    library.find("a", "main", &on(&["A0"]), Target::Spirv).unwrap_err();
    library.poll();
    assert!(!files_in(&project.path(".bake")).iter().any(|file| file.ends_with("request")));

    // The request stands after the wait, until a watcher starts.
    let variant = on(&["A3", "A4"]);
    let late = library.wait("a", "main", &variant, Target::Spirv, Duration::from_millis(5));
    assert!(matches!(&late, Err(Error::TimedOut { message, .. }) if message.contains("running?")));
    let _watcher = start(&project, &["--poll=10"]);
    wait(&mut library, &["A3", "A4"]).unwrap();
    assert!(holds(&wait(&mut library, &["A39"]).unwrap(), 2.25));
}

#[test]
fn a_variant_that_fails_says_why_holds_up_no_other_and_comes_when_it_is_mended() {
    let project = project();
    project.write("b.frag", fragment("", "unrelated"));
    let _watcher = start(&project, &[]);
    let mut library = project.library();
    request(&library, &["A1", "A2"]).unwrap();
    let is_failure = |event: &Event| matches!(event, Event::RequestFailed { .. });
    let events = poll_until(&mut library, |_, events| events.iter().any(is_failure));
    let Some(Event::RequestFailed { name, reason, .. }) = events.into_iter().find(is_failure)
    else {
        unreachable!()
    };
    assert!(
        name == "a" && reason.contains("no such mix") && !reason.contains("unrelated"),
        "{reason}"
    );
    assert!(wait(&mut library, &["A1", "A2"]).unwrap_err().to_string().contains("a.frag:3"));
    assert!(holds(&wait(&mut library, &["A0"]).unwrap(), 1.25));
    library.poll();

    save(&project, "a.frag", source(0.25).replace("#error", "//"));
    let added = (ChangeKind::Added, "A1 A2".into());
    poll_until(&mut library, |_, events| changes(events).contains(&added));
}

#[test]
fn a_game_keeps_its_variants_through_a_restart_a_lost_cache_and_another_bake() {
    let project = project();
    let watcher = start(&project, &[]);
    let mut library = project.library();
    wait(&mut library, &["A0"]).unwrap();
    library.poll();
    drop(watcher);

    save(&project, "a.frag", source(0.75));
    let _watcher = start(&project, &[]);
    let mut events = poll_until(&mut library, has(&["A0"], 1.75));

    fs::rename(project.path(".bake"), project.path("lost")).unwrap_or_default();
    assert!(holds(&wait(&mut library, &["A39"]).unwrap(), 2.75));
    project.run(&[]).says("past 262144 variants").exits(1);
    let mut newcomer = project.library();
    poll_until(&mut newcomer, |library, _| matches!(request(library, &["A0"]), Ok(Some(_))));
    project.run(&[]).exits(1);
    assert!(holds(&wait(&mut library, &["A0", "A39"]).unwrap(), 3.75));
    events.extend(library.poll());
    assert!(changes(&events).iter().all(|(kind, _)| *kind != ChangeKind::Removed), "{events:#?}");
}

#[test]
fn a_game_that_only_finds_is_served_and_its_variants_outlive_a_change_of_axes() {
    let project = Project::new(&config(5));
    let source = |base| source(base).replace("A39", "A4");
    project.write("a.frag", source(0.25)).write("b.frag", fragment("", "0.5"));
    project.bake();
    let mut library = project.library();
    assert!(has(&["A4"], 2.25)(&library, &[]));

    save(&project, "a.frag", source(0.75));
    let _watcher = start(&project, &[]);
    let events = poll_until(&mut library, has(&["A4"], 2.75));
    assert!(changes(&events).iter().all(|(kind, _)| *kind == ChangeKind::Code), "{events:#?}");

    save(&project, "bake.toml", config(50));
    let added = (ChangeKind::Added, "A4".into());
    poll_until(&mut library, |_, events| changes(events).contains(&added));
    assert!(has(&["A4"], 2.75)(&library, &[]));
}

#[test]
fn a_build_scripts_library_moves_to_the_watcher_even_for_a_variant_that_it_had_already() {
    let project = project();
    project.run(&["--on-demand", "--cache", "built"]).exits(0);
    let watcher = start(&project, &[]);
    wait(&mut project.library(), &["A0"]).unwrap();
    watcher.round();
    let [built, watched] = ["built", ".bake"].map(|it| project.path(it).display().to_string());
    let mut library = Library::open_until_baked(&built, &watched).unwrap();
    assert!(holds(&wait(&mut library, &["A0"]).unwrap(), 1.25));
}

#[test]
fn a_file_of_junk_among_the_requests_does_no_harm() {
    let project = project();
    let _watcher = start(&project, &[]);
    let lines = "\u{0}\n{}\n{\"name\":\"../a\",\"entry\":\"main\"}\n\
        {\"name\":\"a\",\"entry\":\"main\",\"variant\":{\"A0\":\"1) + evil(\"}}\n";
    save(&project, ".bake/00000000000000ab.request", lines);
    let mut library = project.library();
    wait(&mut library, &["A39"]).unwrap();
    assert_eq!(changes(&library.poll()), [(ChangeKind::Added, "A39".into())]);
}

#[test]
fn a_restart_keeps_the_last_good_code_of_a_broken_variant_so_that_others_still_reload() {
    let project = project();
    let watcher = start(&project, &[]);
    let mut library = project.library();
    wait(&mut library, &["A1"]).unwrap();
    drop(watcher);
    save(&project, "a.frag", source(0.25).replace("A1 && A2", "A1"));
    let _watcher = start(&project, &[]);
    assert!(holds(&wait(&mut library, &["A39"]).unwrap(), 2.25));
    assert!(has(&["A1"], 0.25)(&library, &[]));
}

#[test]
fn a_bake_of_fewer_variants_takes_none_from_a_game_until_the_watcher_has_ended() {
    let project = project();
    let watcher = start(&project, &[]);
    let mut library = project.library();
    wait(&mut library, &["A0"]).unwrap();
    watcher.round();
    library.poll();
    project.run(&["--on-demand"]).exits(0);
    assert_eq!(library.poll(), []);
    wait(&mut library, &["A39"]).unwrap();
    assert_eq!(changes(&library.poll()), [(ChangeKind::Added, "A39".into())]);

    drop(watcher);
    save(&project, "a.frag", source(0.75));
    project.run(&["--on-demand"]).exits(0);
    poll_until(&mut library, has(&[], 0.75));
}

#[test]
fn a_default_that_a_tool_used_is_logged_after_an_unfinished_line() {
    let project = project();
    let first = r#"{"name":"gone","entry":"main","variant":{}}"#;
    project.write(".bake/used.log", first);
    let _watcher = start(&project, &[]);
    project.spirv("b.frag", &[]);
    let expected = format!("{first}\n{}\n", first.replace("gone", "b.frag"));
    poll_until(&mut project.library(), |_, _| project.text(".bake/used.log") == expected);
}
