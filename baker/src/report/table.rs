//! Rows of text in columns.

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
