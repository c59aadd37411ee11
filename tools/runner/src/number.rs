//! Numbers, and the ways in which buffers and texels hold them.

use std::fmt;

use bake_interface::Scalar;
use half::f16;
use serde::{Deserialize, Serialize};

/// A value that goes into a shader or comes out of it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "Written", try_from = "Written")]
pub enum Number {
    /// A signed or unsigned integer of up to 64 bits.
    Integer(i128),
    /// A float of any width, or a normalised channel.
    Float(f64),
}

impl Number {
    /// Its value, rounded if it is an integer of more than 53 bits.
    pub fn as_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

/// JSON has no NaN or infinity, so those are strings.
#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a number or a boolean")]
enum Written {
    Signed(i64),
    Unsigned(u64),
    Float(f64),
    Bool(bool),
    Text(String),
}

impl From<Number> for Written {
    fn from(number: Number) -> Self {
        match number {
            Number::Integer(value) if value < 0 => Self::Signed(value as i64),
            Number::Integer(value) => Self::Unsigned(value as u64),
            Number::Float(value) if value.is_finite() => Self::Float(value),
            Number::Float(value) => Self::Text(value.to_string()),
        }
    }
}

impl TryFrom<Written> for Number {
    type Error = std::num::ParseFloatError;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        Ok(match written {
            Written::Signed(value) => Self::Integer(value.into()),
            Written::Unsigned(value) => Self::Integer(value.into()),
            Written::Bool(value) => Self::Integer(value.into()),
            Written::Float(value) => Self::Float(value),
            Written::Text(text) => Self::Float(text.parse()?),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Float,
    Signed,
    Unsigned,
    Bool,
    Unorm,
    Snorm,
}

/// How one number is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Encoding {
    pub kind: Kind,
    pub size: usize,
}

impl From<Scalar> for Encoding {
    fn from(scalar: Scalar) -> Self {
        let kind = match scalar {
            Scalar::Bool => Kind::Bool,
            Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 => Kind::Signed,
            Scalar::F16 | Scalar::F32 | Scalar::F64 => Kind::Float,
            _ => Kind::Unsigned,
        };
        Self { kind, size: scalar.size() as usize }
    }
}

impl Encoding {
    pub const F32: Self = Self { kind: Kind::Float, size: 4 };
    pub const U32: Self = Self { kind: Kind::Unsigned, size: 4 };

    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Signed | Kind::Unsigned | Kind::Bool)
    }

    /// How far apart rounding to this encoding may put two values that were nearly the same.
    pub fn step(self) -> f64 {
        match self.kind {
            Kind::Unorm | Kind::Snorm => 1.0 / self.normalised_one(),
            _ => 0.0,
        }
    }

    fn normalised_one(self) -> f64 {
        let bits = 8 * self.size as i32 - i32::from(self.kind == Kind::Snorm);
        2f64.powi(bits) - 1.0
    }

    pub fn bits(self, number: Number) -> u64 {
        let value = number.as_f64();
        let bits = match (self.kind, self.size, number) {
            (Kind::Float, 2, _) => f16::from_f64(value).to_bits().into(),
            (Kind::Float, 4, _) => (value as f32).to_bits().into(),
            (Kind::Float, ..) => value.to_bits(),
            (Kind::Unorm, ..) => (value.clamp(0.0, 1.0) * self.normalised_one()).round() as u64,
            (Kind::Snorm, ..) => {
                (value.clamp(-1.0, 1.0) * self.normalised_one()).round() as i64 as u64
            }
            (.., Number::Integer(integer)) => integer as u64,
            (.., Number::Float(_)) => value as i128 as u64,
        };
        bits & (u64::MAX >> (64 - 8 * self.size))
    }

    pub fn write(self, number: Number, bytes: &mut [u8]) {
        bytes[..self.size].copy_from_slice(&self.bits(number).to_le_bytes()[..self.size]);
    }

    pub fn read(self, bytes: &[u8]) -> Number {
        let mut padded = [0; 8];
        padded[..self.size].copy_from_slice(&bytes[..self.size]);
        let bits = u64::from_le_bytes(padded);
        let spare = 64 - 8 * self.size;
        let signed = (bits << spare) as i64 >> spare;
        match (self.kind, self.size) {
            (Kind::Float, 2) => Number::Float(f16::from_bits(bits as u16).into()),
            (Kind::Float, 4) => Number::Float(f32::from_bits(bits as u32).into()),
            (Kind::Float, _) => Number::Float(f64::from_bits(bits)),
            (Kind::Unorm, _) => Number::Float(bits as f64 / self.normalised_one()),
            (Kind::Snorm, _) => Number::Float((signed as f64 / self.normalised_one()).max(-1.0)),
            (Kind::Signed, _) => Number::Integer(signed.into()),
            (Kind::Unsigned | Kind::Bool, _) => Number::Integer(bits.into()),
        }
    }
}

/// One number's place in a buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cell {
    pub offset: usize,
    pub encoding: Encoding,
}

impl Cell {
    pub fn range(self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.encoding.size
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encodings_match_their_definitions() {
        for (kind, size, number, bits) in [
            (Kind::Float, 2, Number::Float(-2.0), 0xc000),
            (Kind::Float, 4, Number::Float(1.0), 0x3f80_0000),
            (Kind::Signed, 2, Number::Integer(-2), 0xfffe),
            (Kind::Unsigned, 8, Number::Integer(u64::MAX.into()), u64::MAX),
            (Kind::Unorm, 1, Number::Float(0.2), 51),
            (Kind::Snorm, 1, Number::Float(-1.0), 0x81),
        ] {
            let encoding = Encoding { kind, size };
            assert_eq!(encoding.bits(number), bits, "{encoding:?}");
            assert_eq!(encoding.read(&bits.to_le_bytes()), number, "{encoding:?}");
        }
    }

    #[test]
    fn json_keeps_infinity_and_the_kind_of_number() {
        let numbers = [Number::Float(f64::NEG_INFINITY), Number::Float(1.0), Number::Integer(1)];
        let text = serde_json::to_string(&numbers).unwrap();
        assert_eq!(serde_json::from_str::<[Number; 3]>(&text).unwrap(), numbers);
    }
}
