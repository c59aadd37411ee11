struct Material {
    float3 tint;
    float tiling;
};

ConstantBuffer<Material> material : register(b0, space1);
Texture2D albedo_map : register(t0, space1);
SamplerState material_sampler : register(s0, space1);

struct Corner {
    float4 position : SV_Position;
    float2 uv : TEXCOORD0;
};

// One triangle covers the viewport.
[shader("vertex")]
Corner vs_main(uint vertex : SV_VertexID) {
    Corner corner;
    corner.uv = 2.0 * float2(vertex & 1, vertex >> 1);
    corner.position = float4(2.0 * corner.uv.x - 1.0, 1.0 - 2.0 * corner.uv.y, 0.0, 1.0);
    return corner;
}

[shader("pixel")]
float4 ps_main(Corner corner) : SV_Target {
    return float4(material.tint * albedo_map.Sample(material_sampler, corner.uv * material.tiling).rgb, 1.0);
}
