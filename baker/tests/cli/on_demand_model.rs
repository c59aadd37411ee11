//! Random histories of requests, saves, restarts and collections under `bake watch --on-demand`.
//! One game reads the folder, and one connects over loopback. Whenever either polls, each pipeline that it has must be one that a clean, whole bake gives, and in
//! the end that of the latest sources.

use std::collections::{BTreeSet, HashMap};
use std::thread;
use std::time::{Duration, Instant};

use bake_cache::{Library, Target};
use fastrand::Rng;

use crate::project::Project;
use crate::watcher::{Watcher, save};

const CONFIG: &str = "
[[shader]]
path = 'a.vert'
variants = { SKIN = [0, 1], WIDE = [0, 1] }
exclude = [{ WIDE = 1, SKIN = 0 }]
[[shader]]
path = 'a.frag'
variants = { WIDE = [0, 1], FOG = [0, 1, 2, 3] }
[[pipeline]]
shaders = ['a.vert', 'a.frag']
";

/// The version for which glslang warms up soonest.
const START: &str =
    "#version 330\n#extension GL_ARB_separate_shader_objects : enable\n#include \"knob.h\"\n";

/// A choice of `SKIN`, `WIDE` and `FOG`.
type Pipeline = [u8; 3];

/// The code and reflection of both stages, for every target.
type Baked = Vec<Vec<u8>>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Sources {
    knob: bool,
    /// An edit to the vertex shader that reaches the fragment shader's MSL only by linking.
    swapped: bool,
    broken: bool,
    flipped: bool,
    /// The axes are numbered otherwise.
    reordered: bool,
}

impl Sources {
    fn files(self) -> [(&'static str, String); 4] {
        let wide = if self.swapped { "!WIDE" } else { "WIDE" };
        let vertex = format!(
            "#if {wide}\n#define T vec4\n#else\n#define T vec3\n#endif\nlayout(location = 0) out T near;\n\
             void main() {{ near = T(KNOB + SKIN); gl_Position = vec4(1); }}\n"
        );
        let fog = if self.broken { "undeclared" } else { "FOG" };
        let fragment = format!(
            "layout(location = 0) in vec3 near;\nlayout(location = 0) out vec4 colour;\n\
             void main() {{ colour = vec4(near, KNOB * {fog}); }}\n"
        );
        let values = if self.reordered { "[3, 2, 1, 0]" } else { "[0, 1, 2, 3]" };
        let config = CONFIG.replace("[0, 1, 2, 3]", values);
        [
            ("knob.h", format!("#define KNOB {}\n", if self.knob { 0.75 } else { 0.25 })),
            ("a.vert", format!("{START}{vertex}")),
            ("a.frag", format!("{START}{fragment}")),
            ("bake.toml", format!("dxil.flip_y = {}\n{config}", self.flipped)),
        ]
    }

    /// Each edit changes one file, so that no state between two is ever on the disk.
    fn edit(&mut self, project: &Project, rng: &mut Rng) {
        let before = self.files();
        match rng.u8(..6) {
            0 => self.knob ^= true,
            1 => self.swapped ^= true,
            2 => self.flipped ^= true,
            3 => self.reordered ^= true,
            _ => self.broken = !self.broken && rng.bool(),
        }
        for (file, text) in self.files().into_iter().filter(|file| !before.contains(file)) {
            save(project, file, text);
        }
    }

    fn project(self) -> Project {
        let project = Project::new("");
        self.files().iter().for_each(|(file, text)| _ = project.write(file, text));
        project
    }
}

fn pipelines() -> impl Iterator<Item = Pipeline> {
    [[0, 0], [1, 0], [1, 1]]
        .into_iter()
        .flat_map(|[skin, wide]| (0..4).map(move |fog| [skin, wide, fog]))
}

/// Requests all of it, and gives it if it is all there.
fn request(library: &Library, pipeline: Pipeline) -> Option<Baked> {
    let [skin, wide, fog] = pipeline.map(|value| value.to_string());
    let stages = [("a.vert", ("SKIN", &*skin)), ("a.frag", ("FOG", &*fog))];
    let outputs =
        stages.into_iter().flat_map(|it| Target::ALL.iter().map(move |&target| (it, target)));
    let baked = outputs.map(|((name, own), target)| {
        let shader = library.request(name, "main", &[own, ("WIDE", &wide)], target).ok()??;
        Some([shader.code(), &serde_json::to_vec(shader.reflection()).unwrap()].concat())
    });
    Vec::from_iter(baked).into_iter().collect()
}

#[derive(Default)]
struct CleanBakes(HashMap<Sources, HashMap<Pipeline, Baked>>);

impl CleanBakes {
    fn add(&mut self, sources: Sources) {
        if !sources.broken && !self.0.contains_key(&sources) {
            let project = sources.project();
            project.bake();
            let library = project.library();
            self.0.insert(
                sources,
                pipelines().map(|it| (it, request(&library, it).unwrap())).collect(),
            );
        }
    }
}

struct Game {
    library: Library,
    drawn: BTreeSet<Pipeline>,
    /// Those that it has had, and so must never lack.
    had: BTreeSet<Pipeline>,
}

impl Game {
    fn new(library: Library) -> Self {
        Self { library, drawn: BTreeSet::new(), had: BTreeSet::new() }
    }

