//! Rows, semantics and built-ins, as the disassembler lists them: name, index, mask and row.

use bake_interface::Stage;

use crate::harness::{Shader, fragment};

#[test]
fn varyings_take_the_rows_of_their_locations() {
    let text = "layout(location = 3) in vec4 p;
        layout(location = 2) out mat2 m; layout(location = 7) out Block { flat int i; vec3 v[2]; } b;
        layout(location = 27, component = 2) out float z; layout(location = 27) out vec2 xy;
        out float gl_ClipDistance[5]; out float gl_CullDistance[2];
        void main() {
            gl_Position = p; m = mat2(p); b.v[int(p.x)] = p.xyz; z = 1; xy = p.xy;
            gl_ClipDistance[int(p.y)] = 1; gl_CullDistance[1] = 2; gl_Layer = 1; gl_ViewportIndex = 2;
        }";
    Shader::glsl(Stage::Vertex, "ARB_shader_viewport_layer_array", text).shows(&[
        "TEXCOORD 3 xyzw 3 NONE",
        "SV_Position 0 xyzw 0 POS",
        "TEXCOORD 2 xy 3 NONE float xy ; TEXCOORD 3 xy 4",
        "TEXCOORD 7 x 8 NONE int",
        "TEXCOORD 9 xyz 10",
        "TEXCOORD 27 xyz 28",
        "SV_RenderTargetArrayIndex 0 x 29",
        "SV_ViewportArrayIndex 0 y 29",
        "SV_ClipDistance 0 xyzw 30",
        "SV_ClipDistance 1 x 31",
        "SV_CullDistance 0 yz 31",
    ]);
}

#[test]
fn unread_inputs_and_unwritten_built_ins_leave_no_trace() {
    let text = "layout(location = 0) in vec4 p; layout(location = 1) in vec4 unread;
        void main() { int unused = gl_VertexIndex; gl_Position = p; }";
    let shader = Shader::glsl(Stage::Vertex, "", text);
    shader.shows(&["!TEXCOORD 1", "!SV_VertexID", "!SV_ClipDistance", "!cbuffer"]);
    assert!(shader.run().diagnostics.is_empty());
}

#[test]
fn an_input_keeps_its_element_beside_the_indices() {
    for location in [0, 1, 15] {
        let text = format!(
            "layout(location = {location}) in vec2 corner;
            void main() {{ gl_Position = vec4(corner, gl_VertexIndex, gl_InstanceIndex); }}"
        );
        let element = format!("TEXCOORD {location} xy {location} NONE float xy");
        Shader::glsl(Stage::Vertex, "", &text).shows(&[
            &element,
            "VERTID",
            "INSTID",
            "cb1,space1000",
        ]);
    }
}

#[test]
fn fragment_system_values() {
    let body =
        "colour = gl_FragCoord + gl_PrimitiveID + gl_Layer; second = p * float(gl_FrontFacing);
        gl_FragDepth = p.z;";
    let declarations = "layout(location = 0, index = 1) out vec4 second; layout(depth_greater) out float gl_FragDepth;";
    fragment("", declarations, body).shows(&[
        "SV_PrimitiveID 0 w 29",
        "SV_IsFrontFace 0 x 28",
        "SV_Target 1 xyzw 1",
        "SV_DepthGreaterEqual",
        "fdiv fast float 1.000000e+00",
    ]);
}

#[test]
fn points_are_one_pixel() {
    let vertex =
        Shader::glsl(Stage::Vertex, "", "void main() { gl_Position = vec4(1); gl_PointSize = 4; }");
    let pixel = fragment("", "", "colour.xy = gl_PointCoord;");
    pixel.shows(&["float 5.000000e-01"]);
    for (shader, name) in [(vertex, "gl_PointSize"), (pixel, "gl_PointCoord")] {
        shader.valid();
        assert!(shader.run().diagnostics.iter().any(|warning| warning.message.contains(name)));
    }
}

#[test]
fn hlsl_keeps_its_semantics_and_its_unread_inputs() {
    let text = "float4 main(float3 p : POSITION, float2 uv[2] : TEXCOORD3, uint id : SV_VertexID) : SV_Position {
            return float4(p, id);
        }";
    let Some(shader) = Shader::hlsl(Stage::Vertex, text) else { return };
    shader.shows(&[
        "POSITION 0 xyz 0",
        "TEXCOORD 3 xy 1",
        "TEXCOORD 4 xy 2",
        "SV_VertexID 0 x 3",
        "!cbuffer",
    ]);
}

#[test]
fn a_column_major_vertex_input_has_a_row_for_each_column() {
    let text = "struct V { float3x4 m : M; row_major float2x3 r : R; int2x3 i[2] : I; };
        #pragma pack_matrix(row_major)
        float4 main(V v, float2x3 late : L, column_major float2x3 c : C) : SV_Position {
            return float4(v.m[0][1], v.r[1][2], v.i[1][0][2], late[0][0] + c[1][0]);
        }";
    let Some(shader) = Shader::hlsl(Stage::Vertex, text) else { return };
    shader.shows(&[
        "M 1 xyz 1 NONE float x ; M 2 xyz 2 NONE float ; M 3 xyz 3",
        "R 1 xyz 5 NONE float z",
        "I 5 xy 11 NONE int x",
        "L 0 xyz 12 NONE float x",
        "C 0 xy 14 NONE float y",
        "C 2 xy 16",
    ]);
}
