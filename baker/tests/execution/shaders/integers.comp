#version 450
layout(local_size_x = 1) in;
layout(binding = 0) uniform Given { int negative; uint pattern; float fraction; } given;
layout(binding = 1) writeonly buffer Results { int signed_ones[6]; uint unsigned_ones[6]; } results;

void main() {
    int n = given.negative;
    uint p = given.pattern;
    results.signed_ones = int[](
        n / 4, n >> 2, findMSB(n), bitfieldExtract(int(p), 4, 4), int(given.fraction), clamp(n, -5, 5));
    results.unsigned_ones = uint[](
        uint(n) >> 28, uint(bitCount(p)), bitfieldReverse(p), bitfieldInsert(p, 5u, 8, 4),
        packHalf2x16(vec2(1.0, given.fraction)), floatBitsToUint(given.fraction));
}
