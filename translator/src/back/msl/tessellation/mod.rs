//! Metal has a tessellator, but no stages before it. So the vertex and control stages become compute
//! functions, and all three stages pass their varyings through buffers.
//!
//! ```text
//! vertex  ->  vertices  ->  control  ->  patches  ->  evaluation
//!                                    ->  factors  ->  Metal's tessellator
//! ```
//!
//! SPIRV-Cross would infer each buffer's layout from one stage alone. Here linking gives the layout,
//! and each varying becomes words of a storage buffer before SPIRV-Cross sees it. Each stage gets a
//! new entry point, which finds its place in the buffers and then calls the old one.

mod buffers;
mod control;
mod evaluation;
mod factors;
mod varyings;
mod vertex;

use bake_interface::Stage;
use rspirv::spirv::{BuiltIn, Op, StorageClass};

use super::private::make_private;
use crate::back::Emission;
use crate::diagnostic::{Result, refuse};
use crate::link::Tessellated;
use crate::spirv::{Code, Id, Spirv, ids};

/// Refuses a tessellation stage whose partners linking has not seen.
fn check_linked(shader: &Emission) -> Result<()> {
    let stage = shader.source.entry.stage;
    if matches!(stage, Stage::TessControl | Stage::TessEval) && shader.linkage.tessellated.is_none()
    {
        return refuse(
            format!("the MSL back end does not support the {stage} stage outside a whole pipeline"),
            "list its vertex, control and evaluation shaders in one `[[pipeline]]`",
        );
    }
    Ok(())
}

pub fn lower(shader: &mut Emission) -> Result<()> {
    check_linked(shader)?;
    let Some(part) = shader.linkage.tessellated.clone() else { return Ok(()) };
    shader.reflection.tessellation = Some(match part {
        Tessellated::Vertex { vertex } => vertex::lower(shader, &vertex)?,
        Tessellated::Control { vertex, patch, domain } => {
            control::lower(shader, &vertex, &patch, domain)?
        }
        Tessellated::Evaluation { patch, tessellator } => {
            evaluation::lower(shader, &patch, tessellator)?
        }
    });
    shader.tidy()?;
    shader.inline()
}

/// A built-in input whose value the new entry point works out.
struct Replaced(Option<Id>);

impl Replaced {
    fn take(spirv: &mut Spirv, builtin: BuiltIn) -> Result<Self> {
        let is_it = |&id: &Id| spirv.builtin(id) == Some(builtin);
        let variable = spirv.variables_in(StorageClass::Input).find(is_it);
        make_private(spirv, variable.as_slice())?;
        Ok(Self(variable))
    }

    /// `value` is written only if the shader reads the built-in.
    fn set(&self, code: &mut Code, value: impl FnOnce(&mut Code) -> Result<Id>) -> Result<()> {
        let Some(variable) = self.0 else { return Ok(()) };
        let (mut value, ty) = (value(code)?, code.spirv.content_type(variable)?);
        if code.type_of(value)? != ty {
            value = code.value(Op::Bitcast, ty, ids([value]));
        }
        code.effect(Op::Store, ids([variable, value]));
        Ok(())
    }
}

/// An integer built-in as Metal gives it, unsigned.
fn read_builtin(code: &mut Code, builtin: BuiltIn) -> Result<Id> {
    let uint = code.spirv.uint_type();
    let variable = code.spirv.builtin_input(builtin, uint);
    let ty = code.spirv.content_type(variable)?;
    let value = code.load(ty, variable);
    Ok(if ty == uint { value } else { code.value(Op::Bitcast, uint, ids([value])) })
}

/// Compares two unsigned integers.
fn compare(code: &mut Code, op: Op, left: Id, right: Id) -> Id {
    let boolean = code.spirv.bool_type();
    code.value(op, boolean, ids([left, right]))
}

fn select(code: &mut Code, condition: Id, [if_true, if_false]: [Id; 2]) -> Id {
    let uint = code.spirv.uint_type();
    code.value(Op::Select, uint, ids([condition, if_true, if_false]))
}

fn smaller(code: &mut Code, one: Id, two: Id) -> Id {
    let is_less = compare(code, Op::ULessThan, one, two);
    select(code, is_less, [one, two])
}
