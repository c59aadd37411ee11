#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Totals {
    uint sum;
    int least;
    uint greatest;
    uint bits;
    uint winners;
    uint lock;
    uint group_sums[2];
} totals;
layout(binding = 1, r32ui) uniform uimage2D histogram;
shared uint group_sum;

void main() {
    uint id = gl_GlobalInvocationID.x;
    if (gl_LocalInvocationIndex == 0) group_sum = 0;
    barrier();
    atomicAdd(group_sum, id);
    atomicAdd(totals.sum, id);
    atomicMin(totals.least, 5 - int(id));
    atomicMax(totals.greatest, id << 28);
    atomicXor(totals.bits, 3u << id);
    if (atomicCompSwap(totals.lock, 0, 9) == 0) atomicAdd(totals.winners, 1);
    imageAtomicAdd(histogram, ivec2(id % 3, 0), 1);
    barrier();
    if (gl_LocalInvocationIndex == 0) totals.group_sums[gl_WorkGroupID.x] = group_sum;
}
