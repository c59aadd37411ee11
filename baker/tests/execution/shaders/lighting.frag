#version 450
struct Light { vec3 direction; float strength; };
layout(set = 0, binding = 0) uniform Scene { int count; Light lights[3]; } scene;
layout(set = 1, binding = 0) uniform sampler2D albedo;
layout(input_attachment_index = 1, set = 2, binding = 0) uniform subpassInput glow;
layout(location = 0) in vec2 uv;
layout(location = 1) in vec3 normal;
layout(location = 0) out float brightness;

void main() {
    float light = 0.0;
    for (int i = 0; i < scene.count; i++)
        light += scene.lights[i].strength * max(dot(normalize(normal), scene.lights[i].direction), 0.0);
    brightness = light * texture(albedo, uv).r + subpassLoad(glow).r;
}
