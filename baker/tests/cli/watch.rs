//! `bake watch`.

use std::fs;
use std::time::Duration;

use bake_cache::write::rename;

use crate::cache::two_shaders;
use crate::project::{FRAGMENTS, Project, files_in, fragment, holds};
use crate::watcher::{Watcher, save};

#[test]
fn saving_a_header_bakes_just_what_uses_it_and_then_all_is_idle() {
    let project = two_shaders(FRAGMENTS);
    let watcher = Watcher::start(&project);
    save(&project, "knob.h", "#define KNOB 0.75\n");
    assert_eq!(watcher.round(), [1, 1, 0, 0]);
    assert!(holds(&project.spirv("a.frag", &[]), 0.75));

    save(&project, "a.frag", project.read("a.frag"));
    project.write("notes.txt", "unrelated");
    files_in(&project.path("")).iter().for_each(|file| _ = project.read(file));
    assert_eq!(watcher.lines.recv_timeout(Duration::from_secs(5)).ok(), None);
}

fn follows_each_way_of_saving(arguments: &[&str]) {
    let project = two_shaders(FRAGMENTS);
    let watcher = Watcher::of(&mut project.command(arguments));
    watcher.round();
    for step in 0..18 {
        let value = step as f32 + 0.5;
        let (file, name, text) = match step / 9 {
            0 => ("knob.h", "a.frag", format!("#define KNOB {value}\n")),
            _ => ("b.frag", "b.frag", fragment("", &value.to_string())),
        };
        match step % 3 {
            0 => rename(&project.path(file), &project.path("backup~")).unwrap(),
            1 => save(&project, file, &text),
            _ => {
                project.write(file, "");
                std::thread::sleep(Duration::from_millis(60));
            }
        }
        if step % 3 != 1 {
            project.write(file, text);
        }
        watcher.until(|| {
            let shader = project.library().find(name, "main", &[], bake_cache::Target::Spirv);
            shader.is_ok_and(|shader| holds(&shader, value))
        });
    }
}

#[test]
fn each_way_of_saving_is_followed() {
    follows_each_way_of_saving(&["watch"]);
}

#[test]
fn each_way_of_saving_is_followed_by_polling() {
    follows_each_way_of_saving(&["watch", "--poll=20"]);
}

#[test]
fn a_switch_of_two_thousand_files_ends_at_their_last_content() {
    let project = Project::new(FRAGMENTS);
    let switch = |value: f32| {
        for number in 0..2000 {
            let (file, before) = (format!("{}/{number}.h", number % 20), number.max(1) - 1);
            // Outside NTFS, a removed file stays while bake reads it, and then takes new bytes with it.
            if fs::remove_file(project.path(&file)).is_ok() {
                while project.path(&file).exists() {
                    std::thread::yield_now();
                }
            }
            let text = match number % 1000 {
                999 => format!("#define V{number} {value}\n"),
                _ => format!("#define V{number} {before} // {value}\n"),
            };
            project.write(&file, text);
        }
    };
    switch(0.25);
    for first in [0, 1000] {
        let include = |number| format!("#include \"{}/{number}.h\"\n", number % 20);
        let includes: String = (first..first + 1000).map(include).collect();
        project.write(&format!("{first}.frag"), fragment(&includes, &format!("V{}", first + 999)));
    }
    let watcher = Watcher::start(&project);
    switch(0.5);
    switch(0.75);
    watcher.until(|| {
        ["0.frag", "1000.frag"].iter().all(|name| holds(&project.spirv(name, &[]), 0.75))
    });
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
    if cfg!(windows) {
        // It moves no folder that has an open file.
        fs::remove_file(project.path(".bake/index")).unwrap();
        assert_eq!(watcher.round(), [0, 1, 0, 0]);
    } else {
        fs::rename(project.path(".bake"), engine.path("bin")).unwrap();
        assert_eq!(watcher.round(), [1, 0, 0, 0]);
    }
    save(&engine, "knob.h", "#define KNOB 0.75\n");
    assert_eq!(watcher.round(), [1, 0, 0, 0]);
    assert!(holds(&project.spirv("a.frag", &[]), 0.75));
}

#[test]
fn a_header_below_the_cache_is_followed() {
    let project = two_shaders(&format!("include = ['build/made']\n{FRAGMENTS}"));
    fs::remove_file(project.path("knob.h")).unwrap();
    project.write("build/made/knob.h", "#define KNOB 0.25");
    let watcher = Watcher::of(&mut project.command(&["watch", "--cache", "build"]));
    watcher.round();
    project.write("build/made/knob.h", "#define KNOB 0.75");
    watcher.until(|| {
        let library = bake_cache::Library::open(project.path("build")).unwrap();
        holds(&library.find("a.frag", "main", &[], bake_cache::Target::Spirv).unwrap(), 0.75)
    });
}

