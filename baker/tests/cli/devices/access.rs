//! Who may connect, and what they can get.

use std::net::TcpListener;

use bake_cache::wire::{ToWatcher, VERSION_HEADER};

use super::raw::Raw;
use super::*;
use crate::project::{Run, holds};

const TOKEN: &str = "correct-horse-battery";

#[test]
fn a_watcher_that_other_machines_could_reach_does_not_start_without_a_token() {
    // With no project, a watcher ends by itself whatever it makes of the address.
    let project = Project::empty();
    // The test holds the port, so that a watcher that lacked the rule would fail to bind it.
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    for host in ["0.0.0.0", "[::]"] {
        let run = Run::of(&mut command(&project, &["--listen", &format!("{host}:{port}")]));
        run.exits(1).says("needs a token in BAKE_LISTEN_TOKEN");
    }
    for token in ["", "fifteen-letters", "sixteen or more, with spaces"] {
        let run = Run::of(command(&project, &["--listen=0"]).env(TOKEN_VARIABLE, token));
        run.exits(1).says("must have 16 characters or more");
        assert!(token.is_empty() || !run.stderr.contains(token));
    }
    Run::of(&mut command(&project, &["--listen=65536"])).exits(1).says("takes PORT or HOST:PORT");
    Run::of(&mut command(&project, &["--listen", &port])).exits(1).says("cannot listen on");
}

#[test]
fn a_token_holds_on_loopback_and_is_never_shown() {
    let project = project();
    let mut command = command(&project, &["--listen=127.0.0.1:0"]);
    let watcher = Watcher::of(command.env(TOKEN_VARIABLE, TOKEN));
    let line = watcher.next("listening");
    let address = line["address"].as_str().unwrap();
    assert_eq!(line, serde_json::json!({ "type": "listening", "address": address, "token": true }));
    let refusal = |token| match Library::connect(address, token) {
        Err(Error::Connection { message, .. }) => message,
        other => panic!("{other:?}"),
    };
    assert!(refusal(None).contains("it wants its BAKE_LISTEN_TOKEN"));
    let longer = format!("{TOKEN}!");
    for wrong in [&TOKEN[1..], &TOKEN[..TOKEN.len() - 1], &longer, ""] {
        let message = refusal(Some(wrong));
        assert!(
            message.contains("the token is not its") && !message.contains("horse"),
            "{message}"
        );
    }
    assert!(refusal(Some("two\r\nlines")).contains("only ASCII letters"));

    let library = Library::connect(address, Some(TOKEN)).unwrap();
    assert!(
        holds(&find(&library, "1").unwrap(), 1.25) && !format!("{library:?}").contains("horse")
    );
    let bearer = format!("Bearer {TOKEN}");
    let with = |header| Raw::greet(address, &[("authorization", &bearer), header]).err();
    assert_eq!(with(("host", "desk.example:7419")), None);
    assert_eq!(with(("origin", "https://page.example")), Some(403));
    assert!(watcher.lines.try_iter().all(|line| !line.to_string().contains("horse")));
}

#[test]
fn a_web_page_and_another_version_are_refused() {
    let project = project();
    let (_watcher, address) = on_demand(&project);
    let status = |name, value| Raw::greet(&address, &[(name, value)]).err();
    for origin in ["https://page.example", "null", "http://localhost"] {
        assert_eq!(status("origin", origin), Some(403), "{origin}");
    }
    for host in ["page.example:7419", "localhost.page.example", "127.0.0.1.page.example:1"] {
        assert_eq!(status("host", host), Some(403), "{host}");
    }
    // The last is what an Android emulator calls its host. These are only headers.
    for host in ["localhost:1", "[::1]:1", "10.0.2.2:7419"] {
        assert_eq!(status("host", host), None, "{host}");
    }
    assert_eq!(status(VERSION_HEADER, "2"), Some(426));
}

#[test]
fn only_the_blobs_of_the_index_are_served() {
    let project = project();
    project.write("a.frag", fragment("float trade_secret() { return 0.25; }", "trade_secret()"));
    let mut command = command(&project, &["--on-demand", "--listen=0", "--profile=release"]);
    let (_watcher, address) = listening(&mut command);
    let mut raw = Raw::offered(&address);
    raw.say(&ToWatcher::Fetch(Vec::from_iter(0..1000)));
    let (blobs, reason) = raw.rest();
    assert_eq!(reason, "its index has no such blob");
    let shader = project.spirv("a.frag", &[]);
    let [code, reflection] = &blobs[..] else { panic!("{} blobs", blobs.len()) };
    assert_eq!(code, shader.code());
    assert_eq!(
        &serde_json::from_slice::<bake_cache::Reflection>(reflection).unwrap(),
        shader.reflection()
    );
}

#[test]
fn a_request_can_name_only_what_the_project_has() {
    let project = project();
    let (watcher, address) = on_demand(&project);
    for numbers in [(1, 0), (0, 4), (u32::MAX, u128::MAX)] {
        let mut raw = Raw::offered(&address);
        raw.say(&ToWatcher::Done);
        raw.say(&ToWatcher::Ask(vec![(0, 1), numbers]));
        assert_eq!(raw.rest().1, "its bake.toml has no such variant");
    }
    let mut library = Library::connect(&address, None).unwrap();
    wait(&mut library, "3");
    watcher.until(|| project.path(".bake/used.log").exists());
    assert_eq!(Vec::from_iter(library.outputs().map(|it| it.variant[0].1)), ["0", "3"]);
}
