//! Checkouts of one project, and the places that they share.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use bake_servers::{Relay, Rules, Server};
use tempfile::TempDir;

use crate::project::{Project, Run, fragment};

/// The outputs of a [`checkout`] that has this many variants.
pub const OUTPUTS: u64 = 40;

/// One shader with a header, for SPIR-V alone.
pub fn checkout() -> Project {
    with_variants(OUTPUTS)
}

pub fn with_variants(count: u64) -> Project {
    let values = Vec::from_iter(0..count);
    let project = Project::new(&format!(
        "targets = ['spirv']\n[[shader]]\npath = 'a.frag'\nvariants.N = {values:?}\n"
    ));
    project
        .write("a.frag", fragment("#include \"knee.h\"", "KNEE + N"))
        .write("knee.h", "#define KNEE 0.25\n");
    project
}

/// Every way in which a job can go: each language and route, linked stages, variants that are
/// alike, a warning and a refusal. It has `\r\n` for `\n` if asked.
pub fn varied(line_end: &str) -> Project {
    let config = "unsupported = 'skip'\n\
        [[shader]]\npath = 'a.frag'\nvariants = { N = [1, 2], IDLE = [1, 2] }\n\
        [[shader]]\npath = 'sky.*'\n[[shader]]\npath = 'warns.frag'\n[[shader]]\npath = 'a.geom'\n\
        [[shader]]\npath = 'a_cs.hlsl'\n\
        [[shader]]\nname = 'direct'\npath = 'a_cs.hlsl'\ndxil.route = 'dxc'\n\
        [[pipeline]]\nshaders = ['sky.vert', 'sky.frag']\n";
    let files = [
        ("a.frag", fragment("#include \"knee.h\"", "KNEE + N")),
        ("knee.h", "#define KNEE 0.25\n".into()),
        ("sky.frag", fragment("layout(location = 1) in float height;", "height")),
        ("sky.vert", "#version 450\nlayout(location = 0) out float spare;\nlayout(location = 1) out float height;\n\
                      void main() { spare = 1.0; height = 2.0; gl_Position = vec4(0); }\n".into()),
        ("warns.frag", fragment("#extension GL_NOT_there : warn", "0.5")),
        ("a.geom", "#version 450\nlayout(points) in;\nlayout(points, max_vertices = 1) out;\n\
                    void main() { gl_Position = vec4(0); EmitVertex(); }\n".into()),
        ("a_cs.hlsl", "RWBuffer<float> b : register(u0);\n[numthreads(1, 1, 1)] void main() { float2 v = b[1].xxx; b[0] = v.x; }\n".into()),
    ];
    let project = Project::new(config);
    for (name, text) in files {
        project.write(name, text.replace('\n', line_end));
    }
    project
}

pub enum Shared {
    Folder(TempDir),
    Server(Server),
}

pub fn server() -> Option<Server> {
    bake_judges::remote_server().map(Server::start)
}

impl Shared {
    /// Runs `test` on a folder and on a server.
    pub fn each(test: impl Fn(&Self)) {
        test(&Self::Folder(tempfile::Builder::new().prefix("team é ").tempdir().unwrap()));
        server().into_iter().for_each(|server| test(&Self::Server(server)));
    }

    pub fn flags(&self) -> Vec<String> {
        match self {
            Self::Folder(folder) => vec![format!("--remote-cache={}", folder.path().display())],
            Self::Server(server) => cache_flags(server, &server.address()),
        }
    }

    pub fn read(&self, project: &Project, arguments: &[&str]) -> Run {
        run(project, &self.flags(), arguments)
    }

    pub fn write(&self, project: &Project) -> Run {
        self.read(project, &["--remote-write"])
    }

    /// The file of the largest bundle.
    pub fn bundle(&self) -> PathBuf {
        let folder = match self {
            Self::Folder(folder) => folder.path().into(),
            Self::Server(server) => server.storage(),
        };
        let files = walkdir::WalkDir::new(folder).into_iter().map(|file| file.unwrap().into_path());
        let is_zstd =
            |path: &PathBuf| fs::read(path).is_ok_and(|it| it.starts_with(b"\x28\xb5\x2f\xfd"));
        files.filter(is_zstd).max_by_key(|path: &PathBuf| size(path)).unwrap()
    }
}

fn size(path: &Path) -> u64 {
    path.metadata().unwrap().len()
}

pub fn cache_flags(server: &Server, address: &str) -> Vec<String> {
    vec![format!("--remote-cache={address}"), format!("--remote-instance={}", server.instance)]
}

/// For a farm that does all the work.
pub fn farm_flags(server: &Server, address: &str) -> Vec<String> {
    let flags =
        [format!("--remote-execute={address}"), format!("--remote-instance={}", server.instance)];
    [&flags[..], &["--remote-platform=OSFamily=linux".into(), "--remote-local=false".into()]]
        .concat()
}

pub fn relay(server: &Server, rules: Rules) -> Relay {
    Relay::start(server.port, rules)
}

pub fn command(project: &Project, flags: &[String], arguments: &[&str]) -> Command {
    let mut command = project.command(arguments);
    command.args(flags).envs(bake_judges::find::dxc().map(|dxc| ("BAKE_DXC", dxc)));
    command
}

pub fn run(project: &Project, flags: &[String], arguments: &[&str]) -> Run {
    Run::of(command(project, flags, arguments).arg("--message-format=json"))
}

/// What was compiled, the local hits, the remote hits and the remote runs.
pub fn origins(run: &Run) -> [u64; 4] {
    let ([compiled, cached, ..], summary) = (run.counts(), run.lines().pop().unwrap());
    let [local, hits, runs] =
        ["local_hits", "remote_hits", "remote_runs"].map(|key| summary[key].as_u64().unwrap());
    assert_eq!(local + hits, cached);
    [compiled, local, hits, runs]
}

pub fn warnings(run: &Run) -> Vec<String> {
    run.messages("warning")
        .iter()
        .map(|warning| warning["rendered"].as_str().unwrap().into())
        .collect()
}

#[track_caller]
pub fn assert_quiet(run: &Run, expected: [u64; 4]) {
    assert_eq!((origins(run), warnings(run)), (expected, Vec::new()));
}

/// An archive of what the project's own cache holds.
pub fn archive(project: &Project) -> Vec<u8> {
    let run = run(project, &[], &["pack", "--offline", "--profile=dev", "-o", "game.shaders"]);
    assert_eq!(run.exits(0).counts()[0], 0);
    project.read("game.shaders")
}

pub fn baked_alone(project: Project) -> Vec<u8> {
    run(&project, &[], &[]).exits(0);
    archive(&project)
}

/// The bake of a [`checkout`] succeeded with one warning, and has the bytes of one that worked alone.
#[track_caller]
pub fn assert_survived(project: &Project, run: &Run, warning: &str) {
    static ALONE: std::sync::LazyLock<Vec<u8>> =
        std::sync::LazyLock::new(|| baked_alone(checkout()));
    let warnings = warnings(run.exits(0));
    assert!(warnings.len() == 1 && warnings[0].contains(warning), "{warnings:#?}");
    assert!(archive(project) == *ALONE);
}
