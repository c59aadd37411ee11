//! Puts the tables and the blobs into a file.

use std::collections::HashMap;
use std::io;

use super::blobs::DataSection;
use super::{Axis, DraftRecord, Hash};
use crate::format::archive::{
    DIRECTORY_ITEM_SIZE, Format, Head, MAGIC, MAX_RECORD_SIZE, MAX_SHARED_SHAPE_SIZE, PAGE_SIZE,
    Record, Shape, page_check, serialised,
};
use crate::format::header_of_version;
use crate::format::index::{VariantNumber, variant_count};

pub fn write(
    drafts: &[DraftRecord],
    data: DataSection,
    base: Option<Hash>,
    format: Format,
) -> io::Result<Vec<u8>> {
    let first = match base {
        Some(id) => (b"BASE", id.into()),
        None => (b"DICT", serialised(&data.dictionaries)),
    };
    let sections = [
        first,
        (b"ENTR", records(drafts, format)?),
        (b"ROWS", rows(drafts, &data)),
        (b"DATA", data.bytes),
    ];

    let mut body = Vec::from((sections.len() as u32).to_le_bytes());
    let mut offset = 4 + sections.len() as u64 * DIRECTORY_ITEM_SIZE;
    for (tag, section) in &sections {
        let length = section.len() as u64;
        body.extend([&tag[..], &offset.to_le_bytes(), &length.to_le_bytes()].concat());
        offset += length;
    }
    sections.into_iter().for_each(|(_, section)| body.extend(section));
    Ok(seal(&body, format as u16))
}

/// The file that holds `body`, with its checksums and a header of this major version.
pub fn seal(body: &[u8], version: u16) -> Vec<u8> {
    let id = blake3::hash(body).into();
    let pages = body.chunks(PAGE_SIZE).enumerate();
    let checks = Vec::from_iter(pages.flat_map(|(number, page)| page_check(&id, number, page)));
    let header = header_of_version(MAGIC, version);
    [&header, &id[..], &(body.len() as u64).to_le_bytes(), body, &checks].concat()
}

fn records(drafts: &[DraftRecord], format: Format) -> io::Result<Vec<u8>> {
    let mut ends = Vec::from((drafts.len() as u32).to_le_bytes());
    let (mut records, mut first_row, mut shapes) = (Vec::new(), 0, HashMap::new());
    for &DraftRecord { name, entry, axes, inherits, ref targets } in drafts {
        let axes = axes.iter().map(|Axis { name, values }| Axis {
            name: name.as_str(),
            values: values.iter().map(String::as_str).collect(),
        });
        let targets = targets.iter().map(|(target, rows)| (*target, rows.len() as u32)).collect();
        let record = Record { name, entry, axes: axes.collect(), inherits, first_row, targets };
        first_row += record.targets.iter().map(|&(_, count)| u64::from(count)).sum::<u64>();
        let record = match format {
            Format::One => in_format_1(&record)?,
            Format::Two => in_format_2(record, records.len(), &mut shapes),
        };
        if record.len() as u64 > MAX_RECORD_SIZE {
            let message = format!("the names of {name}'s axes and values pass the limit of 1 MiB");
            return Err(io::Error::other(message));
        }
        records.extend(record);
        ends.extend(u32::try_from(records.len()).map_err(io::Error::other)?.to_le_bytes());
    }
    Ok([ends, records].concat())
}

fn in_format_1(record: &Record) -> io::Result<Vec<u8>> {
    if variant_count(&record.axes).is_none_or(|count| count > u32::MAX.into()) {
        return Err(io::Error::other(format!(
            "the base is in archive format 1, which cannot number the 2^32 or more variants of {}; \
             ship a whole archive",
            record.name
        )));
    }
    Ok(serialised(record))
}

/// The record will start at `offset`. `shapes` says where each shape that may be shared is.
fn in_format_2(
    record: Record,
    offset: usize,
    shapes: &mut HashMap<Vec<u8>, (u32, u16)>,
) -> Vec<u8> {
    let Record { name, entry, axes, inherits, first_row, targets } = record;
    let (targets, rows) = targets.into_iter().unzip();
    let shape = serialised(&Shape { axes, targets });
    let shared = shapes.get(&shape).copied();
    let mut bytes = serialised(&Head { name, entry, inherits, first_row, rows, shape: shared });
    if shared.is_none() {
        let start = (offset + bytes.len()) as u32;
        bytes.extend(&shape);
        if let Ok(size @ ..=MAX_SHARED_SHAPE_SIZE) = shape.len().try_into() {
            shapes.insert(shape, (start, size));
        }
    }
    bytes
}

fn rows(drafts: &[DraftRecord], data: &DataSection) -> Vec<u8> {
    let all = drafts.iter().flat_map(|draft| &draft.targets).flat_map(|(_, rows)| rows);
    let rows = Vec::from_iter(all.map(|&(variant, row)| {
        let row = row.resolve(&data.code, &data.reflections).expect("every blob was stored");
        let [code, bundle, line] = row.columns().map(VariantNumber::from);
        [variant, code, bundle, line]
    }));
    // The code column is at least a byte wide, so that the table's size limits the number of rows.
    let largest =
        rows.iter().fold([0, 1, 0, 0], |most, row| std::array::from_fn(|at| most[at].max(row[at])));
    let widths =
        largest.map(|number| (VariantNumber::BITS - number.leading_zeros()).div_ceil(8) as u8);
    let columns = rows.into_iter().flat_map(|row| row.into_iter().zip(widths));
    let bytes =
        columns.flat_map(|(number, width)| number.to_le_bytes().into_iter().take(width.into()));
    widths.into_iter().chain(bytes).collect()
}
