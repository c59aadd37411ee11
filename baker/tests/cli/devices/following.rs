//! A game that follows a watcher from bake to bake, and through its restarts.

use std::thread;
use std::time::Duration;

use bake_cache::write::Lock;
use bake_cache::{ChangeKind, ConnectOptions, Error, Event, Library, Target};

use super::relay::Relay;
use super::*;
use crate::project::{eventually, holds};
use crate::watcher::save;

fn has(n: &'static str, value: f32) -> impl Fn(&Library, &[Event]) -> bool {
    move |library, _| find(library, n).is_ok_and(|shader| holds(&shader, value))
}

fn kinds(events: &[Event]) -> Vec<ChangeKind> {
    let changes = events.iter().flat_map(|event| match event {
        Event::Changed { changes, .. } => &changes[..],
        _ => &[],
    });
    changes.map(|change| change.kind).collect()
}

#[test]
fn a_game_gets_what_the_folder_has_and_hears_of_saves_and_errors() {
    let project = project();
    project.write("bake.toml", config("N = [0, 1]").replace("'spirv'", "'spirv', 'dxil', 'msl'"));
    let (_watcher, address) = listening(&mut command(&project, &["--listen=0"]));
    assert!(address.starts_with("127.0.0.1:"));
    let (mut library, folder) = (Library::connect(&address, None).unwrap(), project.library());
    library.verify().unwrap();
    assert_eq!(library.outputs().count(), 6);
    for it in folder.outputs() {
        let [sent, kept] =
            [&library, &folder].map(|from| from.find(it.name, it.entry, &it.variant, it.target));
        let (sent, kept) = (sent.unwrap(), kept.unwrap());
        assert_eq!((sent.code(), sent.reflection()), (kept.code(), kept.reflection()));
    }

    let mut options = ConnectOptions::default();
    options.targets.push(Target::Msl);
    let phone = Library::connect_with(&address, None, &options).unwrap();
    assert_eq!(Vec::from_iter(phone.outputs().map(|it| it.target)), [Target::Msl; 2]);

    save(&project, "a.frag", fragment("", "mistake"));
    poll_until_told(&mut library, "a.frag:4");
    assert!(holds(&find(&library, "1").unwrap(), 1.25));
    save(&project, "a.frag", source(0.5));
    let events = poll_until(&mut library, |library, events| {
        has("1", 1.5)(library, events) && events.contains(&Event::Recovered)
    });
    assert_eq!(kinds(&events), [ChangeKind::Code; 6]);

    // Another bake's index is passed on too.
    project.write("other.toml", config("N = [7]"));
    project.run(&["--config=other.toml", "--cache=.bake"]).exits(0);
    poll_until(&mut library, has("7", 7.5));
}

