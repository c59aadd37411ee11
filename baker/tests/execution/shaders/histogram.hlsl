ByteAddressBuffer words : register(t2);
RWByteAddressBuffer counts : register(u1);
RWTexture2D<float2> extremes : register(u3);
groupshared uint bins[4];

[numthreads(4, 1, 1)]
void main(uint lane : SV_GroupIndex, uint3 id : SV_DispatchThreadID) {
    bins[lane] = 0;
    GroupMemoryBarrierWithGroupSync();
    uint2 pair = words.Load2(8 * id.x);
    InterlockedAdd(bins[pair.x % 4], 1);
    InterlockedAdd(bins[pair.y % 4], 1);
    GroupMemoryBarrierWithGroupSync();
    counts.InterlockedAdd(4 * lane, bins[lane]);
    extremes[uint2(id.x, 0)] = float2(min(pair.x, pair.y), max(pair.x, pair.y));
}
