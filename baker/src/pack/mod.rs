//! `bake pack`: a bake's outputs as one file that ships.

use std::path::PathBuf;

use bake_cache::Library;
use bake_cache::write::archive::{self, Packed};
use bytesize::ByteSize;
use serde_json::json;

use crate::outputs::{Kind, Outputs};
use crate::plan::Used;
use crate::report::{Reporter, Status, unwritable};
use crate::session::{Round, Session};

#[derive(clap::Args)]
#[group(skip)]
pub struct PackFiles {
    /// The archive to write
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    /// Write a patch for this archive; repeat it for each patch that is already mounted
    #[arg(long, value_name = "OLD")]
    pub base: Vec<PathBuf>,
}

/// What to pack, read before the bake so that a mistake costs no wait.
pub struct Pack {
    output: PathBuf,
    base: Option<Library>,
}

impl Pack {
    /// An `Err` has been reported.
    pub fn prepare(files: &PackFiles, reporter: &Reporter) -> Result<Self, Status> {
        let base = open(&files.base).map_err(|error| reporter.fail(error))?;
        Ok(Self { output: files.output.clone(), base })
    }

    pub fn write(
        self,
        session: &Session,
        round: &mut Round,
        outputs: &Outputs,
        reporter: &Reporter,
    ) -> Status {
        let path = self.output.display();
        if round.status != Status::Success {
            reporter.note(format!("{path} was not written, because of the errors above"));
            return round.status;
        }
        let used = &session.options.demand.used;
        if !used.logs.is_empty() && !keep_used(round, used) {
            let fault = "the logs name no variant of this project";
            return reporter.fail(format!("{fault}, so {path} was not written"));
        }
        let store = session.store();
        let pack = || archive::pack(&round.entries, &|hash| store.blob(hash), self.base.as_ref());
        let packed = session.threads.install(pack);
        let write = |packed: &Packed| outputs.write(&self.output, Kind::Archive, &packed.bytes);
        let written =
            packed.and_then(|packed| write(&packed).map(|()| self.report(&packed, reporter)));
        written.map_or_else(|it| reporter.fail(unwritable(&self.output, it)), |()| Status::Success)
    }

    fn report(&self, Packed { bytes, outputs, blobs }: &Packed, reporter: &Reporter) {
        let (path, size) = (self.output.display().to_string(), bytes.len());
        let shown = ByteSize(size as u64);
        let kind = if self.base.is_some() { "new or changed output(s)" } else { "output(s)" };
        reporter.result(
            &format!("{path}: {outputs} {kind}, {blobs} distinct, in {shown}\n"),
            json!({
                "type": "archive", "path": path, "patch": self.base.is_some(),
                "bytes": size, "outputs": outputs, "distinct": blobs,
            }),
        );
    }
}

/// Drops the variants that were baked only for a partner or a default. Says whether any are left.
fn keep_used(round: &mut Round, used: &Used) -> bool {
    let mut is_any_left = false;
    for (entry, (_, block)) in round.entries.iter_mut().zip(&round.blocks) {
        let named = used.named(&entry.name, Some(&entry.entry), &block.variants.space);
        let named = named.unwrap_or_default().variants;
        for list in &mut entry.targets {
            list.variants.retain(|(variant, _)| named.contains(variant));
            is_any_left |= !list.variants.is_empty();
        }
    }
    is_any_left
}

fn open(bases: &[PathBuf]) -> Result<Option<Library>, String> {
    let [first, patches @ ..] = bases else { return Ok(None) };
    if !first.is_file() {
        return Err(format!("there is no archive {} to be the base", first.display()));
    }
    let mount = || {
        let mut library = Library::open(first)?;
        patches.iter().try_for_each(|patch| library.mount(patch))?;
        library.verify().map(|()| Some(library))
    };
    mount().map_err(|error| error.to_string())
}
