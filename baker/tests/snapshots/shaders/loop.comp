#version 460
layout(local_size_x = 64) in;
layout(binding = 0) buffer Values { float values[]; };
void main() {
    float sum = 0;
    for (int i = 0; i < values.length(); ++i) sum += values[i];
    values[0] = sum;
}
