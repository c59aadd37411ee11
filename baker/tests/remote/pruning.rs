//! `bake gc --team`.

use std::fs::{self, File, FileTimes};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::project::{Project, Run, files_in};
use crate::team::{OUTPUTS, Shared, checkout};

struct Folder(Shared, PathBuf);

/// A checkout whose results are like no other version's.
fn version(number: u32) -> Project {
    let project = checkout();
    project.write("knee.h", format!("#define KNEE {number}000.5\n"));
    project
}

impl Folder {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().into();
        Self(Shared::Folder(folder), path)
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> {
        files_in(&self.1).into_iter().map(|file| self.1.join(file))
    }

    fn size(&self) -> u64 {
        self.files().map(|file| file.metadata().unwrap().len()).sum()
    }

    /// As if two hours passed. Each file was last read after it was written, so that a system
    /// which updates access times lazily does not.
    fn age(&self) {
        for file in self.files() {
            let found = file.metadata().unwrap();
            let used = found.accessed().unwrap().max(found.modified().unwrap())
                - Duration::from_secs(7200);
            let times =
                FileTimes::new().set_accessed(used).set_modified(used - Duration::from_secs(1));
            File::options().write(true).open(file).unwrap().set_times(times).unwrap();
        }
    }

    fn prune(&self, keep: u64) -> Run {
        self.0.read(&Project::empty(), &["gc", "--team", "--keep", &keep.to_string()])
    }

    fn compiled(&self, number: u32) -> u64 {
        self.0.read(&version(number), &[]).exits(0).counts()[0]
    }
}

#[test]
fn the_least_recently_used_results_go_first_and_a_writer_puts_them_back() {
    let folder = Folder::new();
    for number in 1..=3 {
        folder.0.write(&version(number)).exits(0);
        folder.age();
    }
    assert_eq!(folder.compiled(1), 0);
    let before = folder.size();
    assert_eq!(folder.prune(before).exits(0).lines()[0]["after"], before);
    let said = folder.prune(before - 1).exits(0).lines().remove(0);
    assert_eq!([&said["before"], &said["after"]], [before, folder.size()]);
    assert_eq!([1, 2, 3].map(|number| folder.compiled(number)), [0, OUTPUTS, 0]);

    folder.prune(0).exits(0);
    assert_eq!(folder.files().count(), 0);
    folder.0.write(&version(2)).exits(0);
    assert_eq!(folder.compiled(2), 0);
}

#[test]
fn other_files_and_a_writers_unlisted_upload_stay() {
    let folder = Folder::new();
    folder.0.write(&version(1)).exits(0);
    let name = |digit: &str| format!("{}-4", digit.repeat(64));
    let mut kept = vec![
        "notes.txt".to_owned(),
        "bake-1/blobs/aa/notes.txt".into(),
        format!("bake-1/blobs/aa/{}", name("b")),
        format!("bake-1/blobs/aa/{}.bak", name("a")),
        format!("bake-1/blobs/dd/{}/inside", name("d")),
        format!("bake-1/shelves/mine/{}", name("a")),
        format!("bake-2/blobs/aa/{}", name("a")),
    ];
    let write = |file: &str| {
        let path = folder.1.join(file);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, "four")).unwrap();
    };
    kept.iter().for_each(|file| write(file));
    write(&format!("bake-1/blobs/ee/{}", name("e")));
    folder.age();
    write(kept.push_mut(format!("bake-1/blobs/cc/{}", name("c"))));

    assert_eq!(folder.prune(0).exits(0).lines()[0]["after"], 4);
    let mut left = files_in(&folder.1);
    [&mut left, &mut kept].into_iter().for_each(|files| files.sort());
    assert_eq!(left, kept);
}

#[test]
fn bakes_that_read_and_write_meanwhile_get_the_same_bytes_and_no_warning() {
    let (folder, is_done) = (Folder::new(), AtomicBool::new(false));
    let code = |project: &Project| project.spirv("a.frag", &[("N", "7")]).code().to_vec();
    let alone = version(1);
    alone.run(&[]).exits(0);
    let runs = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                folder.prune(0).exits(0);
            }
        });
        let runs = [(); 6].map(|()| version(1)).map(|project| (folder.0.write(&project), project));
        is_done.store(true, Ordering::Relaxed);
        runs
    });
    for (run, project) in runs {
        assert!(run.exits(0).messages("warning").is_empty(), "{}", run.stdout);
        assert!(code(&project) == code(&alone));
    }
    folder.0.write(&alone).exits(0);
    assert_eq!(folder.compiled(1), 0);
}

#[test]
fn it_takes_the_projects_folder_and_needs_a_size() {
    let project = version(1);
    project.run(&["gc", "--team", "--keep=0"]).exits(2).says("no team's cache");
    project.write("bake.toml", format!("remote.cache = 'team'\n{}", project.text("bake.toml")));
    project.run(&["gc", "--team", "--keep=0"]).exits(1).says("cannot prune");
    project.run(&["--remote-write"]).exits(0);
    project.run(&["gc", "--team"]).exits(2).says("--keep");
    project.run(&["gc", "--team", "--keep=0", "--offline"]).exits(2);
    project
        .run(&["gc", "--team", "--keep=0", "--remote-cache=grpc://127.0.0.1:1"])
        .exits(2)
        .says("not a folder");
    assert!(!files_in(&project.path("team")).is_empty());
    project.run(&["gc", "--team", "--keep=0"]).exits(0);
    assert!(files_in(&project.path("team")).is_empty());
    assert_eq!(project.bake(), [0, OUTPUTS, 0, 0]);
}
