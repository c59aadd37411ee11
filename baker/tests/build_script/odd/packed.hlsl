struct Inner { float a[2]; };

// Direct3D starts `z`, `after` and `last` in the padding of the member before.
cbuffer Tight : register(b0) {
    row_major float4x3 m;
    float z;
    float2 pairs[3];
    float after;
    Inner inner;
    float last;
};

struct Wide { double d; float f; };
cbuffer Unaligned : register(b1) { Wide wide; };

RWStructuredBuffer<float3> results : register(u0);

[numthreads(1, 1, 1)] void main() { results[0] = z + wide.f; }
[numthreads(1, 1, 1)] void Default() { results[0] = 1; }
