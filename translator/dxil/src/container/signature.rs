//! The signature parts, by which the runtime links stages and input layouts.

use super::Bytes;
use crate::shader::{ComponentType, Domain, Signature, Stage, SystemValue};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    In,
    Out,
}

pub(super) fn part(signature: &Signature, direction: Direction, stage: Stage) -> Bytes {
    let domain = stage.tessellation().map(|it| it.domain);
    const HEADER_SIZE: u32 = 8;
    const ROW_SIZE: u32 = 32;
    let row_count: u32 = signature.elements.iter().map(|element| element.rows).sum();
    let mut names = Bytes::default();
    let mut offsets: Vec<(&str, u32)> = Vec::new();
    let mut rows = Vec::new();
    for element in &signature.elements {
        let known = offsets.iter().find(|(name, _)| *name == element.semantic).map(|it| it.1);
        let name = known.unwrap_or_else(|| names.text(&element.semantic));
        offsets.push((&element.semantic, name));
        let mask = ((1 << element.columns) - 1) << element.column;
        let used = element.used << element.column;
        // An input says what is always read, and an output what is never written.
        let usage = if direction == Direction::In { used } else { !used & 15 };
        for row in 0..element.rows {
            rows.push([
                element.stream,
                HEADER_SIZE + ROW_SIZE * row_count + name,
                element.index + row,
                system_value(element.system_value, domain, row),
                component_type(element.ty),
                element.row.map_or(u32::MAX, |first| first + row),
                mask | usage << 8,
                0,
            ]);
        }
    }
    rows.sort_by_key(|&[stream, name, _, _, _, register, ..]| (stream, register, name));

    let mut part = Bytes::default();
    part.words([row_count, HEADER_SIZE]);
    part.words(rows.into_iter().flatten());
    part.0.extend(names.0);
    part.align();
    part
}

/// `D3D_REGISTER_COMPONENT_TYPE`.
pub(super) fn component_type(ty: ComponentType) -> u32 {
    match ty {
        ComponentType::Bool | ComponentType::U32 => 1,
        ComponentType::I32 => 2,
        ComponentType::F32
        | ComponentType::SignedNormalised
        | ComponentType::UnsignedNormalised => 3,
        ComponentType::U16 => 4,
        ComponentType::I16 => 5,
        ComponentType::F16 => 6,
    }
}

/// `D3D_NAME`.
fn system_value(value: SystemValue, domain: Option<Domain>, row: u32) -> u32 {
    match value {
        SystemValue::None => 0,
        SystemValue::Position => 1,
        SystemValue::ClipDistance => 2,
        SystemValue::CullDistance => 3,
        SystemValue::RenderTargetArrayIndex => 4,
        SystemValue::ViewportArrayIndex => 5,
        SystemValue::VertexID => 6,
        SystemValue::PrimitiveID => 7,
        SystemValue::InstanceID => 8,
        SystemValue::IsFrontFace => 9,
        SystemValue::SampleIndex => 10,
        SystemValue::TessFactor if domain == Some(Domain::Quad) => 11,
        SystemValue::InsideTessFactor if domain == Some(Domain::Quad) => 12,
        // The number of lines, and then of the segments in each.
        SystemValue::TessFactor if domain == Some(Domain::Isoline) => 16 - row,
        SystemValue::TessFactor => 13,
        SystemValue::InsideTessFactor => 14,
        SystemValue::Barycentrics => 23,
        SystemValue::ShadingRate => 24,
        SystemValue::CullPrimitive => 25,
        SystemValue::Target => 64,
        SystemValue::Depth => 65,
        SystemValue::Coverage => 66,
        SystemValue::DepthGreaterEqual => 67,
        SystemValue::DepthLessEqual => 68,
        SystemValue::StencilRef => 69,
    }
}
