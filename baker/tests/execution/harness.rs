//! Bakes one source in every way, and checks that each bake gives the expected numbers.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use bake_interface::{Count, Language, Place, Reflection, ResourceKind, Stage, Target};
use bake_runner::{Data, Options, Outcome, Runner, Shader};
use tempfile::TempDir;

/// An output's name, and its values.
pub type Expected<'a> = &'a [(&'a str, &'a [f64])];

/// What a discarded pixel keeps, and an output that nothing wrote.
pub const CLEAR: f64 = -77.;

pub struct Source {
    file: String,
    text: Vec<u8>,
    entry: &'static str,
    /// Further lines of its `[[shader]]` block.
    settings: String,
    bindless: bool,
    targets: &'static [Target],
    compilers: &'static [&'static str],
}

pub struct Bake {
    pub label: String,
    pub shader: Shader,
}

impl Source {
    pub fn new(file: &str, text: impl Into<Vec<u8>>) -> Self {
        let (file, text, settings) = (file.into(), text.into(), String::new());
        Self {
            file,
            text,
            entry: "main",
            settings,
            bindless: true,
            targets: Target::ALL,
            compilers: &["dxc"],
        }
    }

    /// A file of `cases/`. HLSL is baked with each compiler.
    pub fn case(case: &str, file: &str) -> Self {
        let source = Self::new(file, fs::read(in_tests(&format!("cases/{case}/{file}"))).unwrap());
        if file.ends_with(".hlsl") { source.with_both_compilers() } else { source }
    }

    pub fn with_both_compilers(self) -> Self {
        Self { compilers: &["dxc", "builtin"], ..self }
    }

    pub fn with_the_builtin_compiler(self) -> Self {
        Self { compilers: &["builtin"], ..self }
    }

    pub fn entry(self, entry: &'static str) -> Self {
        Self { entry, ..self }
    }

    /// A file of `shaders/`.
    pub fn shader(file: &str) -> Self {
        Self::new(file, read(&format!("execution/shaders/{file}")))
    }

    pub fn with(self, settings: &str) -> Self {
        Self { settings: settings.into(), ..self }
    }

    pub fn bound_only(self) -> Self {
        Self { bindless: false, ..self }
    }

    /// For what Metal lacks, or the CPU cannot run.
    pub fn without_metal(self) -> Self {
        Self { targets: &[Target::Spirv, Target::Dxil], ..self }
    }

    /// For what lavapipe, DXIL or its reader lacks.
    pub fn metal_only(self) -> Self {
        Self { targets: &[Target::Msl], ..self }
    }

    /// Each target, optimised and not, bound and bindless. `None` if DXC or clang is missing.
    pub fn bakes(&self) -> Option<Vec<Bake>> {
        bake_judges::clang()?;
        if self.file.ends_with(".hlsl") {
            bake_judges::dxc()?;
        }
        let mut bakes = Vec::new();
        for &compiler in self.compilers {
            for optimize in [true, false] {
                let bound = self.export(compiler, optimize, None);
                let reflection = &bound[0].shader.reflection;
                if self.bindless && !reflection.resources.is_empty() {
                    let bindless = self.export(compiler, optimize, Some(layout(reflection)));
                    bindless.iter().for_each(assert_bindless);
                    bakes.extend(bindless);
                }
                bakes.extend(bound);
            }
        }
        Some(bakes)
    }

    fn export(&self, compiler: &str, optimize: bool, layout: Option<String>) -> Vec<Bake> {
        let Self { file, text, entry, settings, .. } = self;
        let is_hlsl = file.ends_with(".hlsl");
        let hlsl = if is_hlsl { format!("hlsl.compiler = '{compiler}'\n") } else { String::new() };
        let config = format!(
            "{hlsl}profile.dev.optimize = {optimize}\nunsupported = 'skip'\n[[shader]]\n\
             name = 'shader'\npath = '{file}'\ntargets = ['spirv', 'dxil', 'msl']\n{settings}\n{}",
            layout.as_deref().unwrap_or_default()
        );
        let exported = Exported::new(&[(file, text)], &config);
        let placement = if layout.is_some() { "bindless" } else { "bound" };
        let by = if is_hlsl { format!(" by {compiler}") } else { String::new() };
        let bake = |target| Bake {
            label: format!("{file}{by} as {target}, {placement}, optimize = {optimize}"),
            shader: exported.shader(&format!("shader.{entry}"), target),
        };
        let stage = exported.shader(&format!("shader.{entry}"), Target::Spirv).reflection.stage;
        let runs_on_metal = matches!(stage, Stage::Vertex | Stage::Fragment | Stage::Compute);
        self.targets
            .iter()
            .copied()
            .filter(|&it| it != Target::Msl || runs_on_metal)
            .map(bake)
            .collect()
    }

    /// Runs every bake on a data file's text.
    pub fn check(&self, data: &str, expected: Expected) {
        self.check_with(data, |_, outcome| wrong(outcome, expected).collect());
    }

