#version 450
// The GLSL stages are written to SDL's sets and bindings.

layout(local_size_x = 8, local_size_y = 8) in;

layout(set = 0, binding = 0) uniform sampler2D palette;
layout(set = 0, binding = 1) readonly buffer Levels { float at[]; } levels;
layout(set = 1, binding = 0, rgba8) uniform writeonly image2D canvas;
layout(set = 1, binding = 1) buffer Centres { vec2 at[]; } new_centres;
layout(set = 2, binding = 0) uniform Paint { vec4 ink; } paint;

void main() {
    ivec2 id = ivec2(gl_GlobalInvocationID.xy);
    float blue = textureLod(palette, (vec2(id) + 0.5) / 16, 0).r;
    imageStore(canvas, id, vec4(levels.at[id.x], levels.at[id.y], blue, 1) * paint.ink);
    if (id.x < 2 && id.y == 0) {
        new_centres.at[id.x] = vec2(id.x - 0.5, 0);
    }
}
