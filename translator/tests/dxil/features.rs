//! Each feature is valid from its least shader model on, and sets exactly its flags.

use bake_interface::Stage;

use crate::harness::{Shader, compute, fragment};

const TYPES: &str = "EXT_shader_explicit_arithmetic_types";

#[test]
fn doubles() {
    let numbers =
        "layout(binding = 2) buffer D { dvec3 d; }; layout(binding = 3) uniform C { dmat2 m; };";
    compute("", numbers, "d.xy = m * d.yz; u[0] = uint(isnan(d.z));").needs(0, &["Doubles"]);
    compute("", numbers, "d /= d.x;").needs(0, &["DoubleExtensions", "Doubles"]);
}

#[test]
fn integers_of_every_width() {
    let of = |ty| {
        format!(
            "layout(binding = 2) buffer N {{ {ty} n[]; }}; layout(binding = 3) uniform C {{ {ty} c; }};"
        )
    };
    let body = "n[u[0]] = n[1] / c + (n[2] >> 1);";
    compute(TYPES, &of("i8vec3"), body).needs(0, &[]);
    compute(TYPES, &of("i16vec3"), body).needs(2, &["NativeLowPrecision"]);
    compute(TYPES, &of("i64vec3"), body).needs(0, &["Int64Ops"]);
}

#[test]
fn half_floats_as_varyings() {
    fragment(TYPES, "layout(location = 1) in f16vec2 h;", "colour = vec4(sin(h), h);")
        .needs(2, &["NativeLowPrecision"]);
}

#[test]
fn wide_and_float_atomics() {
    let extensions = format!("{TYPES} EXT_shader_atomic_int64 EXT_shader_atomic_float");
    let wide = "layout(binding = 2) buffer W { uint64_t w; }; shared uint64_t s;";
    compute(&extensions, wide, "atomicMax(w, u[0]);").needs(6, &["Int64Ops"]);
    compute(&extensions, wide, "w = atomicAdd(s, u[0]);")
        .needs(6, &["AtomicInt64OnGroupShared", "Int64Ops"]);
    compute(&extensions, "", "f[1] = atomicAdd(f[0], 1.5);").needs(0, &[]);
}

#[test]
fn waves_and_quads() {
    let names =
        ["vote", "ballot", "arithmetic", "shuffle", "shuffle_relative", "clustered", "quad"];
    let body = "uint x = u[gl_SubgroupID + gl_NumSubgroups];
        uvec4 b = subgroupBallot(subgroupAllEqual(x) || subgroupElect()) & gl_SubgroupGeMask;
        u[0] = subgroupBallotInclusiveBitCount(b) + subgroupBallotFindMSB(b) + subgroupShuffleUp(x, 1)
            + subgroupXor(x) + subgroupInclusiveAdd(x) + subgroupExclusiveMin(x)
            + subgroupClusteredAdd(x, 4) + uint(subgroupQuadSwapDiagonal(x > 1));";
    let extensions = names.map(|name| format!("KHR_shader_subgroup_{name}")).join(" ");
    compute(&extensions, "", body).needs(0, &["WaveOps"]);
}

#[test]
fn ray_queries() {
    let body = "rayQueryEXT query;
        rayQueryInitializeEXT(query, scene, u[0], 255, vec3(0), 0.1, vec3(f[0]), 9.0);
        while (rayQueryProceedEXT(query)) {
            if (rayQueryGetIntersectionCandidateAABBOpaqueEXT(query)) rayQueryGenerateIntersectionEXT(query, 1.0);
            else rayQueryConfirmIntersectionEXT(query);
        }
        f[1] = rayQueryGetIntersectionObjectToWorldEXT(query, true)[3].y
            + rayQueryGetIntersectionBarycentricsEXT(query, true).x;";
    let shader = compute(
        "EXT_ray_query",
        "layout(binding = 2) uniform accelerationStructureEXT scene;",
        body,
    );
    shader.shows(&["i32 1, i8 3) ; RayQuery_CommittedObjectToWorld3x4"]);
    shader.needs(5, &["RaytracingTier1_1"]);
}

