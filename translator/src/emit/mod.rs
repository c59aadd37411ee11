//! Step 4: the passes that a target needs, in order, and then its back end.

mod resources;
mod sdl;

use std::collections::{BTreeMap, BTreeSet};

use bake_interface::{Constant, Language, Target};
use rspirv::spirv::Op;

pub(crate) use self::resources::Resources;
use crate::diagnostic::Result;
use crate::link::{self, LINKED_STAGES, Linkage, Member};
use crate::optimise::{FOLD, tidy};
use crate::passes::{
    d3d_builtins, flip_y, linkage, non_uniform, schedule, specialise, strip, tools,
};
use crate::place::{Plan, Tenant};
use crate::products::Known;
use crate::reflect::DeclaredPushConstants;
use crate::spirv::{Id, Spirv};
use crate::{Artifact, Diagnostic, EmitOptions, Optimised, Outcome, Preset, back};

const INLINE: [&str; 10] = [
    "--remove-dont-inline",
    "--wrap-opkill",
    "--eliminate-dead-branches",
    "--merge-return",
    "--inline-entry-points-exhaustive",
    "--eliminate-dead-functions",
    "--private-to-local",
    "--eliminate-local-single-block",
    "--eliminate-local-single-store",
    "--ssa-rewrite",
];

/// A shader on its way to a back end.
pub(crate) struct Shader<'a> {
    pub spirv: Spirv,
    pub source: &'a Optimised,
    pub known: &'a Known,
    pub options: &'a EmitOptions,
    pub linkage: Linkage,
    /// HLSL's, by variable.
    pub semantics: BTreeMap<Id, String>,
    pub constants: Vec<Constant>,
    /// Those that the source declares, until a table's start is added to them.
    push_constants: Vec<DeclaredPushConstants>,
    pub warnings: &'a mut Vec<Diagnostic>,
}

/// Emits a stage that is in no pipeline.
pub fn emit(optimised: &Optimised, options: &EmitOptions) -> Outcome<Artifact> {
    emit_linked(optimised, options, None)
}

pub fn emit_linked(
    optimised: &Optimised,
    options: &EmitOptions,
    linkage: Option<Linkage>,
) -> Outcome<Artifact> {
    Outcome::of(|warnings| {
        let is_for_sdl = options.preset == Some(Preset::Sdl3);
        if is_for_sdl {
            sdl::check_stage(optimised.entry.stage)?;
        }
        let Some(known) = &optimised.known else {
            return back::spirv::write_unread(optimised, options, warnings);
        };
        let mut spirv = Spirv::load(&optimised.spirv)?;
        let linkage = match linkage {
            Some(linkage) => linkage,
            None => link_alone(&spirv, optimised, known, options, warnings)?,
        };
        let mut semantics = known.declared.semantics.clone();
        linkage::run(&mut spirv, &linkage, &mut semantics)?;
        if linkage.flips {
            flip_y::run(&mut spirv)?;
        }
        let constants = known.constants.clone();
        let mut shader = Shader {
            spirv,
            source: optimised,
            known,
            options,
            linkage,
            semantics,
            constants,
            push_constants: known.declared.push_constants.clone(),
            warnings,
        };
        let target = options.target;
        if target == Target::Msl {
            back::msl::check_support(&shader)?;
        }
        if target != Target::Spirv && strip::non_semantic(&mut shader.spirv) {
            shader.warn(format!("`debugPrintf` does nothing in {}", shader.target_name()));
        }
        let mut plan =
            Plan::new(&options.layout, optimised.entry.stage, &known.declared.resources)?;
        shader.freeze_and_inline(&plan)?;
        if optimised.language == Language::Hlsl && target != Target::Dxil {
            d3d_builtins::run(&mut shader.spirv, !is_for_sdl)?;
        }
        shader.tidy();
        if is_for_sdl {
            shader.fit_to_sdl(&mut plan)?;
        }
        let resources = shader.lower_resources(plan)?;
        let (code, reflection) = match target {
            Target::Dxil => back::dxil::write(&mut shader, &resources)?,
            Target::Msl => back::msl::write(&mut shader, &resources)?,
            _ => back::spirv::write(&mut shader, &resources)?,
        };
        if is_for_sdl {
            shader.check_output_for_sdl(&reflection)?;
        }
        let unmatched = [&optimised.unmatched[..], &resources.plan.unmatched].concat();
        Ok(Artifact { code, reflection, unmatched })
    })
}

