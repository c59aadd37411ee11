#version 460
layout(binding = 0) uniform Light { vec4 radiance; };
layout(binding = 1) uniform samplerCube sky;
layout(location = 0) out vec4 colour;
void main() { colour = radiance * texture(sky, gl_FragCoord.xyz); }
