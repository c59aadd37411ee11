#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Numbers { int values[]; } numbers;

int classify(int n) {
    int sum = 0;
    switch (n) {
    case -2: return 1000;
    case 0: sum += 1;
    case 1: sum += 10; break;
    case 2:
    case 3:
        for (int i = 0; i < 9; i++) {
            switch (i) {
            case 1: continue;
            case 2: sum += 20; break;
            default: sum += 1;
            }
            if (i == n) return sum + 100;
        }
        break;
    default: sum = -n;
    case 7: sum *= 2;
    }
    return sum;
}

void main() {
    numbers.values[gl_LocalInvocationIndex] = classify(numbers.values[gl_LocalInvocationIndex]);
}
