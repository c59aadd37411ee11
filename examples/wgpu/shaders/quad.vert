#version 450

layout(binding = 0) uniform Quad {
    vec4 tint;
    vec2 centre;
    float size;
} quad;

layout(location = 0) in vec2 corner;
layout(location = 0) out vec2 uv;

void main() {
    uv = vec2(corner.x, -corner.y) * 0.5 + 0.5;
    gl_Position = vec4(quad.centre + corner * quad.size, 0, 1);
}
