#version 450
layout(quads, equal_spacing, cw) in;
layout(location = 0) in float sum[];
layout(location = 1) patch in vec2 total;

void main() {
    gl_Position = vec4(gl_TessCoord.xy, mix(sum[0], sum[1], gl_TessCoord.x), total.x + total.y);
}
