//! HLSL, through DXC or glslang.
//!
//! Either compiler gives a legal module. The same passes then give it Direct3D's meaning and
//! record, in [`Annotations`], what SPIR-V cannot say.

mod arguments;
mod arithmetic;
mod blob;
mod branches;
mod builtin;
mod code;
mod conversions;
mod cull;
mod declarations;
mod dimensions;
mod direct;
mod discards;
pub(super) mod dxc;
pub(super) mod find;
mod formats;
mod gathers;
pub(super) mod guess;
mod intrinsics;
mod locations;
mod matrices;
mod matrix_casts;
mod matrix_products;
mod members;
pub mod options;
mod packing;
mod raw_matrices;
mod refusals;
mod resources;
mod root_signature;
pub(super) mod route;
pub(super) mod varyings;
mod wrapper;

use std::collections::BTreeMap;

use bake_interface::{Language, RegisterClass, Stage};
use hashbrown::HashSet;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, Decoration, GroupOperation, Op, StorageClass};

use self::code::{Code, Edits};
use self::declarations::{Attribute, Declaration, Declarations, Kind};
use self::dxc::Dxc;
use self::packing::Rule;
use self::resources::Resource;
use super::tokens::Token;
use super::{
    Call, EntryPoints, FrontEnd, Input, LanguageInfo, Module, entries, glslang, long_lists,
    messages,
};
use crate::diagnostic::Result;
use crate::front::hlsl::options::{Options, Packing};
use crate::meaning::{Annotations, Meaning};
use crate::options::{SHADER_MODEL, VULKAN};
use crate::passes::validate;
use crate::passes::{flat_arrays, loops, retype, schedule, tools};
use crate::spirv::{self, Id, Inst, Missing, Spirv, TypeId, ids, is_entry_point};
use crate::{Diagnostic, Entry, FoundEntry, Preprocessed, Version};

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
        check_brackets(text)?;
        let declarations = Declarations::read(text.text());
        let marked = marked_entries(text, &declarations);
        if route::needs_library(&declarations, &marked, call.options.route) {
            let library = Stage::Library;
            return Ok(vec![FoundEntry { name: library.name().into(), stage: Some(library) }]);
        }
        let marked = marked?;
        if marked.is_empty() { entries::main(text) } else { Ok(marked) }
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

/// Every `[shader("…")]` function.
fn marked_entries(
    preprocessed: &Preprocessed,
    declarations: &Declarations,
) -> Result<Vec<FoundEntry>> {
    let mut found = Vec::new();
    for function in declarations.of_kind(Kind::Function) {
        if let Some(attribute) = function.attribute("shader") {
            let entry = FoundEntry {
                name: function.name.text.into(),
                stage: Some(marked_stage(preprocessed, attribute)?),
            };
            if !found.contains(&entry) {
                found.push(entry);
            }
        }
    }
    Ok(found)
}

/// An open bracket would hide the entry points after it. The compiler reports any other.
fn check_brackets(preprocessed: &Preprocessed) -> Result<()> {
    let tokens = declarations::outside_directives(preprocessed.text());
    let is_mark =
        |pair: &&[Token]| pair[0].text.eq_ignore_ascii_case("shader") && pair[1].text == "(";
    let last_mark = tokens.windows(2).rfind(is_mark).map_or(0, |pair| pair[0].start);
    match declarations::unclosed(&tokens).filter(|bracket| bracket.start < last_mark) {
        Some(bracket) => {
            let error = Diagnostic::error(format!("this `{}` is not closed", bracket.text))
                .with_help("close it, so that the entry points after it can be found");
            Err(preprocessed.place_at(error, bracket.start).into())
        }
        None => Ok(()),
    }
}

