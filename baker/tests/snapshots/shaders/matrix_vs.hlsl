cbuffer Object : register(b0) { row_major float3x4 world; };
float4 main(float4 position : POSITION) : SV_Position { return float4(mul(world, position), 1); }
