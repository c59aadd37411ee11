//! A project in a temporary folder, and what a run of `bake` in it said.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bake_cache::{Library, Shader, Target};
use serde_json::Value;
use tempfile::TempDir;

/// Bakes every fragment shader, for SPIR-V alone.
pub const FRAGMENTS: &str = "targets = ['spirv']\n[[shader]]\npath = '*.frag'\n";

/// A fragment shader that writes `value`, after the lines of `before`.
pub fn fragment(before: &str, value: &str) -> String {
    format!(
        "#version 450\n{before}\nlayout(location = 0) out vec4 colour;\n\
         void main() {{ colour = vec4({value}); }}\n"
    )
}

/// A fragment shader that the optimiser does not finish.
pub fn endless() -> String {
    let unrolled = "#extension GL_EXT_control_flow_attributes : require\nlayout(location = 0) in float seed;\n\
        float f(float x) { [[unroll]] for (int i = 0; i < 1000; i++) [[unroll]] for (int j = 0; j < 1000; j++) \
        x = sin(x * j + i); return x; }";
    fragment(unrolled, "f(seed)")
}

/// Whether the SPIR-V holds this number.
pub fn holds(shader: &Shader, value: f32) -> bool {
    shader.words().contains(&value.to_bits())
}

pub struct Project(TempDir);

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn new(config: &str) -> Self {
        let project = Self::empty();
        project.write("bake.toml", config);
        project
    }

    pub fn empty() -> Self {
        Self(tempfile::Builder::new().prefix("bake é ").tempdir().unwrap())
    }

    pub fn from_case(case: &str, config: &str) -> Self {
        Self::from_folder(&format!("tests/cases/{case}"), config)
    }

    pub fn from_folder(folder: &str, config: &str) -> Self {
        let project = Self::new(config);
        let case = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
        for file in files_in(&case) {
            project.write(&file, fs::read(case.join(&file)).unwrap());
        }
        project
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    pub fn write(&self, file: &str, bytes: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), bytes).unwrap();
        self
    }

    pub fn read(&self, file: &str) -> Vec<u8> {
        fs::read(self.path(file)).unwrap()
    }

    pub fn text(&self, file: &str) -> String {
        String::from_utf8(self.read(file)).unwrap()
    }

    /// The bytes of every file outside the cache.
    pub fn snapshot(&self) -> BTreeMap<String, Vec<u8>> {
        let files = files_in(self.0.path()).into_iter().filter(|file| !file.starts_with(".bake/"));
        files.map(|file| (file.clone(), self.read(&file))).collect()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_bake"));
        command.current_dir(self.0.path()).args(arguments).env_remove("CLICOLOR_FORCE");
        command.envs(bake_judges::find::dxc().map(|path| ("BAKE_DXC", path)));
        command
    }

    /// The user's data folder is `data`. `None` if the system's own folders have a DXC, which
    /// cannot be hidden.
    pub fn command_without_dxc(&self, arguments: &[&str]) -> Option<Command> {
        let hidden = |project: &Self, arguments| {
            let mut command = project.command(arguments);
            for name in ["BAKE_DXC", "VULKAN_SDK", "PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"] {
                command.env_remove(name);
            }
            command
                .envs(["XDG_DATA_HOME", "LOCALAPPDATA"].map(|name| (name, project.path("data"))));
            command
        };
        let probe = Self::new("[[shader]]\npath = 'a_ps.hlsl'");
        let run = Run::of(&mut hidden(probe.write("a_ps.hlsl", ""), &["build", "--list-inputs"]));
        (!run.stdout.contains("dxcompiler")).then(|| hidden(self, arguments))
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// Says whether bake was still running.
    pub fn kill_after(&self, arguments: &[&str], delay: std::time::Duration) -> bool {
        let mut command = self.command(arguments);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(delay);
        let is_running = child.try_wait().unwrap().is_none();
        child.kill().unwrap();
        child.wait().unwrap();
        is_running
    }

    /// Runs with JSON messages.
    pub fn json(&self, arguments: &[&str]) -> Run {
        Run::of(self.command(arguments).arg("--message-format=json"))
    }

    /// Bakes, and gives how many outputs were compiled, cached, failed and skipped.
    pub fn bake(&self) -> [u64; 4] {
        self.json(&[]).counts()
    }

    pub fn library(&self) -> Library {
        Library::open(self.path(".bake")).unwrap()
    }

    pub fn spirv(&self, name: &str, variant: &[(&str, &str)]) -> Shader {
        self.library().find(name, "main", variant, Target::Spirv).unwrap()
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let status = output.status.code().expect("bake was not killed");
        Self { status, stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    pub fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn messages(&self, severity: &str) -> Vec<Value> {
        self.lines().into_iter().filter(|line| line["severity"] == severity).collect()
    }

    pub fn counts(&self) -> [u64; 4] {
        // The harness shows this only if the test fails.
        println!("{}{}", self.stdout, self.stderr);
        counts(self.lines().last().expect("a summary"))
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.stderr.contains(text), "no `{text}` in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn exits(&self, status: i32) -> &Self {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }
}

pub fn counts(summary: &Value) -> [u64; 4] {
    assert_eq!(summary["type"], "summary");
    let counts =
        ["compiled", "cached", "failed", "skipped"].map(|key| summary[key].as_u64().unwrap());
    assert_eq!(summary["outputs"], counts.iter().sum::<u64>());
    counts
}

/// Every file below `folder` but an export's own list, sorted, with `/`.
pub fn files_in(folder: &Path) -> Vec<String> {
    let found = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    let files = found.filter(|found| found.file_type().is_file());
    let files = files.filter(|found| found.file_name() != ".bake-export");
    let inside =
        |path: &Path| path.strip_prefix(folder).unwrap().to_str().unwrap().replace('\\', "/");
    files.map(|file| inside(file.path())).collect()
}

/// Whether it happens within a minute.
pub fn eventually(mut has_happened: impl FnMut() -> bool) -> bool {
    (0..3000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        has_happened()
    })
}
