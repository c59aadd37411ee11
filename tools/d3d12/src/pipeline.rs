//! Completes each shader to a pipeline, with stages from the same folder that link to it.

use std::cmp::Reverse;

use bake_interface::Stage;

use crate::Shader;
use crate::container::Element;

/// The system values that the hardware supplies if no stage writes them: the primitive's id, its
/// facing, the sample's index, the barycentrics and the shading rate.
const SUPPLIED: [u32; 5] = [7, 9, 10, 23, 24];

/// The stages of a pipeline that holds `shader`, in order, or what it lacks.
pub fn around<'a>(shader: &'a Shader, all: &'a [Shader]) -> Result<Vec<&'a Shader>, &'static str> {
    let lacks = match shader.reflection.stage {
        Stage::Library => return Err("a whole library needs the host's own state object"),
        Stage::Task => "no mesh shader here takes its payload",
        Stage::TessControl => "no vertex and domain shader here link to it",
        _ => "no stage here writes its inputs",
    };
    let mut stages = ending_in(shader, all).ok_or(lacks)?;
    if matches!(shader.reflection.stage, Stage::Task | Stage::TessControl) {
        stages.push(nearest(shader, all).find(|next| feeds(shader, next)).ok_or(lacks)?);
    }
    Ok(stages)
}

fn ending_in<'a>(last: &'a Shader, all: &'a [Shader]) -> Option<Vec<&'a Shader>> {
    use Stage::{Fragment, Geometry, Mesh, TessControl, TessEval};
    let needs_earlier = match last.reflection.stage {
        Mesh => last.interface.payload > 0,
        stage => matches!(stage, Fragment | Geometry | TessControl | TessEval),
    };
    let mut stages = Vec::new();
    if needs_earlier {
        let mut earlier = nearest(last, all).filter(|earlier| feeds(earlier, last));
        stages = earlier.find_map(|earlier| ending_in(earlier, all))?;
    }
    stages.push(last);
    Some(stages)
}

/// Those whose names start most like this one's come first, since they were written for it.
fn nearest<'a>(shader: &Shader, all: &'a [Shader]) -> impl Iterator<Item = &'a Shader> + use<'a> {
    let mut sorted: Vec<_> = all.iter().collect();
    sorted.sort_by_cached_key(|other| {
        Reverse(other.name.bytes().zip(shader.name.bytes()).take_while(|(a, b)| a == b).count())
    });
    sorted.into_iter()
}

fn feeds(earlier: &Shader, later: &Shader) -> bool {
    use Stage::{Fragment, Geometry, Mesh, Task, TessControl, TessEval, Vertex};
    let (from, to) = (&earlier.interface, &later.interface);
    let is_mesh = earlier.reflection.stage == Mesh;
    // Only a mesh shader's outputs link by their semantics alone.
    let is_written = |input: &Element| {
        from.outputs.iter().chain(from.patch.iter().filter(|_| is_mesh)).any(|output| {
            let has_place = output.register == input.register && input.mask & !output.mask == 0;
            (&output.semantic, output.index, output.component_type)
                == (&input.semantic, input.index, input.component_type)
                && (has_place || is_mesh && output.mask.count_ones() >= input.mask.count_ones())
        })
    };
    let links = || to.inputs.iter().all(|it| SUPPLIED.contains(&it.system_value) || is_written(it));
    match (earlier.reflection.stage, later.reflection.stage) {
        (Task, Mesh) => from.payload == to.payload,
        (Vertex, TessControl | Geometry) => links(),
        (TessControl, TessEval) => {
            (from.vertices, from.domain, &from.outputs, &from.patch)
                == (to.vertices, to.domain, &to.inputs, &to.patch)
        }
        (Vertex | TessEval | Geometry | Mesh, Fragment) => {
            from.outputs.iter().any(|output| output.semantic == "SV_POSITION") && links()
        }
        _ => false,
    }
}
