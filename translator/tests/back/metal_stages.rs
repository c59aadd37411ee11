//! Metal's mesh and object functions, and its ray queries.

use bake_interface::{Language, Stage, Target};
use bake_translator::{Severity, VULKAN, Version};

use crate::shader::{Shader, assert_says};

const MESH: &str = "#extension GL_EXT_mesh_shader : require\n";

fn mesh(outputs: &str, body: &str) -> Shader {
    let text = format!(
        "{MESH}layout(local_size_x = 2) in;
        layout(triangles, max_vertices = 3, max_primitives = 1) out; {outputs}
        void main() {{
            SetMeshOutputsEXT(3, 1);
            gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2);
            gl_MeshVerticesEXT[0].gl_Position = vec4(1); {body}
        }}"
    );
    Shader::glsl(Stage::Mesh, &text)
}

/// With the optimiser on and off, if DXC is there.
fn with_dxc(stage: Stage, text: &str) -> impl Iterator<Item = Shader> {
    let shader = bake_judges::dxc().map(|path| {
        let mut shader = Shader::new(Language::Hlsl, stage, text);
        shader.front.dxc = Some(path);
        shader
    });
    shader.into_iter().flat_map(Shader::both_ways)
}

#[track_caller]
fn assert_writes(shader: &Shader, phrases: &[&str]) {
    let baked = shader.bake(Target::Msl);
    for phrase in phrases {
        assert!(baked.text().contains(phrase), "no {phrase:?} in {}", baked.text());
    }
}

#[test]
fn each_element_of_a_mesh_output_is_copied_out() {
    let outputs = "layout(location = 0) out mat2 m[];
        layout(location = 2) out Block { vec2 uv; float w[2]; } b[];
        layout(location = 5) perprimitiveEXT out vec3 n[][2];";
    let body = "m[0] = mat2(1); b[0].uv = vec2(1); b[0].w[gl_WorkGroupID.x] = 2; n[0][1] = vec3(3);
        gl_MeshVerticesEXT[0].gl_ClipDistance[1] = 1;";
    for shader in mesh(outputs, body).both_ways() {
        let copies = ["m_1 = m[spvVI][1];", "w_0 = b[spvVI].w[0];", "n_1 = n[spvPI][1];"];
        assert_writes(&shader, &copies);
        assert_writes(&shader, &["uv = b[spvVI].uv;", "b_w_1 [[user(locn4)]]"]);
    }
}

#[test]
fn a_mesh_knows_its_threads_however_they_are_stated() {
    let mut shader = mesh("", "");
    for vulkan in [Version(1, 2), Version(1, 3)] {
        shader.front.values.set(VULKAN, [vulkan]);
        assert_writes(&shader, &["= uint3(2u, 1u, 1u);", "spvVI += spvThreadCount"]);
        assert_eq!(shader.bake(Target::Msl).reflection.workgroup_size, Some([2, 1, 1]));
    }
}

#[test]
fn hlsl_meshes_have_their_system_values() {
    let text = r#"
        struct V { float4 p : SV_Position; float2 clip : SV_ClipDistance0; float2x2 m : M; };
        struct Q { uint id : SV_PrimitiveID; bool cull : SV_CullPrimitive; uint layer : SV_RenderTargetArrayIndex; };
        struct P { uint ids[4]; };
        [outputtopology("line")] [numthreads(4, 1, 1)]
        void main(uint t : SV_GroupIndex, in payload P p, out vertices V v[4], out indices uint2 i[4], out primitives Q q[4]) {
            SetMeshOutputCounts(4, 4);
            v[t] = (V)p.ids[t]; i[t] = t; q[t].id = t; q[t].cull = t > 2; q[t].layer = 1;
        }"#;
    for shader in with_dxc(Stage::Mesh, text) {
        shader.bake(Target::Spirv);
        let clip = "spvV.gl_ClipDistance[1] = spvV.gl_ClipDistance_1 = gl_ClipDistance[spvVI][1];";
        assert_writes(
            &shader,
            &[clip, "[[clip_distance]] [2];", "[[primitive_culled]]", "[[payload]]"],
        );
    }
}

#[test]
fn a_fragment_reads_a_primitives_values_flat() {
    let text = "layout(location = 0) perprimitiveEXT in vec4 n; layout(location = 0) out vec4 c;
        void main() { c = n + gl_PrimitiveID; }";
    let shader = Shader::glsl(Stage::Fragment, &format!("{MESH}{text}"));
    shader.bake(Target::Spirv);
    assert_writes(&shader, &["[[user(locn0), flat]]"]);
}

#[test]
fn launching_meshes_ends_an_object_function() {
    let text = "layout(local_size_x = 4) in; taskPayloadSharedEXT uint ids[4];
        void leave() { if (gl_WorkGroupID.x > 3) EmitMeshTasksEXT(1, 1, 1); }
        void main() { leave(); ids[gl_LocalInvocationIndex] = 1; EmitMeshTasksEXT(2, 1, 1); }";
    for shader in Shader::glsl(Stage::Task, &format!("{MESH}{text}")).both_ways() {
        let baked = shader.bake(Target::Msl);
        let (_, entry) = baked.text().split_once("[[object]]").unwrap();
        assert_eq!(entry.matches("set_threadgroups_per_grid").count(), 2, "{}", baked.text());
    }
    let text = "struct P { uint ids[4]; }; groupshared P p;
        [numthreads(4, 1, 1)] void main(uint t : SV_GroupIndex) { p.ids[t] = t; DispatchMesh(2, 1, 1, p); }";
    for shader in with_dxc(Stage::Task, text) {
        assert_writes(&shader, &["object_data P& p [[payload]]", "uint3(2u, 1u, 1u)"]);
    }
}

