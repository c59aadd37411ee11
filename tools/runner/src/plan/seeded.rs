//! Values that depend only on the seed and on what the source declares, never on a place.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::Planner;
use crate::number::{Encoding, Kind, Number};

pub struct Seeded {
    pub random: fastrand::Rng,
    any_sign: bool,
    largest_integer: u8,
    /// Chooses how each float moves, if they are to be nudged.
    nudges: Option<fastrand::Rng>,
}

impl Planner<'_> {
    /// Any integer may index an array of resources, and past its end a driver may crash.
    pub(super) fn seeded(&self, identity: impl Hash) -> Seeded {
        let lengths = self.reflection.resources.iter().filter_map(|it| it.count.fixed());
        let shortest = lengths.filter(|&length| length > 1).fold(4, u32::min);
        let nudge = self.data.nudge;
        let nudges = (nudge != 0).then(|| Seeded::new(nudge, &identity).random);
        Seeded {
            largest_integer: shortest as u8 - 1,
            nudges,
            ..Seeded::new(self.data.seed, identity)
        }
    }
}

impl Seeded {
    pub fn new(seed: u64, identity: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        (seed, identity).hash(&mut hasher);
        Self {
            random: fastrand::Rng::with_seed(hasher.finish()),
            any_sign: seed % 2 == 1,
            largest_integer: 3,
            nudges: None,
        }
    }

    /// Integers are tiny, since they are mostly counts and indices. Floats are below 1 and away
    /// from 0, which suits colours, coordinates, weights and divisors.
    pub fn number(&mut self, encoding: Encoding) -> Number {
        match encoding.kind {
            Kind::Bool => Number::Integer(self.random.bool().into()),
            Kind::Signed | Kind::Unsigned => Number::Integer(
                self.random.u8(u8::from(!self.any_sign)..=self.largest_integer).into(),
            ),
            _ => {
                let size = 0.05 + 0.95 * self.random.f64();
                let negative = self.random.u8(0..4) == 0 && self.any_sign;
                self.float(if negative { -size } else { size })
            }
        }
    }

    /// An element of a matrix that is near the identity, so invertible, but not symmetric.
    pub fn matrix_element(&mut self, diagonal: bool) -> Number {
        let value = f64::from(u8::from(diagonal)) + 0.4 * (self.random.f64() - 0.5);
        self.float(value)
    }

    fn float(&mut self, value: f64) -> Number {
        let mut bits = (value as f32).to_bits();
        if let Some(nudges) = &mut self.nudges {
            let sign = if nudges.bool() { 1 } else { -1 };
            bits = bits.saturating_add_signed(sign * nudges.i32(1..=4));
        }
        Number::Float(f32::from_bits(bits).into())
    }
}

/// The numbers that a data file gives, repeated for ever.
pub struct Given<'a>(std::iter::Cycle<std::slice::Iter<'a, Number>>);

impl<'a> Given<'a> {
    pub fn new(numbers: &'a [Number]) -> Self {
        Self(numbers.iter().cycle())
    }

    /// The next number, or `seeded` if none was given.
    pub fn or(&mut self, seeded: Number) -> Number {
        self.0.next().copied().unwrap_or(seeded)
    }
}
