#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
// lavapipe has no 16-bit varyings.
#ifdef WIDE
#define f16vec2 vec2
#define int16_t int
#endif
layout(vertices = 4) out;
struct Pair { vec2 near; int far[2]; };
layout(location = 1) in ivec4 ids[];
layout(location = 2, component = 0) in float first_quarter[];
layout(location = 2, component = 3) in float last_quarter[];
layout(location = 5) in mat2x3 frame[];
layout(location = 7) in Pair pair[];
layout(location = 10) in Extra { f16vec2 small; int16_t tiny; float whole; } extra[];
in gl_PerVertex { vec4 gl_Position; float gl_PointSize; float gl_ClipDistance[2]; } gl_in[];
layout(location = 0) out ivec4 point_ids[];
layout(location = 1) out vec4 gathered[];
layout(location = 2) out float unread[];
layout(location = 3) out float of_neighbour[];
layout(location = 4) patch out ivec2 of_patch;
layout(location = 5) patch out vec4 sums[4];
void main() {
    int from = gl_InvocationID % gl_PatchVerticesIn;
    gl_out[gl_InvocationID].gl_Position = gl_in[from].gl_Position;
    point_ids[gl_InvocationID] = ids[from];
    unread[gl_InvocationID] = -1;
    gathered[gl_InvocationID] =
        vec4(first_quarter[from], last_quarter[from], gl_in[from].gl_PointSize, gl_in[from].gl_ClipDistance[1]);
    Pair own = pair[from];
    sums[gl_InvocationID] = vec4(frame[from][gl_InvocationID % 2].z, own.near.y + pair[from].far[from % 2],
        float(extra[from].small.x + extra[from].small.y), extra[from].whole * int(extra[from].tiny));
    barrier();
    of_neighbour[gl_InvocationID] = gathered[(gl_InvocationID + 1) % 4].y;
    gl_TessLevelOuter[gl_InvocationID] = gl_InvocationID + 1;
    if (gl_InvocationID == 3) {
        of_patch = ivec2(gl_PrimitiveID, gl_PatchVerticesIn);
        gl_TessLevelInner[0] = 2.0001;
        gl_TessLevelInner[1] = 2;
    }
}
