//! A shader on its way through step 4, and what every back end may do to it.

use std::collections::BTreeMap;

use bake_interface::{Constant, Reflection, Stage, Varying};
use rspirv::spirv::{Op, StorageClass};

use super::bindless::Resources;
use super::{BackEnd, TargetInfo, heading};
use crate::diagnostic::Result;
use crate::link::Linkage;
use crate::options::VERTEX_IDS;
use crate::passes::runner::{Subject, broken};
use crate::passes::validate::validate;
use crate::passes::{
    d3d_builtins, helper_lanes, non_uniform, precision, prune, quads, sample_mask, schedule,
    specialise, strip, watched,
};
use crate::place::{Places, Plan};
use crate::products::{Analysis, Validity};
use crate::reflect::{DeclaredPushConstants, varyings_by_variable};
use crate::spirv::{Id, Spirv};
use crate::{DebugInfo, Diagnostic, EmitOptions, OptimisedModule, Version};

pub struct Emission<'a> {
    pub spirv: Spirv,
    pub source: &'a OptimisedModule,
    pub analysis: &'a Analysis,
    pub options: &'a EmitOptions,
    pub back_end: &'static dyn BackEnd,
    /// The target's version.
    pub version: Version,
    pub host: Host,
    pub linkage: Linkage,
    /// The semantic of each input or output variable that has one.
    pub semantics: BTreeMap<Id, String>,
    /// The built-in outputs that linking saw, before this step could find their stores to be dead.
    pub promised_outputs: Vec<Varying>,
    pub constants: Vec<Constant>,
    /// The declared push constants. The bindless pass may add a table's start to them.
    pub(super) push_constants: Vec<DeclaredPushConstants>,
    pub resources: Resources<'a>,
    /// The places that a preset has chosen. The back end then chooses none.
    pub fixed_places: Option<Places>,
    pub places: Places,
    pub reflection: Reflection,
    pub warnings: &'a mut Vec<Diagnostic>,
}

/// What the host provides when it draws. A preset may provide less than the default.
pub struct Host {
    /// The base vertex and base instance of each draw.
    pub has_draw_bases: bool,
    /// Vulkan's feature for demoting to a helper invocation.
    pub has_demotion: bool,
    /// Values for Metal's function constants. Without them Metal makes no pipeline of the function.
    pub sets_function_constants: bool,
}

/// Proof that the module passed validation. Only [`Emission::validate`] makes one.
pub struct Valid {
    pub(super) words: Vec<u32>,
    pub(super) validity: Validity,
    /// This private field keeps other modules from making a `Valid`.
    _checked: (),
}

impl<'a> Emission<'a> {
    pub fn new(
        spirv: Spirv,
        (source, analysis): (&'a OptimisedModule, &'a Analysis),
        (options, host): (&'a EmitOptions, Host),
        linkage: Linkage,
        warnings: &'a mut Vec<Diagnostic>,
    ) -> Result<Self> {
        let (back_end, stage) = (super::back_end(options.target), source.entry.stage);
        let version = options.values.text(back_end.info().version).parse();
        let version = version.unwrap_or_else(|_| back_end.usual_version());
        back_end.check(&spirv, &analysis.declared, stage, version)?;
        let plan = Plan::new(&options.layout, stage, &analysis.declared.resources)?;
        let (kind, semantics) = ((source.meaning, stage), analysis.declared.semantics.clone());
        let outputs = varyings_by_variable(&spirv, kind, &semantics, StorageClass::Output)?;
        Ok(Self {
            semantics,
            promised_outputs: outputs
                .into_iter()
                .map(|(_, it)| it)
                .filter(|it| it.builtin.is_some())
                .collect(),
            constants: analysis.constants.clone(),
            push_constants: analysis.declared.push_constants.clone(),
            resources: Resources::new(plan),
            fixed_places: None,
            places: Places::default(),
            reflection: heading(source, options),
            spirv,
            source,
            analysis,
            options,
            back_end,
            version,
            host,
            linkage,
            warnings,
        })
    }

    pub fn target(&self) -> &'static TargetInfo {
        self.back_end.info()
    }

    /// The push constants that the code reads.
    pub fn push_constants(&self) -> Option<&DeclaredPushConstants> {
        self.push_constants.iter().find(|each| self.has(each.variable))
    }

