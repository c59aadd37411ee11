#version 450
layout(local_size_x = 4) in;
layout(set = 0, binding = 0) readonly buffer Starts { uint values[]; } starts;
layout(set = 1, binding = 2) writeonly buffer Results { uvec3 values[]; } results;

void main() {
    uint start = starts.values[gl_GlobalInvocationID.x];

    uint steps = 0;
    for (uint n = start; n != 1; steps++) n = (n & 1) == 0 ? n / 2 : 3 * n + 1;

    uint primes = 0;
    for (uint n = 2; n <= start; n++) {
        bool composite = false;
        for (uint d = 2; d * d <= n; d++) {
            if (n % d != 0) continue;
            composite = true;
            break;
        }
        if (composite) continue;
        primes++;
    }

    // Each value feeds the other, so the loop's phis must be read before either is written.
    uint a = 0, b = 1, left = start;
    do {
        uint sum = a + b;
        a = b;
        b = sum;
    } while (--left > 0);

    results.values[gl_GlobalInvocationID.x] = uvec3(steps, primes, a);
}
