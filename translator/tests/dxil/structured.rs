//! A structured buffer is addressed by an element and an offset, which must lie inside it.

use bake_interface::Stage;

use crate::harness::Shader;

#[test]
fn a_constant_in_an_inner_index_does_not_move_to_the_next_element() {
    for (member, part) in
        [("float w[4]", "w[j + 4]"), ("float4 w", "w[j + 4]"), ("float w[2][2]", "w[1][j + 2]")]
    {
        let text = format!(
            "struct S {{ {member}; }}; StructuredBuffer<S> s; RWStructuredBuffer<float> o; int j;
            [numthreads(1, 1, 1)] void main() {{ o[0] = s[76].{part}; }}"
        );
        let Some(shader) = Shader::hlsl(Stage::Compute, &text) else { return };
        shader.shows(&["i32 76,", "!i32 77,"]);
    }
}
