//! Looks up each output of two archives of one project, such as those of two releases of bake.
//!
//! ```sh
//! cargo run --release -p bake-cache --example lookups -- old.shaders new.shaders
//! ```

use std::hint::black_box;
use std::time::Instant;

use bake_cache::{Error, Library, Output, Target};

/// Each look-up's time is its least in this many turns.
const TURNS: usize = 9;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, old, new] = &Vec::from_iter(std::env::args_os())[..] else {
        return Err("name the old archive and the new".into());
    };
    let (listed, other) = (Library::open(old)?, Library::open(new)?);
    if !listed.outputs().eq(other.outputs()) {
        return Err("the archives have different outputs".into());
    }
    for &target in Target::ALL {
        let outputs = Vec::from_iter(listed.outputs().filter(|output| output.target == target));
        if outputs.is_empty() {
            continue;
        }
        // For each archive: the times just after it is opened, and those of a second round.
        let mut times = [(); 2].map(|()| [(); 2].map(|()| vec![f64::MAX; outputs.len()]));
        for _ in 0..TURNS {
            for (path, rounds) in [old, new].into_iter().zip(&mut times) {
                let library = Library::open(path)?;
                rounds.iter_mut().try_for_each(|times| round(&library, &outputs, times))?;
            }
        }
        let [[old_first, old_again], [new_first, new_again]] = &times;
        let pairs = old_again.iter().copied().zip(new_again.iter().copied());
        let worst = pairs.max_by(|a, b| (a.1 / a.0).total_cmp(&(b.1 / b.0))).unwrap_or_default();
        println!("{target}: {} outputs, in microseconds", outputs.len());
        for (what, (old, new)) in [
            ("each once", (old_first.iter().sum(), new_first.iter().sum())),
            ("the first, with its dictionaries", (old_first[0], new_first[0])),
            ("the median", (median(old_first), median(new_first))),
            ("the median, a second time", (median(old_again), median(new_again))),
            ("the worst ratio, a second time", worst),
        ] {
            println!("  {what:34}{old:10.1}{new:10.1}{:7.2}", new / old);
        }
    }
    Ok(())
}

fn round(library: &Library, outputs: &[Output], least: &mut [f64]) -> Result<(), Error> {
    for (it, least) in outputs.iter().zip(least) {
        let start = Instant::now();
        black_box(library.find(it.name, it.entry, &it.variant, it.target)?);
        *least = least.min(start.elapsed().as_secs_f64() * 1e6);
    }
    Ok(())
}

fn median(times: &[f64]) -> f64 {
    let mut times = times.to_vec();
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
