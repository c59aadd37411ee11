#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(location = 0) in vec4 tint;
layout(location = 0) out ivec2 ids[2];
layout(location = 2, component = 0) out float red;
layout(location = 2, component = 2) out vec2 blue_and_alpha;
layout(location = 3) out f16vec3 small;
layout(location = 4) out uint mask;
void fill(int at) { ids[at] = ivec2(tint.xy); }
void main() {
    fill(0);
    fill(1);
    red = tint.r;
    blue_and_alpha = tint.ba;
    small = f16vec3(tint);
    mask = 1;
    if (tint.a < 0.5) return;
    mask = 2;
}
