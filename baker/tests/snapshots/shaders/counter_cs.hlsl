AppendStructuredBuffer<uint> visible : register(u0);
[numthreads(64, 1, 1)]
void main(uint id : SV_DispatchThreadID) { visible.Append(id); }
