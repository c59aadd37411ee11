Texture2D albedo : register(t3, space1);
SamplerState linear_clamp : register(s0);
float4 main(float2 uv : TEXCOORD0) : SV_Target { return albedo.Sample(linear_clamp, uv); }
