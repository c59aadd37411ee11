//! Made-up projects with a file for each shader, all of which include one header.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use sysinfo::Pid;

use super::{Bench, median};
use crate::reload::{self, SHADER, Watched};

const HEADER: &str = "const float KNEE = 0.42;\n";
const PACK: [&str; 4] = ["pack", "-o", "game.shaders", "--profile=dev"];

/// Gives its folder, and the path of each shader in it.
pub fn project(scratch: &Path, outputs: usize) -> Result<(PathBuf, Vec<String>)> {
    let root = scratch.join(outputs.to_string());
    let paths =
        Vec::from_iter((0..outputs.div_ceil(3)).map(|at| format!("s/{}/{at}.frag", at / 100)));
    let include = "#extension GL_GOOGLE_include_directive : enable\n#include \"../knee.h\"\n";
    for (at, path) in paths.iter().enumerate() {
        fs::create_dir_all(root.join(path).parent().unwrap_or(&root))?;
        let text = SHADER.0.replacen('\n', &format!("\n{include}"), 1);
        fs::write(root.join(path), text.replace(SHADER.1, &format!("KNEE * {at}.5")))?;
    }
    fs::write(root.join("s/knee.h"), HEADER)?;
    fs::write(root.join("bake.toml"), "[[shader]]\npath = 's/**/*.frag'\n")?;
    Ok((root, paths))
}

pub fn measure(bench: &mut Bench, scratch: &Path) -> Result<()> {
    let outputs = bench.options.outputs;
    let (root, paths) = &project(scratch, outputs)?;
    build_with_ninja(bench, root, paths)?;
    let [cold, unchanged, ninja, comment] = bench.medians(|turn| {
        let (cold, _) = bench.cold(root, &[])?;
        fs::write(
            root.join("s/knee.h"),
            format!("{}{HEADER}", "// A comment.\n".repeat(turn + 1)),
        )?;
        let comment = bench.unchanged(root)?;
        bench.ninja(root)?;
        let [unchanged, ninja] = bench.medians(|_| {
            let (ninja, said) = bench.ninja(root)?;
            ensure!(said.contains("no work to do"), "ninja has work: {said}");
            Ok([bench.unchanged(root)?, ninja])
        })?;
        Ok([cold, unchanged, ninja, comment])
    })?;
    bench.add(format!("Nothing changed, {outputs} outputs / ninja"), [unchanged, ninja], Some(1.0));
    bench.add("A comment edited in the one header / cold", [comment, cold], Some(0.1));

    let mut watched = Watched::start(&bench.bake, root)?;
    let saves = (0..10 * bench.options.repeats.get()).map(|_| watched.save());
    let saves = saves.collect::<Result<Vec<_>>>()?;
    let times = [0, 1].map(|side| median(saves.iter().map(|times| times[side]).collect()));
    bench.add(format!("Save to reloaded, {outputs} outputs / one glslc -O"), times, Some(0.25));
    Ok(())
}

/// What the commands do costs ninja nothing once they have run, so they only copy.
fn build_with_ninja(bench: &Bench, root: &Path, paths: &[String]) -> Result<()> {
    let mut text = "rule spirv\n  command = cp $in $out && echo $out: $in s/knee.h > $out.d\n  \
                    depfile = $out.d\n  deps = gcc\nrule other\n  command = cp $in $out\n"
        .to_owned();
    for path in paths {
        writeln!(text, "build peer/{path}.spv: spirv {path}")?;
        writeln!(text, "build peer/{path}.dxil: other peer/{path}.spv")?;
        writeln!(text, "build peer/{path}.metal: other peer/{path}.spv")?;
    }
    fs::write(root.join("build.ninja"), text)?;
    bench.ninja(root).map(drop)
}

pub fn measure_growth(bench: &mut Bench, scratch: &Path) -> Result<()> {
    let sizes = [bench.options.outputs / 10, bench.options.outputs, bench.options.outputs * 10];
    let [(tiny, _), (small, _), (large, _)] =
        [project(scratch, sizes[0])?, project(scratch, sizes[1])?, project(scratch, sizes[2])?];
    let mut peak = 0.0_f64;
    let times = bench.medians(|_| {
        let mut times = [0.0; 6];
        for (side, root) in [&large, &small].into_iter().enumerate() {
            super::emptied(&root.join(".bake"))?;
            for (work, arguments) in [&[][..], &[], &PACK].into_iter().enumerate() {
                // Looking at the memory would hold up the end of a short run.
                let (time, memory) = if work == 1 {
                    (bench.unchanged(root)?, 0.0)
                } else {
                    with_peak(bench, root, arguments, false)?
                };
                (times[2 * work + side], peak) = (time, peak.max(memory));
            }
        }
        Ok(times)
    })?;
    for (work, times) in ["Cold", "Nothing changed", "Packing"].into_iter().zip(times.as_chunks().0)
    {
        bench.add(format!("{work}, {} outputs / {}", sizes[2], sizes[1]), *times, Some(11.0));
    }
    println!("peak memory outside the compilers: {peak:.0} MiB");

    bench.bake(&tiny, &PACK)?;
    let archives = [&tiny, &large].map(|root| root.join(PACK[2]).display().to_string());
    let (_, times): (_, [Vec<f64>; 5]) =
        bench.ask(scratch, &["archive", &archives[0], &archives[1]])?;
    let [open_tiny, open_large, first, again, zstd] = times.map(median);
    bench.add(
        format!("Opening an archive, {} outputs / {}", sizes[2], sizes[0]),
        [open_large, open_tiny],
        Some(2.0),
    );
    bench.add("A first look-up / zstd alone", [first, zstd], Some(1.5));
    bench.add("A second look-up / zstd alone", [again, zstd], Some(1.5));
    Ok(())
}

/// How long bake ran, and the most MiB that it was seen to hold.
pub(super) fn with_peak(
    bench: &Bench,
    root: &Path,
    arguments: &[&str],
    counts_workers: bool,
) -> Result<(f64, f64)> {
    let mut bake = crate::bake::command(&bench.bake, root)?;
    bake.args(arguments).arg(format!("-j{}", bench.jobs));
    super::timed(|| {
        let mut child =
            bake.stdout(Stdio::null()).stderr(Stdio::null()).spawn().context("cannot run bake")?;
        let mut peak = 0.0_f64;
        while child.try_wait()?.is_none() {
            let bake = Pid::from_u32(child.id());
            let workers = if counts_workers { reload::children(bake)? } else { Vec::new() };
            peak = peak.max(reload::memory(&[workers, vec![bake]].concat())?);
            thread::sleep(Duration::from_millis(10));
        }
        ensure!(child.wait()?.success(), "bake failed in {}", root.display());
        Ok(peak)
    })
}
