//! Real servers for tests and benchmarks. They listen on loopback alone.

mod relay;
mod server;

pub use relay::{Relay, Rules};
pub use server::{Server, free_port};
