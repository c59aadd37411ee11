//! Table entries, and Vulkan's names.

use bake_cache::vulkan::Requirements;
use bake_cache::{Entry, HostError, Reflection, dxil_address};

#[test]
fn entries_are_two_little_endian_words() {
    assert_eq!(size_of::<[Entry; 3]>(), 24);
    assert_eq!(Entry::texture(0x0102_0304).to_bytes(), [4, 3, 2, 1, 0, 0, 0, 0]);
    assert_eq!(Entry::sampler(0x0102).to_bytes(), [0, 0, 0, 0, 2, 1, 0, 0]);
    assert_eq!(Entry::combined(5, 6).to_bytes(), [5, 0, 0, 0, 6, 0, 0, 0]);
    assert_eq!(Entry::buffer(5, 0x110).unwrap().to_bytes(), [5, 0, 0, 0, 16, 1, 0, 0]);
    assert_eq!(Entry::size(12, Some(7)).to_bytes(), [12, 0, 0, 0, 7, 0, 0, 0]);
    assert_eq!(Entry::size(12, None).to_bytes(), [12, 0, 0, 0, 0, 0, 0, 0]);
    assert!(matches!(Entry::buffer(5, 24), Err(HostError::MisalignedOffset { offset: 24, .. })));
}

#[test]
fn an_address_holds_24_bits_of_index_and_never_null() {
    assert_eq!(dxil_address(0xff_ffff, 0x8000_0004), Ok(0x00ff_ffff_8000_0004));
    assert!(dxil_address(0, 4).is_err() && dxil_address(1 << 24, 4).is_err());
}

#[test]
fn core_extensions_are_left_out_and_unknown_names_are_passed_on() {
    let needs = |version: &str| {
        let mut shader = Reflection::default();
        shader.host.version = version.into();
        shader.host.features =
            ["Float16", "Int64Atomics", "GroupNonUniformQuad", "Future"].map(String::from).into();
        shader.host.extensions =
            ["SPV_KHR_terminate_invocation", "SPV_XYZ_future"].map(String::from).into();
        Requirements::new([&shader]).unwrap()
    };
    assert!(needs("1.1").extensions.contains("VK_KHR_shader_float16_int8"));
    assert_eq!(needs("1.2").extensions, ["VK_KHR_shader_terminate_invocation"].into());
    let needs = needs("1.3");
    assert!(
        needs.extensions.is_empty() && needs.possible_features.contains("shaderSharedInt64Atomics")
    );
    assert_eq!(needs.features, ["shaderFloat16", "shaderTerminateInvocation"].into());
    assert_eq!(needs.subgroup_operations, 0x80);
    assert_eq!(Vec::from_iter(needs.unknown), ["Future", "SPV_XYZ_future"]);
}
