#version 460
layout(binding = 4) uniform sampler2D sprite;
layout(binding = 7) uniform Tint { vec4 tint; };
layout(location = 0) out vec4 colour;
void main() { colour = tint * texture(sprite, gl_FragCoord.xy); }
