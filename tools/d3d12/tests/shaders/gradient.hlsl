cbuffer Look : register(b3, space1) { float4 unused; float scale; };
cbuffer Pushed : register(b0) { float bias; };

struct Vertex { float4 position : SV_Position; float2 uv : UV; };

Vertex vs(uint index : SV_VertexID) {
    Vertex vertex;
    vertex.uv = float2(index & 2, index << 1 & 2);
    vertex.position = float4(vertex.uv * 4 - 2, 0, 2);
    return vertex;
}

float4 ps(Vertex vertex) : SV_Target {
    if (vertex.position.x < 1) discard;
    return float4(vertex.uv, vertex.position.y * scale + bias, 1 / vertex.position.w);
}