fn ray_query(result: &str) -> Shader {
    let text = format!(
        "#extension GL_EXT_ray_query : require
        layout(binding = 0) uniform accelerationStructureEXT scene;
        layout(binding = 1) buffer B {{ float t; }};
        void main() {{
            rayQueryEXT q;
            rayQueryInitializeEXT(q, scene, 0, 255, vec3(0), 0, vec3(0, 0, 1), 9);
            while (rayQueryProceedEXT(q)) rayQueryConfirmIntersectionEXT(q);
            t = {result};
        }}"
    );
    Shader::glsl(Stage::Compute, &text)
}

#[test]
fn ray_queries_come_from_both_languages() {
    let text = "RaytracingAccelerationStructure scene; RWBuffer<float> t;
        [numthreads(1, 1, 1)] void main() {
            RayQuery<RAY_FLAG_NONE> q;
            q.TraceRayInline(scene, 0, 255, (RayDesc)1);
            while (q.Proceed()) q.CommitNonOpaqueTriangleHit();
            t[0] = q.CommittedRayT();
        }";
    let glsl = ray_query("rayQueryGetIntersectionTEXT(q, true)").both_ways();
    for shader in with_dxc(Stage::Compute, text).chain(glsl) {
        assert_writes(&shader, &["commit_triangle_intersection()", "get_committed_distance()"]);
        assert_writes(&shader, &["instancing> scene [[buffer(0)]]"]);
    }
}

#[test]
fn what_cannot_be_written_is_refused_by_name() {
    let old = |shader| Shader { msl: Some(Version(2, 3)), ..shader };
    let nested = "struct In { float x; }; struct Out { In a; }; layout(location = 0) out Out o[];";
    let mut large = mesh("", "");
    large.text = String::from_utf8(large.text).unwrap().replace("ves = 1", "ves = 513").into();
    for (shader, what) in [
        (old(mesh("", "")), "mesh stage needs MSL 3.0"),
        (old(ray_query("1")), "ray query needs MSL 2.4"),
        (ray_query("rayQueryGetRayFlagsEXT(q)"), "a ray query's flags"),
        (mesh(nested, "o[0].a.x = 1;"), "the mesh output `o`"),
        (mesh("", "gl_MeshVerticesEXT[gl_DrawID].gl_Position = vec4(2);"), "DrawIndex"),
        (mesh("", "gl_MeshVerticesEXT[0].gl_CullDistance[0] = 1;"), "CullDistance"),
    ] {
        let refusal = shader.refusal(Target::Msl);
        assert_eq!(refusal.severity, Severity::Unsupported);
        assert_says(&refusal, &[what]);
    }
    assert_says(&large.refusal(Target::Msl), &["primitives"]);
}

#[test]
fn a_mesh_that_only_declares_its_positions_is_refused() {
    let text = r#"struct V { float4 p : SV_Position; };
        [outputtopology("line")] [numthreads(1, 1, 1)]
        void main(out vertices V v[2], out indices uint2 i[1]) {}"#;
    for shader in with_dxc(Stage::Mesh, text) {
        assert_says(&shader.refusal(Target::Msl), &["a mesh without positions"]);
    }
}

#[test]
fn an_initialiser_is_refused_on_an_output_that_threads_share() {
    let text = r#"OpCapability Tessellation
        OpMemoryModel Logical GLSL450
        OpEntryPoint TessellationControl %main "main" %weight
        OpExecutionMode %main OutputVertices 3
        OpDecorate %weight Patch
        OpDecorate %weight Location 0
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %float = OpTypeFloat 32
        %half = OpConstant %float 0.5
        %to_float = OpTypePointer Output %float
        %weight = OpVariable %to_float Output %half
        %main = OpFunction %void None %function
        %start = OpLabel
        OpReturn
        OpFunctionEnd"#;
    let Some(tools) = bake_judges::spirv_tools() else { return };
    let module = tools.assemble(text, "vulkan1.2").unwrap();
    let shader = Shader::new(Language::Spirv, Stage::TessControl, module);
    assert_says(&shader.refusal(Target::Msl), &["an output with an initialiser"]);
}

#[test]
fn a_ray_query_is_declared_where_its_last_reader_sees_it() {
    let text = "RaytracingAccelerationStructure scene; RWStructuredBuffer<float3> points;
        [numthreads(1, 1, 1)] void main(uint i : SV_GroupIndex) {
            RayQuery<0> query;
            RayDesc ray = { points[0], 0, points[1], 9 };
            for (uint turn = 0; turn <= i; turn++) {
                query.TraceRayInline(scene, 0, 255, ray);
                while (query.Proceed()) points[2] += 1;
            }
            points[3] = query.WorldRayOrigin();
        }";
    // The built-in compiler has no ray queries.
    for shader in Shader::hlsl(Stage::Compute, text).into_iter().skip(1) {
        assert!(shader.bake(Target::Msl).text().contains(".get_world_space_ray_origin()"));
    }
}

#[test]
fn an_array_is_copied_into_a_payload_whole() {
    let text = "#extension GL_EXT_mesh_shader : require
        struct Payload { uint ids[4]; }; taskPayloadSharedEXT Payload payload;
        void main() { payload.ids = uint[](1, 2, 3, 4); EmitMeshTasksEXT(1, 1, 1); }";
    for shader in Shader::glsl(Stage::Task, text).both_ways() {
        assert!(shader.bake(Target::Msl).text().contains("payload.ids[3"));
    }
}