fn marked_stage(
    preprocessed: &Preprocessed,
    &Attribute { argument, start, .. }: &Attribute,
) -> Result<Stage> {
    entries::stage_named(argument).ok_or_else(|| match argument {
        "node" => refusals::lost(preprocessed, "a work graph's node", start),
        _ => preprocessed
            .place_at(Diagnostic::error(format!("unknown stage `{argument}`")), start)
            .into(),
    })
}

fn compile(
    call: &mut Call,
    preprocessed: &Preprocessed,
    entry: &Entry,
    _container: Option<&[u8]>,
) -> Result<Module> {
    let Call { libraries, diagnostics, .. } = call;
    let options = &Options::from(call.options);
    entries::check_pragma(preprocessed, entry)?;
    let declarations = Declarations::read(preprocessed.text());
    let function = entry_function(preprocessed, &declarations, entry);
    if let Ok(function) = function {
        check_stage(preprocessed, function, entry)?;
        refusals::check_entry(preprocessed, function, diagnostics)?;
    }
    refusals::check_globals(preprocessed, &declarations, entry)?;

    let code = Code::read(preprocessed.text());
    let is_builtin = options.dxc.is_none();
    let mut left = Left { legalising: is_builtin, offsets: false };
    let (mut spirv, compiler, semantics) = match &options.dxc {
        Some(path) => {
            let dxc = libraries.get(path)?;
            // Before 1.8 DXC crashes on the heaps, and early builds of 1.8 refuse them.
            if ["1.5.", "1.6.", "1.7."].iter().any(|old| dxc.version.starts_with(old)) {
                refusals::check_no_heaps(preprocessed)?;
            }
            raw_matrices::check(preprocessed, &code, options)?;
            let run = run_dxc(dxc, &code, &declarations, entry, options, &mut left)?;
            if run.value.is_none() && run.log.contains("DescriptorHeap not yet supported") {
                refusals::check_no_heaps(preprocessed)?;
            }
            if run.value.is_none() && run.log.contains("Invalid instruction word count") {
                return Err(long_lists::explain(preprocessed).into());
            }
            // A syntax error can hide the function from bake, and is then the better message.
            if run.value.is_some() || run.log.contains("missing entry point") {
                function?;
            }
            let log = intrinsics::restore(&run.log);
            let said = messages::in_text(messages::from_dxc(&log), preprocessed);
            let mut spirv =
                Spirv::load(&long_lists::check(run.conclude(said, diagnostics)?, preprocessed)?)?;
            arithmetic::convert_copied_booleans(&mut spirv)?;
            let semantics = reflected_semantics(&spirv);
            (spirv, format!("DXC {}", dxc.version), semantics)
        }
        None => {
            refusals::check_no_heaps(preprocessed)?;
            if let Ok(function) = function {
                wrapper::check(preprocessed, &declarations, function)?;
            }
            let mut spirv =
                builtin::compile(preprocessed, &code, &declarations, entry, options, diagnostics)?;
            let function = function?;
            wrapper::mend(&mut spirv, preprocessed, &declarations, function, entry.stage)?;
            let semantics = builtin::semantics(&spirv, &declarations, function)?;
            (spirv, glslang::NAME.to_owned(), semantics)
        }
    };

    let mut resources = resources::collect(&spirv, &declarations, preprocessed, options)?;
    resources::bind(&mut spirv, &resources, options)?;
    flat_arrays::run(&mut spirv)?;
    arithmetic::mend(&mut spirv, is_builtin)?;
    gathers::split(&mut spirv)?;
    if left.offsets {
        members::place(&mut spirv, &resources);
    }
    if is_builtin {
        validate::validate_before_legalising(&spirv.words(), options.vulkan)
            .map_err(|invalid| builtin::explain_invalid(preprocessed, &code, &invalid.0))?;
    }
    if left.legalising {
        spirv = legalise(spirv, options.vulkan)?;
    }
    if is_builtin {
        dimensions::count_bytes(&mut spirv, &resources)?;
    }
    strip_reflection(&mut spirv);
    drop_unused_partitions(&mut spirv);
    if !is_ray_stage(entry.stage) {
        list_unused_varyings(&mut spirv);
    }
    let located = locations::stated(&spirv, &declarations, entry, &semantics);
    if entry.stage == Stage::Vertex && options.packing == Packing::D3d {
        let function = entry_function(preprocessed, &declarations, entry);
        let (text, arguments) = (preprocessed.text(), &options.args);
        let wanted =
            function.map(|it| matrices::column_major_inputs(text, &declarations, it, arguments));
        matrices::transpose_inputs(&mut spirv, &wanted.unwrap_or_default(), &semantics, &located)?;
    }
    cull::make_boolean(&mut spirv)?;
    formats::settle(&mut spirv, &resources)?;
    repack(&mut spirv, &resources, &declarations, options)?;

    let words = spirv.words();
    if resources.iter().any(|resource| resource.lacks_register(&spirv)) {
        let used = match options.dxc {
            None => resources::used_from(&spirv, spirv.entry_function()?),
            Some(_) => used_once_optimised(&words, entry, options)?,
        };
        resources::assign_registers(&spirv, &mut resources, &used);
    }
    let booleans = match code.text.contains("bool") {
        true => members::booleans(&spirv, &resources, &declarations),
        false => Vec::new(),
    };
    let resources = resources::facts(&spirv, &resources);
    let annotations = Annotations { resources, semantics, located, booleans, wave_size: None };
    Ok(Module { words, compiler, annotations })
}

