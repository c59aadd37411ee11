AppendStructuredBuffer<uint> kept : register(u0);

[numthreads(1, 1, 1)]
void main() {
    for (uint n = 1; n < 8; n++) {
        if (n % 3 == 0) kept.Append(n * n);
    }
}
