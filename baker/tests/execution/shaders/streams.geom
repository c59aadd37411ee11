#version 450
layout(lines, invocations = 2) in;
layout(points, max_vertices = 2) out;
layout(location = 0) in vec2 weight[];
layout(location = 0, stream = 0) out vec2 sum;
layout(location = 1, stream = 1) out int tag;

void main() {
    gl_Position = gl_in[1 - gl_InvocationID].gl_Position;
    sum = weight[0] + weight[1] * (gl_InvocationID + 1);
    EmitStreamVertex(0);
    if (gl_InvocationID == 1) {
        tag = -int(weight[0].y);
        EmitStreamVertex(1);
    }
}
