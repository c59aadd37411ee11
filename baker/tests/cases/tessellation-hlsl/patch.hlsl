struct Vertex { float4 position : SV_Position; float4 unread : UNREAD; uint2 ids : IDS; float2x3 frame : FRAME; };
struct Point { float4 position : SV_Position; uint2 ids : IDS; float2x2 turn : TURN; };
struct Constants { float edges[3] : SV_TessFactor; float inside : SV_InsideTessFactor; uint2 sum : SUM; };
struct Result { float4 position : SV_Position; nointerpolation uint4 ids : IDS; float4 values : VALUES; };

cbuffer Levels : register(b0) { float4 levels; };

[shader("vertex")]
Vertex vs(float4 place : PLACE, uint vertex : SV_VertexID, uint instance : SV_InstanceID) {
    Vertex result = { place, (float4)-1, uint2(vertex, instance), float2x3(1, 2, 3, 4, 5, vertex) };
    return result;
}

Constants constants(const OutputPatch<Point, 3> points, uint primitive : SV_PrimitiveID) {
    Constants result = { levels.x, levels.y, levels.z, levels.w,
        uint2(points[0].ids.x + points[1].ids.x + points[2].ids.x, primitive) };
    return result;
}

[shader("hull")] [domain("tri")] [partitioning("fractional_odd")] [outputtopology("triangle_ccw")]
[outputcontrolpoints(3)] [patchconstantfunc("constants")] [maxtessfactor(5)]
Point hs(InputPatch<Vertex, 3> vertices, uint at : SV_OutputControlPointID) {
    float corner = vertices[at].frame._23 + vertices[at].frame._12;
    Point result = { vertices[at].position, vertices[at].ids, float2x2(-1, corner, -2, -3) };
    return result;
}

[shader("domain")] [domain("tri")]
Result ds(Constants patch, const OutputPatch<Point, 3> points, float3 at : SV_DomainLocation) {
    Result result = {
        points[0].position * at.x + points[1].position * at.y + points[2].position * at.z,
        uint4(points[2].ids, patch.sum), float4(points[1].turn._12, patch.edges[0], patch.edges[2], patch.inside) };
    return result;
}
