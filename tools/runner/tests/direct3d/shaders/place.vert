#version 450
layout(location = 0) in vec2 corner;
layout(location = 3) in int weight;
layout(location = 1) flat out ivec2 tag;
layout(binding = 0) uniform View { vec2 shift; };

void main() {
    gl_Position = vec4(corner + shift, 0.5, 1);
    tag = ivec2(weight * gl_VertexIndex, gl_InstanceIndex);
}