#[test]
fn every_shape_of_texture() {
    let textures = "layout(binding = 0) uniform sampler1DArray a; layout(binding = 1) uniform sampler2D b;
        layout(binding = 2) uniform sampler3D c; layout(binding = 3) uniform samplerCubeArray d;
        layout(binding = 4) uniform sampler2DMSArray e; layout(binding = 5) uniform isamplerBuffer f;
        layout(binding = 6) uniform sampler2DShadow g;
        layout(binding = 7, input_attachment_index = 0) uniform subpassInputMS h;";
    let body = "colour = textureOffset(a, p.xy, 3, 40.0) + textureProj(b, p) + textureGrad(c, p.xyz, p.yzw, p.zwx)
        + textureLod(d, p, 1.0) + texelFetch(e, ivec3(p), textureSamples(e)) + texelFetch(f, textureSize(f))
        + textureLod(g, p.xyz, 0.0) + textureGather(g, p.xy, p.z) + subpassLoad(h, 1)
        + textureGatherOffsets(b, p.xy, ivec2[](ivec2(1), ivec2(2), ivec2(3), ivec2(-9)), 2)
        + textureGatherOffset(b, p.xy, ivec2(p.zw)) + textureQueryLod(d, p.xyz).y + textureQueryLevels(c);";
    fragment("", textures, body).needs(0, &[]);
}

#[test]
fn samples_that_need_later_models() {
    let textures =
        "layout(binding = 0) uniform sampler2DShadow s; layout(binding = 1) uniform usampler2D i;";
    let sample = |call| fragment("", textures, &format!("colour = vec4({call});"));
    sample("texture(s, p.xyz) + textureQueryLod(s, p.xy).x").needs(6, &[]);
    sample("textureLod(s, p.xyz, p.w)").needs(7, &["AdvancedTextureOps"]);
    sample("texture(i, p.xy)").needs(7, &[]);
    sample("textureGrad(s, p.xyz, p.xy, p.zw)").needs(8, &["SampleCmpGradientOrBias"]);
}

#[test]
fn flags_follow_the_validator_s_habits() {
    let image = "layout(binding = 0, r32f) uniform image2D i;";
    fragment("", image, "colour = imageLoad(i, ivec2(p));").needs(0, &[]);
    let texture = "layout(binding = 0) uniform sampler2DShadow s;";
    let body = "colour = vec4(texture(s, p.xyz * textureGrad(s, p.xyz, p.xy, p.zw)));";
    fragment("", texture, body).needs(8, &[]);
}

#[test]
fn sparse_residency() {
    let body =
        "if (!sparseTexelsResidentARB(sparseTextureClampARB(t, p.xy, p.z, colour))) discard;";
    fragment(
        "ARB_sparse_texture2 ARB_sparse_texture_clamp",
        "layout(binding = 0) uniform sampler2D t;",
        body,
    )
    .needs(0, &["TiledResources"]);
}

#[test]
fn storage_images() {
    let images = "layout(binding = 2, r32ui) uniform uimageCubeArray a; layout(binding = 3, rgba8) uniform image2D b;
        layout(binding = 4, r32f) uniform imageBuffer c[9]; layout(binding = 5, r32f) uniform image2DMS d;";
    let shader = |body| compute("", images, body);
    shader("imageAtomicAdd(a, imageSize(a), imageLoad(a, ivec3(1)).x);").needs(0, &[]);
    shader("imageStore(b, ivec2(0), imageLoad(b, ivec2(1)));")
        .needs(0, &["TypedUAVLoadAdditionalFormats"]);
    shader("imageStore(b, ivec2(0), vec4(1));").shows(&["unorm_f32"]);
    shader("imageStore(c[u[0]], 1, imageLoad(c[8], 0));").needs(0, &["64UAVs"]);
    shader("imageStore(d, ivec2(0), 1, vec4(1));")
        .needs(7, &["AdvancedTextureOps", "WriteableMSAATextures"]);
}

