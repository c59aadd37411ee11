//! Runs DXIL on vkd3d. The shaders are baked by the `bake` program of the same build.

mod example;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use bake_runner::Outcome;
use tempfile::TempDir;

const RUNNER: &str = env!("CARGO_BIN_EXE_bake-runner");

/// Returns what it printed.
#[track_caller]
fn succeed(command: &mut Command) -> String {
    let finished = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [said, errors] = [&finished.stdout, &finished.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(finished.status.success(), "{command:?}\n{said}{errors}");
    said.into()
}

/// A copy of a project, with its cache and its export.
struct Baked(TempDir);

impl Baked {
    /// `more` goes at the end of `bake.toml`. The result is `None` if a judge is missing.
    fn new(project: &Path, more: &str) -> Option<Self> {
        let (dxc, _, _) = (bake_judges::dxc()?, bake_judges::vkd3d()?, bake_judges::vulkan()?);
        let baked = Self(tempfile::tempdir().unwrap());
        let files = project.read_dir().unwrap().map(Result::unwrap);
        for file in files.filter(|file| file.path().is_file()) {
            fs::copy(file.path(), baked.0.path().join(file.file_name())).unwrap();
        }
        let config = baked.path("bake.toml");
        fs::write(&config, fs::read_to_string(&config).unwrap() + more).unwrap();
        let mut bake = Command::new(Path::new(RUNNER).with_file_name("bake"));
        succeed(bake.args(["export", "out"]).env("BAKE_DXC", dxc).current_dir(&baked.0));
        Some(baked)
    }

    fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    fn runner(&self, arguments: &str) -> String {
        succeed(Command::new(RUNNER).args(arguments.split(' ')).current_dir(&self.0))
    }

    /// `file` is in the export, and any flags follow it.
    fn run(&self, file: &str, data: &str) -> Outcome {
        fs::write(self.path("data.toml"), data).unwrap();
        serde_json::from_str(&self.runner(&format!("run out/{file} --data data.toml"))).unwrap()
    }
}

fn values(outcome: &Outcome, name: &str) -> Vec<f64> {
    let output = outcome.outputs.get(name).unwrap_or_else(|| panic!("no {name} in {outcome:?}"));
    output.values.iter().map(|value| value.as_f64()).collect()
}

/// The shaders beside this file: bound, and then bindless.
fn both_ways() -> impl Iterator<Item = Baked> {
    let project = bake_judges::find::repository().join("tools/runner/tests/direct3d/shaders");
    [false, true].into_iter().map_while(move |is_bindless| {
        let baked = Baked::new(&project, &format!("bindless = {is_bindless}\n"))?;
        let shader = bake_runner::Shader::load(&baked.path("out/paint.frag.main.dxil")).unwrap();
        assert_eq!(shader.reflection.tables.len(), usize::from(is_bindless));
        Some(baked)
    })
}

#[test]
fn a_dispatch_gives_the_numbers_of_its_source() {
    let data = "
        groups = [3, 1, 1]
        push_constants.values = [7]
        resources.Scale.values = [10]
        resources.Given = { values = [1, 2, 3, 5, 8, 13], length = 6 }
        resources.Results.length = 6
        resources.counts = { values = [100], size = [2, 3, 1] }";
    for baked in both_ways() {
        let outcome = baked.run("scale.comp.main.dxil --vkd3d", data);
        assert_eq!(values(&outcome, "Results"), [3017., 3027., 3037., 3057., 3087., 3137.]);
        assert_eq!(values(&outcome, "counts"), [101., 102., 103., 104., 105., 106.]);
    }
}

#[test]
fn a_draw_gives_the_vertices_and_the_pixels_of_its_source() {
    let vertices = "
        first_vertex = 5
        first_instance = 7
        instances = 1
        inputs = { corner = [[0, 0], [1, 0], [0, 2]], weight = [[1], [-2], [3]] }
        resources.View.values = [0.25, 0.5]";
    let pixels = r#"
        size = [2, 2]
        inputs.Position = [[-1, -1, 0, 1], [3, -1, 0, 1], [-1, 3, 0, 1]]
        inputs.uv = [[0, 0], [2, 0], [0, 2]]
        inputs.level = [[-9]]
        resources.Material.values = [0.5]
        resources.albedo = { values = [2, 4, 6, 8], size = [2, 2, 1], format = "r32f", filter = "nearest" }
        resources.grain = { values = [10, 20, 30, 40], size = [2, 2, 1], format = "r32f" }"#;
    for baked in both_ways() {
        let outcome = baked.run("place.vert.main.dxil --vkd3d", vertices);
        let corners = [[0.25, 0.5, 0.5, 1.], [1.25, 0.5, 0.5, 1.], [0.25, 2.5, 0.5, 1.]];
        assert_eq!(values(&outcome, "Position"), corners.concat());
        assert_eq!(values(&outcome, "location 1"), [5., 7., -12., 7., 21., 7.]);

        // The static sampler clamps, so `grain` is read in its right column.
        let outcome = baked.run("paint.frag.main.dxil --vkd3d", pixels);
        let top = [[1., 20., -9., 0.5], [2., 20., -9., 0.5]];
        let bottom = [[3., 40., -9., 1.5], [4., 40., -9., 1.5]];
        assert_eq!(values(&outcome, "location 0"), [top, bottom].concat().concat());
    }
}

#[test]
fn every_stage_agrees_with_vulkan() {
    for baked in both_ways() {
        let alone = baked.runner("compare out --vkd3d --seeds 1");
        assert!(alone.contains("1 vertex, 1 fragment, 1 compute, 1 geometry"), "{alone}");
        assert!(baked.runner("compare out --vkd3d --seeds 1 --pairs").contains("1 tess_eval"));
    }
}

#[test]
fn the_reader_takes_an_indexed_heap_and_names_a_fault() {
    for baked in both_ways() {
        let vkd3d = bake_judges::find::vkd3d().unwrap();
        let mut container = fs::read(baked.path("out/scale.comp.main.dxil")).unwrap();
        vkd3d.read(&container).unwrap();
        *container.last_mut().unwrap() ^= 1;
        let reason = vkd3d.read(&container).unwrap_err().0;
        assert!(reason.contains("checksum"), "{reason}");
    }
}
