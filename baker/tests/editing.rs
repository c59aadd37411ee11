//! Edits at chosen moments of a bake.
//!
//! These link the compilers, and with them the system's C++ library, beside which the fetched
//! validation layer cannot load. So they are not among the `cli` tests.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use bake_cache::{Library, Target};
use bake_cli::{
    Crash, Executor, Format, Limits, Options, Reply, Reporter, Session, Step, WorkerPool,
};
use tempfile::TempDir;

/// Saves the next of `values` before each step of one kind.
struct Editor {
    workers: WorkerPool,
    folder: PathBuf,
    before: fn(&Step) -> bool,
    values: Mutex<Vec<f32>>,
}

impl Executor for Editor {
    fn run(&self, step: &Step) -> Result<Reply, Crash> {
        if (self.before)(step)
            && let Some(value) = self.values.lock().unwrap().pop()
        {
            save(&self.folder, value);
        }
        self.workers.run(step)
    }

    fn restart(&self) {}
}

fn preprocessing(step: &Step) -> bool {
    matches!(step, Step::Preprocess { .. })
}

fn compiling(step: &Step) -> bool {
    matches!(step, Step::Compile { .. })
}

fn save(folder: &Path, value: f32) {
    fs::write(folder.join("knob.h"), format!("#define KNOB {value}\n")).unwrap();
}

/// A pipeline whose stages share a header, baked with 0.25 and then saved with 0.5.
fn pipeline() -> TempDir {
    let project = tempfile::tempdir().unwrap();
    let write = |file, text: &str| fs::write(project.path().join(file), text).unwrap();
    let head = "#version 450\n#include \"knob.h\"\n";
    write("a.vert", &format!("{head}void main() {{ gl_Position = vec4(KNOB); }}"));
    write(
        "a.frag",
        &format!("{head}layout(location = 0) out float c; void main() {{ c = KNOB; }}"),
    );
    write(
        "bake.toml",
        "targets = ['spirv']\n[[shader]]\npath = 'a.*'\n[[pipeline]]\nshaders = ['a.vert', 'a.frag']",
    );
    save(project.path(), 0.25);
    assert!(bake(&project, false, compiling, &[]));
    save(project.path(), 0.5);
    project
}

fn bake(project: &TempDir, is_watching: bool, before: fn(&Step) -> bool, values: &[f32]) -> bool {
    let config = project.path().join("bake.toml");
    let reporter = Reporter::new(Format::Human, &config);
    let options = Options {
        cache: None,
        system: None,
        config,
        profile: Default::default(),
        defines: Vec::new(),
        only: Vec::new(),
        demand: Default::default(),
        targets: Vec::new(),
        jobs: 1,
        deny_warnings: false,
        symbols: false,
        validates: false,
        remote: None,
    };
    let limits = Limits { time: Duration::from_secs(120), memory: bytesize::ByteSize::gib(2) };
    let workers = WorkerPool::new(env!("CARGO_BIN_EXE_bake").into(), options.root(), limits, 1);
    let values = Mutex::new(values.iter().rev().copied().collect());
    let editor = Editor { workers, folder: options.root(), before, values };
    let mut session = Session::new(options, Box::new(editor)).unwrap();
    if is_watching {
        session.set_watching(false);
    }
    session.bake(&reporter).is_ok()
}

fn both_hold(project: &TempDir, value: f32) -> bool {
    let library = Library::open(project.path().join(".bake")).unwrap();
    let code = |name| library.find(name, "main", &[], Target::Spirv).unwrap();
    ["a.vert", "a.frag"].iter().all(|name| code(name).words().contains(&value.to_bits()))
}

#[test]
fn an_edit_made_while_the_compiler_runs_is_seen() {
    for (before, values) in
        [(preprocessing as fn(&Step) -> bool, [0.75, 0.75]), (compiling, [0.5, 0.75])]
    {
        for afterwards in [0.5, 0.75] {
            let project = pipeline();
            assert!(bake(&project, false, before, &values));
            assert_eq!(fs::read(project.path().join("knob.h")).unwrap(), b"#define KNOB 0.75\n");
            save(project.path(), afterwards);
            assert!(bake(&project, false, before, &[]) && both_hold(&project, afterwards));
        }
    }
}

#[test]
fn a_save_between_two_stages_starts_the_bake_again() {
    let project = pipeline();
    assert!(bake(&project, false, compiling, &[0.75]));
    assert!(both_hold(&project, 0.75));
}

#[test]
fn a_header_that_never_settles_leaves_the_pipeline_as_it_was() {
    let values = Vec::from_iter((1..40).map(|value| value as f32 + 0.5));
    for is_watching in [false, true] {
        let project = pipeline();
        assert_eq!(bake(&project, is_watching, preprocessing, &values), is_watching);
        assert!(both_hold(&project, 0.25));
    }
}
