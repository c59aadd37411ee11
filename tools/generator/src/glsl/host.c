// Direct3D's operations as the generated programs use them, and a main that runs each thread.
// Its arguments are how many results to print, and then four words for each thread.

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __APPLE__
#define DXIL(name) __asm__("_dx.op." name)
#else
#define DXIL(name) __asm__("dx.op." name)
#endif

enum { THREADS = 16, MOST_RESULTS = 1 << 16 };

// A load takes a fifth word, as its status.
uint32_t given[THREADS * 4 + 1];
static uint32_t results[MOST_RESULTS], thread;

void shader(void);
uint32_t thread_id(void) DXIL("flattenedThreadIdInGroup.i32");
void *create_handle(void) DXIL("createHandleFromBinding");
void *annotate_handle(void) DXIL("annotateHandle");
void store(int op, void *handle, uint32_t offset, int unused, uint32_t word) DXIL("rawBufferStore.i32");
float unary_float(int op, float x) DXIL("unary.f32");
float binary_float(int op, float x, float y) DXIL("binary.f32");
float dot2(int op, float ax, float ay, float bx, float by) DXIL("dot2.f32");
uint32_t reverse_bits(int op, uint32_t x) DXIL("unary.i32");
int count_bits(int op, uint32_t x) DXIL("unaryBits.i32");
uint32_t binary_integer(int op, uint32_t x, uint32_t y) DXIL("binary.i32");
uint32_t extract_bits(int op, uint32_t width, uint32_t offset, uint32_t x) DXIL("tertiary.i32");
uint32_t insert_bits(int op, uint32_t width, uint32_t offset, uint32_t bits, uint32_t x) DXIL("quaternary.i32");

static void require(int is_known, int op) {
    if (!is_known) {
        fprintf(stderr, "the host lacks operation %d\n", op);
        exit(1);
    }
}

uint32_t thread_id(void) { return thread; }

// One buffer is only read and the other only written, so a handle says nothing.
void *create_handle(void) { return NULL; }
void *annotate_handle(void) { return NULL; }

void store(int op, void *handle, uint32_t offset, int unused, uint32_t word) {
    (void)handle, (void)unused;
    require(offset / 4 < MOST_RESULTS, op);
    results[offset / 4] = word;
}

float unary_float(int op, float x) {
    switch (op) {
    case 6: return fabsf(x);
    case 7: return fminf(fmaxf(x, 0), 1);
    case 22: return x - floorf(x);
    case 26: return nearbyintf(x);
    case 27: return floorf(x);
    case 28: return ceilf(x);
    default: require(op == 29, op); return truncf(x);
    }
}

float binary_float(int op, float x, float y) {
    require(op == 35 || op == 36, op);
    return op == 35 ? fmaxf(x, y) : fminf(x, y);
}

float dot2(int op, float ax, float ay, float bx, float by) {
    require(op == 54, op);
    return ax * bx + ay * by;
}

uint32_t reverse_bits(int op, uint32_t x) {
    require(op == 30, op);
    return __builtin_bitreverse32(x);
}

// The highest bit's place is counted from the top.
int count_bits(int op, uint32_t x) {
    switch (op) {
    case 31: return __builtin_popcount(x);
    case 32: return x ? __builtin_ctz(x) : -1;
    case 33: return x ? __builtin_clz(x) : -1;
    default: require(op == 34, op); return count_bits(33, x >> 31 ? ~x : x);
    }
}

uint32_t binary_integer(int op, uint32_t x, uint32_t y) {
    switch (op) {
    case 37: return (int32_t)x > (int32_t)y ? x : y;
    case 38: return (int32_t)x < (int32_t)y ? x : y;
    case 39: return x > y ? x : y;
    default: require(op == 40, op); return x < y ? x : y;
    }
}

uint32_t extract_bits(int op, uint32_t width, uint32_t offset, uint32_t x) {
    require(op == 51 || op == 52, op);
    width &= 31, offset &= 31;
    if (width == 0) return 0;
    uint32_t above = width + offset < 32 ? 32 - width - offset : 0;
    return op == 51 ? (uint32_t)((int32_t)(x << above) >> (above + offset)) : x << above >> (above + offset);
}

uint32_t insert_bits(int op, uint32_t width, uint32_t offset, uint32_t bits, uint32_t x) {
    require(op == 53, op);
    uint32_t mask = ((1u << (width & 31)) - 1) << (offset & 31);
    return (bits << (offset & 31) & mask) | (x & ~mask);
}

int main(int count, char **arguments) {
    if (count != 2 + THREADS * 4) return 2;
    for (int at = 0; at < THREADS * 4; at++) given[at] = (uint32_t)strtoul(arguments[2 + at], NULL, 10);
    for (thread = 0; thread < THREADS; thread++) shader();
    for (int at = 0; at < atoi(arguments[1]) && at < MOST_RESULTS; at++) printf("%u\n", results[at]);
    return 0;
}
