//! `bake pack`: a bake's outputs as one file that ships.

use std::path::PathBuf;

use bake_cache::Library;
use bake_cache::write::archive::Packed;
use bytesize::ByteSize;
use serde_json::json;

use crate::costs::{Drivers, Shipment, enforce, open_base};
use crate::outputs::{Kind, Outputs};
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
    /// Warn of bake.toml's budgets for registers and do not check them, where there is no driver
    #[arg(long, env = "BAKE_SKIP_REGISTER_BUDGETS", value_parser = clap::builder::FalseyValueParser::new())]
    skip_register_budgets: bool,
}

/// What to pack, read before the bake so that a mistake costs no wait.
pub struct Pack {
    output: PathBuf,
    base: Option<Library>,
    drivers: Option<Drivers>,
    packed: Option<Packed>,
}

impl Pack {
    /// An `Err` has been reported.
    pub fn prepare(
        files: &PackFiles,
        drivers: Drivers,
        reporter: &Reporter,
    ) -> Result<Self, Status> {
        let base = open_base(&files.base).map_err(|error| reporter.fail(error))?;
        let drivers = (!files.skip_register_budgets).then_some(drivers);
        Ok(Self { output: files.output.clone(), base, drivers, packed: None })
    }

    /// Makes the archive in memory, and holds it to the budgets. `round` must have succeeded.
    pub fn assemble(&mut self, session: &Session, round: &Round, reporter: &Reporter) -> Status {
        let shipment = Shipment::whole(session, round).used();
        let mut lists = shipment.entries.iter().flat_map(|entry| &entry.targets);
        if !session.options.demand.used.logs.is_empty() && lists.all(|it| it.variants.is_empty()) {
            return reporter.fail("the logs name no variant of this project".into());
        }
        let packed = match shipment.pack(self.base.as_ref()) {
            Ok(packed) => self.packed.insert(packed),
            Err(error) => return reporter.fail(unwritable(&self.output, error)),
        };
        let archive = self.base.is_none().then_some(&packed.bytes[..]);
        enforce(&shipment, archive, self.drivers, reporter).unwrap_or_else(|it| reporter.fail(it))
    }

    /// `status` is that of all that went before.
    pub fn write(self, status: Status, outputs: &Outputs, reporter: &Reporter) -> Status {
        let Some(packed) = self.packed.as_ref().filter(|_| status == Status::Success) else {
            let path = self.output.display();
            reporter.note(format!("{path} was not written, because of the errors above"));
            return status;
        };
        let written = outputs.write(&self.output, Kind::Archive, &packed.bytes);
        let written = written.map(|()| self.report(packed, reporter));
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
