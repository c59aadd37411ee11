//! Holds what would be shipped against the budgets of `bake.toml`.

use std::cmp::Reverse;
use std::collections::HashMap;

use bytesize::ByteSize;
use indexmap::IndexMap;
use serde::Serialize;

use super::gpu::{Drivers, NO_DRIVER_HELP};
use super::ledger::{Entry, Ledger};
use super::shipping::Shipment;
use crate::config::{Block, Limit, Mistake};
use crate::report::{ConfigText, Reporter, Status, first_few};

const MOST_NAMED: usize = 3;
const SKIP_HELP: &str = "`--skip-register-budgets` packs without them";

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Size,
    Variants,
    Registers,
}

#[derive(Serialize)]
pub struct Verdict {
    kind: Kind,
    /// `None` for the project's budget.
    shader: Option<String>,
    limit: u64,
    /// `None` if it is within the limit as far as is known, and not all is known.
    actual: Option<u64>,
    file: String,
    line: u32,
    #[serde(skip)]
    faults: Vec<Mistake>,
}

/// The budget for the registers of an entry point, and whether it is the shader's own.
fn register_limit(block: &Block) -> Option<(&Limit, bool)> {
    let own = block.budget.registers.as_ref().map(|limit| (limit, true));
    own.or(block.project_budget.limits.registers.as_ref().map(|limit| (limit, false)))
}

fn config_text(shipment: &Shipment) -> Option<ConfigText> {
    Some(ConfigText::of(shipment.blocks.first()?.1.project_budget.documents.clone()))
}

/// Reports each budget that `shipment` does not keep. `archive` is its archive, unless a patch is being
/// packed. With no `drivers`, the budgets for registers are skipped.
pub fn enforce(
    shipment: &Shipment,
    archive: Option<&[u8]>,
    drivers: Option<Drivers>,
    reporter: &Reporter,
) -> Result<Status, String> {
    let blocks = || shipment.blocks.iter().map(|(_, block)| &**block);
    let budgets = || blocks().flat_map(|block| [&block.budget, &block.project_budget.limits]);
    let Some(text) = config_text(shipment).filter(|_| budgets().any(|it| !it.is_empty())) else {
        return Ok(Status::Success);
    };
    let mut ledger = Ledger::of(shipment);
    if budgets().any(|budget| budget.size.is_some()) {
        let whole = || shipment.pack(None).map(|packed| packed.bytes);
        let archive = archive.map_or_else(whole, |bytes| Ok(bytes.into()));
        ledger.add_bytes(archive.map_err(|it| it.to_string())?).map_err(|it| it.to_string())?;
    }
    let (mut faults, mut device) = (Vec::new(), None);
    let limited = ledger.entries.iter().zip(blocks()).filter(|it| !it.0.variants.is_empty());
    let limited = Vec::from_iter(limited.filter_map(|it| Some((it, register_limit(it.1)?.0))));
    if let Some(&((_, block), limit)) = limited.first() {
        let modules = limited.iter().flat_map(|((entry, _), _)| entry.modules()).collect();
        let (store, mistake) =
            (shipment.session.store(), |text: String| Mistake::new(&limit.span, text));
        let gpu = drivers.map(|drivers| drivers.open(&block.project_budget.gpu));
        match gpu.map(|gpu| gpu?.measure(modules, &|hash| store.blob(hash), reporter)) {
            Some(Ok(measured)) => {
                ledger.add_figures(&measured);
                device = Some(measured.device);
            }
            Some(Err(fault)) => faults.push(
                mistake(format!("the budgets for registers cannot be checked: {fault}"))
                    .with_help(format!("{NO_DRIVER_HELP}; {SKIP_HELP}")),
            ),
            None => reporter.warn(
                text.message(mistake(
                    "the budgets for registers were not checked, as `--skip-register-budgets` asks"
                        .into(),
                )),
            ),
        }
    }
    faults.extend(judge(shipment, &ledger, device.as_deref()).into_iter().flat_map(|it| it.faults));
    let status = if faults.is_empty() { Status::Success } else { Status::Failed };
    faults.into_iter().for_each(|fault| reporter.message(&text.message(fault)));
    Ok(status)
}

