//! The `bake` binary, run in temporary folders.

mod cache;
mod config;
mod debugging;
mod diagnostics;
mod export;
mod generated;
mod layout;
mod limits;
mod metallib;
mod model;
mod pack;
mod pipelines;
mod plan;
mod project;
mod reload;
mod remapping;
mod route;
mod safety;
mod systems;
mod upkeep;
mod watch;
mod watcher;
mod workers;
