#version 460
layout(points) in;
layout(line_strip, max_vertices = 2) out;
void main() {
    gl_Position = gl_in[0].gl_Position;
    EmitVertex();
    gl_Position = -gl_in[0].gl_Position;
    EmitVertex();
}
