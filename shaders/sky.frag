#version 460
#extension GL_GOOGLE_include_directive : require
// The sky behind everything else.

#include "sky.glsl"

layout(push_constant) uniform View {
    mat4 clip_to_direction;
    vec3 to_sun;
} view;

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

void main() {
    vec3 direction = normalize((view.clip_to_direction * vec4(2.0 * uv - 1.0, 0.0, 1.0)).xyz);
    float disc = 1.0 - smoothstep(0.011, 0.014, distance(direction, view.to_sun));
    colour = vec4(sky(direction, view.to_sun) + disc * vec3(40.0, 22.0, 9.0), 1.0);
}
