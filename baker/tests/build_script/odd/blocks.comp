#version 450
layout(local_size_x = 1) in;

struct Light { vec3 colour; float range; vec2 cone; };

layout(binding = 0) uniform Camera {
    float fn;
    mat3 turn;
    float weights[2];
    Light sun;
    bool near;
    layout(row_major) mat2x3 rows;
    float eyeLevel, eye_level;
} camera;

layout(binding = 1) buffer Lights { uint count; Light all[]; } lights;
layout(binding = 2) readonly buffer Spare { vec3 spare_points[]; } spare;

layout(push_constant) uniform Push {
    layout(offset = 8) int first;
#ifdef type
    int second;
#endif
} push;

void main() {
    lights.all[push.first].range = camera.fn;
}
