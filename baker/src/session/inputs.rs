//! All that the last round depended on, for a build system.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::json;

use super::Session;
use crate::files::{Change, FileState};
use crate::outputs::follow_links;
use crate::plan::glob;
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
        for (path, state) in self.read.snapshot.states() {
            if state == FileState::Missing { &mut inputs.missing } else { &mut inputs.files }
                .insert(tidy(&self.root.join(path)));
        }
        inputs.files.extend(self.dxc.library().map(|dxc| tidy(&dxc.path)));
        let logs = self.options.demand.used.logs.iter().flat_map(std::path::absolute);
        inputs.files.extend(logs.map(|log| tidy(&log)));
        let folders = glob::folders(self.read.globs.iter().map(|(_, matches)| matches));
        inputs.folders.extend(folders.iter().map(|folder| tidy(folder)));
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

    /// The files that the last round read or looked for.
    pub(crate) fn input_files(&self) -> Vec<PathBuf> {
        let Inputs { files, missing, .. } = self.inputs();
        files.into_iter().chain(missing).collect()
    }

    /// The files and folders whose times tell a build system of a change.
    pub(crate) fn prerequisites(&self) -> BTreeSet<PathBuf> {
        let Inputs { mut files, missing, folders } = self.inputs();
        // A missing file would count as changed, so the folder where it would appear stands for it.
        let sought = missing.iter().chain(&folders);
        let nearest = sought.filter_map(|path| path.ancestors().find(|it| it.is_dir()));
        files.extend(nearest.map(PathBuf::from).chain(std::env::current_exe()));
        // A link may be turned to an older file, which only the link's own folder would show.
        let holders = |path: &PathBuf| {
            let mut holders = Vec::new();
            follow_links(path.clone(), &mut holders);
            holders
        };
        let holders: Vec<_> =
            self.threads.install(|| files.par_iter().flat_map_iter(holders).collect());
        files.extend(holders);
        files
    }

    pub(crate) fn is_current(&self) -> bool {
        self.threads.install(|| self.read.snapshot.change()) == Change::None
    }
}