#[test]
fn a_request_is_baked_or_fails_with_the_compilers_words() {
    let project = project();
    project.write("a.frag", fragment("#if N == 3\n#error too many\n#endif", "0.25 + N"));
    let (_watcher, address) = on_demand(&project);
    let mut library = Library::connect(&address, None).unwrap();
    assert!(request(&library, "1").is_none());
    assert_eq!(kinds(&poll_until(&mut library, has("1", 1.25))), [ChangeKind::Added]);
    assert!(holds(&wait(&mut library, "2"), 2.25));
    request(&library, "3");
    let is_refusal = |event: &Event| matches!(event, Event::RequestFailed { reason, .. } if reason.contains("too many"));
    poll_until(&mut library, |_, events| events.iter().any(is_refusal));
    assert!(eventually(|| project.path(".bake/used.log").exists()
        && project.text(".bake/used.log").contains(r#"{"N":"2"}"#)));
}

#[test]
fn a_game_that_connects_early_waits_for_the_first_bake_and_gets_no_older_one() {
    let project = project();
    project.bake();
    project.write("a.frag", source(0.5));
    let lock = Lock::take(&project.path(".bake"), || {}).unwrap();
    let (_watcher, address) = on_demand(&project);
    let mut options = ConnectOptions::default();
    options.timeout = Duration::from_millis(600);
    let early = Library::connect_with(&address, None, &options);
    assert!(
        matches!(early, Err(Error::TimedOut { message, .. }) if message.contains("first bake"))
    );

    let game = thread::spawn(move || Library::connect(&address, None).unwrap());
    drop(lock);
    assert!(holds(&find(&game.join().unwrap(), "0").unwrap(), 0.5));
}

#[test]
fn a_game_keeps_its_shaders_while_the_watcher_restarts_and_is_answered_afterwards() {
    let project = project();
    let (watcher, address) = on_demand(&project);
    let relay = Relay::to(&address);
    let mut library = Library::connect(&relay.address, None).unwrap();
    wait(&mut library, "1");
    relay.lead_to("");
    drop(watcher);
    poll_until_told(&mut library, "no connection to the watcher");
    std::fs::remove_dir_all(project.path(".bake")).unwrap();
    assert!(holds(&find(&library, "1").unwrap(), 1.25));
    assert!(request(&library, "2").is_none());

    // A watcher that refuses the game changes nothing either.
    let mut guarded = command(&project, &["--on-demand", "--listen=0"]);
    let (watcher, address) = listening(guarded.env(TOKEN_VARIABLE, "sixteen-letters!"));
    relay.lead_to(&address);
    poll_until_told(&mut library, "it wants its BAKE_LISTEN_TOKEN");
    relay.lead_to("");
    drop(watcher);

    project.write("a.frag", source(0.5));
    let (_watcher, address) = on_demand(&project);
    relay.lead_to(&address);
    let events = poll_until(&mut library, |library, events| {
        find(library, "1").expect("a variant in use is never missing");
        has("1", 1.5)(library, events) && has("2", 2.5)(library, events)
    });
    assert!(events.contains(&Event::Recovered) && !kinds(&events).contains(&ChangeKind::Removed));
}

#[test]
fn a_watcher_can_listen_again_at_once_on_the_port_that_it_left() {
    let project = project();
    let (watcher, address) = on_demand(&project);
    let mut library = Library::connect(&address, None).unwrap();
    drop(watcher);
    let (_watcher, again) = listening(&mut command(&project, &["--listen", &address]));
    assert!(again == address && holds(&wait(&mut library, "3"), 3.25));
}

#[test]
fn a_request_that_the_network_loses_is_sent_again() {
    let project = project();
    let (_watcher, address) = on_demand(&project);
    let relay = Relay::to(&address);
    let mut library = Library::connect(&relay.address, None).unwrap();
    wait(&mut library, "1");
    relay.lose_requests();
    request(&library, "2");
    // The game's other messages have 7 bytes at most.
    assert!(eventually(|| relay.lost_bytes() >= 10));
    relay.lead_to(&address);
    poll_until(&mut library, has("2", 2.25));
}

#[test]
fn old_requests_follow_the_axes_through_a_restart() {
    let project = project();
    let (watcher, address) = on_demand(&project);
    let relay = Relay::to(&address);
    let mut library = Library::connect(&relay.address, None).unwrap();
    ["1", "2"].iter().for_each(|n| drop(wait(&mut library, n)));
    relay.lead_to("");
    drop(watcher);

    project.write("bake.toml", config("N = [0, 1], M = [0, 1]"));
    let (_watcher, address) = on_demand(&project);
    relay.lead_to(&address);
    poll_until(&mut library, |library, _| find(library, "2").is_err());
    assert!(holds(&find(&library, "1").unwrap(), 1.25));
    // The game asked for this value once, and has no reason to ask again.
    save(&project, "bake.toml", config("N = [0, 1, 2]"));
    let is_back = |it: bake_cache::Output| it.variant == [("N", "2")];
    poll_until(&mut library, |library, _| library.outputs().any(is_back));
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_a_watcher_that_has_games_and_half_open_sockets() {
    let project = project();
    let (mut watcher, address) = on_demand(&project);
    let (mut library, _idle) = (Library::connect(&address, None).unwrap(), raw::socket(&address));
    let id = watcher.child.id().to_string();
    assert!(Command::new("sh").args(["-c", "kill -INT $0", &id]).status().unwrap().success());
    assert!(eventually(|| watcher.child.try_wait().unwrap().is_some_and(|it| it.success())));
    poll_until_told(&mut library, "no connection to the watcher");
}
