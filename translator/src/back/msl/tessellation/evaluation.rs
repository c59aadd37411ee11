//! The evaluation stage becomes a post-tessellation vertex function that reads its patch from a
//! buffer. The host draws the patches of all instances as one instance, so Metal's patch id counts
//! through them all.

use bake_interface::{Tessellation, Tessellator};
use rspirv::spirv::{BuiltIn, Op, StorageClass};

use super::buffers::{Buffer, Contents};
use super::varyings::{self, Records};
use super::{Replaced, read_builtin};
use crate::back::Emission;
use crate::diagnostic::Result;
use crate::link::Patch;
use crate::reflect::filled;

pub fn lower(
    shader: &mut Emission,
    patch: &Patch,
    tessellator: Tessellator,
) -> Result<Tessellation> {
    let patches = Buffer::add(shader, "patches", Contents::Read)?;
    let spirv = &mut shader.spirv;
    let inputs = Records::of_patch(spirv, patches, patch);
    varyings::lower(spirv, StorageClass::Input, &inputs)?;
    let primitive_id = Replaced::take(spirv, BuiltIn::PrimitiveId)?;
    let patch_vertices = Replaced::take(spirv, BuiltIn::PatchVertices)?;
    spirv.wrap_entry(|code, call_shader| -> Result<()> {
        let number = read_builtin(code, BuiltIn::PrimitiveId)?;
        let start = code.uint_op_by(Op::IMul, number, patch.size());
        inputs.start_at(code, start);
        primitive_id.set(code, |code| {
            let at = code.uint_op_by(Op::IAdd, start, Patch::PRIMITIVE_ID);
            Ok(patches.load(code, at))
        })?;
        patch_vertices.set(code, |code| Ok(code.spirv.uint(patch.control_points)))?;
        call_shader(code);
        Ok(())
    })?;
    Ok(filled!(Tessellation {
        patches: patches.reflected(patch.size()),
        control_points: Some(patch.control_points),
        tessellator: Some(tessellator),
    }))
}
