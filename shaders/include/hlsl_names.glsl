// Lets GLSL read the .h files, which it shares with HLSL.
#ifndef HLSL_NAMES_GLSL
#define HLSL_NAMES_GLSL

#define float2 vec2
#define float3 vec3
#define float4 vec4
#define atan2 atan
#define lerp mix
#define saturate(x) clamp(x, 0.0, 1.0)

#endif
