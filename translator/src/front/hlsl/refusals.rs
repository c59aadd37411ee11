//! Finds the HLSL that glslang or DXC's SPIR-V back end would drop or get wrong in silence.

use super::declarations::{Attribute, Declaration, Declarations, Kind};
use super::is_ray_stage;
use super::tree::Tree;
use crate::diagnostic::Result;
use crate::front::tokens::tokens;
use crate::{Diagnostic, Entry, Preprocessed};

pub(super) const USE_DXC_ROUTE: &str =
    "remove it, or give this shader `targets = [\"dxil\"]`, with `route = \"dxc\"` or the default";

/// DXC crashes on these when it writes SPIR-V.
const SUBOBJECTS: [&str; 9] = [
    "GlobalRootSignature",
    "LocalRootSignature",
    "ProceduralPrimitiveHitGroup",
    "RaytracingPipelineConfig",
    "RaytracingPipelineConfig1",
    "RaytracingShaderConfig",
    "StateObjectConfig",
    "SubobjectToExportsAssociation",
    "TriangleHitGroup",
];

const LOST_ATTRIBUTES: [(&str, &str); 2] = [
    ("waveopsincludehelperlanes", "`[WaveOpsIncludeHelperLanes]`"),
    ("clipplanes", "`[clipplanes]`"),
];

pub(super) fn check_entry(
    preprocessed: &Preprocessed,
    function: &Declaration,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<()> {
    for (name, what) in LOST_ATTRIBUTES {
        if let Some(attribute) = function.attribute(name) {
            return Err(lost(preprocessed, what, attribute.start));
        }
    }
    let lowers_limit = |it: &&Attribute| it.argument.parse() != Ok(64.0);
    if let Some(attribute) = function.attribute("maxtessfactor").filter(lowers_limit) {
        let warning = Diagnostic::warning("`[maxtessfactor]` is left out, so the limit is 64")
            .with_help("clamp the factors in the patch constant function");
        diagnostics.push(preprocessed.place_at(warning, attribute.start));
    }
    Ok(())
}

pub(super) fn check_globals(
    preprocessed: &Preprocessed,
    declarations: &Declarations,
    entry: &Entry,
) -> Result<()> {
    for declaration in &declarations.0 {
        let has = |words: &[&str]| declaration.ty.iter().any(|word| words.contains(word));
        let what = match declaration.kind {
            _ if is_subobject(declaration) => "a ray tracing subobject",
            Kind::Variable if has(&["FeedbackTexture2D", "FeedbackTexture2DArray"]) => {
                "sampler feedback"
            }
            _ if is_ray_stage(entry.stage) && is_exported(declaration) => "an exported function",
            _ => continue,
        };
        return Err(lost(preprocessed, what, declaration.name.start));
    }
    Ok(())
}

/// DXC's SPIR-V does these on 32 bits.
pub(super) fn check_intrinsics(preprocessed: &Preprocessed, tree: &Tree) -> Result<()> {
    let is_wide = |name: &str| name.starts_with("Interlocked") && name.ends_with("64");
    let Some(call) = tree.intrinsics.iter().find(|call| is_wide(call.text)) else { return Ok(()) };
    let error =
        Diagnostic::unsupported(format!("DXC's SPIR-V back end gets `{}` wrong", call.text))
            .with_help("use a `RWStructuredBuffer<uint64_t>`");
    Err(preprocessed.place_at(error, call.start).into())
}

pub(super) const HEAPS: [&str; 2] = ["ResourceDescriptorHeap", "SamplerDescriptorHeap"];

/// For a compiler that cannot put HLSL's heaps into SPIR-V.
pub(super) fn check_no_heaps(preprocessed: &Preprocessed) -> Result<()> {
    let text = preprocessed.text();
    if text.contains("DescriptorHeap")
        && let Some(heap) = tokens(text).find(|token| HEAPS.contains(&token.text))
    {
        let error = Diagnostic::error(format!("`{}` needs DXC 1.8.2502 or later", heap.text)).with_help(
            "install that, or index an unsized array that the layout gives `heap = true`, or bake for DXIL alone with `route = \"dxc\"`",
        );
        return Err(preprocessed.place_at(error, heap.start).into());
    }
    Ok(())
}

pub(super) fn is_subobject(declaration: &Declaration) -> bool {
    declaration.kind == Kind::Variable
        && declaration.ty.iter().any(|word| SUBOBJECTS.contains(word))
}

pub(super) fn is_exported(declaration: &Declaration) -> bool {
    declaration.kind == Kind::Function && declaration.ty.contains(&"export")
}

pub(super) fn lost(preprocessed: &Preprocessed, what: &str, offset: usize) -> Box<Diagnostic> {
    let error = Diagnostic::error(format!("SPIR-V cannot carry {what}")).with_help(USE_DXC_ROUTE);
    preprocessed.place_at(error, offset).into()
}
