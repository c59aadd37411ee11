//! `Library::connect` against a watcher that is confused, or lies.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use bake_cache::wire::tungstenite::handshake::server::{
    Callback, ErrorResponse, Request, Response,
};
use bake_cache::wire::tungstenite::{self, Message, WebSocket};
use bake_cache::wire::{Offer, ToGame, ToWatcher, VERSION, VERSION_HEADER};
use bake_cache::write::{EntryPoint, Lock, State, Store, TargetOutputs};
use bake_cache::{ConnectOptions, Error, Event, Library, Target};

use crate::{default_code, write_sample};

struct Peer(WebSocket<TcpStream>);

struct Version(u32);

impl Callback for Version {
    fn on_request(self, _: &Request, mut reply: Response) -> Result<Response, ErrorResponse> {
        reply.headers_mut().insert(VERSION_HEADER, self.0.into());
        Ok(reply)
    }
}

impl Peer {
    fn greet(tcp: TcpStream, version: u32) -> Self {
        tcp.set_nodelay(true).unwrap();
        Self(tungstenite::accept_hdr(tcp, Version(version)).unwrap())
    }

    fn say(&mut self, message: &ToGame) {
        let _ = self.0.send(Message::binary(message.encode()));
    }

    /// Sends an index, and gives the places that the game fetches.
    fn offer(&mut self, index: &[u8]) -> Vec<u32> {
        self.say(&ToGame::Index(index));
        let mut fetched = Vec::new();
        while let Ok(message) = self.0.read() {
            match ToWatcher::decode(&message.into_data()) {
                Some(ToWatcher::Fetch(places)) => fetched.extend(places),
                Some(ToWatcher::Done) => break,
                Some(ToWatcher::Ask(_)) => self.say(&ToGame::Taken),
                None => {}
            }
        }
        fetched
    }

    /// Gives how many blobs the game fetched.
    fn serve(&mut self, index: &[u8], blobs: &Offer) -> usize {
        let places = self.offer(index);
        for &place in &places {
            self.say(&ToGame::Blob(&blobs.blob(place).and_then(Result::ok).unwrap_or_default()));
        }
        places.len()
    }

    fn until_closed(mut self) {
        while self.0.read().is_ok() {}
    }
}

/// The port stays bound until the thread is joined, so the game calls nobody else.
fn watcher(
    script: impl FnOnce(&dyn Fn() -> TcpStream) + Send + 'static,
) -> (String, JoinHandle<TcpListener>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let run = move || {
        script(&|| listener.accept().unwrap().0);
        listener
    };
    (address, thread::spawn(run))
}

fn sample(default: &str) -> (tempfile::TempDir, Offer) {
    let folder = tempfile::tempdir().unwrap();
    write_sample(folder.path(), default);
    let offer = Offer::read(folder.path(), None).unwrap();
    (folder, offer)
}

/// Mends the hash of an index that was changed.
fn sealed(mut index: Vec<u8>) -> Vec<u8> {
    let hash = blake3::hash(&index[48..]);
    index[16..48].copy_from_slice(hash.as_bytes());
    index
}

fn next_events(library: &mut Library) -> Vec<Event> {
    let pause = |_| thread::sleep(Duration::from_millis(1));
    (0..60_000).map(pause).map(|()| library.poll()).find(|events| !events.is_empty()).unwrap()
}

#[track_caller]
fn refused(words: &str, script: impl FnOnce(TcpStream) + Send + 'static) {
    let (address, thread) = watcher(|accept| script(accept()));
    match Library::connect(&address, None) {
        Err(Error::Connection { message, .. }) => assert!(message.contains(words), "{message}"),
        other => panic!("{other:?}"),
    }
    thread.join().unwrap();
}

#[track_caller]
fn refused_after_greeting(words: &str, script: impl FnOnce(&mut Peer) + Send + 'static) {
    refused(words, |tcp| {
        let mut peer = Peer::greet(tcp, VERSION);
        script(&mut peer);
        peer.until_closed();
    });
}

#[test]
fn what_is_no_watcher_of_this_version_is_named_as_such() {
    refused("it speaks version 9 of bake's protocol", |tcp| Peer::greet(tcp, 9).until_closed());
    for reply in ["HTTP/1.1 401 Unauthorized\r\n\r\n", "HTTP/1.1 200 OK\r\n\r\n", "SSH-2.0\r\n"] {
        refused("does not speak bake's protocol", move |mut tcp| {
            assert!(tcp.read(&mut [0; 4096]).unwrap() > 0);
            tcp.write_all(reply.as_bytes()).unwrap();
            let _ = tcp.read_to_end(&mut Vec::new());
        });
    }
    refused("it does not answer", |mut tcp| drop(tcp.read_to_end(&mut Vec::new())));
    let message = Library::connect("7419", None).unwrap_err().to_string();
    assert!(message.ends_with("write the address as HOST:PORT"), "{message}");
}

#[test]
fn a_false_or_oversized_message_is_refused() {
    refused_after_greeting("does not speak", |peer| peer.say(&ToGame::Blob(b"unasked")));
    refused_after_greeting("does not speak", |peer| peer.0.send("hello".into()).unwrap());
    refused_after_greeting("damaged index", |peer| peer.say(&ToGame::Index(b"BAKEINDX")));
    refused_after_greeting(": [2Jbye", |peer| peer.say(&ToGame::End("\x1b[2Jbye")));
    refused_after_greeting("more than 64 MiB", |peer| {
        peer.0.get_mut().write_all(&[0x82, 127, 0, 0, 1, 0, 0, 0, 0, 0]).unwrap();
    });
    refused_after_greeting("newer than this game's", |peer| {
        let fields = b"BAKEINDX\x09\0\0\0";
        peer.say(&ToGame::Index(&[fields, &blake3::hash(fields).as_bytes()[..4]].concat()));
    });
    // The other shader has the same size, so only its hash tells it apart.
    refused_after_greeting("damaged shader", |peer| {
        peer.serve(&sample("good").1.bytes, &sample("evil").1);
    });
}

