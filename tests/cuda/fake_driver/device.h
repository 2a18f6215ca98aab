// What CUDA gives a kernel, for a host compiler.
#pragma once

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include <new>
#include <type_traits>

#include "grid.h"

#define __global__
#define __grid_constant__
#define __launch_bounds__(thread_count)
#define __shared__ static
#define threadIdx fake_hooks.thread_index
#define blockIdx fake_hooks.block_index
#define blockDim fake_hooks.block_size
#define gridDim fake_hooks.block_count
#define __syncthreads fake_hooks.wait_at_barrier

extern "C" KernelHooks fake_hooks;

// Defines the hooks. It follows a file of kernels.
#define FAKE_MODULE(Params)                                                                        \
    KernelHooks fake_hooks = {sizeof(Params), [](void *kernel, const void *params) {               \
                                  ((void (*)(Params))kernel)(*(const Params *)params);             \
                              }};

static uint64_t __umul64hi(uint64_t a, uint64_t b) { return __uint128_t(a) * b >> 64; }

// Threads switch only at a barrier, so these need not be atomic.
template <class T> static T atomicAdd(T *address, T value) { return (*address += value) - value; }

static uint32_t atomicExch(uint32_t *address, uint32_t value)
{
    const uint32_t previous = *address;
    return *address = value, previous;
}

static uint32_t atomicCAS(uint32_t *address, uint32_t expected, uint32_t value)
{
    return *address == expected ? atomicExch(address, value) : *address;
}
