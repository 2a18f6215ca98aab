// Runs the threads of a grid one at a time, in a shuffled order so that none can be relied on.
// If a kernel has barriers, each thread of a block is a coroutine that yields at them.
#include "grid.h"

#include <ucontext.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr uint64_t PRIME = 2654435761;
constexpr size_t MAX_BLOCK_SIZE = 1024, STACK_BYTES = 1 << 16;

// The driver's mutex guards these.
ucontext_t scheduler, threads[MAX_BLOCK_SIZE];
alignas(16) char stacks[MAX_BLOCK_SIZE][STACK_BYTES];
KernelHooks *hooks;
void *kernel;
const void *params;
bool is_at_barrier;

[[noreturn]] void fail_divergent_barrier()
{
    fputs("fake driver: not every thread of a block reached a barrier\n", stderr), abort();
}

void wait_at_barrier()
{
    is_at_barrier = true;
    swapcontext(&threads[hooks->thread_index.x], &scheduler);
}

// Runs a thread to its next barrier, and returns false if it finishes instead.
bool resume_thread(unsigned index, bool is_new)
{
    ucontext_t &thread = threads[hooks->thread_index.x = index];
    if (is_new) {
        getcontext(&thread);
        thread.uc_stack = {stacks[index], 0, STACK_BYTES}, thread.uc_link = &scheduler;
        makecontext(&thread, [] { hooks->call(kernel, params); }, 0);
    }
    is_at_barrier = false;
    swapcontext(&scheduler, &thread);
    return is_at_barrier;
}

void run_block(unsigned size)
{
    const auto shuffle = [=](uint64_t turn) { return unsigned((turn + 1) * PRIME % size); };
    hooks->wait_at_barrier = wait_at_barrier;
    for (bool is_new = true, has_barrier = true; has_barrier; is_new = false) {
        has_barrier = resume_thread(shuffle(0), is_new);
        if (is_new && !has_barrier) {
            hooks->wait_at_barrier = fail_divergent_barrier;
            for (unsigned turn = 1; turn < size; turn++)
                hooks->thread_index.x = shuffle(turn), hooks->call(kernel, params);
            return;
        }
        for (unsigned turn = 1; turn < size; turn++)
            if (resume_thread(shuffle(turn), is_new) != has_barrier) fail_divergent_barrier();
    }
}

}  // namespace

void run_grid(KernelHooks &module_hooks, void *function, const void *argument, unsigned block_count,
              unsigned block_size)
{
    hooks = &module_hooks, kernel = function, params = argument;
    hooks->block_count.x = block_count, hooks->block_size.x = block_size;
    for (uint64_t turn = 1; turn <= block_count; turn++) {
        hooks->block_index.x = turn * PRIME % block_count;
        run_block(block_size);
    }
}
