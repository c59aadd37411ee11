#version 450

layout(set = 0, binding = 0) readonly buffer Centres { vec2 at[]; } centres;
layout(set = 1, binding = 0) uniform View { vec2 scale; } view;

layout(location = 0) in vec2 position;
layout(location = 1) in vec2 corner_uv;
layout(location = 0) out vec2 uv;
layout(location = 1) flat out int tile;

void main() {
    gl_Position = vec4(position * view.scale + centres.at[gl_InstanceIndex], 0, 1);
    uv = corner_uv;
    tile = gl_InstanceIndex;
}
