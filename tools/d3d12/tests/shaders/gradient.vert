#version 450
layout(location = 0) out vec4 skipped;
layout(location = 2) out vec2 uv;

void main() {
    skipped = vec4(9);
    uv = vec2(gl_VertexIndex & 2, gl_VertexIndex << 1 & 2);
    gl_Position = vec4(uv * 4 - 2, 0, 2);
}
