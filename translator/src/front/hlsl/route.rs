//! Has DXC write the DXIL itself.

use bake_interface::Stage;

use super::declarations::{Declarations, Kind};
use super::dxc::Dxc;
use super::entry_points::{check_stage, entry_function};
use super::faults::Inspection;
use super::find::INSTALL_DXC;
use super::options::{Options, Packing};
use super::tree::Tree;
use super::{attributes, direct, is_ray_stage, refusals, root_signature};
use crate::diagnostic::{Result, fail};
use crate::front::includes::ROOT_NAME;
use crate::front::messages::{Message, Run};
use crate::front::paths::public_name;
use crate::front::tokens::tokens;
use crate::front::{Call, entries, messages};
use crate::products::Direct;
use crate::signature;
use crate::{
    Diagnostic, DirectOptions, Entry, FoundEntry, FrontOptions, Outcome, Preprocessed, Route,
    Severity, Version,
};
use bake_dxil::read::Container;

/// Saves a tenth of DXC's time, and is dropped if a message turns out to need its line. It changes the
/// container's bytes, though not its code, so it is not for what Direct3D will see.
pub(super) const NO_LINES: &str = "-fdisable-loc-tracking";

/// It can make an unrolled loop take the later of two ways out. DXC's other passes may turn one way
/// out into two, so no loop is known to be safe. Few shaders have a loop that it would touch at all.
const FAULTY_PASS: &str = "structurize-loop-exits-for-unroll";

/// Whether the source holds something that only a whole library can. `marked` are its entry points.
pub(super) fn needs_library(
    declarations: &Declarations,
    marked: &Result<Vec<FoundEntry>>,
    route: Route,
) -> bool {
    // The other targets can take these entry points one by one, and cannot take a library.
    let is_portable = |entry: &FoundEntry| !entry.stage.is_some_and(is_ray_stage);
    if route == Route::Spirv || route == Route::Auto && marked.iter().flatten().any(is_portable) {
        return false;
    }
    // A header may export its functions, and still serve a plain shader.
    let has_main = declarations
        .of_kind(Kind::Function)
        .any(|it| it.name.text == "main" && it.attribute("shader").is_none());
    declarations.0.iter().any(|declaration| {
        let is_node = declaration.attribute("shader").is_some_and(|it| it.argument == "node");
        is_node
            || !has_main
                && (refusals::is_subobject(declaration) || refusals::is_exported(declaration))
    })
}

/// Why HLSL that DXC reads is on [`Route::Spirv`], unless step 4 knows better.
pub(in crate::front) fn why_not_asked(options: &FrontOptions) -> &'static str {
    match Options::from(options).packing {
        Packing::Vulkan => "`packing` is \"vulkan\"",
        Packing::D3d => "`route` is \"spirv\"",
    }
}

/// It decides only a warning, so without a container the tokens may tell.
pub(in crate::front) fn has_root_signature(
    direct: &Outcome<Direct>,
    text: &Preprocessed,
    entry: &Entry,
) -> bool {
    if let Some(direct) = &direct.value {
        return Container::read(&direct.container).is_some_and(|it| it.has_root_signature());
    }
    let is_marked = || {
        let declarations = Declarations::read(text.text());
        let function = entry_function(text, &declarations, entry);
        function.is_ok_and(|it| it.attribute("rootsignature").is_some())
    };
    root_signature::is_defined(text.text())
        || text.text().to_ascii_lowercase().contains("rootsignature") && is_marked()
}

