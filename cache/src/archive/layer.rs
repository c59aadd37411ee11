//! Reads the tables of one archive or patch file. `None` means that the file is damaged, and
//! `Some(None)` that a search found nothing.

use std::cmp::Ordering;
use std::fs::File;
use std::ops::Range;
use std::path::Path;

use memmap2::Mmap;

use super::pages::{Bytes, Pages, Span, little_endian};
use crate::Error;
use crate::format::Hash;
use crate::format::archive::{
    BlobHeader, DIRECTORY_ITEM_SIZE, Format, Head, MAX_DICTIONARIES, MAX_RECORD_SIZE, MAX_SECTIONS,
    MAX_SHARED_SHAPE_SIZE, Record, Row, Shape,
};
use crate::format::index::{VariantNumber, axes_are_valid};

/// An archive or a patch.
pub struct Layer {
    pub pages: Pages,
    pub tables: Tables,
}

#[derive(Default)]
pub struct Tables {
    pub base: Option<Hash>,
    /// Each dictionary's kind (a target's name, or "reflection") and address.
    pub dictionaries: Vec<(String, u64)>,
    pub data: Span,
    record_ends: Span,
    records: Span,
    widths: [u8; 4],
    rows: Span,
}

impl Tables {
    fn read(pages: &Pages) -> Option<Self> {
        let (body, mut tables) = (pages.body(), Self::default());
        let count = pages.number(body, 0, 4).filter(|&count| count <= MAX_SECTIONS)?;
        let directory = pages.read(body.part(4, count * DIRECTORY_ITEM_SIZE)?)?;
        for item in directory.chunks(DIRECTORY_ITEM_SIZE as usize) {
            let section = body.part(little_endian(&item[4..12]), little_endian(&item[12..]))?;
            let small = || pages.read(Some(section).filter(|it| it.length <= 1024)?);
            match &item[..4] {
                b"BASE" => tables.base = Some(small()?.try_into().ok()?),
                b"DICT" => tables.dictionaries = postcard::from_bytes(small()?).ok()?,
                b"DATA" => tables.data = section,
                b"ENTR" => {
                    tables.record_ends = section.part(4, 4 * pages.number(section, 0, 4)?)?;
                    tables.records = section.after(4 + tables.record_ends.length)?;
                }
                b"ROWS" => {
                    tables.widths = pages.read(section.part(0, 4)?)?.try_into().ok()?;
                    tables.rows = section.after(4)?;
                }
                [b'a'..=b'z', ..] => {}
                _ => return None,
            }
        }
        let has_rows = matches!(tables.widths, [0..=16, 1..=8, 0..=8, 0..=8]);
        (has_rows && tables.dictionaries.len() <= MAX_DICTIONARIES).then_some(tables)
    }
}

impl Layer {
    #[allow(unsafe_code)]
    pub fn map(path: &Path) -> Result<Self, Error> {
        // SAFETY: the file must not change while it is mapped. bake only ever replaces an archive by
        // a rename, and `Library::open` asks the same of others.
        let mapped = File::open(path).and_then(|file| unsafe { Mmap::map(&file) });
        Self::new(Box::new(mapped.map_err(Error::io(path))?), path)
    }

