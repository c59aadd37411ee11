#version 450

layout(binding = 0) uniform Quad {
    vec4 tint;
    vec2 centre;
    float size;
} quad;

// wgpu has no combined samplers.
layout(binding = 1) uniform texture2D tiles;
layout(binding = 2) uniform sampler nearest;

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

void main() {
    colour = texture(sampler2D(tiles, nearest), uv) * quad.tint;
}
