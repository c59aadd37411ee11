//! The validator inside Microsoft's DXC.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::Mutex;

use crate::process::{script, temporary, text};
use crate::{Rejection, Verdict};

/// Starting Python and loading DXC takes far longer than a check, so each script is kept until this
/// process ends, which closes its input.
static IDLE: Mutex<Vec<Script>> = Mutex::new(Vec::new());

struct Script {
    dxc: PathBuf,
    child: Child,
    answers: BufReader<ChildStdout>,
}

/// Checks DXIL containers, and the hash without which Direct3D 12 refuses them.
#[derive(Clone, Debug)]
pub struct DxilValidator {
    pub(crate) python: PathBuf,
    pub(crate) dxc: PathBuf,
}

impl DxilValidator {
    pub fn validate(&self, container: &[u8]) -> Verdict {
        self.verdict("validate", &temporary(container))
    }

    /// For a container that was changed after it was signed.
    pub fn validate_unsigned(&self, container: &[u8]) -> Verdict {
        self.verdict("validate-unsigned", &temporary(container))
    }

    /// The verdict on each file, in order.
    pub fn validate_files(&self, paths: &[PathBuf]) -> Vec<Verdict> {
        paths.iter().map(|path| self.verdict("validate", path)).collect()
    }

    /// DXC's listing of a container.
    pub fn disassemble(&self, container: &[u8]) -> String {
        self.ask("disassemble", &temporary(container)).expect("cannot disassemble")
    }

    /// What DXC's reader finds in a PDB: the shader's hash on one line, and then each source.
    pub fn read_pdb(&self, path: &Path) -> Result<String, Rejection> {
        let mut command = script(&self.python, "pdb_read.py");
        let read = command.env("BAKE_DXC", &self.dxc).arg(path).output().expect("Python runs");
        if read.status.success() {
            Ok(text(&read.stdout))
        } else {
            Err(Rejection(text(&read.stderr)))
        }
    }

    fn verdict(&self, question: &str, path: &Path) -> Verdict {
        match self.ask(question, path)? {
            answer if answer == "valid" => Ok(()),
            reason => Err(Rejection(reason)),
        }
    }

    /// Some invalid files crash DXC, which is their rejection.
    fn ask(&self, question: &str, path: &Path) -> Result<String, Rejection> {
        let idle = IDLE.lock().unwrap().extract_if(.., |script| script.dxc == self.dxc).next();
        let mut script = idle.unwrap_or_else(|| self.start());
        let questions = script.child.stdin.as_mut().expect("it is piped");
        let answer = writeln!(questions, "{question} {}", path.display()).ok().and_then(|()| {
            let mut length = String::new();
            script.answers.read_line(&mut length).ok()?;
            let mut answer = vec![0; length.trim().parse().ok()?];
            script.answers.read_exact(&mut answer).ok().map(|()| text(&answer))
        });
        if let Some(answer) = answer {
            IDLE.lock().unwrap().push(script);
            return Ok(answer);
        }
        let status = script.child.wait().expect("it was started");
        assert!(status.code().is_none(), "dxil_validate.py failed on {}", path.display());
        Err(Rejection(format!("the judge crashed: {status}")))
    }

    fn start(&self) -> Script {
        let mut command = script(&self.python, "dxil_validate.py");
        command.env("BAKE_DXC", &self.dxc).arg("--serve");
        let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = started.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let answers = BufReader::new(child.stdout.take().expect("it is piped"));
        Script { dxc: self.dxc.clone(), child, answers }
    }
}
