//! `bake report`.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::PathBuf;
use std::time::Duration;

use bake_cache::Library;
use bake_cache::write::Hash;
use bytesize::ByteSize;
use serde::Serialize;
use serde_json::{Value, json};

use super::budgets::{Verdict, judge};
use super::gpu::{Drivers, Gpu, Measured, NO_DRIVER_HELP};
use super::growth::Old;
use super::ledger::{Claim, Ledger};
use super::{Shipment, open_base, page};
use crate::outputs::{Kind, Outputs};
use crate::report::{Message, Reporter, Status, unwritable};
use crate::session::{Ran, Round, Session};

#[derive(clap::Args)]
#[group(skip)]
pub struct ReportFiles {
    /// The page of HTML to write
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    /// Show what has grown since this archive; repeat it for each of its patches
    #[arg(long, value_name = "OLD")]
    pub base: Vec<PathBuf>,
    /// Add registers, spills, instructions and occupancy, from the first fitting Vulkan device that has NAME in its name
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = "")]
    gpu: Option<String>,
}

/// The base and the driver are opened before the bake, so that a mistake costs no wait.
pub struct Report<'a> {
    files: &'a ReportFiles,
    base: Option<Library>,
    gpu: Option<Gpu>,
    times: Vec<Claim<Work>>,
    /// For each entry point, whether only some of its variants were baked.
    partial: Vec<bool>,
    /// For each entry point, whether some of its targets were left out.
    narrowed: Vec<bool>,
}

/// A product and the time that it took. Jobs that have both alike read them from one record.
type Work = (Option<Hash>, Duration);

#[derive(Serialize)]
#[serde(tag = "type", rename = "report")]
struct Data<'a> {
    project: String,
    logs: Vec<String>,
    shipped_bytes: u64,
    base: Option<Value>,
    gpu: Option<Value>,
    budgets: Vec<Verdict>,
    #[serde(flatten)]
    ledger: &'a Ledger,
}

impl<'a> Report<'a> {
    /// An `Err` has been reported.
    pub fn prepare(
        files: &'a ReportFiles,
        drivers: Drivers,
        reporter: &Reporter,
    ) -> Result<Self, Status> {
        let base = open_base(&files.base).map_err(|error| reporter.fail(error))?;
        let gpu =
            files.gpu.as_ref().map(|name| drivers.open(name)).transpose().map_err(|fault| {
                let message = Message::error(format!("`--gpu` cannot measure: {fault}"));
                reporter.stop(Status::Failed, &message.with_help(NO_DRIVER_HELP))
            })?;
        Ok(Self { files, base, gpu, times: Vec::new(), partial: Vec::new(), narrowed: Vec::new() })
    }

    /// The cache keeps each step's time beside its result, so a warm bake gives those of a cold one.
    pub fn bake(&mut self, session: &mut Session, reporter: &Reporter) -> Result<Round, Status> {
        session.bake_and_look(reporter, |Ran { plan, finished, .. }| {
            self.partial = plan.units.iter().map(|unit| unit.is_partial).collect();
            let shaders = plan.units.iter().map(|unit| unit.shader);
            self.narrowed = shaders.map(|shader| !shader.other_targets().is_empty()).collect();
            for job in finished {
                let outputs = job.result.outputs.iter();
                let own = outputs.map(|it| (it.stored.as_ref().map(|stored| stored.code), it.time));
                let shared = job.result.time.saturating_sub(own.clone().map(|it| it.1).sum());
                self.times.extend(own.chain([(job.result.product, shared)]).map(|key| {
                    let amount = key.1.as_nanos() as u64;
                    Claim { entry: job.unit, variant: job.variant, key, amount }
                }));
            }
        })
    }

    pub fn write(
        self,
        session: &Session,
        round: &Round,
        outputs: &Outputs,
        reporter: &Reporter,
    ) -> Status {
        let path = self.files.output.display().to_string();
        if round.status != Status::Success {
            reporter.note(format!("{path} was not written, because of the errors above"));
            return round.status;
        }
        let written = self.try_write(session, round, outputs, reporter);
        written.map_or_else(|error| reporter.fail(error.to_string()), |()| Status::Success)
    }

