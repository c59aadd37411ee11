//! The loader's `Requirements`, held to Vulkan's registry for every name that it knows.

use bake_cache::vulkan::Requirements;
use bake_cache::{Reflection, Stage};
use bake_runner::Registry;

fn needs(minor: u32, capability: Option<&str>, extension: Option<&str>) -> Requirements {
    let mut shader = Reflection::default();
    (shader.stage, shader.host.version) = (Stage::Vertex, format!("1.{minor}"));
    shader.host.features.extend(capability.map(String::from));
    shader.host.extensions.extend(extension.map(String::from));
    Requirements::new([&shader]).unwrap()
}

/// The loader learns of these capabilities' Vulkan extensions from the SPIR-V extension beside them.
fn spirv_extension(capability: &str) -> Option<&'static str> {
    Some(match capability {
        "DeviceGroup" => "SPV_KHR_device_group",
        "ShaderNonUniform" => "SPV_EXT_descriptor_indexing",
        "ShaderViewportIndexLayerEXT" => "SPV_EXT_shader_viewport_index_layer",
        "StencilExportEXT" => "SPV_EXT_shader_stencil_export",
        "SubgroupBallotKHR" => "SPV_KHR_shader_ballot",
        "SubgroupVoteKHR" => "SPV_KHR_subgroup_vote",
        "SampleMaskPostDepthCoverage" => "SPV_KHR_post_depth_coverage",
        "FragmentFullyCoveredEXT" => "SPV_EXT_fragment_fully_covered",
        _ if capability.starts_with("ComputeDerivative") => "SPV_KHR_compute_shader_derivatives",
        _ => return None,
    })
}

#[test]
fn each_capability_and_extension_is_turned_on_with_all_that_it_depends_on() {
    let Some(_) = bake_judges::vkd3d() else { return };
    let (registry, mut faults, mut known) = (Registry::load().unwrap(), Vec::new(), 0);
    for (name, ways) in &registry.spirv {
        // These are in no SPIR-V that an earlier Vulkan takes.
        let first = if ["ShaderLayer", "ShaderViewportIndex"].contains(&&**name) { 2 } else { 0 };
        for minor in first..=4 {
            let needs = match name.starts_with("SPV_") {
                true => needs(minor, None, Some(name)),
                false => needs(minor, Some(name), spirv_extension(name)),
            };
            if !needs.unknown.is_empty() {
                continue;
            }
            known += usize::from(minor == 4);
            let mut found = registry.faults(&needs);
            if !ways.iter().any(|way| way.is_empty() || Registry::is_on(&needs, way)) {
                found.push(format!("none of {ways:?} is on"));
            }
            faults.extend(found.iter().map(|fault| format!("{name} on 1.{minor}: {fault}")));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(known >= 150, "{known}");
}

#[test]
fn a_missing_dependency_or_a_feature_without_its_extension_is_seen() {
    let Some(_) = bake_judges::vkd3d() else { return };
    let (registry, whole) = (Registry::load().unwrap(), needs(0, Some("RayQueryKHR"), None));
    assert_eq!(whole.api_version, ash::vk::API_VERSION_1_1);
    assert!(whole.extensions.contains("VK_KHR_shader_float_controls"));
    for name in &whole.extensions {
        let mut fewer = whole.clone();
        fewer.extensions.remove(name);
        assert!(!registry.faults(&fewer).is_empty(), "{name} is not needed");
    }
}
