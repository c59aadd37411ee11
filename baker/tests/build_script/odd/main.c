#include "bake.h"
#include "odd.h"

#include <string.h>

static char asked[256];

// Stands in for the loader, to show what the generated functions ask of it.
BakeStatus bake_library_find(const BakeLibrary *library, const char *name, const char *entry,
                             const BakeChoice *variant, size_t count, BakeTarget target,
                             BakeShader **shader) {
    strcat(strcat(strcpy(asked, name), ":"), entry);
    for (size_t i = 0; i < count; i++) {
        strcat(strcat(strcat(strcat(asked, " "), variant[i].axis), "="), variant[i].value);
    }
    return library || shader || target != BAKE_MSL ? BAKE_BAD_ARGUMENT : BAKE_OK;
}

BakeStatus bake_library_request(const BakeLibrary *library, const char *name, const char *entry,
                                const BakeChoice *variant, size_t count, BakeTarget target,
                                BakeShader **shader) {
    bake_library_find(library, name, entry, variant, count, target, shader);
    strcat(asked, " requested");
    return BAKE_OK;
}

BakeStatus bake_library_wait(BakeLibrary *library, const char *name, const char *entry,
                             const BakeChoice *variant, size_t count, BakeTarget target,
                             uint32_t milliseconds, BakeShader **shader) {
    bake_library_find(library, name, entry, variant, count, target, shader);
    return milliseconds == 7 ? BAKE_TIMED_OUT : BAKE_OK;
}

int main(void) {
    odd_blocks_Main key = odd_blocks_Main_default();
    key.type = true;
    key.class_ = odd_blocks_Class_N0_5;
    assert(odd_blocks_Main_find(NULL, key, BAKE_MSL, NULL) == BAKE_OK);
    assert(!strcmp(asked, "blocks:main type=1 QUALITY=LOW class=0.5 ON=1"));
    odd_blocks_Main_request(NULL, key, BAKE_MSL, NULL);
    assert(!strcmp(asked, "blocks:main type=1 QUALITY=LOW class=0.5 ON=1 requested"));
    assert(odd_packed_Default_wait(NULL, BAKE_MSL, 7, NULL) == BAKE_TIMED_OUT);
    odd_n1_x_error_Main_find(NULL, odd_n1_x_error_Main_default(), BAKE_MSL, NULL);
    assert(!strcmp(asked, "1 \"\303\251\" \\ */ ?\?/ {x} #error:main TEXT=\"a b\""));
    odd_packed_Default_find(NULL, BAKE_MSL, NULL);
    assert(!strcmp(asked, "packed:Default"));

    assert(odd_self_CAMERA == 3 && odd_self_SPARE == 7);
    assert(offsetof(odd_blocks_Camera, near_) == 128 && sizeof(odd_blocks_Camera) == 200);
    assert(odd_blocks_LIGHTS_ITEMS_OFFSET == 16 && sizeof(odd_blocks_LightsItem) == 32);
    assert(offsetof(odd_packed_Tight, z) == 60 && offsetof(odd_packed_Tight, last) == 132);
    assert(sizeof(odd_packed_Wide) == 12 && sizeof(odd_packed_ResultsItem) == 12);
    return 0;
}
