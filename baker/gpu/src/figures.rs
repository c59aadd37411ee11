//! The four statistics that every driver has in some form, each under its own name.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What drivers call each, in this order: RADV, NVK, Turnip and Honeykrisp from Mesa, and then
/// the drivers of Intel, NVIDIA and AMD.
const NAMES: Figures<&[&str]> = Figures {
    registers: &[
        "VGPRs",
        "Number of GPRs",
        "Registers used",
        "GPRs",
        "GRF registers",
        "Register Count",
        "numUsedVgprs",
    ],
    spills: &["Spilled VGPRs", "Spills to memory", "STP Count", "Spills", "Spill Count"],
    instructions: &["Instructions", "Instruction count"],
    occupancy: &["Subgroups per SIMD", "Max warps/SM", "Max Waves Per Core", "Threads"],
};

/// A count is `None` if the driver has no statistic that is known to be it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Figures<T = Option<u64>> {
    /// Those that each lane has to itself.
    pub registers: T,
    pub spills: T,
    pub instructions: T,
    /// How much work can be in flight at once. More is better.
    pub occupancy: T,
}

impl<T> Figures<T> {
    fn map<U>(self, each: impl Fn(T) -> U) -> Figures<U> {
        Figures {
            registers: each(self.registers),
            spills: each(self.spills),
            instructions: each(self.instructions),
            occupancy: each(self.occupancy),
        }
    }
}

impl Figures {
    pub fn of(statistics: &BTreeMap<String, u64>) -> Self {
        Self::names(statistics).map(|name| Some(statistics[&name?]))
    }

    /// The statistics that [`Self::of`] reads.
    pub fn names(statistics: &BTreeMap<String, u64>) -> Figures<Option<String>> {
        let find = |name: &&str| statistics.keys().find(|own| own.eq_ignore_ascii_case(name));
        NAMES.map(|names| names.iter().find_map(find).cloned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statistic_is_taken_by_its_whole_name_and_a_missing_one_is_not_zero() {
        let statistics = [("Pre-Sched VGPRs", 9), ("VGPRs", 16), ("Instruction Count", 70)];
        let figures = Figures::of(&statistics.map(|(name, count)| (name.into(), count)).into());
        let (registers, instructions) = (Some(16), Some(70));
        assert_eq!(figures, Figures { registers, instructions, spills: None, occupancy: None });
    }
}
