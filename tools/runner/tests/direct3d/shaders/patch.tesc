#version 450
layout(vertices = 3) out;
layout(binding = 0) uniform Lift { vec4 lift; };

void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position + lift;
    gl_TessLevelOuter = float[](1, 2, 3, 0);
    gl_TessLevelInner[0] = 2;
}
