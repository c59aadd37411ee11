//! `bake gc`.

use bake_cache::Error;
use bytesize::ByteSize;

use crate::report::{Reporter, Status};
use crate::session::Session;

#[derive(clap::Args)]
#[group(skip)]
pub struct Gc {
    /// Keep the most recently used of the rest, up to this size in all [default: 0]
    #[arg(long, value_name = "SIZE")]
    keep: Option<ByteSize>,
    /// Prune the team's shared folder to the size that --keep gives, and leave this project's cache alone
    #[arg(long, requires = "keep")]
    team: bool,
}

impl Gc {
    pub fn run(&self, session: &mut Session, reporter: &Reporter) -> Result<Status, Error> {
        let keep = self.keep.unwrap_or_default();
        match self.team {
            true => Ok(session.prune_team_folder(keep, reporter)),
            false => session.collect(keep, reporter),
        }
    }
}
