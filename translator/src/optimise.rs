//! Step 3: from a compiler's module to one valid entry point, with its declared interface.

use bake_interface::Constant;
use hashbrown::HashSet;
use rspirv::spirv::Op;

use crate::diagnostic::{Result, fail, refuse};
use crate::passes::runner::{self, Pass, Subject, broken};
use crate::passes::validate::{validate, validate_before_legalising};
use crate::passes::{
    constant_operations, d3d_nan, flat_arrays, initialisers, isolate, limits, non_uniform,
    precision, prune, schedule, specialise, tools, watched,
};
use crate::products::{Analysis, Direct, NoDirect, Product, Validity};
use crate::reflect::Declared;
use crate::signature::{CLASSES, Sides, Signature, linked_sides, passed};
use crate::spirv::{Flow, Inst, Invalid, Spirv, words};
use crate::{
    Compiled, CompiledModule, Diagnostic, OptimiseOptions, Optimised, OptimisedModule, Outcome,
    Setting, Version,
};

const LATER_VULKAN: &str = "set a later `vulkan` version under `[spirv]`";

struct Optimising<'a> {
    spirv: Spirv,
    compiled: &'a CompiledModule,
    options: &'a OptimiseOptions,
    needs_legalising: bool,
    constants: Vec<Constant>,
    unmatched: Vec<Setting>,
    declared: Declared,
}

fn passes<'a>() -> [Pass<Optimising<'a>>; 10] {
    [
        ("isolate", |it| isolate::run(&mut it.spirv, &it.compiled.entry)),
        ("limits", |it| limits::check(&it.spirv)),
        ("initialisers", |it| initialisers::run(&mut it.spirv, it.compiled.entry.stage)),
        ("specialise", Optimising::specialise),
        ("record the interface", Optimising::record),
        ("drop NaNs", |it| d3d_nan::run(&mut it.spirv, it.compiled.meaning)),
        ("tidy", Optimising::tidy),
        ("legalise", Optimising::legalise),
        ("optimise", Optimising::optimise),
        ("check array lengths", |it| specialise::check_room(&it.spirv)),
    ]
}

pub fn optimise(compiled: &Compiled, options: &OptimiseOptions) -> Outcome<Optimised> {
    let held = &compiled.module.diagnostics;
    let mut module = match &compiled.module.value {
        Some(module) => optimise_module(module, compiled.direct.as_ref().ok(), options),
        None => Outcome { value: None, diagnostics: Vec::new() },
    };
    module.diagnostics.splice(..0, held.iter().cloned());
    // Only a module shows whether the source has the constants, which the container would ignore.
    let direct = match module.value.is_none() && !options.constants.is_empty() {
        true => Err(NoDirect::because("`constants` are listed")),
        false => compiled.direct.clone(),
    };
    Product { module, direct, has_root_signature: compiled.has_root_signature }
        .concluded(Vec::new())
}

fn optimise_module(
    compiled: &CompiledModule,
    direct: Option<&Direct>,
    options: &OptimiseOptions,
) -> Outcome<OptimisedModule> {
    Outcome::of(|_| {
        let CompiledModule { language, vulkan, meaning, .. } = *compiled;
        let (entry, compiler) = (compiled.entry.clone(), compiled.compiler.clone());
        let (spirv, analysis, unmatched) = match Optimising::start(compiled, options)? {
            Some(mut optimising) => {
                runner::run(&mut optimising, &passes())?;
                optimising.finish(direct)?
            }
            None => {
                let keys = options.constants.iter().map(|(key, _)| Setting::Constant(key.clone()));
                (compiled.spirv.clone(), None, keys.collect())
            }
        };
        let optimize = options.optimize;
        Ok(OptimisedModule {
            spirv,
            entry,
            language,
            compiler,
            vulkan,
            meaning,
            optimize,
            analysis,
            unmatched,
        })
    })
}

