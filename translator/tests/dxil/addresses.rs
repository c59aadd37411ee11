//! Buffer addresses and variable pointers.

use bake_interface::HeapKind;

use crate::harness::{Shader, compute};

fn with_addresses(body: &str) -> Shader {
    let extensions = "EXT_buffer_reference2 EXT_buffer_reference_uvec2 EXT_shader_explicit_arithmetic_types_int64";
    let declarations = "layout(buffer_reference) buffer Node;
        layout(buffer_reference, buffer_reference_align = 16) buffer Node { Node next; uint value; vec4 v[2]; };
        layout(push_constant) uniform P { Node first; uvec2 words; };";
    compute(extensions, declarations, body)
}

#[test]
fn an_address_is_a_heap_index_and_an_offset() {
    let shader = with_addresses("f[0] = Node(words).v[u[0]].y;");
    shader.shows(&[", 16777215", "i1 false, i1 true) ; CreateHandleFromHeap"]);
    let heaps = shader.valid().reflection.heaps;
    assert_eq!(heaps.iter().map(|heap| heap.kind).collect::<Vec<_>>(), [HeapKind::Resources]);
    assert_eq!(shader.valid().reflection.host.features, ["ResourceDescriptorHeapIndexing"]);
    shader.model(0).shows(&["UAV byte r/w U2 u0,space2011unbounded", "i1 true) ; CreateHandle("]);
}

#[test]
fn addresses_are_loaded_chosen_and_added_to() {
    with_addresses("for (Node n = first; uint64_t(n) != 0; n = n.next) atomicAdd(n.value, 1);")
        .shows(&["phi i64", "atomicBinOp"]);
    with_addresses("Node n = u[0] > 0 ? first + u[1] : Node(uint64_t(first) + 16); n.next = n; u[2] = uvec2(n).y;")
        .shows(&["rawBufferStore"]);
}

#[test]
fn a_loop_can_walk_a_pointer() {
    let Some(shader) = Shader::assembled(include_str!("variable_pointers.spvasm")) else { return };
    shader.shows(&["phi i32", "select i1", "addrspace(3)"]);
}
