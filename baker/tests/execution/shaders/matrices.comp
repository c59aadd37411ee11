#version 450
layout(local_size_x = 1) in;
layout(binding = 0) uniform Given {
    mat3 square;
    layout(row_major) mat3x2 wide;
    vec3 point;
    int column;
} given;
layout(binding = 1) buffer Results {
    vec3 moved;
    float volume;
    vec2 picked;
    layout(row_major) mat3x2 product;
    mat3 inverted;
    mat2x3 flipped;
} results;

void main() {
    results.moved = given.square * given.point;
    results.volume = determinant(given.square);
    results.picked = given.wide[given.column];
    results.product = given.wide * given.square;
    results.inverted = inverse(given.square);
    results.flipped = transpose(given.wide);
}