impl<'a> Optimising<'a> {
    /// Validates and loads the module. `None` if it has an extension that is newer than our tools.
    fn start(compiled: &'a CompiledModule, options: &'a OptimiseOptions) -> Result<Option<Self>> {
        let CompiledModule { spirv: ref words, vulkan, meaning, .. } = *compiled;
        let verdict = check(compiled, words);
        let may_nest = verdict.is_err() && meaning.nests_resource_arrays;
        let flat = if may_nest { flattened(words)? } else { None };
        let words = flat.as_ref().unwrap_or(words);
        let needs_legalising = match flat.as_ref().map_or(verdict, |it| check(compiled, it)) {
            Ok(_) => false,
            Err(Invalid(reason)) if is_too_new(words, &reason) => {
                let message = "this shader's extensions need Vulkan 1.2";
                return if vulkan < Version(1, 2) { fail(message, LATER_VULKAN) } else { Ok(None) };
            }
            Err(_) if can_be_legalised(compiled, words) => true,
            Err(invalid) => return Err(refusal(compiled, invalid).into()),
        };
        let spirv = load_flat(words, vulkan)?;
        if meaning.is_binary {
            constant_operations::check(&spirv, vulkan).map_err(|why| refusal(compiled, why))?;
        }
        let (constants, unmatched, declared) = Default::default();
        let this =
            Self { spirv, compiled, options, needs_legalising, constants, unmatched, declared };
        Ok(Some(this))
    }

    fn specialise(&mut self) -> Result<()> {
        self.constants = specialise::declared(&self.spirv);
        let listed = &self.options.constants;
        self.unmatched = specialise::apply(&mut self.spirv, &mut self.constants, listed)?;
        Ok(())
    }

    fn has_frozen(&self) -> bool {
        self.constants.iter().any(|constant| constant.frozen)
    }

    fn record(&mut self) -> Result<()> {
        let CompiledModule { meaning, annotations, .. } = self.compiled;
        self.declared = Declared::record(&self.spirv, *meaning, annotations)?;
        Ok(())
    }

    fn tidy(&mut self) -> Result<()> {
        non_uniform::run(&mut self.spirv);
        prune::tidy(&mut self.spirv, &self.declared, self.compiled.meaning.matches_by_semantic);
        Ok(())
    }

    /// Optimises away the copies of resources, which SPIR-V does not allow.
    fn legalise(&mut self) -> Result<()> {
        if self.needs_legalising {
            // These passes take unused inputs and outputs off the entry point.
            let mut listed = Vec::from_iter(self.spirv.interface());
            let flags = schedule::legaliser_flags(&self.spirv);
            // Only a module that was compiled with `debug` has lines.
            let keeps_variables = !self.options.optimize && self.spirv.has_op(Op::Line);
            watched::run(&mut self.spirv, self.compiled.vulkan, &flags, keeps_variables)?;
            listed.retain(|&id| self.spirv.class_of(id).is_some());
            self.spirv.set_interface(listed);
        }
        Ok(())
    }

    fn optimise(&mut self) -> Result<()> {
        let mut flags = Vec::from_iter(self.has_frozen().then_some(schedule::FOLD));
        if self.options.optimize && !self.compiled.annotations.is_read_back {
            flags.extend(schedule::optimiser_flags(&self.spirv));
        }
        tools::run(&mut self.spirv, self.compiled.vulkan, &flags)?;
        if !self.compiled.annotations.is_read_back {
            precision::run(&mut self.spirv);
        }
        self.tidy()
    }

    fn signatures(&self, direct: Option<&Direct>) -> Result<Sides<Signature>> {
        let mut sides = Sides::<Signature>::default();
        let CompiledModule { hints: Some(hints), meaning, entry, .. } = self.compiled else {
            return Ok(sides);
        };
        let Declared { semantics, located, .. } = &self.declared;
        for at in (0..2).filter(|&at| linked_sides(entry.stage)[at]) {
            let varyings = passed(&self.spirv, (*meaning, entry.stage), semantics, CLASSES[at])?;
            let packed = [direct.and_then(|it| it.signatures.as_ref()), hints.packed.as_ref()];
            sides[at] =
                Signature::new(&varyings, entry.stage, hints, packed.map(|it| Some(&it?[at])));
            sides[at].is_stated = direct.is_none_or(|it| it.may_state_locations)
                && varyings.iter().any(|it| located.contains(&it.variable));
        }
        Ok(sides)
    }

