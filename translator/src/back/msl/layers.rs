//! Multiview, and input attachments that have layers. SPIRV-Cross writes both.

use bake_interface::{HelperKind, ResourceKind, Stage};

use crate::Diagnostic;
use crate::back::Emission;
use crate::diagnostic::Result;
use crate::link::Layers;

pub fn reflect(Emission { linkage, reflection, warnings, .. }: &mut Emission) -> Result<()> {
    let is_multiview = reflection.helpers.iter().any(|it| it.kind == HelperKind::ViewRange);
    if is_multiview && reflection.stage == Stage::Fragment && linkage.layers != Layers::ByView {
        let message = "this shader reads the view index, and bake cannot see its vertex shader";
        let help = "list both in a `[[pipeline]]`; on Metal only the first view is drawn unless the vertex shader knows of the others";
        warnings.push(Diagnostic::warning(message).with_help(help));
    }
    if is_multiview || linkage.layers == Layers::ByShader {
        let all = reflection.resources.iter_mut();
        let attachments = all.filter(|it| it.kind == ResourceKind::InputAttachment);
        attachments.flat_map(|it| &mut it.image).for_each(|image| image.arrayed = true);
    }
    Ok(())
}
