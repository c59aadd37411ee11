//! The example's window beside `bake watch`, as seen on the screen of a real X server.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use bake_cache::{Library, Target};
use bake_example_render::{Gpu, GpuOptions, show};

use crate::{Hlsl, bake, unchanged};

const WIDTH: u32 = 160;
const HEIGHT: u32 = 80;
/// Makes this test the game, which needs a process of its own for its `DISPLAY`.
const GAME_CACHE: &str = "BAKE_TEST_GAME_CACHE";

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// Waits until the screen's colours pass `test`. The server's file ends with its pixels.
#[track_caller]
fn until_screen(folder: &Path, test: impl Fn(&[u32]) -> bool) {
    let start = Instant::now();
    loop {
        let file = fs::read(folder.join("Xvfb_screen0")).unwrap();
        let pixels = file[file.len() - (4 * WIDTH * HEIGHT) as usize..].chunks(4);
        let colour = |pixel: &[u8]| u32::from_ne_bytes(pixel.try_into().unwrap()) & 0xff_ffff;
        if test(&Vec::from_iter(pixels.map(colour))) {
            return;
        }
        assert!(start.elapsed() < Duration::from_secs(180), "the screen never showed it");
        thread::sleep(Duration::from_millis(50));
    }
}

#[test]
fn a_save_changes_the_picture() {
    let (Some(vulkan), Some(xvfb)) = (bake_judges::vulkan(), bake_judges::xvfb()) else { return };
    if let Some(cache) = env::var_os(GAME_CACHE) {
        let gpu = Gpu::new(&GpuOptions { loader: Some(vulkan.loader), validate: false }).unwrap();
        return show(&gpu, Library::open(cache).unwrap(), WIDTH, HEIGHT).unwrap();
    }
    let project = bake(Hlsl::Builtin, unchanged, &[Target::Spirv]);
    let (folder, start) =
        (project.path(), |command: &mut Command| Running(command.spawn().unwrap()));

    let mut server = start(
        Command::new(xvfb)
            .args(["-displayfd", "1", "-nolisten", "tcp", "-nocursor", "-screen", "0"])
            .args([format!("{WIDTH}x{HEIGHT}x24").as_ref(), "-fbdir".as_ref(), folder.as_os_str()])
            .stdout(Stdio::piped()),
    );
    let display = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let _watcher = start(
        Command::new(env!("CARGO_BIN_EXE_bake"))
            .args(["watch", "--target=spirv"])
            .current_dir(folder)
            .stderr(Stdio::null()),
    );
    let _game = start(
        Command::new(env::current_exe().unwrap())
            .args(["--exact", "window::a_save_changes_the_picture"])
            .env(GAME_CACHE, folder.join(".bake"))
            .env("DISPLAY", format!(":{display}")),
    );
    let is_scene = |pixels: &[u32]| BTreeSet::from_iter(pixels).len() > 1000;
    until_screen(folder, is_scene);

    let shader = folder.join("shaders/tonemap.frag");
    let text = fs::read_to_string(&shader).unwrap();
    fs::write(&shader, text.replace("vec4(sum / 4.0, 1.0)", "vec4(1.0, 0.0, 1.0, 1.0)")).unwrap();
    until_screen(folder, |pixels| pixels.iter().all(|&colour| colour == 0xff_00ff));
    fs::write(&shader, text).unwrap();
    until_screen(folder, is_scene);
}
