// A thread pool that survives fork, which GNU OpenMP does not.
#pragma once

#include "../plan/draw_plan.h"

namespace mrg {

void start_pool();

// Returns the calling thread's workspace, which is cache-line aligned and initially zero. Returns
// null if its first allocation fails, where a thread_local array would abort the process.
constexpr size_t WORKSPACE_BYTES = 176 << 10;
void *get_workspace_memory();

using Task = void(const void *context, int64_t index);
void run_tasks(const DrawPlan &plan, int64_t count, Task *task, const void *context);

// Calls body(i) for each i < count on `plan.threads` threads, until the draw fails or is
// interrupted.
template <class Body>
static void parallel_for(const DrawPlan &plan, int64_t count, const Body &body)
{
    if (count == 1) return body(0);
    const auto task = [](const void *context, int64_t i) {
        (*static_cast<const Body *>(context))(i);
    };
    run_tasks(plan, count, task, &body);
}

}  // namespace mrg
