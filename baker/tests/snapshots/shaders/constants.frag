#version 460
layout(constant_id = 0) const bool FOG = false;
layout(constant_id = 1) const float DENSITY = 0.25;
layout(location = 0) out float colour;
void main() { colour = FOG ? DENSITY * gl_FragCoord.z : 1.0; }
