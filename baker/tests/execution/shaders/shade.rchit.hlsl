struct Payload { float2 weights; int ids; float distance; };
struct Record { int base; float scale; };
[[vk::shader_record_ext]] ConstantBuffer<Record> record;

[shader("closesthit")]
void main(inout Payload payload, BuiltInTriangleIntersectionAttributes hit) {
    payload.weights += hit.barycentrics;
    payload.ids += record.base + 100 * InstanceID() + 10 * GeometryIndex();
    payload.ids += PrimitiveIndex() + 10000 * InstanceIndex();
    payload.distance += RayTCurrent() * record.scale;
}