    pub fn shader_record(&self) -> Option<&DeclaredPushConstants> {
        self.analysis.declared.shader_records.iter().find(|each| self.has(each.variable))
    }

    /// Whether the module still has this global.
    pub fn has(&self, id: Id) -> bool {
        self.spirv.has_global(id)
    }

    pub fn tidy(&mut self) -> Result<()> {
        let keep_inputs = self.source.meaning.matches_by_semantic && self.target().is_direct3d;
        prune::tidy(&mut self.spirv, &self.analysis.declared, keep_inputs);
        Ok(())
    }

    pub fn inline(&mut self) -> Result<()> {
        self.reoptimise(&[], true)
    }

    /// Runs the optimiser, whatever the profile says.
    pub fn optimise(&mut self) -> Result<()> {
        let flags = [&schedule::INLINE[..], &schedule::optimiser_flags(&self.spirv)].concat();
        self.run_flags(&flags)
    }

    fn reoptimise(&mut self, first: &[&str], inline: bool) -> Result<()> {
        let mut flags = first.to_vec();
        if inline && self.spirv.has_op(Op::FunctionCall) {
            flags.extend(schedule::INLINE);
        }
        if flags.is_empty() {
            return Ok(());
        }
        if self.source.optimize {
            flags.extend(schedule::optimiser_flags(&self.spirv));
        }
        self.run_flags(&flags)?;
        if self.source.optimize {
            precision::run(&mut self.spirv);
        }
        Ok(())
    }

    pub(super) fn run_flags(&mut self, flags: &[&str]) -> Result<()> {
        // Variables are described by non-semantic instructions, as `debugPrintf` is.
        let is_described =
            self.target().has_debug_printf && self.options.debug == DebugInfo::Embedded;
        let keeps_variables = is_described && !self.source.optimize;
        watched::run(&mut self.spirv, self.source.vulkan, flags, keeps_variables)?;
        non_uniform::run(&mut self.spirv);
        self.tidy()
    }

    pub fn drop_debug_printf(&mut self) -> Result<()> {
        if !self.target().has_debug_printf && strip::non_semantic(&mut self.spirv) {
            let message = format!("`debugPrintf` does nothing in {}", self.target().label);
            self.warnings.push(Diagnostic::warning(message));
        }
        Ok(())
    }

    /// Freezes the constants that the target cannot specialise. Inlines if the target has no calls,
    /// or for the bindless pass, which follows each access back to its variable.
    pub fn freeze_and_inline(&mut self) -> Result<()> {
        let inline = !self.target().has_calls || self.bindless_variables().next().is_some();
        let (ids, why) = self.back_end.frozen_constants(self);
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
        self.reoptimise(if values.is_empty() { &[] } else { &[schedule::FOLD] }, inline)
    }

    pub fn convert_builtins(&mut self) -> Result<()> {
        if self.source.meaning.has_direct3d_builtins && !self.target().is_direct3d {
            let keeps_bases = self.options.values.text(VERTEX_IDS) == "vulkan";
            d3d_builtins::run(&mut self.spirv, self.host.has_draw_bases && !keeps_bases)?;
            quads::run(&mut self.spirv)?;
            if self.source.entry.stage == Stage::Fragment
                && !self.analysis.declared.counts_helper_lanes
            {
                helper_lanes::run(&mut self.spirv)?;
            }
        }
        self.tidy()
    }

    /// For the targets whose sample mask is the whole pixel's.
    pub fn limit_sample_mask(&mut self) -> Result<()> {
        match self.source.meaning.has_direct3d_builtins {
            true => Ok(()),
            false => sample_mask::run(&mut self.spirv),
        }
    }

    /// Step 3's verdict still holds for a module that no pass has changed since.
    pub fn validate(&self) -> Result<Valid> {
        let words = self.spirv.words();
        let validity = match self.analysis.validity.filter(|_| words == self.source.spirv) {
            Some(validity) => validity,
            None => validate(&words, self.source.vulkan)
                .map_err(|why| broken(&format!("lower for {}", self.target().label), why))?,
        };
        Ok(Valid { words, validity, _checked: () })
    }
}

impl Subject for Emission<'_> {
    fn spirv(&self) -> &Spirv {
        &self.spirv
    }

    fn vulkan(&self) -> Version {
        self.source.vulkan
    }

    fn may_copy_resources(&self) -> bool {
        self.analysis.chooses_resources
    }
}
