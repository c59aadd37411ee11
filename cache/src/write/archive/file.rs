//! Puts the tables and the blobs into a file.

use std::io;

use super::blobs::DataSection;
use super::{Axis, DraftRecord, Hash};
use crate::format::archive::{
    DIRECTORY_ITEM_SIZE, MAGIC, MAX_RECORD_SIZE, PAGE_SIZE, Record, page_check,
};
use crate::format::header;

pub fn write(drafts: &[DraftRecord], data: DataSection, base: Option<Hash>) -> io::Result<Vec<u8>> {
    let first = match base {
        Some(id) => (b"BASE", id.into()),
        None => (b"DICT", postcard::to_stdvec(&data.dictionaries).expect("plain data serialises")),
    };
    let sections =
        [first, (b"ENTR", records(drafts)?), (b"ROWS", rows(drafts, &data)), (b"DATA", data.bytes)];

    let mut body = Vec::from((sections.len() as u32).to_le_bytes());
    let mut offset = 4 + sections.len() as u64 * DIRECTORY_ITEM_SIZE;
    for (tag, section) in &sections {
        let length = section.len() as u64;
        body.extend([&tag[..], &offset.to_le_bytes(), &length.to_le_bytes()].concat());
        offset += length;
    }
    sections.into_iter().for_each(|(_, section)| body.extend(section));
    Ok(seal(&body))
}

/// The file that holds `body`, with its header and checksums.
pub fn seal(body: &[u8]) -> Vec<u8> {
    let id = blake3::hash(body).into();
    let pages = body.chunks(PAGE_SIZE).enumerate();
    let checks = Vec::from_iter(pages.flat_map(|(number, page)| page_check(&id, number, page)));
    [&header(MAGIC), &id[..], &(body.len() as u64).to_le_bytes(), body, &checks].concat()
}

fn records(drafts: &[DraftRecord]) -> io::Result<Vec<u8>> {
    let mut ends = Vec::from((drafts.len() as u32).to_le_bytes());
    let (mut records, mut first_row) = (Vec::new(), 0);
    for &DraftRecord { name, entry, axes, inherits, ref targets } in drafts {
        let axes = axes.iter().map(|Axis { name, values }| Axis {
            name: name.as_str(),
            values: values.iter().map(String::as_str).collect(),
        });
        let targets = targets.iter().map(|(target, rows)| (*target, rows.len() as u32)).collect();
        let record = Record { name, entry, axes: axes.collect(), inherits, first_row, targets };
        first_row += record.targets.iter().map(|&(_, count)| u64::from(count)).sum::<u64>();
        let record = postcard::to_stdvec(&record).expect("plain data serialises");
        if record.len() as u64 > MAX_RECORD_SIZE {
            let message = format!("the names of {name}'s axes and values pass the limit of 1 MiB");
            return Err(io::Error::other(message));
        }
        records.extend(record);
        ends.extend(u32::try_from(records.len()).map_err(io::Error::other)?.to_le_bytes());
    }
    Ok([ends, records].concat())
}

fn rows(drafts: &[DraftRecord], data: &DataSection) -> Vec<u8> {
    let all = drafts.iter().flat_map(|draft| &draft.targets).flat_map(|(_, rows)| rows);
    let rows = Vec::from_iter(all.map(|&(variant, row)| {
        let row = row.resolve(&data.code, &data.reflections).expect("every blob was stored");
        let [code, bundle, line] = row.columns();
        [u64::try_from(variant).expect("a shader has few variants"), code, bundle, line]
    }));
    // The code column is at least a byte wide, so that the table's size limits the number of rows.
    let largest = rows
        .iter()
        .fold([0, 1, 0, 0], |most: [u64; 4], row| std::array::from_fn(|at| most[at].max(row[at])));
    let widths = largest.map(|number| (u64::BITS - number.leading_zeros()).div_ceil(8) as u8);
    let columns = rows.into_iter().flat_map(|row| row.into_iter().zip(widths));
    let bytes =
        columns.flat_map(|(number, width)| number.to_le_bytes().into_iter().take(width.into()));
    widths.into_iter().chain(bytes).collect()
}
