#version 460
#extension GL_EXT_control_flow_attributes : require

// No line reads WIND, so that axis changes nothing.
struct Light { vec4 place; vec4 colour; mat4 view; };
layout(set = 0, binding = 0) uniform Scene { Light lights[12]; vec4 fog; vec4 tint; };
layout(set = 0, binding = 1) uniform sampler2D albedo;
layout(set = 0, binding = 2) uniform sampler2DArray depths;
layout(location = 0) in vec3 place;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 coordinates;
layout(location = 0) out vec4 colour;

void main() {
    vec2 at = coordinates;
#if PARALLAX
    [[unroll]] for (int i = 0; i < 6; i++) at += normal.xy * texture(albedo, at).a * 0.01;
#endif
    vec3 lit = vec3(0);
    [[unroll]] for (int i = 0; i < LIGHTS; i++) {
        float strength = max(dot(normal, normalize(lights[i].place.xyz - place)), 0);
#if SHADOWS
        vec4 seen = lights[i].view * vec4(place, 1);
        strength *= dot(step(seen.zzzz, textureGather(depths, vec3(seen.xy, i))), vec4(0.25));
#endif
        lit += strength * lights[i].colour.rgb;
    }
    colour = texture(albedo, at) * vec4(lit, 1);
#if TINT
    colour *= tint;
#endif
#if FOG
    colour.rgb = mix(fog.rgb, colour.rgb, exp(-fog.a * length(place)));
#endif
#if DITHER
    if (colour.a < fract(dot(gl_FragCoord.xy, vec2(0.75, 0.57)))) discard;
#endif
}
