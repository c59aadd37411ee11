//! `bake watch`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::Value;

use crate::cache::two_shaders;
use crate::project::{FRAGMENTS, Project, counts, fragment, holds};

const PATIENCE: Duration = Duration::from_secs(120);

struct Watcher {
    child: Child,
    lines: Receiver<Value>,
}

impl Watcher {
    /// Returns once the first round is over.
    fn start(project: &Project) -> Self {
        let mut command = project.command(&["watch", "--message-format=json"]);
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            let mut parsed =
                output.lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap());
            parsed.try_for_each(|line| sender.send(line))
        });
        let watcher = Self { child, lines };
        assert_eq!(watcher.round()[2], 0);
        watcher
    }

    fn next(&self, kind: &str) -> Value {
        loop {
            let line = self.lines.recv_timeout(PATIENCE).expect("a line from the watcher");
            println!("{line}");
            if line["type"] == kind {
                return line;
            }
        }
    }

    fn round(&self) -> [u64; 4] {
        counts(&self.next("summary"))
    }

    /// For changes that take several calls, between which a round may run.
    fn until(&self, is_done: impl Fn() -> bool) {
        while self.round()[2] > 0 || !is_done() {}
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

/// Replaces a file in one step, so that exactly one round follows.
fn save(project: &Project, file: &str, text: impl AsRef<[u8]>) {
    project.write("draft.tmp", text);
    fs::create_dir_all(project.path(file).parent().unwrap()).unwrap();
    fs::rename(project.path("draft.tmp"), project.path(file)).unwrap();
}

#[test]
fn saving_a_header_bakes_just_what_uses_it_and_then_all_is_idle() {
    let project = two_shaders(FRAGMENTS);
    let watcher = Watcher::start(&project);
    save(&project, "knob.h", "#define KNOB 0.75\n");
    assert_eq!(watcher.round(), [1, 1, 0, 0]);
    assert!(holds(&project.spirv("a.frag", &[]), 0.75));

    save(&project, "a.frag", project.read("a.frag"));
    project.write("notes.txt", "unrelated");
    assert_eq!(watcher.lines.recv_timeout(Duration::from_secs(1)).ok(), None);
}

#[test]
fn each_way_of_saving_is_followed() {
    let project = two_shaders(FRAGMENTS);
    let watcher = Watcher::start(&project);
    for step in 1..=9 {
        let value = step as f32 + 0.5;
        let text = format!("#define KNOB {value}\n");
        match step % 3 {
            0 => fs::rename(project.path("knob.h"), project.path("knob.h~")).unwrap(),
            1 => save(&project, "knob.h", &text),
            _ => {
                project.write("knob.h", "");
                std::thread::sleep(Duration::from_millis(60));
            }
        }
        if step % 3 != 1 {
            project.write("knob.h", text);
        }
        watcher.until(|| holds(&project.spirv("a.frag", &[]), value));
    }
}

#[test]
fn a_broken_save_keeps_the_last_good_shader() {
    let project = two_shaders(FRAGMENTS);
    let watcher = Watcher::start(&project);
    for broken in ["#define KNOB missing\n", "#include \"absent.h\"\n"] {
        save(&project, "knob.h", broken);
        assert_eq!(watcher.round(), [0, 1, 1, 0]);
        assert!(holds(&project.spirv("a.frag", &[]), 0.25));
    }
    save(&project, "absent.h", "#define KNOB 0.75\n");
    assert_eq!(watcher.round(), [1, 1, 0, 0]);
    assert!(holds(&project.spirv("a.frag", &[]), 0.75));
}

#[test]
fn the_config_and_new_files_are_followed() {
    let project = two_shaders(FRAGMENTS);
    let watcher = Watcher::start(&project);
    save(&project, "bake.toml", "targets = 3");
    assert_eq!(watcher.next("diagnostic")["file"], "bake.toml");
    save(&project, "bake.toml", FRAGMENTS.replace("*.frag", "**/*.frag"));
    assert_eq!(watcher.round(), [0, 2, 0, 0]);

    save(&project, "new/folder/c.frag", fragment("", "3"));
    assert_eq!(watcher.round(), [1, 2, 0, 0]);
    fs::remove_file(project.path("b.frag")).unwrap();
    assert_eq!(watcher.round(), [0, 2, 0, 0]);
}

#[test]
fn a_folder_that_comes_goes_and_comes_again_is_followed() {
    let config = format!("include = ['game', 'engine']\n{FRAGMENTS}");
    let project = Project::from_case("header-shadows-another", &config);
    let watcher = Watcher::start(&project);
    let until = |value| watcher.until(|| holds(&project.spirv("main.frag", &[]), value));
    for _ in 0..2 {
        save(&project, "game/knobs.glsl", project.read("override.txt"));
        until(0.75);
        project.write("game/knobs.glsl", "#define KNOB 0.375\n");
        until(0.375);
        fs::remove_dir_all(project.path("game")).unwrap();
        until(0.25);
    }
}

#[test]
fn a_header_outside_the_project_is_followed_and_a_deleted_cache_comes_back() {
    let engine = two_shaders("");
    let project =
        Project::new(&format!("include = ['{}']\n{FRAGMENTS}", engine.path("").display()));
    let watcher = Watcher::start(project.write("a.frag", engine.read("a.frag")));
    fs::remove_dir_all(project.path(".bake")).unwrap();
    save(&engine, "knob.h", "#define KNOB 0.75\n");
    assert_eq!(watcher.round(), [1, 0, 0, 0]);
    assert!(holds(&project.spirv("a.frag", &[]), 0.75));
}
