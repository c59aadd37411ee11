//! The formats of a test's buffers, and the numbers that its YAML writes for them.

use std::fmt;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::{self, Deserializer, SeqAccess};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub enum Format {
    Hex8,
    Hex16,
    Hex32,
    Hex64,
    UInt16,
    UInt32,
    UInt64,
    Int16,
    Int32,
    Int64,
    Float16,
    Float32,
    Float64,
    Depth32,
    Bool,
}

impl Format {
    pub fn size(self) -> usize {
        match self {
            Self::Hex8 => 1,
            Self::Hex16 | Self::UInt16 | Self::Int16 | Self::Float16 => 2,
            Self::Hex64 | Self::UInt64 | Self::Int64 | Self::Float64 => 8,
            _ => 4,
        }
    }

    /// The bytes of a number, or of a list of them. A half is written as its bits.
    pub fn bytes(self, written: &Written) -> Result<Vec<u8>> {
        let text = match written {
            Written::Number(text) => text,
            Written::List(all) => {
                return Ok(all
                    .iter()
                    .map(|it| self.bytes(it))
                    .collect::<Result<Vec<_>>>()?
                    .concat());
            }
        };
        let float = || text.parse().ok().or_else(|| hexf_parse::parse_hexf64(text, false).ok());
        let bits = match self {
            Self::Float32 | Self::Depth32 => float().map(|it| narrow(it).to_bits().into()),
            Self::Float64 => float().map(f64::to_bits),
            _ => match text.strip_prefix("0X") {
                Some(digits) => u64::from_str_radix(digits, 16).ok(),
                None => text.parse::<i128>().ok().map(|it| it as u64),
            },
        };
        let bits = bits.with_context(|| format!("`{text}` is no {self:?}"))?;
        Ok(bits.to_le_bytes()[..self.size()].to_vec())
    }

    /// The bits of each number in a buffer.
    pub fn words(self, bytes: &[u8]) -> impl Iterator<Item = u64> {
        let word = |chunk: &[u8]| chunk.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        bytes.chunks(self.size()).map(word)
    }

    pub fn float(self, bits: u64) -> Option<f64> {
        match self {
            Self::Float16 => Some(half::f16::from_bits(bits as u16).into()),
            Self::Float32 | Self::Depth32 => Some(f32::from_bits(bits as u32).into()),
            Self::Float64 => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    /// A number as the suite's own runner prints it.
    pub fn text(self, bits: u64) -> String {
        let spare = 64 - 8 * self.size();
        match (self, self.float(bits)) {
            (Self::Int16 | Self::Int32 | Self::Int64, _) => {
                ((bits << spare) as i64 >> spare).to_string()
            }
            (Self::UInt16 | Self::UInt32 | Self::UInt64 | Self::Bool, _) => bits.to_string(),
            (Self::Float16, _) | (_, None) => format!("0x{bits:X}"),
            (_, Some(value)) => six_digits(value),
        }
    }
}

/// A cast need not keep the sign of a NaN.
fn narrow(value: f64) -> f32 {
    (value as f32).copysign(if value.is_sign_negative() { -1.0 } else { 1.0 })
}

/// C's `%g`.
fn six_digits(value: f64) -> String {
    let trim = |text: &str| match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_string(),
        false => text.into(),
    };
    let scientific = format!("{value:.5e}");
    let parts = scientific.split_once('e').and_then(|(a, b)| Some((a, b.parse::<i32>().ok()?)));
    match parts {
        Some((_, power @ -4..6)) => trim(&format!("{value:.*}", (5 - power) as usize)),
        Some((digits, power)) => format!("{}e{power:+03}", trim(digits)),
        None => scientific.to_lowercase(),
    }
}

/// A number stays text until its buffer's format is known.
#[derive(Clone)]
pub enum Written {
    Number(String),
    List(Vec<Written>),
}

impl<'de> Deserialize<'de> for Written {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Visitor)
    }
}

struct Visitor;

impl<'de> de::Visitor<'de> for Visitor {
    type Value = Written;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, or a list of them")
    }

    fn visit_bool<E>(self, value: bool) -> Result<Written, E> {
        Ok(Written::Number(u8::from(value).to_string()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Written, E> {
        Ok(Written::Number(value.to_string()))
    }

    /// Only a number with a minus sign comes here, and a float's `-0` must keep it.
    fn visit_i64<E>(self, value: i64) -> Result<Written, E> {
        Ok(Written::Number(format!("-{}", value.unsigned_abs())))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Written, E> {
        Ok(Written::Number(format!("{value:?}")))
    }

    fn visit_str<E>(self, text: &str) -> Result<Written, E> {
        Ok(Written::Number(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Written, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(list)).map(Written::List)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(format: Format, yaml: &str) -> Vec<u64> {
        format.words(&format.bytes(&serde_norway::from_str(yaml).unwrap()).unwrap()).collect()
    }

    #[test]
    fn numbers_keep_their_bits() {
        assert_eq!(
            words(Format::Float32, "[0, -0, -inf, -nan, 0x1.8p1, 1.4013e-45]"),
            [0, 0x8000_0000, 0xff80_0000, 0xffc0_0000, 0x4040_0000, 1]
        );
        assert_eq!(words(Format::Float16, "[0x3c00]"), [0x3c00]);
        assert_eq!(words(Format::Int16, "[-2]"), [0xfffe]);
        assert_eq!(words(Format::Hex64, "[0xFFFFFFFFFFFFFFFF]"), [u64::MAX]);
    }

    #[test]
    fn floats_are_printed_as_c_does() {
        let texts = [0.0, 12.0, 100.0, 5.400_000_1, 1e6, -1.5e-5, f64::INFINITY].map(six_digits);
        assert_eq!(texts, ["0", "12", "100", "5.4", "1e+06", "-1.5e-05", "inf"]);
    }
}
