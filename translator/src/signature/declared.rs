//! The elements that a module's varyings would be to Direct3D, before they have places.

use std::collections::BTreeMap;

use bake_dxil::{Field, Interpolation, SystemValue};
use bake_interface::{ResourceKind, Scalar, Stage, Type, Varying};
use rspirv::spirv::{Decoration, StorageClass};

use super::Hints;
use crate::diagnostic::Result;
use crate::meaning::Meaning;
use crate::reflect::{filled, kind_of, varyings_by_variable};
use crate::spirv::{Id, Spirv};

const MOST_ROWS: u32 = 32;

/// A varying that takes room in a signature.
pub struct Passed {
    pub variable: Id,
    pub varying: Varying,
    pub system_value: SystemValue,
    interpolation: Interpolation,
    is_patch: bool,
    stream: u32,
}

impl Passed {
    /// SPIR-V has a matrix of integers as an array of vectors.
    pub fn may_be_matrix(&self) -> bool {
        let mut ty = &self.varying.ty;
        while let Type::Array { element, .. } = ty {
            ty = element;
        }
        match *ty {
            Type::Matrix { .. } => true,
            Type::Vector { scalar, .. } => *ty != self.varying.ty && !is_float(scalar),
            _ => false,
        }
    }
}

fn is_float(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::F16 | Scalar::F32)
}

/// One side's varyings in the order of their variables, which is the order that the source has.
pub fn passed(
    spirv: &Spirv,
    (meaning, stage): (Meaning, Stage),
    semantics: &BTreeMap<Id, String>,
    class: StorageClass,
) -> Result<Vec<Passed>> {
    let mut found = varyings_by_variable(spirv, (meaning, stage), semantics, class)?;
    found.sort_by_cached_key(|&(variable, _)| spirv.variables().position(|it| it == variable));
    let passed = |(variable, varying): (Id, Varying)| {
        let system_value = system_value(&varying, stage, class)?;
        let is_of_primitive =
            stage == Stage::Mesh && spirv.has(variable, Decoration::PerPrimitiveEXT);
        Some(Passed {
            variable,
            system_value,
            interpolation: interpolation(spirv, variable, system_value),
            is_patch: varying.patch || is_of_primitive,
            stream: spirv.number(variable, Decoration::Stream).unwrap_or(0),
            varying,
        })
    };
    let mut all = Vec::from_iter(found.into_iter().filter_map(passed));
    if stage == Stage::Fragment && !all.iter().any(|it| it.system_value == SystemValue::Position) {
        all.splice(..0, implied_position(spirv));
    }
    Ok(all)
}

/// The writer reads an input attachment at the pixel's position. If the source does not declare
/// that, it goes first, where vertex shaders mostly have it.
fn implied_position(spirv: &Spirv) -> Option<Passed> {
    let is_attachment = |&id: &Id| kind_of(spirv, id) == Some(ResourceKind::InputAttachment);
    Some(Passed {
        variable: spirv.variables().find(is_attachment)?,
        varying: filled!(Varying { ty: Type::Vector { scalar: Scalar::F32, length: 4 } }),
        system_value: SystemValue::Position,
        interpolation: Interpolation::NoPerspective,
        is_patch: false,
        stream: 0,
    })
}

/// `None` for a built-in that takes no row.
fn system_value(varying: &Varying, stage: Stage, class: StorageClass) -> Option<SystemValue> {
    let is_facing = |semantic: &str| semantic.eq_ignore_ascii_case("SV_IsFrontFace0");
    Some(match varying.builtin.as_deref() {
        None if varying.semantic.as_deref().is_some_and(is_facing) => SystemValue::IsFrontFace,
        // To DXC, a point's size is an ordinary varying.
        None | Some("PointSize") => SystemValue::None,
        Some("Position" | "FragCoord") => SystemValue::Position,
        Some("ClipDistance") => SystemValue::ClipDistance,
        Some("CullDistance") => SystemValue::CullDistance,
        Some("Layer") => SystemValue::RenderTargetArrayIndex,
        Some("ViewportIndex") => SystemValue::ViewportArrayIndex,
        Some("PrimitiveShadingRateKHR" | "ShadingRateKHR") => SystemValue::ShadingRate,
        Some("FrontFacing") => SystemValue::IsFrontFace,
        Some("TessLevelOuter") => SystemValue::TessFactor,
        Some("TessLevelInner") => SystemValue::InsideTessFactor,
        Some("PrimitiveId") if stage == Stage::Fragment || class == StorageClass::Output => {
            SystemValue::PrimitiveID
        }
        Some(_) => return None,
    })
}

