// An evening sky, painted rather than simulated. Colours are linear and may pass 1.
#ifndef SKY_GLSL
#define SKY_GLSL

float lattice_value(ivec2 cell) {
    uint bits = uint(cell.x) * 0x9E3779B1u ^ uint(cell.y) * 0x85EBCA77u;
    bits = (bits ^ bits >> 15) * 0x2C1B3C6Du;
    return float((bits ^ bits >> 13) & 0xFFFFu) / 65535.0;
}

float value_noise(vec2 point) {
    ivec2 cell = ivec2(floor(point));
    vec2 blend = smoothstep(0.0, 1.0, fract(point));
    float near = mix(lattice_value(cell), lattice_value(cell + ivec2(1, 0)), blend.x);
    float far = mix(lattice_value(cell + ivec2(0, 1)), lattice_value(cell + 1), blend.x);
    return mix(near, far, blend.y);
}

float fractal_noise(vec2 point) {
    float sum = 0.0;
    for (float weight = 0.5; weight > 0.01; weight *= 0.5) {
        sum += weight * value_noise(point);
        point = mat2(1.7, 1.1, -1.1, 1.7) * point + 7.0;
    }
    return sum;
}

vec3 clear_sky(vec3 direction, vec3 to_sun) {
    float height = max(direction.y, 0.0);
    float sunward = 0.5 + 0.5 * dot(direction, to_sun);
    vec3 horizon = mix(vec3(0.62, 0.36, 0.42), vec3(1.25, 0.48, 0.16), pow(sunward, 8.0));
    vec3 colour = mix(vec3(0.05, 0.11, 0.3), vec3(0.1, 0.24, 0.46), exp(-3.0 * height));
    colour = mix(colour, horizon, exp(-9.0 * height));
    return colour + vec3(1.0, 0.5, 0.2) * (0.35 * pow(sunward, 50.0) + pow(sunward, 700.0));
}

vec3 add_clouds(vec3 colour, vec3 direction, vec3 to_sun) {
    vec2 point = direction.xz / (max(direction.y, 0.0) + 0.09) * vec2(0.75, 1.1) + vec2(3.0, 9.0);
    float density = fractal_noise(point);
    float lit = clamp(0.45 + 4.0 * (density - fractal_noise(point + 0.15 * to_sun.xz)), 0.0, 1.0);
    float sunward = pow(0.5 + 0.5 * dot(direction, to_sun), 10.0);
    vec3 bright = mix(vec3(0.9, 0.48, 0.42), vec3(2.0, 0.9, 0.35), sunward);
    vec3 cloud = mix(vec3(0.17, 0.14, 0.25), bright, lit * lit);
    float cover = smoothstep(0.48, 0.7, density) * smoothstep(0.02, 0.12, direction.y);
    return mix(colour, cloud, 0.9 * cover);
}

vec3 add_hills(vec3 colour, vec3 direction, vec3 to_sun) {
    vec3 haze = clear_sky(normalize(vec3(direction.x, 0.02, direction.z)), to_sun);
    for (int range = 0; range < 3; range++) {
        float nearness = float(range) / 2.0;
        float ridge = fractal_noise(direction.xz * (5.0 + 2.0 * nearness) + 31.0 * nearness);
        if (direction.y < ridge * ridge * mix(0.13, 0.05, nearness)) {
            colour = mix(haze, vec3(0.07, 0.06, 0.15), mix(0.55, 0.9, nearness));
        }
    }
    return colour;
}

// All but the sun's disc, which lights surfaces directly.
vec3 sky(vec3 direction, vec3 to_sun) {
    return add_hills(add_clouds(clear_sky(direction, to_sun), direction, to_sun), direction, to_sun);
}

#endif