/// What a compiler left for bake to do.
struct Left {
    legalising: bool,
    /// Applying each `packoffset`.
    offsets: bool,
}

fn run_dxc(
    dxc: &Dxc,
    code: &Code,
    declarations: &Declarations,
    entry: &Entry,
    options: &Options,
    left: &mut Left,
) -> Result<messages::Run<Vec<u32>>> {
    let compile = |edits: &Edits, keep_calls| {
        dxc.compile(&edits.clone().apply(code.text), entry, options, keep_calls)
    };
    let mut edits = Edits::default();
    intrinsics::replace(code, declarations, (&entry.name, true), &mut edits);
    let mut run = compile(&edits, false)?;
    if run.log.contains("packoffset caused overlap")
        && members::remove_offsets(code, declarations, &mut edits)
    {
        (run, left.offsets) = (compile(&edits, false)?, true);
    }
    let Some(words) = &run.value else { return Ok(run) };
    // DXC's legaliser has the fault that `passes::ssa` avoids.
    let may_be_wrong = code.tokens.iter().filter(|it| matches!(it.text, "for" | "while")).count()
        > 1
        && dxc::may_have_legalised(words, entry);
    if (may_be_wrong || arguments::may_alias(code, declarations))
        && let Some(words) = compile(&edits, true)?.value
    {
        let mut spirv = Spirv::load(&words)?;
        if arguments::copy_aliased(&mut spirv)? || may_be_wrong && loops::are_nested(&spirv) {
            // DXC declares capabilities in advance, and leaves it to the first pass to take them back.
            let passes = ["--trim-capabilities", "--spread-volatile-semantics"];
            // This module need not be valid yet: the legaliser mends the types of images with a stated format.
            let trimmed = spirv::run_passes(&spirv.words(), options.vulkan, &passes)?;
            (run.value, left.legalising) = (Some(trimmed), true);
        }
    }
    Ok(run)
}

fn wrote_invalid(reason: &str) -> Diagnostic {
    Diagnostic::error(format!("the HLSL compiler wrote invalid SPIR-V: {reason}"))
}

