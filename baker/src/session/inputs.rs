//! All that the last round depended on, for a build system.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::json;

use super::{Session, Status};
use crate::files::{Change, FileState};
use crate::report::Reporter;

#[derive(Default)]
struct Inputs {
    files: BTreeSet<PathBuf>,
    missing: BTreeSet<PathBuf>,
    /// Those that globs searched.
    folders: BTreeSet<PathBuf>,
}

impl Session {
    fn inputs(&self) -> Inputs {
        // Build systems do not know the verbatim form of a Windows share.
        let tidy = |path: &Path| match path.to_str().and_then(|text| text.strip_prefix(r"\\?\UNC"))
        {
            Some(share) => PathBuf::from(format!(r"\{share}")),
            None => PathBuf::from_iter(path.components()),
        };
        let mut inputs = Inputs::default();
        for (path, state) in self.snapshot.states() {
            if state == FileState::Missing { &mut inputs.missing } else { &mut inputs.files }
                .insert(tidy(&self.root.join(path)));
        }
        inputs.files.extend(self.dxc.iter().flatten().map(|dxc| tidy(&dxc.path)));
        let folders = self.globs.iter().flat_map(|(_, matches)| &matches.folders);
        inputs.folders.extend(folders.map(|folder| tidy(folder)));
        inputs
    }

    pub fn list_inputs(&self, reporter: &Reporter) {
        let Inputs { files, missing, folders } = self.inputs();
        let [files, missing, folders] = [files, missing, folders]
            .map(|paths| Vec::from_iter(paths.iter().map(|path| path.display().to_string())));
        let lists = [("file", &files), ("missing", &missing), ("folder", &folders)];
        let lines = lists
            .iter()
            .flat_map(|(kind, paths)| paths.iter().map(move |path| format!("{kind} {path}\n")));
        let json =
            json!({ "type": "inputs", "files": files, "missing": missing, "folders": folders });
        reporter.result(&String::from_iter(lines), json);
    }

    /// Writes a Makefile's rule for `stamp`, and touches that if the bake's results are current.
    pub fn write_depfile(
        &self,
        depfile: &Path,
        stamp: &Path,
        exported: Option<&Path>,
        status: Status,
    ) -> io::Result<()> {
        let Inputs { mut files, missing, folders } = self.inputs();
        // A missing file would count as changed, so the folder where it would appear stands for it.
        let places = missing.iter().chain(&folders);
        let nearest = places.filter_map(|path| path.ancestors().find(|it| it.is_dir()));
        files.extend(nearest.map(PathBuf::from).chain(std::env::current_exe()));
        // So that a folder that was deleted is exported again.
        files.extend(
            exported.map(|it| std::path::absolute(it.join(crate::export::LIST))).transpose()?,
        );
        let inputs = files.iter().map(|path| escaped(path)).collect::<io::Result<Vec<_>>>()?;
        let mut text = escaped(stamp)? + ":";
        text.extend(inputs.iter().map(|input| format!(" \\\n  {input}")));
        // Without a rule of its own, an input that was deleted would stop make.
        text.extend(inputs.iter().map(|input| format!("\n{input}:")));
        // They are written in place, as a rename would leave their folder newer than they are.
        for (path, text) in [(depfile, text + "\n"), (stamp, "\n".into())] {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(path, text)?;
            if stamp == depfile {
                break;
            }
        }
        let change = self.threads.install(|| self.snapshot.change());
        if status != Status::Success || change != Change::None {
            fs::remove_file(stamp)?;
        }
        Ok(())
    }
}

/// As make, ninja and CMake all read it.
fn escaped(path: &Path) -> io::Result<String> {
    let text = path.to_str().filter(|text| !text.contains(['\n', '\r', '\t', ';', '|', '=']));
    let text = text.ok_or_else(|| io::Error::other(format!("it cannot hold the path {path:?}")))?;
    let text = text.replace(std::path::MAIN_SEPARATOR, "/");
    let (drive, rest) = text.split_at(if text.get(1..3) == Some(":/") { 2 } else { 0 });
    Ok(drive.to_owned()
        + &rest.replace(':', "\\:").replace('$', "$$").replace('#', "\\#").replace(' ', "\\ "))
}
