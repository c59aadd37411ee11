//! `--list-inputs`: all that the last round depended on, for a build system.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::json;

use super::Session;
use crate::files::FileState;
use crate::report::Reporter;

impl Session {
    pub fn list_inputs(&self, reporter: &Reporter) {
        let shown = |path: PathBuf| PathBuf::from_iter(path.components()).display().to_string();
        let (mut files, mut missing) = (BTreeSet::new(), BTreeSet::new());
        for (path, state) in self.snapshot.states() {
            if state == FileState::Missing { &mut missing } else { &mut files }
                .insert(shown(self.root.join(path)));
        }
        files.extend(self.dxc.iter().flatten().map(|dxc| shown(dxc.path.clone())));
        let folders = self.globs.iter().flat_map(|(_, matches)| matches.folders.clone());
        let folders = BTreeSet::from_iter(folders.map(shown));

        let lists = [("file", &files), ("missing", &missing), ("folder", &folders)];
        let lines = lists
            .iter()
            .flat_map(|(kind, paths)| paths.iter().map(move |path| format!("{kind} {path}\n")));
        let json =
            json!({ "type": "inputs", "files": files, "missing": missing, "folders": folders });
        reporter.result(&String::from_iter(lines), json);
    }
}
