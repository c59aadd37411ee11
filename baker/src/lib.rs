//! The `bake` command: from `bake.toml` to a filled cache.
//!
//! `config` reads the project, `plan` turns it into jobs, and `job` takes each through the cache
//! and an [`Executor`], which for the command is a pool of `worker` processes. This crate is an
//! inner part of bake, and its items may change in any release.

mod config;
mod export;
mod files;
mod job;
mod layout;
mod plan;
mod report;
mod session;
mod watch;
mod worker;

pub use config::ProfileName;
pub use export::export;
pub use job::Cancel;
pub use job::step::{Crash, Executor, Reply, Step};
pub use layout::{LayoutForm, show_layout};
pub use report::{Format, Reporter};
pub use session::{Options, Round, Session, Status};
pub use watch::watch;
pub use worker::{Limits, WORKER_COMMAND, WorkerPool, serve};
