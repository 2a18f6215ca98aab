#include "status.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

namespace mrg {

bool Status::fail(Error kind, const char *format, ...)
{
    Error none = Error::NONE;
    if (error.compare_exchange_strong(none, kind)) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(message, sizeof message, format, arguments);
        va_end(arguments);
    }
    return false;
}

bool Status::fail_allocation(int64_t bytes)
{
    return fail(Error::MEMORY, "failed to allocate %lld bytes of workspace", (long long)bytes);
}

bool Status::should_continue()
{
    if (ok() && is_interrupted && is_interrupted()) error = Error::INTERRUPTED;
    return ok();
}

ScratchBuffer::ScratchBuffer(Status &status, int64_t bytes) : data(bytes ? malloc(bytes) : nullptr)
{
    if (bytes && !data) status.fail_allocation(bytes);
}

ScratchBuffer::~ScratchBuffer() { free(data); }

}  // namespace mrg
