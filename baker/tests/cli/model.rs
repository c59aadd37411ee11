//! Random histories of edits, damage, kills and collections. After each step the cache and an
//! exported folder must hold what a clean bake of the same sources, in another folder, gives.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use bake_cache::Library;
use fastrand::Rng;
use rayon::prelude::*;
use serde_json::Value;

use crate::project::{Project, files_in};

const SETTINGS: [&str; 6] = [
    "",
    "defines.GAIN = 3",
    "profile.dev.optimize = false",
    "profile.dev.debug = true",
    "msl.version = '2.3'\ncache.max_size = '64 KiB'",
    "dxil.flip_y = true",
];

const SHADERS: &str = "
include = ['game', 'engine']
[[shader]]
path = 'sky.vert'
[[shader]]
path = 'sky.frag'
variants = { FOG = [false, true] }
[[shader]]
path = 'post/*.frag'
targets = ['spirv']
[[pipeline]]
shaders = ['sky.vert', 'sky.frag']
";

/// The version for which glslang warms up soonest.
const START: &str = "#version 330\n#extension GL_ARB_separate_shader_objects : enable\n";

/// All that decides a project's files. There are few enough to bake each clean only once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Sources {
    settings: usize,
    body: usize,
    knob: bool,
    shadowed: bool,
    renamed: bool,
    commented: bool,
    /// An edit to the vertex shader that reaches the fragment shader's MSL only by linking.
    widened: bool,
    /// Whether the include folder is a link, which gives `..` another meaning.
    linked: bool,
}

impl Sources {
    fn files(self) -> BTreeMap<&'static str, String> {
        let comment = if self.commented { "// A remark.\n" } else { "" };
        let body = ["near", "far + near", "undeclared"][self.body];
        let width = if self.widened { 4 } else { 3 };
        let vertex = format!(
            "layout(location = 0) out vec3 far;\nlayout(location = 1) out vec{width} near;\n\
             void main() {{ far = vec3(KNOB); near = vec{width}(2); gl_Position = vec4(1); }}\n"
        );
        let fragment = format!(
            "layout(location = 0) in vec3 far;\nlayout(location = 1) in vec3 near;\n\
             layout(location = 0) out vec4 colour;\nvoid main() {{\n colour = vec4({body}, 1);\n\
             #ifdef FOG\n colour *= KNOB;\n#endif\n}}\n"
        );
        let post = "#ifndef GAIN\n#define GAIN 2\n#endif\nlayout(location = 0) out vec4 colour;\n\
            void main() { float gain = GAIN; colour = vec4(gain); }\n";
        let share = if self.knob { 0.75 } else { 0.25 };
        let knob = format!("#include \"../base.h\"\n#define KNOB (BASE + {share})\n");
        let mut files = BTreeMap::from([
            ("bake.toml", format!("{}{SHADERS}", SETTINGS[self.settings])),
            (if self.linked { "sdk/engine/knob.h" } else { "engine/knob.h" }, knob),
            ("base.h", "#define BASE 1.0\n".into()),
            ("sdk/base.h", "#define BASE 2.0\n".into()),
            ("sky.vert", format!("{START}#include \"knob.h\"\n{vertex}")),
            ("sky.frag", format!("{START}{comment}#include \"knob.h\"\n{fragment}")),
            (if self.renamed { "post/b.frag" } else { "post/a.frag" }, format!("{START}{post}")),
        ]);
        files.extend(self.shadowed.then(|| ("game/knob.h", "#define KNOB 0.5\n".into())));
        files
    }

    /// Every file gets the same time, so only its bytes can give an edit away.
    fn write(self, project: &Project) {
        for file in ["game/knob.h", "post/a.frag", "post/b.frag"] {
            let _ = fs::remove_file(project.path(file));
        }
        let _ = fs::remove_dir_all(project.path("engine"));
        #[cfg(unix)]
        if self.linked {
            std::os::unix::fs::symlink("sdk/engine", project.path("engine")).unwrap();
        }
        for (file, text) in self.files() {
            project.write(file, text);
            let file = File::options().write(true).open(project.path(file)).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1 << 30)).unwrap();
        }
    }

    fn edit(&mut self, rng: &mut Rng) {
        match rng.u8(..8) {
            0 => self.settings = rng.usize(..SETTINGS.len()),
            1 => self.body = rng.usize(..3),
            2 => self.knob ^= true,
            3 => self.shadowed ^= true,
            4 => self.renamed ^= true,
            5 => self.widened ^= true,
            6 => self.linked ^= cfg!(unix),
            _ => self.commented ^= true,
        }
    }
}

/// The hash of each output's code and reflection.
pub type Outputs = BTreeMap<String, String>;

pub fn outputs(library: &Library) -> Outputs {
    let hashed = library.outputs().map(|output| {
        let shader =
            library.find(output.name, output.entry, &output.variant, output.target).unwrap();
        let both = [shader.code(), &serde_json::to_vec(shader.reflection()).unwrap()].concat();
        (format!("{output:?}"), blake3::hash(&both).to_string())
    });
    hashed.collect()
}

