//! Reads the fields of a bit stream, and keeps a token for each piece that it has read.

use std::ops::Range;

/// How a record's abbreviation stores one field.
#[derive(Clone, Copy)]
pub enum Encoding {
    Literal(u64),
    Fixed(u32),
    Chunks(u32),
    /// A length, and then that many fields of the encoding that comes next.
    Array,
}

/// How every field of a record with no abbreviation is stored.
pub const USUAL: Encoding = Encoding::Chunks(6);

pub struct Field {
    pub value: u64,
    /// Its tokens, if it is stored as [`USUAL`].
    pub usual: Option<Range<usize>>,
}

pub struct Bits<'a> {
    bytes: &'a [u8],
    pub position: usize,
    pub tokens: Vec<u8>,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0, tokens: Vec::with_capacity(2 * bytes.len()) }
    }

    /// Reads one to four bits, or six.
    #[inline]
    fn piece(&mut self, width: u32) -> Option<u64> {
        let end = self.position + width as usize;
        let pair = [*self.bytes.get(self.position / 8)?, *self.bytes.get((end - 1) / 8)?];
        let bits = (u16::from_le_bytes(pair) >> (self.position % 8)) as u8 & ((1 << width) - 1);
        self.position = end;
        self.tokens.push(1 << width | bits);
        Some(bits.into())
    }

    #[inline]
    pub fn fixed(&mut self, width: u32) -> Option<u64> {
        let (mut value, mut done) = (0, 0);
        while done < width {
            let piece = if width - done >= 6 { 6 } else { (width - done).min(4) };
            value |= self.piece(piece)?.checked_shl(done)?;
            done += piece;
        }
        Some(value)
    }

    /// Reads a number in chunks, each of which says in its top bit whether another follows.
    #[inline]
    pub fn chunks(&mut self, width: u32) -> Option<u64> {
        let (more, mut value, mut done) = (1 << (width - 1), 0, 0);
        loop {
            let chunk = self.fixed(width)?;
            value |= (chunk & (more - 1)).checked_shl(done)?;
            if chunk < more {
                return Some(value);
            }
            done += width - 1;
        }
    }

    pub fn align(&mut self) -> Option<u64> {
        self.fixed((self.position.next_multiple_of(32) - self.position) as u32)
    }

    /// Reads the definition of an abbreviation. DXIL has no use for LLVM's blobs.
    pub fn abbreviation(&mut self) -> Option<Vec<Encoding>> {
        const MAX_FIELDS: u64 = 64;
        let count = self.chunks(5).filter(|&count| count <= MAX_FIELDS)?;
        let encoding = |_| {
            if self.fixed(1)? == 1 {
                return self.chunks(8).map(Encoding::Literal);
            }
            match self.fixed(3)? {
                1 => Some(Encoding::Fixed(self.chunks(5).filter(|&it| it <= 64)? as u32)),
                2 => Some(Encoding::Chunks(
                    self.chunks(5).filter(|it| (2..=32).contains(it))? as u32
                )),
                3 => Some(Encoding::Array),
                4 => Some(Encoding::Fixed(6)),
                _ => None,
            }
        };
        (0..count).map(encoding).collect()
    }

    /// Reads a record's code and operands into `fields`.
    pub fn record(&mut self, encodings: &[Encoding], fields: &mut Vec<Field>) -> Option<()> {
        fields.clear();
        for (at, &encoding) in encodings.iter().enumerate() {
            if let Encoding::Array = encoding {
                // An element of no bits would let a short stream ask for endless work.
                let element = *encodings.get(at + 1)?;
                let (Encoding::Fixed(1..) | Encoding::Chunks(_)) = element else { return None };
                for _ in 0..self.chunks(6)? {
                    fields.push(self.field(element)?);
                }
                break;
            }
            fields.push(self.field(encoding)?);
        }
        Some(())
    }

    #[inline]
    fn field(&mut self, encoding: Encoding) -> Option<Field> {
        let start = self.tokens.len();
        let value = match encoding {
            Encoding::Literal(value) => value,
            Encoding::Fixed(width) => self.fixed(width)?,
            Encoding::Chunks(width) => self.chunks(width)?,
            Encoding::Array => return None,
        };
        let is_usual = matches!(encoding, Encoding::Chunks(6));
        Some(Field { value, usual: is_usual.then_some(start..self.tokens.len()) })
    }
}
