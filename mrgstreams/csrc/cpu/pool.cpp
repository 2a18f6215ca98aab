// The caller executes tasks too, and they are claimed dynamically, so a worker that wakes late adds
// no latency. A caller that finds the pool busy executes all of its tasks itself.
#include "pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

namespace mrg {
namespace {

struct TaskQueue {
    Status &status;
    Task *task;
    const void *context;
    int64_t count;
    std::atomic<int64_t> next{0};
    std::atomic<int> worker_count{0};

    void drain()
    {
        for (int64_t i; (i = next++) < count && status.should_continue();) task(context, i);
    }
};

struct {
    pthread_mutex_t lock;
    pthread_cond_t posted;
    TaskQueue *current;
    int thread_count, open_slots;
} pool;

pthread_key_t workspace_key;

void *run_worker(void *)
{
    for (;;) {
        pthread_mutex_lock(&pool.lock);
        while (!pool.open_slots) pthread_cond_wait(&pool.posted, &pool.lock);
        TaskQueue &queue = *pool.current;
        pool.open_slots--;
        queue.worker_count++;
        pthread_mutex_unlock(&pool.lock);
        if (get_workspace_memory()) queue.drain();
        queue.worker_count--;
    }
}

void reset_pool()
{
    pool = {};
    pthread_mutex_init(&pool.lock, nullptr);
    pthread_cond_init(&pool.posted, nullptr);
}

bool post_tasks(TaskQueue &queue, int worker_count)
{
    pthread_mutex_lock(&pool.lock);
    const bool is_idle = !pool.current;
    if (is_idle) {
        pthread_t thread;
        for (; pool.thread_count < worker_count &&
               !pthread_create(&thread, nullptr, run_worker, nullptr);
             pool.thread_count++)
            pthread_detach(thread);
        pool.current = &queue;
        pool.open_slots = worker_count;
    }
    pthread_mutex_unlock(&pool.lock);
    for (int i = 0; is_idle && i < worker_count; i++) pthread_cond_signal(&pool.posted);
    return is_idle;
}

}  // namespace

void start_pool()
{
    reset_pool();
    pthread_atfork(nullptr, nullptr, reset_pool);
    pthread_key_create(&workspace_key, free);
}

void *get_workspace_memory()
{
    constexpr size_t CACHE_LINE_BYTES = 64;
    char *block = static_cast<char *>(pthread_getspecific(workspace_key));
    if (!block) {
        block = static_cast<char *>(calloc(WORKSPACE_BYTES + CACHE_LINE_BYTES, 1));
        if (!block || pthread_setspecific(workspace_key, block)) return free(block), nullptr;
    }
    return block + -uintptr_t(block) % CACHE_LINE_BYTES;
}

void run_tasks(const DrawPlan &plan, int64_t count, Task *task, const void *context)
{
    TaskQueue queue = {plan.status, task, context, count};
    const int worker_count = int(min<int64_t>(plan.threads, count)) - 1;
    const bool is_posted = worker_count > 0 && post_tasks(queue, worker_count);
    queue.drain();
    if (!is_posted) return;
    pthread_mutex_lock(&pool.lock);
    pool.current = nullptr;
    pool.open_slots = 0;
    pthread_mutex_unlock(&pool.lock);
    while (queue.worker_count) sched_yield();  // each has at most one short task left
}

}  // namespace mrg
