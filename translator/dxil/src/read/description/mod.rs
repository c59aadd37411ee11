//! Reflects a container as it is, from the module with no code in its `STAT` part.

mod rays;
mod resources;
mod signatures;

use bake_interface::{Heap, HeapKind, HostNeeds, Place, Reflection, Stage, filled};

use super::container::{Container, REFLECTION};
use super::declared::Entry;
use super::error::{OrDamaged, Result};

/// The names of the `SFI0` part's bits.
const FEATURES: [&str; 33] = [
    "Doubles",
    "ComputeShadersPlusRawAndStructuredBuffers",
    "UAVsAtEveryStage",
    "64UAVs",
    "MinimumPrecision",
    "DoubleExtensions",
    "ShaderExtensions",
    "Level9ComparisonFiltering",
    "TiledResources",
    "StencilRef",
    "InnerCoverage",
    "TypedUAVLoadAdditionalFormats",
    "ROVs",
    "ViewportAndRTArrayIndex",
    "WaveOps",
    "Int64Ops",
    "ViewID",
    "Barycentrics",
    "NativeLowPrecision",
    "ShadingRate",
    "RaytracingTier1_1",
    "SamplerFeedback",
    "AtomicInt64OnTypedResource",
    "AtomicInt64OnGroupShared",
    "DerivativesInMeshAndAmpShaders",
    "ResourceDescriptorHeapIndexing",
    "SamplerDescriptorHeapIndexing",
    "Reserved",
    "AtomicInt64OnHeapResource",
    "AdvancedTextureOps",
    "WriteableMSAATextures",
    "SampleCmpGradientOrBias",
    "ExtendedCommandInfo",
];

const HEAPS: [(HeapKind, &str); 2] = [
    (HeapKind::Samplers, "SamplerDescriptorHeapIndexing"),
    (HeapKind::Resources, "ResourceDescriptorHeapIndexing"),
];

/// All that the container itself says. A resource's set is its space, and its binding its register.
pub fn describe(container: &Container, entry: &str, stage: Stage) -> Result<Reflection> {
    let module = &container.module(REFLECTION)?.or_damaged("the reflection")?;
    let features = feature_names(container.features().or_damaged("the features")?);
    let heaps = HEAPS.iter().filter(|(_, feature)| features.iter().any(|name| name == feature));
    let (payload_size, attribute_size) = rays::sizes(module);
    let mut reflection = filled!(Reflection {
        stage,
        entry_point: entry.into(),
        resources: resources::all(module)?,
        heaps: heaps.map(|&(kind, _)| filled!(Heap { kind, place: Place::Native })).collect(),
        host: filled!(HostNeeds { features, payload_size, attribute_size }),
    });
    if stage == Stage::Library {
        reflection.exports = container.exports().or_damaged("the exports")?;
    } else {
        let entry = Entry::find(module, entry, stage)?;
        (reflection.inputs, reflection.outputs) =
            signatures::read(entry.signatures(), stage).or_damaged("a signature")?;
        (reflection.workgroup_size, reflection.wave_size) = (entry.threads(), entry.wave_size());
    }
    Ok(reflection)
}

pub(super) fn feature_names(bits: u64) -> Vec<String> {
    let name = |bit: usize| FEATURES.get(bit).map_or_else(|| format!("Bit{bit}"), |&it| it.into());
    let mut names: Vec<_> = (0..64).filter(|bit| bits >> bit & 1 == 1).map(name).collect();
    names.sort();
    names
}
