#version 450

layout(set = 2, binding = 0) uniform sampler2D painted;
layout(set = 2, binding = 1) uniform sampler2D palette;
layout(set = 2, binding = 2, rgba8) uniform image2D stencil;
layout(set = 2, binding = 3) buffer Tints { vec4 at[]; } tints;
layout(set = 3, binding = 0) uniform Grade { float gain; } grade;

layout(location = 0) in vec2 uv;
layout(location = 1) flat in int tile;
layout(location = 0) out vec4 colour;

void main() {
    colour = (texture(painted, uv) + texture(palette, uv)) * tints.at[tile] * grade.gain;
    if (imageLoad(stencil, ivec2(uv * imageSize(stencil))).r < 0.5) {
        discard;
    }
}