    fn finish(self, direct: Option<&Direct>) -> Result<(Vec<u32>, Option<Analysis>, Vec<Setting>)> {
        let words = self.spirv.words();
        let has_choice = || self.spirv.body().any(|inst| Flow::is_choice(&self.spirv, inst));
        let (validity, chooses_resources) = match check(self.compiled, &words) {
            Ok(validity) => (validity, false),
            Err(_) if has_choice() && can_be_legalised(self.compiled, &words) => {
                (Some(Validity::default()), true)
            }
            Err(why) if self.may_be_invalid() => return Err(refusal(self.compiled, why).into()),
            Err(why) => return Err(broken("optimise", why).into()),
        };
        let signatures = self.signatures(direct)?;
        let Self { declared, constants, unmatched, .. } = self;
        let analysis = Analysis { declared, constants, validity, chooses_resources, signatures };
        Ok((words, Some(analysis), unmatched))
    }
}

impl Subject for Optimising<'_> {
    fn spirv(&self) -> &Spirv {
        &self.spirv
    }

    fn vulkan(&self) -> Version {
        self.compiled.vulkan
    }

    fn may_copy_resources(&self) -> bool {
        self.compiled.meaning.copies_resources
    }

    /// A frozen constant can leave an array of no elements, until the optimiser removes its uses.
    fn may_be_invalid(&self) -> bool {
        self.needs_legalising || self.has_frozen()
    }
}

/// A module from bake's own reader needs no legalising and is not optimised, so it is validated only
/// once, as a writer is given it.
fn check(compiled: &CompiledModule, words: &[u32]) -> Result<Option<Validity>, Invalid> {
    (!compiled.annotations.is_read_back).then(|| validate(words, compiled.vulkan)).transpose()
}

fn can_be_legalised(compiled: &CompiledModule, words: &[u32]) -> bool {
    compiled.meaning.copies_resources && validate_before_legalising(words, compiled.vulkan).is_ok()
}

/// The module with flat arrays of resources, if it has any that are not.
fn flattened(words: &[u32]) -> Result<Option<Vec<u32>>> {
    let Ok(mut spirv) = Spirv::load(words) else { return Ok(None) };
    let nested = flat_arrays::nested(&spirv);
    if nested.is_empty() {
        return Ok(None);
    }
    if !specialise::sizing(&spirv, nested).is_empty() {
        let message = "a specialisation constant sizes an array of arrays of resources";
        return refuse(message, "make it one flat array");
    }
    flat_arrays::run(&mut spirv)?;
    Ok(Some(spirv.words()))
}

/// Loads the module with each decoration on its own subject, not in a group.
fn load_flat(words: &[u32], vulkan: Version) -> Result<Spirv> {
    let mut spirv = Spirv::load(words)?;
    if spirv.annotations.iter().any(|inst| inst.op() == Op::DecorationGroup) {
        tools::run(&mut spirv, vulkan, &["--flatten-decorations"])?;
        let mut seen = HashSet::new();
        spirv.edit(|module| module.annotations.retain(|inst| seen.insert(inst.clone())));
    }
    Ok(spirv)
}

/// Whether the validator stopped at a capability from an extension that is newer than it is.
fn is_too_new(words: &[u32], reason: &str) -> bool {
    reason.starts_with("Invalid capability operand") && !words::extensions(words).is_empty()
}

fn refusal(compiled: &CompiledModule, Invalid(reason): Invalid) -> Diagnostic {
    let vulkan = compiled.vulkan;
    let error = Diagnostic::error(match compiled.meaning.is_binary {
        true => format!("this is not valid SPIR-V for Vulkan {vulkan}: {reason}"),
        false => format!("the SPIR-V made from this is not valid for Vulkan {vulkan}: {reason}"),
    });
    if reason.contains("SPIR-V binary version") || reason.contains("requires SPIR-V version") {
        return error.with_help(LATER_VULKAN);
    }
    error
}
