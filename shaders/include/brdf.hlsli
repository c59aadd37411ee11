// A microfacet surface: GGX's distribution, Smith's masking and Schlick's Fresnel term.
#ifndef BRDF_HLSLI
#define BRDF_HLSLI

#include "maths.h"

struct Surface {
    float3 normal;
    float3 diffuse;
    float3 reflectance;
    float roughness;
};

float3 fresnel(float3 head_on, float3 grazing, float cosine) {
    return lerp(head_on, grazing, pow(saturate(1.0 - cosine), 5.0));
}

// The share of a distant light that leaves towards the eye.
float3 reflect_light(Surface surface, float3 to_eye, float3 to_light) {
    float3 halfway = normalize(to_eye + to_light);
    float n_l = saturate(dot(surface.normal, to_light));
    float n_v = max(dot(surface.normal, to_eye), 1e-3);
    float n_h = saturate(dot(surface.normal, halfway));

    float alpha = surface.roughness * surface.roughness;
    float spread = alpha / (1.0 + n_h * n_h * (alpha * alpha - 1.0));
    float distribution = spread * spread / PI;
    float visibility = 0.5 / lerp(2.0 * n_l * n_v, n_l + n_v, alpha);
    float3 specular = fresnel(surface.reflectance, float3(1.0, 1.0, 1.0), dot(to_eye, halfway));
    return (surface.diffuse / PI + specular * distribution * visibility) * n_l;
}

// The share of its surroundings that a surface mirrors.
float3 reflect_surroundings(Surface surface, float3 to_eye) {
    float3 grazing = max(surface.reflectance, 1.0 - surface.roughness);
    return fresnel(surface.reflectance, grazing, dot(surface.normal, to_eye));
}

#endif
