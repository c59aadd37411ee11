struct Output {
    float4 position : SV_Position;
    float3 normal : NORMAL;
    float2 uv : TEXCOORD0;
};
Output main(float3 position : POSITION, uint vertex : SV_VertexID) {
    Output output = { float4(position, 1), position, float2(vertex, 0) };
    return output;
}
