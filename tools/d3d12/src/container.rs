//! What the runtime reads from a container to link its stage to others.

use std::ffi::CStr;

use bake_interface::Stage;

/// One row of a signature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Element {
    /// In upper case.
    pub semantic: String,
    pub index: u32,
    /// A `D3D_NAME`, which is 0 for the user's own semantics.
    pub system_value: u32,
    /// A `D3D_REGISTER_COMPONENT_TYPE`.
    pub component_type: u32,
    /// A `D3D_MIN_PRECISION`.
    pub min_precision: u32,
    pub register: u32,
    pub mask: u8,
    pub stream: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Interface {
    pub inputs: Vec<Element>,
    pub outputs: Vec<Element>,
    /// Patch constants, or a mesh shader's outputs for each primitive.
    pub patch: Vec<Element>,
    /// The vertices of each primitive that a geometry shader takes or a mesh shader makes, or the
    /// control points between a hull and a domain shader.
    pub vertices: u32,
    /// The control points of each patch that a hull shader takes.
    pub input_points: u32,
    /// Whether a hull or domain shader works on lines (1), triangles (2) or quads (3).
    pub domain: u32,
    /// The size of an amplification or mesh shader's payload.
    pub payload: u32,
}

impl Interface {
    pub fn read(container: &[u8], stage: Stage) -> Option<Self> {
        container.starts_with(b"DXBC").then_some(())?;
        let signature = |tag| part(container, tag).map_or(Some(Vec::new()), elements);
        let mut interface = Self {
            inputs: signature(b"ISG1")?,
            outputs: signature(b"OSG1")?,
            patch: signature(b"PSG1")?,
            ..Self::default()
        };
        // The pipeline state part starts with a size, and then the stage's own words.
        let state = |index: usize| word(part(container, b"PSV0")?, 4 + 4 * index);
        match stage {
            Stage::Geometry => {
                interface.vertices = match state(0)? {
                    6 => 4,
                    7 => 6,
                    patch @ 8.. => patch - 7,
                    plain => plain,
                };
            }
            Stage::TessControl => {
                interface.input_points = state(0)?;
                (interface.vertices, interface.domain) = (state(1)?, state(2)?);
            }
            Stage::TessEval => (interface.vertices, interface.domain) = (state(0)?, state(2)?),
            Stage::Task => interface.payload = state(0)?,
            Stage::Mesh => {
                const LINES: u32 = 1;
                interface.payload = state(2)?;
                interface.vertices = if state(6)? >> 24 == LINES { 2 } else { 3 };
            }
            _ => {}
        }
        Some(interface)
    }
}

fn word(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn part<'a>(container: &'a [u8], tag: &[u8; 4]) -> Option<&'a [u8]> {
    let starts = (0..word(container, 28)? as usize).map_while(|at| word(container, 32 + 4 * at));
    let part =
        starts.filter_map(|at| container.get(at as usize..)).find(|it| it.starts_with(tag))?;
    part.get(8..)?.get(..word(part, 4)? as usize)
}

fn elements(part: &[u8]) -> Option<Vec<Element>> {
    let element = |row: usize| {
        let field = |index: usize| word(part, word(part, 4)? as usize + 32 * row + 4 * index);
        let name = CStr::from_bytes_until_nul(part.get(field(1)? as usize..)?).ok()?;
        Some(Element {
            semantic: name.to_string_lossy().to_ascii_uppercase(),
            index: field(2)?,
            system_value: field(3)?,
            component_type: field(4)?,
            min_precision: field(7)?,
            register: field(5)?,
            mask: field(6)? as u8,
            stream: field(0)?,
        })
    };
    (0..word(part, 0)? as usize).map(element).collect()
}
