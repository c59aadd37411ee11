//! `bake install`.

use std::env::consts::{ARCH, OS};
use std::ffi::OsString;
use std::path::PathBuf;

use bake_install::{Installed, Limits, Release, Source, install};
use bake_translator::Front;

use crate::report::{Message, Reporter, Status};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Tool {
    /// Microsoft's HLSL compiler
    Dxc,
}

#[derive(clap::Args)]
pub struct Install {
    tool: Tool,
    /// Take Microsoft's archive from a mirror or a file; its hash is checked all the same
    #[arg(long, value_name = "URL|FILE")]
    from: Option<OsString>,
}

impl Install {
    pub fn run(&self, reporter: &Reporter) -> Status {
        let Self { tool: Tool::Dxc, from } = self;
        let fail = |message: String, help: &str| {
            reporter.stop(Status::Failed, &Message::error(message).with_help(help))
        };
        let Some(release) = Release::pinned(OS, ARCH) else {
            let help = "install the Vulkan SDK and set VULKAN_SDK, or set BAKE_DXC to a dxcompiler library";
            return fail(format!("Microsoft releases no DXC for {OS} on {ARCH}"), help);
        };
        let Some(folder) = Front::dxc_install_folder() else {
            let help = if cfg!(windows) { "set USERPROFILE" } else { "set HOME" };
            return fail("there is no home folder to install DXC in".into(), help);
        };
        let (source, version) = (Source::new(&release, from.as_deref()), release.version);
        let on_start = || reporter.note(format!("installing DXC {version} from {source}"));
        let state = match install(&release, &source, &folder, Limits::default(), on_start) {
            Ok(Installed::Now) => "now",
            Ok(Installed::Already) => "already",
            Err(error) => return fail(error.to_string(), error.help()),
        };
        reporter.note(format!("DXC {version} is {state} in {}", folder.display()));
        let is_found = |found: PathBuf| found.starts_with(&folder);
        if !Front::find_dxc().ok().flatten().is_some_and(is_found) {
            let message = Message::error("bake will not use it while BAKE_DXC is set");
            reporter.warn(message.with_help("unset BAKE_DXC"));
        }
        Status::Success
    }
}
