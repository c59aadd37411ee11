//! LLVM's bitstream: nested blocks of records, which abbreviations may pack.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::read::error::{OrDamaged, Result, damaged};

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;

const INFO_BLOCK: u64 = 0;
const SET_BLOCK_ID: u64 = 1;

const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// Fields that take no bits would let a few bytes stand for any amount of work.
const MAX_ABBREVIATION: u64 = 64;

#[derive(Clone, Copy)]
enum Field {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    /// A count, and then that many of the next field.
    Array,
    Char6,
}

type Abbreviation = Rc<[Field]>;

pub enum Item {
    /// The start of a block, which the caller must enter or skip.
    Block(u64),
    /// A record's code. Its fields are in [`Stream::fields`].
    Record(u64),
}

struct Scope {
    width: u32,
    abbreviations: Vec<Abbreviation>,
}

pub struct Stream<'a> {
    bytes: &'a [u8],
    bit: usize,
    scope: Scope,
    outer: Vec<Scope>,
    /// The abbreviations that every block with some id starts with.
    shared: FxHashMap<u64, Vec<Abbreviation>>,
    pub fields: Vec<u64>,
}

impl<'a> Stream<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        let bytes = bytes.strip_prefix(b"BC\xC0\xDE").or_damaged("the start of the bitcode")?;
        let (outer, shared, fields) = Default::default();
        let scope = Scope { width: 2, abbreviations: Vec::new() };
        Ok(Self { bytes, bit: 0, scope, outer, shared, fields })
    }

    /// `width` is at most 32.
    fn fixed(&mut self, width: u32) -> Result<u64> {
        let (start, shift) = (self.bit / 8, self.bit % 8);
        self.bit += width as usize;
        let rest = self.bytes.get(start..).filter(|_| self.bit <= 8 * self.bytes.len());
        let rest = rest.or_damaged("the end of the bitcode")?;
        let word = match rest.first_chunk() {
            Some(&word) => u64::from_le_bytes(word),
            None => rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        Ok(word >> shift & ((1 << width) - 1))
    }

    fn variable(&mut self, width: u32) -> Result<u64> {
        let (more, mut number) = (1 << (width - 1), 0);
        for shift in (0..64).step_by(width as usize - 1) {
            let chunk = self.fixed(width)?;
            number |= (chunk & !more) << shift;
            if chunk & more == 0 {
                return Ok(number);
            }
        }
        damaged("a number")
    }

    fn align(&mut self) {
        self.bit = self.bit.next_multiple_of(32);
    }

    /// The next item of the current block, or `None` once that has ended.
    pub fn next(&mut self) -> Result<Option<Item>> {
        loop {
            match self.fixed(self.scope.width)? {
                ENTER_BLOCK => match self.variable(8)? {
                    INFO_BLOCK => self.read_info()?,
                    id => return Ok(Some(Item::Block(id))),
                },
                DEFINE_ABBREVIATION => {
                    let abbreviation = self.abbreviation()?;
                    self.scope.abbreviations.push(abbreviation);
                }
                END_BLOCK => return self.leave().map(|()| None),
                kind => return self.record(kind).map(|code| Some(Item::Record(code))),
            }
        }
    }

    /// The next record's code, in a block whose inner blocks do not matter.
    pub fn next_record(&mut self) -> Result<Option<u64>> {
        loop {
            match self.next()? {
                Some(Item::Block(_)) => self.skip()?,
                Some(Item::Record(code)) => return Ok(Some(code)),
                None => return Ok(None),
            }
        }
    }

    /// The width of the block's abbreviation ids, and its length in words.
    fn header(&mut self) -> Result<(u64, u64)> {
        let width = self.variable(4)?;
        self.align();
        Ok((width, self.fixed(32)?))
    }

    pub fn enter(&mut self, id: u64) -> Result<()> {
        let (width @ 2..=32, _) = self.header()? else { return damaged("a block's header") };
        let abbreviations = self.shared.get(&id).cloned().unwrap_or_default();
        let inner = Scope { width: width as u32, abbreviations };
        self.outer.push(std::mem::replace(&mut self.scope, inner));
        Ok(())
    }

    pub fn skip(&mut self) -> Result<()> {
        let (_, words) = self.header()?;
        self.bit = self.bit.saturating_add(32 * words as usize).min(8 * self.bytes.len());
        Ok(())
    }

    fn leave(&mut self) -> Result<()> {
        self.align();
        self.scope = self.outer.pop().or_damaged("the end of a block")?;
        Ok(())
    }

    fn read_info(&mut self) -> Result<()> {
        self.enter(INFO_BLOCK)?;
        let mut id = 0;
        loop {
            match self.fixed(self.scope.width)? {
                END_BLOCK => return self.leave(),
                DEFINE_ABBREVIATION => {
                    let abbreviation = self.abbreviation()?;
                    let list = self.shared.entry(id).or_default();
                    if list.len() as u64 == MAX_ABBREVIATION {
                        return damaged("the abbreviations");
                    }
                    list.push(abbreviation);
                }
                kind if self.record(kind)? == SET_BLOCK_ID => id = self.field(0)?,
                _ => {}
            }
        }
    }

    fn abbreviation(&mut self) -> Result<Abbreviation> {
        let count @ 1..=MAX_ABBREVIATION = self.variable(5)? else {
            return damaged("an abbreviation");
        };
        let field = |_| {
            if self.fixed(1)? == 1 {
                return self.variable(8).map(Field::Literal);
            }
            Ok(match self.fixed(3)? {
                kind @ (1 | 2) => match (kind, self.variable(5)?) {
                    (_, 0) => Field::Literal(0),
                    (1, width @ ..=32) => Field::Fixed(width as u32),
                    (2, width @ 2..=32) => Field::Variable(width as u32),
                    _ => return damaged("a field's width"),
                },
                3 => Field::Array,
                4 => Field::Char6,
                _ => return damaged("a field's encoding"),
            })
        };
        (0..count).map(field).collect()
    }

    fn record(&mut self, kind: u64) -> Result<u64> {
        self.fields.clear();
        if kind == UNABBREVIATED {
            let code = self.variable(6)?;
            return self.array(Field::Variable(6)).map(|()| code);
        }
        let known = self.scope.abbreviations.get((kind as usize).wrapping_sub(4));
        let abbreviation = known.or_damaged("a record's abbreviation")?.clone();
        let code = self.scalar(abbreviation[0])?;
        let mut fields = abbreviation[1..].iter();
        while let Some(&field) = fields.next() {
            match field {
                Field::Array => self.array(*fields.next().or_damaged("an array's element")?)?,
                _ => {
                    let number = self.scalar(field)?;
                    self.fields.push(number);
                }
            }
        }
        Ok(code)
    }

    fn array(&mut self, element: Field) -> Result<()> {
        let count = self.variable(6)?;
        if matches!(element, Field::Literal(_)) && count > MAX_ABBREVIATION {
            return damaged("an array");
        }
        for _ in 0..count {
            let number = self.scalar(element)?;
            self.fields.push(number);
        }
        Ok(())
    }

    fn scalar(&mut self, field: Field) -> Result<u64> {
        match field {
            Field::Literal(number) => Ok(number),
            Field::Fixed(width) => self.fixed(width),
            Field::Variable(width) => self.variable(width),
            Field::Char6 => Ok(CHAR6[self.fixed(6)? as usize].into()),
            Field::Array => damaged("an array"),
        }
    }

    pub fn field(&self, index: usize) -> Result<u64> {
        self.fields.get(index).copied().or_damaged("a record's field")
    }

    /// The record's fields from `start` on, as text.
    pub fn text(&self, start: usize) -> String {
        let bytes = Vec::from_iter(self.fields.iter().skip(start).map(|&byte| byte as u8));
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// Undoes the encoding that keeps a number's sign in its lowest bit.
pub fn signed(field: u64) -> u64 {
    match field {
        1 => 1 << 63,
        _ if field & 1 == 1 => (field >> 1).wrapping_neg(),
        _ => field >> 1,
    }
}
