// The interface between the fake driver and a module that was compiled for the host.
#pragma once

#include <stddef.h>

struct KernelHooks {
    size_t params_bytes;
    void (*call)(void *kernel, const void *params);

    // Set by the driver.
    void (*wait_at_barrier)();
    struct {
        unsigned x;
    } thread_index, block_index, block_size, block_count;
};

void run_grid(KernelHooks &hooks, void *kernel, const void *params, unsigned block_count,
              unsigned block_size);
