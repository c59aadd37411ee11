cbuffer Packed : register(b0) {
    float weights[2];
    float bias;
};
RWByteAddressBuffer result : register(u0);
[numthreads(1, 1, 1)]
void main() { result.Store(0, asuint(weights[1] + bias)); }
