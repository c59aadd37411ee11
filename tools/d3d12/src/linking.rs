//! The rules by which Direct3D 12 links one stage to the next.
//!
//! They come from its specification, and from what vkd3d-proton's tests found Microsoft's runtime
//! to refuse. They read only the containers, and share no code with bake.

use bake_interface::Stage;

use crate::Shader;
use crate::container::Element;

/// The numbers that `D3D_NAME` gives these system values.
const PRIMITIVE_ID: u32 = 7;
const IS_FRONT_FACE: u32 = 9;
const SAMPLE_INDEX: u32 = 10;
const BARYCENTRICS: u32 = 23;
const SHADING_RATE: u32 = 24;

/// The stages that may come right before this one, the latest first.
pub fn stages_before(stage: Stage) -> &'static [Stage] {
    use Stage::{Fragment, Geometry, Mesh, Task, TessControl, TessEval, Vertex};
    match stage {
        Fragment => &[Geometry, TessEval, Vertex, Mesh],
        Geometry => &[TessEval, Vertex],
        TessEval => &[TessControl],
        TessControl => &[Vertex],
        Mesh => &[Task],
        _ => &[],
    }
}

/// Why Direct3D 12 would refuse these as neighbours in a pipeline, if it would.
pub fn check(earlier: &Shader, later: &Shader) -> Result<(), String> {
    let (stages, from, to) =
        ([earlier, later].map(|it| it.reflection.stage), &earlier.interface, &later.interface);
    let unequal = |what, [given, taken]: [u32; 2]| match given == taken {
        true => Ok(()),
        false => Err(format!("{what} is {given} in one and {taken} in the other")),
    };
    match stages {
        [one, two] if !stages_before(two).contains(&one) => {
            Err(format!("no {two} follows a {one}"))
        }
        [Stage::Task, _] => unequal("the payload's size", [from.payload, to.payload]),
        [Stage::Mesh, _] => {
            inputs_are_given(&[&from.outputs[..], &from.patch].concat(), &to.inputs, stages)
        }
        [Stage::TessControl, _] => {
            unequal("the number of control points", [from.vertices, to.vertices])?;
            unequal("the domain", [from.domain, to.domain])?;
            for (written, read) in [(&from.outputs, &to.inputs), (&from.patch, &to.patch)] {
                inputs_are_given(written, read, stages)?;
                if let Some(output) = written.iter().find(|it| namesake(read, it).is_none()) {
                    return Err(format!("the domain shader does not declare {}", name(output)));
                }
            }
            Ok(())
        }
        _ => inputs_are_given(&from.outputs, &to.inputs, stages),
    }
}

fn name(element: &Element) -> String {
    format!("{}{}", element.semantic, element.index)
}

/// Only stream 0 counts, whichever is rasterised.
fn namesake<'a>(among: &'a [Element], of: &Element) -> Option<&'a Element> {
    among.iter().find(|it| (&it.semantic, it.index, it.stream) == (&of.semantic, of.index, 0))
}

fn inputs_are_given(
    written: &[Element],
    read: &[Element],
    stages: [Stage; 2],
) -> Result<(), String> {
    read.iter().try_for_each(|input| {
        let fault = match namesake(written, input) {
            None if is_generated(input.system_value, stages) => None,
            None => Some("is not written"),
            Some(output) => mismatch(output, input, stages),
        };
        fault.map_or(Ok(()), |fault| Err(format!("{} {fault}", name(input))))
    })
}

fn mismatch(output: &Element, input: &Element, stages: [Stage; 2]) -> Option<&'static str> {
    let ty = |it: &Element| (it.component_type, it.min_precision);
    let (given, taken) = (output.mask & 15, input.mask & 15);
    match stages {
        _ if ty(output) != ty(input) => Some("is written with another type"),
        [Stage::Mesh, _] => {
            (given.count_ones() != taken.count_ones()).then_some("is written with another width")
        }
        _ if output.register != input.register => Some("is written in another row"),
        [_, Stage::TessEval] => (given != taken).then_some("is written in other columns"),
        _ => (taken & !given != 0).then_some("is read in columns that are not written"),
    }
}

/// Whether the hardware gives the later stage this system value, if the earlier one does not.
fn is_generated(system_value: u32, stages: [Stage; 2]) -> bool {
    match system_value {
        PRIMITIVE_ID => !matches!(stages[0], Stage::Geometry | Stage::Mesh),
        IS_FRONT_FACE | SAMPLE_INDEX | BARYCENTRICS | SHADING_RATE => stages[1] == Stage::Fragment,
        _ => false,
    }
}
