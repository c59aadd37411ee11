//! Kills, full disks, and bakes that race each other.

use std::fs;
use std::time::Duration;

use bake_cache::{Library, Target};

use crate::model::outputs;
use crate::project::{FRAGMENTS, Project, files_in, fragment, holds};

const KNOBS: [f32; 4] = [0.125, 0.25, 0.375, 0.75];

/// Three shaders, and for each of `KNOBS` a project file `N.toml` that gives them all that value.
fn four_configs(settings: &str) -> Project {
    let project = Project::new("");
    for (number, knob) in KNOBS.iter().enumerate() {
        project.write(
            &format!("{number}.toml"),
            format!("{settings}\ndefines.KNOB = {knob}\n{FRAGMENTS}"),
        );
    }
    for number in 0..3 {
        let source = fragment(
            "#extension GL_ARB_separate_shader_objects : enable",
            &format!("KNOB, {number}, 1, 1"),
        );
        project.write(&format!("{number}.frag"), source.replace("450", "330"));
    }
    project.run(&["--config=0.toml"]).exits(0);
    project
}

/// Which of `KNOBS` all the shaders have.
fn knob_of(library: &Library) -> usize {
    let shaders = [0, 1, 2]
        .map(|number| library.find(&format!("{number}.frag"), "main", &[], Target::Spirv).unwrap());
    KNOBS
        .iter()
        .position(|&knob| shaders.iter().all(|shader| holds(shader, knob)))
        .expect("the state is torn")
}

#[test]
fn two_hundred_kills_lose_nothing() {
    let project = four_configs("");
    let (mut rng, mut kills, mut current) = (fastrand::Rng::with_seed(5), 0, 0);
    // For each command, about as long as it runs; so kills fall anywhere in it, on any machine.
    let mut spans = [Duration::from_millis(20); 2];
    while kills < 200 {
        let (wanted, collects) = (rng.usize(..KNOBS.len()), rng.u8(..3) == 0);
        let config = format!("--config={wanted}.toml");
        let keep = if rng.u8(..8) == 0 { "--keep=0" } else { "--keep=1MiB" };
        let arguments = if collects { ["gc", keep] } else { ["-j1", &config] };
        let span = &mut spans[usize::from(collects)];
        let was_killed = project.kill_after(&arguments, span.mul_f64(rng.f64()));
        *span = span.mul_f64(if was_killed { 1.15 } else { 0.7 });
        kills += usize::from(was_killed);

        let found = knob_of(&project.library());
        assert!(found == current || !collects && found == wanted, "{arguments:?}");
        assert!(was_killed || collects || found == wanted);
        current = found;
    }
    let last = project.json(&[&format!("--config={current}.toml")]);
    assert_eq!(last.counts()[2], 0);
    project.run(&["verify", "--rebuild", &format!("--config={current}.toml")]).exits(0);
}

#[test]
fn four_bakes_and_their_collections_never_show_a_reader_a_torn_state() {
    let project = four_configs("cache.max_size = '1 KiB'");
    std::thread::scope(|scope| {
        let bakes = [0, 1, 2, 3].map(|number| {
            let (project, config) = (&project, format!("--config={number}.toml"));
            scope.spawn(move || (0..8).for_each(|_| _ = project.run(&["-j1", &config]).exits(0)))
        });
        let (first, mut polled) = (project.library(), project.library());
        let first_knob = knob_of(&first);
        while !bakes.iter().all(|bake| bake.is_finished()) {
            let before = knob_of(&polled);
            assert_eq!(polled.poll().is_empty(), knob_of(&polled) == before);
            knob_of(&project.library());
            std::thread::sleep(Duration::from_millis(1));
        }
        assert_eq!(knob_of(&first), first_knob);
    });
    assert!(!project.path(".bake/1.pack").exists(), "nothing was collected");
    project.run(&["verify"]).exits(0);
}

/// A limit on the size of files stands in for the disk.
#[cfg(unix)]
#[test]
fn a_full_disk_is_named_and_leaves_the_last_state() {
    let project = four_configs("");
    let mut refusals = 0;
    for (blocks, command) in (0..12).flat_map(|blocks| [(blocks, "gc"), (blocks, "build")]) {
        let before = knob_of(&project.library());
        let wanted = (before + 1) % KNOBS.len();
        let mut limited = std::process::Command::new("sh");
        limited
            .current_dir(project.path(""))
            .args(["-c", "trap '' XFSZ; ulimit -f $0; exec \"$@\""]);
        limited.args([&blocks.to_string(), env!("CARGO_BIN_EXE_bake"), command, "-j1"]);
        let run = crate::project::Run::of(limited.arg(format!("--config={wanted}.toml")));
        if run.status != 0 {
            run.exits(1).says(".bake").says("File too large");
            refusals += 1;
        }
        let files = fs::read_dir(project.path(".bake")).unwrap().map(|it| it.unwrap().path());
        let mut packs = files.filter(|it| it.extension().is_some_and(|it| it == "pack"));
        assert!(packs.all(|it| it.metadata().unwrap().len() > 0), "an empty pack was left");
        let is_baked = run.status == 0 && command == "build";
        assert_eq!(knob_of(&project.library()), if is_baked { wanted } else { before });
    }
    assert!(refusals > 2);
    project.run(&["--config=3.toml"]).exits(0);
    assert_eq!(knob_of(&project.library()), 3);
}

#[cfg(unix)]
#[test]
fn a_read_only_folder_is_named() {
    use std::os::unix::fs::PermissionsExt;

    let project = crate::cache::two_shaders(FRAGMENTS);
    fs::create_dir(project.path(".bake")).unwrap();
    fs::set_permissions(project.path(".bake"), PermissionsExt::from_mode(0o555)).unwrap();
    // Permissions do not bind the superuser.
    if fs::write(project.path(".bake/probe"), "").is_err() {
        project.run(&[]).exits(1).says(".bake").says("Permission denied");
    }
}

#[test]
fn outputs_do_not_depend_on_the_path_the_jobs_or_the_run() {
    let repository = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let baked = [("", "-j1"), ("deep/er é/", "-j4")].map(|(folder, jobs)| {
        let project = Project::new("");
        let shaders =
            files_in(&repository.join("shaders")).into_iter().map(|file| format!("shaders/{file}"));
        for file in shaders.chain(["bake.toml".into()]) {
            project.write(&format!("{folder}{file}"), fs::read(repository.join(&file)).unwrap());
        }
        project.run(&[jobs, &format!("--config={folder}bake.toml")]).exits(0);
        outputs(&Library::open(project.path(&format!("{folder}.bake"))).unwrap())
    });
    assert!(baked[0].len() > 10);
    assert_eq!(baked[0], baked[1]);
}
