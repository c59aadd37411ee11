#version 450
layout(vertices = 2) out;
layout(location = 0) in float height[];
layout(location = 0) out float sum[];
layout(location = 1) patch out vec2 total;

void main() {
    sum[gl_InvocationID] = height[gl_InvocationID] + height[gl_InvocationID + 1];
    barrier();
    if (gl_InvocationID == 1) {
        total = vec2(sum[0] + sum[1], gl_PrimitiveID);
        gl_TessLevelOuter[0] = gl_TessLevelOuter[1] = gl_TessLevelInner[0] = 1.0;
        gl_TessLevelOuter[2] = gl_TessLevelOuter[3] = gl_TessLevelInner[1] = 1.0;
    }
}
