// Physically based surfaces, lit by the sun and the sky.
//
//   SKINNED  the vertices follow up to four joints
//   MIRROR   the surface is the floor, which mirrors the scene and not only the sky
//   SHADOWS  SOFT or HARD

#include "brdf.hlsli"
#include "environment.h"

// The values of SHADOWS, each a number of samples.
#define SOFT 16
#define HARD 1

struct Frame {
    float4x4 world_to_clip;
    float4x4 world_to_shadow;
    float3 eye;
    float3 to_sun;
    float3 sunlight;
};

struct Material {
    float3 tint;
    float roughness;
    float2 tiling;
};

struct Instance {
    float4x4 model_to_world;
};

struct Joint {
    float4x4 rest_to_pose;
};

// Set 0: the pass.
ConstantBuffer<Frame> frame : register(b0, space0);
Texture2DArray<float4> environment : register(t0, space0);
Texture2D<float> shadow_map : register(t1, space0);
Texture2D<float4> mirror_image : register(t2, space0);
SamplerState environment_sampler : register(s0, space0);
SamplerComparisonState shadow_sampler : register(s1, space0);

// Set 1: the material. These are plain declarations; bake.toml makes them bindless.
ConstantBuffer<Material> material : register(b0, space1);
Texture2D<float4> albedo_map : register(t0, space1);
Texture2D<float4> normal_map : register(t1, space1);
Texture2D<float4> surface_map : register(t2, space1); // roughness, metalness, occlusion
SamplerState material_sampler : register(s0, space1);

// Set 2: the object.
ConstantBuffer<Instance> instance : register(b0, space2);
StructuredBuffer<Joint> skeleton : register(t0, space2);

struct Vertex {
    float3 position : POSITION;
    float3 normal : NORMAL;
    float3 tangent : TANGENT;
    float2 uv : TEXCOORD0;
#ifdef SKINNED
    uint4 joints : BLENDINDICES;
    float4 weights : BLENDWEIGHT;
#endif
};

struct Varyings {
    float4 clip_position : SV_Position;
    float3 position : POSITION;
    float3 normal : NORMAL;
    float3 tangent : TANGENT;
    float2 uv : TEXCOORD0;
};

Varyings vs_main(Vertex input) {
    float4x4 to_world = instance.model_to_world;
#ifdef SKINNED
    float4x4 skin = input.weights.x * skeleton[input.joints.x].rest_to_pose;
    for (int index = 1; index < 4; index++) {
        skin += input.weights[index] * skeleton[input.joints[index]].rest_to_pose;
    }
    to_world = mul(to_world, skin);
#endif

    Varyings output;
    output.position = mul(to_world, float4(input.position, 1.0)).xyz;
    output.normal = mul(to_world, float4(input.normal, 0.0)).xyz;
    output.tangent = mul(to_world, float4(input.tangent, 0.0)).xyz;
    output.uv = input.uv;
    output.clip_position = mul(frame.world_to_clip, float4(output.position, 1.0));
    return output;
}

Surface read_material(Varyings input) {
    float2 uv = input.uv * material.tiling;
    float3 albedo = material.tint * albedo_map.Sample(material_sampler, uv).rgb;
    float3 bump = 2.0 * normal_map.Sample(material_sampler, uv).xyz - 1.0;
    float3 finish = surface_map.Sample(material_sampler, uv).rgb;

    float3 normal = normalize(input.normal);
    float3 tangent = normalize(input.tangent);
    Surface surface;
    surface.normal = normalize(bump.x * tangent + bump.y * cross(normal, tangent) + bump.z * normal);
    surface.diffuse = albedo * (1.0 - finish.g) * finish.b;
    surface.reflectance = lerp(float3(0.04, 0.04, 0.04), albedo, finish.g) * finish.b;
    surface.roughness = clamp(material.roughness * finish.r, 0.06, 1.0);
    return surface;
}

float sun_visibility(float3 position, float3 normal) {
    float3 shadow = mul(frame.world_to_shadow, float4(position + 0.03 * normal, 1.0)).xyz;
    float lit = 0.0;
    for (int tap = 0; tap < SHADOWS; tap++) {
        float2 uv = 0.5 * shadow.xy + 0.5 + 0.002 * disc_point(tap, SHADOWS);
        lit += shadow_map.SampleCmpLevelZero(shadow_sampler, uv, min(shadow.z, 1.0) - 0.001);
    }
    return lit / SHADOWS;
}

float3 sky_light(float3 direction, float roughness) {
    float2 uv = environment_uv(direction);
    float layer = roughness * (ENVIRONMENT_LAYERS - 1);
    float3 sharper = environment.SampleLevel(environment_sampler, float3(uv, floor(layer)), 0.0).rgb;
    float3 rougher = environment.SampleLevel(environment_sampler, float3(uv, ceil(layer)), 0.0).rgb;
    return lerp(sharper, rougher, frac(layer));
}

#ifdef MIRROR
// The scene as drawn from under the floor, smeared down the screen as on wet stone.
float3 mirrored_scene(float2 pixel, Surface surface) {
    uint width, height;
    mirror_image.GetDimensions(width, height);
    float2 size = float2(width, height);
    float2 centre = pixel + 0.2 * size.y * surface.normal.xz;
    float2 reach = float2(0.008, 0.05) * size.y * surface.roughness;
    float3 sum = float3(0.0, 0.0, 0.0);
    for (int tap = 0; tap < 12; tap++) {
        float2 texel = clamp(centre + reach * disc_point(tap, 12), 0.0, size - 1.0);
        sum += mirror_image.Load(int3(int2(texel), 0)).rgb;
    }
    return sum / 12.0;
}
#endif

float4 ps_main(Varyings input) : SV_Target {
    Surface surface = read_material(input);
    float3 to_eye = normalize(frame.eye - input.position);
    float visibility = sun_visibility(input.position, normalize(input.normal));
    float3 sunlit = reflect_light(surface, to_eye, frame.to_sun);

#ifdef MIRROR
    float3 mirrored = mirrored_scene(input.clip_position.xy, surface);
    float openness = lerp(0.62, 1.0, visibility);
    // The mirror image has the sun in it already, so only a trace of its highlight is kept.
    sunlit = lerp(surface.diffuse / PI * frame.to_sun.y, sunlit, 0.012);
#else
    float3 mirrored = sky_light(reflect(-to_eye, surface.normal), surface.roughness);
    float openness = 1.0 - 0.8 * exp(-5.0 * max(input.position.y, 0.0));
#endif

    float3 share = reflect_surroundings(surface, to_eye);
    float3 scattered = surface.diffuse * sky_light(surface.normal, 1.0);
    float3 colour = openness * lerp(scattered, mirrored, share);
    colour += frame.sunlight * visibility * sunlit;

    float haze = 1.0 - exp(-0.02 * max(distance(frame.eye, input.position) - 12.0, 0.0));
    return float4(lerp(colour, 0.85 * mirrored, haze), 1.0);
}
