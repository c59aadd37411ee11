#version 450
layout(location = 7) flat in int nobody_writes;
layout(location = 0) out int value;

void main() {
    value = nobody_writes;
}
