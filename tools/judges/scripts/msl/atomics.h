// Atomics. Lanes meet before each, so that they take their turns in order, as lavapipe's do.
#pragma once
#include "groups.h"

namespace metal {

#if __METAL_VERSION__ >= 320
enum memory_order { memory_order_relaxed, memory_order_seq_cst };
enum thread_scope {
    thread_scope_thread, thread_scope_simdgroup, thread_scope_threadgroup, thread_scope_device
};
inline void atomic_thread_fence(mem_flags, memory_order, thread_scope = thread_scope_device) {}
#else
enum memory_order { memory_order_relaxed };
#endif

template <class T> struct atomic { T __value; atomic() = default; atomic(const atomic &) = delete; };

// Applies F(name, the new value, ...) to each operation on integers. `old` and `value` are in scope.
#define __EACH_FETCH(F, ...) \
    F(fetch_add, __sum(old, value), __VA_ARGS__) F(fetch_sub, __sum(__sum(old, ~value), decltype(old)(1)), __VA_ARGS__) \
    F(fetch_and, old & value, __VA_ARGS__) F(fetch_or, old | value, __VA_ARGS__) \
    F(fetch_xor, old ^ value, __VA_ARGS__) F(fetch_min, min(old, value), __VA_ARGS__) \
    F(fetch_max, max(old, value), __VA_ARGS__)

#define __UPDATE(name, updated, T) \
    inline T atomic_##name##_explicit(volatile atomic<T> *at, T value, memory_order) \
        __BODY(__wait(); T old = at->__value; at->__value = updated; return old)
#define __ATOMIC(T) \
    typedef atomic<T> atomic_##T; \
    __UPDATE(exchange, value, T) \
    inline T atomic_load_explicit(const volatile atomic<T> *at, memory_order) __BODY(__wait(); return at->__value) \
    inline void atomic_store_explicit(volatile atomic<T> *at, T value, memory_order) __BODY(__wait(); at->__value = value) \
    inline bool atomic_compare_exchange_weak_explicit( \
        volatile atomic<T> *at, thread T *expected, T value, memory_order, memory_order) __BODY( \
        __wait(); T old = at->__value; \
        if (__builtin_memcmp(&old, expected, sizeof(T))) return *expected = old, false; \
        return at->__value = value, true)
__ATOMIC(int) __EACH_FETCH(__UPDATE, int) __ATOMIC(uint) __EACH_FETCH(__UPDATE, uint) __ATOMIC(bool)
__ATOMIC(float) __UPDATE(fetch_add, old + value, float) __UPDATE(fetch_sub, old - value, float)

}  // namespace metal
