#version 460
#extension GL_EXT_ray_tracing : require
struct Payload { vec3 end; bool shadowed; };
layout(location = 0) rayPayloadInEXT Payload payload;

void main() {
    payload.end = gl_WorldRayOriginEXT + gl_WorldRayDirectionEXT * gl_RayTmaxEXT;
    payload.shadowed = !payload.shadowed;
}
