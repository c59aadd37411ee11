//! `bake watch --listen`, and games that connect to it. Nothing here binds more than loopback.

mod access;
mod c_api;
mod following;
mod limits;
mod raw;
mod relay;

use std::process::Command;

use bake_cache::{Error, Event, Library, Shader, Target};

use crate::game::{PATIENCE, poll_until};
use crate::project::{Project, fragment};
use crate::watcher::Watcher;

const TOKEN_VARIABLE: &str = "BAKE_LISTEN_TOKEN";

fn config(variants: &str) -> String {
    format!("targets = ['spirv']\n[[shader]]\npath = 'a.frag'\nvariants = {{ {variants} }}\n")
}

fn source(base: f32) -> String {
    fragment("", &format!("{base:?} + N"))
}

/// Its shader writes 0.25 and the value of the axis `N`.
fn project() -> Project {
    let project = Project::new(&config("N = [0, 1, 2, 3]"));
    project.write("a.frag", source(0.25));
    project
}

fn command(project: &Project, flags: &[&str]) -> Command {
    let mut command = project.command(&["watch"]);
    command.args(flags).env_remove(TOKEN_VARIABLE);
    command
}

/// Gives the address as soon as it is printed, which is before the first round.
fn listening(command: &mut Command) -> (Watcher, String) {
    let watcher = Watcher::of(command);
    let address = watcher.next("listening")["address"].as_str().unwrap().to_owned();
    (watcher, address)
}

fn on_demand(project: &Project) -> (Watcher, String) {
    listening(&mut command(project, &["--on-demand", "--listen=0"]))
}

fn find(library: &Library, n: &str) -> Result<Shader, Error> {
    library.find("a.frag", "main", &[("N", n)], Target::Spirv)
}

fn request(library: &Library, n: &str) -> Option<Shader> {
    library.request("a.frag", "main", &[("N", n)], Target::Spirv).unwrap()
}

fn wait(library: &mut Library, n: &str) -> Shader {
    library.wait("a.frag", "main", &[("N", n)], Target::Spirv, PATIENCE).unwrap()
}

fn poll_until_told(library: &mut Library, words: &str) {
    let says = |event: &Event| match event {
        Event::Failed { diagnostics, .. } => diagnostics[0].rendered.contains(words),
        _ => false,
    };
    poll_until(library, |_, events| events.iter().any(says));
}
