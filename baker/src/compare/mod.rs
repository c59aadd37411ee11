//! `bake compare`.

use std::path::PathBuf;

use crate::pattern::Pattern;
use crate::report::{Reporter, Status};
use crate::session::Session;

#[derive(clap::Args)]
pub struct Compare {
    /// A folder of SPIR-V and DXIL files, or an archive
    pub old: PathBuf,
    /// What the folder's files are called, as for `export` [default: pair by the nearest name]
    #[arg(long)]
    pattern: Option<Pattern>,
}

impl Compare {
    pub fn run(&self, _session: &mut Session, reporter: &Reporter) -> Status {
        reporter.fail("not written yet".to_owned())
    }
}
