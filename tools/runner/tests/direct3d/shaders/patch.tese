#version 450
layout(triangles) in;
layout(binding = 1) uniform Zoom { float zoom; };

void main() {
    gl_Position = zoom * mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord;
}
