#version 460
#extension GL_GOOGLE_include_directive : require
// Fills the environment map: the sky as surfaces of each roughness mirror it.

#include "hlsl_names.glsl"
#include "environment.h"
#include "sky.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(push_constant) uniform Light {
    vec3 to_sun;
} light;

layout(set = 0, binding = 0, rgba16f) uniform writeonly image2DArray environment;

const int SAMPLES = 64;

// A bright bank of cloud behind the camera, without which everything would be a silhouette.
vec3 fill_light(vec3 direction) {
    float nearness = max(dot(direction, normalize(vec3(-0.55, 0.6, 0.6))), 0.0);
    return vec3(1.0, 0.72, 0.5) * (1.1 * pow(nearness, 3.0) + 6.0 * smoothstep(0.9, 0.99, nearness));
}

// The floor stands in as a dim mirror. Blurred layers leave out the detail that they would lose.
vec3 surroundings(vec3 direction, bool detailed) {
    vec3 above = vec3(direction.x, abs(direction.y), direction.z);
    vec3 colour = detailed ? sky(above, light.to_sun) : clear_sky(above, light.to_sun);
    colour += fill_light(above);
    float mirrored = pow(1.0 - above.y, 5.0);
    return direction.y < 0.0 ? mix(vec3(0.07, 0.045, 0.05), colour, 0.05 + 0.7 * mirrored) : colour;
}

vec3 blurred(vec3 axis, float roughness) {
    vec3 across = normalize(cross(axis, vec3(0.0, 1.0, 0.0)));
    vec3 along = cross(axis, across);
    vec3 sum = vec3(0.0);
    for (int index = 0; index < SAMPLES; index++) {
        vec2 offset = disc_point(index, SAMPLES) * roughness;
        vec3 direction = offset.x * across + offset.y * along;
        sum += surroundings(direction + sqrt(1.0 - dot(offset, offset)) * axis, false);
    }
    return sum / float(SAMPLES);
}

void main() {
    ivec3 texel = ivec3(gl_GlobalInvocationID);
    ivec2 size = imageSize(environment).xy;
    if (any(greaterThanEqual(texel.xy, size))) {
        return;
    }
    vec3 axis = environment_direction((vec2(texel.xy) + 0.5) / vec2(size));
    float roughness = float(texel.z) / float(ENVIRONMENT_LAYERS - 1);
    vec3 colour = texel.z == 0 ? surroundings(axis, true) : blurred(axis, roughness);
    imageStore(environment, texel, vec4(colour, 1.0));
}
