#version 450
layout(set = 1, binding = 3) uniform Look { vec4 unused; float scale; };
layout(push_constant) uniform Pushed { float bias; };
layout(location = 2) in vec2 uv;
layout(location = 0) out vec4 colour;

void main() {
    if (gl_FragCoord.x < 1) discard;
    colour = vec4(uv, gl_FragCoord.y * scale + bias, gl_FragCoord.w);
}
