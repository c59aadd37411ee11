// The environment map: the sky by longitude and latitude, with a layer for each roughness.
#ifndef ENVIRONMENT_H
#define ENVIRONMENT_H

#include "maths.h"

#define ENVIRONMENT_LAYERS 6

float2 environment_uv(float3 direction) {
    float latitude = acos(clamp(direction.y, -1.0, 1.0));
    return float2(atan2(direction.z, direction.x) / (2.0 * PI) + 0.5, latitude / PI);
}

float3 environment_direction(float2 uv) {
    float longitude = (uv.x - 0.5) * 2.0 * PI;
    float latitude = uv.y * PI;
    return float3(cos(longitude) * sin(latitude), cos(latitude), sin(longitude) * sin(latitude));
}

#endif