/// Inlines and simplifies until no resource is held in a variable or passed to a function.
fn legalise(mut spirv: Spirv, vulkan: Version) -> Result<Spirv> {
    // What the entry point lists is kept, used or not.
    let mut listed = spirv.entry_points.clone();
    let unlisted = ids(spirv.variables().filter(|&id| !spirv.interface().any(|it| it == id)));
    spirv.edit(|module| {
        module.entry_points.iter_mut().for_each(|it| it.operands.extend(unlisted.clone()))
    });
    let mut legal = legalised(spirv, vulkan)?;
    for entry in &mut listed {
        let interface = ids(entry.ids().skip(1).filter(|&id| legal.class_of(id).is_some()));
        entry.operands.splice(3.., interface);
    }
    legal.edit(|module| module.entry_points = listed);
    Ok(legal)
}

fn legalised(mut spirv: Spirv, vulkan: Version) -> Result<Spirv> {
    let flags = schedule::legaliser_flags(&spirv);
    tools::run(&mut spirv, vulkan, &flags).map(|()| spirv)
}

fn entry_function<'d, 'a>(
    preprocessed: &Preprocessed,
    declarations: &'d Declarations<'a>,
    entry: &Entry,
) -> Result<&'d Declaration<'a>> {
    let functions = declarations.of_kind(Kind::Function);
    functions.clone().rfind(|function| function.name.text == entry.name).ok_or_else(|| {
        let looks_like_entry = |function: &&Declaration| {
            let has_semantic = |declaration: &Declaration| declaration.semantic.is_some();
            let mut structures = function
                .members
                .iter()
                .chain([*function])
                .flat_map(|part| declarations.structures(part));
            ["shader", "numthreads"].iter().any(|name| function.attribute(name).is_some())
                || function.any(&has_semantic)
                || structures.any(|structure| structure.any(&has_semantic))
        };
        let names: Vec<String> =
            functions.filter(looks_like_entry).map(|function| function.name.text.into()).collect();
        entries::missing(&preprocessed.path, &entry.name, &names)
    })
}

fn check_stage(preprocessed: &Preprocessed, function: &Declaration, entry: &Entry) -> Result<()> {
    let (error, offset) = match function.attribute("shader") {
        Some(attribute) => match marked_stage(preprocessed, attribute)? {
            stage if stage == entry.stage => return Ok(()),
            stage => (entries::wrong_stage(entry, stage), attribute.start),
        },
        None if is_ray_stage(entry.stage) => {
            let message = format!("`{}` is not marked as a {} shader", entry.name, entry.stage);
            let help = "a ray tracing entry point needs a `[shader(\"…\")]` attribute";
            (Diagnostic::error(message).with_help(help), function.name.start)
        }
        None => return Ok(()),
    };
    Err(preprocessed.place_at(error, offset).into())
}

fn varyings(spirv: &Spirv) -> impl Iterator<Item = Id> {
    use StorageClass::{Input, Output};
    spirv.variables().filter(|&id| matches!(spirv.class_of(id), Some(Input | Output)))
}

fn reflected_semantics(spirv: &Spirv) -> BTreeMap<Id, String> {
    let semantic = |variable| match spirv.decoration(variable, Decoration::UserSemantic)? {
        [Operand::LiteralString(semantic)] => Some((variable, semantic.clone())),
        _ => None,
    };
    varyings(spirv).filter_map(semantic).collect()
}

/// Drivers refuse these extensions unless the host enables them.
fn strip_reflection(spirv: &mut Spirv) {
    let stripped =
        [Decoration::UserSemantic, Decoration::UserTypeGOOGLE, Decoration::CounterBuffer]
            .map(Operand::from);
    let is_stripped = |inst: &Instruction| inst.operands.iter().any(|it| stripped.contains(it));
    spirv.edit(|module| module.annotations.retain(|inst| !is_stripped(inst)));
    spirv.remove_extensions(|name| name.starts_with("SPV_GOOGLE_"));
}