#[derive(Debug, PartialEq)]
struct Baked {
    status: i32,
    messages: Vec<Value>,
    outputs: Outputs,
    /// The hash of each exported file.
    exported: Outputs,
}

fn bake(project: &Project, jobs: &str) -> Baked {
    let run = project.json(&["export", "out", jobs]);
    let messages = [run.messages("error"), run.messages("warning")].concat();
    // A warning about the cache's size names no shader, and does depend on the history.
    let of_shaders = |message: &Value| !message["message"].to_string().contains("max_size");
    let messages = messages.into_iter().filter(of_shaders).collect();
    let hash = |file: &str| blake3::hash(&project.read(&format!("out/{file}"))).to_string();
    let exported = files_in(&project.path("out")).into_iter().map(|it| (it.clone(), hash(&it)));
    let outputs = outputs(&project.library());
    Baked { status: run.status, messages, outputs, exported: exported.collect() }
}

#[derive(Default)]
struct CleanBakes(Mutex<HashMap<Sources, Arc<Baked>>>);

impl CleanBakes {
    fn of(&self, sources: Sources) -> Arc<Baked> {
        if let Some(known) = self.0.lock().unwrap().get(&sources) {
            return known.clone();
        }
        let project = Project::new("");
        sources.write(&project);
        let baked = Arc::new(bake(&project, "-j1"));
        let count = if sources.body == 2 { 1 } else { 10 };
        assert!(baked.outputs.len() >= count, "{sources:?} gives {baked:#?}");
        self.0.lock().unwrap().insert(sources, baked.clone());
        baked
    }
}

fn damage(project: &Project, rng: &mut Rng) -> String {
    let folder = if rng.u8(..3) == 0 { "out" } else { ".bake" };
    // An exported file is known to be bake's by the reflection beside it.
    let files = files_in(&project.path(folder)).into_iter().filter(|it| !it.ends_with(".json"));
    let file = format!("{folder}/{}", rng.choice(Vec::from_iter(files)).unwrap());
    let mut bytes = project.read(&file);
    let at = rng.usize(..bytes.len().max(1));
    match rng.u8(..4) {
        0 => {
            fs::remove_file(project.path(&file)).unwrap();
            return format!("remove {file}");
        }
        1 => bytes.truncate(at),
        2 => bytes.iter_mut().skip(at).take(512).for_each(|byte| *byte = 0),
        _ => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte ^= 1 << rng.u8(..8)),
    }
    project.write(&file, bytes);
    format!("damage {file} at {at}")
}

fn run_history(seed: u64, steps: usize, clean: &CleanBakes) {
    let (mut rng, mut sources) = (Rng::with_seed(seed), Sources::default());
    let (project, mut history) = (Project::new(""), Vec::new());
    sources.write(&project);
    let started = Instant::now();
    let mut last = bake(&project, "-j1");
    let whole_bake = started.elapsed();
    for _ in 0..steps {
        match rng.u8(..10) {
            0..6 => {
                sources.edit(&mut rng);
                sources.write(&project);
                history.push(format!("edit to {sources:?}"));
            }
            6 | 7 => history.push(damage(&project, &mut rng)),
            8 => {
                sources.edit(&mut rng);
                sources.write(&project);
                history.push(format!("kill a bake of {sources:?}"));
                project
                    .kill_after(&["export", "out", "-j1"], whole_bake.mul_f64(rng.f64().powi(2)));
                let left = outputs(&project.library());
                let is_whole = left == last.outputs || left == clean.of(sources).outputs;
                assert!(is_whole, "seed {seed}: {history:#?}");
            }
            _ => {
                let keep = format!("--keep={}KiB", rng.u8(..64));
                project.run(&["gc", &keep]).exits(0);
                history.push(format!("gc {keep}"));
                assert_eq!(outputs(&project.library()), last.outputs, "seed {seed}: {history:#?}");
            }
        }
        last = bake(&project, if rng.u8(..8) == 0 { "-j3" } else { "-j1" });
        assert_eq!(last, *clean.of(sources), "seed {seed}: {history:#?}");
    }
}

#[test]
fn a_short_history_gives_a_clean_bakes_bytes_at_every_step() {
    run_history(0, 60, &CleanBakes::default());
}

/// A short history may never try some setting.
#[test]
fn each_setting_gives_a_clean_bakes_bytes() {
    let (project, clean) = (Project::new(""), CleanBakes::default());
    for (settings, text) in SETTINGS.iter().enumerate() {
        let sources = Sources { settings, ..Sources::default() };
        sources.write(&project);
        assert_eq!(bake(&project, "-j1"), *clean.of(sources), "{text}");
        let changes_code = clean.of(sources).outputs != clean.of(Sources::default()).outputs;
        assert_eq!(changes_code, settings > 0, "{text}");
    }
}

#[test]
#[ignore = "takes minutes"]
fn five_thousand_steps() {
    let clean = CleanBakes::default();
    Vec::from_iter(1..51).into_par_iter().with_max_len(1).for_each(|seed| {
        run_history(seed, 100, &clean);
        println!("seed {seed}: 100 steps with no difference");
    });
}
