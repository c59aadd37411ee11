//! What a run left behind, and whether two runs agree.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{DomainPoint, Number};

/// The name of a fragment shader's depth.
pub(crate) const DEPTH: &str = "FragDepth";

/// All that a shader could write.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    /// By name: `particles`, `stats.count`, `images[1]`, `location 0`, `Position`.
    pub outputs: BTreeMap<String, Output>,
    /// Vertex outputs that SPIR-V declares and never writes. DXIL must write them, and writes 0.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub undefined: BTreeSet<String>,
    /// Where Vulkan's tessellator ran the evaluation stage of a whole pipeline.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub points: Vec<DomainPoint>,
}

/// One buffer member, image, colour target or varying.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Output {
    /// Its numbers: in the order declared, texel by texel, or vertex by vertex.
    pub values: Vec<Number>,
    /// Whether the shader changed any of them, to something other than NaN.
    pub written: bool,
    /// The distance between neighbouring values of a normalised format, else 0.
    pub step: f64,
    /// The values that SPIR-V left undefined, by index. DXIL may set them to 0.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub undefined: BTreeSet<usize>,
}

/// How far apart two floats may be: this share of the larger, plus a hundredth of the share.
/// Integers must be equal, and NaN equals only NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance(pub f64);

impl Default for Tolerance {
    fn default() -> Self {
        Self(1e-3)
    }
}

impl Tolerance {
    fn allows(self, left: Number, right: Number, step: f64) -> bool {
        let (Number::Float(a), Number::Float(b)) = (left, right) else { return left == right };
        if !(a.is_finite() && b.is_finite()) {
            return a == b || (a.is_nan() && b.is_nan());
        }
        (a - b).abs() <= self.0 * (a.abs().max(b.abs()) + 0.01) + step
    }
}

/// An output on which two runs disagree.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// The output's name.
    pub output: String,
    /// The index of the first value that differs.
    pub index: usize,
    /// That value in each run, if the run has it.
    pub values: [Option<Number>; 2],
    /// How many values differ.
    pub count: usize,
    /// How many there are.
    pub total: usize,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { output, index, values, count, total } = self;
        let [left, right] = values.map(|value| value.map_or("nothing".into(), |v| v.to_string()));
        write!(f, "`{output}`: {count} of {total} values differ; ")?;
        write!(f, "value {index} is {left} against {right}")
    }
}

impl Outcome {
    /// Whether the run proves nothing, since every output still has its clear value or is NaN.
    pub fn is_blank(&self) -> bool {
        !self.outputs.values().any(|output| output.written)
    }

    /// The outputs on which this run and another disagree.
    pub fn differences(&self, other: &Self, tolerance: Tolerance) -> Vec<Difference> {
        self.stable_differences(other, tolerance, &[])
    }

    /// The same, without the values that rounding explains. `nudged` are runs of this same shader
    /// with [`Data::nudge`](crate::Data::nudge) set. A value is unstable if they move it at least
    /// a quarter as far as it is from the other run's.
    pub fn stable_differences(
        &self,
        other: &Self,
        tolerance: Tolerance,
        nudged: &[Self],
    ) -> Vec<Difference> {
        let names: BTreeSet<&String> = self.outputs.keys().chain(other.outputs.keys()).collect();
        let absent = Output::default();
        let compare = |name: &String| {
            let is_undefined = self.undefined.contains(name) || other.undefined.contains(name);
            let sides = match [self, other].map(|outcome| outcome.outputs.get(name)) {
                [Some(only), None] | [None, Some(only)]
                    if may_be_absent(name, only, is_undefined) =>
                {
                    return None;
                }
                sides => sides.map(|side| side.unwrap_or(&absent)),
            };
            let total = sides[0].values.len().max(sides[1].values.len());
            let at = |index: usize| sides.map(|side| side.values.get(index).copied());
            let is_unstable = |index: usize, own, other| {
                let mut moved =
                    nudged.iter().filter_map(|it| it.outputs.get(name)?.values.get(index));
                moved.any(|&moved| UNSTABLE * distance(own, moved) >= distance(own, other))
            };
            let stands_in = |side: usize, index, other: Number| {
                sides[side].undefined.contains(&index) && other.as_f64() == 0.0
            };
            let mut differing = (0..total).filter(|&index| match at(index) {
                [Some(left), Some(right)] => {
                    !(tolerance.allows(left, right, sides[0].step)
                        || stands_in(0, index, right)
                        || stands_in(1, index, left)
                        || is_unstable(index, left, right))
                }
                _ => true,
            });
            let index = differing.next()?;
            let count = 1 + differing.count();
            Some(Difference { output: name.clone(), index, values: at(index), count, total })
        };
        names.into_iter().filter_map(compare).collect()
    }
}

