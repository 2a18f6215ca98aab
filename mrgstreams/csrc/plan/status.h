// The error and interruption status of a draw, shared by all of its threads.
#pragma once

#include <atomic>

#include "../core/portable.h"

namespace mrg {

enum class Error { NONE, VALUE, INDEX, BROADCAST, MEMORY, INTERRUPTED };

struct Status {
    bool (*is_interrupted)() = nullptr;  // any thread may call it
    std::atomic<Error> error{Error::NONE};
    char message[400];

    // Records the first error, and returns false.
    bool fail(Error kind, const char *format, ...) __attribute__((format(printf, 3, 4)));
    bool fail_allocation(int64_t bytes);  // records an out-of-memory error

    // Polls for interruption. Long loops call it every few milliseconds.
    bool should_continue();

    MRG_FN bool ok() const { return error.load(std::memory_order_relaxed) == Error::NONE; }
};

// A heap buffer. If allocation fails, `data` is null and `status` records the error.
struct ScratchBuffer {
    void *data;

    ScratchBuffer(Status &status, int64_t bytes);
    ScratchBuffer(const ScratchBuffer &) = delete;
    ~ScratchBuffer();

    template <class T> MRG_FN T *as() const { return static_cast<T *>(data); }
};

}  // namespace mrg
