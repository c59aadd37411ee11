//! HLSL through glslang, for projects that ask for `compiler = "builtin"`.
//!
//! It is not meant to take more of the language. Code that glslang would get wrong is refused,
//! unless ordinary shaders are full of it and a small change to the SPIR-V makes it right.

mod conversions;
mod dimensions;
mod direct3d;
mod discards;
mod folded_casts;
mod matrix_casts;
mod matrix_products;
mod namesakes;
mod narrowed_doubles;
mod probe;
mod skipped_operands;
mod spirv_macro;
mod structures;
mod wrapper;

use std::collections::BTreeMap;

use bake_interface::{Language, Stage};
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Capability, Op, StorageClass};

pub(super) use self::dimensions::count_bytes;
use self::probe::Probe;
use super::code::{Code, Edits, is_float, matrix_type};
use super::declarations::{Declaration, Declarations, Kind};
use super::entry_points::{check_stage, entry_function};
use super::find::INSTALL_DXC;
use super::mend::packing::Rule;
use super::mend::{self, Left, Written, varyings};
use super::{intrinsics, is_ray_stage, refusals};
use crate::diagnostic::Result;
use crate::front::glslang::{self, Job};
use crate::front::hlsl::options::{Options, Packing};
use crate::front::includes::Loader;
use crate::front::messages::{self, Run};
use crate::front::tokens::Token;
use crate::front::{Module, long_lists};
use crate::spirv::{self, Id, Inst, Lookup, Spirv};
use crate::{Diagnostic, Entry, Preprocessed, Severity, Version};

/// glslang would pass over any other with a warning.
const KNOWN_VK_ATTRIBUTES: [&str; 7] = [
    "binding",
    "builtin",
    "constant_id",
    "image_format",
    "input_attachment_index",
    "location",
    "push_constant",
];

/// The order of the values of DXC's `__SHADER_TARGET_STAGE`.
const STAGE_MACROS: [(&str, Option<Stage>); 7] = [
    ("PIXEL", Some(Stage::Fragment)),
    ("VERTEX", Some(Stage::Vertex)),
    ("GEOMETRY", Some(Stage::Geometry)),
    ("HULL", Some(Stage::TessControl)),
    ("DOMAIN", Some(Stage::TessEval)),
    ("COMPUTE", Some(Stage::Compute)),
    ("LIBRARY", None),
];

pub(super) fn needs_dxc(what: &str) -> Diagnostic {
    Diagnostic::error(format!("the built-in HLSL compiler cannot compile {what}"))
        .with_help(INSTALL_DXC)
}

/// The same, for code that can also be written in another way.
fn needs_dxc_or(what: &str, other_way: &str) -> Diagnostic {
    needs_dxc(what).with_help(format!("{other_way}, or {INSTALL_DXC}"))
}

/// Says that DXC may take what glslang refused.
pub(super) fn with_advice(mut said: Vec<Diagnostic>) -> Vec<Diagnostic> {
    for error in said.iter_mut().filter(|said| said.severity != Severity::Warning) {
        error.help = Some(format!(
            "the built-in HLSL compiler lacks much of the language; if this code is right, {INSTALL_DXC}"
        ));
    }
    said
}

pub(super) fn preprocess(
    text: &str,
    defines: &str,
    stage: Option<Stage>,
    options: &Options,
    loader: &mut Loader,
) -> Result<Run<String>> {
    if let Some(stage) =
        stage.filter(|&stage| is_ray_stage(stage) || matches!(stage, Stage::Task | Stage::Mesh))
    {
        return Err(needs_dxc(&format!("a {stage} shader")).into());
    }
    let mut job = job("", stage.unwrap_or_default(), options)?;
    let mut preamble = format!(
        "#define __spirv__ 1\n#define __SHADER_TARGET_MAJOR 6\n#define __SHADER_TARGET_MINOR {}\n",
        options.shader_model.1
    );
    for (number, (name, meant)) in STAGE_MACROS.into_iter().enumerate() {
        preamble += &format!("#define __SHADER_STAGE_{name} {number}\n");
        if meant == stage {
            preamble += &format!("#define __SHADER_TARGET_STAGE {number}\n");
        }
    }
    if job.hlsl_16bit_types {
        preamble += "#define __HLSL_ENABLE_16_BIT 1\n";
    }
    preamble += defines;
    // This marks where the source starts in the output.
    let text = format!("#line 1\n{text}");
    (job.text, job.preamble) = (&text, &preamble);
    Ok(job.preprocess(loader))
}

