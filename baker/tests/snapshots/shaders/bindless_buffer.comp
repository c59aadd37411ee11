#version 460
layout(local_size_x = 1) in;
struct Particle { vec3 position; float age; };
layout(binding = 2) buffer Particles { Particle particles[]; };
void main() { particles[gl_WorkGroupID.x].age += particles[0].position.y; }