fn link_alone(
    spirv: &Spirv,
    source: &Optimised,
    known: &Known,
    options: &EmitOptions,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Linkage> {
    let (stage, varyings) = (source.entry.stage, &options.layout.varyings);
    if !LINKED_STAGES.contains(&stage) || varyings.is_empty() && !options.flip_y {
        return Ok(Linkage::default());
    }
    let interface = link::of_module(spirv, source, known)?;
    let member = Member {
        label: &source.entry.name,
        stage,
        interface: Some(&interface),
        varyings,
        flip_y: options.flip_y,
    };
    let Outcome { value, mut diagnostics } = link::link(&[member], options.target).remove(0);
    let result = value.ok_or_else(|| diagnostics.remove(0).into());
    warnings.append(&mut diagnostics);
    result
}

impl Shader<'_> {
    /// The push constants that the code reads.
    pub fn push_constants(&self) -> Option<&DeclaredPushConstants> {
        self.push_constants.iter().find(|each| self.has(each.variable))
    }

    pub fn shader_record(&self) -> Option<&DeclaredPushConstants> {
        self.known.declared.shader_records.iter().find(|each| self.has(each.variable))
    }

    /// Whether the module still has this global.
    pub fn has(&self, id: Id) -> bool {
        self.spirv.global(id).is_some()
    }

    pub fn warn(&mut self, message: impl Into<String>) {
        self.warnings.push(Diagnostic::warning(message));
    }

    pub fn target_name(&self) -> &'static str {
        match self.options.target {
            Target::Dxil => "DXIL",
            Target::Msl => "MSL",
            _ => "SPIR-V",
        }
    }

    pub fn tidy(&mut self) {
        let keep_inputs =
            self.source.language == Language::Hlsl && self.options.target == Target::Dxil;
        tidy(&mut self.spirv, &self.known.declared, keep_inputs);
    }

    pub fn inline(&mut self) -> Result<()> {
        self.reoptimise(&[], true)
    }

    fn reoptimise(&mut self, first: &[&str], inline: bool) -> Result<()> {
        let mut flags = first.to_vec();
        if inline && self.spirv.has_op(Op::FunctionCall) {
            flags.extend(INLINE);
        }
        if flags.is_empty() {
            return Ok(());
        }
        if self.source.optimize {
            flags.extend(schedule::optimiser_flags(&self.spirv));
        }
        self.run_flags(&flags)
    }

    fn run_flags(&mut self, flags: &[&str]) -> Result<()> {
        tools::run(&mut self.spirv, self.source.vulkan, flags)?;
        non_uniform::run(&mut self.spirv);
        self.tidy();
        Ok(())
    }

    fn freeze_and_inline(&mut self, plan: &Plan) -> Result<()> {
        let in_tables: Vec<Id> =
            plan.lowered().map(Tenant::variable).filter(|&id| self.has(id)).collect();
        let target = self.options.target;
        let inline = target == Target::Dxil || !in_tables.is_empty();
        let (ids, why): (BTreeSet<u32>, _) = match target {
            Target::Dxil => (
                self.constants.iter().map(|constant| constant.id).collect(),
                "DXIL has no specialisation",
            ),
            Target::Msl => {
                (specialise::sizing_anything(&self.spirv), "Metal cannot specialise a size")
            }
            _ => (specialise::sizing(&self.spirv, in_tables), "it sizes a bindless resource"),
        };
        let remaining = specialise::remaining(&self.spirv);
        let mut values = BTreeMap::new();
        for constant in self.constants.iter_mut().filter(|constant| ids.contains(&constant.id)) {
            constant.frozen = true;
            if remaining.contains(&constant.id) {
                values.insert(constant.id, None);
                let message =
                    format!("{} is frozen at its default: {why}", specialise::describe(constant));
                let help = "list it under `constants` to choose its value on every target";
                self.warnings.push(Diagnostic::warning(message).with_help(help));
            }
        }
        specialise::freeze(&mut self.spirv, &values);
        self.reoptimise(if values.is_empty() { &[] } else { &[FOLD] }, inline)
    }
}
