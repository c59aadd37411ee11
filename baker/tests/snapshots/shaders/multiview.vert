#version 460
#extension GL_EXT_multiview : require
layout(push_constant) uniform Eyes { vec4 offsets[2]; };
void main() { gl_Position = offsets[gl_ViewIndex]; }