    fn try_write(
        mut self,
        session: &Session,
        round: &Round,
        outputs: &Outputs,
        reporter: &Reporter,
    ) -> Result<(), Box<dyn Error>> {
        let whole = Shipment::whole(session, round);
        let mut all = with_bytes(&whole)?;
        all.add_times(std::mem::take(&mut self.times));
        for (at, entry) in all.entries.iter_mut().enumerate() {
            entry.partial = self.partial[at];
            if !self.narrowed[at] {
                entry.find_idle_axes();
            }
        }
        let logs = &session.options.demand.used.logs;
        let shipment = whole.used();
        let mut used = (!logs.is_empty()).then(|| mark_unused(&mut all, &shipment)).transpose()?;
        let mut old = self.base.as_ref().map(|base| Old::read(base, &shipment)).transpose()?;
        // With logs, a variant that was not baked would not be shipped, so it does count as removed.
        if let Some(old) = old.as_mut().filter(|_| logs.is_empty()) {
            old.pass_over_unbaked(&shipment, &all);
        }
        let measure = |gpu| measure(gpu, &all, old.as_ref(), session, reporter);
        let measured = self.gpu.as_ref().map(measure).transpose()?;
        if let Some(measured) = &measured {
            [&mut all].into_iter().chain(&mut used).for_each(|it| it.add_figures(measured));
            warn_of_unmeasured(&all, reporter);
        }

        // With neither logs nor every variant, nobody knows what would be shipped.
        let (shipped, is_known) =
            (used.as_ref().unwrap_or(&all), used.is_some() || !self.partial.contains(&true));
        let device = measured.as_ref().map(|it| &*it.device).filter(|device| {
            let wanted = round.blocks.first().map_or("", |(_, block)| &block.project_budget.gpu);
            bake_gpu::has_name(device, wanted)
        });
        let budgets = if is_known { judge(&shipment, shipped, device) } else { Vec::new() };
        let shipped_bytes = shipped.bytes;
        old.iter().for_each(|old| old.compare(&mut all, measured.as_ref()));

        let names =
            |paths: &[PathBuf]| Vec::from_iter(paths.iter().map(|it| it.display().to_string()));
        let base = old.map(|old| {
            old.sizes(&shipment, shipped_bytes).map(|[bytes, new]| {
                let (files, growth) = (names(&self.files.base), new as i64 - bytes as i64);
                json!({ "files": files, "targets": old.targets, "bytes": bytes, "growth": growth })
            })
        });
        let data = Data {
            project: session.root.file_name().unwrap_or_default().to_string_lossy().into(),
            logs: names(logs),
            shipped_bytes,
            base: base.transpose()?,
            gpu: measured.map(|it| json!({ "device": it.device, "names": it.names })),
            budgets,
            ledger: &all,
        };
        let (path, json) = (&self.files.output, serde_json::to_string(&data)?);
        let written = outputs.write(path, Kind::Report, page::render(&json).as_bytes());
        written.map_err(|error| unwritable(path, error))?;
        let (count, size) = (all.outputs, ByteSize(all.bytes));
        let text = format!("{}: {count} output(s), which pack into {size}\n", path.display());
        reporter.result(&text, serde_json::from_str(&json)?);
        Ok(())
    }
}

fn with_bytes(shipment: &Shipment) -> Result<Ledger, Box<dyn Error>> {
    let mut ledger = Ledger::of(shipment);
    ledger.add_bytes(shipment.pack(None)?.bytes)?;
    Ok(ledger)
}

/// Marks the variants that `shipment` lacks, and gives a ledger of the others.
fn mark_unused(all: &mut Ledger, shipment: &Shipment) -> Result<Ledger, Box<dyn Error>> {
    let mut used = with_bytes(shipment)?;
    for (entry, used) in all.entries.iter_mut().zip(&mut used.entries) {
        entry.variants.iter_mut().for_each(|it| it.unused = used.variant(it.number).is_none());
    }
    Ok(used)
}

fn measure(
    gpu: &Gpu,
    all: &Ledger,
    old: Option<&Old>,
    session: &Session,
    reporter: &Reporter,
) -> Result<Measured, String> {
    let mut modules = BTreeSet::from_iter(all.entries.iter().flat_map(|entry| entry.modules()));
    modules.extend(old.iter().flat_map(|old| old.modules()));
    let store = session.store();
    gpu.measure(modules, &|hash| store.blob(hash).or_else(|| old?.contents.blob(hash)), reporter)
}

fn warn_of_unmeasured(all: &Ledger, reporter: &Reporter) {
    let variants =
        all.entries.iter().flat_map(|entry| entry.variants.iter().map(move |it| (entry, it)));
    let mut faults = variants.filter_map(|(entry, it)| Some((entry, it, it.gpu_error.as_ref()?)));
    let Some((entry, variant, fault)) = faults.next() else { return };
    let message = Message::error(format!("{} was not measured: {fault}", entry.label(variant)));
    reporter.warn(match faults.count() {
        0 => message,
        more => message.with_help(format!("nor were {more} more; the page lists them")),
    });
}
