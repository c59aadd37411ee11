//! A program that answers as `xcrun metal` does. Its library is the magic, its arguments and the text.

use std::{env, fs, process, thread};

fn main() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let setting = |name| env::var(name).unwrap_or_default();
    let mode = setting("STAND_IN");
    if mode == "no toolchain" {
        eprintln!("error: cannot execute tool 'metal' due to missing Metal Toolchain");
        process::exit(1);
    }
    let [.., source, _, library] = &arguments[..] else { return version() };
    if library == "--version" {
        return version();
    }
    let text = fs::read_to_string(source).unwrap();
    let mut bytes = format!("MTLB\0{}\n{text}", arguments.join(" "));
    match &*mode {
        "warn" => eprintln!("{source}:3:1: warning: a doubt"),
        "refuse" => eprintln!("{source}:7:2: error: a refusal"),
        "text" => bytes = text,
        "hang" => loop {
            thread::park();
        },
        _ => {}
    }
    fs::write(library, bytes).unwrap();
    process::exit((mode == "refuse").into());
}

fn version() {
    let version = env::var("STAND_IN_VERSION").unwrap_or("1".into());
    println!("Stand-in metal version {version}\nInstalledDir: /mount/{}", process::id());
}
