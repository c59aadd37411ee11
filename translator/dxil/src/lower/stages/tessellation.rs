//! The tessellation modes. Direct3D wants them in both stages, so a stage baked alone guesses.

use crate::Conventions;
use crate::lower::context::{Context, choose, mode_number};
use crate::lower::prelude::*;
use crate::lower::signatures::{PIPELINE, indices, interface, point_array};
use crate::shader::{Domain, Tessellation};

const MOST_POINTS: u32 = 32;

pub fn tessellation_modes(cx: &Context, is_hull: bool) -> Result<Tessellation> {
    use ExecutionMode::*;
    let spirv = cx.spirv;
    let stated = choose(
        spirv,
        &[(Isolines, Domain::Isoline), (Triangles, Domain::Triangle), (Quads, Domain::Quad)],
    );
    let domain = stated.unwrap_or_else(|| likely_domain(cx));
    if stated.is_none() {
        let other = if is_hull { "evaluation" } else { "control" };
        cx.warn(&format!(
                "Direct3D needs the tessellation modes in this stage, and the guess is the \
                 {domain:?} domain, equal spacing and counter-clockwise winding: {PIPELINE} {other} shader"
            ));
    }
    let partitioning = choose(spirv, &[(SpacingFractionalOdd, 3), (SpacingFractionalEven, 4)]);
    let primitive = match domain {
        _ if spirv.mode(PointMode).is_some() => 1,
        Domain::Isoline => 2,
        _ if spirv.mode(VertexOrderCw).is_some() => 3,
        _ => 4,
    };
    let corners = domain as u32 + 1;
    let output_points = mode_number(spirv, OutputVertices);
    let input_points = match (declared_points(cx)?, cx.options.patch_vertices) {
        _ if !is_hull && output_points.is_some() => output_points.unwrap_or(corners),
        (Some(count), _) => count,
        (_, Some(count)) if is_hull => count,
        _ => {
            let guess = points_read(cx)?.max(output_points.unwrap_or(corners));
            if is_hull {
                cx.warn(&format!(
                    "Direct3D needs the size of the input patch, and the guess is {guess}: \
                         set `patch_vertices` under `[dxil]`"
                ));
            }
            guess
        }
    };
    let output_points = output_points.unwrap_or(input_points);
    if let Some(count) =
        [input_points, output_points].iter().find(|it| !(1..=MOST_POINTS).contains(it))
    {
        return unsupported(format!(
            "a patch of {count} points: Direct3D allows 1 to {MOST_POINTS}"
        ));
    }
    let partitioning = partitioning.unwrap_or(1);
    Ok(Tessellation { domain, partitioning, primitive, input_points, output_points })
}

/// HLSL states the size of an input patch. GLSL always declares `gl_MaxPatchVertices`.
fn declared_points(cx: &Context) -> Result<Option<u32>> {
    let inputs = cx.spirv.variables_in(StorageClass::Input);
    let mut most = None;
    for input in inputs.filter(|_| cx.options.conventions == Conventions::Direct3D) {
        let points = point_array(cx, input, cx.spirv.content_type(input)?)?;
        most = most.max(points.map(|(_, count)| count));
    }
    Ok(most)
}

/// One past the highest control point that the code names by a constant.
fn points_read(cx: &Context) -> Result<u32> {
    let mut count = 0;
    for (variable, ty) in interface(cx, StorageClass::Input)? {
        if point_array(cx, variable, ty)?.is_some() {
            let named = indices(cx, variable, 0).flatten();
            count = named.fold(count, |n, at| n.max(at.saturating_add(1)));
        }
    }
    Ok(count)
}

/// Guesses the domain from the tessellation levels that the code uses.
fn likely_domain(cx: &Context) -> Domain {
    let highest = |built_in| {
        let levels = cx.spirv.interface().find(|&id| cx.spirv.builtin(id) == Some(built_in))?;
        indices(cx, levels, 0).flatten().max()
    };
    match (highest(BuiltIn::TessLevelOuter), highest(BuiltIn::TessLevelInner)) {
        (Some(3..), _) | (_, Some(1..)) => Domain::Quad,
        (Some(..=1), None) => Domain::Isoline,
        _ => Domain::Triangle,
    }
}
