//! Clients that ask too much, or say too little.

use std::io::Read;

use bake_cache::wire::tungstenite::Message;
use bake_cache::wire::{MAX_TO_WATCHER, MOST_ASKED, ToWatcher};

use super::raw::{Raw, socket};
use super::*;
use crate::project::{eventually, holds};
use crate::watcher::save;

#[test]
fn a_message_that_is_out_of_turn_or_too_large_ends_the_connection() {
    let project = project();
    let (_watcher, address) = on_demand(&project);
    let (done, ask) =
        (ToWatcher::Done.encode(), |count| ToWatcher::Ask(vec![(0, 0); count]).encode());
    let fetch = |places: &[u32]| ToWatcher::Fetch(places.into()).encode();
    let conversations = [
        vec![Vec::new()],
        vec![b"../bake.toml".into()],
        vec![[&done[..], b"more"].concat()],
        vec![fetch(&[0, 0])],
        vec![fetch(&[1]), fetch(&[0])],
        vec![ask(1)],
        vec![done.clone(), ask(MOST_ASKED + 1)],
    ];
    for messages in conversations {
        let mut raw = Raw::offered(&address);
        messages.iter().for_each(|bytes| raw.0.send(Message::binary(bytes.clone())).unwrap());
        assert!(raw.rest().1.contains("not in bake's protocol"), "{messages:?}");
    }
    // It is not read, so the watcher has nothing to say of it.
    let mut raw = Raw::offered(&address);
    let _ = raw.0.send(Message::binary(vec![9; MAX_TO_WATCHER + 1]));
    assert_eq!(raw.rest().1, "");
    assert!(holds(&wait(&mut Library::connect(&address, None).unwrap(), "1"), 1.25));
}

#[test]
fn thousands_of_requests_are_slowed_and_none_is_lost() {
    const COUNT: usize = 2500;
    let values = Vec::from_iter((0..=COUNT).map(|value| value.to_string()));
    let project = Project::new(&config(&format!("N = [{}]", values.join(", "))));
    project.write("a.frag", fragment("", "0.25"));
    let (_watcher, address) = on_demand(&project);
    let mut library = Library::connect(&address, None).unwrap();
    assert!(values[1..].iter().all(|value| request(&library, value).is_none()));
    poll_until(&mut library, |library, _| library.outputs().count() == COUNT + 1);

    // A client that does not wait for its turn meets the limit.
    let mut raw = Raw::offered(&address);
    raw.say(&ToWatcher::Done);
    let ask = ToWatcher::Ask(vec![(0, 0); MOST_ASKED]).encode();
    (0..40).for_each(|_| raw.0.write(Message::binary(ask.clone())).unwrap());
    raw.0.flush().unwrap();
    let taken = std::iter::from_fn(|| raw.next()).filter(|message| message == b"T").take(40);
    assert!(taken.count() < 40);
}

#[test]
fn silent_clients_hold_up_nobody_and_are_sent_away() {
    let project = project();
    let (_watcher, address) = on_demand(&project);
    let mut idle = Vec::from_iter((0..40).map(|_| socket(&address)));
    let mut library = Library::connect(&address, None).unwrap();
    let mut silent = Vec::from_iter((1..16).map(|_| Raw::offered(&address)));
    let refusal = Library::connect(&address, None).unwrap_err().to_string();
    assert!(refusal.contains("too many games"), "{refusal}");

    save(&project, "a.frag", source(0.5));
    let is_new = |shader: Shader| holds(&shader, 0.5);
    poll_until(&mut library, |library, _| find(library, "0").is_ok_and(is_new));
    assert!(idle.iter_mut().all(|socket| socket.read(&mut [0]).unwrap() == 0));
    // None of them has said that it is done with the first index, so none got a second.
    assert!(silent.iter_mut().all(|raw| raw.next().is_none()));
    assert!(eventually(|| Library::connect(&address, None).is_ok()));
    // The game was as idle as they, and its pings have kept its connection.
    assert_eq!(library.poll(), []);
}

#[test]
fn a_client_that_stops_reading_in_a_download_holds_up_nobody() {
    // Debug information holds the source, and this is more than the system buffers for a socket.
    let mut rng = fastrand::Rng::with_seed(19);
    let line = |_| format!("//{}\n", String::from_iter((0..4000).map(|_| rng.alphanumeric())));
    let noise = String::from_iter((0..2500).map(line));
    let project = Project::new(&format!("profile.dev.debug = true\n{}", config("N = [0]")));
    project.write("a.frag", source(0.25) + &noise);
    let (_watcher, address) = on_demand(&project);
    let mut stalled = Raw::offered(&address);
    stalled.say(&ToWatcher::Fetch(vec![0, 1]));

    let mut library = Library::connect(&address, None).unwrap();
    assert!(find(&library, "0").unwrap().code().len() > noise.len());
    save(&project, "a.frag", source(0.5));
    poll_until(&mut library, |_, events| !events.is_empty());
    assert!(holds(&find(&library, "0").unwrap(), 0.5));
}