/// How many times further apart two runs may be than one is from itself when it is nudged.
const UNSTABLE: f64 = 4.0;

/// Never 0 between an integer and a float, and infinite between a number and NaN.
fn distance(left: Number, right: Number) -> f64 {
    let gap = match (left, right) {
        _ if Tolerance(0.0).allows(left, right, 0.0) => 0.0,
        (Number::Integer(a), Number::Integer(b)) => a.abs_diff(b) as f64,
        (Number::Float(a), Number::Float(b)) => (a - b).abs(),
        _ => f64::NAN,
    };
    if gap.is_nan() { f64::INFINITY } else { gap }
}

/// One bake may drop a resource that is never written, and Direct3D has no point size. It demands
/// attributes of every hit, which nothing may read if the source declares none. A Direct3D run
/// has a depth for every shader with no colour, and a Vulkan run only for one that discards.
fn may_be_absent(name: &str, output: &Output, is_undefined: bool) -> bool {
    let is_zero = || output.values.iter().all(|value| value.as_f64() == 0.0);
    !output.written
        || name == "PointSize"
        || (is_undefined && (is_zero() || ["attributes", DEPTH].contains(&name)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use Number::{Float, Integer};

    fn outcome(values: &[Number]) -> Outcome {
        let output = Output { values: values.to_vec(), written: true, ..Output::default() };
        Outcome { outputs: [("out".to_string(), output)].into(), ..Outcome::default() }
    }

    #[test]
    fn the_tolerance_covers_rounding_and_nothing_else() {
        for (left, right, agree) in [
            (Float(1000.0), Float(1000.9), true),
            (Float(1000.0), Float(1001.1), false),
            (Float(0.0), Float(9e-6), true),
            (Float(0.0), Float(2e-5), false),
            (Float(f64::NAN), Float(f64::NAN), true),
            (Float(f64::NAN), Float(0.0), false),
            (Float(f64::INFINITY), Float(1e38), false),
            (Integer(1_000_000), Integer(1_000_001), false),
            (Integer(1), Float(1.0), false),
        ] {
            let found = outcome(&[left]).differences(&outcome(&[right]), Tolerance::default());
            assert_eq!(found.is_empty(), agree, "{left} against {right}");
        }
    }

    #[test]
    fn only_zero_may_stand_for_an_output_that_is_never_written() {
        let undefined = Outcome { undefined: ["out".to_string()].into(), ..Outcome::default() };
        let count = |left: &Outcome, value| {
            left.differences(&outcome(&[Float(value)]), Tolerance::default()).len()
        };
        assert_eq!(count(&undefined, 0.0), 0);
        assert_eq!(count(&undefined, 1.0), 1);
        assert_eq!(count(&Outcome::default(), 0.0), 1);
    }

    #[test]
    fn only_a_value_that_moves_as_far_by_itself_is_unstable() {
        let own = outcome(&[Float(1.0), Float(1.0), Float(1.0)]);
        let other = outcome(&[Float(1.1), Float(1.1), Float(2.0)]);
        let nudged = [outcome(&[Float(1.0), Float(0.95), Float(1.05)])];
        let found = own.stable_differences(&other, Tolerance::default(), &nudged);
        assert_eq!((found[0].index, found[0].count), (0, 2));
    }

    #[test]
    fn a_lost_or_shorter_output_differs() {
        let whole = outcome(&[Integer(1), Integer(2)]);
        for (other, lost) in [(Outcome::default(), 2), (outcome(&[Integer(1)]), 1)] {
            assert_eq!(whole.differences(&other, Tolerance::default())[0].count, lost);
            assert_eq!(other.differences(&whole, Tolerance::default())[0].count, lost);
        }
    }
}
