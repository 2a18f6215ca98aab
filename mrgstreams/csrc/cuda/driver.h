// The functions of NVIDIA's driver that the launcher calls. Python loads the library and supplies
// their addresses, so the extension builds and imports without CUDA.
#pragma once

#include <stddef.h>

namespace mrg::cuda {

using Result = int;  // a CUresult, which is 0 for success
using Context = struct CUctx_st *;
using Stream = struct CUstream_st *;
using Function = struct CUfunc_st *;

#define MRG_DRIVER_FUNCTIONS(X)                                                                    \
    X(cuGetErrorString, Result, const char **)                                                     \
    X(cuCtxGetCurrent, Context *)                                                                  \
    X(cuCtxPushCurrent_v2, Context)                                                                \
    X(cuCtxPopCurrent_v2, Context *)                                                               \
    X(cuModuleGetFunction, Function *, void *, const char *)                                       \
    X(cuLaunchKernel, Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,        \
      unsigned, Stream, void **, void **)                                                          \
    X(cuMemsetD8Async, void *, unsigned char, size_t, Stream)                                      \
    X(cuMemcpyDtoHAsync_v2, void *, const void *, size_t, Stream)                                  \
    X(cuPointerGetAttributes, unsigned, const int *, void **, const void *)                        \
    X(cuStreamSynchronize, Stream)

struct Driver {
#define MRG_POINTER(name, ...) Result (*name)(__VA_ARGS__);
    MRG_DRIVER_FUNCTIONS(MRG_POINTER)
#undef MRG_POINTER

    const char *describe(Result result) const
    {
        const char *text = nullptr;
        return cuGetErrorString(result, &text), text ? text : "unknown error";
    }
};

inline Driver driver;

// Makes a context current until the end of the scope. If that fails, so does the next call.
class ContextScope {
  public:
    explicit ContextScope(Context context)
    {
        Context current = nullptr;
        driver.cuCtxGetCurrent(&current);
        is_pushed = current != context && !driver.cuCtxPushCurrent_v2(context);
    }

    ~ContextScope()
    {
        if (Context popped; is_pushed) driver.cuCtxPopCurrent_v2(&popped);
    }

  private:
    bool is_pushed;
};

}  // namespace mrg::cuda
