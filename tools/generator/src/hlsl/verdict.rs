//! Decides what a program's answers say about bake.

use std::fmt;

use super::program::Answer;
use super::trial::{Finding, Way};

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// The SPIR-V and DXC's DXIL both give the CPU's answer.
    Agrees,
    /// The SPIR-V gives the CPU's answer. dxil-spirv or the driver failed on DXC's DXIL.
    Unread,
    /// The SPIR-V gives the CPU's answer, and DXC's DXIL, as dxil-spirv reads it, gives another.
    Misread,
    /// The SPIR-V gives the answer of DXC's DXIL, which is not the CPU's.
    FollowsDxc,
    /// DXC itself rejects the program or crashes on it, so there is no DXIL and no SPIR-V.
    Uncompiled,
    /// The SPIR-V matches no outside answer, and DXC's DXIL does not give the CPU's either.
    Unconfirmed,
    /// bake wrote no SPIR-V.
    Refused,
    /// DXC's DXIL gives the CPU's answer, and the SPIR-V is invalid or gives another.
    Wrong,
}

impl Verdict {
    /// All of them.
    pub const ALL: [Self; 8] = [
        Self::Agrees,
        Self::Unread,
        Self::Misread,
        Self::FollowsDxc,
        Self::Uncompiled,
        Self::Unconfirmed,
        Self::Refused,
        Self::Wrong,
    ];

    /// Whether the SPIR-V, optimised and not, gave the CPU's answer.
    pub fn is_confirmed(self) -> bool {
        self < Self::FollowsDxc
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Agrees => "agree",
            Self::Unread => "unread",
            Self::Misread => "misread",
            Self::FollowsDxc => "as DXC",
            Self::Uncompiled => "uncompiled",
            Self::Unconfirmed => "unconfirmed",
            Self::Refused => "refused",
            Self::Wrong => "wrong",
        })
    }
}

/// The verdict on one bake of SPIR-V, and its reason. The first baseline was baked the same way.
pub fn judge(
    way: Way,
    expected: &Answer,
    own: &Finding,
    baselines: &[&Finding],
) -> (Verdict, String) {
    let say = |way: Way, finding| format!("{}: {}", way.name(), describe(finding, expected));
    let (dxc, of_own, of_dxc) = (baselines[0], say(way, own), say(way.by_dxc(), baselines[0]));
    match (own, dxc) {
        _ if own.is(expected) && dxc.is(expected) => (Verdict::Agrees, String::new()),
        (_, Finding::Gave(_)) if own.is(expected) => (Verdict::Misread, of_dxc),
        _ if own.is(expected) => (Verdict::Unread, of_dxc),
        (Finding::Refused(_), Finding::Refused(_)) => (Verdict::Uncompiled, of_dxc),
        (Finding::Refused(_), _) if dxc.is(expected) => (Verdict::Refused, of_own),
        (Finding::Refused(_), _) => (Verdict::Refused, format!("{of_own}; {of_dxc}")),
        (Finding::Gave(_), _) if baselines.contains(&own) => (Verdict::FollowsDxc, of_own),
        _ if dxc.is(expected) => (Verdict::Wrong, of_own),
        _ => (Verdict::Unconfirmed, format!("{of_own}; {of_dxc}")),
    }
}

pub fn describe(finding: &Finding, expected: &Answer) -> String {
    fn difference<T: PartialEq + Copy>(found: &[T], wanted: &[T]) -> Option<(usize, T, T)> {
        let mut pairs = found.iter().zip(wanted).enumerate();
        pairs.find(|(_, (a, b))| a != b).map(|(at, (&a, &b))| (at, a, b))
    }
    match finding {
        Finding::Refused(reason) | Finding::Failed(reason) => reason.clone(),
        Finding::Gave(Answer { sums, records }) => {
            match (difference(records, &expected.records), difference(sums, &expected.sums)) {
                (Some((at, a, b)), _) => format!("byte {at} of the records is {a}, not {b}"),
                (_, Some((at, a, b))) => format!("thread {at} gives {a}, not {b}"),
                _ if sums.is_empty() => "it has no `sums`".into(),
                _ => "right".into(),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spirv_is_confirmed_only_by_an_outside_answer() {
        let answer = |sum| Answer { sums: vec![sum], records: Vec::new() };
        let (gave, failed) = (|sum| Finding::Gave(answer(sum)), || Finding::Failed("crash".into()));
        for (own, dxc, verdict) in [
            (gave(1), gave(1), Verdict::Agrees),
            (gave(1), failed(), Verdict::Unread),
            (gave(1), gave(2), Verdict::Misread),
            (gave(2), gave(2), Verdict::FollowsDxc),
            (gave(2), gave(3), Verdict::Unconfirmed),
            (failed(), failed(), Verdict::Unconfirmed),
            (Finding::Refused(String::new()), gave(1), Verdict::Refused),
            (Finding::Refused(String::new()), Finding::Refused(String::new()), Verdict::Uncompiled),
            (gave(2), gave(1), Verdict::Wrong),
            (failed(), gave(1), Verdict::Wrong),
        ] {
            assert_eq!(judge(Way::OPTIMISED, &answer(1), &own, &[&dxc]).0, verdict);
        }
    }
}
