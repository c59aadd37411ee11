//! A stage's signatures, row by row.

use bake_interface::Stage;
use bake_interface::contract::Varying;

use crate::read::bitcode::Node;
use crate::read::declared::scalar;

const ARBITRARY: u32 = 0;
const TARGET: u32 = 16;
/// The kinds of semantic that pass from one stage to the next: the position, the layer, the
/// viewport, and clip and cull distances.
const LINKED: std::ops::RangeInclusive<u32> = 3..=7;

const MAX_ROWS: usize = 32;
/// Four streams of 32 rows with four columns each, and the values that take no row.
const MAX_ELEMENTS: usize = 600;

const INTERPOLATIONS: [&str; 8] = [
    "",
    "flat",
    "",
    "centroid",
    "noperspective",
    "noperspective centroid",
    "sample",
    "noperspective sample",
];

/// The inputs and the outputs. The inputs leave out what the system generates, which no host gives.
pub fn read(signatures: Node, stage: Stage) -> Option<(Vec<Varying>, Vec<Varying>)> {
    let list = |indices: &[usize], is_input: bool| {
        let mut rows = Vec::new();
        for &index in indices {
            for element in signatures.at(index).items().take(MAX_ELEMENTS) {
                let kind = element.at(3).number()?;
                if !is_input || kind == ARBITRARY || LINKED.contains(&kind) {
                    rows.extend(rows_of(element, kind, index == 2)?);
                }
            }
        }
        Some(rows)
    };
    match stage {
        Stage::TessEval => list(&[0, 2], true).zip(list(&[1], false)),
        _ => list(&[0], true).zip(list(&[1, 2], false)),
    }
}

fn rows_of(element: Node, kind: u32, is_patch: bool) -> Option<Vec<Varying>> {
    const STREAM: u32 = 0;
    let number = |index| element.at(index).number();
    let first_row = number(8).filter(|&row| row != u32::MAX);
    let row = |(semantic_index, row): (Node, u32)| {
        Some(Varying {
            name: format!("{}{}", element.at(1).text()?, semantic_index.number()?),
            location: first_row.map(|first| first.saturating_add(row)),
            component: first_row.and(number(9)).unwrap_or(0),
            index: element.at(10).tagged(STREAM).number().unwrap_or(0),
            is_patch,
            is_builtin: !matches!(kind, ARBITRARY | TARGET),
            scalar: scalar(number(2)?)?,
            components: number(7)?,
            interpolation: (*INTERPOLATIONS.get(number(5)? as usize)?).into(),
            // Direct3D links whole signatures, whatever the code reads or writes.
            is_used: true,
            ..Varying::default()
        })
    };
    element.at(4).items().take(MAX_ROWS).zip(0..).map(row).collect()
}
