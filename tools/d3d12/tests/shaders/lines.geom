#version 450
layout(lines) in;
layout(points, max_vertices = 1) out;

void main() {
    gl_Position = gl_in[1].gl_Position;
    EmitVertex();
}
