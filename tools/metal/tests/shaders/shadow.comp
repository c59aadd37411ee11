#version 460
#extension GL_EXT_ray_query : require
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(binding = 1) buffer Hits { float distances[]; };

void main() {
    rayQueryEXT query;
    rayQueryInitializeEXT(query, scene, gl_RayFlagsOpaqueEXT, 255, vec3(gl_GlobalInvocationID), 0, vec3(0, 0, 1), 9);
    while (rayQueryProceedEXT(query)) {}
    distances[distances.length() - 1] = rayQueryGetIntersectionTEXT(query, true);
}
