#version 450
#extension GL_EXT_nonuniform_qualifier : require
layout(local_size_x = 4) in;
layout(set = 0, binding = 0) uniform sampler point;
layout(set = 0, binding = 1) uniform Weight { float value; } weights[2];
layout(set = 0, binding = 2) writeonly buffer Results { float values[2]; } results[2];
layout(set = 1, binding = 0) uniform texture2D textures[];

void main() {
    uint id = gl_LocalInvocationIndex;
    float texel = textureLod(nonuniformEXT(sampler2D(textures[3 - id], point)), vec2(0.5), 0.0).r;
    results[nonuniformEXT(id / 2)].values[id % 2] = texel * weights[nonuniformEXT(id % 2)].value;
}
