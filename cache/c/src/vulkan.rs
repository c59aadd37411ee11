//! What a Vulkan device must have turned on.

use std::collections::BTreeSet;
use std::ffi::c_char;
use std::ptr::null_mut;

use bake_cache::vulkan::Requirements;

use crate::shader::{BakeShader, reflections};
use crate::status::{BAKE_INCOMPATIBLE, BakeStatus, Failure, guarded};
use crate::text::{Arena, cleared};

/// A sorted list of names, in the form that `VkDeviceCreateInfo` takes.
#[repr(C)]
pub struct BakeNames {
    pub names: *const *const c_char,
    pub count: usize,
}

/// What to create a Vulkan instance and device with.
#[repr(C)]
pub struct BakeVulkanRequirements {
    /// The least `apiVersion`. The extensions that are core there are left out.
    pub api_version: u32,
    /// `VkSubgroupFeatureFlags` that the device must report.
    pub subgroup_operations: u32,
    /// Members of Vulkan's structures of features, such as `maintenance4`.
    pub features: BakeNames,
    /// Features that the code may need. Turn on those that the device has.
    pub possible_features: BakeNames,
    /// Device extensions, with those that they depend on.
    pub extensions: BakeNames,
    pub instance_extensions: BakeNames,
    /// SPIR-V capabilities and extensions whose Vulkan names this loader does not know.
    pub unknown: BakeNames,
}

/// C is given a pointer to the first field.
#[repr(C)]
struct Owned {
    requirements: BakeVulkanRequirements,
    _arena: Arena,
}

fn names(arena: &mut Arena, from: &BTreeSet<impl AsRef<str>>) -> BakeNames {
    let texts = from.iter().map(|name| arena.text(name.as_ref())).collect();
    let (names, count) = arena.list(texts);
    BakeNames { names, count }
}

/// Gives the needs of all of these SPIR-V shaders together, for `bake_vulkan_requirements_free` to
/// free. Pass the stages of a pipeline in one call, since how they meet can need a feature.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bake_vulkan_requirements_new(
    shaders: *const *const BakeShader,
    count: usize,
    requirements: *mut *mut BakeVulkanRequirements,
) -> BakeStatus {
    guarded(|| {
        let result = unsafe { cleared(requirements, null_mut(), "requirements") }?;
        let needs = Requirements::new(unsafe { reflections(shaders, count) }?);
        let needs = needs.map_err(|error| Failure(BAKE_INCOMPATIBLE, error.to_string()))?;
        let mut arena = Arena::default();
        let requirements = BakeVulkanRequirements {
            api_version: needs.api_version,
            subgroup_operations: needs.subgroup_operations,
            features: names(&mut arena, &needs.features),
            possible_features: names(&mut arena, &needs.possible_features),
            extensions: names(&mut arena, &needs.extensions),
            instance_extensions: names(&mut arena, &needs.instance_extensions),
            unknown: names(&mut arena, &needs.unknown),
        };
        *result = Box::into_raw(Box::new(Owned { requirements, _arena: arena })).cast();
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bake_vulkan_requirements_free(requirements: *mut BakeVulkanRequirements) {
    if !requirements.is_null() {
        drop(unsafe { Box::from_raw(requirements.cast::<Owned>()) });
    }
}
