//! Source code for a game: a type for each entry point's variants, table slots, and buffers' layouts.

mod blocks;
mod c;
mod model;
mod names;
mod rust;

use std::path::{Path, PathBuf};

use self::names::Names;
use crate::outputs::{Kind, Outputs};
use crate::report::{Reporter, Status, unwritable};
use crate::session::{Round, Session};

#[derive(Clone, Default, clap::Args)]
pub struct Generate {
    /// Also write shader keys, table slots and buffer layouts as Rust
    #[arg(long, value_name = "FILE")]
    pub rust: Option<PathBuf>,
    /// Also write them as a header for C and C++
    #[arg(long, value_name = "FILE")]
    pub header: Option<PathBuf>,
}

impl Generate {
    pub fn is_empty(&self) -> bool {
        self.rust.is_none() && self.header.is_none()
    }

    /// A bake with errors has only some of the declarations, and writes none.
    pub fn write(
        &self,
        session: &Session,
        round: &Round,
        outputs: &Outputs,
        reporter: &Reporter,
    ) -> Status {
        if round.status != Status::Success || self.is_empty() {
            return round.status;
        }
        let save = |path: &Path, text: String| {
            outputs.write(path, Kind::Code, text.as_bytes()).map_err(|it| unwritable(path, it))
        };
        let write = || {
            let modules = model::modules(round, session.store())?;
            if let Some(path) = &self.rust {
                save(path, Names::settle(|names| rust::write(&modules, names)))?;
            }
            if let Some(path) = &self.header {
                let stem = path.file_stem().unwrap_or_default().to_string_lossy();
                save(path, Names::settle(|names| c::write(&modules, names, &stem)))?;
            }
            Ok(Status::Success)
        };
        write().unwrap_or_else(|error| reporter.fail(error))
    }
}
