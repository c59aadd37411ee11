//! Packs a signature as DXC does by default. Each element, in the order declared, takes the first
//! place that Direct3D's rules allow. So a stage that declares only the first few of its partner's
//! varyings finds them in the same places.

use bake_dxil::{Field, SystemValue};

pub const ROWS: u32 = 32;

/// A field that has its place, and whether it is a row of an array or matrix.
type Placed = (Field, bool);

/// `None` if the elements do not fit.
pub(super) fn pack(elements: Vec<Vec<Field>>) -> Option<Vec<Field>> {
    let mut placed = Vec::<Placed>::new();
    for element in elements {
        let (is_indexed, columns) = (element.len() > 1, element.first()?.columns);
        let rows = 0..=ROWS.checked_sub(element.len() as u32)?;
        let mut starts = rows.flat_map(|row| (0..=4 - columns).map(move |column| (row, column)));
        let found = starts.find_map(|(first, column)| {
            let at =
                |(row, field): (u32, &Field)| (Field { row, column, ..field.clone() }, is_indexed);
            let moved = Vec::from_iter((first..).zip(&element).map(at));
            moved.iter().all(|new| placed.iter().all(|old| can_coexist(old, new))).then_some(moved)
        });
        placed.extend(found?);
    }
    Some(placed.into_iter().map(|(field, _)| field).collect())
}

fn can_coexist(one: &Placed, two: &Placed) -> bool {
    let ((left, is_left_indexed), (right, is_right_indexed)) =
        if one.0.column <= two.0.column { (one, two) } else { (two, one) };
    if (left.is_patch, left.stream, left.row) != (right.is_patch, right.stream, right.row) {
        return true;
    }
    // No system value may lie in a row that an index can reach.
    let has_system_value = rank(left) > 0 || rank(right) > 0;
    left.column + left.columns <= right.column
        && left.interpolation == right.interpolation
        && left.scalar.size() == right.scalar.size()
        && rank(left) <= rank(right)
        && !(has_system_value && (*is_left_indexed || *is_right_indexed))
}

/// From left to right, a row has plain varyings, system values, and those that the rasteriser can
/// make up.
fn rank(field: &Field) -> u32 {
    match field.system_value {
        SystemValue::None => 0,
        SystemValue::PrimitiveID | SystemValue::IsFrontFace if !field.is_patch => 2,
        _ => 1,
    }
}