#[test]
fn a_non_uniform_index_stays_so() {
    let textures = "layout(binding = 0) uniform sampler2D t[];";
    let shader = |index| {
        fragment(
            "EXT_nonuniform_qualifier",
            textures,
            &format!("colour = texture(t[{index} + 1], p.xy);"),
        )
    };
    for minor in [0, 6] {
        shader("nonuniformEXT(int(p.z))")
            .model(minor)
            .shows(&["i1 true) ; CreateHandle", "!i1 false) ; CreateHandle"]);
        shader("int(p.z)").model(minor).shows(&["!i1 true) ; CreateHandle"]);
    }
}

#[test]
fn fragment_extensions() {
    let weights = "layout(location = 1) pervertexEXT in float v[3];";
    fragment(
        "EXT_fragment_shader_barycentric",
        weights,
        "colour.x = v[2] * gl_BaryCoordEXT.z + gl_BaryCoordNoPerspEXT.x;",
    )
    .needs(1, &["Barycentrics"]);
    fragment("EXT_multiview", "", "colour = p * gl_ViewIndex;").needs(1, &["ViewID"]);
    fragment("EXT_fragment_shading_rate", "", "colour = vec4(gl_ShadingRateEXT);")
        .needs(4, &["ShadingRate"]);
    fragment("ARB_shader_stencil_export", "", "gl_FragStencilRefARB = int(p.x);")
        .needs(0, &["StencilRef"]);
    let ordered = "layout(pixel_interlock_ordered) in; layout(binding = 0) buffer B { float b; };";
    let body = "beginInvocationInterlockARB(); b += p.x; endInvocationInterlockARB();";
    fragment("ARB_fragment_shader_interlock", ordered, body).needs(0, &["ROVs"]);
}

#[test]
fn interpolation_on_demand() {
    let body = "colour = interpolateAtCentroid(p) + interpolateAtOffset(p, gl_SamplePosition)
        + interpolateAtSample(q[gl_SampleID], 1); gl_SampleMask[0] = gl_SampleMaskIn[0];";
    fragment("", "layout(location = 1) in float q[2];", body)
        .shows(&["SampleFrequency=1", "evalSnapped"]);
}

#[test]
fn precise_and_invariant_results_are_not_fast() {
    let vertex = |qualifier| {
        let text = format!(
            "layout(location = 0) in vec4 p; {qualifier} void main() {{ gl_Position = sin(p) * p + p; }}"
        );
        Shader::glsl(Stage::Vertex, "", &text)
    };
    vertex("").shows(&["fmul fast"]);
    vertex("precise gl_Position;").shows(&["!fast"]);
    vertex("invariant gl_Position;").shows(&["!fast", ", !dx.precise"]);
}

#[test]
fn constants_that_the_validator_rejects_are_folded_away() {
    let body = "uint zero = 0; float two = 2.0; int past = 9; float a[2] = float[](f[0], f[1]);
        u[0] = u[1] / zero + u[2] % zero; f[0] = asin(two) + a[u[3]] + a[past];";
    compute("", "", body).shows(&["!udiv", "!urem", "!Asin"]);
}

#[test]
fn a_constant_array_becomes_a_table() {
    compute("", "", "float a[3] = float[](1, 2, 4); f[0] = a[u[0]];")
        .shows(&["internal constant [3 x float]", "!alloca"]);
}

#[test]
fn structured_buffers_keep_their_stride_and_counter() {
    let text = "struct Item { float3 a; uint b; float c; };
        ConsumeStructuredBuffer<Item> from; AppendStructuredBuffer<Item> to;
        [numthreads(1, 1, 1)] void main() { to.Append(from.Consume()); }";
    let Some(shader) = Shader::hlsl(Stage::Compute, text) else { return };
    for minor in [0, 6] {
        shader.clone().model(minor).shows(&[
            "r/w+cnt",
            "{i32 1, i32 20}",
            "i8 -1) ; BufferUpdateCounter",
        ]);
    }
}

