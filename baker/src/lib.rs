//! The `bake` command: from `bake.toml` to a filled cache.
//!
//! `config` reads the project, `plan` turns it into jobs, and `job` takes each through the cache
//! and an [`Executor`], which for the command is a pool of `worker` processes. This crate is an
//! inner part of bake, and its items may change in any release.

mod command;
mod compare;
mod config;
mod costs;
mod depfile;
mod export;
mod files;
#[doc(hidden)]
pub mod fuzzing;
mod generate;
mod init;
mod job;
mod layout;
mod metal;
mod outputs;
mod pack;
mod pattern;
mod plan;
mod remote;
mod report;
#[cfg(feature = "listen")]
mod serve;
mod session;
mod shadermake_blob;
mod show;
mod spawn;
mod symbols;
mod timings;
mod watch;
mod worker;

pub use command::{main, run_bundled};
pub use config::ProfileName;
pub use job::Cancel;
pub use job::step::{Crash, Executor, Reply, Step};
pub use plan::Demand;
pub use remote::RemoteOptions;
pub use report::{Format, Reporter, Status};
pub use session::{Options, Round, Session};
pub use worker::{Limits, WorkerPool};
