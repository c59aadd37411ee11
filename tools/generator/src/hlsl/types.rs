//! HLSL's numeric types, and their values on the CPU.
//!
//! Every value is an `i128`. A float counts in steps of 1 / [`ONE`], which loses nothing, since
//! each float type keeps to a grid so coarse that sums of four products are exact in that type.

use std::fmt;

pub const ONE: i128 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Unsigned,
    Signed,
    Float,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Scalar {
    pub kind: Kind,
    pub bits: u32,
}

pub const UINT: Scalar = Scalar { kind: Kind::Unsigned, bits: 32 };
pub const INT: Scalar = Scalar { kind: Kind::Signed, bits: 32 };
pub const FLOAT: Scalar = Scalar { kind: Kind::Float, bits: 32 };

/// Overloads that fold any number into 32 bits, as [`Scalar::word`] does.
pub const WORD_FUNCTIONS: &str = "\
uint word(uint16_t x) { return x; }
uint word(int16_t x) { return (int)x; }
uint word(uint x) { return x; }
uint word(int x) { return x; }
uint word(uint64_t x) { return (uint)x ^ (uint)(x >> 32) * 3u; }
uint word(int64_t x) { return word((uint64_t)x); }
uint word(half x) { return (int)(x * 2); }
uint word(float x) { return (int)(x * 8); }
uint word(double x) { return (int)(x * 1024); }
";

impl Scalar {
    pub fn is_float(self) -> bool {
        self.kind == Kind::Float
    }

    pub fn size(self) -> usize {
        self.bits as usize / 8
    }

    /// A float's grid: its steps in one, and its greatest magnitude.
    pub fn grid(self) -> (i128, i128) {
        match self.bits {
            16 => (2, 8),
            32 => (8, 64),
            _ => (1024, 1024),
        }
    }

    /// Brings a value into this type: an integer wraps, and a float is clamped and cut to the grid.
    pub fn fit(self, value: i128) -> i128 {
        let (spare, (steps, limit)) = (128 - self.bits, self.grid());
        match self.kind {
            Kind::Unsigned => ((value as u128) << spare >> spare) as i128,
            Kind::Signed => value << spare >> spare,
            Kind::Float => value.clamp(-limit * ONE, limit * ONE) / (ONE / steps) * (ONE / steps),
        }
    }

    pub fn word(self, value: i128) -> u32 {
        match (self.kind, self.bits) {
            (Kind::Float, _) => (value * self.grid().0 / ONE) as u32,
            (_, 64) => value as u32 ^ ((value >> 32) as u32).wrapping_mul(3),
            _ => value as u32,
        }
    }

    pub fn random(self, random: &mut fastrand::Rng) -> i128 {
        let limit = self.grid().1 * ONE;
        self.fit(if self.is_float() { random.i128(-limit..=limit) } else { random.i128(..) })
    }

    /// A literal has no width of its own in HLSL, so each is cast.
    pub fn literal(self, value: i128) -> String {
        match (self.kind, self.bits) {
            (Kind::Float, _) => format!("{self}({:?})", value as f64 / ONE as f64),
            (_, 64) => format!("{self}({:#x}ull)", value as u64),
            (Kind::Unsigned, 32) => format!("{value}u"),
            _ => format!("{self}({value})"),
        }
    }

    pub fn encode(self, value: i128) -> Vec<u8> {
        let float = value as f64 / ONE as f64;
        let bits = match (self.kind, self.bits) {
            (Kind::Float, 16) => half::f16::from_f64(float).to_bits().into(),
            (Kind::Float, 32) => (float as f32).to_bits().into(),
            (Kind::Float, _) => float.to_bits(),
            _ => value as u64,
        };
        bits.to_le_bytes()[..self.size()].to_vec()
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind, self.bits) {
            (Kind::Float, 16) => f.write_str("half"),
            (Kind::Float, 32) => f.write_str("float"),
            (Kind::Float, _) => f.write_str("double"),
            (Kind::Signed, 32) => f.write_str("int"),
            (Kind::Unsigned, 32) => f.write_str("uint"),
            (Kind::Signed, bits) => write!(f, "int{bits}_t"),
            (Kind::Unsigned, bits) => write!(f, "uint{bits}_t"),
        }
    }
}

/// A matrix has several rows, a vector has one, and a scalar has one column too.
#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub scalar: Scalar,
    pub rows: usize,
    pub columns: usize,
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::vector(scalar, 1)
    }
}

impl Type {
    pub fn vector(scalar: Scalar, columns: usize) -> Self {
        Self { scalar, rows: 1, columns }
    }

    pub fn count(self) -> usize {
        self.rows * self.columns
    }

    pub fn is_matrix(self) -> bool {
        self.rows > 1
    }

    /// The same shape, of other numbers.
    pub fn of(self, scalar: Scalar) -> Self {
        Self { scalar, ..self }
    }

    pub fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, ..self }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { scalar, rows: 1, columns: 1 } => write!(f, "{scalar}"),
            Self { scalar, rows: 1, columns } => write!(f, "{scalar}{columns}"),
            Self { scalar, rows, columns } => write!(f, "{scalar}{rows}x{columns}"),
        }
    }
}
