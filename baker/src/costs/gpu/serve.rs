//! The process that holds the Vulkan driver.
//!
//! It reads one module a line, in hexadecimal. It answers with lines of [`MARKER`] and JSON: first
//! the device's name, and then each module's statistics. The driver's own text may come between.

use std::collections::BTreeMap;
use std::process::{ExitCode, exit};
use std::sync::mpsc;
use std::time::Duration;
use std::{io, thread};

use bake_gpu::{Driver, Shader};
use serde::Serialize;

pub const MARKER: &str = "bake answers: ";
pub type Statistics = BTreeMap<String, u64>;

/// Drivers recurse as deep as a shader nests, and Windows gives a main thread 1 MiB.
const STACK_SIZE: usize = 64 << 20;
const LOOK_INTERVAL: Duration = Duration::from_millis(50);

pub fn serve(device: String, memory: u64) -> ExitCode {
    let (requests, taken) = mpsc::channel::<String>();
    // Reading on while the driver works shows when bake has gone, even if the driver hangs.
    thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).for_each(|line| _ = requests.send(line));
        exit(0)
    });
    thread::spawn(move || {
        while memory_stats::memory_stats().is_none_or(|now| now.physical_mem as u64 <= memory) {
            thread::sleep(LOOK_INTERVAL);
        }
        eprintln!("it took more memory than `--max-memory` allows");
        exit(1)
    });
    let work = move || {
        let driver = Driver::open(&device).map_err(|error| format!("{error:#}"));
        answer(driver.as_ref().map(|driver| &driver.name));
        if let Ok(driver) = driver {
            taken.iter().for_each(|line| answer(compile(&driver, &line)));
        }
    };
    match thread::Builder::new().stack_size(STACK_SIZE).spawn(work).map(|it| it.join()) {
        Ok(Ok(())) => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

fn compile(driver: &Driver, line: &str) -> Result<Statistics, String> {
    let module = hex::decode(line).map_err(|error| error.to_string())?;
    let compiled = Shader::read(&module).and_then(|shader| driver.compile(&shader, false));
    compiled.map(|it| it.statistics).map_err(|error| format!("{error:#}"))
}

fn answer(result: Result<impl Serialize, impl Serialize>) {
    // One write, so that no text of the driver's lands inside it.
    let line = format!("{MARKER}{}\n", serde_json::json!(result));
    print!("{line}");
}
