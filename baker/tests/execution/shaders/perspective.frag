#version 450
layout(location = 0) in float corrected;
layout(location = 1) noperspective in float straight;
layout(location = 0) out vec3 colour;

void main() {
    colour = vec3(corrected, straight, gl_FragCoord.w);
    gl_FragDepth = 0.5 * gl_FragCoord.z;
}
