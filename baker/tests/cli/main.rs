//! The `bake` binary, run in temporary folders.

mod cache;
mod config;
mod debugging;
mod diagnostics;
mod export;
mod layout;
mod pipelines;
mod plan;
mod project;
mod remapping;
mod route;
mod watch;
mod workers;
