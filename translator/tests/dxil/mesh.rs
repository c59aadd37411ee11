//! Mesh and task shaders.

use bake_interface::Stage;

use crate::harness::Shader;

const PAYLOAD: &str = "struct Item { vec3 p; bool seen; };
    struct Payload { uint count; Item items[4]; float m[2][3]; }; taskPayloadSharedEXT Payload payload;";
const TRIANGLE: &str = "gl_MeshVerticesEXT[I].gl_Position = vec4(I);
    gl_PrimitiveTriangleIndicesEXT[I] = uvec3(0, 1, 2);";

fn mesh(declarations: &str, body: &str) -> Shader {
    let text = format!(
        "layout(local_size_x = 3) in; layout(triangles, max_vertices = 3, max_primitives = 3) out;
        layout(binding = 0) buffer U {{ uint u[]; }}; {declarations}
        #define I gl_LocalInvocationIndex
        void main() {{ {body} }}"
    );
    Shader::glsl(Stage::Mesh, "EXT_mesh_shader EXT_multiview", &text)
}

fn task(declarations: &str, body: &str) -> Shader {
    let text = format!("layout(local_size_x = 4) in; {declarations} void main() {{ {body} }}");
    Shader::glsl(Stage::Task, "EXT_mesh_shader", &text)
}

#[test]
fn outputs_are_packed_densely() {
    let declarations = "layout(location = 20) out vec2 uv[][2];
        layout(location = 9) perprimitiveEXT out vec3 colour[];";
    let body = format!(
        "SetMeshOutputsEXT(3, 1); {TRIANGLE} uv[I][u[0]] = vec2(gl_ViewIndex); colour[I] = vec3(1);
        gl_MeshPrimitivesEXT[I].gl_Layer = 1; gl_MeshPrimitivesEXT[I].gl_CullPrimitiveEXT = u[1] > 0;"
    );
    let shader = mesh(declarations, &body);
    shader.shows(&[
        "TEXCOORD 20 xy 1",
        "TEXCOORD 21 xy 2",
        "TEXCOORD 9 xyz 0",
        "SV_RenderTargetArrayIndex 0 x 1",
        "SV_CullPrimitive",
        "!addrspace(3)",
    ]);
    shader.needs(5, &["ViewID"]);
}

#[test]
fn an_early_way_out_needs_no_workgroup_memory() {
    let body = format!(
        "if (u[0] == 0) {{ SetMeshOutputsEXT(0, 0); return; }} SetMeshOutputsEXT(3, 1); {TRIANGLE}"
    );
    let code = mesh("", &body).valid().code;
    let Some(judge) = bake_judges::dxil_validator() else { return };
    assert!(!judge.disassemble(&code).contains("addrspace(3)"));
}

#[test]
fn what_direct3d_forbids_waits_in_workgroup_memory() {
    for body in [
        format!(
            "if (u[0] == 0) SetMeshOutputsEXT(3, 1); else SetMeshOutputsEXT(3, u[1]); {TRIANGLE}"
        ),
        format!("if (I == 0) SetMeshOutputsEXT(3, 1); barrier(); {TRIANGLE}"),
        "SetMeshOutputsEXT(3, 1); gl_MeshVerticesEXT[I].gl_Position.x = 1;".into(),
    ] {
        mesh("", &body).shows(&["addrspace(3)", "storeVertexOutput"]);
    }
}

#[test]
fn a_payload_has_one_layout_in_both_stages() {
    let layout = "%struct.Payload = type { i32, [4 x %struct.Part";
    let body = "payload.items[atomicAdd(payload.count, 1)] = Item(vec3(1), true);
        if (gl_WorkGroupID.x > 1) EmitMeshTasksEXT(1, 2, 3); EmitMeshTasksEXT(payload.count, 1, 1);";
    task(PAYLOAD, body).shows(&[layout, "atomicrmw add", ", i32 92}"]);
    let body = "SetMeshOutputsEXT(3, uint(payload.items[I].seen) + uint(payload.m[u[0]][I]));";
    mesh(PAYLOAD, body).shows(&[layout, "getMeshPayload", "i32 3, i32 3, i32 2, i32 92}"]);
    task("", "EmitMeshTasksEXT(1, 1, 1);").needs(5, &[]);
}

#[test]
fn hlsl_s_lines() {
    let text = r#"struct V { float4 p : SV_Position; }; struct P { float c : C; };
        [outputtopology("line")] [numthreads(2, 1, 1)]
        void main(uint i : SV_GroupIndex, out vertices V v[2], out primitives P p[1], out indices uint2 l[1]) {
            SetMeshOutputCounts(2, 1); v[i].p = i; p[0].c = 1; l[0] = uint2(0, 1);
        }"#;
    let Some(shader) = Shader::hlsl(Stage::Mesh, text) else { return };
    shader.shows(&["MeshOutputTopology=line", "storePrimitiveOutput", "!addrspace(3)"]);
}

#[test]
fn refusals() {
    let text = "layout(local_size_x = 1) in; layout(points, max_vertices = 1, max_primitives = 1) out; void main() {}";
    Shader::glsl(Stage::Mesh, "EXT_mesh_shader", text).is_refused("draws points");
    mesh(PAYLOAD, "SetMeshOutputsEXT(payload.count, gl_NumWorkGroups.x);")
        .is_refused("pass it in the payload");
    task("taskPayloadSharedEXT float big[4097];", "big[0] = 1; EmitMeshTasksEXT(1, 1, 1);")
        .is_refused("16388 bytes of task payload");
    mesh("shared uint s[8000];", "s[u[0]] = 1; SetMeshOutputsEXT(s[u[1]], 1);")
        .is_refused("32000 bytes of workgroup memory");
}
