#version 460
// Turns the scene, drawn at twice the size, into colours for a display.

layout(push_constant) uniform Grade {
    float exposure;
    float glow;
    float vignette;
} grade;

layout(set = 0, binding = 0) uniform sampler2D scene;
layout(set = 0, binding = 1) uniform sampler2D bloom;

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

// An S-shaped curve from 0 to 1. Bright colours spill into the other channels, as on film.
vec3 film(vec3 light) {
    vec3 response = pow(max(mix(light, vec3(dot(light, vec3(1.0 / 3.0))), 0.04), 1e-6), vec3(1.35));
    return response / (response + 0.42);
}

void main() {
    vec3 glow = grade.glow * texture(bloom, uv).rgb;
    float exposure = grade.exposure * (1.0 - grade.vignette * dot(uv - 0.5, uv - 0.5));

    // Averaging after the curve keeps bright edges smooth.
    vec3 sum = vec3(0.0);
    for (int corner = 0; corner < 4; corner++) {
        ivec2 texel = 2 * ivec2(gl_FragCoord.xy) + ivec2(corner & 1, corner >> 1);
        sum += film(exposure * (texelFetch(scene, texel, 0).rgb + glow));
    }
    colour = vec4(sum / 4.0, 1.0);
}
