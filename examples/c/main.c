// Loads a shader from an archive, mounts a patch, and loads it again.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bake.h"
#include "shaders.h"

static void check(BakeStatus status) {
    if (status != BAKE_OK) {
        fprintf(stderr, "error: %s\n", bake_error());
        exit(EXIT_FAILURE);
    }
}

static BakeShader *load(const BakeLibrary *library) {
    shaders_tint_Main key = shaders_tint_Main_default();
    key.faded = true;
    BakeShader *shader;
    check(shaders_tint_Main_find(library, key, BAKE_SPIRV, &shader));
    printf("%s has %zu bytes\n", bake_shader_entry_point(shader), bake_shader_size(shader));
    return shader;
}

int main(int count, char **arguments) {
    if (count != 3) {
        fprintf(stderr, "usage: %s ARCHIVE PATCH\n", arguments[0]);
        return EXIT_FAILURE;
    }
    BakeLibrary *library;
    check(bake_library_open(arguments[1], &library));

    const BakeOutput *outputs;
    size_t output_count;
    check(bake_library_outputs(library, &outputs, &output_count));
    printf("%zu outputs, the first of %s\n", output_count, outputs[0].name);

    BakeShader *shipped = load(library);
    check(bake_library_mount(library, arguments[2]));
    BakeShader *patched = load(library);

    BakeShader *missing;
    BakeStatus status = bake_library_find(library, "tnit", "main", NULL, 0, BAKE_SPIRV, &missing);
    printf("a slip gives: %s\n", bake_error());
    bake_library_close(library);

    const BakeReflection *reflection = bake_shader_reflection(patched);
    const BakeResource *picture = &reflection->resources[0];
    printf("%s is at set %u, binding %u\n", picture->name, picture->place.group, picture->place.index);

    bool is_right = status == BAKE_NOT_FOUND && output_count == 6 && picture->place.index == 2 &&
                    reflection->push_constant_size == sizeof(shaders_tint_Tint) &&
                    memcmp(bake_shader_hash(shipped), bake_shader_hash(patched), 32) != 0;
    bake_shader_free(shipped);
    bake_shader_free(patched);
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
