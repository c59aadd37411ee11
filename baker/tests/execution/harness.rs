//! Bakes one source in every way, and checks that each bake gives the expected numbers.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use bake_interface::{Count, Language, Place, Reflection, ResourceKind, Target};
use bake_runner::{Data, Options, Outcome, Runner, Shader};

/// An output's name, and its values.
pub type Expected<'a> = &'a [(&'a str, &'a [f64])];

pub struct Source {
    file: String,
    text: String,
    /// Further lines of its `[[shader]]` block.
    settings: String,
    bindless: bool,
}

pub struct Bake {
    pub label: String,
    pub shader: Shader,
}

impl Source {
    pub fn new(file: &str, text: String) -> Self {
        Self { file: file.into(), text, settings: String::new(), bindless: true }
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

    /// SPIR-V and DXIL, optimised and not, bound and bindless. `None` if DXC is missing.
    pub fn bakes(&self) -> Option<Vec<Bake>> {
        let dxc = if self.file.ends_with(".hlsl") { Some(bake_judges::dxc()?) } else { None };
        let mut bakes = Vec::new();
        for optimize in [true, false] {
            let bound = self.export(optimize, None, dxc.as_deref());
            let reflection = &bound[0].shader.reflection;
            if self.bindless && !reflection.resources.is_empty() {
                let bindless = self.export(optimize, Some(layout(reflection)), dxc.as_deref());
                bindless.iter().for_each(assert_bindless);
                bakes.extend(bindless);
            }
            bakes.extend(bound);
        }
        Some(bakes)
    }

    fn export(&self, optimize: bool, layout: Option<String>, dxc: Option<&Path>) -> [Bake; 2] {
        let Self { file, text, settings, .. } = self;
        let folder = tempfile::tempdir().unwrap();
        let config = format!(
            "targets = ['spirv', 'dxil']\n[profile.dev]\noptimize = {optimize}\n\
             [[shader]]\nname = 'shader'\npath = '{file}'\n{settings}\n{}",
            layout.as_deref().unwrap_or_default()
        );
        fs::write(folder.path().join("bake.toml"), &config).unwrap();
        fs::write(folder.path().join(file), text).unwrap();
        let mut bake = Command::new(env!("CARGO_BIN_EXE_bake"));
        bake.args(["export", "out", "-j", "1"]).current_dir(folder.path());
        let finished = bake.envs(dxc.map(|dxc| ("BAKE_DXC", dxc))).output().unwrap();
        let said = String::from_utf8_lossy(&finished.stderr);
        assert!(finished.status.success(), "{config}\n{said}");

        let placement = if layout.is_some() { "bindless" } else { "bound" };
        [Target::Spirv, Target::Dxil].map(|target| {
            let path = folder.path().join(format!("out/shader.main.{}", target.extension()));
            let label = format!("{file} as {target}, {placement}, optimize = {optimize}");
            Bake { label, shader: Shader::load(&path).unwrap() }
        })
    }

    /// Runs every bake on a data file's text.
    pub fn check(&self, data: &str, expected: Expected) {
        let (Some(mut runner), Some(bakes)) = (runner(), self.bakes()) else { return };
        let data: Data = data.parse().unwrap();
        let mut faults = String::new();
        for Bake { label, shader } in bakes {
            match runner.run(&shader, &data) {
                Ok(outcome) => wrong(&outcome, expected)
                    .for_each(|fault| writeln!(faults, "{label}: {fault}").unwrap()),
                Err(error) => writeln!(faults, "{label}: {error}").unwrap(),
            }
        }
        assert!(faults.is_empty(), "{faults}");
    }
}

pub fn read(path: &str) -> String {
    fs::read_to_string(PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests").join(path)).unwrap()
}

pub fn runner() -> Option<Runner> {
    let (loader, readback) = (bake_judges::vulkan()?.loader, bake_judges::dxil_readback()?);
    let options = Options { loader: Some(loader), readback: Some(readback), ..Options::default() };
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
fn wrong<'a>(outcome: &'a Outcome, expected: Expected<'a>) -> impl Iterator<Item = String> + 'a {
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
