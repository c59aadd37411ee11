#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_clustered : require
layout(local_size_x = 4) in;
layout(binding = 0) buffer Lanes { int lanes[4][5]; };

void main() {
    uint lane = gl_SubgroupInvocationID;
    int x = int[](5, -2, 7, -4)[lane];
    uvec4 positive = subgroupBallot(x > 0);
    lanes[lane] = int[](
        subgroupInclusiveMin(x), subgroupClusteredAdd(x, 2), subgroupExclusiveAdd(x),
        int(subgroupBallotInclusiveBitCount(positive)),
        int(subgroupBallotFindMSB(positive) + gl_SubgroupLtMask.x + gl_SubgroupID));
}