#[cfg(unix)]
#[test]
fn each_link_on_the_way_to_a_header_is_followed() {
    use std::os::unix::fs::symlink;
    let (project, sdk) = (two_shaders(FRAGMENTS), Project::new(""));
    fs::remove_file(project.path("knob.h")).unwrap();
    symlink(sdk.path("links/current/knob.h"), project.path("knob.h")).unwrap();
    let point_at = |version| {
        symlink(version, sdk.path("draft")).unwrap();
        fs::rename(sdk.path("draft"), sdk.path("links/current")).unwrap();
    };
    fs::create_dir(sdk.path("links")).unwrap();
    point_at("../all/1");
    let watcher = Watcher::of(&mut project.command(&["watch"]));
    assert_eq!(watcher.round()[2], 1);
    let until = |value| watcher.until(|| holds(&project.spirv("a.frag", &[]), value));

    sdk.write("all/1/knob.h", "#define KNOB 0.75\n");
    until(0.75);
    sdk.write("all/2/knob.h", "#define KNOB 0.375\n");
    point_at("../all/2");
    until(0.375);
    fs::remove_dir_all(sdk.path("all")).unwrap();
    assert_eq!(watcher.round()[2], 1);
    sdk.write("all/2/knob.h", "#define KNOB 0.625\n");
    until(0.625);
}

#[cfg(unix)]
#[test]
fn a_project_folder_that_is_replaced_is_followed() {
    let (outer, source) = (Project::new(""), two_shaders(FRAGMENTS));
    let fill = || {
        for file in ["a.frag", "knob.h", "bake.toml"] {
            save(&outer, &format!("game/{file}"), source.read(file));
        }
    };
    fill();
    let watcher = Watcher::of(outer.command(&["watch"]).current_dir(outer.path("game")));
    watcher.round();
    fs::remove_dir_all(outer.path("game")).unwrap();
    source.write("knob.h", "#define KNOB 0.75\n");
    fill();
    watcher.until(|| {
        let library = bake_cache::Library::open(outer.path("game/.bake"));
        let shader =
            library.and_then(|it| it.find("a.frag", "main", &[], bake_cache::Target::Spirv));
        shader.is_ok_and(|shader| holds(&shader, 0.75))
    });
}

#[test]
fn a_cache_that_cannot_be_opened_is_named_once_and_tried_again() {
    let project = two_shaders(FRAGMENTS);
    fs::create_dir_all(project.path(".bake/lock")).unwrap();
    let watcher = Watcher::of(&mut project.command(&["watch"]));
    assert!(watcher.next("diagnostic")["message"].as_str().unwrap().contains("lock"));
    assert_eq!(watcher.next("diagnostic")["severity"], "note");
    assert_eq!(watcher.lines.recv_timeout(Duration::from_millis(2500)).ok(), None);
    fs::remove_dir(project.path(".bake/lock")).unwrap();
    assert_eq!(watcher.round(), [2, 0, 0, 0]);
}

#[test]
fn a_header_that_stopped_the_preprocessor_is_followed() {
    let project = two_shaders(FRAGMENTS);
    let doubling = |level| format!("#define M{}(x) M{level}(M{level}(x x))\n", level + 1);
    let levels: String = (0..30).map(doubling).collect();
    project.write("knob.h", format!("#define M0(x) x x\n{levels}M30(1)\n"));
    let watcher =
        Watcher::of(&mut project.command(&["watch", "--max-memory=400MiB", "--timeout=5"]));
    assert!(watcher.next("diagnostic")["message"].as_str().unwrap().contains("was stopped"));
    watcher.round();
    save(&project, "knob.h", "#define KNOB 0.75\n");
    watcher.until(|| holds(&project.spirv("a.frag", &[]), 0.75));
}

#[test]
fn the_first_error_does_not_wait_for_a_long_round() {
    let values = Vec::from_iter(0..4000);
    let many = format!("[[shader]]\npath = 'b.frag'\nvariants = {{ N = {values:?} }}");
    let project =
        Project::new(&format!("targets = ['spirv']\n[[shader]]\npath = 'a.frag'\n{many}"));
    project.write("a.frag", fragment("", "nope")).write("b.frag", fragment("", "N"));
    let watcher = Watcher::of(&mut project.command(&["watch", "-j1"]));
    let first = watcher.next("diagnostic");
    assert_eq!([&first["severity"], &first["file"]], ["note", "a.frag"]);
}
