//! How a Metal host runs a pipeline that tessellates: two compute functions, and then a draw.

use serde::{Deserialize, Serialize};

use crate::Place;

/// What one stage of a tessellation pipeline needs on Metal. Each stage has only its own fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Tessellation {
    /// Vertex and control: where the host puts four 32-bit words that describe the draw. They are
    /// its vertex or index count, its instance count, the vertices in a patch, and the bytes in an
    /// index, which is 0 for a draw that has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub draw: Option<Place>,
    /// Vertex: where the host binds the index buffer, at the draw's first index.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub indices: Option<Place>,
    /// Vertex and control: the buffer between them, with an element for each vertex of each instance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vertices: Option<StageBuffer>,
    /// Control and evaluation: the buffer between them, with an element for each patch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patches: Option<StageBuffer>,
    /// Control: Metal's half-precision tessellation factors, with an element for each patch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub factors: Option<StageBuffer>,
    /// Control and evaluation: the control points that the control stage writes for a patch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub control_points: Option<u32>,
    /// Evaluation: the settings of the render pipeline's tessellator.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tessellator: Option<Tessellator>,
}

/// A buffer that one stage writes for the next. The host only allocates and binds it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StageBuffer {
    /// Where the host binds it for this stage.
    pub place: Place,
    /// The bytes in each element.
    pub stride: u32,
}

/// The settings of Metal's tessellator, in Metal's terms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tessellator {
    /// The shape of a patch.
    pub domain: Domain,
    /// The `tessellationPartitionMode`.
    pub partition: Partition,
    /// The `tessellationOutputWindingOrder`. Metal's name for an order is the opposite of the source's.
    pub winding: Winding,
}

/// The shape that the tessellator divides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Domain {
    /// It has three edge factors and one inside factor.
    #[default]
    Triangle,
    /// It has four edge factors and two inside factors.
    Quad,
}

/// How the tessellator divides an edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Partition {
    /// Into equal segments.
    #[default]
    Integer,
    /// Into an odd number of segments, two of which may be shorter.
    FractionalOdd,
    /// Into an even number of segments, two of which may be shorter.
    FractionalEven,
}

/// The order of the vertices in the tessellator's triangles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Winding {
    /// `MTLWindingClockwise`.
    #[default]
    Clockwise,
    /// `MTLWindingCounterClockwise`.
    CounterClockwise,
}
