//! Finds stages that meet only with `maintenance4`.

use std::collections::{BTreeMap, BTreeSet};

use bake_interface::{Reflection, Scalar, Stage, Type, Varying};

/// More locations than any device has.
const MOST_LOCATIONS: usize = 256;

/// The stages that can pass varyings from one to the other.
const NEIGHBOURS: [(Stage, Stage); 8] = [
    (Stage::Vertex, Stage::TessControl),
    (Stage::Vertex, Stage::Geometry),
    (Stage::Vertex, Stage::Fragment),
    (Stage::TessControl, Stage::TessEval),
    (Stage::TessEval, Stage::Geometry),
    (Stage::TessEval, Stage::Fragment),
    (Stage::Geometry, Stage::Fragment),
    (Stage::Mesh, Stage::Fragment),
];

/// The kind of number and the length of each vector, by its location and first component.
type Vectors = BTreeMap<(u32, u32), (u8, u32)>;

/// Whether one of these shaders could follow another, and would then read only a part of a vector
/// that the other writes. Reflections do not say which shaders share a pipeline.
pub fn any_is_narrowed(shaders: &[&Reflection]) -> bool {
    let distinct = |stage, side: fn(&Reflection) -> &Vec<Varying>| {
        let own = shaders.iter().filter(|shader| shader.stage == stage);
        BTreeSet::from_iter(own.map(|shader| vectors(side(shader))))
    };
    NEIGHBOURS.into_iter().any(|(first, second)| {
        let readers = distinct(second, |shader| &shader.inputs);
        let is_narrowed = |written| readers.iter().any(|read| narrows(&written, read));
        !readers.is_empty()
            && distinct(first, |shader| &shader.outputs).into_iter().any(is_narrowed)
    })
}

fn narrows(written: &Vectors, read: &Vectors) -> bool {
    let mut is_narrower = false;
    let is_fed = read.iter().all(|(place, &(scalar, length))| {
        let Some(&(own_scalar, own_length)) = written.get(place) else { return false };
        is_narrower |= length < own_length;
        scalar == own_scalar && length <= own_length
    });
    is_fed && is_narrower
}

fn vectors(varyings: &[Varying]) -> Vectors {
    let mut all = Vectors::new();
    for varying in varyings {
        let (Some(first), mut rows) = (varying.location, Vec::new()) else { continue };
        add_rows(&varying.ty, &mut rows);
        for (row, (scalar, length)) in (0..).zip(rows) {
            all.insert((first.saturating_add(row), varying.component), (scalar as u8, length));
        }
    }
    all
}

fn add_rows(ty: &Type, rows: &mut Vec<(Scalar, u32)>) {
    match *ty {
        _ if rows.len() >= MOST_LOCATIONS => {}
        Type::Scalar { scalar } => rows.push((scalar, 1)),
        // It takes two locations.
        Type::Vector { scalar, length: length @ 3.. } if scalar.size() == 8 => {
            rows.extend([(scalar, 2), (scalar, length - 2)]);
        }
        Type::Vector { scalar, length } => rows.push((scalar, length)),
        Type::Matrix { scalar, rows: height, columns, row_major, .. } => {
            let (count, length) = if row_major { (height, columns) } else { (columns, height) };
            (0..count.min(4)).for_each(|_| add_rows(&Type::Vector { scalar, length }, rows));
        }
        Type::Array { ref element, length, .. } => {
            let mut one = Vec::new();
            add_rows(element, &mut one);
            let count = one.len().saturating_mul(length.unwrap_or(1) as usize);
            rows.extend(one.iter().cycle().take(count.min(MOST_LOCATIONS)));
        }
        Type::Struct(ref block) => block.members.iter().for_each(|it| add_rows(&it.ty, rows)),
        _ => {}
    }
}
