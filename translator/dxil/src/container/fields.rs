//! Reads the signatures back from a `PSV0` part, whoever wrote it.

use std::ffi::CStr;

use bake_interface::Scalar;

use crate::shader::{Field, Interpolation, SystemValue};

/// The inputs, the outputs and the patch signature, without what takes no row, such as a depth.
/// `None` if the part is damaged, or has a system value that is not known here.
pub fn read_fields(part: &[u8]) -> Option<[Vec<Field>; 3]> {
    const ELEMENT_COUNTS: usize = 28;
    let mut rest = part;
    let counts: [u8; 3] = *take_list(&mut rest, 1)?.get(ELEMENT_COUNTS..)?.first_chunk()?;
    let resources = take_word(&mut rest)?;
    if resources > 0 {
        take_list(&mut rest, resources)?;
    }
    let (strings, indices) = (take_list(&mut rest, 1)?, take_list(&mut rest, 4)?);
    let mut signatures: [Vec<Field>; 3] = Default::default();
    let size = if counts == [0; 3] { 0 } else { take_word(&mut rest)? };
    for (side, count) in counts.into_iter().enumerate() {
        for _ in 0..count {
            let element = rest.split_off(..size)?;
            signatures[side].extend(fields(element, strings, indices, side == 2)?);
        }
    }
    Some(signatures)
}

fn take_word(rest: &mut &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(*rest.split_off(..4)?.first_chunk()?) as usize)
}

/// Takes a number, and then that many times `unit` bytes.
fn take_list<'a>(rest: &mut &'a [u8], unit: usize) -> Option<&'a [u8]> {
    let size = take_word(rest)?.checked_mul(unit)?;
    rest.split_off(..size)
}

fn fields(
    mut element: &[u8],
    strings: &[u8],
    indices: &[u8],
    is_patch: bool,
) -> Option<Vec<Field>> {
    const ALLOCATED: u32 = 0x40;
    let (name, first_index) = (take_word(&mut element)?, take_word(&mut element)?);
    let [rows, row, columns, kind, ty, mode, stream] = element.first_chunk()?.map(u32::from);
    if columns & ALLOCATED == 0 {
        return Some(Vec::new());
    }
    let system_value = *SYSTEM_VALUES.iter().find(|&&it| it as u32 == kind)?;
    let semantic = match system_value {
        SystemValue::None => {
            CStr::from_bytes_until_nul(strings.get(name..)?).ok()?.to_str().ok()?.into()
        }
        known => known.semantic(),
    };
    let mut indices = indices.get(first_index.checked_mul(4)?..)?;
    let field = |row| {
        Some(Field {
            semantic: semantic.to_ascii_uppercase(),
            index: take_word(&mut indices)? as u32,
            system_value,
            scalar: *SCALARS.get(ty.checked_sub(1)? as usize)?,
            interpolation: *INTERPOLATIONS.get(mode as usize)?,
            is_patch,
            stream: stream >> 4 & 3,
            row,
            column: columns >> 4 & 3,
            columns: columns & 15,
        })
    };
    (row..row + rows).map(field).collect()
}

/// `D3D_REGISTER_COMPONENT_TYPE`, from 1.
const SCALARS: [Scalar; 6] = {
    use Scalar::{F16, F32, I16, I32, U16, U32};
    [U32, I32, F32, U16, I16, F16]
};

const INTERPOLATIONS: [Interpolation; 8] = {
    use Interpolation::*;
    [
        Undefined,
        Constant,
        Linear,
        Centroid,
        NoPerspective,
        NoPerspectiveCentroid,
        Sample,
        NoPerspectiveSample,
    ]
};

/// Those that can take a row.
const SYSTEM_VALUES: [SystemValue; 14] = {
    use SystemValue::*;
    [
        None,
        VertexID,
        InstanceID,
        Position,
        RenderTargetArrayIndex,
        ViewportArrayIndex,
        ClipDistance,
        CullDistance,
        PrimitiveID,
        IsFrontFace,
        Target,
        TessFactor,
        InsideTessFactor,
        ShadingRate,
    ]
};
