//! How resources are declared, chosen and accessed.

use bake_interface::{BufferView, Place, ResourceKind, Target};

use super::case::{Case, UNWRITTEN, floats};
use super::outputs::{assert_has, assert_lacks};
use crate::harness::values;

#[test]
fn a_binding_in_a_namespace_is_kept_beside_a_member_of_the_same_name() {
    let case = Case::compute("binding-in-namespace/main_cs.hlsl");
    let Some(outputs) = case.outputs() else { return };
    let resources = outputs.reflection(Target::Spirv).resources;
    let texture = resources.iter().find(|it| it.kind == ResourceKind::Texture).unwrap();
    assert_eq!(texture.place, Place::Descriptor { set: 2, binding: 7 });
    assert_has(&outputs.spirv(), "DescriptorSet 2\n");
    assert_has(&outputs.spirv(), "Binding 7\n");
    outputs.msl();
}

#[test]
fn a_branch_chooses_between_buffers() {
    Case::compute("buffer-chosen-by-branch/main.hlsl")
        .check(&[("result", &[UNWRITTEN; 2])], &[("result[0]", &[7])]);
}

#[test]
fn each_kind_of_resource_comes_from_the_descriptor_heap() {
    let entries = [("cs", "compute"), ("ps", "fragment"), ("rw", "compute"), ("cb", "fragment")];
    for (entry, stage) in entries {
        for route in ["dxc", "spirv"] {
            let case = Case::entry("descriptor-heap-kinds/heap.hlsl", entry, stage);
            let Some(outputs) = case.with(&format!("dxil.route = '{route}'")).outputs() else {
                return;
            };
            assert_has(&outputs.dxil(), "dx.op.createHandleFromHeap");
            for target in [Target::Spirv, Target::Dxil, Target::Msl] {
                assert!(!outputs.reflection(target).heaps.is_empty(), "{entry} as {target}");
            }
            assert_eq!(outputs.spirv().contains(" NonUniform\n"), entry == "ps", "{entry}");
            outputs.msl();
        }
    }
}

#[test]
fn an_integer_matrix_in_a_cbuffer_is_column_major() {
    Case::compute("int-matrix-in-cbuffer/main.hlsl").check(
        &[("Given", &[1, 2, 0, 0, 3, 4, 0, 0]), ("result", &[UNWRITTEN; 2])],
        &[("result", &[1, 3])],
    );
}

#[test]
fn a_structured_buffer_may_be_rasteriser_ordered() {
    for route in ["dxc", "spirv"] {
        let case = Case::new("ordered-structured-buffer/main_ps.hlsl", "fragment");
        let Some(outputs) = case.with(&format!("dxil.route = '{route}'")).outputs() else { return };
        let dxil = outputs.dxil();
        // A UAV's metadata has its space, register, count and shape, where 12 is a structured
        // buffer. Its last two flags say whether it has a counter, and whether it is ordered.
        let is_the_view = |line: &str| {
            line.contains("i32 0, i32 1, i32 1, i32 12, i1 ")
                && line.contains("i1 false, i1 true, !")
        };
        assert!(dxil.lines().any(is_the_view), "{dxil}");
        let view = outputs.reflection(Target::Dxil).resource("layers").unwrap().view;
        assert_eq!(view, Some(BufferView::Structured { stride: 16 }), "{route}");
        assert_has(&outputs.spirv(), "OpBeginInvocationInterlockEXT");
        assert_has(&outputs.msl(), "raster_order_group");
    }
}

#[test]
fn a_matrix_is_loaded_from_a_raw_buffer_row_by_row() {
    Case::compute("raw-load-matrix/main.hlsl").check(
        &[("given", &floats([1., 2., 3., 4.])), ("result", &[UNWRITTEN; 2])],
        &[("result", &floats([1., 2.]))],
    );
}

#[test]
fn a_16_bit_store_leaves_the_other_half_of_its_word_to_a_neighbour() {
    Case::compute("raw-store-16/main_cs.hlsl")
        .with_16_bit_types()
        .check(&[("data", &[u32::MAX; 4])], &[("data", &[0x2_0001, 0x4_0003, 0x6_0005, 0x8_0007])]);
}

#[test]
fn a_structure_of_resources_takes_a_register() {
    let case = Case::compute("resources-in-struct/main.hlsl");
    for (_, source) in case.sources() {
        source.check_with("groups = [1, 1, 1]", |shader, outcome| {
            let [counts] = &shader.reflection.resources[..] else {
                return vec![format!("the resources are {:?}", shader.reflection.resources)];
            };
            let register = counts.register.map(|register| register.to_string());
            let first = values(outcome, &counts.name).first().copied();
            let is_right = register.as_deref() == Some("u0, space0") && first == Some(7.);
            Vec::from_iter((!is_right).then(|| format!("{register:?} starts with {first:?}")))
        });
    }
    if let Some(outputs) = case.outputs() {
        outputs.msl();
    }
}

#[test]
fn each_group_writes_its_own_of_an_array_of_structured_buffers() {
    let lanes = &[0, 1, 2, 3, 4, 5, 6, 7];
    Case::compute("rw-buffer-array/main_cs.hlsl").groups(3).check(
        &[("lists", &[UNWRITTEN; 32])],
        &[("lists[0]", lanes), ("lists[1]", lanes), ("lists[2]", lanes)],
    );
}

#[test]
fn unused_64_bit_code_and_resources_need_no_capability() {
    let Some(outputs) = Case::compute("stale-capabilities/a.hlsl").outputs() else { return };
    assert_lacks(&outputs.spirv(), "OpCapability Int64");
}

#[test]
fn an_unused_acceleration_structure_needs_no_ray_queries() {
    let case = Case::new("stale-capabilities/b.hlsl", "closest_hit");
    let Some(outputs) = case.outputs() else { return };
    assert_lacks(&outputs.spirv(), "OpCapability RayQueryKHR");
    assert_lacks(&outputs.spirv(), "SPV_KHR_ray_query");
}
