//! Step 4: the passes that every target shares, in order, and then a back end's.

use bake_interface::Target;

use crate::back::{Choice, Emission, TargetInfo, back_end};
use crate::diagnostic::{Result, refuse};
use crate::front::Front;
use crate::link::{self, LINKED_STAGES, Linkage, Member};
use crate::passes::runner::{self, Pass};
use crate::passes::{flip_y, linkage};
use crate::products::Analysis;
use crate::spirv::{Spirv, words};
use crate::{
    Artifact, DebugInfo, Diagnostic, EmitOptions, Optimised, OptimisedModule, Outcome, Setting,
};
use crate::{containers, preset};

fn passes<'a>() -> [Pass<Emission<'a>>; 12] {
    [
        ("link", |it| linkage::run(&mut it.spirv, &it.linkage, &mut it.semantics)),
        ("flip Y", |it| if it.linkage.flips { flip_y::run(&mut it.spirv) } else { Ok(()) }),
        ("drop debugPrintf", Emission::drop_debug_printf),
        ("freeze and inline", Emission::freeze_and_inline),
        ("convert built-ins", Emission::convert_builtins),
        ("fit the preset", preset::fit),
        ("check resources", Emission::check_resources),
        ("bindless", Emission::lower_bindless),
        ("check choices", Emission::check_no_choice_is_left),
        ("place", |it| {
            it.places = it.fixed_places.take().map_or_else(|| it.back_end.place(it), Ok)?;
            Ok(())
        }),
        ("bind", |it| it.back_end.bind(it)),
        ("reflect", Emission::reflect),
    ]
}

/// `linkage` is `None` for a stage that is in no pipeline.
pub fn emit(
    source: &Optimised,
    options: &EmitOptions,
    linkage: Option<Linkage>,
) -> Outcome<Artifact> {
    let mut outcome = write(source, options, linkage);
    if options.debug == DebugInfo::Apart {
        outcome.value.iter_mut().for_each(containers::move_symbols_out);
    }
    outcome
}

fn write(source: &Optimised, options: &EmitOptions, linkage: Option<Linkage>) -> Outcome<Artifact> {
    let back_end = back_end(options.target);
    let reflected = |module: &OptimisedModule| {
        let analysis = module.analysis.as_ref()?;
        let warnings = &mut Vec::new();
        Some(prepare((module, analysis), options, linkage.clone(), warnings).ok()?.reflection)
    };
    let reason = match back_end.choose_writer(source, options, linkage.as_ref(), &reflected) {
        Choice::Dxc(outcome) => return *outcome,
        Choice::Bake(reason) => reason,
    };
    let mut outcome = match &source.module.value {
        Some(module) => from_module(module, options, linkage),
        None => Outcome { value: None, diagnostics: Vec::new() },
    };
    outcome.diagnostics.splice(..0, source.module.diagnostics.iter().cloned());
    if let Some(reason) = reason {
        reason.record(source, &mut outcome);
    }
    outcome
}

fn from_module(
    source: &OptimisedModule,
    options: &EmitOptions,
    linkage: Option<Linkage>,
) -> Outcome<Artifact> {
    Outcome::of(|warnings| {
        preset::check_stage(options, source.entry.stage)?;
        let Some(analysis) = &source.analysis else {
            return pass_through(source, options, warnings);
        };
        let shader = &mut prepare((source, analysis), options, linkage, warnings)?;
        let code = shader.back_end.write(shader, shader.validate()?)?;
        preset::check_output(shader)?;
        let unmatched = [&source.unmatched[..], &shader.resources.plan.unmatched].concat();
        let reflection = std::mem::take(&mut shader.reflection);
        Ok(Artifact { code, reflection, symbols: None, unmatched })
    })
}

/// Runs every pass, which leaves the shader placed and reflected.
fn prepare<'a>(
    (source, analysis): (&'a OptimisedModule, &'a Analysis),
    options: &'a EmitOptions,
    linkage: Option<Linkage>,
    warnings: &'a mut Vec<Diagnostic>,
) -> Result<Emission<'a>> {
    let spirv = Spirv::load(&source.spirv)?;
    let linkage = match linkage {
        Some(linkage) => linkage,
        None => link_alone(&spirv, source, analysis, options, warnings)?,
    };
    let options = (options, preset::host(options));
    let mut shader = Emission::new(spirv, (source, analysis), options, linkage, warnings)?;
    let passes = [&passes()[..], &shader.back_end.passes()].concat();
    runner::run(&mut shader, &passes)?;
    Ok(shader)
}

/// A target's code as text.
pub fn disassemble(front: &mut Front, target: Target, code: &[u8]) -> Outcome<String> {
    Outcome::of(|_| {
        let text = back_end(target).disassemble(code, &mut |it| front.disassemble_with_dxc(it))?;
        text.ok_or_else(|| Diagnostic::error("this code cannot be shown as text").into())
    })
}

/// Hands on a module that uses an extension newer than bake's tools, if nothing must change in it.
fn pass_through(
    source: &OptimisedModule,
    options: &EmitOptions,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Artifact> {
    let extensions = words::extensions(&source.spirv).join(" and ");
    let what = format!("bake cannot read a module with {extensions}");
    let mut sets =
        words::descriptor_sets(&source.spirv).filter_map(|it| options.layout.sets.get(&it));
    let is_moved = sets.any(|set| set.bindless || !set.bindings.is_empty());
    let has_constants = source.unmatched.iter().any(|each| matches!(each, Setting::Constant(_)));
    let must_change = is_moved || has_constants || options.preset.is_some() || options.flip_y;
    let artifact = back_end(options.target).pass_through(source, options).filter(|_| !must_change);
    let Some(artifact) = artifact else {
        let help =
            "it can only go to SPIR-V, with no constants, moved resources, `preset` or `flip_y`";
        return refuse(what, help);
    };
    let help = "it is not validated or optimised, and has no resources in its reflection";
    warnings.push(Diagnostic::warning(what).with_help(help));
    Ok(artifact)
}

fn link_alone(
    spirv: &Spirv,
    source: &OptimisedModule,
    analysis: &Analysis,
    options: &EmitOptions,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Linkage> {
    let (stage, varyings) = (source.entry.stage, &options.layout.varyings);
    if !LINKED_STAGES.contains(&stage) || varyings.is_empty() && !options.flip_y {
        return Ok(Linkage::default());
    }
    let interface = link::of_module(spirv, source, analysis)?;
    let (label, flip_y) = (&source.entry.name, options.flip_y);
    let member = Member { label, stage, interface: Some(&interface), varyings, flip_y };
    let Outcome { value, mut diagnostics } =
        link::link(&[member], TargetInfo::of(options.target).link_rules).remove(0);
    let result = value.ok_or_else(|| diagnostics.remove(0).into());
    warnings.append(&mut diagnostics);
    result
}
