#version 460
layout(set = 0, binding = 0) uniform Material { vec4 tint; };
layout(set = 0, binding = 1) uniform sampler2D albedo;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;
void main() { colour = tint * texture(albedo, uv); }
