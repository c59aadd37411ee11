//! A fault in one step costs only the outputs that need it: a crash on one side of `route = "auto"`,
//! or DXIL that the validator rejects.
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

/// Gives the step to run in place of the one that was asked for, or none for a crash.
type Fault = dyn Fn(&Step) -> Option<Step> + Send + Sync;

struct Faulty(WorkerPool, Box<Fault>);

impl Executor for Faulty {
    fn run(&self, step: &Step) -> Result<Reply, Crash> {
        self.0.run(&self.1(step).ok_or(Crash::new("crashed".into(), None))?)
    }

    fn restart(&self) {}
}

/// Bakes as `bake pack` does, and opens the cache.
fn bake_with(project: &TempDir, fault: Box<Fault>) -> Library {
    let config = project.path().join("bake.toml");
    let reporter = Reporter::new(Format::Human, &config);
    let (cache, system, profile, targets, remote, deny_warnings, symbols) = Default::default();
    let options = Options {
        cache,
        system,
        config,
        profile,
        defines: Vec::new(),
        only: Vec::new(),
        demand: Default::default(),
        targets,
        jobs: 1,
        deny_warnings,
        symbols,
        validates: true,
        remote,
    };
    let limits = Limits { time: Duration::from_secs(120), memory: bytesize::ByteSize::gib(2) };
    let workers = WorkerPool::new(env!("CARGO_BIN_EXE_bake").into(), options.root(), limits, 1);
    _ = Session::new(options, Box::new(Faulty(workers, fault))).unwrap().bake(&reporter);
    Library::open(project.path().join(".bake")).unwrap()
}

/// Says whether there is SPIR-V, and what wrote the DXIL.
fn bake(project: &TempDir, crashes: fn(&Step) -> bool) -> (bool, Writer) {
    let library = bake_with(project, Box::new(move |step| (!crashes(step)).then(|| step.clone())));
    let find = |target| library.find("a_ps.hlsl", "main", &[], target);
    let dxil = find(Target::Dxil).unwrap();
    (find(Target::Spirv).is_ok(), dxil.reflection().written_by.as_ref().unwrap().writer)
}

#[test]
fn dxil_from_bake_s_writer_is_validated_once_and_fails_if_it_is_rejected() {
    let Some(_) = bake_judges::dxc() else { return };
    let project = tempfile::tempdir().unwrap();
    let write = |file, text| fs::write(project.path().join(file), text).unwrap();
    write("bake.toml", "[[shader]]\npath = '{a_ps.hlsl,b.frag}'");
    write("a_ps.hlsl", "float main() : SV_Target { return 1; }");
    write("b.frag", "#version 450\nvoid main() {}");
    let claim_doubles = |step: &Step| {
        let mut step = step.clone();
        if let Step::Validate { container, .. } = &mut step {
            let flags = memchr::memmem::find(container, b"SFI0").unwrap() + 8;
            container[flags] ^= 1;
        }
        Some(step)
    };
    let baked = |fault: Box<Fault>| {
        let library = bake_with(&project, fault);
        [("a_ps.hlsl", Target::Dxil), ("b.frag", Target::Spirv), ("b.frag", Target::Dxil)]
            .map(|(name, target)| library.find(name, "main", &[], target).is_ok())
    };
    assert_eq!(baked(Box::new(claim_doubles)), [true, true, false]);
    assert_eq!(baked(Box::new(|step| Some(step.clone()))), [true; 3]);
    assert_eq!(baked(Box::new(claim_doubles)), [true; 3]);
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
