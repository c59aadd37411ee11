//! What the code needs of the device: a version, features and extensions. And its precision.

use std::collections::BTreeSet;

use bake_cache::vulkan::Requirements;
use bake_interface::contract::Contract;
use bake_interface::{HostNeeds, Reflection, filled};

use super::{Difference, Fix, Kind, Sides};

pub fn compare(sides: Sides) -> Vec<Difference> {
    [version(sides).into_iter().collect(), features(sides), precision(sides)].concat()
}

/// The minor version of the first Vulkan that takes the module with no extension.
fn vulkan(spirv: &Contract) -> u32 {
    match spirv.version.1 {
        0 => 0,
        1..=3 => 1,
        4 | 5 => 2,
        _ => 3,
    }
}

/// The highest minor version that `--host-has` gives after `prefix`.
fn stated(sides: Sides, prefix: &str) -> Option<u32> {
    sides.host_has.iter().filter_map(|it| it.strip_prefix(prefix)?.parse().ok()).max()
}

/// The least that the host is known to have. SPIR-V 1.4 may be Vulkan 1.1's, with an extension.
fn host_vulkan(sides: Sides) -> u32 {
    let old = &sides.old.contract;
    let shown = if old.version.1 == 4 { 1 } else { vulkan(old) };
    shown.max(stated(sides, "vulkan1.").unwrap_or(0))
}

fn version(sides: Sides) -> Option<Difference> {
    let (old, new) = (&sides.old.contract, &sides.new.contract);
    let [was, is] = [old.version, new.version].map(|(major, minor)| format!("{major}.{minor}"));
    let is_newer = new.version > old.version;
    let difference = if sides.is_dxil() {
        let is_there = stated(sides, "sm6.").is_some_and(|minor| minor >= new.version.1);
        let message = format!("the shader model was {was} and is {is}");
        let fix = Fix::text("dxil.shader_model", &was);
        Kind::Version.breaking_if(is_newer && !is_there, message).fixed_by(fix)
    } else {
        let needed = vulkan(new);
        let message = format!("SPIR-V {was} is now {is}, which is for Vulkan 1.{needed}");
        // No value of the key gives SPIR-V 1.4, which ray tracing and mesh shaders need.
        let wanted = vulkan(old);
        let fix = (wanted != needed).then(|| Fix::text("spirv.vulkan", format!("1.{wanted}")));
        Kind::Version.breaking_if(is_newer && needed > host_vulkan(sides), message).fixed_by(fix)
    };
    (was != is).then_some(difference)
}

fn features(sides: Sides) -> Vec<Difference> {
    let (old, new) = (&sides.old.contract, &sides.new.contract);
    let all = |it: &Contract| &it.features | &it.extensions;
    let (had, has) = (all(old), all(new));
    let minor = vulkan(new).max(host_vulkan(sides));
    let mut enabled = of_device(had.iter(), minor);
    enabled.extend(sides.host_has.iter().cloned().chain(of_device(sides.host_has.iter(), minor)));
    if host_vulkan(sides) >= 3 {
        // From Vulkan 1.3 each format says this for itself.
        enabled.extend(["Read", "Write"].map(|it| format!("shaderStorageImage{it}WithoutFormat")));
    }
    let added = |name: &String| {
        let needed = match sides.is_dxil() {
            true => BTreeSet::from([name.clone()]),
            false => of_device([name].into_iter(), minor),
        };
        let lacking = Vec::from_iter(needed.difference(&enabled).map(String::as_str)).join("`, `");
        let message = match &*lacking {
            "" => format!("the code now has `{name}`, which asks nothing more of the host"),
            _ if lacking == *name => format!("the code now needs `{name}`"),
            _ => format!("the code now has `{name}`, which needs `{lacking}`"),
        };
        let is_narrow = name.contains("16") || name == "NativeLowPrecision";
        let fix = match name.to_lowercase().replace('_', "").contains("drawparameters") {
            true if sides.is_hlsl() => Some(Fix::text("spirv.vertex_ids", "vulkan")),
            _ if is_narrow => sides.narrow_types(),
            _ => sides.dxc_route(),
        };
        Kind::Feature.breaking_if(!lacking.is_empty(), message).fixed_by(fix)
    };
    let gone = |name| Kind::Feature.harmless(format!("the code no longer has `{name}`"));
    has.difference(&had).map(added).chain(had.difference(&has).map(gone)).collect()
}

/// The features and extensions of a Vulkan device that SPIR-V's capabilities and extensions need.
fn of_device<'a>(names: impl Iterator<Item = &'a String>, minor: u32) -> BTreeSet<String> {
    let of_one = |name: &String| {
        let (extensions, features) =
            [name.clone()].into_iter().partition(|it| it.starts_with("SPV_"));
        let host = filled!(HostNeeds { version: format!("1.{minor}"), features, extensions });
        let needs = Requirements::new([&filled!(Reflection { host })]).unwrap_or_default();
        let known = needs.features.iter().chain(&needs.possible_features).chain(&needs.extensions);
        // Every device has the basic subgroup operations. The others have no name but their own.
        let own =
            (needs.subgroup_operations > 1 || !needs.unknown.is_empty()).then(|| name.clone());
        Vec::from_iter(known.map(|&it| it.to_owned()).chain(own))
    };
    names.flat_map(of_one).collect()
}

/// It changes results and speed, but nothing that the host does. True 16-bit types are also a feature.
fn precision(sides: Sides) -> Vec<Difference> {
    let words = |it: &Contract| match (it.has_relaxed_precision, it.has_16_bit_types) {
        (false, false) => "full",
        (true, false) if sides.is_dxil() => "minimum precision in places",
        (true, false) => "relaxed in places",
        (false, true) => "16 bits in places",
        (true, true) => "relaxed or 16 bits in places",
    };
    let (was, is) = (words(&sides.old.contract), words(&sides.new.contract));
    let difference = Kind::Precision.harmless(format!("the precision was {was} and is {is}"));
    Vec::from_iter(
        (was != is).then(|| difference.fixed_by(sides.narrow_types().or(sides.dxc_route()))),
    )
}
