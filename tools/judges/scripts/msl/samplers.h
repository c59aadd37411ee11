// Samplers, and the options of a sample.
#pragma once
#include "vectors.h"

namespace metal {

enum class coord { normalized };
enum class filter { nearest, linear };
enum class min_filter { nearest, linear };
enum class mag_filter { nearest, linear };
enum class mip_filter { none, nearest, linear };
enum class border_color { transparent_black, opaque_black, opaque_white };
enum class compare_func { never, less, equal, less_equal, greater, not_equal, greater_equal, always };
#define __ADDRESS(name) enum class name { clamp_to_edge, repeat, mirrored_repeat, clamp_to_border };
__ADDRESS(address) __ADDRESS(s_address) __ADDRESS(t_address) __ADDRESS(r_address)
struct max_anisotropy { constexpr explicit max_anisotropy(int) {} };

// A sampler from the host is a handle. One in the code has the highest bit, and its state in nibbles.
struct sampler {
    ulong __handle = 1ul << 63;

    template <class... A, __IF((... && __one_of<A, coord, filter, min_filter, mag_filter, mip_filter,
        border_color, compare_func, address, s_address, t_address, r_address, max_anisotropy>))>
    constexpr explicit sampler(A... state) { ((__handle |= __nibbles(state)), ...); }

#define __NIBBLES(State, at) static constexpr ulong __nibbles(State state) { return ulong(state) * at; }
    __NIBBLES(mag_filter, 0x1) __NIBBLES(min_filter, 0x10) __NIBBLES(filter, 0x11) __NIBBLES(mip_filter, 0x100)
    __NIBBLES(s_address, 0x1000) __NIBBLES(t_address, 0x10000) __NIBBLES(r_address, 0x100000)
    __NIBBLES(address, 0x111000) __NIBBLES(compare_func, 0x1000000) __NIBBLES(border_color, 0x10000000)
    __NIBBLES(coord, 0)
    static constexpr ulong __nibbles(max_anisotropy) { return 0; }
};

struct bias { float __lod; explicit bias(float lod) : __lod(lod) {} };
struct level { float __lod; explicit level(float lod) : __lod(lod) {} };
struct min_lod_clamp { float __lod; explicit min_lod_clamp(float lod) : __lod(lod) {} };
template <class V, int Shape> struct __gradients { V __x, __y; __gradients(V x, V y) : __x(x), __y(y) {} };
typedef __gradients<float2, 0> gradient2d;
typedef __gradients<float3, 1> gradient3d;
typedef __gradients<float3, 2> gradientcube;

}  // namespace metal
