//! The ray tracing stages, as libraries.

use bake_interface::Stage;

use crate::harness::Shader;

const PAYLOAD: &str = "struct Payload { vec3 colour; bool hit; uint path[2]; };";
const SCENE: &str = "layout(binding = 0) uniform accelerationStructureEXT scene;";
const TRACE: &str = "traceRayEXT(scene, 0, 255, 0, 0, 0, vec3(0), 0, vec3(1), 9, 0);";
const LAYOUT: &str = "type { <3 x float>, i32, [2 x i32] }";

fn ray(stage: Stage, declarations: &str, body: &str) -> Shader {
    let extensions = "EXT_ray_tracing EXT_nonuniform_qualifier EXT_shader_explicit_arithmetic_types \
        EXT_shader_atomic_int64";
    Shader::glsl(
        stage,
        extensions,
        &format!("{PAYLOAD} {SCENE} {declarations} void main() {{ {body} }}"),
    )
}

fn sizes(shader: &Shader) -> [Option<u32>; 2] {
    let host = shader.valid().reflection.host;
    [host.payload_size, host.attribute_size]
}

#[test]
fn a_generation_shader_traces_and_indexes_resources_on_every_model() {
    let declarations = "layout(location = 0) rayPayloadEXT Payload p;
        layout(binding = 1, rgba8) uniform writeonly image2D image; layout(binding = 2) uniform sampler2D maps[];
        layout(binding = 3) coherent buffer B { uint count; };";
    let body = format!(
        "{TRACE} imageStore(image, ivec2(gl_LaunchIDEXT), texture(maps[nonuniformEXT(p.path[count++])], p.colour.xy));"
    );
    let shader = ray(Stage::RayGen, declarations, &body);
    for minor in [3, 6] {
        shader.clone().model(minor).shows(&["\\01?main@@YAXXZ", LAYOUT, "dx.nonuniform"]);
    }
    assert_eq!(sizes(&shader), [Some(24), None]);
    shader.needs(3, &[]);
}

#[test]
fn hit_and_miss_shaders_take_the_same_payload() {
    let incoming = "layout(location = 0) rayPayloadInEXT Payload p;";
    let with_attributes = format!("{incoming} hitAttributeEXT vec2 at;");
    let body = format!(
        "p.colour = gl_ObjectToWorldEXT * vec4(at, gl_HitTEXT, gl_InstanceCustomIndexEXT + gl_PrimitiveID); {TRACE}"
    );
    let closest = ray(Stage::ClosestHit, &with_attributes, &body);
    closest.shows(&["\\01?main@@YAXUPayload@@UAttributes@@@Z", LAYOUT, "type { <2 x float> }"]);
    assert_eq!(sizes(&closest), [Some(24), Some(8)]);
    let miss = ray(Stage::Miss, incoming, "p.hit = gl_WorldRayDirectionEXT.y > gl_RayTminEXT;");
    miss.shows(&["\\01?main@@YAXUPayload@@@Z", LAYOUT, "!store float"]);
    assert_eq!(sizes(&miss), [Some(24), None]);
    ray(Stage::ClosestHit, incoming, "p.path[0] = gl_GeometryIndexEXT;")
        .needs(5, &["RaytracingTier1_1"]);
}

#[test]
fn an_any_hit_shader_gives_its_payload_back_before_it_ends() {
    let body = "p = 1; if (gl_HitKindEXT == 0) ignoreIntersectionEXT; p = 2; if (gl_InstanceID == 0) terminateRayEXT;";
    let shader = ray(Stage::AnyHit, "layout(location = 0) rayPayloadInEXT float p;", body);
    let Some(judge) = bake_judges::dxil_validator() else { return };
    let text = judge.disassemble(&shader.valid().code);
    let lines: Vec<_> = text.lines().collect();
    for (call, stored) in [
        ("call void @dx.op.ignoreHit", "store float 1.0"),
        ("call void @dx.op.accept", "store float 2.0"),
    ] {
        let at = lines.iter().position(|line| line.contains(call)).unwrap();
        assert!(lines[at - 1].contains(stored) && lines[at + 1].contains("unreachable"), "{text}");
    }
}

#[test]
fn an_intersection_shader_reports_its_attributes() {
    let body = "at = gl_ObjectRayOriginEXT; if (reportIntersectionEXT(1, 2)) reportIntersectionEXT(gl_RayTmaxEXT, 3);";
    let shader = ray(Stage::Intersection, "hitAttributeEXT vec3 at;", body);
    shader.shows(&["reportHit.struct.Attributes", "rayTCurrent"]);
    assert_eq!(sizes(&shader), [None, Some(12)]);
    assert_eq!(
        sizes(&ray(Stage::Intersection, "", "reportIntersectionEXT(1, 0);")),
        [None, Some(8)]
    );
    ray(
        Stage::Intersection,
        "hitAttributeEXT mat3 at;",
        "at = mat3(1); reportIntersectionEXT(1, 0);",
    )
    .is_refused("36 bytes of hit attributes");
}