#[test]
fn a_small_index_whose_changes_would_fill_the_memory_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let lock = Lock::take(folder.path(), || {}).unwrap();
    let variants = Vec::from_iter((0..2000).map(|number| (number, State::Failed)));
    let targets = vec![TargetOutputs { target: "spirv".into(), variants }];
    let entry = EntryPoint { name: "a".repeat(1 << 20), entry: "b".into(), axes: vec![], targets };
    Store::open(&lock, None).unwrap().publish(vec![entry]).unwrap();
    let index = Offer::read(folder.path(), None).unwrap().bytes;
    refused_after_greeting("more than 1 GiB", move |peer| peer.say(&ToGame::Index(&index)));
}

#[test]
fn only_missing_blobs_are_fetched_and_half_a_bake_is_never_shown() {
    let (go, gone) = mpsc::channel();
    let (address, thread) = watcher(move |accept| {
        let ((_folder, first), (_other, second)) = (sample("first"), sample("second"));
        let mut peer = Peer::greet(accept(), VERSION);
        // Three modules and their one reflection. The game does not want Metal's two blobs.
        assert_eq!(peer.serve(&first.bytes, &first), 4);
        gone.recv().unwrap();
        assert_eq!(peer.offer(&second.bytes).len(), 1);
        drop(peer);
        gone.recv().unwrap();
        let mut peer = Peer::greet(accept(), VERSION);
        assert_eq!(peer.serve(&second.bytes, &second), 1);
        peer.until_closed();
    });
    let mut options = ConnectOptions::default();
    options.targets.push(Target::Spirv);
    let mut library = Library::connect_with(&address, None, &options).unwrap();
    go.send(()).unwrap();
    assert!(matches!(next_events(&mut library)[..], [Event::Failed { .. }]));
    assert_eq!(default_code(&library).unwrap(), b"first");
    go.send(()).unwrap();
    assert!(matches!(next_events(&mut library)[..], [Event::Changed { .. }, Event::Recovered]));
    assert_eq!(default_code(&library).unwrap(), b"second");
    drop(library);
    thread.join().unwrap();
}

#[test]
fn a_watcher_that_falls_silent_is_reported() {
    let (address, thread) = watcher(|accept| {
        let ((_folder, offer), mut peer) = (sample("kept"), Peer::greet(accept(), VERSION));
        peer.serve(&offer.bytes, &offer);
        let _ = peer.0.get_mut().read_to_end(&mut Vec::new());
    });
    let mut library = Library::connect(&address, None).unwrap();
    let [Event::Failed { diagnostics, .. }] = &next_events(&mut library)[..] else { panic!() };
    assert!(diagnostics[0].message.ends_with("it does not answer"), "{}", diagnostics[0]);
    assert_eq!(default_code(&library).unwrap(), b"kept");
    drop(library);
    thread.join().unwrap();
}

/// Neither flood ever ends by itself, so this test is over only if the library's thread is.
#[test]
fn a_library_can_be_dropped_in_a_flood() {
    let (pings, empty_fragments) = ([0x89, 0], [0, 0]);
    for frame in [pings, empty_fragments] {
        let (flooding, has_begun) = mpsc::channel();
        let (address, thread) = watcher(move |accept| {
            let ((_folder, offer), mut peer) = (sample("kept"), Peer::greet(accept(), VERSION));
            peer.serve(&offer.bytes, &offer);
            peer.0.get_mut().write_all(&[2, 0]).unwrap();
            while peer.0.get_mut().write_all(&frame.repeat(4096)).is_ok() {
                let _ = flooding.send(());
            }
        });
        let mut library = Library::connect(&address, None).unwrap();
        assert_eq!(has_begun.iter().take(8).count(), 8);
        assert_eq!(library.poll(), []);
        drop(library);
        thread.join().unwrap();
    }
}

#[test]
fn no_index_behind_a_sound_hash_makes_the_game_panic() {
    let (_folder, offer) = sample("code");
    let (offer, mut rng, mut taken) = (std::sync::Arc::new(offer), fastrand::Rng::with_seed(19), 0);
    for _ in 0..300 {
        let mut index = offer.bytes.clone();
        // The entry points are at the end, and a change elsewhere mostly spoils a blob's hash.
        let start = if rng.bool() { 48 } else { index.len() - 100 };
        let at = rng.usize(start..index.len());
        index[at] = if rng.bool() { rng.u8(..4) } else { rng.u8(..) };
        let offer = offer.clone();
        let (address, thread) = watcher(move |accept| {
            let mut peer = Peer::greet(accept(), VERSION);
            peer.serve(&sealed(index), &offer);
            peer.until_closed();
        });
        match Library::connect(&address, None) {
            Ok(mut library) => {
                taken += 1;
                for it in library.outputs() {
                    let _ = library.request(it.name, it.entry, &it.variant, it.target);
                }
                library.poll();
            }
            Err(error) => assert!(matches!(error, Error::Connection { .. }), "{error}"),
        }
        thread.join().unwrap();
    }
    assert!((50..250).contains(&taken), "{taken}");
}
