//! What a Metal host needs to run one stage of a pipeline that tessellates.

use bake_cache::{Partition, StageBuffer, Tessellation, Winding};

use crate::reflection::{BakePlace, place};

/// A buffer that one stage writes for the next.
#[repr(C)]
pub struct BakeStageBuffer {
    pub place: BakePlace,
    /// The bytes for each vertex or patch.
    pub stride: u32,
}

/// What the stage does not use has the place `BAKE_PLACE_NONE`, or is 0.
#[repr(C)]
pub struct BakeTessellation {
    /// Four 32-bit words: the draw's vertex or index count, its instance count, the vertices in a
    /// patch, and the bytes in an index, which is 0 for a draw that has none.
    pub draw: BakePlace,
    pub indices: BakePlace,
    pub vertices: BakeStageBuffer,
    pub patches: BakeStageBuffer,
    pub factors: BakeStageBuffer,
    pub control_points: u32,
    /// The evaluation stage's `MTLTessellationPartitionMode`.
    pub partition_mode: u32,
    /// The evaluation stage's `MTLWinding`.
    pub winding: u32,
}

impl BakeTessellation {
    pub(crate) fn new(from: &Tessellation) -> Self {
        let buffer = |from: Option<StageBuffer>| BakeStageBuffer {
            place: place(from.map(|it| it.place)),
            stride: from.map_or(0, |it| it.stride),
        };
        Self {
            draw: place(from.draw),
            indices: place(from.indices),
            vertices: buffer(from.vertices),
            patches: buffer(from.patches),
            factors: buffer(from.factors),
            control_points: from.control_points.unwrap_or(0),
            partition_mode: from.tessellator.map_or(0, |it| match it.partition {
                Partition::FractionalOdd => 2,
                Partition::FractionalEven => 3,
                _ => 1,
            }),
            winding: from
                .tessellator
                .map_or(0, |it| (it.winding == Winding::CounterClockwise).into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reflection::{BAKE_PLACE_METAL_BUFFER, BAKE_PLACE_NONE};

    #[test]
    fn the_modes_have_metals_numbers_and_an_absent_buffer_has_no_place() {
        let json = r#"{
            "patches": { "place": { "kind": "argument", "class": "buffer", "index": 3 }, "stride": 96 },
            "tessellator": { "domain": "quad", "partition": "fractional_even", "winding": "counter_clockwise" }
        }"#;
        let made = BakeTessellation::new(&serde_json::from_str(json).unwrap());
        let BakeStageBuffer { place, stride } = made.patches;
        assert_eq!((place.kind, place.index, stride), (BAKE_PLACE_METAL_BUFFER, 3, 96));
        assert_eq!((made.partition_mode, made.winding), (3, 1));
        assert_eq!(made.factors.place.kind, BAKE_PLACE_NONE);
    }
}