#[test]
fn callable_data_is_no_ray_payload() {
    let declarations = "layout(location = 0) callableDataInEXT Payload p; layout(location = 1) callableDataEXT float f;";
    let shader =
        ray(Stage::Callable, declarations, "f = 1; executeCallableEXT(2, 1); p.colour.y = f;");
    shader.shows(&["callShader.struct.Payload", LAYOUT]);
    assert_eq!(sizes(&shader), [None, None]);
}

#[test]
fn a_payload_s_size_does_not_depend_on_what_is_used() {
    let declarations = "struct Mixed { float16_t h; uint16_t s; uint w; double d; };
        layout(location = 0) rayPayloadInEXT Mixed p;";
    for body in ["p.w = 1;", "p.h += float16_t(p.d);"] {
        assert_eq!(sizes(&ray(Stage::Miss, declarations, body)), [Some(16), None]);
    }
}

#[test]
fn wide_atomics() {
    let shader =
        ray(Stage::RayGen, "layout(binding = 1) buffer B { uint64_t n; };", "atomicAdd(n, 1ul);");
    assert!(shader.valid().reflection.host.features.contains(&"Int64Ops".into()));
}

#[test]
fn a_shader_record_is_a_constant_buffer() {
    let place = |shader: Shader| {
        let record = shader.valid().reflection.shader_record.unwrap();
        let bake_interface::Place::Register(register) = record.place else { panic!("{record:?}") };
        (register.index, register.space, record.block.size)
    };
    let declarations = "layout(shaderRecordEXT) buffer R { float a; float b[2]; };
        layout(location = 0) rayPayloadInEXT float p;";
    assert_eq!(place(ray(Stage::Miss, declarations, "p = b[uint(a)];")), (2, 1000, 12));
    let text = r#"struct R { float4 c; }; struct P { float4 c; };
        [[vk::shader_record_ext]] ConstantBuffer<R> record : register(b3, space1);
        [shader("miss")] void main(inout P p) { p.c = record.c; }"#;
    let Some(shader) = Shader::hlsl(Stage::Miss, text) else { return };
    assert_eq!(place(shader), (3, 1, 16));
}

#[test]
fn the_older_extension_names_payloads_by_location() {
    let text = "layout(binding = 0) uniform accelerationStructureNV scene;
        layout(location = 0) rayPayloadNV float a; layout(location = 1) rayPayloadNV vec4 b;
        void main() { a = 1; b = vec4(2); traceNV(scene, 0, 255, 0, 0, 0, vec3(0), 0, vec3(1), 9, 1); }";
    assert_eq!(sizes(&Shader::glsl(Stage::RayGen, "NV_ray_tracing", text)), [Some(16), None]);
}

#[test]
fn a_hit_triangle_s_vertices_are_refused() {
    let text = "layout(location = 0) rayPayloadInEXT vec3 p; void main() { p = gl_HitTriangleVertexPositionsEXT[0]; }";
    Shader::glsl(Stage::ClosestHit, "EXT_ray_tracing EXT_ray_tracing_position_fetch", text)
        .is_refused("HitTriangleVertexPositionsKHR");
}

#[test]
fn an_unsized_array_takes_a_constant_index() {
    let declarations = "layout(binding = 1) readonly buffer B { float v[]; } all[];
        layout(binding = 2) uniform sampler2D pair[2]; layout(location = 0) rayPayloadInEXT float result;";
    // Without the optimiser, only the writer's clean-up finds that `late` is a constant.
    let body = "uint late[2] = uint[](3, 1);
        result = all[1].v[0] + all[gl_InstanceID].v[0] + all[late[0]].v[1] + textureLod(pair[late[1]], vec2(0), 0).x;";
    for minor in [3, 6] {
        ray(Stage::AnyHit, declarations, body).model(minor).valid();
    }
}

#[test]
fn a_typed_load_from_an_array_of_images_is_valid_and_is_reported() {
    for (name, used) in [("one", "one"), ("few[2]", "few[1]"), ("all[]", "all[gl_LaunchIDEXT.x]")] {
        let declaration = format!("layout(binding = 1, rgba16f) uniform image2D {name};");
        let body = format!("imageStore({used}, ivec2(0), imageLoad({used}, ivec2(1)));");
        for minor in [3, 5, 6] {
            let artifact = ray(Stage::RayGen, &declaration, &body).model(minor).valid();
            let features = artifact.reflection.host.features;
            assert_eq!(features.iter().filter(|it| it.starts_with("TypedUAVLoad")).count(), 1);
        }
    }
}
