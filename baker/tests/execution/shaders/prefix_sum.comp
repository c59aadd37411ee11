#version 450
layout(local_size_x = 16) in;
layout(binding = 3) buffer Numbers { float values[]; } numbers;
shared float sums[16];

void main() {
    uint lane = gl_LocalInvocationID.x;
    sums[lane] = numbers.values[gl_GlobalInvocationID.x];
    for (uint reach = 1; reach < 16; reach *= 2) {
        barrier();
        float earlier = lane >= reach ? sums[lane - reach] : 0.0;
        barrier();
        sums[lane] += earlier;
    }
    numbers.values[gl_GlobalInvocationID.x] = sums[lane];
}
