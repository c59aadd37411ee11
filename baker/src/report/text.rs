//! Tables, lists and phrases that several commands print.

use std::fmt::Display;
use std::path::Path;

/// Every row has as many cells as the first.
pub fn aligned(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).filter_map(width).collect();
    let lines = rows.iter().map(|row| {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("  {cell:width$}"));
        String::from_iter(cells).trim_end().replace(char::is_control, " ") + "\n"
    });
    lines.collect()
}

/// "a, b and 3 more", with at most `most` of the names.
pub fn first_few(names: &[&str], most: usize) -> String {
    match names.split_at(names.len().min(most)) {
        (all, []) => all.join(", "),
        (first, rest) => format!("{} and {} more", first.join(", "), rest.len()),
    }
}

/// "pbr:main FOG=1"
pub fn label<T: Display>(
    name: &str,
    entry: &str,
    values: impl IntoIterator<Item = (T, T)>,
) -> String {
    let values = values.into_iter().map(|(axis, value)| format!(" {axis}={value}"));
    format!("{name}:{entry}{}", String::from_iter(values))
}

pub fn unwritable(path: &Path, error: std::io::Error) -> String {
    format!("cannot write {}: {error}", path.display())
}
