//! Reads what any compiler's container asks of its host, with or without its reflection.

mod bindings;
mod root_signature;
mod signatures;

use std::collections::BTreeMap;

use bake_interface::contract::{Contract, EntryPoint, Mode};
use bake_interface::{Stage, Target};

use super::bitcode::Node;
use super::container::{CODE, Container};
use super::declared::{Property, plain_name};
use super::description::feature_names;
use super::error::{OrDamaged, Result, damaged, unsupported};

// The tags of the properties that only a library's entry points have.
const PAYLOAD_SIZE: u32 = 6;
const ATTRIBUTE_SIZE: u32 = 7;
const KIND: u32 = 8;

/// Each entry point of a library lists all the resources, so their product is limited.
const MAX_WEIGHT: usize = 1 << 22;

/// Each kind of shader with its profile, by DXIL's number. A work graph's node has no stage here.
const KINDS: [(Stage, &str); 15] = [
    (Stage::Fragment, "ps"),
    (Stage::Vertex, "vs"),
    (Stage::Geometry, "gs"),
    (Stage::TessControl, "hs"),
    (Stage::TessEval, "ds"),
    (Stage::Compute, "cs"),
    (Stage::Library, "lib"),
    (Stage::RayGen, ""),
    (Stage::Intersection, ""),
    (Stage::AnyHit, ""),
    (Stage::ClosestHit, ""),
    (Stage::Miss, ""),
    (Stage::Callable, ""),
    (Stage::Mesh, "ms"),
    (Stage::Task, "as"),
];

/// `None` for a container with no code, such as a root signature on its own.
pub fn contract(bytes: &[u8]) -> Result<Option<Contract>> {
    let container = Container::read(bytes).or_damaged("the container")?;
    let Some(module) = &container.module(CODE)? else {
        let is_older = [*b"SHEX", *b"SHDR"].into_iter().any(|tag| container.part(tag).is_some());
        return if is_older { unsupported("code for shader model 5 or older") } else { Ok(None) };
    };
    let model = module.named("dx.shaderModel").at(0);
    let version = model.at(1).number().zip(model.at(2).number()).or_damaged("the shader model")?;
    let profile = KINDS.iter().find(|kind| Some(kind.1) == model.at(0).text());
    let own_stage = profile.or_damaged("the profile")?.0;
    let is_library = own_stage == Stage::Library;

    let bindings = bindings::all(&container, module)?;
    // A library's first record stands for the library itself, and has no function.
    let records = module.named("dx.entryPoints").items().filter(|it| it.at(0).exists());
    if records.clone().count().saturating_mul(bindings::weight(&bindings)) > MAX_WEIGHT {
        return unsupported("so many entry points and resources");
    }
    let entry = |record: Node| {
        let kind = record.at(4).tagged(KIND).number().filter(|_| is_library);
        let stage = kind.and_then(|it| KINDS.get(it as usize)).map_or(own_stage, |kind| kind.0);
        let (inputs, outputs) = signatures::read(record.at(2), stage).or_damaged("a signature")?;
        Ok(EntryPoint {
            name: plain_name(record.at(1).text().unwrap_or_default()).into(),
            stage,
            bindings: bindings.clone(),
            constants: Vec::new(),
            inputs,
            outputs,
            modes: modes(record.at(4)),
        })
    };
    let mut entries = records.map(entry).collect::<Result<Vec<_>>>()?;
    match entries.is_empty() {
        true if is_library => {
            entries.push(EntryPoint { stage: Stage::Library, bindings, ..EntryPoint::default() });
        }
        true => return damaged("the entry point"),
        false => {}
    }

    let mut features = feature_names(container.features().unwrap_or(0));
    let root_signature = container.root_signature().map(root_signature::describe);
    Ok(Some(Contract {
        target: Target::Dxil,
        version,
        has_relaxed_precision: features.extract_if(.., |it| it == "MinimumPrecision").count() > 0,
        is_read_back: false,
        has_16_bit_types: features.iter().any(|it| it == "NativeLowPrecision"),
        features: features.into_iter().collect(),
        extensions: Default::default(),
        root_signature: root_signature.map(|it| it.or_damaged("the root signature")).transpose()?,
        is_library,
        exports: container.exports().unwrap_or_default(),
        subobjects: container.subobjects().unwrap_or_default(),
        entries,
        instructions: module.instructions.len(),
    }))
}

fn modes(properties: Node) -> BTreeMap<Mode, String> {
    use Property::{Amplification, Domain, Geometry, Hull, Mesh, Threads, WaveSize, WaveSizeRange};
    const PRIMITIVES: &[&str] =
        &["", "points", "lines", "triangles", "", "", "adjacent lines", "adjacent triangles"];
    const TOPOLOGIES: &[&str] = &["", "points", "lines", "lines", "triangles", "triangles"];
    const MESH_TOPOLOGIES: &[&str] = &["", "lines", "triangles"];
    const DOMAINS: &[&str] = &["", "isolines", "triangles", "quads"];
    const SPACINGS: &[&str] = &["", "integer", "pow2", "fractional odd", "fractional even"];
    const WINDINGS: &[&str] = &["", "points", "lines", "clockwise", "counter-clockwise"];

    let of = |property: Property| properties.tagged(property as u32);
    let number = |node: Node| node.number().map(|it| it.to_string());
    let word = |node: Node, words: &[&str]| {
        words.get(node.number()? as usize).map(|&it| it.into()).or_else(|| number(node))
    };
    let list = |node: Node, separator| {
        let numbers = node.items().take(3).filter_map(Node::number).filter(|&it| it > 0);
        node.exists().then(|| Vec::from_iter(numbers.map(|it| it.to_string())).join(separator))
    };
    let found = [
        (Mode::WorkgroupSize, list(of(Threads), " x ")),
        (Mode::WorkgroupSize, list(of(Mesh).at(0), " x ")),
        (Mode::WorkgroupSize, list(of(Amplification).at(0), " x ")),
        (Mode::WaveSize, list(of(WaveSize), ", ")),
        (Mode::WaveSize, list(of(WaveSizeRange), ", ")),
        (Mode::InputPrimitive, word(of(Geometry).at(0), PRIMITIVES)),
        (Mode::OutputPrimitive, word(of(Geometry).at(3), TOPOLOGIES)),
        (Mode::OutputPrimitive, word(of(Mesh).at(3), MESH_TOPOLOGIES)),
        (Mode::InputPatchSize, number(of(Hull).at(1))),
        (Mode::InputPatchSize, number(of(Domain).at(1))),
        (Mode::OutputPatchSize, number(of(Hull).at(2))),
        (Mode::Domain, word(of(Hull).at(3), DOMAINS)),
        (Mode::Domain, word(of(Domain).at(0), DOMAINS)),
        (Mode::Spacing, word(of(Hull).at(4), SPACINGS)),
        (Mode::Winding, word(of(Hull).at(5), WINDINGS)),
        (Mode::TaskPayloadSize, number(of(Mesh).at(4))),
        (Mode::TaskPayloadSize, number(of(Amplification).at(1))),
        (Mode::RayPayloadSize, number(properties.tagged(PAYLOAD_SIZE))),
        (Mode::AttributeSize, number(properties.tagged(ATTRIBUTE_SIZE))),
    ];
    found.into_iter().filter_map(|(mode, value)| Some((mode, value?))).collect()
}
