#version 460
layout(location = 0) in vec3 position;
layout(location = 1) in vec2 uv;
layout(location = 0) out vec2 out_uv;
layout(binding = 0) uniform Camera { mat4 view_projection; };
void main() {
    gl_Position = view_projection * vec4(position, 1);
    out_uv = uv;
}
