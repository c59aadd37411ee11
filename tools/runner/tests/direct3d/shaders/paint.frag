#version 450
layout(location = 0) in vec2 uv;
layout(location = 2, component = 1) flat in int level;
layout(location = 0) out vec4 colour;
layout(binding = 0) uniform Material { float tint; };
layout(binding = 1) uniform sampler2D albedo;
layout(binding = 2) uniform sampler2D grain;

void main() {
    colour = vec4(tint * texture(albedo, uv).r, texture(grain, uv + vec2(1, 0)).r, level, gl_FragCoord.y);
}
