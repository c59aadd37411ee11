//! What a pipeline is created with: the entry point, its modes and constants, and the root signature.

use std::collections::{BTreeSet, HashMap, HashSet};

use bake_interface::contract::{Constant, EntryPoint, Mode};
use bake_interface::{Scalar, Stage};

use super::leaves::{encoding, scalar_name};
use super::{Difference, Fix, Kind, Sides};

pub fn missing_export(name: &str) -> Difference {
    Kind::EntryPoint.breaking(format!("`{name}` is no longer exported"))
}

pub fn whole_files(sides: Sides) -> Vec<Difference> {
    let (old, new) = (&sides.old.contract, &sides.new.contract);
    // An entry point may have an output of its own, so only the other exports are missed here.
    let entries = old.entries.iter().map(|entry| &entry.name);
    let kept = HashSet::<_>::from_iter(entries.chain(&new.exports).chain(&new.subobjects));
    let missed = old.exports.iter().chain(&old.subobjects).filter(|name| !kept.contains(name));
    let library = (sides.output.stage != Stage::Library).then(|| Fix::text("stage", "library"));
    let mut found =
        Vec::from_iter(missed.map(|name| missing_export(name).fixed_by(library.clone())));

    let kind = Kind::RootSignature;
    match (&old.root_signature, &new.root_signature) {
        (None, None) => {}
        // The one that the host passes is used in its place.
        (None, Some(_)) => found.push(kind.harmless("the code has a root signature, and had none")),
        (Some(_), None) => {
            let fix = sides.dxc_route().unwrap_or(Fix::value("dxil.root_signature", true));
            found.push(kind.breaking("the code no longer has a root signature").fixed_by(fix));
        }
        (Some(old), Some(new)) => {
            for part in BTreeSet::from_iter(old.keys().chain(new.keys())) {
                let [was, is] = [old, new].map(|it| it.get(part).map_or("absent", String::as_str));
                found.extend(
                    (was != is).then(|| kind.breaking(format!("{part}: was {was}; is {is}"))),
                );
            }
        }
    }
    found
}

pub fn entry_points(sides: Sides, old: &EntryPoint, new: &EntryPoint) -> Vec<Difference> {
    if old.stage != new.stage {
        let message = format!("the stage was {} and is {}", old.stage, new.stage);
        return vec![Kind::EntryPoint.breaking(message).fixed_by(Fix::text("stage", old.stage))];
    }
    let mut found = constants(&old.constants, &new.constants);
    if old.name != new.name {
        // Direct3D asks for a name only in a library.
        let is_asked_for = !sides.is_dxil() || sides.old.contract.is_library;
        let message = format!("the entry point was called `{}` and is `{}`", old.name, new.name);
        found.push(
            Kind::EntryPoint.breaking_if(is_asked_for, message).fixed_by(Fix::key("entries")),
        );
    }
    for &mode in BTreeSet::from_iter(old.modes.keys().chain(new.modes.keys())) {
        let [was, is] = [old, new].map(|it| it.modes.get(&mode).map(String::as_str));
        let is_harmless = match mode {
            // On Vulkan, either tessellation stage may state what both need.
            Mode::Domain | Mode::Spacing | Mode::Winding | Mode::OutputPatchSize => {
                !sides.is_dxil() && (was.is_none() || is.is_none())
            }
            // The host gives no value to an id that the old code lacked.
            Mode::WorkgroupConstant(_) => {
                was.is_none() && old.constants.iter().all(|it| Some(&*it.id.to_string()) != is)
            }
            _ => false,
        };
        let [was, is] = [was, is].map(|it| it.unwrap_or("not stated"));
        if was != is {
            let message = format!("the {} was {was} and is {is}", mode_name(mode));
            found.push(
                Kind::Stage.breaking_if(!is_harmless, message).fixed_by(fix_of(sides, mode, was)),
            );
        }
    }
    found
}

