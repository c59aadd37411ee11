struct Particle {
    float3 position;
    uint age;
    float2 spin;
};

cbuffer Step : register(b0) {
    float time;
    float3 wind;
    row_major float2x3 project;
    float2x2 turn;
};
StructuredBuffer<Particle> before : register(t0);
RWStructuredBuffer<Particle> after : register(u0);

[numthreads(2, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
    Particle particle = before[id.x];
    particle.position += wind * time;
    particle.age += 1;
    particle.spin = mul(project, particle.position) + mul(particle.spin, turn);
    after[id.x ^ 1] = particle;
}
