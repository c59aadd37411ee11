//! A stage's inputs and outputs, as DXC packed them.

use bake_interface::{Stage, Type, Varying, filled};

use crate::read::bitcode::Node;
use crate::read::declared::scalar;

const ARBITRARY: u32 = 0;
const POSITION: u32 = 3;
const TARGET: u32 = 16;

/// SPIR-V's name for each of DXIL's kinds of semantic.
const BUILTINS: [&str; 33] = [
    "",
    "VertexIndex",
    "InstanceIndex",
    "Position",
    "Layer",
    "ViewportIndex",
    "ClipDistance",
    "CullDistance",
    "InvocationId",
    "TessCoord",
    "PrimitiveId",
    "InvocationId",
    "SampleId",
    "FrontFacing",
    "SampleMask",
    "FullyCoveredEXT",
    "",
    "FragDepth",
    "FragDepth",
    "FragDepth",
    "FragStencilRefEXT",
    "GlobalInvocationId",
    "WorkgroupId",
    "LocalInvocationIndex",
    "LocalInvocationId",
    "TessLevelOuter",
    "TessLevelInner",
    "ViewIndex",
    "BaryCoordKHR",
    "PrimitiveShadingRateKHR",
    "CullPrimitiveEXT",
    "BaseVertex",
    "BaseInstance",
];

/// The third signature holds patch constants, or a mesh shader's outputs for each primitive.
pub fn read(signatures: Node, stage: Stage) -> Option<(Vec<Varying>, Vec<Varying>)> {
    let list = |indices: &[usize]| {
        let elements = indices.iter().flat_map(|&index| signatures.at(index).items());
        let mut list = elements.map(|it| varying(it, stage)).collect::<Option<Vec<_>>>()?;
        list.sort_by_key(|each| (each.builtin.clone(), each.location, each.component));
        Some(list)
    };
    match stage {
        Stage::TessEval => list(&[0, 2]).zip(list(&[1])),
        _ => list(&[0]).zip(list(&[1, 2])),
    }
}

/// The location is the row of the signature, which for a colour is its render target.
fn varying(element: Node, stage: Stage) -> Option<Varying> {
    let number = |index| element.at(index).number();
    let (name, first_index) = (element.at(1).text()?, element.at(4).at(0).number()?);
    let builtin = match (number(3)?, stage) {
        (ARBITRARY | TARGET, _) => None,
        (POSITION, Stage::Fragment) => Some("FragCoord"),
        (kind, _) => match (*BUILTINS.get(kind as usize)?, stage) {
            ("PrimitiveShadingRateKHR", Stage::Fragment) => Some("ShadingRateKHR"),
            (builtin, _) => Some(builtin),
        },
    };
    let scalar = scalar(number(2)?)?;
    let row = match number(7)? {
        1 => Type::Scalar { scalar },
        length => Type::Vector { scalar, length },
    };
    let semantic = format!("{name}{first_index}");
    Some(filled!(Varying {
        name: semantic.clone(),
        location: number(8).filter(|_| builtin.is_none()),
        component: number(9).filter(|_| builtin.is_none()).unwrap_or(0),
        builtin: builtin.map(String::from),
        semantic: Some(semantic),
        ty: match number(6)? {
            1 => row,
            rows => Type::Array { element: Box::new(row), length: Some(rows), stride: 0 },
        },
    }))
}
