//! Geometry shaders.

use bake_interface::Stage;

use crate::harness::Shader;

fn geometry(text: &str) -> Shader {
    Shader::glsl(Stage::Geometry, "EXT_multiview", text)
}

#[test]
fn every_primitive_and_topology() {
    let inputs = [
        ("points", 1),
        ("lines", 2),
        ("triangles", 3),
        ("lines_adjacency", 6),
        ("triangles_adjacency", 7),
    ];
    let outputs = [("points", 1), ("line_strip", 3), ("triangle_strip", 5)];
    for ((input, kind), (output, topology)) in inputs.into_iter().zip(outputs.into_iter().cycle()) {
        let text = format!(
            "layout({input}, invocations = 4) in; layout({output}, max_vertices = 6) out;
            layout(location = 2) in vec2 uv[]; layout(location = 1) out vec2 passed;
            void main() {{
                for (int i = 0; i < gl_in.length(); i++) {{
                    gl_Position = gl_in[i].gl_Position; passed = uv[i];
                    gl_Layer = gl_InvocationID; gl_PrimitiveID = gl_PrimitiveIDIn; EmitVertex();
                }}
                EndPrimitive();
            }}"
        );
        geometry(&text).model(0).shows(&[
            &format!("= !{{i32 {kind}, i32 6, i32 1, i32 {topology}, i32 4}}"),
            "TEXCOORD 2 xy 3",
            "SV_PrimitiveID 0 N/A primID",
            "SV_PrimitiveID 0 w 29",
            "gsInstanceID",
            "!SV_ClipDistance",
        ]);
    }
}

#[test]
fn each_stream_has_its_own_outputs() {
    geometry(
        "layout(points) in; layout(points, max_vertices = 2) out;
        layout(location = 0, stream = 0) out vec4 first; layout(location = 1, stream = 2) out vec2 third;
        void main() {
            first = gl_in[0].gl_Position; EmitStreamVertex(0);
            third = vec2(gl_ViewIndex); EmitStreamVertex(2); EndStreamPrimitive(2);
        }",
    )
    .shows(&["m0:TEXCOORD 0 xyzw 1", "m2:TEXCOORD 1 xy 2", "emitStream(i32 97, i8 2)", "i32 2, i32 5, i32 1"]);
}

#[test]
fn a_built_in_written_after_the_first_vertex_is_in_the_signature() {
    geometry(
        "layout(points) in; layout(points, max_vertices = 2) out;
        void main() { EmitVertex(); gl_Position = vec4(gl_in[0].gl_CullDistance[0]); EmitVertex(); }",
    )
    .shows(&["SV_Position 0 xyzw 0", "SV_CullDistance 0 x 30"]);
}

#[test]
fn hlsl_reads_a_vertex_where_it_is_indexed() {
    let text = "struct V { float4 p : SV_Position; float2 uv : UV; };
        [maxvertexcount(1)] [instance(3)]
        void main(triangle V v[3], uint i : SV_GSInstanceID, inout PointStream<V> s) { s.Append(v[i]); }";
    let Some(shader) = Shader::hlsl(Stage::Geometry, text) else { return };
    shader.shows(&["UV 0 xy 1", "!alloca"]);
}

#[test]
fn too_much_output() {
    geometry(
        "layout(points) in; layout(points, max_vertices = 200) out; layout(location = 0) out vec4 c;
        void main() { gl_Position = c = vec4(1); EmitVertex(); }",
    )
    .is_refused("1600 scalars");
}
