#version 450

layout(set = 0, binding = 2) uniform sampler2D picture;
layout(push_constant) uniform Tint { float strength; vec3 colour; } tint;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;

void main() {
    result = vec4(mix(texture(picture, uv).rgb, tint.colour, tint.strength), 1.0);
#ifdef FADED
    result *= FADE;
#endif
}
