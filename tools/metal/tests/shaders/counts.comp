#version 460
layout(binding = 0, r32ui) coherent uniform uimage2D counts;
layout(binding = 1) coherent buffer Totals { mat2 frame; uint total; };

void main() {
    total = imageAtomicAdd(counts, ivec2(frame[0]), 1);
    memoryBarrier();
}