/// Compiles a preprocessed text to a container, with `[hlsl] args` and `extra`.
/// A ray tracing entry point gives a library with that one export.
pub(super) fn to_container(
    dxc: &Dxc,
    (name, text): (&str, &str),
    entry: &Entry,
    options: &Options,
    extra: &[&str],
) -> Result<Run<Vec<u8>>> {
    // DXC aborts on these.
    if matches!(entry.stage, Stage::Task | Stage::Mesh) && options.shader_model < Version(6, 5) {
        let message = format!("a {} shader needs shader model 6.5", entry.stage);
        return fail(message, "raise `shader_model` under `[dxil]`");
    }
    let mut arguments = extra.to_vec();
    if !options.args.iter().any(|it| it.contains(FAULTY_PASS)) {
        arguments.extend(["-opt-disable", FAULTY_PASS]);
    }
    if is_ray_stage(entry.stage) {
        arguments.extend(["-exports", &entry.name]);
    }
    // Otherwise a library's resources with no register get none, and no root signature can name them.
    let is_library = is_ray_stage(entry.stage) || entry.stage == Stage::Library;
    if is_library && !options.args.iter().any(|it| it.contains("auto-binding-space")) {
        arguments.extend(["-auto-binding-space", "0"]);
    }
    let run = |arguments: &[&str]| {
        dxc.compile_to_dxil(
            (name, text),
            entry,
            options,
            arguments.iter().map(|&it| it.into()).collect(),
        )
    };
    let first = run(&arguments)?;
    let mut said = messages::from_dxc(&first.log);
    said.retain(|it| !is_noise(&it.diagnostic));
    let lacks_lines = first.log.contains(NO_LINES) || !said.iter().all(Message::has_position);
    if extra.contains(&NO_LINES) && (lacks_lines || first.value.is_none() && said.is_empty()) {
        arguments.retain(|&it| it != NO_LINES);
        return run(&arguments);
    }
    Ok(first)
}

/// The container for the DXIL target, as the profile wants it, and its reflection.
pub(in crate::front) fn compile(
    Call { options, libraries, diagnostics }: &mut Call,
    preprocessed: &Preprocessed,
    entry: &Entry,
    is_same_text: bool,
) -> Result<Direct> {
    let options = &Options::from(*options);
    let Some(path) = &options.dxc else {
        return fail("`route = \"dxc\"` needs DXC", INSTALL_DXC);
    };
    let dxc = libraries.get(path)?;
    let DirectOptions { optimize, debug, .. } = options.direct;
    let (text, is_library) = (preprocessed.text(), entry.stage == Stage::Library);
    let dump = match attributes::may_have_vulkan(text) && dxc.reads_vulkan(options) {
        true => dxc.syntax_tree(text, Some(entry).filter(|_| !is_library), options)?.value,
        false => None,
    };
    let tree = dump.as_ref().map(|dump| Tree::read(dump, text));
    if let Some(tree) = tree.as_ref().filter(|_| options.route == Route::Auto) {
        check_no_inline_spirv(preprocessed, tree)?;
    }
    let may_state_locations = tree.as_ref().map_or_else(
        || attributes::may_have_vulkan(text),
        |it| it.vulkan_attributes.contains_key("vk::location"),
    );
    // With no attributes to find, the tokens serve only for messages and to name a block.
    let declarations = tree.map_or_else(|| Declarations::read(text), |it| it.declarations);
    let function = (!is_library).then(|| entry_function(preprocessed, &declarations, entry));
    if let Some(Ok(function)) = function {
        entries::check_pragma(preprocessed, entry)?;
        check_stage(preprocessed, function, entry)?;
    }
    check_constants(preprocessed, &declarations)?;

    let name = if debug { name_for_debuggers(&preprocessed.path) } else { ROOT_NAME.into() };
    let mut extra = Vec::from_iter((!optimize).then_some("-Od"));
    extra.extend(["-Zi", "-Qembed_debug"].into_iter().filter(|_| debug));
    let mended = Inspection::of(dxc, preprocessed, entry, options)?.mend(preprocessed);
    let preprocessed = &*mended.map_err(|fault| fault.error(preprocessed))?;
    let readable = debug.then(|| readable(preprocessed));
    let preprocessed = readable.as_ref().unwrap_or(preprocessed);
    let run = to_container(dxc, (&name, preprocessed.text()), entry, options, &extra)?;
    // A syntax error can hide the function from bake, and is then the better message.
    let is_missing = ["missing entry point", "Could not find target for export"];
    if run.value.is_some() || is_missing.iter().any(|words| run.log.contains(words)) {
        function.transpose()?;
    }
    let said = messages_of(&run.log, preprocessed);
    let container = run.conclude(said, diagnostics)?;

    let unreadable = |why: String| {
        Diagnostic::internal(format!("cannot reflect the DXIL that DXC wrote: {why}"))
    };
    let parts =
        Container::read(&container).ok_or_else(|| unreadable("it is no container".into()))?;
    let mut reflection = direct::reflect(&parts, entry, &declarations, options)
        .map_err(|why| unreadable(why.to_string()))?;
    reflection.compiler = format!("DXC {}", dxc.version);

    let signatures = signature::of_container(&container, entry.stage);
    Ok(Direct {
        container,
        reflection,
        signatures,
        warnings: Vec::new(),
        is_same_text,
        may_state_locations,
    })
}

