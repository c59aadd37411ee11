#version 460
layout(location = 0) in float alpha;
layout(location = 0) out vec4 colour;
void main() {
    if (alpha < 0.5) discard;
    colour = vec4(dFdx(alpha));
}
