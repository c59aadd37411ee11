#version 450
layout(location = 0) in vec2 uv;
layout(location = 2) flat in ivec2 ids;
layout(location = 5) in Surface { mat2 turn; float shade; } surface;
layout(location = 0) out vec4 colour;
layout(location = 2) out ivec2 labels;

void main() {
    vec2 slope = vec2(dFdx(uv.x), dFdy(uv.y));
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    if (pixel == ivec2(1, 1)) discard;
    colour = vec4(surface.turn * uv, slope * surface.shade);
    labels = ids + pixel;
}