/// DXC ignores these attributes, with a warning that `args` can turn off, and then gives code that
/// means something else: a built-in input reads as zero, for example.
fn check_no_inline_spirv(preprocessed: &Preprocessed, tree: &Tree) -> Result<()> {
    const NAMES: [&str; 5] = ["extbuiltin", "decorate", "instruction", "storageclass", "typedef"];
    let is_inline = |name: &str| NAMES.iter().any(|it| name.starts_with(&format!("vk::{it}")));
    let found = tree.vulkan_attributes.iter().filter(|(name, _)| is_inline(name));
    let Some(&at) = found.map(|(_, at)| at).min() else { return Ok(()) };
    let error = Diagnostic::unsupported("it would ignore the inline SPIR-V");
    Err(preprocessed.place_at(error, at).into())
}

/// DXC would make such a constant a member of `$Globals`, and drop its value.
fn check_constants(preprocessed: &Preprocessed, declarations: &Declarations) -> Result<()> {
    let mut variables = declarations.of_kind(Kind::Variable);
    let Some(attribute) = variables.find_map(|it| it.attribute("vk::constant_id")) else {
        return Ok(());
    };
    let error = Diagnostic::unsupported("DXC's DXIL has no specialisation constants")
        .with_help("make it a macro, or `static const` where `__spirv__` is not defined");
    Err(preprocessed.place_at(error, attribute.start).into())
}

/// What DXC said when it compiled to DXIL.
pub(super) fn messages_of(log: &str, preprocessed: &Preprocessed) -> Vec<Diagnostic> {
    let mut said = messages::in_text(messages::from_dxc(log), preprocessed);
    let has_others = said.iter().filter(|said| said.severity == Severity::Error).count() > 1;
    said.retain(|said| !(is_noise(said) || has_others && said.message == "validation errors"));
    said
}

/// bake signs the container, and Vulkan's attributes are there for the other targets.
fn is_noise(said: &Diagnostic) -> bool {
    // A macro may hide the namespace, and DXC's message leaves it out.
    let ignored =
        said.message.split_once("' attribute ignored").map(|it| it.0.trim_start_matches('\''));
    let line = said.location.as_ref().and_then(|location| location.text.as_deref());
    let is_vulkans = ignored.is_some_and(|name| {
        attributes::PLACING.iter().any(|it| it.strip_prefix("vk::") == Some(name))
            || line.is_some_and(|line| line.contains("vk::"))
    });
    said.severity == Severity::Warning
        && (is_vulkans || said.message.contains("will not be signed"))
}

/// The same lines, for the PDB: as written where no macro changed them, and with a note of where
/// each file's part starts.
fn readable(preprocessed: &Preprocessed) -> Preprocessed {
    let origins = &preprocessed.origins;
    let files: Vec<Vec<&str>> = origins.files.iter().map(|it| it.text.lines().collect()).collect();
    let words = |line| tokens(line).map(|token| token.text);
    let (mut text, mut last) = (String::new(), None);
    for (line, at) in preprocessed.text().lines().zip(&origins.lines) {
        let file = origins.inclusions[at.inclusion].file;
        let written = files[file].get((at.line as usize).wrapping_sub(1)).map_or("", |it| it);
        let is_whole = !written.contains(['\\', '\0']) && !written.contains("/*");
        if is_whole && words(written).eq(words(line)) {
            text += written;
        } else {
            text.extend(written.chars().take_while(|letter| matches!(letter, ' ' | '\t')));
            text += line;
        }
        if last.replace(at.inclusion) != Some(at.inclusion) {
            text += &format!(" // {}:{}", name_for_debuggers(&origins.files[file].path), at.line);
        }
        text.push('\n');
    }
    Preprocessed { code: text.into_bytes(), ..preprocessed.clone() }
}

/// DXC converts names by the locale, so they are kept to ASCII.
fn name_for_debuggers(path: &str) -> String {
    public_name(path)
        .replace(|letter: char| !letter.is_ascii_alphanumeric() && !"./-".contains(letter), "_")
}
