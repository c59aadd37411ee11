#version 460
#extension GL_EXT_ray_tracing : require
struct Payload { vec2 weights; int ids; float distance; };
layout(location = 0) rayPayloadInEXT Payload payload;
layout(shaderRecordEXT) buffer Record { int base; float scale; } record;
hitAttributeEXT vec2 weights;

void main() {
    payload.weights += weights;
    payload.ids += record.base + 100 * gl_InstanceCustomIndexEXT + 10 * gl_GeometryIndexEXT;
    payload.ids += gl_PrimitiveID + 10000 * gl_InstanceID;
    payload.distance += gl_HitTEXT * record.scale;
}
