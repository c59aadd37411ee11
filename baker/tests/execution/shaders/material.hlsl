struct Push { uint mode; float gain; };
[[vk::push_constant]] ConstantBuffer<Push> push : register(b1);
Texture2D<float> maps[2] : register(t0);
SamplerState clamped : register(s0);
SamplerState repeated : register(s1);

struct Targets {
    float2 sampled : SV_Target0;
    uint2 labels : SV_Target1;
};

Targets main(float4 position : SV_Position, float2 uv : TEXCOORD3, nointerpolation uint id : MATERIAL) {
    Targets targets;
    float2 beyond = uv + float2(1, 0);
    targets.sampled = float2(maps[0].Sample(clamped, beyond), maps[1].Sample(repeated, beyond));
    switch (push.mode) {
    case 1: targets.sampled *= push.gain; break;
    case 2: targets.sampled += push.gain; break;
    default: targets.sampled = 0; break;
    }
    targets.labels = uint2(id, position.x);
    return targets;
}