    /// The same, with a function that describes each fault.
    pub fn check_with(&self, data: &str, judge: impl Fn(&Shader, &Outcome) -> Vec<String>) {
        let (Some(mut runner), Some(bakes)) = (runner(), self.bakes()) else { return };
        let data: Data = data.parse().unwrap();
        let mut faults = String::new();
        for Bake { label, shader } in bakes {
            let found = runner.run(&shader, &data).map(|outcome| judge(&shader, &outcome));
            for fault in found.unwrap_or_else(|error| vec![error.to_string()]) {
                writeln!(faults, "{label}: {fault}").unwrap();
            }
        }
        assert!(faults.is_empty(), "{faults}");
    }
}

/// A project's SPIR-V, and its DXIL from bake's writer.
pub struct Exported(TempDir);

impl Exported {
    pub fn new(files: &[(&str, impl AsRef<[u8]>)], config: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let config = format!("targets = ['spirv', 'dxil']\ndxil.route = 'spirv'\n{config}");
        fs::write(folder.path().join("bake.toml"), config).unwrap();
        for (file, text) in files {
            fs::write(folder.path().join(file), text).unwrap();
        }
        bake(folder.path(), &["export", "out"]);
        Self(folder)
    }

    /// By `NAME.ENTRY`. DXIL must pass the validator.
    pub fn shader(&self, name: &str, target: Target) -> Shader {
        let path = self.0.path().join(format!("out/{name}.{}", target.extension()));
        let shader = Shader::load(&path).unwrap();
        if target == Target::Dxil
            && let Some(validator) = bake_judges::dxil_validator()
        {
            assert_eq!(validator.validate(&shader.code), Ok(()), "{name}");
        }
        shader
    }
}

pub fn bake(project: &Path, arguments: &[&str]) {
    let mut bake = Command::new(env!("CARGO_BIN_EXE_bake"));
    bake.args(arguments).args(["-j", "1"]).current_dir(project);
    let dxc = bake_judges::find::dxc().ok();
    let finished = bake.envs(dxc.map(|dxc| ("BAKE_DXC", dxc))).output().unwrap();
    let config = fs::read_to_string(project.join("bake.toml")).unwrap_or_default();
    assert!(finished.status.success(), "{config}\n{}", String::from_utf8_lossy(&finished.stderr));
}

fn in_tests(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests").join(path)
}

pub fn read(path: &str) -> String {
    fs::read_to_string(in_tests(path)).unwrap()
}

pub fn values(outcome: &Outcome, name: &str) -> Vec<f64> {
    outcome.outputs.get(name).into_iter().flat_map(|it| &it.values).map(|it| it.as_f64()).collect()
}

pub fn runner() -> Option<Runner> {
    let (loader, readback) = (bake_judges::vulkan()?.loader, bake_judges::dxil_readback()?);
    let device = std::env::var("BAKE_TEST_DEVICE").ok();
    let options =
        Options { loader: Some(loader), readback: Some(readback), device, ..Options::default() };
    Some(Runner::open(options).expect("`cargo xtask test` leads the loader to lavapipe"))
}

/// Sets 0 and 1 made bindless. Slots are the default ones, unless arrays or registers need a list.
fn layout(bound: &Reflection) -> String {
    let has_arrays = bound.resources.iter().any(|resource| resource.count != Count::One);
    let mut text = String::from("layout = 'tables'\n[layout.tables]\nheap_set = 4\n");
    for set in 0..2 {
        writeln!(text, "[layout.tables.set.{set}]\nbindless = true").unwrap();
        if has_arrays || bound.language == Language::Hlsl {
            let resources = bound.resources.iter().filter(|resource| resource.set == set);
            let entries = resources.enumerate().map(|(index, resource)| {
                format!("{{ name = '{}', slot = {} }}", resource.name, 1 + 3 * index)
            });
            writeln!(text, "bindings = [{}]", entries.collect::<Vec<_>>().join(", ")).unwrap();
        }
    }
    text
}

fn assert_bindless(Bake { label, shader }: &Bake) {
    for resource in &shader.reflection.resources {
        let may_stay = resource.kind == ResourceKind::InputAttachment;
        assert!(may_stay || matches!(resource.place, Place::Table { .. }), "{label}: {resource:?}");
    }
}

/// Describes each output that is not as expected, and each one that was written unexpectedly.
pub fn wrong<'a>(
    outcome: &'a Outcome,
    expected: Expected<'a>,
) -> impl Iterator<Item = String> + 'a {
    let unequal = expected.iter().filter_map(|&(name, wanted)| {
        let values = outcome.outputs.get(name).map_or(&[][..], |output| &output.values);
        let agrees = |(value, wanted): (&bake_runner::Number, &f64)| match value {
            bake_runner::Number::Integer(_) => value.as_f64() == *wanted,
            _ => (value.as_f64() - wanted).abs() <= 1e-5 * wanted.abs().max(1.0),
        };
        let all_agree = values.len() == wanted.len() && values.iter().zip(wanted).all(agrees);
        let found: Vec<f64> = values.iter().map(|value| value.as_f64()).collect();
        (!all_agree).then(|| format!("`{name}` is {found:?}, not {wanted:?}"))
    });
    let is_expected = move |name: &str| expected.iter().any(|&(listed, _)| listed == name);
    let stray = outcome.outputs.iter().filter(move |(name, it)| it.written && !is_expected(name));
    unequal.chain(stray.map(|(name, _)| format!("`{name}` was written")))
}
