#version 450
layout(local_size_x = 1) in;
layout(constant_id = 4) const int SCALE = 3;
layout(push_constant) uniform Push { float bias; vec3 steps; int picks[3]; } push;
layout(binding = 0) writeonly buffer Results { vec2 values[]; } results;

void main() {
    uint group = gl_WorkGroupID.y;
    results.values[group] = vec2(push.bias + SCALE * push.steps[push.picks[group]], gl_NumWorkGroups.y);
}
