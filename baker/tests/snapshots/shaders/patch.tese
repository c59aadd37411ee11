#version 460
layout(triangles, equal_spacing, cw) in;
void main() { gl_Position = gl_TessCoord.x * gl_in[0].gl_Position; }
