// In another order than the GLSL's block: the program takes the offsets from the reflection.
cbuffer Quad : register(b0) {
    float2 centre;
    float size;
    float4 tint;
};

Texture2D tiles : register(t0);
SamplerState nearest : register(s0);

struct Varyings {
    float4 position : SV_Position;
    float2 uv : TEXCOORD0;
};

Varyings vs_main(float2 corner : POSITION) {
    Varyings result;
    result.position = float4(centre + corner * size, 0, 1);
    result.uv = float2(corner.x, -corner.y) * 0.5 + 0.5;
    return result;
}

float4 ps_main(Varyings input) : SV_Target {
    return tiles.Sample(nearest, input.uv) * tint;
}
