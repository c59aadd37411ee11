//! Step 4: the passes that a target needs, in order, and then its back end.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use bake_interface::{Constant, Language, RegisterClass, Target};
use rspirv::spirv::{Op, Word};

use crate::diagnostic::Result;
use crate::link::{self, LINKED_STAGES, Linkage, Member};
use crate::optimise::{FOLD, run_flags, tidy};
use crate::passes::bindless::{self, Added, Lowered};
use crate::passes::byte_access::Qualifiers;
use crate::passes::{d3d_builtins, flip_y, linkage, non_uniform, specialise, strip};
use crate::place::tables::{self, Slot, Tables};
use crate::products::Known;
use crate::reflect::{DeclaredResource, Usage};
use crate::spirv::{Inst, Spirv};
use crate::{Artifact, Diagnostic, EmitOptions, Optimised, Outcome, back};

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

/// Shares the table entries, handles and offsets that the bindless pass wrote more than once.
const SHARE: [&str; 3] =
    ["--simplify-instructions", "--redundancy-elimination", "--eliminate-dead-code-aggressive"];

/// A shader on its way to a back end.
pub(crate) struct Shader<'a> {
    pub spirv: Spirv,
    pub source: &'a Optimised,
    pub known: &'a Known,
    pub options: &'a EmitOptions,
    pub linkage: Linkage,
    /// HLSL's, by variable.
    pub semantics: BTreeMap<Word, String>,
    pub constants: Vec<Constant>,
    pub warnings: &'a mut Vec<Diagnostic>,
}

/// What the code does with its declared resources, and what now stands for the bindless ones.
pub(crate) struct Resources {
    pub used: HashSet<Word>,
    pub usage: Usage,
    pub tables: Tables,
    pub added: Added,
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
        let Some(known) = &optimised.known else {
            return back::spirv::write_unread(optimised, options, warnings);
        };
        let mut spirv = Spirv::load(&optimised.spirv)?;
        let linkage = match linkage {
            Some(linkage) => linkage,
            None => link_alone(&spirv, optimised, known, options, warnings)?,
        };
        let mut semantics = known.declared.semantics.clone();
        linkage::run(&mut spirv, &linkage, &mut semantics);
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
            warnings,
        };
        let target = options.target;
        if target == Target::Msl {
            back::msl::check_support(&shader)?;
        }
        if target != Target::Spirv && strip::non_semantic(&mut shader.spirv) {
            shader.warn(format!("`debugPrintf` does nothing in {}", shader.target_name()));
        }
        shader.freeze_and_inline()?;
        if optimised.language == Language::Hlsl && target != Target::Dxil {
            d3d_builtins::run(&mut shader.spirv)?;
        }
        shader.tidy();
        let resources = shader.lower_bindless_sets()?;
        let (code, reflection) = match target {
            Target::Dxil => back::dxil::write(&mut shader, &resources)?,
            Target::Msl => back::msl::write(&mut shader, &resources)?,
            _ => back::spirv::write(&mut shader, &resources)?,
        };
        let unmatched = [&optimised.unmatched[..], &resources.tables.unmatched].concat();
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

impl<'a> Shader<'a> {
    pub fn declared(&self) -> &'a [DeclaredResource] {
        &self.known.declared.resources
    }

    /// Whether the module still has this global.
    pub fn has(&self, id: Word) -> bool {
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
        if inline && self.spirv.body().any(|inst| inst.op() == Op::FunctionCall) {
            flags.extend(INLINE);
        }
        if flags.is_empty() {
            return Ok(());
        }
        flags.extend(self.source.optimize.then_some("-O"));
        self.run_flags(&flags)
    }

    fn run_flags(&mut self, flags: &[&str]) -> Result<()> {
        run_flags(&mut self.spirv, self.source.vulkan, flags)?;
        non_uniform::run(&mut self.spirv);
        self.tidy();
        Ok(())
    }

    fn freeze_and_inline(&mut self) -> Result<()> {
        let layout = &self.options.layout;
        let in_tables = self.declared().iter().filter(|each| tables::holds(layout, each));
        let in_tables: Vec<Word> =
            in_tables.map(|each| each.variable).filter(|&id| self.has(id)).collect();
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

    fn lower_bindless_sets(&mut self) -> Result<Resources> {
        let variables = self.declared().iter().map(|each| each.variable);
        let used: HashSet<Word> = variables.filter(|&id| self.has(id)).collect();
        let usage = Usage::of(&self.spirv);
        let tables =
            tables::plan(&self.options.layout, self.source.entry.stage, self.declared(), &used)?;
        let slotted = self
            .declared()
            .iter()
            .filter_map(|each| Some((each, tables.slots.get(&each.variable)?)));
        let lowered = slotted.map(|(declared, slot)| self.lowered(declared, slot, &usage));
        let lowered = lowered.collect::<Result<Vec<_>>>()?;
        if lowered.is_empty() {
            return Ok(Resources { used, usage, tables, added: Added::default() });
        }
        let mut added = bindless::run(&mut self.spirv, &lowered, tables.heap_set)?;
        non_uniform::run(&mut self.spirv);
        self.tidy();
        if self.source.optimize {
            self.run_flags(&SHARE)?;
        }
        added.tables.retain(|_, &mut variable| self.has(variable));
        added.heaps.retain(|heap| self.has(heap.variable));
        Ok(Resources { used, usage, tables, added })
    }

    fn lowered(
        &self,
        declared: &'a DeclaredResource,
        slot: &Slot,
        usage: &Usage,
    ) -> Result<Lowered<'a>> {
        let (variable, resource) = (declared.variable, &declared.resource);
        let name = resource.name.as_str();
        if slot.read_only && usage.written.contains(&variable) {
            let error =
                Diagnostic::error(format!("`{name}` is written, but its access is \"read\""));
            return Err(error.with_help("remove `access`").about(slot.setting()).into());
        }
        if declared.counter.is_some_and(|counter| self.has(counter.variable)) {
            let message = format!("a bindless table does not hold the counter of `{name}`");
            return Err(Diagnostic::unsupported(message).with_help("leave its set bound").into());
        }
        let non_writable = declared.qualifiers.non_writable || slot.read_only;
        let usage = bindless::Usage {
            qualifiers: Qualifiers { non_writable, ..declared.qualifiers },
            unordered_access: is_unordered_access(declared, slot),
            comparison: usage.compared.contains(&variable),
            normalisation: declared.hlsl.as_ref().and_then(|hlsl| hlsl.normalisation),
        };
        Ok(Lowered { variable, name, kind: resource.kind, set: slot.set, slot: slot.slot, usage })
    }
}

/// Whether a slot's view on Direct3D 12 is a UAV. It is the same in every shader, so it does not
/// depend on what this one declares that it will do.
pub(crate) fn is_unordered_access(declared: &DeclaredResource, slot: &Slot) -> bool {
    let is_t =
        declared.resource.register.is_some_and(|register| register.class == RegisterClass::T);
    declared.is_storage() && !slot.read_only && !is_t
}