/// `device` is the one that gave the ledger its figures, if any did.
pub fn judge(shipment: &Shipment, ledger: &Ledger, device: Option<&str>) -> Vec<Verdict> {
    let Some(text) = config_text(shipment) else { return Vec::new() };
    let shipped = || ledger.entries.iter().filter(|entry| !entry.variants.is_empty());
    let mut by_name = HashMap::<&str, Vec<&Entry>>::new();
    shipped().for_each(|entry| by_name.entry(&entry.name).or_default().push(entry));
    let mut covered = IndexMap::<_, Vec<&Entry>>::new();
    for (entry, (_, block)) in ledger.entries.iter().zip(shipment.blocks) {
        let (own, project) = (&block.budget, &block.project_budget.limits);
        let (registers, is_own) = register_limit(block).unzip();
        let limits = [
            (Kind::Size, project.size.as_ref(), false),
            (Kind::Variants, project.variants.as_ref(), false),
            (Kind::Registers, registers, is_own == Some(true)),
            (Kind::Size, own.size.as_ref(), true),
            (Kind::Variants, own.variants.as_ref(), true),
        ];
        for (kind, limit, is_own) in limits {
            let Some(limit) = limit else { continue };
            let key = (kind, limit, is_own.then_some(&*entry.name));
            match (kind, is_own, by_name.get(&*entry.name)) {
                (Kind::Registers, ..) if entry.variants.is_empty() => {}
                (Kind::Registers, ..) => covered.entry(key).or_default().push(entry),
                // An archive that holds no code still has a size.
                (_, false, _) => _ = covered.entry(key).or_insert_with(|| shipped().collect()),
                // Blocks that share a name make one shader.
                (_, true, Some(all)) => _ = covered.entry(key).or_insert_with(|| all.clone()),
                (_, true, None) => {}
            }
        }
    }
    let verdict = |((kind, limit, shader), entries): ((_, &Limit, Option<&str>), Vec<_>)| {
        let (actual, faults) = match (kind, device) {
            (Kind::Registers, Some(device)) => of_registers(&entries, limit, device),
            (Kind::Registers, None) => (None, Vec::new()),
            _ => of_sum(kind, &entries, limit, shader, ledger.bytes),
        };
        let (place, shader) = (text.locate(&limit.span), shader.map(String::from));
        Verdict {
            kind,
            shader,
            limit: limit.most,
            actual,
            file: place.file,
            line: place.line,
            faults,
        }
    };
    covered.into_iter().map(verdict).collect()
}

type Judged = (Option<u64>, Vec<Mistake>);

fn of_sum(
    kind: Kind,
    entries: &[&Entry],
    limit: &Limit,
    shader: Option<&str>,
    archive: u64,
) -> Judged {
    let part = |entry: &Entry| match kind {
        Kind::Size => entry.variants.iter().map(|variant| variant.bytes).sum(),
        _ => entry.variants.len() as u64,
    };
    let mut parts = Vec::from_iter(entries.iter().map(|&entry| (part(entry), entry)));
    let actual = match (kind, shader) {
        (Kind::Size, None) => archive,
        _ => parts.iter().map(|(part, _)| part).sum(),
    };
    if actual <= limit.most {
        return (Some(actual), Vec::new());
    }
    let show = |amount: u64| match kind {
        Kind::Size => ByteSize(amount).to_string(),
        _ => amount.to_string(),
    };
    let owner = shader.map_or("the archive".into(), |name| format!("`{name}`"));
    let amount = if kind == Kind::Size { "takes" } else { "has" };
    let unit = if kind == Kind::Size { "" } else { " variants" };
    let (most, excess) = (show(limit.most), show(actual - limit.most));
    let message = format!(
        "{owner} {amount} {}{unit}, which is {excess} over its budget of {most}",
        show(actual)
    );
    parts.sort_by_key(|&(part, _)| Reverse(part));
    let named =
        parts.iter().map(|(part, it)| format!("{}:{} ({})", it.name, it.entry, show(*part)));
    let help = format!("the largest: {}; `bake report` shows what each axis adds", list(named));
    let help = (!parts.is_empty()).then_some(help);
    (Some(actual), vec![Mistake { help, ..Mistake::new(&limit.span, message) }])
}

fn of_registers(entries: &[&Entry], limit: &Limit, device: &str) -> Judged {
    let (mut counted, mut unknown, mut faults) = (Vec::new(), Vec::new(), Vec::new());
    for (entry, variant) in
        entries.iter().flat_map(|entry| entry.variants.iter().map(move |it| (entry, it)))
    {
        match variant.gpu.and_then(|figures| figures.registers) {
            Some(count) => counted.push((count, entry, variant)),
            None => unknown.push((entry, variant)),
        }
    }
    counted.sort_by_key(|&(count, ..)| Reverse(count));
    let over = &counted[..counted.partition_point(|&(count, ..)| count > limit.most)];
    if let [(count, entry, variant), others @ ..] = over {
        let (name, most) = (entry.label(variant), limit.most);
        let message =
            format!("{name} takes {count} registers on {device}, and its budget is {most}");
        let named =
            others.iter().map(|(count, entry, it)| format!("{} ({count})", entry.label(it)));
        let help = (!others.is_empty()).then(|| format!("also over it: {}", list(named)));
        faults.push(Mistake { help, ..Mistake::new(&limit.span, message) });
    }
    if let [(entry, variant), others @ ..] = &unknown[..] {
        let reason = variant.gpu_error.as_deref().unwrap_or("the driver does not count them");
        let more =
            if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        let message = format!(
            "the registers of {}{more} cannot be counted on {device}: {reason}",
            entry.label(variant)
        );
        let help =
            format!("set `budget.registers` only for shaders that can be measured; {SKIP_HELP}");
        faults.push(Mistake::new(&limit.span, message).with_help(help));
    }
    let most = counted.first().map(|&(count, ..)| count);
    (most.filter(|_| unknown.is_empty() || !over.is_empty()), faults)
}

fn list(names: impl Iterator<Item = String>) -> String {
    let names = Vec::from_iter(names);
    first_few(&Vec::from_iter(names.iter().map(String::as_str)), MOST_NAMED)
}
