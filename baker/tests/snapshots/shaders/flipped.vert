#version 460
void main() { gl_Position = vec4(gl_VertexIndex, gl_InstanceIndex, 0, 1); }
