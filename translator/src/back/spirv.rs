//! SPIR-V for Vulkan.

use bake_interface::{Place, Reflection, Target};
use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, Op};

use super::reflection::heading;
use crate::diagnostic::Result;
use crate::emit::{Resources, Shader};
use crate::front::without_debug_information;
use crate::optimise::broken;
use crate::passes::{matrix_padding, strip};
use crate::place::vulkan;
use crate::spirv::{validate, words};
use crate::{Artifact, Diagnostic, EmitOptions, Optimised, Setting};

pub fn write(shader: &mut Shader, resources: &Resources) -> Result<(Vec<u8>, Reflection)> {
    let places = vulkan::place(&resources.plan)?;
    let bound = resources
        .plan
        .bound()
        .filter_map(|tenant| Some((tenant, places.resources.get(&tenant.variable())?)));
    let bound = bound.flat_map(|(tenant, placed)| {
        let counter = tenant.declared.counter.map(|counter| counter.variable).zip(placed.counter);
        [(tenant.variable(), placed.place)].into_iter().chain(counter)
    });
    let tables =
        resources.added.tables.iter().map(|(table, &variable)| (variable, places.tables[table]));
    for (variable, place) in bound.chain(tables) {
        if let Place::Descriptor { set, binding } = place
            && shader.has(variable)
        {
            shader.spirv.bind(variable, set, binding);
        }
    }
    let mut reflection = shader.reflect(resources, &places)?;
    if matrix_padding::run(&mut shader.spirv)? {
        shader.tidy();
    }
    if shader.options.strip {
        strip::debug(&mut shader.spirv);
        shader.tidy();
    }
    let words = shader.spirv.words();
    let validity = match words == shader.source.spirv {
        true => shader.known.validity,
        false => validate(&words, shader.source.vulkan)
            .map_err(|why| broken("placing resources", why))?,
    };
    let host = &mut reflection.host;
    host.features =
        Vec::from_iter(shader.spirv.capabilities.iter().filter_map(
            |inst| match inst.operands[..] {
                [Operand::Capability(capability)] => Some(format!("{capability:?}")),
                _ => None,
            },
        ));
    host.extensions = words::extensions(&words);
    host.scalar_block_layout = validity.scalar_block_layout;
    Ok((words::to_bytes(&words), reflection))
}

/// Hands on a module that uses an extension newer than bake's tools, if nothing must change in it.
pub fn write_unread(
    source: &Optimised,
    options: &EmitOptions,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Artifact> {
    let mut reflection = heading(source, options);
    reflection.host.extensions = words::extensions(&source.spirv);
    let what =
        format!("bake cannot read a module with {}", reflection.host.extensions.join(" and "));
    let mut sets = sets_of(&source.spirv).filter_map(|set| options.layout.sets.get(&set));
    let is_moved = sets.any(|set| set.bindless || !set.bindings.is_empty());
    let has_constants = source.unmatched.iter().any(|each| matches!(each, Setting::Constant(_)));
    let is_moved = is_moved || options.preset.is_some();
    if options.target != Target::Spirv || is_moved || has_constants || options.flip_y {
        let help =
            "it can only go to SPIR-V, with no constants, moved resources, `preset` or `flip_y`";
        return Err(Diagnostic::unsupported(what).with_help(help).into());
    }
    let help = "it is not validated or optimised, and has no resources in its reflection";
    warnings.push(Diagnostic::warning(what).with_help(help));
    let stripped = options.strip.then(|| without_debug_information(&source.spirv));
    Ok(Artifact {
        code: words::to_bytes(stripped.as_ref().unwrap_or(&source.spirv)),
        reflection,
        unmatched: Vec::new(),
    })
}

/// The descriptor sets that a module names.
fn sets_of(words: &[u32]) -> impl Iterator<Item = u32> {
    words::all(words, Op::Decorate).filter_map(|inst| match *inst {
        [_, _, decoration, set] if decoration == Decoration::DescriptorSet as u32 => Some(set),
        _ => None,
    })
}