#[test]
fn the_same_source_gives_the_same_bytes() {
    let shader = compute(
        "",
        "shared vec2 s[8];",
        "for (uint i = 0; i < u[0]; i++) s[i].y += f[i]; f[0] = s[1].y;",
    );
    assert_eq!(shader.valid().code, shader.run().value.unwrap().code);
}

#[test]
fn roots_of_doubles() {
    let body = "d.x = sqrt(d.y) + length(d) + inversesqrt(d.z); d = normalize(d);";
    compute("", "layout(binding = 2) buffer D { dvec3 d; };", body)
        .needs(0, &["DoubleExtensions", "Doubles"]);
}

#[test]
fn float_atomics_on_images_and_workgroup_memory() {
    let declarations = "shared float s[2]; layout(binding = 2, r32f) uniform image2D image;";
    let body = "f[0] = atomicAdd(s[u[0]], 1.0) + atomicExchange(s[0], 2.0);
        f[1] = imageAtomicAdd(image, ivec2(0), 1.0) + imageAtomicExchange(image, ivec2(1), 2.0);";
    compute("EXT_shader_atomic_float", declarations, body).needs(0, &[]);
}

#[test]
fn an_array_of_ray_queries() {
    let body =
        "rayQueryEXT q[2]; rayQueryInitializeEXT(q[u[0]], scene, 0, 255, vec3(0), 0, vec3(1), 9);
        u[1] = uint(rayQueryProceedEXT(q[1]));";
    compute("EXT_ray_query", "layout(binding = 2) uniform accelerationStructureEXT scene;", body)
        .needs(5, &["RaytracingTier1_1"]);
}

#[test]
fn derivatives_in_a_mesh_shader() {
    let text = "layout(local_size_x = 4) in; layout(derivative_group_linearKHR) in;
        layout(triangles, max_vertices = 4, max_primitives = 1) out;
        void main() {
            SetMeshOutputsEXT(4, 0);
            gl_MeshVerticesEXT[0].gl_Position = vec4(dFdx(float(gl_LocalInvocationIndex)));
        }";
    Shader::glsl(Stage::Mesh, "EXT_mesh_shader KHR_compute_shader_derivatives", text)
        .needs(6, &["DerivativesInMeshAndAmpShaders"]);
}

#[test]
fn an_hlsl_image_has_the_channels_of_its_texel_type() {
    let wide = ["TypedUAVLoadAdditionalFormats"];
    for (texel, features) in
        [("float", &[][..]), ("unorm float", &[]), ("uint2", &wide), ("vector<float, 4>", &wide)]
    {
        let text = format!(
            "RWTexture2D<{texel} > image; [numthreads(1, 1, 1)] void main() {{ image[uint2(0, 0)] += 1; }}"
        );
        let Some(shader) = Shader::hlsl(Stage::Compute, &text) else { return };
        shader.needs(0, features);
    }
}

#[test]
fn the_middle_of_three() {
    compute(
        "AMD_shader_trinary_minmax",
        "",
        "u[0] = mid3(u[1], u[2], u[3]); f[0] = min3(f[1], f[2], f[3]);",
    )
    .shows(&["UMin(", "UMax(", "FMin(", "!FMax("]);
}

#[test]
fn texels_of_64_bits() {
    let with = |body| {
        let extensions =
            "EXT_shader_image_int64 EXT_shader_explicit_arithmetic_types EXT_shader_atomic_int64";
        let images = "layout(binding = 2, r64ui) uniform u64image2D a;
            layout(binding = 3, r64i) uniform i64imageBuffer b;";
        compute(extensions, images, body)
    };
    with("imageStore(a, ivec2(0), u64vec4(imageLoad(b, 1).x + 1));").needs(0, &["Int64Ops"]);
    with("u[0] = uint(imageAtomicMin(b, 1, int64_t(u[1])) >> 32);")
        .needs(6, &["AtomicInt64OnTypedResource", "Int64Ops"]);
}
