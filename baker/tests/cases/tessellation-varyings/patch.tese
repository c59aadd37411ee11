#version 460
layout(quads, equal_spacing, cw) in;
layout(location = 0) in ivec4 point_ids[];
layout(location = 1) in vec4 gathered[];
layout(location = 3) in float of_neighbour[];
layout(location = 4) patch in ivec2 of_patch;
layout(location = 5) patch in vec4 sums[4];
layout(location = 0) flat out ivec4 ids;
layout(location = 1) flat out ivec4 counts;
layout(location = 2) out vec4 second_point;
layout(location = 3) out vec4 second_sums;
layout(location = 4) out vec4 levels;
void main() {
    gl_Position = mix(mix(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_TessCoord.x),
        mix(gl_in[3].gl_Position, gl_in[2].gl_Position, gl_TessCoord.x), gl_TessCoord.y);
    gl_PointSize = 1;
    ids = point_ids[1];
    counts = ivec4(of_patch, gl_PrimitiveID, gl_PatchVerticesIn);
    second_point = gathered[1];
    second_sums = sums[1];
    levels = vec4(gl_TessLevelOuter[3], gl_TessLevelInner[0], of_neighbour[0], of_neighbour[3]);
}