    pub fn in_memory(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self, Error> {
        Self::new(Box::new(bytes), "the file in memory".as_ref())
    }

    fn new(bytes: Bytes, path: &Path) -> Result<Self, Error> {
        let pages = Pages::new(bytes, path.into())?;
        let tables = Tables::read(&pages).ok_or_else(|| pages.damaged())?;
        Ok(Self { pages, tables })
    }

    /// The error for a file whose base is not open, or that has no base to be mounted on.
    pub fn base_error(&self) -> Error {
        let path = self.pages.path.clone();
        if self.tables.base.is_some() {
            Error::WrongBase { path }
        } else {
            Error::NotAPatch { path }
        }
    }

    pub fn record_numbers(&self) -> Range<u64> {
        0..self.tables.record_ends.length / 4
    }

    fn record_bytes(&self, number: u64) -> Option<&[u8]> {
        let end_of = |number| self.pages.number(self.tables.record_ends, 4 * number, 4);
        let start = number.checked_sub(1).map_or(Some(0), end_of)?;
        let length = end_of(number)?.checked_sub(start).filter(|&it| it <= MAX_RECORD_SIZE)?;
        self.pages.read(self.tables.records.part(start, length)?)
    }

    /// A record's shader and entry point.
    pub fn names(&self, number: u64) -> Option<(&str, &str)> {
        postcard::from_bytes(self.record_bytes(number)?).ok()
    }

    pub fn record(&self, names: (&str, &str)) -> Option<Option<Record<'_>>> {
        let found = search(self.record_numbers(), |number| Some(self.names(number)?.cmp(&names)))?;
        let Some(number) = found else { return Some(None) };
        let record = self.parse(self.record_bytes(number)?)?;
        let rows: u64 = record.targets.iter().map(|&(_, count)| u64::from(count)).sum();
        let fits = record.first_row.checked_add(rows)? <= self.tables.rows.length / self.row_size();
        (fits && axes_are_valid(&record.axes)).then_some(Some(record))
    }

    fn parse<'a>(&'a self, bytes: &'a [u8]) -> Option<Record<'a>> {
        if self.pages.format == Format::One {
            return postcard::from_bytes(bytes).ok();
        }
        let (Head { name, entry, inherits, first_row, rows, shape }, rest) =
            postcard::take_from_bytes(bytes).ok()?;
        let shape = match shape {
            None => rest,
            Some((start, size @ ..=MAX_SHARED_SHAPE_SIZE)) => {
                self.pages.read(self.tables.records.part(start.into(), size.into())?)?
            }
            Some(_) => return None,
        };
        let Shape { axes, targets } = postcard::from_bytes(shape).ok()?;
        let targets =
            (targets.len() == rows.len()).then(|| targets.into_iter().zip(rows).collect())?;
        Some(Record { name, entry, axes, inherits, first_row, targets })
    }

    fn row_size(&self) -> u64 {
        self.tables.widths.into_iter().map(u64::from).sum()
    }

    /// A row, and its variant.
    pub fn row(&self, number: u64) -> Option<(VariantNumber, Row)> {
        let size = self.row_size();
        let [variant_width, widths @ ..] = self.tables.widths;
        let row = self.pages.read(self.tables.rows.part(number * size, size)?)?;
        let (variant, mut bytes) = row.split_at(variant_width.into());
        let columns = widths.map(|width| {
            let (column, rest) = bytes.split_at(width.into());
            bytes = rest;
            little_endian(column)
        });
        let variant =
            variant.iter().rfold(0, |number, &byte| number << 8 | VariantNumber::from(byte));
        Some((variant, Row::from_columns(columns)))
    }

    pub fn row_of(&self, rows: Range<u64>, variant: VariantNumber) -> Option<Option<Row>> {
        match search(rows, |number| Some(self.row(number)?.0.cmp(&variant)))? {
            Some(number) => Some(Some(self.row(number)?.1)),
            None => Some(None),
        }
    }

    /// The blob that starts `offset` bytes into the data, as it is stored.
    pub fn blob(&self, offset: u64) -> Option<(BlobHeader, &[u8])> {
        let rest = self.tables.data.after(offset)?;
        let start = self.pages.read(rest.part(0, rest.length.min(BlobHeader::MAX_SIZE))?)?;
        let (header, after) = BlobHeader::read(start, self.pages.format)?;
        let stored = rest.part((start.len() - after.len()) as u64, header.stored_size.into())?;
        Some((header, self.pages.read(stored)?))
    }
}

/// A binary search whose comparison can fail.
fn search(mut range: Range<u64>, order: impl Fn(u64) -> Option<Ordering>) -> Option<Option<u64>> {
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        match order(middle)? {
            Ordering::Less => range.start = middle + 1,
            Ordering::Greater => range.end = middle,
            Ordering::Equal => return Some(Some(middle)),
        }
    }
    Some(None)
}
