//! For the benchmark: a server behind two relays, of which the second delays each request.
//!
//! It prints their addresses and the instance. For each line of input it then prints the requests
//! since the last, by method.

use std::io::{self, BufRead};
use std::time::Duration;

use bake_servers::{Relay, Rules, Server};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let milliseconds = std::env::args().nth(1).ok_or("give the delay in milliseconds")?.parse()?;
    let server = Server::start(bake_judges::find::remote_server()?);
    let relays = [Duration::ZERO, Duration::from_millis(milliseconds)]
        .map(|delay| Relay::start(server.port, Rules { delay, ..Rules::default() }));
    let [near, far] = relays.each_ref().map(Relay::address);
    println!("{}", serde_json::json!([near, far, server.instance]));
    for line in io::stdin().lock().lines() {
        line?;
        let mut counts = relays[0].take_counts();
        relays[1]
            .take_counts()
            .into_iter()
            .for_each(|(method, count)| *counts.entry(method).or_default() += count);
        println!("{}", serde_json::json!(counts));
    }
    Ok(())
}
