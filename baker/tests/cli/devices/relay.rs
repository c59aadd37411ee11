//! A network between a game and a watcher, which a test can break or lead elsewhere.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Default)]
struct State {
    watcher: String,
    sockets: Vec<TcpStream>,
    loses_requests: bool,
    lost_bytes: usize,
}

/// Its port stays bound, so a game that calls again never reaches another test's watcher.
pub struct Relay {
    pub address: String,
    state: Arc<Mutex<State>>,
}

impl Relay {
    pub fn to(watcher: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let state = Arc::new(Mutex::new(State { watcher: watcher.into(), ..State::default() }));
        let shared = state.clone();
        thread::spawn(move || listener.incoming().flatten().for_each(|it| drop(join(it, &shared))));
        Self { address, state }
    }

    /// Ends every connection, and leads later ones to `watcher`, or nowhere if that is empty.
    pub fn lead_to(&self, watcher: &str) {
        let mut state = self.state.lock().unwrap();
        state.sockets.iter().for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
        *state = State { watcher: watcher.into(), ..State::default() };
    }

    /// What the game sends is lost until the next `lead_to`.
    pub fn lose_requests(&self) {
        self.state.lock().unwrap().loses_requests = true;
    }

    pub fn lost_bytes(&self) -> usize {
        self.state.lock().unwrap().lost_bytes
    }
}

fn join(mut game: TcpStream, shared: &Arc<Mutex<State>>) -> io::Result<()> {
    let mut state = shared.lock().unwrap();
    let mut watcher = TcpStream::connect(&state.watcher)?;
    [&game, &watcher].iter().try_for_each(|socket| socket.set_nodelay(true))?;
    state.sockets.extend([game.try_clone()?, watcher.try_clone()?]);
    let (mut to_game, mut from_watcher) = (game.try_clone()?, watcher.try_clone()?);
    thread::spawn(move || {
        let _ = io::copy(&mut from_watcher, &mut to_game);
        to_game.shutdown(Shutdown::Both)
    });
    let (shared, mut buffer) = (shared.clone(), [0; 4096]);
    thread::spawn(move || {
        while let Ok(count @ 1..) = game.read(&mut buffer) {
            let mut state = shared.lock().unwrap();
            match state.loses_requests {
                true => state.lost_bytes += count,
                false => drop(watcher.write_all(&buffer[..count])),
            }
        }
    });
    Ok(())
}
