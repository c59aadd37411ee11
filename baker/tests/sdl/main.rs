//! `preset = "sdl3"`, and the two DXIL keys that it implies.

mod bytes;
mod example;
mod judged;
mod places;
#[allow(dead_code)]
#[path = "../cli/project.rs"]
mod project;
mod refusals;
