//! Reflects a container that DXC wrote.
//!
//! DXC keeps its reflection in the `STAT` part, as a module with no code. That module's metadata is
//! frozen with the rest of DXIL, so its disassembly reads the same from every DXC on every system.

mod blocks;
mod metadata;
pub(super) mod orientations;
mod rays;
mod resources;
mod signatures;

use bake_interface::{
    Heap, HeapKind, HostNeeds, Language, Place, PushConstants, REFLECTION_VERSION, Reflection,
    Resource, Stage, Target, Type, WaveSize,
};

use self::metadata::{Module, Node};
use crate::Entry;
use crate::container::Container;
use crate::front::hlsl::options::Options;
use crate::reflect::filled;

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

/// What the source says of its globals, and DXIL does not.
pub(crate) struct Globals<'a> {
    /// Those declared with `cbuffer` or `tbuffer`.
    pub blocks: Vec<&'a str>,
    pub push_constants: Option<&'a str>,
    pub shader_record: Option<&'a str>,
}

/// `disassembly` is that of the container's `STAT` part. Gives `None` if either holds what bake
/// does not know.
pub(crate) fn reflect(
    container: &Container,
    disassembly: &str,
    entry: &Entry,
    globals: &Globals,
    options: &Options,
) -> Option<Reflection> {
    let module = Module::read(disassembly);
    let features = feature_names(container.features()?);
    let heaps = HEAPS.iter().filter(|(_, feature)| features.iter().any(|name| name == feature));
    let mut reflection = filled!(Reflection {
        version: REFLECTION_VERSION,
        target: Target::Dxil,
        stage: entry.stage,
        language: Language::Hlsl,
        entry_point: entry.name.clone(),
        resources: resources::all(&module, options.shifts, &globals.blocks)?,
        heaps: heaps.map(|&(kind, _)| filled!(Heap { kind, place: Place::Native })).collect(),
        host: filled!(HostNeeds { version: options.shader_model.to_string(), features }),
    });
    let mut take = |name: Option<&str>| take_constants(&mut reflection.resources, name?);
    (reflection.push_constants, reflection.shader_record) =
        (take(globals.push_constants), take(globals.shader_record));
    (reflection.host.payload_size, reflection.host.attribute_size) =
        rays::sizes(&module, disassembly);
    if entry.stage == Stage::Library {
        reflection.exports = container.exports()?;
    } else {
        // A library's first entry stands for the library itself, and has neither of these.
        let entry_point = module.named("dx.entryPoints").at(0);
        (reflection.inputs, reflection.outputs) = signatures::read(entry_point.at(2), entry.stage)?;
        reflection.workgroup_size = workgroup_size(entry_point.at(4));
        reflection.wave_size = wave_size(entry_point.at(4));
    }
    Some(reflection)
}

fn feature_names(bits: u64) -> Vec<String> {
    let name = |bit: usize| FEATURES.get(bit).map_or_else(|| format!("Bit{bit}"), |&it| it.into());
    let mut names: Vec<_> = (0..64).filter(|bit| bits >> bit & 1 == 1).map(name).collect();
    names.sort();
    names
}

fn workgroup_size(properties: Node) -> Option<[u32; 3]> {
    const THREADS: u32 = 4;
    const MESH_STATE: u32 = 9;
    const AMPLIFICATION_STATE: u32 = 10;
    let state = || properties.tagged(MESH_STATE).or(properties.tagged(AMPLIFICATION_STATE));
    let threads = properties.tagged(THREADS).or_else(|| Some(state()?.at(0)))?;
    Some([threads.at(0).number()?, threads.at(1).number()?, threads.at(2).number()?])
}

fn wave_size(properties: Node) -> Option<WaveSize> {
    const ONE_SIZE: u32 = 11;
    const RANGE: u32 = 23;
    let sizes = properties.tagged(RANGE).or(properties.tagged(ONE_SIZE))?;
    let [min, max, preferred] = [0, 1, 2].map(|at| sizes.at(at).number().filter(|&it| it > 0));
    Some(filled!(WaveSize { min: min?, max: max.or(min)?, preferred }))
}

/// To DXC, push constants and a shader record are a constant buffer, or a member of `$Globals`. They
/// are told apart as in a module, unless they share that buffer with other globals.
fn take_constants(resources: &mut Vec<Resource>, name: &str) -> Option<PushConstants> {
    let (index, block) = resources.iter().enumerate().find_map(|(index, resource)| {
        let block = resource.block.as_ref()?;
        match &block.members[..] {
            _ if resource.name == name => Some((index, block.clone())),
            [only] if only.name == name => match &only.ty {
                Type::Struct(block) => Some((index, block.clone())),
                _ => None,
            },
            _ => None,
        }
    })?;
    Some(filled!(PushConstants { name: name.into(), place: resources.remove(index).place, block }))
}
