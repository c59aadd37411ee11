#version 460
#extension GL_EXT_ray_query : require
layout(local_size_x = 2) in;
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(binding = 1) writeonly buffer Results { vec4 all[]; } results;

void main() {
    uint lane = gl_LocalInvocationIndex;
    rayQueryEXT query;
    rayQueryInitializeEXT(query, scene, 0, 0xff, vec3(-1, 0.5, -1), 0.0, vec3(0, 0, 1), 20.0);
    while (rayQueryProceedEXT(query)) {
        if (lane == 1 || rayQueryGetIntersectionInstanceIdEXT(query, false) == 1) {
            rayQueryConfirmIntersectionEXT(query);
        }
    }
    results.all[lane] = vec4(
        rayQueryGetIntersectionTEXT(query, true),
        rayQueryGetIntersectionInstanceCustomIndexEXT(query, true),
        rayQueryGetIntersectionBarycentricsEXT(query, true));
}