fn mode_name(mode: Mode) -> &'static str {
    match mode {
        Mode::WorkgroupSize => "workgroup size",
        Mode::WorkgroupConstant(0) => "constant id of the workgroup's width",
        Mode::WorkgroupConstant(1) => "constant id of the workgroup's height",
        Mode::WorkgroupConstant(_) => "constant id of the workgroup's depth",
        Mode::WaveSize => "wave size",
        Mode::OutputPrimitive => "output primitive",
        Mode::PointMode => "point mode",
        Mode::InputPrimitive => "input primitive",
        Mode::InputPatchSize => "size of the input patch",
        Mode::OutputPatchSize => "size of the output patch",
        Mode::Domain => "domain",
        Mode::Spacing => "spacing",
        Mode::Winding => "winding",
        Mode::TaskPayloadSize => "size of the task payload",
        Mode::RayPayloadSize => "size of the ray payload",
        Mode::AttributeSize => "size of the hit attributes",
    }
}

fn fix_of(sides: Sides, mode: Mode, was: &str) -> Option<Fix> {
    match mode {
        _ if !sides.is_dxil() => None,
        Mode::WorkgroupSize | Mode::WaveSize | Mode::InputPrimitive | Mode::OutputPrimitive => None,
        _ if sides.is_hlsl() => sides.dxc_route(),
        Mode::InputPatchSize if sides.output.stage == Stage::TessControl => {
            Some(Fix::value("dxil.patch_vertices", was))
        }
        Mode::RayPayloadSize | Mode::AttributeSize => None,
        _ => Some(Fix::key("pipeline")),
    }
}

/// Vulkan ignores a value for an id that the code lacks, so a lost constant fails without a word.
fn constants(old: &[Constant], new: &[Constant]) -> Vec<Difference> {
    let name = |constant: &Constant| match &*constant.name {
        "" => format!("constant {}", constant.id),
        name => format!("`{name}`"),
    };
    let kind = Kind::Constant;
    let changed = |old: &Constant, new: &Constant| {
        let title = name(old);
        Some(if old.id != new.id {
            kind.breaking(format!("the id of {title} was {} and is {}", old.id, new.id))
        } else if encoding(old.scalar) != encoding(new.scalar) {
            let [was, is] = [old.scalar, new.scalar].map(scalar_name);
            kind.breaking(format!("{title} was {was} and is {is}"))
        } else if old.bits != new.bits {
            kind.harmless(format!(
                "the default of {title} was {} and is {}",
                value(old),
                value(new)
            ))
        } else {
            return None;
        })
    };
    let of_old = |old: &Constant| {
        let namesake = new.iter().find(|it| !it.name.is_empty() && it.name == old.name);
        let Some(new) = namesake.or_else(|| new.iter().find(|it| it.id == old.id)) else {
            let message = format!("the host can no longer set {}", name(old));
            return Some(kind.breaking(message).fixed_by(Fix::key("constants")));
        };
        changed(old, new)
    };
    let by_id = HashMap::<_, _>::from_iter(old.iter().map(|it| (it.id, it)));
    let by_name = HashMap::<_, _>::from_iter(old.iter().map(|it| (&*it.name, it)));
    let used = HashSet::<u32>::from_iter(old.iter().filter(|it| it.is_used).map(|it| it.id));
    // A host may set a constant that the old code only declared, and that value now counts.
    let of_new = |new: &Constant| {
        let namesake = by_name.get(&*new.name).filter(|_| !new.name.is_empty());
        match namesake.or(by_id.get(&new.id)) {
            None => Some(kind.harmless(format!("{} is new, with id {}", name(new), new.id))),
            Some(old) if used.contains(&old.id) => None,
            Some(old) => changed(old, new),
        }
    };
    let added = new.iter().filter(|it| it.is_used).filter_map(of_new);
    old.iter().filter(|it| it.is_used).filter_map(of_old).chain(added).collect()
}

fn value(constant: &Constant) -> String {
    match constant.scalar {
        Scalar::F32 => f32::from_bits(constant.bits as u32).to_string(),
        Scalar::F64 => f64::from_bits(constant.bits).to_string(),
        Scalar::I32 => (constant.bits as i32).to_string(),
        _ => constant.bits.to_string(),
    }
}