fn interpolation(spirv: &Spirv, variable: Id, system_value: SystemValue) -> Interpolation {
    use Decoration::{Centroid, Flat, NoPerspective, PerPrimitiveEXT, PerVertexKHR, Sample};
    let has = |decoration| spirv.has(variable, decoration);
    let is_screen_space = has(NoPerspective) || system_value == SystemValue::Position;
    match (is_screen_space, has(Centroid), has(Sample)) {
        _ if has(Flat) || has(PerVertexKHR) || has(PerPrimitiveEXT) => Interpolation::Constant,
        (false, _, true) => Interpolation::Sample,
        (true, _, true) => Interpolation::NoPerspectiveSample,
        (false, true, _) => Interpolation::Centroid,
        (true, true, _) => Interpolation::NoPerspectiveCentroid,
        (false, ..) => Interpolation::Linear,
        (true, ..) => Interpolation::NoPerspective,
    }
}

/// Each varying's rows. `None` if one has no form that DXC could pack, or is a matrix that could
/// lie either way.
pub(super) fn elements(varyings: &[Passed], hints: &Hints) -> Option<Vec<Vec<Field>>> {
    let element = |passed: &Passed| {
        let &Passed { system_value, is_patch, stream, .. } = passed;
        let column_major = hints.column_major.get(&passed.variable).copied();
        if column_major.is_none() && passed.may_be_matrix() {
            return None;
        }
        let (scalar, rows, columns) = shape(&passed.varying.ty, column_major == Some(true))?;
        let (semantic, first, scalar): (String, _, _) = match system_value {
            SystemValue::None => {
                let written = passed.varying.semantic.as_deref()?;
                let name = written.trim_end_matches(|last: char| last.is_ascii_digit());
                (name.into(), written[name.len()..].parse::<u32>().ok()?, scalar)
            }
            _ => (system_value.semantic(), 0, if is_float(scalar) { scalar } else { Scalar::U32 }),
        };
        let field = |row| {
            Some(Field {
                semantic: str::to_ascii_uppercase(&semantic),
                index: first.checked_add(row)?,
                system_value,
                scalar,
                interpolation: if is_float(scalar) {
                    passed.interpolation
                } else {
                    Interpolation::Constant
                },
                is_patch,
                stream,
                row: 0,
                column: 0,
                columns,
            })
        };
        (0..rows).map(field).collect()
    };
    varyings.iter().map(element).collect()
}

/// A type's scalar, rows and columns in a signature.
fn shape(ty: &Type, is_column_major: bool) -> Option<(Scalar, u32, u32)> {
    let matrix = |scalar, rows, columns| match is_column_major {
        true => (scalar, columns, rows),
        false => (scalar, rows, columns),
    };
    let (scalar, rows, columns) = match *ty {
        Type::Scalar { scalar } => (scalar, 1, 1),
        Type::Vector { scalar, length } => (scalar, 1, length),
        Type::Matrix { scalar, rows, columns, .. } => matrix(scalar, rows, columns),
        Type::Array { ref element, length, .. } => match **element {
            Type::Vector { scalar, length: columns } => matrix(scalar, length?, columns),
            _ => {
                let (scalar, rows, columns) = shape(element, is_column_major)?;
                (scalar, rows.checked_mul(length?)?, columns)
            }
        },
        _ => return None,
    };
    (matches!(scalar.size(), 2 | 4) && rows <= MOST_ROWS && columns <= 4)
        .then_some((scalar, rows, columns))
}