    /// Whether it has all that it draws as `sources` give it.
    fn frame(&mut self, sources: Sources, clean: &CleanBakes) -> Result<bool, String> {
        self.library.poll();
        let mut is_current = true;
        for &pipeline in &self.drawn {
            match request(&self.library, pipeline) {
                Some(baked) if clean.0.values().any(|all| all[&pipeline] == baked) => {
                    self.had.insert(pipeline);
                    is_current &= sources.broken || clean.0[&sources][&pipeline] == baked;
                }
                Some(_) => return Err(format!("no clean bake gives this {pipeline:?}")),
                None if self.had.contains(&pipeline) => {
                    return Err(format!("{pipeline:?} is lost"));
                }
                None => is_current &= sources.broken,
            }
        }
        Ok(is_current)
    }
}

fn run_history(seed: u64, steps: usize, clean: &mut CleanBakes) {
    let (mut rng, mut sources) = (Rng::with_seed(seed), Sources::default());
    let (project, mut history) = (sources.project(), Vec::new());
    let start = |address: &str| {
        let watcher =
            Watcher::of(&mut project.command(&["watch", "--on-demand", "--listen", address]));
        let address = watcher.next("listening")["address"].as_str().unwrap().to_owned();
        watcher.round();
        (watcher, address)
    };
    let (mut watcher, address) = start("0");
    let open = |game: usize| match game {
        0 => Game::new(project.library()),
        _ => Game::new(Library::connect(&address, None).unwrap()),
    };
    let mut games = [0, 1].map(open);
    clean.add(sources);
    for _ in 0..steps {
        let game = rng.usize(..games.len());
        history.push(match rng.u8(..12) {
            0..4 => {
                let pipeline = rng.choice(Vec::from_iter(pipelines())).unwrap();
                games[game].drawn.insert(pipeline);
                format!("game {game} draws {pipeline:?}")
            }
            4..8 => {
                sources.edit(&project, &mut rng);
                format!("edit to {sources:?}")
            }
            8 => {
                drop(watcher);
                sources.edit(&project, &mut rng);
                watcher = start(&address).0;
                format!("restart at {sources:?}")
            }
            9 => {
                games[game] = open(game);
                format!("game {game} starts again")
            }
            10 => {
                project.run(&["gc"]).exits(0);
                "gc".into()
            }
            _ => {
                project.run(&[]).exits(sources.broken.into());
                "a whole bake".into()
            }
        });
        clean.add(sources);
        // Half the steps come while the watcher is still busy with the last.
        let (started, must_settle) = (Instant::now(), rng.bool());
        loop {
            let frames = games.each_mut().map(|game| game.frame(sources, clean));
            let frames = frames
                .map(|it| it.unwrap_or_else(|why| panic!("seed {seed}: {why}: {history:#?}")));
            if !must_settle || frames == [true; 2] {
                break;
            }
            assert!(
                started.elapsed().as_secs() < 60,
                "seed {seed}: stale {frames:?}: {history:#?}"
            );
            thread::sleep(Duration::from_millis(1));
        }
    }
}

#[test]
fn a_short_history_serves_a_clean_bakes_bytes() {
    run_history(0, 80, &mut CleanBakes::default());
}

#[test]
#[ignore = "takes minutes"]
fn five_thousand_steps() {
    let clean = &mut CleanBakes::default();
    for seed in 1..51 {
        run_history(seed, 100, clean);
        println!("seed {seed}: 100 steps with no difference");
    }
}
