#version 450
layout(triangles) in;
layout(line_strip, max_vertices = 2) out;
layout(location = 0) in vec3 normal[];

void main() {
    gl_Position = gl_in[1].gl_Position;
    EmitVertex();
    gl_Position = gl_in[1].gl_Position + vec4(normal[2], 0);
    EmitVertex();
}
