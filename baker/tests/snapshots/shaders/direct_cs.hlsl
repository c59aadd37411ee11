RWStructuredBuffer<float2> points : register(u0);
[numthreads(1, 1, 1)]
void main() { points[0] = points[1].yx; }