fn job<'a>(text: &'a str, stage: Stage, options: &Options) -> Result<Job<'a>> {
    let mut hlsl_16bit_types = false;
    for argument in &options.args {
        match argument.as_str() {
            "-enable-16bit-types" => hlsl_16bit_types = true,
            "-Zpc" => {}
            other if other.starts_with("-Wno-") => {}
            other => return Err(needs_dxc(&format!("with the argument `{other}`")).into()),
        }
    }
    Ok(Job {
        text,
        preamble: "",
        language: Language::Hlsl,
        stage,
        vulkan: options.vulkan,
        hlsl_16bit_types,
    })
}

pub(super) fn module(
    text: &Preprocessed,
    entry: &Entry,
    options: &Options,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Module> {
    let declarations = &Declarations::read(text.text());
    let function = entry_function(text, declarations, entry);
    if let Ok(function) = function {
        check_stage(text, function, entry)?;
        refusals::check_entry(text, function, diagnostics)?;
        if let Some(attribute) = function.attribute("wavesize") {
            return Err(text.place_at(needs_dxc("`[WaveSize]`"), attribute.start).into());
        }
    }
    refusals::check_globals(text, declarations, entry)?;
    refusals::check_no_heaps(text)?;
    if let Ok(function) = function {
        wrapper::check(text, declarations, function)?;
    }
    let mut spirv =
        compile(text, &Code::read(text.text()), declarations, entry, options, diagnostics)?;
    // A syntax error can hide the function from bake, and is then the better message.
    let function = function?;
    wrapper::mend(&mut spirv, text, declarations, function, entry.stage)?;
    let (semantics, left) =
        (semantics(&spirv, declarations, function)?, Left { legalising: true, offsets: false });
    let written = Written { spirv, compiler: glslang::NAME.into(), semantics, left };
    mend::mended(written, (text, declarations), entry, options)
}

fn compile(
    preprocessed: &Preprocessed,
    code: &Code,
    declarations: &Declarations,
    entry: &Entry,
    options: &Options,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Spirv> {
    diagnostics.extend(spirv_macro::warning(preprocessed));
    let mut edits = Edits::default();
    structures::check(code, preprocessed, &mut edits)?;
    intrinsics::replace_for_glslang(code, declarations, &entry.name, &mut edits);
    respell(code, declarations, &mut edits);
    unfold_constants(preprocessed, code, declarations, &mut edits, diagnostics)?;
    matrix_casts::convert_operands(code, declarations, &mut edits);
    conversions::check_remainders(code, preprocessed)?;
    conversions::expand_assignments(code, &mut edits);
    let has_products = matrix_products::mark(code, preprocessed, &mut edits)?;
    let large = conversions::large_literals(code, preprocessed)?;
    let is_before_1_2 = options.vulkan < Version(1, 2);
    if is_before_1_2 && entry.stage == Stage::Fragment {
        discards::isolate(code, &mut edits);
    }
    let mended = edits.clone().apply(code.text);
    let mut job = job(&mended, entry.stage, options)?;
    for window in code.tokens.windows(4) {
        let what = match [0, 1, 2, 3].map(|at| window[at].text) {
            ["vk", ":", ":", name] if !KNOWN_VK_ATTRIBUTES.contains(&name) => {
                format!("`vk::{name}`")
            }
            ["discard", ..] | ["clip", "(", ..]
                if entry.stage == Stage::Fragment && !is_before_1_2 =>
            {
                // Only for SPIR-V 1.6 does glslang make these demote.
                job.vulkan = job.vulkan.max(Version(1, 3));
                continue;
            }
            _ => continue,
        };
        return Err(preprocessed.place_at(needs_dxc(&what), window[0].start).into());
    }

    let run = job.compile(&entry.name, options.debug);
    let mut said = messages::from_glslang(&intrinsics::restore(&run.log));
    // Those that are left are either read by bake or only hints.
    said.retain(|said| {
        !said.diagnostic.message.contains("attribute")
            || said.diagnostic.severity != Severity::Warning
    });
    let words = run.conclude(with_advice(messages::in_text(said, preprocessed)), diagnostics)?;
    let words = long_lists::check(words, preprocessed)?;

    if let Some(&first) = large.first() {
        let mut edits = edits.clone();
        large.iter().for_each(|&at| edits.replace(&code.tokens[at], format!("{}u", code.at(at))));
        let unsigned = Job { text: &edits.apply(code.text), ..job }.compile(&entry.name, false);
        let signed = options.debug.then(|| job.compile(&entry.name, false).value).flatten();
        if unsigned.value.as_ref() != Some(signed.as_ref().unwrap_or(&words)) {
            return Err(conversions::too_large(code, preprocessed, first).into());
        }
    }

    let mut spirv = Spirv::load(&words)?;
    let probe = Probe { preprocessed, code, edits: &edits, job, entry: &entry.name, spirv: &spirv };
    folded_casts::check(&probe)?;
    narrowed_doubles::check(&probe)?;
    skipped_operands::check(&probe)?;
    namesakes::check(&spirv, declarations, preprocessed)?;

    if is_before_1_2 && entry.stage == Stage::Fragment {
        discards::demote(&mut spirv)?;
    }
    matrix_casts::drop_products(&mut spirv);
    if has_products {
        matrix_products::mend(&mut spirv)?;
    }
    direct3d::zero_statics(&mut spirv)?;
    direct3d::wrap_shifts(&mut spirv)?;
    direct3d::multiply_squares(&mut spirv);
    if code.tokens.iter().any(|token| token.text == "precise") {
        direct3d::make_precise(&mut spirv);
    }
    let rule = match options.packing {
        Packing::D3d => Rule::D3dStructured,
        Packing::Vulkan => Rule::VulkanStorage,
    };
    dimensions::mend_strides(&mut spirv, rule)?;
    if job.vulkan != options.vulkan {
        lower_to_spirv_1_5(&mut spirv);
    }
    name_as_dxc_does(&mut spirv);
    unbind_push_constants(&mut spirv);
    Ok(spirv)
}

/// Spells in glslang's way what it would refuse or misread.
fn respell(code: &Code, declarations: &Declarations, edits: &mut Edits) {
    // A plain structure would lose its attribute and join `$Globals`.
    for variable in declarations.of_kind(Kind::Variable) {
        if variable.attribute("vk::push_constant").is_some()
            && let Some(name) = code.tokens.iter().position(|it| it.start == variable.name.start)
            && let Some(&ty) =
                variable.ty.last().filter(|&&ty| ty != ">" && ty == code.before(name))
        {
            edits.replace(&code.tokens[name - 1], format!("ConstantBuffer<{ty}>"));
        }
    }
    // A space needs a register before it. Which one does not matter, as bake reads its own.
    for at in code.calls("register").filter(|&at| code.at(at + 2).starts_with("space")) {
        edits.insert(code.tokens[at + 2].start, "t0,");
    }
}

/// A `const` global that is not `static` is the host's to set. glslang would fold it.
fn unfold_constants(
    preprocessed: &Preprocessed,
    code: &Code,
    declarations: &Declarations,
    edits: &mut Edits,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<()> {
    for variable in declarations.globals() {
        let is_specialised = variable.attribute("vk::constant_id").is_some();
        if is_specialised || !declarations.full_type(variable).contains(&"const") {
            continue;
        }
        let Token { text: name, start, .. } = variable.name;
        let at = code.tokens.partition_point(|token| token.start < start);
        let keyword = code.tokens[..at].iter().rfind(|token| token.text == "const");
        let Some(keyword) = keyword.filter(|_| variable.ty.contains(&"const")) else {
            let error = needs_dxc(&format!("`{name}`, whose `const` is in a `typedef`"));
            return Err(preprocessed.place_at(error, start).into());
        };
        edits.blank(keyword);
        let mut after = at + 1;
        while code.at(after) == "[" {
            after = code.partner(after) + 1;
        }
        if code.at(after) == "=" {
            let message = format!("the host sets `{name}`, so its initialiser is ignored");
            let warning =
                Diagnostic::warning(message).with_help("write `static const` for a constant");
            diagnostics.push(preprocessed.place_at(warning, start));
        }
    }
    Ok(())
}

/// Names the type that SPIR-V lacks, if that is why glslang's module is invalid.
pub(super) fn explain_invalid(preprocessed: &Preprocessed, reason: &str) -> Diagnostic {
    let code = Code::read(preprocessed.text());
    let is_lacking = |(scalar, rows, columns)| rows == 1 || columns == 1 || !is_float(scalar);
    let lacking = code.tokens.iter().find(|token| matrix_type(token.text).is_some_and(is_lacking));
    match lacking.filter(|_| reason.contains("OpTypeMatrix") || reason.contains("OpTypeVector")) {
        Some(ty) => preprocessed.place_at(needs_dxc(&format!("the type `{}`", ty.text)), ty.start),
        None => needs_dxc(&format!("this shader to valid SPIR-V: {reason}")),
    }
}

fn lower_to_spirv_1_5(spirv: &mut Spirv) {
    spirv.edit(|module| module.header.iter_mut().for_each(|header| header.set_version(1, 5)));
    if spirv.has_capability(Capability::DemoteToHelperInvocation) {
        spirv.require_extension("SPV_EXT_demote_to_helper_invocation", (1, 6));
    }
    if !spirv.instruction_sets("NonSemantic.").is_empty() {
        spirv.require_extension("SPV_KHR_non_semantic_info", (1, 6));
    }
}

/// glslang turns their register into a binding, which they may not have.
fn unbind_push_constants(spirv: &mut Spirv) {
    let blocks = Vec::from_iter(spirv.variables_in(StorageClass::PushConstant));
    spirv.edit(|module| module.annotations.retain(|inst| !inst.id_at(0).is_in(&blocks)));
}

/// glslang names only the type of a `cbuffer`, and calls the block of loose globals `$Global`.
fn name_as_dxc_does(spirv: &mut Spirv) {
    let mut names = BTreeMap::new();
    for variable in spirv.variables().filter(|&variable| spirv.name(variable).is_empty()) {
        let name = spirv.name(spirv.content_type(variable));
        names.insert(variable, if name == "$Global" { "$Globals" } else { name }.to_owned());
    }
    spirv.edit(|module| {
        for inst in module.debug_names.iter_mut().filter(|inst| inst.op() == Op::Name) {
            if let Some(name) = inst.id_at(0).ok().and_then(|id| names.remove(&id)) {
                inst.operands[1] = Operand::LiteralString(name);
            }
        }
    });
}

/// Finds each input's and output's semantic from its name, which glslang makes of the path to it:
/// `input.uv`, or `@entryPointOutput.colour`.
fn semantics(
    spirv: &Spirv,
    declarations: &Declarations,
    entry: &Declaration,
) -> Result<BTreeMap<Id, String>> {
    let patch_function = entry.attribute("patchconstantfunc").and_then(|attribute| {
        declarations
            .of_kind(Kind::Function)
            .rfind(|function| function.name.text == attribute.argument)
    });
    let semantic = |name: &str| {
        let mut path = name.split('.').map(|part| part.split('[').next().unwrap_or(part));
        let mut at = match path.next()? {
            "@entryPointOutput" => entry,
            "@patchConstantOutput" => patch_function?,
            root => entry.members.iter().find(|parameter| parameter.name.text == root)?,
        };
        for field in path {
            // A structure's own semantic numbers its fields, and overrides theirs.
            if at.semantic.is_some() {
                return None;
            }
            let mut fields =
                declarations.structures(at).into_iter().flat_map(|structure| &structure.members);
            at = fields.find(|member| member.name.text == field)?;
        }
        at.semantic
    };

    let mut semantics = BTreeMap::new();
    let mut rows_taken = BTreeMap::<_, u32>::new();
    for variable in varyings(spirv) {
        let name = spirv.name(variable);
        let is_struct = matches!(
            spirv.shape(spirv.innermost(spirv.content_type(variable))),
            spirv::Shape::Struct(_)
        );
        let semantic = match (spirv.builtin(variable), semantic(name)) {
            // Its name may be that of another parameter, in the patch constant function.
            (Some(BuiltIn::PrimitiveId), _) => "SV_PrimitiveID",
            (Some(_), Some(semantic)) => semantic,
            (Some(_), None) => continue,
            (None, Some(semantic)) if is_mistaken_for_varying(semantic) => {
                return Err(needs_dxc(&format!("the semantic `{semantic}`")).into());
            }
            (None, Some(semantic)) if !is_struct => semantic,
            _ => return Err(needs_dxc(&format!("`{name}`, whose semantic it cannot tell")).into()),
        };
        let mut semantic = semantic.to_owned();
        // glslang splits an array in a nested structure. Each element takes the next indices.
        if name.contains('[') && spirv.builtin(variable).is_none() {
            let path: Vec<_> = name.split('.').map(|part| part.split('[').next()).collect();
            let is_input = spirv.class_of(variable) == Some(StorageClass::Input);
            let taken = rows_taken.entry((is_input, path)).or_default();
            let stem = semantic.trim_end_matches(|c: char| c.is_ascii_digit());
            let first: u32 = semantic[stem.len()..].parse().unwrap_or(0);
            semantic = format!("{stem}{}", first.saturating_add(*taken));
            *taken += match spirv.shape(spirv.innermost(spirv.content_type(variable))) {
                spirv::Shape::Matrix { columns, .. } => columns,
                _ => 1,
            };
        }
        semantics.insert(variable, semantic);
    }
    Ok(semantics)
}

/// glslang makes an ordinary varying of a system value that it does not know. Only render targets
/// and a vertex input named as the position really are ordinary.
fn is_mistaken_for_varying(semantic: &str) -> bool {
    let semantic = semantic.to_ascii_lowercase();
    semantic
        .strip_prefix("sv_")
        .is_some_and(|name| !name.starts_with("target") && name != "position")
}