/// DXC asks for NVIDIA's partitions wherever a wave adds or multiplies, and other drivers refuse.
fn drop_unused_partitions(spirv: &mut Spirv) {
    use GroupOperation::{ClusteredReduce, ExclusiveScan, InclusiveScan, Reduce};
    let capability = Capability::GroupNonUniformPartitionedEXT;
    let partitions = |inst: &Instruction| match inst.operands.get(1) {
        Some(Operand::GroupOperation(operation)) => {
            !matches!(operation, Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce)
        }
        _ => inst.op() == Op::GroupNonUniformPartitionEXT,
    };
    if spirv.has_capability(capability) && !spirv.body().any(partitions) {
        spirv.unrequire(capability);
        spirv.remove_extensions(|name| name.ends_with("_subgroup_partitioned"));
    }
}

/// DXC's legalisation keeps an unused input, but takes it off the entry point's list.
fn list_unused_varyings(spirv: &mut Spirv) {
    let listed: HashSet<Id> = spirv.interface().collect();
    let unlisted = varyings(spirv).filter(|variable| !listed.contains(variable));
    if spirv.entry_points.len() == 1 {
        spirv.set_interface(Vec::from_iter(spirv.interface().chain(unlisted)));
    }
}

fn repack(
    spirv: &mut Spirv,
    resources: &[Resource],
    declarations: &Declarations,
    options: &Options,
) -> Result<()> {
    let is_builtin = options.dxc.is_none();
    let mut changes = Vec::new();
    // Buffers may share a type, which is turned once.
    let mut turned = HashSet::<TypeId>::new();
    for resource in resources {
        let is_push_constant = resource.is_push_constant(spirv);
        let is_constant = resource.class == RegisterClass::B
            || resource.type_words.iter().any(|word| word == "tbuffer" || word == "texturebuffer");
        let rule = match options.packing {
            Packing::D3d if is_constant && !resource.is_structured() => Rule::D3dConstant,
            Packing::D3d => Rule::D3dStructured,
            Packing::Vulkan if resource.class == RegisterClass::B && !is_push_constant => {
                Rule::VulkanUniform
            }
            Packing::Vulkan => Rule::VulkanStorage,
        };
        let scalar_layout =
            options.args.iter().any(|argument| argument == "-fvk-use-scalar-layout");
        let is_turned = rule == Rule::D3dStructured
            && !options.args.iter().any(|argument| argument.ends_with("Zpr"))
            && members::store_by_columns(spirv, resource);
        let block = spirv.innermost(spirv.content_type(resource.variable))?;
        turned.extend(is_turned.then_some(block));
        let dxc_is_wrong = is_push_constant && rule == Rule::D3dConstant && !scalar_layout
            || turned.contains(&block);
        if !is_builtin && !dxc_is_wrong {
            continue;
        }
        let places_itself =
            |member: &Declaration| member.has_offset || member.attribute("vk::offset").is_some();
        let keep_offsets = match resource.declaration {
            Some(block) => declarations
                .structures(block)
                .into_iter()
                .chain([block])
                .any(|part| part.any(&places_itself)),
            None if declarations.of_kind(Kind::Variable).any(places_itself) => {
                return Err(builtin::needs_dxc("a global with a `c` register").into());
            }
            None => false,
        };
        // `vk::offset` places members among those of DXC's own packing, which must then stay.
        if is_builtin || !keep_offsets {
            let block = spirv.content_type(resource.variable);
            changes.push((resource.variable, packing::repack(spirv, block?, rule, keep_offsets)));
        }
    }
    retype::retype(spirv, &changes)
}

/// DXC counts a resource as used only if its optimiser keeps it.
fn used_once_optimised(words: &[u32], entry: &Entry, options: &Options) -> Result<HashSet<Id>> {
    validate::validate_before_legalising(words, options.vulkan)
        .map_err(|spirv::Invalid(reason)| wrote_invalid(&reason))?;
    let optimised = legalised(Spirv::load(words)?, options.vulkan)?;
    let mut entries = optimised.entry_points.iter();
    let function = entries.find(|inst| is_entry_point(inst, &entry.name, entry.stage));
    Ok(resources::used_from(&optimised, function.ok_or(Missing("the entry point"))?.id_at(1)?))
}
