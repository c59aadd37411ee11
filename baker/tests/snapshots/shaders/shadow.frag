#version 460
layout(binding = 0) uniform sampler2DShadow shadow_map;
layout(location = 0) in vec3 light_position;
layout(location = 0) out float lit;
void main() { lit = texture(shadow_map, light_position); }
