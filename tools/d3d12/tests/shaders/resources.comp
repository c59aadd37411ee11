#version 450
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) uniform texture2D all_textures[];
layout(binding = 1) uniform sampler2D pair[2];
layout(binding = 2) buffer Sums { vec4 sums[]; };
layout(binding = 3) uniform sampler plain;

void main() {
    uint index = gl_NumWorkGroups.x;
    sums[0] = textureLod(sampler2D(all_textures[index], plain), vec2(0), 0) + textureLod(pair[1], vec2(0), 0);
}
