//! SPIR-V for Vulkan.

mod debug_info;
mod late_kill;
mod places;

use std::collections::BTreeSet;

use bake_interface::{Heap, HeapKind, Place, Target};
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Op};

use super::{BackEnd, Emission, Printer, System, TargetInfo, Valid, heading};
use crate::diagnostic::Result;
use crate::link::LinkRules;
use crate::options::{VERTEX_IDS, VULKAN};
use crate::passes::runner::Pass;
use crate::passes::{matrix_padding, sample_mask, schedule, specialise, strip, tools};
use crate::place::{Places, Plan, heap_binding};
use crate::reflect::{contract, filled};
use crate::spirv::{Inst, Spirv, disassemble, words};
use crate::{Artifact, DebugInfo, Diagnostic, EmitOptions, OptimisedModule, Version};

pub(super) struct Vulkan;

impl BackEnd for Vulkan {
    fn info(&self) -> &'static TargetInfo {
        &TargetInfo {
            target: Target::Spirv,
            label: "SPIR-V",
            keys: &[&[VULKAN, VERTEX_IDS]],
            version: VULKAN,
            systems: &[System::Windows, System::Other],
            link_rules: LinkRules::VULKAN,
            heaps_since: (Version(1, 0), "Vulkan"),
            has_calls: true,
            has_debug_printf: true,
            is_direct3d: false,
        }
    }

    fn pass_through(&self, source: &OptimisedModule, options: &EmitOptions) -> Option<Artifact> {
        let mut reflection = heading(source, options);
        reflection.host.extensions = words::extensions(&source.spirv);
        let stripped = options.strip.then(|| words::without_debug_information(&source.spirv));
        let code = words::to_bytes(stripped.as_ref().unwrap_or(&source.spirv));
        Some(Artifact { code, reflection, symbols: None, unmatched: Vec::new() })
    }

    fn frozen_constants(&self, shader: &Emission) -> (BTreeSet<u32>, &'static str) {
        let ids = specialise::sizing(&shader.spirv, shader.bindless_variables());
        (ids, "it sizes a bindless resource")
    }

    fn place(&self, shader: &Emission) -> Result<Places> {
        places::place(&shader.resources.plan)
    }

    fn bind(&self, Emission { spirv, resources, places, .. }: &mut Emission) -> Result<()> {
        let bound = resources.plan.bound().filter_map(|planned| {
            let placed = places.resources.get(&planned.variable())?;
            let counter = planned.declared.counter.map(|it| it.variable).zip(placed.counter);
            Some([(planned.variable(), placed.place)].into_iter().chain(counter))
        });
        let tables = resources.added.tables.iter().map(|(table, &id)| (id, places.tables[table]));
        for (variable, place) in bound.flatten().chain(tables) {
            if let Place::Descriptor { set, binding } = place
                && spirv.has_global(variable)
            {
                spirv.bind(variable, set, binding);
            }
        }
        Ok(())
    }

    fn heap(&self, plan: &Plan, kind: HeapKind) -> Heap {
        let place = Place::Descriptor { set: plan.heap_set(), binding: heap_binding(kind) };
        filled!(Heap { kind, place })
    }

    fn passes<'a>(&self) -> Vec<Pass<Emission<'a>>> {
        vec![
            ("coverage", check_coverage),
            ("idle ray queries", |it| {
                drop_idle_ray_queries(&mut it.spirv);
                Ok(())
            }),
            ("late kill", |it| match it.host.has_demotion {
                true => Ok(()),
                false => late_kill::run(&mut it.spirv).and_then(|()| it.tidy()),
            }),
            ("matrix padding", |it| {
                if matrix_padding::run(&mut it.spirv)? { it.tidy() } else { Ok(()) }
            }),
            ("strip", |it| {
                if !it.options.strip {
                    return Ok(());
                }
                strip::debug(&mut it.spirv);
                it.tidy()
            }),
            // A preset's host turns on no extension for it.
            ("debug information", |it| match (it.options.debug, it.options.preset) {
                (DebugInfo::Embedded, None) => debug_info::run(&mut it.spirv),
                _ => Ok(()),
            }),
        ]
    }

    fn write(&self, shader: &mut Emission, valid: Valid) -> Result<Vec<u8>> {
        let (Valid { words, validity, .. }, host) = (valid, &mut shader.reflection.host);
        for inst in &shader.spirv.capabilities {
            if let [Operand::Capability(capability)] = inst.operands[..] {
                host.features.push(format!("{capability:?}"));
            }
        }
        host.extensions = words::extensions(&words);
        host.scalar_block_layout = validity.scalar_block_layout;
        Ok(words::to_bytes(&words))
    }

    fn is_magic(&self, start: &[u8; 4]) -> bool {
        words::from_bytes(start).is_some()
    }

    fn contract(&self, code: &[u8]) -> super::ReadContract {
        contract::read(code).map(Some)
    }

    fn disassemble(&self, code: &[u8], _: Printer) -> Result<Option<String>> {
        Ok(words::from_bytes(code).and_then(|words| disassemble(&words)))
    }
}

/// DXC's SPIR-V back end declares ray queries for any acceleration structure, and some devices have only pipelines.
fn drop_idle_ray_queries(spirv: &mut Spirv) {
    let is_declared = [Capability::RayTracingKHR, Capability::RayQueryKHR];
    if is_declared.into_iter().all(|capability| spirv.has_capability(capability))
        && !spirv.types_global_values.iter().any(|inst| inst.op() == Op::TypeRayQueryKHR)
    {
        spirv.unrequire(Capability::RayQueryKHR);
        spirv.remove_extensions(|name| name == "SPV_KHR_ray_query");
    }
}

/// Vulkan gives a shader that runs for each sample no way to learn of the pixel's other samples.
fn check_coverage(shader: &mut Emission) -> Result<()> {
    let is_direct3d = shader.source.meaning.has_direct3d_builtins;
    if !is_direct3d || !sample_mask::needs_other_samples(&shader.spirv) {
        return Ok(());
    }
    // Unoptimised code hides the mask's uses behind variables and calls.
    let (mut plain, flags) =
        (Spirv::load(&shader.spirv.words())?, schedule::legaliser_flags(&shader.spirv));
    tools::run(&mut plain, shader.source.vulkan, &flags)?;
    if !sample_mask::needs_other_samples(&plain) {
        return Ok(());
    }
    let message = "in a shader that runs for each sample, Vulkan's SV_Coverage has only that \
                   sample's bit, and Direct3D's has the whole pixel's";
    let help = "use only `coverage & (1u << sample_index)`, or shade once for each pixel";
    Err(Diagnostic::unsupported(message).with_help(help).into())
}
