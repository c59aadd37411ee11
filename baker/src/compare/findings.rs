//! All that a comparison found, grouped and counted, and whether it passes.

use std::collections::{BTreeMap, HashSet};

use bake_interface::Target;
use serde::Serialize;

use super::old::Old;
use super::outputs::Output;
use super::pairing::{Pair, Pairing, Refusal};
use super::rules::Difference;

/// Each `[old, new]` here is of the two sides.
pub struct Compared {
    pub pair: Pair,
    pub is_identical: bool,
    pub bytes: [usize; 2],
    pub instructions: [usize; 2],
    pub differences: Vec<Difference>,
}

#[derive(Serialize)]
pub struct PairRow {
    pub old: String,
    pub new: String,
    pub target: Target,
    pub loose: bool,
    pub identical: bool,
    pub breaks: bool,
    pub bytes: [usize; 2],
    pub instructions: [usize; 2],
}

#[derive(Serialize)]
pub struct Unpaired {
    pub name: String,
    pub target: Target,
    /// For an old file, why it has no partner.
    pub reason: Option<String>,
}

#[derive(Default, Serialize)]
pub struct Totals {
    pub pairs: usize,
    pub identical: usize,
    pub changed: usize,
    pub breaking: usize,
    pub bytes: [usize; 2],
    pub instructions: [usize; 2],
}

#[derive(Default)]
pub struct Findings {
    pub pairs: Vec<PairRow>,
    /// The indices of the pairs that have each difference.
    pub differences: BTreeMap<(Difference, Target), Vec<usize>>,
    pub old_only: Vec<Unpaired>,
    pub new_only: Vec<Unpaired>,

    pub totals: BTreeMap<Target, Totals>,
    /// How many errors were reported, of the bake or of files that could not be read.
    pub errors: usize,
}

impl Findings {
    pub fn new(
        old: &Old,
        outputs: &[Output],
        pairing: &Pairing,
        compared: Vec<Compared>,
        errors: usize,
    ) -> Self {
        let mut findings = Self { errors, ..Self::default() };
        let mut counted = HashSet::new();
        for (at, compared) in compared.into_iter().enumerate() {
            let Compared { pair, is_identical, bytes, instructions, differences } = compared;
            let (output, breaks) = (&outputs[pair.output], differences.iter().any(|it| it.breaks));
            let totals = findings.totals.entry(output.target).or_default();
            totals.pairs += 1;
            *if is_identical { &mut totals.identical } else { &mut totals.changed } += 1;
            totals.breaking += usize::from(breaks);
            // A module with several entry points is in several pairs.
            for (side, file) in [pair.old.file, pair.output].into_iter().enumerate() {
                if counted.insert((side, file)) {
                    totals.bytes[side] += bytes[side];
                    totals.instructions[side] += instructions[side];
                }
            }
            for difference in differences {
                findings.differences.entry((difference, output.target)).or_default().push(at);
            }
            findings.pairs.push(PairRow {
                old: old.label(pair.old),
                new: output.label(),
                target: output.target,
                loose: pair.is_loose,
                identical: is_identical,
                breaks,
                bytes,
                instructions,
            });
        }
        findings.old_only.extend(pairing.refused.iter().map(|(shader, refusal)| Unpaired {
            name: old.label(*shader),
            target: old.files[shader.file].target,
            reason: Some(reason(refusal, outputs)),
        }));
        findings.new_only.extend(pairing.new_only.iter().map(|&at| Unpaired {
            name: outputs[at].label(),
            target: outputs[at].target,
            reason: None,
        }));
        findings
    }

    /// The last line. With `is_partial`, old files may lack partners.
    pub fn verdict(&self, is_partial: bool) -> Result<String, String> {
        let counted = |count: usize, one: &str, many: &str| match count {
            0 => None,
            1 => Some(format!("1 {one}")),
            _ => Some(format!("{count} {many}")),
        };
        let breaking = self.pairs.iter().filter(|pair| pair.breaks).count();
        let unpaired = if is_partial { 0 } else { self.old_only.len() };
        let faults = [
            counted(breaking, "pair would break a host", "pairs would break a host"),
            counted(unpaired, "old shader has no partner", "old shaders have no partner"),
            counted(self.errors, "error", "errors"),
            self.pairs.is_empty().then(|| "nothing was compared".into()),
        ];
        match Vec::from_iter(faults.into_iter().flatten()).join("; ") {
            faults if !faults.is_empty() => Err(faults),
            _ => Ok(format!(
                "nothing would break a host, in {}",
                counted(self.pairs.len(), "pair", "pairs").unwrap_or_default()
            )),
        }
    }
}

fn reason(refusal: &Refusal, outputs: &[Output]) -> String {
    match refusal {
        Refusal::NoTarget => {
            "the project bakes nothing for its target; `--target` leaves it out".into()
        }
        Refusal::NoOutput => "no output of its stage has its name".into(),
        Refusal::Tie(tied) => {
            let labels = Vec::from_iter(tied.iter().map(|&at| outputs[at].label()));
            format!("its name does not choose among outputs such as {}", labels.join(", "))
        }
        Refusal::Taken(at) => format!("another file is as near to {}", outputs[*at].label()),
    }
}
