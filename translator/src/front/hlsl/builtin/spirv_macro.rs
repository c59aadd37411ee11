//! glslang writes only SPIR-V, so Direct3D 12 also gets the branch that a source has for Vulkan.

use crate::front::tokens::{self, newlines};
use crate::products::Origin;
use crate::{Diagnostic, Preprocessed};

const MACRO: &str = "__spirv__";

/// A warning at the first directive that names the macro.
pub(super) fn warning(Preprocessed { origins, .. }: &Preprocessed) -> Option<Diagnostic> {
    let mut files = origins.files.iter().enumerate().filter(|(_, file)| file.text.contains(MACRO));
    let at = files.find_map(|(index, file)| {
        let token = tokens::directives(&file.text).flatten().find(|token| token.text == MACRO)?;
        let inclusion = origins.inclusions.iter().position(|it| it.file == index)?;
        Some(Origin { inclusion, line: newlines(&file.text[..token.start]) + 1 })
    })?;
    let message = format!("the built-in HLSL compiler defines `{MACRO}` for DXIL and MSL too");
    let warning = Diagnostic::warning(message)
        .with_help("test a macro of your own, and set it in `defines` under `[spirv]`");
    Some(origins.place(warning, at, |line| line.iter().position(|token| token.text == MACRO)))
}
