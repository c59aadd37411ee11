#version 460
// Shrinks the scene's highlights and blurs them, a tile at a time in shared memory.

const int TILE = 8;
const int RADIUS = 8;
const int SPAN = TILE + 2 * RADIUS;
const int TAPS = 4;

layout(local_size_x = TILE, local_size_y = TILE) in;

layout(set = 0, binding = 0) uniform sampler2D scene;
layout(set = 0, binding = 1, rgba16f) uniform writeonly image2D bloom;

shared vec3 highlights[SPAN * SPAN];

vec3 highlight(ivec2 texel, vec2 size) {
    vec3 sum = vec3(0.0);
    for (int tap = 0; tap < TAPS * TAPS; tap++) {
        vec2 offset = (vec2(tap % TAPS, tap / TAPS) + 0.5) / float(TAPS);
        sum += clamp(textureLod(scene, (vec2(texel) + offset) / size, 0.0).rgb - 1.0, 0.0, 30.0);
    }
    return sum / float(TAPS * TAPS);
}

void main() {
    ivec2 size = imageSize(bloom);
    ivec2 corner = ivec2(gl_WorkGroupID.xy) * TILE - RADIUS;
    for (int index = int(gl_LocalInvocationIndex); index < SPAN * SPAN; index += TILE * TILE) {
        highlights[index] = highlight(corner + ivec2(index % SPAN, index / SPAN), vec2(size));
    }
    barrier();

    ivec2 centre = ivec2(gl_LocalInvocationID.xy) + RADIUS;
    vec4 sum = vec4(0.0);
    for (int y = -RADIUS; y <= RADIUS; y++) {
        for (int x = -RADIUS; x <= RADIUS; x++) {
            float nearness = max(1.0 - length(vec2(x, y)) / float(RADIUS + 1), 0.0);
            vec3 colour = highlights[(centre.y + y) * SPAN + centre.x + x];
            sum += nearness * nearness * nearness * vec4(colour, 1.0);
        }
    }
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    if (all(lessThan(texel, size))) {
        imageStore(bloom, texel, sum / sum.w);
    }
}
