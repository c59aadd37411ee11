//! The rows that have goals, as bars.

use super::Row;

const LEFT: f64 = 390.0;
/// The width of a factor of two.
const OCTAVE: f64 = 60.0;
/// How many of those lie on each side of the goal.
const OCTAVES: f64 = 3.0;

pub fn svg(rows: &[Row]) -> String {
    let rows = Vec::from_iter(
        rows.iter().filter_map(|row| Some((row, row.ours / row.theirs / row.goal?))),
    );
    let (middle, height) = (LEFT + OCTAVE * OCTAVES, 44 + 22 * rows.len());
    let mut text = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='820' height='{height}' font-family='sans-serif' font-size='13'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <text x='{middle}' y='20' text-anchor='middle'>time as a multiple of its goal (less is better)</text>\n\
         <path d='M{middle} 28V{height}' stroke='black'/>\n"
    );
    for (at, (row, share)) in rows.into_iter().enumerate() {
        let (top, length) = (34 + 22 * at, OCTAVE * share.log2().clamp(-OCTAVES, OCTAVES));
        let colour = if share <= 1.0 { "#2a7ab0" } else { "#d9822b" };
        text += &format!(
            "<text x='8' y='{base}'>{}</text><rect x='{:.0}' y='{top}' width='{:.0}' height='16' fill='{colour}'/>\
             <text x='{:.0}' y='{base}'>{share:.2}</text>\n",
            row.work,
            middle + length.min(0.0),
            length.abs(),
            middle + length.max(0.0) + 6.0,
            base = top + 13,
        );
    }
    text + "</svg>\n"
}
