#version 450
layout(local_size_x = 1) in;
layout(binding = 0) uniform sampler1DArray lines;
layout(binding = 1) uniform sampler2D mipped;
layout(binding = 2) uniform sampler3D volume;
layout(binding = 3) uniform samplerCubeArray cubes;
layout(binding = 4) uniform sampler2DMS samples;
layout(binding = 5) uniform sampler2DShadow shadow;
layout(binding = 6) uniform isampler2DArray integers;
layout(binding = 7) writeonly buffer Results { float read[9]; vec4 gathered; ivec3 size; } results;

void main() {
    results.read = float[](
        textureLod(lines, vec2(0.5, 1.0), 0.0).r,
        texelFetch(mipped, ivec2(0), 1).r,
        textureLod(mipped, vec2(0.25), 0.5).r,
        textureLod(volume, vec3(0.75, 0.25, 0.75), 0.0).r,
        textureLod(cubes, vec4(0.0, -1.0, 0.0, 1.0), 0.0).r,
        texelFetch(samples, ivec2(1, 0), 2).r,
        textureLod(shadow, vec3(0.25, 0.5, 0.5), 0.0),
        textureLod(shadow, vec3(0.75, 0.5, 0.5), 0.0),
        float(texelFetch(integers, ivec3(1, 0, 2), 0).r));
    results.gathered = textureGather(mipped, vec2(0.5));
    results.size = textureSize(integers, 0);
}
