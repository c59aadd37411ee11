#version 450
layout(location = 0) in vec2 position;
layout(location = 3) in ivec2 offsets;
layout(binding = 0) uniform Camera { mat4 transform; } camera;
layout(location = 1) flat out ivec2 indices;
layout(location = 2) out float pair[2];

void main() {
    gl_Position = camera.transform * vec4(position, 0.0, 1.0);
    indices = ivec2(gl_VertexIndex, gl_InstanceIndex) + offsets;
    pair = float[](position.y, position.x);
}
