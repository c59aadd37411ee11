// An ordinary Direct3D shader: one space, registers in no special order, and one sampler.

struct Paint { float4 ink; };
struct View { float2 scale; };
struct Grade { float gain; };

ConstantBuffer<Grade> grade : register(b0);
ConstantBuffer<View> view : register(b1);
ConstantBuffer<Paint> paint : register(b2);
StructuredBuffer<float> levels : register(t0);
StructuredBuffer<float4> tints : register(t1);
Texture2D stencil : register(t2);
Texture2D palette : register(t3);
Texture2D painted : register(t5);
StructuredBuffer<float2> centres : register(t6);
RWStructuredBuffer<float2> new_centres : register(u0);
[[vk::image_format("rgba8")]] RWTexture2D<float4> canvas : register(u1);
SamplerState nearest : register(s4);

[numthreads(8, 8, 1)]
void cs_main(uint3 id : SV_DispatchThreadID) {
    float blue = palette.SampleLevel(nearest, (id.xy + 0.5) / 16, 0).r;
    canvas[id.xy] = float4(levels[id.x], levels[id.y], blue, 1) * paint.ink;
    if (id.x < 2 && id.y == 0) {
        new_centres[id.x] = float2(id.x - 0.5, 0);
    }
}

struct Corner {
    float4 position : SV_Position;
    float2 uv : UV;
    nointerpolation uint tile : TILE;
};

Corner vs_main(float2 position : POSITION, float2 uv : UV, uint tile : SV_InstanceID) {
    Corner corner = {float4(position * view.scale + centres[tile], 0, 1), uv, tile};
    return corner;
}

float4 ps_main(Corner corner) : SV_Target {
    if (stencil.Load(int3(corner.uv * 2, 0)).r < 0.5) {
        discard;
    }
    float4 sum = painted.Sample(nearest, corner.uv) + palette.Sample(nearest, corner.uv);
    return sum * tints[corner.tile] * grade.gain;
}
