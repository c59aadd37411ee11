Texture2D albedo : register(t0);
SamplerState repeat : register(s0);
float4 main(float2 uv : TEXCOORD0) : SV_Target { return albedo.Sample(repeat, uv); }
