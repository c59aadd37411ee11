//! `--symbols`: the DXIL's debug information, as PDBs named by their shaders' hashes.

use std::path::Path;
use std::{fs, io};

use rayon::prelude::*;
use serde_json::json;

use crate::job::DAMAGED;
use crate::outputs::{Kind, Outputs};
use crate::report::{Reporter, Status, unwritable};
use crate::session::{Round, Session};

/// Older PDBs stay, since builds that have shipped still need them.
pub fn write(
    session: &Session,
    round: &Round,
    folder: &Path,
    outputs: &Outputs,
    reporter: &Reporter,
) -> Status {
    if let Err(error) = fs::create_dir_all(folder) {
        return reporter.fail(format!("cannot make the folder {}: {error}", folder.display()));
    }
    let write_one = |(name, hash): (&String, _)| {
        let (path, pdb) = (folder.join(name), session.store().blob(hash));
        let pdb = pdb.ok_or_else(|| io::Error::other(DAMAGED));
        let written = pdb.and_then(|pdb| outputs.write(&path, Kind::Symbols, &pdb));
        written.err().map(|error| unwritable(&path, error))
    };
    let errors: Vec<_> =
        session.threads.install(|| round.symbols.par_iter().filter_map(write_one).collect());
    if errors.is_empty() {
        let (path, count) = (folder.display().to_string(), round.symbols.len());
        let line = json!({ "type": "symbols", "path": path, "files": count });
        reporter.result(&format!("{path}: {count} PDB(s)\n"), line);
    }
    errors.into_iter().fold(Status::Success, |_, error| reporter.fail(error))
}
