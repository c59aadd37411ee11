//! Metal Shading Language, through SPIRV-Cross.
//!
//! SPIRV-Cross is known to write some things wrongly without saying so, and those are lowered
//! by this folder's passes, mended in `text` or refused in `support`.

mod address_origins;
mod address_values;
mod addresses;
mod aliases;
mod bindings;
mod block_sizes;
mod coherent;
mod colours;
mod continues;
mod cross;
mod cube_gradients;
mod doubles;
mod fences;
mod floats;
mod halves;
mod held_as_integers;
mod interpolation;
mod kill;
mod layers;
mod names;
mod places;
mod plain_values;
mod pointer_copies;
mod private;
mod ray_queries;
mod signs;
mod support;
mod temporaries;
mod tessellation;
mod text;
mod textures;
mod version;
mod wide_waves;
mod workgroup_size;

use std::collections::BTreeSet;

use bake_interface::{Heap, HeapKind, Helper, HelperKind, Place, Stage, Target};
use rspirv::spirv::{BuiltIn, Decoration, Op};

use self::support::unsupported;
use super::{BackEnd, Emission, System, TargetInfo, Valid};
use crate::diagnostic::Result;
use crate::keys::Kind::Versions;
use crate::link::{Layers, LinkRules, Sharing};
use crate::passes::runner::Pass;
use crate::passes::{gather_offsets, specialise};
use crate::place::{Places, Plan};
use crate::reflect::{Declared, filled};
use crate::spirv::{Inst, Spirv};
use crate::{Reserved, Version};

crate::keys! {
    KEYS:
    /// The version of Metal's language; by default, the lowest from 3.0 up that is right for each shader
    VERSION = "msl.version", Versions(&["2.0", "2.1", "2.2", "2.3", "2.4", "3.0", "3.1", "3.2"]);
}

pub(super) struct Msl;

impl BackEnd for Msl {
    fn info(&self) -> &'static TargetInfo {
        &TargetInfo {
            target: Target::Msl,
            label: "MSL",
            keys: &[KEYS],
            version: VERSION,
            systems: &[System::Apple],
            link_rules: LinkRules {
                matches_vector_lengths: true,
                emulates_stages: true,
                sharing: Sharing::Nothing,
                ..LinkRules::VULKAN
            },
            heaps_since: (Version(3, 0), "MSL"),
            has_calls: true,
            has_debug_printf: false,
            is_direct3d: false,
        }
    }

    fn usual_version(&self) -> Version {
        version::USUAL
    }

    fn check(
        &self,
        spirv: &Spirv,
        declared: &Declared,
        stage: Stage,
        version: Version,
    ) -> Result<()> {
        support::check_code(spirv, stage, version)?;
        doubles::check(spirv, declared)
    }

    fn frozen_constants(&self, shader: &Emission) -> (BTreeSet<u32>, &'static str) {
        if !shader.host.sets_function_constants {
            return (specialise::remaining(&shader.spirv), "SDL3 sets no function constants");
        }
        (specialise::sizing_anything(&shader.spirv), "Metal cannot specialise a size")
    }

    fn place(&self, shader: &Emission) -> Result<Places> {
        places::place(&shader.resources.plan)
    }

    fn bind(&self, shader: &mut Emission) -> Result<()> {
        support::check_resources(shader)
    }

    fn heap(&self, plan: &Plan, kind: HeapKind) -> Heap {
        let kind = if kind == HeapKind::Samplers { kind } else { HeapKind::Resources };
        let index = places::heap_index(plan.layout, kind);
        filled!(Heap { kind, place: Place::ArgumentBuffer { index } })
    }

    fn passes<'a>(&self) -> Vec<Pass<Emission<'a>>> {
        vec![
            ("check the interface", |it| support::check_interface(&it.spirv, &it.reflection)),
            ("tessellation", tessellation::lower),
            ("fences", fences::run),
            ("reflect the host's duties", reflect_host),
            ("reflect layers", layers::reflect),
            ("reflect block sizes", block_sizes::reflect),
            ("widen colours", colours::widen),
            ("cube gradients", |it| cube_gradients::run(&mut it.spirv)),
            ("layers and 1D textures", |it| textures::run(&mut it.spirv)),
            ("leave the shader", leave_shader),
            ("sample mask", Emission::limit_sample_mask),
            ("flat inputs", |it| interpolation::make_per_primitive_inputs_flat(&mut it.spirv)),
            ("pixel offsets", |it| interpolation::centre_offsets(&mut it.spirv)),
            ("workgroup size", |it| workgroup_size::run(&mut it.spirv)),
            ("gather offsets", |it| gather_offsets::run(&mut it.spirv)),
            ("64-bit waves", |it| wide_waves::run(&mut it.spirv)),
            ("halves", |it| {
                if it.analysis.declared.is_read_back { halves::run(&mut it.spirv) } else { Ok(()) }
            }),
        ]
    }

    fn write(&self, shader: &mut Emission, _: Valid) -> Result<Vec<u8>> {
        cross::write(shader).map(String::into_bytes)
    }
}

fn reflect_host(shader: &mut Emission) -> Result<()> {
    let Emission { spirv, options, linkage, places, reflection, version, .. } = shader;
    reflection.host.version = version.to_string();
    reflection.host.preserve_invariance = spirv.decorates_any(Decoration::Invariant);
    reflection.host.precise_math = spirv.decorates_any(Decoration::NoContraction)
        || spirv.body().any(|inst| matches!(inst.op(), Op::IsNan | Op::IsInf));
    let mut spare_buffers = places.spare_buffers.iter().copied();
    for (builtin, reserved, kind) in [
        (BuiltIn::ViewIndex, Reserved::ViewRange, HelperKind::ViewRange),
        (BuiltIn::DrawIndex, Reserved::DrawParameters, HelperKind::DrawIndex),
    ] {
        let is_linked = kind == HelperKind::ViewRange && linkage.layers == Layers::ByView;
        if is_linked || spirv.variables().any(|id| spirv.builtin(id) == Some(builtin)) {
            let no_buffer = || unsupported(format!("{builtin:?} with every buffer slot taken"));
            let index = options.layout.pins(reserved).msl.or_else(|| spare_buffers.next());
            let place = places::buffer(index.ok_or_else(no_buffer)?);
            reflection.helpers.push(filled!(Helper { kind, place }));
        }
    }
    Ok(())
}

/// SPIRV-Cross ends a task shader, as it does a discarded fragment, with a plain `return`. That
/// leaves the shader only from the entry point's own function.
fn leave_shader(shader: &mut Emission) -> Result<()> {
    let demotes = shader.version >= Version(2, 3);
    // It also gives the sample mask the wrong type in any other function.
    let is_mask = |id| shader.spirv.builtin(id) == Some(BuiltIn::SampleMask);
    let passes_mask = kill::in_callees(&shader.spirv).any(|inst| inst.ids().any(is_mask));
    if shader.source.entry.stage == Stage::Task
        || passes_mask
        || demotes && kill::needs_inlining(&shader.spirv)
    {
        shader.inline()?;
    }
    if kill::in_callees(&shader.spirv).any(|inst| inst.op() == Op::EmitMeshTasksEXT) {
        return Err(unsupported("launching meshes from a function that cannot be inlined").into());
    }
    if demotes { kill::run(&mut shader.spirv) } else { Ok(()) }
}
