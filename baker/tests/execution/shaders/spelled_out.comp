#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_scalar_block_layout : require
layout(local_size_x = 1) in;
layout(binding = 0, scalar) uniform Given { int i[5]; float f[5]; } given;
layout(binding = 1) buffer Results {
    int products[4];
    int fields[5];
    int8_t bytes[4];
    float floats[9];
    float total;
    uint words[3];
    float rounded[5];
} results;

void main() {
    int big = given.i[0], negative = given.i[1], four = given.i[2], zero = given.i[3];
    imulExtended(big, negative, results.products[0], results.products[1]);
    uint high, low;
    umulExtended(big, negative, high, low);
    results.products[2] = int(high);
    uaddCarry(negative, big, high);
    results.products[3] = int(high);

    results.fields = int[](
        bitfieldExtract(negative, four, four), bitfieldExtract(negative, four, zero),
        bitfieldInsert(negative, four, zero, 8 * four), findMSB(negative), given.i[four]);

    int8_t byte = int8_t(negative);
    results.bytes = int8_t[](byte / int8_t(four), byte >> 2, byte * byte, max(byte, int8_t(four)));

    int exponent;
    float significand = frexp(given.f[0], exponent);
    vec4 unpacked = unpackSnorm4x8(packSnorm4x8(vec4(given.f[1], given.f[0], 0, 0)));
    results.floats = float[](
        significand, exponent, ldexp(given.f[0], -four), atan(given.f[1], given.f[1]),
        atan(given.f[0], given.f[2]), asinh(given.f[1]), unpacked.x, unpacked.y, given.f[four]);

    double d = -given.f[4];
    results.rounded = float[](
        float(floor(d)), float(ceil(d)), float(trunc(-d)), float(roundEven(d)), float(mod(d, 2.0)));

    results.total = given.f[0];
    atomicAdd(results.total, given.f[1]);
    results.words = uint[](
        packHalf2x16(vec2(given.f[1], given.f[0])), uint(int64_t(negative) * big >> 32 == -71),
        unpackDouble2x32(double(given.f[0])).y);
}
