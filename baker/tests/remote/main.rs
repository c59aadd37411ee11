//! The team's cache and farm, against a folder and real servers on loopback.

mod farm;
mod faults;
mod on_demand;
#[allow(dead_code)]
#[path = "../cli/project.rs"]
mod project;
mod pruning;
mod settings;
mod sharing;
mod team;
#[allow(dead_code)]
#[path = "../cli/watcher.rs"]
mod watcher;
