//! HLSL. DXC compiles it to DXIL, and the module is [read back](read_back) from that.
//!
//! What DXIL cannot say goes through [DXC's SPIR-V back end](back_end), and those who ask for it
//! get [glslang](builtin). The modules of these two are then [mended](mend).

mod attributes;
mod back_end;
mod binding_table;
mod blob;
mod branches;
mod builtin;
mod code;
mod declarations;
mod direct;
pub(super) mod dxc;
mod entry_points;
mod faults;
pub(super) mod find;
pub(super) mod guess;
mod intrinsics;
mod mend;
pub mod options;
mod places;
mod raw_matrices;
mod read_back;
mod refusals;
mod root_signature;
pub(super) mod route;
mod tree;
pub(super) mod varyings;

use bake_interface::{Language, Stage};

use self::declarations::Declarations;
use self::entry_points::{check_stage, entry_function};
use self::options::Options;
use self::read_back::{Declined, ReadBack};
use super::messages::Run;
use super::{Call, EntryPoints, FrontEnd, Input, LanguageInfo, Module, entries};
use crate::diagnostic::{Result, fail};
use crate::meaning::Meaning;
use crate::options::{SHADER_MODEL, VULKAN};
use crate::{Diagnostic, Entry, FoundEntry, Preprocessed};

fn is_ray_stage(stage: Stage) -> bool {
    use Stage::{AnyHit, Callable, ClosestHit, Intersection, Miss, RayGen};
    matches!(stage, RayGen | ClosestHit | AnyHit | Miss | Intersection | Callable)
}

pub(super) struct Hlsl;

impl FrontEnd for Hlsl {
    fn info(&self) -> &'static LanguageInfo {
        &LanguageInfo {
            language: Language::Hlsl,
            extensions: &["hlsl", "fx"],
            keys: &[options::KEYS, &[VULKAN, SHADER_MODEL]],
            entry_points: EntryPoints::ChosenByMacros,
            entry_marks: &["shader", "include"],
            uses_dxc: true,
            meaning: Meaning {
                transposes_matrices: true,
                drops_nans: true,
                has_direct3d_builtins: true,
                matches_by_semantic: true,
                copies_resources: true,
                ..Meaning::VULKAN
            },
        }
    }

    fn preprocess(&self, call: &mut Call, input: Input) -> Result<Preprocessed> {
        branches::preprocess(call, input)
    }

    fn entries(&self, call: &mut Call, text: &Preprocessed) -> Result<Vec<FoundEntry>> {
        entry_points::find(call, text)
    }

    fn compile(
        &self,
        call: &mut Call,
        text: &Preprocessed,
        entry: &Entry,
        container: Option<&[u8]>,
    ) -> Result<Module> {
        compile(call, text, entry, container)
    }
}

fn compile(
    Call { options, libraries, diagnostics }: &mut Call,
    text: &Preprocessed,
    entry: &Entry,
    container: Option<&[u8]>,
) -> Result<Module> {
    let options = &Options::from(*options);
    entries::check_pragma(text, entry)?;
    let Some(path) = &options.dxc else {
        return builtin::module(text, entry, options, diagnostics);
    };
    let dxc = libraries.get(path)?;
    // With a container, the DXIL target has made these checks. The tokens only word the messages.
    let declarations = container.is_none().then(|| Declarations::read(text.text()));
    let function = declarations.as_ref().map(|it| entry_function(text, it, entry));
    if let Some(Ok(function)) = function {
        check_stage(text, function, entry)?;
    }
    let read_back = ReadBack { dxc, text, entry, options };
    let (reason, errors) = match read_back.compile(container, diagnostics) {
        Ok(module) => return Ok(module),
        Err(Declined::Failed(failure)) => return Err(failure),
        Err(Declined::OnlyVulkan(reason)) => (reason, None),
        Err(Declined::NoDxil(said)) => {
            let error = said.iter().find(|it| it.severity == crate::Severity::Error);
            let first_line = error.and_then(|it| it.message.lines().next()).unwrap_or_default();
            (format!("DXC cannot compile the source to DXIL: {first_line}"), Some(said))
        }
    };

    let mut said = Vec::new();
    let written = match dxc.writes_spirv {
        true => back_end::compile(dxc, (text, entry), options, &reason, &mut said),
        false => {
            let lack = "this DXC was built without SPIR-V, as the Windows SDK's is";
            fail(format!("{lack}, and {reason}"), find::INSTALL_DXC)
        }
    };
    if written.as_ref().is_err_and(|it| it.message.contains("missing entry point")) {
        function.transpose()?;
    }
    // Of a source with nothing for Vulkan, the errors for DXIL are the ones to mend.
    match errors.filter(|errors| written.is_err() && is_about_direct3d(errors, text, dxc)) {
        Some(errors) => Run { value: None, log: String::new() }.conclude(errors, diagnostics),
        None => {
            diagnostics.append(&mut said);
            written
        }
    }
}

fn is_about_direct3d(said: &[Diagnostic], text: &Preprocessed, dxc: &dxc::Dxc) -> bool {
    let has_place =
        said.iter().any(|it| it.severity == crate::Severity::Error && it.location.is_some());
    !dxc.writes_spirv || has_place && !attributes::may_have_vulkan(text.text())
}
