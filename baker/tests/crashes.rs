//! A compiler that crashes on one side of `route = "auto"` costs only that side's outputs.
//!
//! These link the compilers, so like `editing` they are not among the `cli` tests.

use std::fs;
use std::time::Duration;

use bake_cache::{Library, Target, Writer};
use bake_cli::{
    Crash, Executor, Format, Limits, Options, Reply, Reporter, Session, Step, WorkerPool,
};
use bake_translator::Route;
use tempfile::TempDir;

struct Crasher(WorkerPool, fn(&Step) -> bool);

impl Executor for Crasher {
    fn run(&self, step: &Step) -> Result<Reply, Crash> {
        if self.1(step) { Err(Crash::new("crashed".into(), None)) } else { self.0.run(step) }
    }

    fn restart(&self) {}
}

/// Says whether there is SPIR-V, and what wrote the DXIL.
fn bake(project: &TempDir, crashes: fn(&Step) -> bool) -> (bool, Writer) {
    let config = project.path().join("bake.toml");
    let reporter = Reporter::new(Format::Human, &config);
    let (cache, system, profile, targets, remote) = Default::default();
    let options = Options {
        cache,
        system,
        config,
        profile,
        targets,
        jobs: 1,
        deny_warnings: false,
        symbols: false,
        validates: false,
        remote,
    };
    let limits = Limits { time: Duration::from_secs(120), memory: bytesize::ByteSize::gib(2) };
    let workers = WorkerPool::new(env!("CARGO_BIN_EXE_bake").into(), options.root(), limits, 1);
    _ = Session::new(options, Box::new(Crasher(workers, crashes))).unwrap().bake(&reporter);
    let library = Library::open(project.path().join(".bake")).unwrap();
    let find = |target| library.find("a_ps.hlsl", "main", &[], target);
    let dxil = find(Target::Dxil).unwrap();
    (find(Target::Spirv).is_ok(), dxil.reflection().written_by.as_ref().unwrap().writer)
}

#[test]
fn the_other_side_is_baked_and_the_crash_is_not_cached() {
    let Some(_) = bake_judges::dxc() else { return };
    let to_spirv =
        |step: &Step| matches!(step, Step::Compile { options, .. } if options.route != Route::Dxc);
    let to_dxil = |step: &Step| matches!(step, Step::Compile { options, .. } if options.route != Route::Spirv);
    // Only a product with a module holds SPIR-V's magic number.
    let optimising = |step: &Step| matches!(step, Step::Optimise { input, .. } if input.windows(4).any(|it| it == [3, 2, 0x23, 7]));
    for (crashes, left) in [
        (to_spirv as fn(&Step) -> bool, (false, Writer::Dxc)),
        (optimising, (false, Writer::Dxc)),
        (to_dxil, (true, Writer::Bake)),
    ] {
        let project = tempfile::tempdir().unwrap();
        fs::write(project.path().join("bake.toml"), "[[shader]]\npath = 'a_ps.hlsl'").unwrap();
        fs::write(project.path().join("a_ps.hlsl"), "float main() : SV_Target { return 1; }")
            .unwrap();
        assert_eq!(bake(&project, crashes), left);
        assert_eq!(bake(&project, |_| false), (true, Writer::Dxc));
    }
}
